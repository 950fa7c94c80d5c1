//! An operator's own executor, which the tests script, behind the example's routes and a few more.

use atf_tests::agent::with;
use atf_tests::{Agent, Sandbox, http, text, unique};
use axum::{Json, http::StatusCode};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

pub type Answer = (u16, Value);
type Script = Arc<dyn Fn(&Value) -> Answer + Send + Sync>;

/// By customer.
static SCRIPTS: LazyLock<Mutex<HashMap<String, Script>>> = LazyLock::new(Mutex::default);
static RECEIVED: Mutex<Vec<Value>> = Mutex::new(Vec::new());

pub static URL: LazyLock<String> = LazyLock::new(|| {
    http::serve(
        axum::Router::new().fallback(async |Json(message): Json<Value>| {
            RECEIVED.lock().unwrap().push(message.clone());
            let script = SCRIPTS
                .lock()
                .unwrap()
                .get(text(&message["task"]["customer_id"]))
                .cloned();
            let (status, body) = script.map_or_else(|| obliging(&message), |it| it(&message));
            (StatusCode::from_u16(status).unwrap(), Json(body))
        }),
    )
});

const MORE: &str = r#"
[agents.billing-executor]
executor = true
scopes = ["bills:read", "credits:request"]

# It has no look-up, and is no tool.
[connector.routes.send_copy]
capability = "billing.copy"
recipient = "billing-executor"
url = "http://127.0.0.1:8481"
scopes = ["bills:extend"]
effect = true
task_schema = { properties.note = { type = "string", x-personal = true } }
result_schema = {}

# A question's executor holds its scope, and must not get it by delegating.
[connector.routes.relay_credit]
capability = "billing.relay"
recipient = "another-executor"
url = "http://127.0.0.1:8481"
scopes = ["bills:read"]
effect = true
task_schema = {}
result_schema = {}

[connector.routes.check_refund_eligibility]
tool = true
"#;

/// Its grant outlasts a test.
const LASTING: &str = r#"
[connector.routes.waive_fee]
capability = "billing.waive"
recipient = "billing-executor"
url = "http://127.0.0.1:8481"
scopes = ["bills:extend"]
effect = true
lookup = "find_adjustment"
task_schema = {}
result_schema = {}
"#;

/// The others' outcomes are looked for only briefly.
pub fn routes() -> String {
    let example = include_str!("../../../examples/billing_executor/routes.toml");
    let brief = format!("{example}{MORE}").replace(
        "effect = true",
        "effect = true\ntimeout_ms = 3000\nlifetime_seconds = 6",
    );
    (brief + LASTING).replace("http://127.0.0.1:8481", &URL)
}

pub static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| Sandbox::start("v4", &routes()));

pub fn credit_agent(sandbox: &Sandbox) -> Agent<'_> {
    sandbox.agent(json!({"agent": "credit-agent"}))
}

/// Has the executor and its look-up answer in this way for an agent's customer.
pub fn script(agent: &Agent, answer: impl Fn(&Value) -> Answer + Send + Sync + 'static) {
    SCRIPTS
        .lock()
        .unwrap()
        .insert(text(&agent.customer).into(), Arc::new(answer));
}

pub fn received(agent: &Agent, intent: &str) -> Vec<Value> {
    let mut all = RECEIVED.lock().unwrap().clone();
    all.retain(|it| it["task"]["customer_id"] == agent.customer && it["intent"] == intent);
    all
}

pub fn reply(to: &Value, kind: &str, fields: Value) -> Answer {
    let ids = json!({
        "protocol_version": "v1", "message_type": kind, "message_id": unique("m"),
        "correlation_id": to["correlation_id"], "task_id": to["task_id"],
    });
    (200, with(ids, fields))
}

pub fn response(to: &Value, result: Value) -> Answer {
    reply(to, "RESPONSE", json!({"result": result}))
}

/// It does all that it is asked.
pub fn obliging(message: &Value) -> Answer {
    let made = json!({"reference": "adj-1", "due_date": "2030-01-31", "amount": message["task"]["amount"]});
    response(
        message,
        match text(&message["intent"]) {
            "list_adjustments" => json!({"adjustments": [], "total": 0}),
            "find_adjustment" => json!({"status": "done"}),
            _ => made,
        },
    )
}

/// The permission that a message's grant was signed with, and its claims.
pub fn grant(message: &Value) -> (String, Value) {
    let mut parts = text(&message["grant"]).split('.').map(|part| {
        serde_json::from_slice::<Value>(&BASE64_URL_SAFE_NO_PAD.decode(part).unwrap()).unwrap()
    });
    let permission = text(&parts.next().unwrap()["kid"])
        .split('-')
        .next()
        .unwrap()
        .into();
    (permission, parts.next().unwrap())
}

pub fn credit(amount: &str) -> Value {
    json!({"amount": amount, "currency": "EUR", "reason": "A day without TV."})
}

/// The same request by the connector's envelope.
pub fn envelope(agent: &Agent, intent: &str, task: Value) -> Value {
    let fields = json!({"recipient_id": "billing-executor", "intent": intent, "task": task});
    with(agent.refund_request("", Value::Null), fields)
}

/// A message under the executor's own token.
pub fn as_executor(sandbox: &Sandbox, message: &Value) -> http::Reply {
    let tokens = sandbox.simulate("tokens", json!({"agent": "billing-executor"}));
    let bearer = format!("Bearer {}", text(&tokens["agentToken"]));
    let url = sandbox.url("/connector/messages");
    http::send(
        "POST",
        &url,
        &[("authorization", &bearer)],
        message.to_string(),
    )
}
