//! What an executor's result must look like, and how much of it a requester is given.

use super::{MAX_TEXT, conforming};
use atf_domain::config::{CHECK_REFUND_ELIGIBILITY, Route};
use atf_domain::task::{field, is_required};
use atf_domain::{CustomerId, Id, Money, money::parse_amount, text::fold};
use atf_registry::MAX_BUDGET;
use atf_registry::intents::{EligibilityResult, RefundResult};
use serde::Deserialize;
use serde_json::{Value, json};

/// The refund that an executor says that it made.
pub(crate) fn claimed_refund(result: &Value) -> Option<(Id, Money)> {
    let result = RefundResult::deserialize(result).ok()?;
    let written = (result.amount.as_str()).map_or(result.amount.to_string(), Into::into);
    let amount = Money::new(parse_amount(&written).ok()?, result.currency);
    Some((result.refund_id, amount))
}

/// The result of any task but a refund, as its requester may see it.
pub(crate) fn result(
    (intent, route): (&str, &Route),
    given: &Value,
    customer: &CustomerId,
) -> Option<Value> {
    let schema = route.result_schema.as_ref();
    match intent {
        CHECK_REFUND_ELIGIBILITY => EligibilityResult::deserialize(given)
            .ok()
            .map(|result| json!(result)),
        _ if !route.is_tool_or_action() => {
            conforming(schema, given.clone(), ("result", MAX_TEXT)).ok()
        }
        _ if names_another(given, customer) => None,
        _ => {
            let whole = conforming(schema, given.clone(), ("result", MAX_BUDGET)).ok()?;
            Some(project(&whole, schema.unwrap_or_default()))
        }
    }
}

/// Whether it says, at any depth, that it is about another customer.
pub(crate) fn names_another(result: &Value, customer: &CustomerId) -> bool {
    let is_another = |id: &Value| {
        let id = id.as_str().map_or_else(|| id.to_string(), Into::into);
        id.trim() != customer.as_str()
    };
    match result {
        Value::Array(items) => items.iter().any(|it| names_another(it, customer)),
        Value::Object(fields) => fields.iter().any(|(name, it)| match fold(name).as_str() {
            "customerid" => !it.is_null() && is_another(it),
            _ => names_another(it, customer),
        }),
        _ => false,
    }
}

/// Without the fields that a schema does not list, unless it lists none or says that there are more.
fn project(value: &Value, schema: &Value) -> Value {
    match value {
        Value::Array(items) => {
            let schema = schema.get("items").unwrap_or_default();
            items.iter().map(|it| project(it, schema)).collect()
        }
        Value::Object(fields) => {
            let has_more = schema
                .get("additionalProperties")
                .is_some_and(|it| it != false);
            let is_open = has_more || schema.get("properties").is_none();
            let kept = fields.iter().filter_map(|(name, it)| {
                let own = field(schema, name);
                let is_kept = is_open || own.is_some() || is_required(schema, name);
                is_kept.then(|| (name, project(it, own.unwrap_or_default())))
            });
            kept.collect()
        }
        plain => plain.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tools_result_has_only_its_listed_fields_whole_and_is_never_another_customers() {
        let item = json!({"properties": {"name": {}, "customerId": {}}});
        let route = Route {
            tool: true,
            result_schema: Some(json!({"properties": {"items": {"items": item}, "more": {}}})),
            ..Route::default()
        };
        let read = |given| {
            result(
                ("points", &route),
                &given,
                &CustomerId("7".parse().unwrap()),
            )
        };
        let shown = json!({
            "more": {"url": "a".repeat(3000)},
            "items": [{"name": "a", "customerId": 7}, {"customerId": null}],
        });
        let mut given = shown.clone();
        (given["secret"], given["items"][0]["secret"]) = (json!(1), json!(1));
        assert_eq!(read(given), Some(shown));
        assert_eq!(read(json!({"unlisted": [{"customer_id": "8"}]})), None);
    }
}
