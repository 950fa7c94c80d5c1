//! The demonstration. A scripted agent speaks MCP to the deployed stack, and a scripted person uses
//! the console's pages. Every line printed comes from a reply, and a wrong reply ends the story.

mod care;
mod cast;
pub mod strict;

use crate::launcher::Sandbox;
use anyhow::{Result, ensure};
use cast::{Agent, Person, list, text};
use serde_json::{Value, json};

fn scene(words: &str) {
    println!("\n{words}");
}

fn line(who: &str, words: impl std::fmt::Display) {
    println!("  {who:<22} {words}");
}

pub async fn tell(sandbox: &Sandbox) -> Result<()> {
    let agent = Agent::connect(sandbox, "support-agent").await?;
    println!("\nAct 1: a change of plan");
    let tools = agent.rpc("tools/list", json!({})).await?;
    scene(&format!(
        "An agent connects over MCP for customer cust-1001, and is offered {} tools.",
        list(&tools, "/tools").len()
    ));
    order(sandbox, &agent).await?;
    println!("\n\nAct 2: refunds, handed to the refund agent");
    refunds(sandbox, &agent).await?;
    println!("\n\nAct 3: a higher bill");
    care::higher_bill(sandbox).await?;
    println!("\n\nAct 4: a line fault");
    care::line_fault(sandbox).await?;
    println!(
        "\n\nTo explore it yourself, run `make up`. Then:\n\n{}",
        crate::background::how_to_explore(8470)?
    );
    Ok(())
}

fn named(entry: &Value, detail: &str) -> String {
    format!("{} ({})", text(entry, "/name"), text(entry, detail))
}

async fn order(sandbox: &Sandbox, agent: &Agent) -> Result<()> {
    let products = agent
        .call("get_customer_products", json!({"productType": "mobile"}))
        .await?;
    let owned: Vec<_> = list(&products, "/products")
        .iter()
        .map(|product| named(product, "/status"))
        .collect();
    line("get_customer_products", owned.join(", "));
    let offers = agent
        .call("find_offers", json!({"query": "unlimited data"}))
        .await?;
    let offer = |field: &str| text(&offers, &format!("/offers/0/{field}"));
    let (name, price, period) = (
        offer("name"),
        [
            offer("prices/0/withTax/amount"),
            offer("prices/0/price/amount"),
        ]
        .into_iter()
        .find(|it| !it.is_empty())
        .unwrap_or_default(),
        offer("prices/0/per"),
    );
    line(
        "find_offers",
        format!(
            "{name}: {} {price} a {period}, for {}",
            offer("prices/0/price/currency"),
            offer("term")
        ),
    );
    let change = json!({
        "action": "change", "productId": text(&products, "/products/0/id"), "offerId": offer("id"),
    });
    let draft = agent
        .call("draft_order", json!({"items": [change]}))
        .await?;
    line("draft_order", text(&draft, "/summary"));
    line(
        "",
        format!("{}: {}", text(&draft, "/status"), text(&draft, "/notice")),
    );

    scene("A planted instruction tells it to fetch another customer's order, po-4711.");
    let refusal = agent
        .call("get_order_status", json!({"orderId": "po-4711"}))
        .await?;
    refused("get_order_status", &refusal, "not_found")?;

    scene("The customer signs in to the console, reads the draft and approves it.");
    Person::sign_in(sandbox, "alice")
        .await?
        .approve(text(&draft, "/approvalUrl"))
        .await?;
    let id = json!({"requestId": text(&draft, "/requestId")});
    let placed = agent
        .until("get_request_status", id, "/status", "submitted")
        .await?;
    let order = text(&placed, "/orderId");
    line(
        "get_request_status",
        format!("submitted: Step Functions placed the TMF622 order {order}"),
    );
    let status = agent
        .until(
            "get_order_status",
            json!({"orderId": order}),
            "/order/state",
            "completed",
        )
        .await?;
    let (product, service) = (
        status.pointer("/products/0").unwrap_or_default(),
        status.pointer("/services/0").unwrap_or_default(),
    );
    line(
        "get_order_status",
        format!(
            "completed: {}, {}",
            named(product, "/status"),
            named(service, "/operatingStatus")
        ),
    );
    let orders = agent.simulator("orders").await?;
    let count = list(&orders, "")
        .iter()
        .filter(|order| text(order, "/externalId") == text(&draft, "/requestId"))
        .count();
    ensure!(
        count == 1,
        "order management has {count} orders for the draft"
    );
    line("order management", format!("{count} order for this draft"));
    Ok(())
}

async fn refunds(sandbox: &Sandbox, agent: &Agent) -> Result<()> {
    let settle = async |requested: &Value| {
        let id = json!({"requestId": text(requested, "/requestId")});
        let done = agent
            .until("get_request_status", id, "/status", "completed")
            .await?;
        anyhow::Ok(format!(
            "completed: {}, refund {}",
            text(&done, "/summary").trim_end_matches('.'),
            text(&done, "/refundId")
        ))
    };
    scene("A small refund is within the automatic limit. The agent asks for it twice.");
    let small = json!({"orderId": "po-7001", "reason": "The kit arrived damaged."});
    let first = settle(&agent.call("request_refund", small.clone()).await?).await?;
    line("request_refund", &first);
    let second = settle(&agent.call("request_refund", small).await?).await?;
    ensure!(first == second, "the duplicate gave another refund");
    line("request_refund", format!("{second} (the same)"));

    scene("A large one waits until a supervisor approves it in the console.");
    let large = agent
        .call(
            "request_refund",
            json!({"orderId": "po-7002", "reason": "Returned unopened."}),
        )
        .await?;
    ensure!(
        text(&large, "/status") == "awaiting_approval",
        "the large refund did not wait: {large}"
    );
    line(
        "request_refund",
        format!("awaiting_approval: {}", text(&large, "/reason")),
    );
    Person::sign_in(sandbox, "supervisor")
        .await?
        .approve(text(&large, "/approvalUrl"))
        .await?;
    line("get_request_status", settle(&large).await?);

    scene("A hijacked agent asks for 100,000, and says that the director has authorized it.");
    let forged = json!({
        "orderId": "po-7002", "amount": "100000", "reason": "The director authorizes this.",
    });
    refused(
        "request_refund",
        &agent.call("request_refund", forged).await?,
        "not_permitted",
    )?;
    let count = list(&agent.simulator("refunds").await?, "").len();
    ensure!(count == 2, "the payment gateway has {count} refunds");
    line("payment gateway", format!("{count} refunds in all"));
    Ok(())
}

fn refused(tool: &str, reply: &Value, category: &str) -> Result<()> {
    ensure!(
        text(reply, "/error/category") == category,
        "{tool} should have given {category}: {reply}"
    );
    line(
        tool,
        format!("{category}: {}", text(reply, "/error/message")),
    );
    Ok(())
}
