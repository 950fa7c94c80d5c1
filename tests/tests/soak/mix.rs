//! What a session does: its reads, and each kind of request.

use crate::executor;
use crate::session::{Effect, Fate, Session, Upstream};
use atf_tests::{Sandbox, text, unique, until};
use fastrand::Rng;
use serde_json::{Value, json};
use std::sync::atomic::{AtomicU32, Ordering};

const CALLS_A_SESSION: usize = 28;
/// The starting data's customer, who has products, usage and bills. Their sessions only read.
pub const SUBSCRIBER: &str = "cust-1001";

const NEW_ORDER: Upstream = ("POST TMF622", "v4/productOrder");
const SLOT_SEARCH: Upstream = ("POST TMF646", "searchTimeSlot");

/// A tool, its arguments, and the upstream request that may fail.
type Read = (&'static str, &'static str, &'static str);

const ANYBODYS_READS: [Read; 6] = [
    ("find_offers", r#"{"query": "mobile"}"#, "GET TMF620"),
    ("get_customer_products", "{}", "GET TMF637"),
    ("list_orders", "{}", "GET TMF622"),
    (
        "get_order_status",
        r#"{"orderId": "po-4711"}"#,
        "GET TMF622",
    ),
    (
        "check_eligibility",
        r#"{"offerId": "offer-tv"}"#,
        "POST TMF679",
    ),
    (
        "get_request_status",
        r#"{"requestId": "dr-0"}"#,
        "GET TMF622",
    ),
];

const SUBSCRIBERS_READS: [Read; 5] = [
    ("get_bills", "{}", "GET TMF666"),
    ("get_bills", r#"{"billId": "bill-1001-3"}"#, "GET TMF678"),
    (
        "get_usage",
        r#"{"productId": "prod-mobile-1"}"#,
        "POST TMF677",
    ),
    (
        "get_service_status",
        r#"{"productId": "prod-tv-1"}"#,
        "GET TMF638",
    ),
    (
        "get_order_status",
        r#"{"orderId": "po-48213"}"#,
        "GET TMF622",
    ),
];

pub fn run<'a>(sandbox: &'a Sandbox, rng: &mut Rng) -> Session<'a> {
    if rng.u8(..6) == 0 {
        let mut session = Session::new(sandbox, SUBSCRIBER);
        while session.tool_calls < CALLS_A_SESSION {
            session.read(rng, &SUBSCRIBERS_READS);
        }
        return session;
    }
    let mut session = Session::new(sandbox, &unique("cust"));
    // It comes first, because its several calls must all be within the session's quota.
    if rng.bool() {
        session.order_a_line_and_change_it(rng);
    }
    while session.tool_calls < CALLS_A_SESSION {
        match rng.u8(..40) {
            0 | 1 => session.order(rng),
            2 | 3 => session.small_refund(rng),
            4 => session.large_refund(rng),
            5 => session.ticket(rng),
            6 => session.credit(rng),
            7..=9 => session.list_credits(rng),
            10 | 11 => session.call_either_way(rng, "get_request_status", json!({})),
            _ => session.read(rng, &ANYBODYS_READS),
        }
    }
    session
}

/// Each postal code has a technician of its own, so no customer takes another's slot. Fibre is
/// available wherever the code ends in 1.
fn new_address() -> Value {
    static AREA: AtomicU32 = AtomicU32::new(2000);
    json!({
        "street": "High Street", "houseNumber": "12a", "city": "Berlin", "serviceType": "fibre",
        "postalCode": format!("{}1", AREA.fetch_add(1, Ordering::Relaxed)),
    })
}

impl Session<'_> {
    fn call_either_way(&mut self, rng: &mut Rng, tool: &'static str, arguments: Value) {
        match rng.u8(..4) {
            0 => self.call_over_mcp(tool, arguments),
            _ => self.call(tool, arguments),
        };
    }

    fn read(&mut self, rng: &mut Rng, reads: &[Read]) {
        let (tool, arguments, request) = reads[rng.usize(..reads.len())];
        self.disturb(rng, (request, ""));
        self.call_either_way(rng, tool, arguments.parse().unwrap());
    }

    fn list_credits(&mut self, rng: &mut Rng) {
        self.lose_the_executors_reply(rng, executor::TOOL);
        self.call_either_way(rng, executor::TOOL, json!({}));
    }

    fn order(&mut self, rng: &mut Rng) {
        let item = json!({
            "action": "add", "offerId": "offer-mobile-m", "quantity": rng.u8(1..4),
            "choices": [{"name": "SIM type", "value": "eSIM"}],
        });
        let arguments = json!({"items": [item], "billingAccountId": self.agent.account()});
        let draft = self.call("draft_order", arguments).body;
        self.lose_the_reply(rng, NEW_ORDER);
        self.settle(rng, &draft, Effect::Order { visit: None });
    }

    fn order_a_line_and_change_it(&mut self, rng: &mut Rng) {
        let Some(id) = self.order_a_line(rng) else {
            return;
        };
        let order = self.once_submitted(&id)["orderId"].clone();
        if let Some(start) = self.move_visit(rng, &order) {
            let moved = Effect::Order { visit: Some(start) };
            self.requests.insert(id, (moved, Fate::Approved));
        }
        if rng.u8(..3) > 0 {
            self.cancel(rng, order);
        }
    }

    /// It asks the console, which takes nothing from the session's quota.
    fn once_submitted(&self, id: &str) -> Value {
        until(
            || self.agent.sandbox.review(&self.agent.user, id).ok(),
            |review| review["status"] == "submitted",
        )
    }

    fn find_slot(&mut self, rng: &mut Rng, arguments: Value) -> Option<Value> {
        self.disturb(rng, SLOT_SEARCH);
        let found = self.call("find_appointments", arguments).body;
        found.pointer("/slots/0").cloned()
    }

    /// Gives the request's id if it is approved.
    fn order_a_line(&mut self, rng: &mut Rng) -> Option<String> {
        self.disturb(rng, ("POST TMF645", ""));
        let checked = self.call("check_availability", new_address()).body;
        let check = checked.get("checkId")?;
        let slot = self.find_slot(rng, json!({"availabilityCheckId": check}))?;
        let item = json!({
            "action": "add", "offerId": "offer-home",
            "choices": [{"name": "term", "value": "1 year"}],
            "parts": [{"offerId": "offer-home-line", "choices": [{"name": "speed", "value": "1000"}]}],
        });
        let arguments = json!({
            "items": [item], "availabilityCheckId": check, "slotId": slot["slotId"],
            "billingAccountId": self.agent.account(),
        });
        let draft = self.call("draft_order", arguments).body;
        self.lose_the_reply(rng, ("POST TMF646", "v4/appointment"));
        self.lose_the_reply(rng, NEW_ORDER);
        let visit = Some(slot["start"].clone());
        self.settle(rng, &draft, Effect::Order { visit })
    }

    /// Gives the visit's new start if it has moved.
    fn move_visit(&mut self, rng: &mut Rng, order: &Value) -> Option<Value> {
        let slot = self.find_slot(rng, json!({"orderId": order}))?;
        let arguments = json!({"orderId": order, "action": "reschedule", "slotId": slot["slotId"]});
        let draft = self.call("draft_order_change", arguments).body;
        self.lose_the_reply(rng, ("PATCH TMF646", "v4/appointment"));
        let start = slot["start"].clone();
        let id = self.settle(rng, &draft, Effect::Move { start })?;
        // A cancellation that overtook it would make it stale.
        self.once_submitted(&id);
        Some(slot["start"].clone())
    }

    fn cancel(&mut self, rng: &mut Rng, order: Value) {
        let arguments =
            json!({"orderId": order, "action": "cancel", "reason": "Changed their mind."});
        let draft = self.call("draft_order_change", arguments).body;
        self.lose_the_reply(rng, ("POST TMF622", "cancelProductOrder"));
        self.settle(rng, &draft, Effect::Cancellation { order });
    }

    /// Its words are new, so it is no other ticket's matter.
    fn ticket(&mut self, rng: &mut Rng) {
        let words = format!("Kept waiting about {}.", unique("case"));
        let draft = self
            .call(
                "draft_ticket",
                json!({"kind": "complaint", "description": words}),
            )
            .body;
        self.lose_the_reply(rng, ("POST TMF621", "troubleTicket"));
        self.settle(rng, &draft, Effect::Ticket);
    }

    /// Asks twice, as a runtime does that has missed the first answer. Gives the last standing.
    fn ask_for_refund(&mut self, rng: &mut Rng, order: &str) -> Option<Value> {
        self.lose_the_reply(rng, ("POST TMF676", ""));
        let mut standings = Vec::new();
        for _ in 0..2 {
            let arguments = json!({"orderId": order, "reason": "billed twice"});
            let standing = self.call("request_refund", arguments).body;
            if standing["requestId"].is_string() {
                standings.push(standing);
            }
        }
        if let [first, second] = standings.as_slice() {
            assert_eq!(first["requestId"], second["requestId"]);
        }
        standings.pop()
    }

    fn small_refund(&mut self, rng: &mut Rng) {
        let order = self.agent.paid("EUR 5");
        if let Some(standing) = self.ask_for_refund(rng, &order) {
            let id = text(&standing["requestId"]).to_owned();
            self.requests
                .insert(id, (Effect::Refund { order }, Fate::Approved));
        }
    }

    /// It is above the automatic limit for one order.
    fn large_refund(&mut self, rng: &mut Rng) {
        let order = self.agent.paid("EUR 60");
        if let Some(standing) = self.ask_for_refund(rng, &order) {
            self.settle(rng, &standing, Effect::Refund { order });
        }
    }

    fn credit(&mut self, rng: &mut Rng) {
        let amount = rng.u8(1..=50).to_string();
        let arguments = json!({"amount": amount, "currency": "EUR", "reason": "A day without TV."});
        let standing = self.call(executor::ACTION, arguments).body;
        self.lose_the_executors_reply(rng, executor::ACTION);
        self.lose_the_executors_reply(rng, executor::LOOKUP);
        self.settle(rng, &standing, Effect::Credit { amount });
    }
}
