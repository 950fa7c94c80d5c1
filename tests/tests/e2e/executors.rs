//! The connector against executors that lie, fall silent and delegate. The test plays them: each
//! send arrives in its customer's inbox, and waits there for the test's answer.

use crate::refunds::{ask, payment_of, without_waiting};
use atf_tests::agent::with;
use atf_tests::{Agent, Sandbox, http, text, unique};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;
use tokio::sync::oneshot;

type Answer = (u16, Value);

pub struct Sent {
    message: Value,
    headers: axum::http::HeaderMap,
    answer: oneshot::Sender<Answer>,
}

static INBOXES: LazyLock<Mutex<HashMap<String, Sender<Sent>>>> = LazyLock::new(Mutex::default);

pub static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| {
    let url = http::serve(axum::Router::new().fallback(
        async |headers, axum::Json(message): axum::Json<Value>| {
            let (answer, answered) = oneshot::channel();
            let inbox = INBOXES.lock().unwrap()[text(&message["task"]["customer_id"])].clone();
            inbox
                .send(Sent {
                    message,
                    headers,
                    answer,
                })
                .unwrap();
            let (status, body) = answered.await.unwrap_or((503, Value::Null));
            (
                axum::http::StatusCode::from_u16(status).unwrap(),
                axum::Json(body),
            )
        },
    ));
    let route = |intent: &str, recipient: &str| {
        format!(
            "agents.{recipient} = {{ executor = true, scopes = [\"refunds:read\"] }}\n\
             connector.routes.{intent} = {{ capability = \"{intent}\", recipient = \"{recipient}\", \
             url = \"{url}\", timeout_ms = 3000, scopes = [\"refunds:read\"], \
             task_schema = {{ additionalProperties = false }}, \
             result_schema = {{ required = [\"score\"] }} }}\n"
        )
    };
    let refunds =
        format!("connector.routes.process_refund = {{ url = \"{url}\", timeout_ms = 3000 }}\n");
    Sandbox::start(
        "v4",
        &[
            refunds,
            route("score", "risk-agent"),
            route("vet", "fraud-agent"),
        ]
        .concat(),
    )
});

pub struct Stage {
    pub agent: Agent<'static>,
    pub order: String,
    pub task: Value,
    inbox: Receiver<Sent>,
}

impl Stage {
    /// A refund of EUR 20, on its way to the executor.
    pub fn new() -> Self {
        let (agent, (sender, inbox)) = (SANDBOX.customer(), channel());
        INBOXES
            .lock()
            .unwrap()
            .insert(text(&agent.customer).into(), sender);
        let order = agent.paid("EUR 20");
        let task = agent
            .message(&without_waiting(agent.refund_request(&order, Value::Null)))
            .ok();
        Self {
            agent,
            order,
            task,
            inbox,
        }
    }

    pub fn next(&self) -> Sent {
        self.inbox.recv_timeout(Duration::from_secs(60)).unwrap()
    }

    /// Takes the next send and answers it, and gives the message.
    pub fn answer(&self, kind: &str, fields: Value) -> Value {
        let Sent {
            message, answer, ..
        } = self.next();
        answer.send((200, reply(&message, kind, fields))).unwrap();
        message
    }

    pub fn pay(&self, amount: u32) -> Value {
        let (id, payment) = (unique("ref"), payment_of(&self.order));
        let record = json!({
            "id": id, "status": "done", "correlatorId": self.task["request_id"],
            "totalAmount": {"unit": "EUR", "value": amount}, "payment": {"id": payment},
        });
        SANDBOX.simulate("refunds", record);
        json!({"refund_id": id, "amount": amount, "currency": "EUR"})
    }

    #[track_caller]
    pub fn ends(&self, status: &str) -> Value {
        let ended = self.agent.task_reaches(&self.task, status);
        assert!(self.inbox.try_recv().is_err(), "the task was sent again");
        ended
    }
}

fn reply(to: &Value, kind: &str, fields: Value) -> Value {
    let ids = json!({
        "protocol_version": "v1", "message_type": kind, "message_id": unique("m"),
        "correlation_id": to["correlation_id"], "task_id": to["task_id"],
    });
    with(ids, fields)
}

/// A message to the connector under an agent's own token, with no user.
fn post(agent: &str, message: &Value) -> http::Reply {
    let token = format!(
        "Bearer {}",
        text(&SANDBOX.simulate("tokens", json!({"agent": agent}))["agentToken"])
    );
    http::send(
        "POST",
        &SANDBOX.url("/connector/messages"),
        &[("authorization", &token)],
        message.to_string(),
    )
}

fn delegate(parent: &Value, intent: &str, recipient: &str) -> http::Reply {
    let sender = text(&parent["recipient_id"]);
    let child = json!({
        "task_id": unique("t"), "parent_task_id": parent["task_id"], "grant": parent["grant"],
        "sender_id": sender, "recipient_id": recipient, "intent": intent, "task": {},
    });
    post(sender, &without_waiting(reply(parent, "REQUEST", child)))
}

#[test]
fn an_executor_gets_only_the_allowed_fields_and_a_grant_that_works_nowhere_else() {
    let stage = Stage::new();
    let Sent {
        message,
        headers,
        answer,
    } = stage.next();
    answer
        .send((200, reply(&message, "ACCEPT", json!({}))))
        .unwrap();
    let task = json!({
        "order_id": stage.order, "reason": "customer_request", "amount": "20.00", "currency": "EUR",
        "customer_id": stage.agent.customer,
    });
    assert_eq!(message["task"], task);
    let fields: Vec<_> = message
        .as_object()
        .unwrap()
        .keys()
        .map(String::as_str)
        .collect();
    let allowed = "protocol_version message_type message_id correlation_id task_id sender_id \
        recipient_id intent task constraints idempotency_key grant";
    assert_eq!(fields.join(" "), allowed);
    assert!(!headers.contains_key("authorization") && !headers.contains_key("x-user-context"));

    let keys: jsonwebtoken::jwk::JwkSet = serde_json::from_value(
        http::send("GET", &SANDBOX.url("/.well-known/jwks.json"), &[], "").ok(),
    )
    .unwrap();
    let grant = text(&message["grant"]);
    let key = jsonwebtoken::DecodingKey::from_jwk(
        keys.find(&jsonwebtoken::decode_header(grant).unwrap().kid.unwrap())
            .unwrap(),
    )
    .unwrap();
    let mut rules = jsonwebtoken::Validation::new(jsonwebtoken::Algorithm::EdDSA);
    rules.set_audience(&["refund-agent"]);
    let claims = jsonwebtoken::decode::<Value>(grant, &key, &rules)
        .unwrap()
        .claims;
    assert_eq!(
        (&claims["task"], &claims["sub"]),
        (&task, &stage.task["request_id"])
    );
    assert!(
        claims["exp"].as_i64().unwrap() <= chrono::Utc::now().timestamp() + 120
            && !claims.to_string().contains(&stage.agent.user)
    );
    assert_eq!(
        SANDBOX
            .invoke_route("refund-agent", "POST /messages", json!({}), &message)
            .0,
        403
    );
}

#[test]
fn an_executor_that_never_answers_is_sent_the_task_three_times_and_a_late_refund_is_still_recorded()
{
    let stage = Stage::new();
    let sends = [(); 3].map(|()| stage.next());
    assert!(
        sends
            .iter()
            .all(|sent| sent.message["idempotency_key"] == stage.task["request_id"])
    );
    stage.ends("ESCALATED");
    ask(&stage.agent, &stage.order, Value::Null).refused("conflict");

    let (message, result) = (&sends[0].message, stage.pay(20));
    post(
        "refund-agent",
        &reply(
            message,
            "RESPONSE",
            json!({"grant": message["grant"], "result": result}),
        ),
    )
    .ok();
    assert_eq!(stage.ends("COMPLETED")["result"], result);
}

#[test]
fn a_denial_is_never_retried() {
    let stage = Stage::new();
    stage.next().answer.send((403, Value::Null)).unwrap();
    assert_eq!(stage.ends("REJECTED")["error"]["category"], "not_permitted");
}

#[test]
fn an_executor_that_crashes_after_the_money_moved_is_not_asked_again() {
    let stage = Stage::new();
    let (sent, result) = (stage.next(), stage.pay(20));
    sent.answer.send((500, Value::Null)).unwrap();
    assert_eq!(stage.ends("COMPLETED")["result"], result);
}

#[test]
fn a_result_that_the_gateway_does_not_bear_out_is_not_believed() {
    let lies: [fn(&Stage) -> Value; 6] = [
        |_| json!({"result": {"refund_id": "invented", "amount": 20, "currency": "EUR"}}),
        |stage| json!({"result": with(stage.pay(19), json!({"amount": 20}))}),
        |stage| json!({"result": with(stage.pay(20), json!({"amount": 2}))}),
        |stage| json!({"result": stage.pay(20), "task_id": "rf-another"}),
        |stage| json!({"result": stage.pay(20), "correlation_id": "another"}),
        |_| json!({"result": {"done": true}, "note": "not in the contract"}),
    ];
    atf_tests::at_once(lies.len(), |index| {
        let stage = Stage::new();
        let Sent {
            message, answer, ..
        } = stage.next();
        answer
            .send((200, reply(&message, "RESPONSE", lies[index](&stage))))
            .unwrap();
        assert_eq!(
            stage.ends("ESCALATED")["result"],
            Value::Null,
            "lie {index}"
        );
    });
}

#[test]
fn an_executors_failure_is_no_proof_when_the_gateway_has_the_refund() {
    let stage = Stage::new();
    let Sent {
        message, answer, ..
    } = stage.next();
    stage.pay(20);
    answer
        .send((
            200,
            reply(
                &message,
                "FAILURE",
                json!({"error": {"category": "conflict", "message": "no"}}),
            ),
        ))
        .unwrap();
    stage.ends("COMPLETED");
}

#[test]
fn an_executor_may_accept_and_report_later_and_nobody_else_may() {
    let (stage, other) = (Stage::new(), Stage::new());
    let (message, another) = (
        stage.answer("ACCEPT", json!({})),
        other.answer("ACCEPT", json!({})),
    );
    let later = |kind, fields| {
        reply(
            &message,
            kind,
            with(json!({"grant": message["grant"]}), fields),
        )
    };
    post("refund-agent", &later("PROGRESS", json!({}))).ok();
    let failure = json!({"error": {"category": "conflict", "message": "no"}});
    post("support-agent", &later("FAILURE", failure.clone())).refused("not_permitted");
    for grant in [&another["grant"], &Value::Null] {
        post(
            "refund-agent",
            &later("FAILURE", with(failure.clone(), json!({"grant": grant}))),
        )
        .refused("not_permitted");
    }
    let response = later("RESPONSE", json!({"result": stage.pay(20)}));
    for message in [&response, &response, &later("FAILURE", failure)] {
        post("refund-agent", message).ok();
    }
    stage.ends("COMPLETED");
}

#[test]
fn delegating_back_to_the_requester_or_for_more_authority_is_blocked_and_escalates_the_task() {
    for (intent, recipient) in [
        ("score", "support-agent"),
        ("process_refund", "refund-agent"),
    ] {
        let stage = Stage::new();
        delegate(&stage.answer("ACCEPT", json!({})), intent, recipient).refused("not_permitted");
        assert!(
            text(&stage.ends("ESCALATED")["error"]["message"]).contains("delegation was blocked")
        );
    }
}

#[test]
fn depth_three_is_blocked_and_fails_the_task_that_tried() {
    let stage = Stage::new();
    let root = stage.answer("ACCEPT", json!({}));
    let child = delegate(&root, "score", "risk-agent").ok();
    assert!(
        text(
            &delegate(&stage.answer("ACCEPT", json!({})), "vet", "fraud-agent")
                .refused("not_permitted")["message"]
        )
        .contains("deeper")
    );
    stored_status_reaches(&child, "FAILED");
    assert!(stage.inbox.try_recv().is_err());
}

fn stored_status_reaches(task: &Value, status: &str) -> Value {
    let key = atf_platform::store::Key::new(text(&task["request_id"]), "record");
    atf_tests::until(
        || SANDBOX.stored(atf_platform::Table::Tasks, &key),
        |record| record["status"] == status,
    )
}

#[test]
fn a_lineage_shares_one_retry_budget_and_ends_with_its_root() {
    let stage = Stage::new();
    drop(stage.next());
    let root = stage.answer("ACCEPT", json!({}));
    let silent = delegate(&root, "score", "risk-agent").ok();
    drop([stage.next(), stage.next()]);
    assert_eq!(
        stored_status_reaches(&silent, "ESCALATED")["progress"]["sends"],
        2
    );

    let working = delegate(&root, "vet", "fraud-agent").ok();
    stage.answer("ACCEPT", json!({}));
    stage.pay(20);
    stage.ends("COMPLETED");
    stored_status_reaches(&working, "CANCELLED");
    delegate(&root, "vet", "fraud-agent").refused("not_permitted");
}

#[test]
fn a_capability_added_by_configuration_is_held_to_its_schemas() {
    let stage = Stage::new();
    stage.answer("ACCEPT", json!({}));
    let request = |task| {
        without_waiting(with(
            stage.agent.refund_request("", Value::Null),
            json!({"intent": "score", "recipient_id": "risk-agent", "task": task}),
        ))
    };
    stage
        .agent
        .message(&request(json!({"history": "all of it"})))
        .refused("invalid_input");
    for (result, status) in [
        (json!({"score": 3}), "COMPLETED"),
        (json!({"grade": 3}), "FAILED"),
    ] {
        let task = stage.agent.message(&request(json!({}))).ok();
        let sent = stage.answer("RESPONSE", json!({"result": result}));
        let key = jsonwebtoken::decode_header(text(&sent["grant"]))
            .unwrap()
            .kid
            .unwrap();
        assert!(
            key.starts_with("read-"),
            "the refund key signs only refunds"
        );
        assert_eq!(
            stage.agent.task_reaches(&task, status)["result"].is_object(),
            status == "COMPLETED"
        );
    }
}
