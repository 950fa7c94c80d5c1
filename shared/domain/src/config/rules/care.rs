//! The settings for tickets and links.

use super::fault::{Checked, between, ensure};
use crate::Api;
use crate::config::{Auth, Config};
use crate::ticket::Kind;

const DRAFTS_TICKETS: &str = "tickets:draft";

pub(super) fn check(config: &Config) -> Checked {
    check_tickets(config)?;
    let links = &config.links;
    for (key, template, names) in [
        ("bill_copy", &links.bill_copy, &["bill", "account"][..]),
        ("pay_bill", &links.pay_bill, &["bill", "account"]),
        ("bank_details", &links.bank_details, &["account"]),
        ("top_up", &links.top_up, &["product"]),
    ] {
        let problem = template.as_ref().and_then(|it| it.problem(names));
        ensure(
            problem.is_none(),
            &["links", key],
            problem.unwrap_or_default(),
        )?;
    }
    Ok(())
}

fn check_tickets(config: &Config) -> Checked {
    let (tickets, clients) = (&config.tickets, &config.gateway.clients);
    ensure(
        (tickets.automatic.iter()).all(|it| matches!(it, Kind::Handover | Kind::Complaint)),
        &["tickets", "automatic"],
        "may hold only `handover` and `complaint`; any other ticket can cost money",
    )?;
    between(tickets.per_customer, 1..=100, &["tickets", "per_customer"])?;
    let (path, api) = (
        ["gateway", "clients", "ticketing"],
        config.apis.get(Api::Tickets),
    );
    let mut scopes = config.agents.values().flat_map(|agent| &agent.scopes);
    let is_needed = api.enabled && api.auth != Auth::None && scopes.any(|it| it == DRAFTS_TICKETS);
    let problem = format!("is missing, and an agent has `{DRAFTS_TICKETS}`; name its client");
    ensure(!is_needed || clients.ticketing.is_some(), &path, problem)?;
    let holders = clients
        .all()
        .filter(|id| Some(*id) == clients.ticketing.as_ref());
    ensure(
        holders.count() < 2,
        &path,
        "is also another client; give it a client of its own",
    )
}
