//! The demonstration at a hard operator, whose order manager refuses an order that lacks anything.

use super::cast::{Agent, Person, list, text};
use super::{line, refused, scene};
use crate::launcher::Sandbox;
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

const ACCOUNT: &str = "account-cust-1001";

pub async fn tell(sandbox: &Sandbox) -> Result<()> {
    let agent = Agent::connect(sandbox, "shop-agent").await?;
    println!("\nAct 1: a handset in a chosen colour");
    handset(sandbox, &agent).await?;
    println!("\n\nAct 2: a fibre bundle, with a visit to install it");
    fibre(sandbox, &agent).await?;
    println!("\n\nTo explore it yourself, run `make up PROFILE=strict`.");
    Ok(())
}

fn joined(entries: &[Value], field: &str) -> String {
    let each: Vec<_> = entries.iter().map(|entry| text(entry, field)).collect();
    each.join(", ")
}

async fn show_offer(agent: &Agent, query: &str) -> Result<Value> {
    let found = agent.call("find_offers", json!({"query": query})).await?;
    let id = json!({"offerId": text(&found, "/offers/0/id")});
    let detail = agent.call("find_offers", id).await?;
    let offer = detail.pointer("/offers/0").context("no such offer")?;
    line(
        "find_offers",
        format!("{}: {}", text(offer, "/name"), text(offer, "/description")),
    );
    for choice in list(offer, "/choices") {
        line(
            "",
            format!(
                "{}: {}",
                text(choice, "/name"),
                joined(list(choice, "/values"), "/value")
            ),
        );
    }
    if let parts @ [_, ..] = list(offer, "/parts") {
        line("", format!("parts: {}", joined(parts, "/name")));
    }
    Ok(offer.clone())
}

/// Drafts and approves an order, and gives it as order management holds it.
async fn place(sandbox: &Sandbox, agent: &Agent, arguments: Value) -> Result<Value> {
    let draft = agent.call("draft_order", arguments).await?;
    ensure!(
        text(&draft, "/status") == "awaiting_approval",
        "no draft: {draft}"
    );
    line("draft_order", text(&draft, "/summary"));
    scene("The customer approves it in the console.");
    let customer = Person::sign_in(sandbox, "alice").await?;
    customer.approve(text(&draft, "/approvalUrl")).await?;
    let id = json!({"requestId": text(&draft, "/requestId")});
    let placed = agent
        .until("get_request_status", id, "/status", "submitted")
        .await?;
    line(
        "get_request_status",
        format!("submitted: order {}", text(&placed, "/orderId")),
    );
    let orders = agent.simulator("orders").await?;
    let is_its = |order: &&Value| text(order, "/externalId") == text(&draft, "/requestId");
    let its: Vec<_> = list(&orders, "").iter().filter(is_its).collect();
    ensure!(
        its.len() == 1,
        "order management has {} orders for the draft",
        its.len()
    );
    its.first().copied().cloned().context("no order")
}

async fn handset(sandbox: &Sandbox, agent: &Agent) -> Result<()> {
    scene("The customer asks for a phone.");
    let offer = show_offer(agent, "aurora").await?;
    let item = |choices: Value| {
        json!([{
            "action": "add", "offerId": text(&offer, "/id"), "choices": choices,
        }])
    };
    scene("The agent drafts too early, and is told what to ask.");
    let chosen =
        json!([{"name": "colour", "value": "ocean blue"}, {"name": "storage", "value": "256gb"}]);
    for choices in [json!([]), chosen.clone()] {
        let reply = agent
            .call("draft_order", json!({"items": item(choices)}))
            .await?;
        refused("draft_order", &reply, "invalid_input")?;
    }
    scene("The customer wants it in ocean blue, with 256 GB, on the main account.");
    let order = place(
        sandbox,
        agent,
        json!({"items": item(chosen), "billingAccountId": ACCOUNT}),
    )
    .await?;
    let values = joined(
        list(&order, "/productOrderItem/0/product/productCharacteristic"),
        "/value",
    );
    ensure!(
        values.contains("Ocean Blue"),
        "the order has no colour: {order}"
    );
    line("order management", format!("1 order, for {values}"));
    Ok(())
}

async fn fibre(sandbox: &Sandbox, agent: &Agent) -> Result<()> {
    scene("The customer wants fibre and TV at a new flat.");
    let offer = show_offer(agent, "home duo").await?;
    let mut address = json!({
        "street": "Mill Lane", "houseNumber": "7", "postalCode": "10166", "city": "Berlin",
        "serviceType": "fibre",
    });
    let unclear = agent.call("check_availability", address.clone()).await?;
    line(
        "check_availability",
        format!(
            "which flat? {}",
            joined(list(&unclear, "/addresses"), "/unit")
        ),
    );
    let fields = address.as_object_mut().context("no address")?;
    fields.insert("unit".into(), text(&unclear, "/addresses/1/unit").into());
    let check = agent
        .until("check_availability", address, "/verdict", "available")
        .await?;
    line(
        "check_availability",
        format!("available at {}", text(&check, "/address")),
    );
    let check = text(&check, "/checkId");
    let slots = agent
        .call("find_appointments", json!({"availabilityCheckId": check}))
        .await?;
    let (count, first) = (list(&slots, "/slots").len(), text(&slots, "/slots/0/start"));
    line(
        "find_appointments",
        format!("{count} slots, the first at {first}"),
    );

    let item = json!({
        "action": "add", "offerId": text(&offer, "/id"),
        "choices": [{"name": "term", "value": "24 months"}], "parts": [{"offerId": "offer-tv"}],
    });
    let arguments = json!({
        "items": [item], "availabilityCheckId": check, "slotId": text(&slots, "/slots/0/slotId"),
        "billingAccountId": ACCOUNT,
    });
    let order = place(sandbox, agent, arguments).await?;
    let (items, visits) = (
        list(&order, "/productOrderItem"),
        agent.simulator("appointments").await?,
    );
    let is_ours = |visit: &&Value| visit.get("externalId").is_some();
    let [visit] = Vec::from_iter(list(&visits, "").iter().filter(is_ours))[..] else {
        anyhow::bail!("not one visit is booked: {visits}");
    };
    let is_linked = items
        .iter()
        .any(|item| text(item, "/appointment/id") == text(visit, "/id"));
    ensure!(
        is_linked && text(visit, "/validFor/startDateTime") == first,
        "{order} lacks {visit}"
    );
    line(
        "order management",
        format!("1 order, for {}", joined(items, "/productOffering/name")),
    );
    line(
        "appointments",
        format!("1 visit, {} for {first}", text(visit, "/status")),
    );
    Ok(())
}
