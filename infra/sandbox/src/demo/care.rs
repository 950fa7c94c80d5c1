//! What customers most often call about: a bill, and a fault.

use super::cast::{Agent, Person, list, text};
use super::{line, scene};
use crate::launcher::Sandbox;
use anyhow::{Result, ensure};
use serde_json::{Value, json};

fn money(value: &Value, field: &str) -> String {
    let part = |name| text(value, &format!("{field}/{name}"));
    format!("{} {}", part("currency"), part("amount"))
}

pub async fn higher_bill(sandbox: &Sandbox) -> Result<()> {
    let agent = Agent::connect(sandbox, "billing-agent").await?;
    scene("The customer asks why the bill is higher.");
    let bills = agent.call("get_bills", json!({})).await?;
    line(
        "get_bills",
        format!(
            "{}, of which {} remains, due on {}",
            money(&bills, "/bills/0/total"),
            money(&bills, "/bills/0/remainingAmount"),
            text(&bills, "/bills/0/dueDate")
        ),
    );
    let id = text(&bills, "/bills/0/id");
    let bill = agent.call("get_bills", json!({"billId": id})).await?;
    let findings = list(&bill, "/findings");
    ensure!(findings.len() > 1, "the bill is not explained: {bill}");
    findings
        .iter()
        .for_each(|finding| line("", text(finding, "/detail")));

    scene("They dispute the charge for data, and confirm the ticket in the console.");
    let dispute = json!({
        "kind": "billing_dispute", "billId": id,
        "description": "The customer was not warned before data beyond the allowance was charged.",
    });
    let draft = confirm(sandbox, &agent, dispute).await?;
    let ticket = opened(&agent, &draft).await?;
    line(
        "get_request_status",
        format!("submitted: ticket {ticket}, with the findings attached"),
    );
    Ok(())
}

pub async fn line_fault(sandbox: &Sandbox) -> Result<()> {
    let agent = Agent::connect(sandbox, "care-agent").await?;
    scene("The customer's fibre line keeps dropping.");
    let product = json!({"productId": "prod-fibre-1"});
    let status = agent.call("get_service_status", product.clone()).await?;
    line("get_service_status", text(&status, "/notice"));

    scene("They confirm a fault ticket. The ticket system opens it, and its reply is lost.");
    let lost = json!({"api": "TMF621", "method": "POST", "status": 504, "commit": true});
    agent.arrange("replies", lost).await?;
    let fault = |words| json!({"kind": "fault", "productId": "prod-fibre-1", "description": words});
    let draft = confirm(sandbox, &agent, fault("The line drops every few minutes.")).await?;
    let ticket = opened(&agent, &draft).await?;
    line(
        "get_request_status",
        format!("submitted: the facade found ticket {ticket} by reading"),
    );

    scene("Another conversation reports the same fault in other words.");
    let agent = Agent::connect(sandbox, "care-agent").await?;
    let again = agent
        .call("draft_ticket", fault("No stable internet."))
        .await?;
    ensure!(
        text(&again, "/ticketId") == ticket,
        "it does not name the open ticket: {again}"
    );
    line(
        "draft_ticket",
        format!("{}: ticket {ticket}", text(&again, "/status")),
    );
    let status = agent.call("get_service_status", product).await?;
    let visit = list(&status, "/visits").last().unwrap_or_default();
    line(
        "get_service_status",
        format!("an engineer comes at {}", text(visit, "/start")),
    );

    let tickets = agent.simulator("tickets").await?;
    let is_the_lines = |it: &&Value| text(it, "/relatedEntity/0/id") == "prod-fibre-1";
    let count = list(&tickets, "").iter().filter(is_the_lines).count();
    ensure!(
        count == 1,
        "the ticket system has {count} tickets for the line"
    );
    line("ticket system", format!("{count} ticket for this line"));
    Ok(())
}

async fn confirm(sandbox: &Sandbox, agent: &Agent, ticket: Value) -> Result<Value> {
    let draft = agent.call("draft_ticket", ticket).await?;
    ensure!(
        text(&draft, "/status") == "awaiting_approval",
        "no draft: {draft}"
    );
    line("draft_ticket", text(&draft, "/summary"));
    let customer = Person::sign_in(sandbox, "alice").await?;
    customer.approve(text(&draft, "/approvalUrl")).await?;
    Ok(draft)
}

/// The id of a draft's ticket.
async fn opened(agent: &Agent, draft: &Value) -> Result<String> {
    let id = json!({"requestId": text(draft, "/requestId")});
    let done = agent
        .until("get_request_status", id, "/status", "submitted")
        .await?;
    Ok(text(&done, "/ticketId").into())
}
