//! A refund whose executor is silent or untruthful, and an operator's report on it.

use crate::executors::{SANDBOX, Stage};
use crate::refunds::{ALL, ask, payment_of};
use atf_tests::agent::with;
use atf_tests::{Sandbox, text};
use serde_json::{Value, json};

/// A task whose executor has answered with nonsense, and its id.
fn escalated() -> (Stage, String) {
    let stage = Stage::new();
    stage.answer("RESPONSE", json!({}));
    let id = text(&stage.ends("ESCALATED")["request_id"]).into();
    (stage, id)
}

/// A refund of the task's payment that does not name the task.
fn unmarked(stage: &Stage, euros: u32, fields: Value) -> String {
    let link = json!({"payment": {"id": payment_of(&stage.order)}});
    stage.agent.refunded_elsewhere(euros, with(link, fields))
}

#[test]
fn a_task_is_not_sent_again_once_another_refund_has_appeared() {
    let stage = Stage::new();
    let unanswered = stage.next();
    unmarked(&stage, 4, json!({}));
    drop(unanswered);
    assert!(text(&stage.ends("ESCALATED")["error"]["message"]).contains("Another refund"));
}

#[test]
fn an_executors_rejection_frees_no_money_until_the_gateway_has_had_time() {
    let stage = Stage::new();
    stage.answer(
        "REJECT",
        json!({"error": {"category": "conflict", "message": "no"}}),
    );
    stage.ends("REJECTED");
    ask(&stage.agent, &stage.order, ALL).refused("conflict");
    stage.pay(20);
    stage.ends("COMPLETED");
}

#[test]
fn an_operators_finding_is_checked_against_the_gateway() {
    let (stage, id) = escalated();
    let result = stage.pay(20);
    for wrong in [
        json!({"found": "invented"}),
        json!({"reason": "I saw none"}),
        json!({"reason": "Paid in cash", "settledElsewhere": true}),
    ] {
        SANDBOX.dismissal(&id, wrong);
    }
    SANDBOX
        .resolve("operator", &id, json!({"found": result["refund_id"]}))
        .ok();
    assert_eq!(stage.ends("COMPLETED")["result"], result);
}

#[test]
fn a_refund_older_than_the_request_is_not_its_refund() {
    let (stage, id) = escalated();
    let yesterday = chrono::Utc::now() - chrono::TimeDelta::days(1);
    let old = unmarked(&stage, 20, json!({"refundDate": yesterday}));
    assert!(
        SANDBOX
            .dismissal(&id, json!({"found": old}))
            .contains("older")
    );
    assert!(
        SANDBOX
            .dismissal(&id, json!({"reason": "I saw none"}))
            .contains("new refund")
    );
}

#[test]
fn there_is_none_is_refused_once_a_new_refund_has_appeared() {
    for link in [
        json!({}),
        json!({"payment": null}),
        json!({"correlatorId": "RF-2026-0042"}),
    ] {
        let (stage, id) = escalated();
        let new = unmarked(&stage, 20, link);
        assert!(
            SANDBOX
                .dismissal(&id, json!({"reason": "I saw none"}))
                .contains("new refund")
        );
        SANDBOX.resolve("operator", &id, json!({"found": new})).ok();
        stage.ends("COMPLETED");
        ask(&stage.agent, &stage.order, ALL).refused("conflict");
    }
}

#[test]
fn there_is_none_is_refused_while_the_refunds_cannot_all_be_read() {
    let (stage, id) = escalated();
    let page: Value = (0..25)
        .map(|n| json!({"id": format!("r-{n}"), "payment": {"id": "pay-1"}}))
        .collect();
    stage
        .agent
        .expect("GET TMF676", json!({"body": page, "times": 99}));
    assert!(
        SANDBOX
            .dismissal(&id, json!({"reason": "I saw none"}))
            .contains("could not be read")
    );
}

#[test]
fn a_refund_that_the_gateway_never_finishes_can_be_settled_elsewhere_once_its_time_is_up() {
    let sandbox = Sandbox::start("v4", "refunds.settle_seconds = 2");
    let agent = sandbox.customer();
    agent.expect("POST TMF676", json!({"patch": {"status": "Queued"}}));
    let task = ask(&agent, &agent.paid("EUR 20"), ALL).ok();
    agent.task_reaches(&task, "ESCALATED");
    let id = text(&task["request_id"]);
    sandbox.dismissal(id, json!({"reason": "I saw none"}));
    sandbox
        .resolve(
            "operator",
            id,
            json!({"reason": "The bank confirms it", "settledElsewhere": true}),
        )
        .ok();
    assert!(
        text(&agent.task_reaches(&task, "CANCELLED")["error"]["message"])
            .contains("Do not ask again")
    );
}
