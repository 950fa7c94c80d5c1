//! What a configuration must satisfy beyond its types. Each problem says its fix.

mod actions;
mod care;
mod console;
mod fault;
mod gateway;
mod identity;
mod ordering;
mod routes;
mod schemas;

use super::Config;
use crate::states::*;
use crate::{Api, Currency, Decimal};
use fault::{Checked, Fault, between, ensure};
use std::collections::{BTreeMap, BTreeSet};
use strum::IntoEnumIterator;

pub fn check(config: &Config) -> Checked {
    let mut seen = BTreeSet::new();
    for (index, issuer) in config.issuers.iter().enumerate() {
        let index = index.to_string();
        let path = ["issuers", &index, "issuer"];
        ensure(
            seen.insert(&issuer.issuer),
            &path,
            "is listed twice; merge the two entries",
        )?;
        identity::check_issuer(issuer, &index)?;
    }
    identity::check_agents(config)?;
    Api::iter().try_for_each(|api| check_api(config, api))?;
    ordering::check(config)?;
    care::check(config)?;
    routes::check(config)?;
    check_limits(config)?;
    gateway::check(config)?;
    check_amounts(config)?;
    console::check(config)
}

fn check_amounts(config: &Config) -> Checked {
    let ceilings = config.agents.iter().map(|(name, agent)| {
        (
            vec!["agents", name, "refund_ceiling"],
            &agent.refund_ceiling,
        )
    });
    let roles = [
        ("orders", &config.orders.approvers),
        ("refunds", &config.refunds.approvers),
    ];
    for (kind, roles) in roles {
        let is_limited = roles.iter().all(|role| role.limit.is_some());
        ensure(
            is_limited,
            &[kind, "approvers"],
            "needs a `limit` for each role",
        )?;
    }
    let of_routes = (config.connector.routes.iter()).map(|(intent, it)| {
        (
            vec!["connector", "routes", intent, "approvers"],
            &it.approvers,
        )
    });
    let roles = roles.map(|(kind, roles)| (vec![kind, "approvers"], roles));
    let limits = roles
        .into_iter()
        .chain(of_routes)
        .flat_map(|(path, roles)| {
            let limits = roles.iter().flat_map(|role| &role.limit);
            limits.map(move |limit| (path.clone(), limit))
        });
    ceilings.chain(limits).try_for_each(|(path, limits)| {
        limits
            .iter()
            .try_for_each(|(currency, amount)| limit(*amount, *currency, &path))
    })
}

fn check_api(config: &Config, api: Api) -> Checked {
    let (name, settings) = (api.to_string(), config.apis.get(api));
    let at = |key| ["apis", name.as_str(), key];
    for (key, path) in [
        ("path", &settings.path),
        ("price_path", &settings.price_path),
        ("refund_path", &settings.refund_path),
        ("search_path", &settings.search_path),
        ("line_path", &settings.line_path),
        ("cancel_path", &settings.cancellations().unwrap_or_default()),
        (
            "specification_path",
            &settings.specifications().unwrap_or_default(),
        ),
    ] {
        let unused = path.is_empty() && key != "path";
        let clean = path.starts_with('/') && !path.contains(['?', '#', ' ']);
        ensure(
            unused || clean,
            &at(key),
            "must start with / and hold no query or spaces",
        )?;
    }
    between(settings.page_size, 1..=2000, &at("page_size"))?;
    ensure(
        !settings.honours_page_size || api != Api::Payments,
        &at("honours_page_size"),
        "cannot be set here: payments and refunds are always read to their end",
    )?;
    between(settings.timeout_ms, 100..=15_000, &at("timeout_ms"))?;
    between(
        settings.write_timeout_ms,
        100..=25_000,
        &at("write_timeout_ms"),
    )?;
    let from_a_gateway = |status: &u16| matches!(status, 400..=499 | 503);
    ensure(
        settings.not_sent_statuses.iter().all(from_a_gateway),
        &at("not_sent_statuses"),
        "may hold only 400 to 499 and 503; no other status can prove that nothing was done",
    )?;
    between(settings.retries, 0..=4, &at("retries"))?;
    between(
        settings.breaker_failures,
        1..=100_000,
        &at("breaker_failures"),
    )?;
    between(
        settings.breaker_open_seconds,
        1..=3600,
        &at("breaker_open_seconds"),
    )?;
    between(settings.fan_out, 1..=32, &at("fan_out"))?;
    between(
        settings.max_in_flight.unwrap_or(1),
        1..=10_000,
        &at("max_in_flight"),
    )?;

    fn known<V: Vocabulary>(term: &str) -> bool {
        V::read(term, &BTreeMap::new()) != V::UNKNOWN
    }
    for (theirs, ours) in &settings.states {
        let standard = match api {
            Api::Catalog | Api::Accounts => false,
            Api::Addresses => known::<TaskState>(ours),
            Api::Usage => known::<TaskState>(ours) || known::<BucketStatus>(ours),
            Api::Tickets | Api::Outages => known::<TicketStatus>(ours),
            Api::Bills => known::<BillState>(ours) || known::<LineKind>(ours),
            Api::Appointments => known::<TaskState>(ours) || known::<AppointmentStatus>(ours),
            Api::Orders | Api::ServiceOrders => known::<OrderState>(ours),
            Api::Products => known::<ProductStatus>(ours),
            Api::Services => known::<ServiceState>(ours) || known::<OperatingStatus>(ours),
            Api::Availability | Api::Eligibility => {
                known::<TaskState>(ours) || known::<Qualification>(ours)
            }
            Api::Payments => known::<PaymentStatus>(ours),
        };
        let problem = format!("maps to `{ours}`; use one of {api}'s standard states");
        ensure(standard, &["apis", &name, "states", theirs], problem)?;
    }
    Ok(())
}

fn check_limits(config: &Config) -> Checked {
    const WEEK: u32 = 7 * 86_400;
    let (orders, refunds, checks) = (&config.orders, &config.refunds, &config.qualification);
    for (value, range, path) in [
        (
            config.operations.refresh_seconds,
            0..=5,
            ["operations", "refresh_seconds"],
        ),
        (
            config.catalog.cache_seconds,
            0..=600,
            ["catalog", "cache_seconds"],
        ),
        (
            config.console.session_minutes,
            1..=720,
            ["console", "session_minutes"],
        ),
        (
            config.quotas.per_session,
            1..=u32::MAX,
            ["quotas", "per_session"],
        ),
        (config.quotas.per_tool, 1..=u32::MAX, ["quotas", "per_tool"]),
        (
            config.quotas.per_agent,
            1..=u32::MAX,
            ["quotas", "per_agent"],
        ),
        (
            config.quotas.per_customer.unwrap_or(1),
            1..=u32::MAX,
            ["quotas", "per_customer"],
        ),
        (
            checks.inline_seconds,
            0..=10,
            ["qualification", "inline_seconds"],
        ),
        (
            checks.deadline_seconds,
            1..=7200,
            ["qualification", "deadline_seconds"],
        ),
        (
            checks.valid_seconds,
            1..=86_400,
            ["qualification", "valid_seconds"],
        ),
        (
            orders.expiry_seconds,
            1..=WEEK,
            ["orders", "expiry_seconds"],
        ),
        (
            orders.approval_seconds,
            1..=3600,
            ["orders", "approval_seconds"],
        ),
        (
            orders.reconcile_seconds,
            1..=21_600,
            ["orders", "reconcile_seconds"],
        ),
        (
            orders.hold_seconds,
            1..=13 * WEEK,
            ["orders", "hold_seconds"],
        ),
        (
            refunds.expiry_seconds,
            1..=WEEK,
            ["refunds", "expiry_seconds"],
        ),
        (
            refunds.approval_seconds,
            1..=3600,
            ["refunds", "approval_seconds"],
        ),
        (
            refunds.settle_seconds,
            1..=WEEK,
            ["refunds", "settle_seconds"],
        ),
    ] {
        between(value, range, &path)?;
    }
    for (currency, limits) in &refunds.automatic {
        let amounts = [limits.per_order, limits.per_customer, limits.per_agent];
        let path = ["refunds", "automatic", &currency.to_string()];
        amounts
            .into_iter()
            .try_for_each(|amount| limit(amount, *currency, &path))?;
    }
    Ok(())
}

fn limit(amount: Decimal, currency: Currency, path: &[&str]) -> Result<(), Fault> {
    ensure(amount.is_sign_positive(), path, "has a negative amount")?;
    let problem = "has more decimals than its currency; write thousands without a separator";
    ensure(amount.scale() <= currency.decimals().max(2), path, problem)
}
