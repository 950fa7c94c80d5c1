mod observations;

use atf_domain::config::Apis;
use atf_domain::ticket::{Kind, Report};
use atf_domain::{Api, Failure, text::fold};
use atf_platform::crypto::{canonical, key_of};
use atf_registry::tools::draft_ticket::{DraftTicket, Input, Output};
use atf_tools::Call;
use atf_tools::shape::Reply;
use atf_upstream::tmf::tickets::Ticket;
use observations::Subjects;
use serde_json::json;

fn main() -> std::process::ExitCode {
    atf_tools::serve_tool::<DraftTicket>(run)
}

async fn run(call: &Call<'_>, input: Input) -> Result<Reply<Output>, Failure> {
    let (upstream, config) = (&call.upstream, call.admitted.config());
    check_subject(&input, &config.apis)?;
    let ids = (&input.product_id, &input.bill_id, &input.order_id);
    let asked = canonical(&(input.kind, fold(input.description.as_str()), ids))?;
    let fingerprint = key_of(&[&asked]);
    if let Some(earlier) = call.propose::<DraftTicket>(&fingerprint, json!({})).await? {
        return Ok(Reply::new(earlier));
    }

    let subjects = Subjects::read(call, &input).await?;
    let (observations, tickets) = tokio::join!(
        subjects.observations(call),
        upstream.if_connected(Api::Tickets, upstream.tickets()),
    );
    let report = Report {
        kind: input.kind,
        description: input.description,
        product: subjects.product.as_ref().map(|it| it.named()),
        bill: subjects.bill.as_ref().map(|(bill, _)| bill.named()),
        order: subjects.order.as_ref().map(|it| it.id.clone()),
        observations,
        may_be_open: tickets.as_ref().is_none_or(|it| it.gap.is_some()),
        extra: config.apis.get(Api::Tickets).extra.clone(),
    };
    let services = subjects.product.as_ref().map_or(&[][..], |it| &it.services);
    let mut tickets = tickets.iter().flat_map(|it| &it.records);
    if let Some(open) = tickets.find(|it| it.covers(&report, services)) {
        return Ok(Reply::new(already_open(open)));
    }

    let content = json!({"report": report});
    let draft = match config.tickets.automatic.contains(&report.kind) {
        true => {
            call.propose_automatic::<DraftTicket>(&fingerprint, content)
                .await?
        }
        false => call.propose::<DraftTicket>(&fingerprint, content).await?,
    };
    Ok(Reply::new(
        draft.ok_or_else(|| Failure::bug("intake made no draft"))?,
    ))
}

/// Without its subject, a second ticket on the same matter could not be told from the first.
fn check_subject(input: &Input, apis: &Apis) -> Result<(), Failure> {
    let (field, problem) = match input.kind {
        Kind::Fault if input.product_id.is_none() && apis.has(Api::Products) => (
            "productId",
            "is required for a fault. Ask the customer which product it is.",
        ),
        Kind::BillingDispute
            if input.bill_id.is_none() && input.order_id.is_none() && apis.has_bills() =>
        {
            (
                "billId",
                "or `orderId` is required for a dispute. Ask the customer which it is.",
            )
        }
        _ if fold(input.description.as_str()).is_empty() => ("description", "holds no word."),
        _ => return Ok(()),
    };
    Err(Failure::invalid(field, problem))
}

fn already_open(ticket: &Ticket) -> Output {
    Output {
        status: "already_open".into(),
        notice: format!(
            "A ticket on this matter is open already, with the status {}. No second one is \
             drafted, and this description was not added to it.",
            ticket.status
        ),
        ticket_id: Some(ticket.id.clone()),
        ..Output::default()
    }
}
