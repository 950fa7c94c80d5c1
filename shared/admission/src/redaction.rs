//! A call's arguments as its audit record has them.

use atf_domain::text::fold;
use serde_json::Value;

/// Without the fields that the operator has `listed`, and without a customer's own words, which the
/// schema marks as `x-personal`.
pub(crate) fn redacted(value: &Value, schema: &Value, listed: &[String]) -> Value {
    let inner = |path: &str| schema.pointer(path).unwrap_or(&Value::Null);
    let field = |name: &String, value| match listed.iter().any(|it| fold(it) == fold(name)) {
        true => "[redacted]".into(),
        false => redacted(value, inner(&format!("/properties/{name}")), listed),
    };
    match value {
        _ if schema.get("x-personal").is_some() => "[redacted]".into(),
        Value::Array(items) => {
            (items.iter().map(|it| redacted(it, inner("/items"), listed))).collect()
        }
        Value::Object(fields) => (fields
            .iter()
            .map(|(name, it)| (name.as_str(), field(name, it))))
        .collect(),
        plain => plain.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use atf_domain::config::Operations;
    use serde_json::json;

    fn audited(tool: &str, arguments: Value, listed: &[String]) -> String {
        let schema = (atf_registry::find(tool).unwrap().input)();
        redacted(&arguments, &schema, listed).to_string()
    }

    #[test]
    fn a_customers_own_words_are_kept_out_whatever_is_listed() {
        let choices = json!([{"name": "kept", "value": "secret"}]);
        let address = json!({
            "street": "secret", "houseNumber": "secret", "postalCode": "secret", "city": "secret",
            "unit": "secret", "serviceType": "kept",
        });
        for (tool, arguments) in [
            ("check_availability", address),
            (
                "request_refund",
                json!({"orderId": "kept", "reason": "secret"}),
            ),
            (
                "draft_order",
                json!({"items": [{"choices": choices, "parts": [{"choices": choices}]}]}),
            ),
        ] {
            let record = audited(tool, arguments, &[]);
            assert!(
                record.contains("kept") && !record.contains("secret"),
                "{record}"
            );
        }
    }

    #[test]
    fn a_search_is_kept_out_by_default() {
        let search = |listed: &[String]| audited("find_offers", json!({"query": "secret"}), listed);
        assert!(!search(&Operations::default().redact).contains("secret"));
        assert!(search(&[]).contains("secret"));
    }

    #[test]
    fn a_listed_field_is_redacted_whole_at_any_depth_and_in_any_spelling() {
        let arguments = json!({"items": [{"offerId": {"a": 1}, "action": "offerId"}]});
        assert_eq!(
            redacted(&arguments, &Value::Null, &["Offer_ID".into()]),
            json!({"items": [{"offerId": "[redacted]", "action": "offerId"}]})
        );
    }
}
