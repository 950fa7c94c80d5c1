//! The operator's books against what the facade reports. Both are written as entries of one form,
//! and must be the same: an effect that is missing, doubled or not approved is a difference.

use crate::executor;
use crate::session::{Effect, Fate, Session};
use atf_tests::{Sandbox, list, text};
use serde_json::{Value, json};
use std::collections::BTreeMap;

const ORDERS: &str = "orders";
const VISITS: &str = "visits";
const MOVES: &str = "moves of a visit";
const CANCELLATIONS: &str = "cancellations";
const TICKETS: &str = "tickets";
const REFUNDS: &str = "refunds";
const CREDITS: &str = "credits";
const KINDS: [&str; 7] = [
    ORDERS,
    VISITS,
    MOVES,
    CANCELLATIONS,
    TICKETS,
    REFUNDS,
    CREDITS,
];

/// How often each entry occurs, by its kind and its fields.
#[derive(Default)]
struct Books(BTreeMap<(&'static str, String), usize>);

impl Books {
    fn enter(&mut self, kind: &'static str, fields: Value) {
        *self.0.entry((kind, fields.to_string())).or_default() += 1;
    }

    /// The entries that the other has not, or not as often.
    fn beyond(&self, other: &Self) -> Vec<String> {
        self.0
            .iter()
            .filter(|(entry, count)| other.0.get(*entry) != Some(*count))
            .map(|((kind, fields), count)| format!("{count} in {kind}: {fields}"))
            .collect()
    }
}

/// Waits until each request has the status that its fate leads to.
fn reported(sessions: &[Session]) -> Books {
    let mut books = Books::default();
    for session in sessions {
        let (agent, customer) = (&session.agent, &session.agent.customer);
        for (id, (effect, fate)) in &session.requests {
            let status = match (fate, effect) {
                (Fate::Approved, Effect::Refund { .. } | Effect::Credit { .. }) => "completed",
                (Fate::Approved, _) => "submitted",
                (Fate::Rejected, _) => "rejected",
                (Fate::Withdrawn, _) => "cancelled",
                (Fate::Undecided, _) => "awaiting_approval",
            };
            let standing = agent.reaches(id, status);
            if *fate != Fate::Approved {
                continue;
            }
            match effect {
                Effect::Order { visit } => {
                    books.enter(ORDERS, json!([id, customer, standing["orderId"]]));
                    if let Some(start) = visit {
                        books.enter(VISITS, json!([id, customer, start]));
                    }
                }
                Effect::Move { start } => books.enter(MOVES, json!([customer, start])),
                Effect::Cancellation { order } => books.enter(CANCELLATIONS, json!([id, order])),
                Effect::Ticket => books.enter(TICKETS, json!([id, customer, standing["ticketId"]])),
                Effect::Refund { order } => {
                    let (account, payment) = (agent.account(), order.replacen("po", "pay", 1));
                    books.enter(REFUNDS, json!([account, payment, standing["refundId"]]));
                }
                Effect::Credit { amount } => {
                    books.enter(
                        CREDITS,
                        json!([id, customer, amount, standing["reference"]]),
                    );
                }
            }
        }
    }
    books
}

fn customer_of(record: &Value) -> Option<&Value> {
    list(&record["relatedParty"])
        .iter()
        .find(|party| party["role"] == "customer")
        .map(|party| &party["id"])
}

fn held(sandbox: &Sandbox, sessions: &[Session]) -> Books {
    let mut books = Books::default();
    // The starting data and the paid orders have no external id.
    for (kind, route, field) in [
        (ORDERS, "orders", "/id"),
        (VISITS, "appointments", "/validFor/startDateTime"),
        (TICKETS, "tickets", "/id"),
    ] {
        for record in sandbox.records(route) {
            if let Some(id) = record["externalId"].as_str() {
                books.enter(
                    kind,
                    json!([id, customer_of(&record), record.pointer(field)]),
                );
            }
        }
    }
    // A visit that is moved twice to one time looks moved once, so the requests are counted.
    for agent in sessions.iter().map(|session| &session.agent) {
        for request in agent.upstream("PATCH TMF646") {
            let start = &request["body"]["validFor"]["startDateTime"];
            books.enter(MOVES, json!([agent.customer, start]));
        }
    }
    for record in sandbox.records("cancellations") {
        // The reason ends with the request's id in brackets.
        let reason = text(&record["cancellationReason"]).trim_end_matches(']');
        let id = reason.rsplit('[').next();
        books.enter(CANCELLATIONS, json!([id, record["productOrder"]["id"]]));
    }
    for record in sandbox.records("refunds") {
        let (account, payment) = (&record["account"]["id"], &record["payment"]["id"]);
        books.enter(REFUNDS, json!([account, payment, record["id"]]));
    }
    for credit in executor::credits() {
        let fields = ["request", "customer_id", "amount", "reference"].map(|name| &credit[name]);
        books.enter(CREDITS, json!(fields));
    }
    books
}

pub fn check(sandbox: &Sandbox, sessions: &[Session]) {
    let reported = reported(sessions);
    let held = held(sandbox, sessions);
    let (missing, unexplained) = (reported.beyond(&held), held.beyond(&reported));
    assert!(
        missing.is_empty() && unexplained.is_empty(),
        "reported as done: {missing:#?}\nin the operator's books: {unexplained:#?}"
    );

    let counts = KINDS.map(|kind| {
        let count = held.0.keys().filter(|entry| entry.0 == kind).count();
        assert!(count > 0, "the load made no {kind}");
        format!("{count} {kind}")
    });
    println!("Effects: {}, each once.", counts.join(", "));

    let [rejected, withdrawn, undecided] =
        [Fate::Rejected, Fate::Withdrawn, Fate::Undecided].map(|fate| {
            let requests = sessions
                .iter()
                .flat_map(|session| session.requests.values());
            requests.filter(|request| request.1 == fate).count()
        });
    println!(
        "No effect: {rejected} rejected, {withdrawn} withdrawn and {undecided} undecided requests."
    );
    assert!(rejected > 0 && withdrawn > 0);
}
