//! Each route needs a name of its own, an executor, and schemas.

use super::fault::{Checked, between, ensure};
use super::{actions, schemas};
use crate::config::{Config, PROCESS_REFUND, Route, is_refund_intent};
use crate::text::fold;
use serde_json::Value;
use std::collections::BTreeSet;

/// What every model provider takes as a tool's name.
const MAX_NAME: usize = 64;

pub(super) fn check(config: &Config) -> Checked {
    let (connector, mut intents) = (&config.connector, BTreeSet::new());
    // First, so that a misspelt `lookup` is not reported as a fault of the route that it meant.
    (connector.routes.iter()).try_for_each(|(intent, it)| actions::check(connector, intent, it))?;
    for (intent, route) in &connector.routes {
        let path = ["connector", "routes", intent.as_str()];
        let problem = "differs from another intent only in case or punctuation; rename it";
        ensure(intents.insert(fold(intent)), &path, problem)?;
        let is_lookup = connector
            .routes
            .values()
            .any(|it| it.lookup.as_ref() == Some(intent));
        check_route(intent, route, is_lookup)?;
        if route.is_tool_or_action() {
            check_tool(intent, route)?;
        }
    }
    between(connector.max_depth, 1..=5, &["connector", "max_depth"])?;
    between(
        connector.max_children,
        0..=20,
        &["connector", "max_children"],
    )?;
    between(
        connector.retry_budget,
        0..=10,
        &["connector", "retry_budget"],
    )
}

fn check_route(intent: &str, route: &Route, is_lookup: bool) -> Checked {
    let path = ["connector", "routes", intent];
    let at = |key| ["connector", "routes", intent, key];
    let is_shipped = is_refund_intent(intent);
    let is_only_lookup = is_lookup && route.scopes.is_empty() && !route.tool;
    let is_offered = !route.capability.is_empty() && !route.scopes.is_empty();
    ensure(
        !route.recipient.is_empty() && (is_offered || is_only_lookup),
        &path,
        "needs `capability`, `recipient` and `scopes`",
    )?;
    let addresses = usize::from(route.url.is_some()) + usize::from(route.function.is_some());
    ensure(
        addresses == 1 || (is_shipped && addresses == 0),
        &path,
        "needs one of `url` and `function`",
    )?;
    let schemas = [&route.task_schema, &route.result_schema];
    if is_shipped {
        let has_none = schemas.iter().all(|it| it.is_none());
        ensure(has_none, &path, "has fixed schemas; remove yours")?;
    } else {
        let has_both = (schemas.iter()).all(|it| it.as_ref().is_some_and(Value::is_object));
        let problem = "needs the tables `task_schema` and `result_schema`";
        ensure(has_both || is_only_lookup, &path, problem)?;
    }
    between(route.timeout_ms, 100..=20_000, &at("timeout_ms"))?;
    between(route.lifetime_seconds, 1..=86_400, &at("lifetime_seconds"))
}

fn check_tool(intent: &str, route: &Route) -> Checked {
    let path = ["connector", "routes", intent];
    let problem = "is a tool already, as request_refund; remove `tool`";
    ensure(intent != PROCESS_REFUND, &path, problem)?;
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
    ensure(
        intent.starts_with(|c: char| c.is_ascii_lowercase())
            && intent.len() <= MAX_NAME
            && intent.chars().all(is_plain),
        &path,
        format!(
            "needs a name of up to {MAX_NAME} small letters, digits and _, such as redeem_points"
        ),
    )?;
    schemas::check(intent, route)
}

#[cfg(test)]
mod tests {
    use crate::config::{Config, ConfigError, parse};

    const ROUTES: &str = r#"
        [connector.routes.find_redemption]
        recipient = "loyalty"
        function = "loyalty"

        [connector.routes.redeem_points]
        capability = "points.redeem"
        recipient = "loyalty"
        function = "loyalty"
        scopes = ["points:redeem"]
        tool = true
        effect = true
        summary = "Redeem {points} points"
        amount_field = "value"
        lookup = "find_redemption"
        approvers = [{ role = "loyalty-lead" }]
        result_schema = { type = "object" }
        task_schema.required = ["points", "value"]
        task_schema.properties.points = { type = "integer" }
        task_schema.properties.value = { type = "number" }
    "#;

    fn with(old: &str, new: &str) -> Result<Config, ConfigError> {
        let example = include_str!("../../../../../infra/config/example.toml");
        assert!(ROUTES.contains(old), "{old}");
        parse(&format!("{example}\n{}", ROUTES.replace(old, new)))
    }

    #[test]
    fn a_route_that_only_looks_up_is_offered_to_nobody() {
        let config = with("", "").unwrap();
        let offered = config.connector.offered().map(|(name, _)| name.as_str());
        let expected = "check_refund_eligibility process_refund redeem_points";
        assert_eq!(Vec::from_iter(offered).join(" "), expected);
        assert!(config.approver_roles().any(|it| it == "loyalty-lead"));
    }

    #[test]
    fn a_tool_or_an_action_that_could_not_be_kept_to_its_word_is_refused() {
        let (points, lead) = (r#"{ type = "integer" }"#, r#""loyalty-lead" }"#);
        let two_limits = r#""lead", limit = { EUR = "5", USD = "5" } }"#;
        for (old, new, fix) in [
            ("redeem_points]", "Redeem-Points]", "small letters"),
            ("effect = true", "", "add `effect = true`"),
            ("{points}", "{pionts}", "each {field}"),
            ("{points}", "{points", "each {field}"),
            (r#"= "value""#, r#"= "worth""#, "required field"),
            (r#", "value"]"#, "]", "required field"),
            (
                r#", "value"]"#,
                r#", "value", "customer_id"]"#,
                "not in `properties`",
            ),
            (
                r#"= "find_redemption""#,
                r#"= "redeem_points""#,
                "another route",
            ),
            (r#"lookup = "find_redemption""#, "", "needs `capability`"),
            (lead, two_limits, "set `currency`"),
            (lead, r#""lead", limit = { EUR = "-5" } }"#, "negative"),
            (lead, r#""atf-auditor" }"#, "a role of their own"),
            (
                points,
                "{ type = 'object', properties.customerId.type = 'string' }",
                "choose the customer",
            ),
            (
                points,
                "{ type = 'array', items.properties.cust_no.type = 'string' }",
                "choose the customer",
            ),
            (
                points,
                "{ type = 'object', additionalProperties = true }",
                "any field",
            ),
            (
                points,
                "{ type = 'object', '$ref' = '#' }",
                "list each field",
            ),
            (points, "{ type = 'array' }", "needs `items`"),
            (points, "{ type = ['string', 'object'] }", "one `type`"),
            (
                r#"{ type = "object" }"#,
                "{ type = 'array' }",
                "type \"object\"",
            ),
        ] {
            let error = with(old, new).unwrap_err();
            assert!(error.message.contains(fix), "{new}: {error}");
        }
        let unlimited = with(
            "[connector.routes.find",
            "[orders]\napprovers = [{ role = 'a' }]\n[connector.routes.find",
        );
        assert!(unlimited.unwrap_err().message.contains("needs a `limit`"));
    }
}
