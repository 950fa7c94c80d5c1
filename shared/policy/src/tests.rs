use crate::{Cedar, Problem, check};
use atf_domain::{Decimal, config};
use atf_engine::policy::{Evaluator, Facts, Query};

const ROUTE: &str = r#"
[agents.clerk]

[connector.routes.redeem]
capability = "redeem"
recipient = "loyalty"
function = "loyalty"
scopes = ["points:redeem"]
effect = true
amount_field = "value"
result_schema = {}
task_schema.required = ["value"]
task_schema.properties.value = { type = "number" }
task_schema.properties.tier = { enum = ["gold"] }
task_schema.properties.note = { type = "string" }
"#;

fn checked(cedar: &str) -> Result<(), Problem> {
    let example = include_str!("../../../infra/config/example.toml");
    let policy = format!("[policy]\nclaims = ['https://x/\"tier']\ncedar = '''{cedar}'''");
    check(&config::parse(&format!("{example}\n{ROUTE}\n{policy}")).unwrap())
}

fn forbidding(action: &str, condition: &str) -> String {
    format!("forbid (principal, action == Action::\"{action}\", resource) when {{ {condition} }};")
}

/// Each objection's id, with `!` if it is an error.
fn objections(cedar: &str, facts: Facts) -> String {
    let query = Query {
        agent: "clerk",
        tool: "draft_order",
        customer: "c\"1",
        facts: &facts,
    };
    let all = Cedar::default().objections(cedar, &query).into_iter();
    Vec::from_iter(all.map(|it| it.id + it.error.map_or("", |_| "!"))).join(" ")
}

#[test]
fn a_policy_may_read_what_the_schema_of_its_configuration_declares() {
    for (action, condition) in [
        (
            "draft_order",
            r#"principal == Agent::"clerk" && context.termMonths > 12"#,
        ),
        (
            "draft_ticket",
            r#"context.claims["https://x/\"tier"].contains("a")"#,
        ),
        (
            "redeem",
            r#"context.recent.amount.greaterThan(context.task.value)"#,
        ),
        (
            "redeem",
            r#"context.task has tier && context.task.tier == "gold""#,
        ),
    ] {
        assert_eq!(checked(&forbidding(action, condition)), Ok(()));
    }
}

#[test]
fn a_policy_that_would_widen_fail_or_never_apply_is_refused_at_its_place() {
    let good = format!(
        "@id(\"a\") {}\n",
        forbidding("draft_order", "context.automatic")
    );
    for (bad, words) in [
        (
            "permit (principal, action, resource);".into(),
            "only narrow",
        ),
        (
            "forbid (principal == ?principal, action, resource);".into(),
            "template",
        ),
        (
            "forbid (principal, action resource);".into(),
            "unexpected token",
        ),
        (
            "@id(\"a\") forbid (principal, action, resource);".into(),
            "two policies",
        ),
        (
            "@mesage(\"a\") forbid (principal, action, resource);".into(),
            "@mesage",
        ),
        (forbidding("get_bills", "true"), "get_bills"),
        (
            forbidding("draft_ticket", r#"context.recent.amount == decimal("1.0")"#),
            "amount",
        ),
        (
            forbidding("redeem", r#"context.currency == "EUR""#),
            "currency",
        ),
        (
            forbidding("draft_order", r#"principal == Agent::"clark""#),
            "clark",
        ),
        (forbidding("draft_order", "context.montly > 1"), "montly"),
        (forbidding("draft_order", "context.monthly > 80"), "decimal"),
        (
            forbidding("draft_order", r#"context.claims.tier.isEmpty()"#),
            "tier",
        ),
        (
            forbidding("draft_ticket", "context has amount"),
            "impossible",
        ),
        (
            forbidding("request_refund", r#"context.reason == "a""#),
            "reason",
        ),
        (forbidding("redeem", r#"context.task.note == "a""#), "note"),
        (
            forbidding("redeem", r#"context.task.tier == "gold""#),
            "optional",
        ),
    ] {
        let problem = checked(&format!("{good}{bad}")).unwrap_err();
        assert!(problem.message.contains(words), "{bad}: {problem:?}");
        assert!(problem.offset >= good.len(), "{bad}: {problem:?}");
    }
}

#[test]
fn an_amount_is_compared_exactly_and_one_that_is_not_known_is_an_objection() {
    let cedar = forbidding(
        "draft_order",
        r#"context.monthly.greaterThan(decimal("80.00"))"#,
    );
    for (monthly, expected) in [
        (Some("80"), ""),
        (Some("-1"), ""),
        (Some("80.000001"), "policy0"),
        (Some("99999999999999999999"), "*!"),
        (None, "policy0!"),
    ] {
        let amount = monthly.map(|it| it.parse::<Decimal>().unwrap());
        let facts = Facts::default().with_known("monthly", amount);
        assert_eq!(objections(&cedar, facts), expected, "{monthly:?}");
    }
}

#[test]
fn every_objection_is_named_and_policies_that_cannot_be_read_forbid_everything() {
    let all = |id| format!("@id(\"{id}\") forbid (principal, action, resource);");
    let other = forbidding("draft_ticket", "context.missing");
    for (cedar, expected) in [
        (all("b") + &other + &all("a"), "a b"),
        (other, ""),
        ("forbid".into(), "*!"),
        ("permit (principal, action, resource);".into(), "*!"),
    ] {
        assert_eq!(objections(&cedar, Facts::default()), expected, "{cedar}");
    }
}

#[test]
fn a_guard_passes_over_a_fact_that_a_request_lacks_and_not_one_that_is_unknown() {
    let (none, two) = (Facts::default(), Facts::default().with("count", 2_i64));
    let unknown = Facts::default().with_known("count", None::<i64>);
    for condition in [
        "context.recent has count && context.recent.count > 1",
        "context has recent.count && context.recent.count > 1",
        "if context.recent has \"count\" then context.recent.count == 2 else false",
    ] {
        let cedar = format!("@id(\"a\") {}", forbidding("draft_order", condition));
        let found = [&none, &two, &unknown]
            .map(|it| objections(&cedar, none.clone().with("recent", it.clone())));
        assert_eq!(found, ["", "a", "a!"], "{condition}");
        assert_eq!(
            objections(&cedar, none.clone().with_known("recent", None::<Facts>)),
            "a!"
        );
    }
}

#[test]
fn an_unknown_fact_does_not_satisfy_a_guard_for_its_namesake() {
    let cedar = forbidding("draft_order", "!(context.task has tier)");
    let claims = Facts::default().with_known("tier", None::<bool>);
    let facts = Facts::default().with("task", Facts::default());
    assert_eq!(objections(&cedar, facts.with("claims", claims)), "policy0!");
}
