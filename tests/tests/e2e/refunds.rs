//! Refunds through the shipped refund agent, judged on the payment gateway's own state.

use crate::tokens::altered;
use atf_platform::{Table, store::Key};
use atf_tests::agent::with;
use atf_tests::{Agent, Sandbox, at_once, http, shared, text, unique};
use serde_json::{Value, json};

pub const ALL: Value = Value::Null;

pub fn refunded(agent: &Agent) -> Vec<Value> {
    agent
        .refunds()
        .iter()
        .map(|refund| refund["totalAmount"]["value"].clone())
        .collect()
}

pub fn ask(agent: &Agent, order: &str, amount: Value) -> http::Reply {
    agent.message(&agent.refund_request(order, amount))
}

/// The simulator's payment for an order that it has made.
pub fn payment_of(order: &str) -> String {
    order.replacen("po", "pay", 1)
}

pub fn without_waiting(request: Value) -> Value {
    with(request, json!({"constraints": {"deadline": "0s"}}))
}

fn cancel(agent: &Agent, task: &Value) -> http::Reply {
    let ids = json!({"message_id": unique("m"), "correlation_id": "c", "task_id": task["task_id"]});
    agent.message(&with(
        ids,
        json!({"protocol_version": "v1", "message_type": "CANCEL"}),
    ))
}

#[test]
fn a_pending_refund_stays_pending_until_the_gateway_finishes_it() {
    let agent = shared().customer();
    agent.expect(
        "POST TMF676",
        json!({"patch": {"status": "pendingAuthorization"}}),
    );
    let task = agent
        .message(&without_waiting(
            agent.refund_request(&agent.paid("EUR 20"), ALL),
        ))
        .ok();
    assert_eq!(
        agent.task_reaches(&task, "VALIDATING")["result"],
        Value::Null
    );
    assert!(text(&cancel(&agent, &task).refused("conflict")["message"]).contains("too late"));
    shared().simulate(
        "refunds",
        with(agent.refunds().remove(0), json!({"status": "done"})),
    );
    agent.task_reaches(&task, "COMPLETED");
    assert_eq!(agent.upstream("POST TMF676").len(), 1);
}

#[test]
fn a_declined_refund_is_a_business_failure_and_frees_the_money_only_on_the_gateways_word() {
    for (decline, again) in [
        (json!({"patch": {"status": "denied"}}), 200),
        (json!({"status": 422}), 409),
    ] {
        let agent = shared().customer();
        let order = agent.paid("EUR 20");
        agent.expect("POST TMF676", decline);
        let reply = ask(&agent, &order, ALL).ok();
        assert_eq!(
            [
                &reply["message_type"],
                &reply["status"],
                &reply["error"]["category"]
            ],
            ["FAILURE", "FAILED", "conflict"]
        );
        assert_eq!(agent.upstream("POST TMF676").len(), 1);
        assert_eq!(ask(&agent, &order, ALL).status, again);
    }
}

#[test]
fn a_lost_reply_from_the_gateway_still_ends_in_one_refund() {
    let agent = shared().customer();
    agent.expect("POST TMF676", json!({"status": 502, "commit": true}));
    agent.task_reaches(&ask(&agent, &agent.paid("EUR 20"), ALL).ok(), "COMPLETED");
    assert_eq!(
        (refunded(&agent), agent.upstream("POST TMF676").len()),
        (vec![json!(20)], 1)
    );
}

#[test]
fn a_silent_executor_or_a_resend_during_the_first_post_still_ends_in_one_refund() {
    let sandbox = Sandbox::start("v4", "connector.routes.process_refund.timeout_ms = 1500");
    at_once(2, |case| {
        let (agent, money_moves_first) = (sandbox.customer(), case == 0);
        agent.expect(
            "POST TMF676",
            json!({"delayMs": 8000, "commit": money_moves_first}),
        );
        let task = agent
            .message(&without_waiting(
                agent.refund_request(&agent.paid("EUR 20"), ALL),
            ))
            .ok();
        agent.task_reaches(&task, "COMPLETED");
        assert_eq!(
            (refunded(&agent), agent.upstream("POST TMF676").len()),
            (vec![json!(20)], 1)
        );
        let sends = sandbox.stored(Table::Tasks, &Key::new(text(&task["request_id"]), "record"))["progress"]["sends"].clone();
        assert!(money_moves_first || sends.as_u64().unwrap() >= 2);
    });
}

#[test]
fn cancelling_or_rejecting_before_dispatch_moves_no_money_and_frees_it() {
    let agent = shared().customer();
    let order = agent.paid("EUR 300");
    let first = ask(&agent, &order, ALL).ok();
    assert_eq!(
        (text(&first["message_type"]), text(&first["approval_url"])),
        (
            "ACCEPT",
            &*shared().console_url(&format!("/requests/{}", text(&first["request_id"])))
        )
    );
    ask(&agent, &order, json!(1)).refused("conflict");
    assert_eq!(
        [cancel(&agent, &first).ok(), cancel(&agent, &first).ok()]
            .map(|reply| reply["status"].clone()),
        ["CANCELLED"; 2]
    );
    shared()
        .decide("supervisor", text(&first["request_id"]), "approve")
        .refused("conflict");

    let second = ask(&agent, &order, ALL).ok();
    shared()
        .decide("supervisor", text(&second["request_id"]), "reject")
        .ok();
    assert_eq!(
        agent.task_reaches(&second, "REJECTED")["message_type"],
        "REJECT"
    );
    assert!(agent.refunds().is_empty());
    let third = ask(&agent, &order, ALL).ok();
    shared()
        .decide("supervisor", text(&third["request_id"]), "approve")
        .ok();
    agent.task_reaches(&third, "COMPLETED");
}

#[test]
fn currencies_with_no_decimals_and_with_three_are_exact() {
    for (paid, amount, too_fine) in [
        ("JPY 5000", json!(1234), "1.5"),
        ("KWD 10.500", json!(1.005), "1.0005"),
    ] {
        let agent = shared().customer();
        let order = agent.paid(paid);
        ask(&agent, &order, json!(too_fine)).refused("invalid_input");
        let task = ask(&agent, &order, amount.clone()).ok();
        shared()
            .decide("supervisor", text(&task["request_id"]), "approve")
            .ok();
        assert_eq!(
            agent.task_reaches(&task, "COMPLETED")["result"]["amount"],
            amount
        );
        assert_eq!(refunded(&agent), [amount]);
    }
}

#[test]
fn the_refund_agent_applies_its_own_rules_and_an_ambiguous_payment_is_escalated() {
    let agent = shared().customer();
    let payment = |id: &str, order: &str, date: &str| {
        json!({
            "id": id, "status": "done", "paymentDate": date, "account": {"id": "a"},
            "totalAmount": {"unit": "EUR", "value": 20}, "paymentItem": [{"item": {"id": order}}],
        })
    };
    let twice = agent.paid("EUR 20");
    let both = ["a", "b"].map(|id| payment(&unique(id), &twice, "2020-01-01"));
    agent.expect(
        "GET TMF676",
        json!({"path": "v4/payment", "records": both, "times": 3}),
    );
    let escalated = ask(&agent, &twice, ALL).ok();
    assert_eq!(escalated["status"], "ESCALATED");
    ask(&agent, &twice, ALL).refused("conflict");
    shared()
        .resolve(
            "operator",
            text(&escalated["request_id"]),
            json!({"reason": "Handled by billing"}),
        )
        .ok();
    agent.task_reaches(&escalated, "FAILED");

    // An operator must get it even if the user's token does not say which person they are.
    let mut nameless = agent.again(json!({}));
    nameless.correlation_id.clone_from(&agent.correlation_id);
    nameless.tokens["userContext"] = altered(&agent.tokens["userContext"], json!({"email": null}));
    let again = ask(&nameless, &twice, ALL).ok();
    assert_eq!(
        shared().review("operator", text(&again["request_id"])).ok()["canResolve"],
        true
    );

    let old = agent.paid("EUR 20");
    agent.expect(
        "GET TMF676",
        json!({
            "path": "v4/payment", "body": [payment(&unique("pay"), &old, "2020-01-01")], "times": 9,
        }),
    );
    let rejected = ask(&agent, &old, ALL).ok();
    assert!(
        rejected["status"] == "REJECTED" && text(&rejected["error"]["message"]).contains("too old"),
        "{rejected}"
    );
    assert!(agent.upstream("POST").is_empty());
}
