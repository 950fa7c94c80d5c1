//! Cancelling an order, and moving its visit.

use crate::bookings::{client_of, draft_bundle, first_slot};
use crate::care::{caller, submit};
use crate::choices::{assert_says, shopper, strict};
use crate::deliveries::at_rest;
use crate::reading::owned;
use atf_tests::agent::with;
use atf_tests::http::Reply;
use atf_tests::{Agent, each, text, until};
use serde_json::{Value, json};

/// The care agent, and a new customer's open order with a visit.
fn ordered(postal_code: &str) -> (Agent<'static>, Value) {
    let shop = shopper(strict());
    let order = submit(
        &shop,
        &draft_bundle(&shop, first_slot(&shop, postal_code)).ok(),
    )["orderId"]
        .take();
    (
        shop.again(json!({"agent": "care-agent"})),
        json!({"orderId": order}),
    )
}

fn change(agent: &Agent, order: &Value, arguments: Value) -> Reply {
    agent.call("draft_order_change", with(order.clone(), arguments))
}

fn cancel(agent: &Agent, order: &Value) -> Reply {
    change(
        agent,
        order,
        json!({"action": "cancel", "reason": "Changed their mind."}),
    )
}

#[test]
fn an_order_is_cancelled_once_and_said_to_be_only_when_it_says_so() {
    let (agent, order) = ordered("40101");
    let twin = agent.again(json!({}));
    let (draft, second) = (cancel(&agent, &order).ok(), cancel(&twin, &order).ok());
    assert_says(&draft["summary"], "Its visit stays booked");
    assert!(agent.upstream("POST TMF622").is_empty());
    let done = submit(&agent, &draft);
    assert_says(&done["notice"], "may still refuse");
    twin.approve(text(&second["requestId"]));
    twin.reaches(text(&second["requestId"]), "stale");
    assert_eq!(
        (
            agent.upstream("POST TMF622").len(),
            twin.upstream("POST").len()
        ),
        (1, 0)
    );

    let status = until(
        || agent.ask("get_order_status", order.clone()),
        |it| it["order"]["state"] == "cancelled",
    );
    assert_eq!(each(&status["visits"], "state"), ["cancelled"]);
    assert_says(
        &cancel(&agent, &order).refused("conflict")["message"],
        "cancelled already",
    );

    let ahead =
        json!({"startDateTime": "2100-01-01T08:00:00Z", "endDateTime": "2100-01-01T09:00:00Z"});
    let visit = agent.upstream("GET TMF646").pop().unwrap()["path"].take();
    let forgotten =
        json!({"id": text(&visit).rsplit('/').next(), "status": "confirmed", "validFor": ahead});
    agent.expect("GET TMF646", json!({"body": forgotten}));
    let findings = agent.ask("get_order_status", order)["findings"].take();
    assert!(
        each(&findings, "code").contains(&"VISIT_STILL_BOOKED"),
        "{findings}"
    );
}

#[test]
fn a_cancellation_that_is_refused_or_lost_is_never_called_done() {
    let (agent, order) = ordered("40102");
    agent.ask(
        "withdraw_request",
        json!({"requestId": cancel(&agent, &order).ok()["requestId"]}),
    );
    let listed = agent.ask("get_request_status", json!({}))["requests"][0].take();
    assert_says(&listed["notice"], "not cancelled");
    for (reply, status) in [
        (
            json!({"body": {"id": "c", "state": "terminatedWithError"}}),
            "failed",
        ),
        (json!({"status": 504}), "needs_review"),
    ] {
        let draft = cancel(&agent, &order).ok();
        agent.expect("POST TMF622", reply);
        agent.approve(text(&draft["requestId"]));
        assert_eq!(at_rest(&agent, text(&draft["requestId"]))["status"], status);
    }
    assert_eq!(agent.upstream("POST TMF622").len(), 2);
}

#[test]
fn a_visit_moves_only_to_a_slot_that_was_shown_for_its_order_and_is_still_free() {
    let (agent, order) = ordered("40103");
    let slots = agent.ask("find_appointments", order.clone())["slots"].take();
    let move_to = |slot: &Value| {
        change(
            &agent,
            &order,
            json!({"action": "reschedule", "slotId": slot}),
        )
    };
    assert_eq!(
        move_to(&Value::Null).refused("invalid_input")["field"],
        "slotId"
    );
    let neighbour = shopper(strict());
    let [check, slot] = first_slot(&neighbour, "40103");
    move_to(&slot).refused("not_found");

    let taken = move_to(&slots[0]["slotId"]).ok();
    submit(&neighbour, &draft_bundle(&neighbour, [check, slot]).ok());
    agent.approve(text(&taken["requestId"]));
    assert_says(
        &agent.reaches(text(&taken["requestId"]), "stale")["reason"],
        "no longer free",
    );

    let moved = submit(&agent, &move_to(&slots[1]["slotId"]).ok());
    assert_eq!(moved["notice"], "The visit is moved.");
    assert_eq!(
        agent.ask("get_order_status", order.clone())["visits"],
        json!([with(
            order.clone(),
            json!({"start": slots[1]["start"], "end": slots[1]["end"], "state": "confirmed"})
        )])
    );
    let clients: Vec<_> = agent.upstream("PATCH").iter().map(client_of).collect();
    assert_eq!(clients, ["atf-ordering"]);
}

#[test]
fn a_visit_at_a_third_time_goes_to_an_operator_who_can_end_it() {
    let (agent, order) = ordered("40104");
    let slot = agent.ask("find_appointments", order.clone())["slots"][0]["slotId"].take();
    let draft = change(
        &agent,
        &order,
        json!({"action": "reschedule", "slotId": slot}),
    )
    .ok();
    let later = agent.ask("find_appointments", order)["slots"][5].take();
    let rounded =
        json!({"validFor": {"startDateTime": later["start"], "endDateTime": later["end"]}});
    agent.expect("PATCH TMF646", json!({"patch": rounded}));
    let id = text(&draft["requestId"]);
    agent.approve(id);
    agent.reaches(id, "needs_review");
    strict()
        .resolve(
            "operator",
            id,
            json!({"settledElsewhere": true, "reason": "Called them."}),
        )
        .ok();
    agent.reaches(id, "failed");
}

#[test]
fn a_visit_that_may_be_another_customers_is_not_presumed_to_be_for_an_order() {
    let shown = |others: &[&str]| {
        let agent = caller();
        let order = owned(&agent, json!({"id": "open", "state": "inProgress"}));
        agent.serve("TMF622 productOrder", json!([order]));
        let parties = others.iter().copied().chain([text(&agent.customer)]);
        let visit = json!({
            "id": "visit", "status": "confirmed",
            "relatedParty": Vec::from_iter(parties.map(|id| json!({"id": id, "role": "customer"}))),
            "relatedEntity": [{"id": "work", "@referredType": "WorkOrder"}],
        });
        agent.serve("TMF646 appointment", json!([visit]));
        agent.ask("get_order_status", json!({"orderId": "open"}))["visits"].take()
    };
    assert_eq!(each(&shown(&[]), "state"), ["confirmed"]);
    assert_eq!(shown(&["neighbour"]), json!([]));
}
