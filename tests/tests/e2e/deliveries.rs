//! What an answer to a POST proves, which is little.

use crate::orders::posts;
use crate::refunds::{ALL, ask, refunded, without_waiting};
use atf_tests::{Agent, Sandbox, at_once, shared, text, until};
use serde_json::{Value, json};

fn order_answered<'a>(sandbox: &'a Sandbox, reply: Value) -> (Agent<'a>, String) {
    let agent = sandbox.customer();
    let id = agent.draft();
    agent.expect("POST TMF622", reply);
    agent.approve(&id);
    (agent, id)
}

/// How a draft stands once no workflow moves it.
pub fn at_rest(agent: &Agent, id: &str) -> Value {
    let moving = ["approved", "submitting", "outcome_unknown"];
    until(
        || agent.status(id),
        |standing| !moving.contains(&text(&standing["status"])),
    )
}

fn is_found_after(status: u16) {
    let (agent, id) = order_answered(shared(), json!({"status": status, "commit": true}));
    let ended = at_rest(&agent, &id);
    assert_eq!((posts(&agent), agent.orders().len()), (1, 1));
    assert_eq!(
        (text(&ended["status"]), &ended["orderId"]),
        ("submitted", &agent.orders()[0]["id"])
    );
}

#[test]
fn a_429_after_the_order_was_made_gives_one_order() {
    is_found_after(429);
}

#[test]
fn a_refusal_after_the_order_was_made_ends_as_submitted() {
    at_once(3, |case| is_found_after([400, 403, 422][case]));
}

#[test]
fn a_refusal_that_cannot_be_checked_does_not_say_that_nothing_was_ordered() {
    let agent = shared().customer();
    let id = agent.draft();
    agent.expect("POST TMF622", json!({"status": 400}));
    agent.expect("GET TMF622", json!({"status": 400, "times": 99}));
    agent.approve(&id);
    assert_eq!(at_rest(&agent, &id)["status"], "needs_review");
}

#[test]
fn an_error_or_another_drafts_order_under_status_200_is_no_order() {
    let bodies = [
        json!({"@type": "Error", "id": "fault-88", "code": "CREDIT", "reason": "No credit"}),
        json!({"id": "fault-88", "code": 17, "message": "No credit"}),
        json!({"id": "po-1", "externalId": "dr-0123"}),
    ];
    at_once(bodies.len(), |case| {
        let (agent, id) = order_answered(shared(), json!({"status": 200, "body": bodies[case]}));
        let ended = at_rest(&agent, &id);
        assert_eq!(
            (text(&ended["status"]), &ended["orderId"], posts(&agent)),
            ("needs_review", &Value::Null, 1)
        );
    });
}

#[test]
fn a_429_after_the_refund_was_made_gives_one_refund() {
    let agent = shared().customer();
    agent.expect("POST TMF676", json!({"status": 429, "commit": true}));
    // The refund is not listed until the task would have been sent again.
    agent.expect(
        "GET TMF676",
        json!({"path": "v4/refund", "body": [], "times": 12}),
    );
    agent.task_reaches(&ask(&agent, &agent.paid("EUR 21"), ALL).ok(), "COMPLETED");
    assert_eq!(refunded(&agent), [21]);
}

#[test]
fn an_operator_may_say_that_a_429_comes_from_their_gateway() {
    let sandbox = Sandbox::start("v4", "apis.TMF622.not_sent_statuses = [401, 429]");
    let (agent, id) = order_answered(&sandbox, json!({"status": 429}));
    agent.reaches(&id, "submitted");
    assert_eq!((posts(&agent), agent.orders().len()), (2, 1));
}

#[test]
fn a_crash_during_a_post_leaves_a_record_that_it_was_attempted() {
    let sandbox = Sandbox::start("v4", "");
    let slow = json!({"commit": true, "delayMs": 15_000});
    let (agent, draft) = order_answered(&sandbox, slow.clone());
    agent.expect("POST TMF676", slow);
    let task = agent
        .message(&without_waiting(
            agent.refund_request(&agent.paid("EUR 9"), ALL),
        ))
        .ok();
    for (api, function, id) in [
        ("TMF622", "order-steps", &*draft),
        ("TMF676", "refund-agent", text(&task["request_id"])),
    ] {
        until(
            || agent.upstream(&format!("POST {api}")).len(),
            |posts| *posts == 1,
        );
        sandbox.kill(function);
        let is_attempt = |record: &Value| {
            record["outcome"] == "attempting"
                && record["attempt"]["api"] == api
                && record["requestId"] == id
                && record["customer"] == agent.customer
        };
        let records = until(|| agent.audit(), |records| records.iter().any(is_attempt));
        let mut requests = records
            .iter()
            .filter_map(|record| record["upstream"].as_array())
            .flatten();
        assert!(
            !requests.any(|it| it["api"] == api && it["method"] == "POST"),
            "it did not crash"
        );
    }
}

#[test]
fn a_refusals_words_reach_the_request_and_no_audit_record() {
    let body = json!({"reason": "Account 4455 of Erika Muster is barred"});
    let (agent, id) = order_answered(shared(), json!({"status": 400, "body": body}));
    assert!(text(&at_rest(&agent, &id)["reason"]).contains("Erika Muster"));
    let has_ended = |records: &Vec<Value>| records.iter().any(|it| it["to"] == "failed");
    let records = until(|| agent.audit(), has_ended);
    assert!(
        records
            .iter()
            .any(|it| it["delivery"] == r#"Refused("HTTP 400")"#)
    );
    assert!(!json!(records).to_string().contains("Muster"));
}
