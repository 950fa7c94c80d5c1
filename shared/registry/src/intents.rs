//! The schemas of each of the connector's intents.

use crate::schema;
use atf_domain::config::{CHECK_REFUND_ELIGIBILITY, PROCESS_REFUND, Route};
use atf_domain::{Currency, Id, UpstreamText};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RefundRequest<Reason> {
    /// The paid order's id.
    pub order_id: Id,
    /// Why, in a sentence.
    #[schemars(length(max = 500))]
    pub reason: Reason,
    /// In major units, such as "12.50"; a number is read too. All that remains when left out.
    #[schemars(length(max = 32))]
    pub amount: Option<String>,
    /// The payment's ISO 4217 code.
    pub currency: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct RefundResult {
    pub refund_id: Id,
    #[schemars(with = "f64")]
    pub amount: Value,
    #[schemars(with = "String")]
    pub currency: Currency,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct EligibilityResult {
    pub eligible: bool,
    pub reason: UpstreamText,
    #[schemars(with = "f64")]
    pub remaining: serde_json::Number,
    #[schemars(with = "Option<String>")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub currency: Option<Currency>,
}

/// Of its task, and of its result.
pub fn schemas(intent: &str, route: &Route) -> (Value, Value) {
    let configured =
        |schema: &Option<Value>| schema.clone().unwrap_or_else(|| json!({"type": "object"}));
    match intent {
        PROCESS_REFUND => (
            schema::of::<RefundRequest<String>>(),
            schema::of::<RefundResult>(),
        ),
        CHECK_REFUND_ELIGIBILITY => (
            schema::of::<RefundRequest<Option<String>>>(),
            schema::of::<EligibilityResult>(),
        ),
        _ if route.is_tool_or_action() => (
            closed(configured(&route.task_schema)),
            configured(&route.result_schema),
        ),
        _ => (
            configured(&route.task_schema),
            configured(&route.result_schema),
        ),
    }
}

/// With every type spelled out, and no room for a field that it does not list.
fn closed(mut task: Value) -> Value {
    schema::visit(&mut task, &mut |schema: &mut Map<String, Value>| {
        let implied = match schema.contains_key("enum") {
            true => "string",
            false => "object",
        };
        if *schema.entry("type").or_insert(implied.into()) == "object" {
            schema.entry("properties").or_insert(json!({}));
            schema.insert("additionalProperties".into(), false.into());
        }
    });
    task
}
