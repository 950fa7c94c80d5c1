//! An action needs a summary that can be filled in, an amount that its limits can be compared with,
//! and a look-up that does nothing.

use super::fault::{Checked, ensure};
use crate::config::{Connector, Route, is_refund_intent};
use crate::task::{field, fill};

pub(super) fn check(connector: &Connector, intent: &str, route: &Route) -> Checked {
    let at = |key| ["connector", "routes", intent, key];
    for (key, is_set) in [
        ("summary", route.summary.is_some()),
        ("amount_field", route.amount_field.is_some()),
        ("currency", route.currency.is_some()),
        ("lookup", route.lookup.is_some()),
        ("approvers", !route.approvers.is_empty()),
    ] {
        let problem = "is for an action; add `effect = true`, or remove it";
        ensure(route.effect || !is_set, &at(key), problem)?;
    }
    let problem = "is for routes of your own; refunds have [refunds]";
    ensure(
        !(route.effect && is_refund_intent(intent)),
        &at("effect"),
        problem,
    )?;

    let task = route.task_schema.as_ref().unwrap_or_default();
    if let Some(summary) = &route.summary {
        let known = |name: &str| field(task, name).map(|_| name.to_owned());
        ensure(
            fill(summary, known).is_some_and(|it| !it.is_empty()),
            &at("summary"),
            "must be a sentence in which each {field} is one of `task_schema.properties`",
        )?;
    }
    if let Some(lookup) = &route.lookup {
        let found = connector.routes.get(lookup);
        ensure(
            found.is_some_and(|it| !it.effect) && !is_refund_intent(lookup),
            &at("lookup"),
            "must name another route of your own, without `effect`",
        )?;
    }
    let is_word = |role: &str| !role.is_empty() && !role.contains(char::is_whitespace);
    ensure(
        route.approvers.iter().all(|it| is_word(&it.role)),
        &at("approvers"),
        "needs each role as one word, spelt as in the roles claim",
    )?;
    check_amount(intent, route)
}

fn check_amount(intent: &str, route: &Route) -> Checked {
    let at = |key| ["connector", "routes", intent, key];
    let is_limited = route.approvers.iter().any(|it| it.limit.is_some());
    if route.amount_field.is_none() {
        let problem = "needs `amount_field`, to say which amount is meant";
        ensure(!is_limited, &at("approvers"), problem)?;
        return ensure(route.currency.is_none(), &at("currency"), problem);
    }
    let place = route.amount_place();
    ensure(
        place.is_some(),
        &at("amount_field"),
        "must name a required field of `task_schema`: a number, a string, or an object that \
         requires `amount` and `currency`",
    )?;
    ensure(
        place.is_some_and(|it| it.has_currency) || !is_limited,
        &at("amount_field"),
        "has no currency to compare with the limits; set `currency`, or require a field of that name",
    )
}
