//! An operator's own executor, behind the example's routes. It does not deduplicate, so an action
//! that is sent twice shows as two credits.

use atf_tests::{Agent, http, text, unique};
use axum::{Json, Router, http::StatusCode};
use serde_json::{Value, json};
use std::sync::Mutex;

pub const TOOL: &str = "list_adjustments";
pub const ACTION: &str = "give_goodwill_credit";
pub const LOOKUP: &str = "find_adjustment";

static CREDITS: Mutex<Vec<Value>> = Mutex::new(Vec::new());
/// The customer and the intent of each reply that is to be lost.
static TO_LOSE: Mutex<Vec<[Value; 2]>> = Mutex::new(Vec::new());

/// Starts it, and gives the settings that lead to it.
pub fn routes() -> String {
    let url = http::serve(Router::new().fallback(answer));
    include_str!("../../../examples/billing_executor/routes.toml")
        .replace("http://127.0.0.1:8481", &url)
}

pub fn credits() -> Vec<Value> {
    CREDITS.lock().unwrap().clone()
}

/// The next such task for this agent's customer is carried out, and answered with a 504.
pub fn lose_next_reply(agent: &Agent, intent: &str) {
    TO_LOSE
        .lock()
        .unwrap()
        .push([agent.customer.clone(), json!(intent)]);
}

fn carry_out(message: &Value) -> Value {
    let (task, mut credits) = (&message["task"], CREDITS.lock().unwrap());
    match text(&message["intent"]) {
        ACTION => {
            let credit = json!({
                "reference": unique("adj"), "request": message["task_id"],
                "customer_id": task["customer_id"], "amount": task["amount"],
            });
            credits.push(credit.clone());
            credit
        }
        LOOKUP => match credits.iter().find(|it| it["request"] == task["task_id"]) {
            Some(credit) => json!({"status": "done", "result": credit}),
            None => json!({"status": "not_found"}),
        },
        _ => {
            let own: Vec<&Value> = credits
                .iter()
                .filter(|it| it["customer_id"] == task["customer_id"])
                .collect();
            json!({"adjustments": own, "total": own.len()})
        }
    }
}

fn is_lost(message: &Value) -> bool {
    let key = [
        message["task"]["customer_id"].clone(),
        message["intent"].clone(),
    ];
    let mut to_lose = TO_LOSE.lock().unwrap();
    let position = to_lose.iter().position(|it| *it == key);
    if let Some(position) = position {
        to_lose.swap_remove(position);
    }
    position.is_some()
}

async fn answer(Json(message): Json<Value>) -> (StatusCode, Json<Value>) {
    let result = carry_out(&message);
    if is_lost(&message) {
        return (StatusCode::GATEWAY_TIMEOUT, Json(Value::Null));
    }
    let response = json!({
        "protocol_version": "v1", "message_type": "RESPONSE", "message_id": unique("m"),
        "correlation_id": message["correlation_id"], "task_id": message["task_id"],
        "result": result,
    });
    (StatusCode::OK, Json(response))
}
