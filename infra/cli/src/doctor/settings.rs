//! Settings that work, and give something up.

use super::report::Report;
use crate::deployment::Stack;
use atf_domain::Api;
use atf_domain::config::{Auth, Config, Exchange, TokenKind};
use atf_platform::Snapshot;
use atf_registry::TOOLS;
use strum::IntoEnumIterator;

pub(super) fn review(stack: &Stack, snapshot: &Snapshot, report: &mut Report) {
    let reserved = stack
        .parameters
        .get("ToolReservedConcurrency")
        .is_some_and(|count| count != "0");
    let uncapped = snapshot
        .config
        .apis
        .enabled()
        .filter(|api| snapshot.config.apis.get(*api).max_in_flight.is_none());
    let uncapped: Vec<_> = uncapped.map(|api| api.to_string()).collect();
    if !reserved && !uncapped.is_empty() {
        let advice = "set `max_in_flight`, or the ToolReservedConcurrency parameter";
        report.add(
            "warn",
            "concurrency",
            format!("no cap on {}; {advice}", uncapped.join(", ")),
        );
    }
    let config = &snapshot.config;
    if config.refunds.approvers.is_empty()
        && config
            .agents
            .values()
            .any(|agent| !agent.refund_ceiling.is_empty())
    {
        report.add(
            "warn",
            "refunds",
            "one above the automatic limits is refused; add [[refunds.approvers]]",
        );
    }
    for (check, detail) in warnings(config) {
        report.add("warn", check, detail);
    }
    for (name, flip) in &snapshot.switches.off {
        report.add(
            "warn",
            name,
            format!("switched off by {} at {}", flip.by, flip.at),
        );
    }
}

/// Where the configuration leaves the usual shape: every API, behind one gateway, with OAuth.
fn warnings(config: &Config) -> Vec<(String, String)> {
    let (gateway, mut all) = (&config.gateway, Vec::new());
    let mut warn = |check: &str, detail: &str| all.push((check.into(), detail.into()));
    const UNSIGNED: &str = "The user and the agent are named in headers that nobody signs, so the \
        facade's own checks are all that keeps one customer from another's records";
    if gateway.exchange == Exchange::None {
        warn(
            "gateway.exchange",
            &format!("reads use client credentials. {UNSIGNED}"),
        );
    }
    for issuer in &config.issuers {
        let is_kept = |kind: &TokenKind| issuer.trust(*kind).is_some_and(|it| it.no_exchange);
        for kind in TokenKind::iter().filter(is_kept) {
            let detail =
                format!("reads for its `{kind}` tokens use client credentials. {UNSIGNED}");
            warn(&issuer.issuer, &detail);
        }
    }
    if gateway.clients.ordering == gateway.clients.payment_write {
        let detail =
            "`ordering` and `payment_write` are one client, so either function can do both";
        warn("gateway.clients", detail);
    }
    for api in Api::iter() {
        let settings = config.apis.get(api);
        if !settings.enabled {
            if !api.is_opt_in() {
                warn(&api.to_string(), &absence(api));
            }
            continue;
        }
        if let Some(url) = (settings.url.as_ref()).filter(|it| it.origin() != gateway.url.origin())
        {
            let detail = format!(
                "{} goes around the gateway's checks, limits and logs, and is trusted with the \
                 facade's credentials",
                url.origin()
            );
            warn(&format!("{api} url"), &detail);
        }
        let writer = match api {
            Api::Orders => Some(("place orders", &gateway.clients.ordering)),
            Api::Appointments => Some(("book visits", &gateway.clients.ordering)),
            Api::Tickets => (gateway.clients.ticketing.as_ref()).map(|it| ("open tickets", it)),
            Api::Payments => Some(("make refunds", &gateway.clients.payment_write)),
            _ => None,
        };
        let rights = match (settings.auth, writer) {
            (Auth::Oauth, _) => continue,
            (Auth::Basic, None) => "is `basic`, which has no scopes".into(),
            (Auth::None, None) => "is `none`".into(),
            (Auth::Basic, Some((write, client))) => {
                format!("is `basic`, which has no scopes: the API must let {client} alone {write}")
            }
            (Auth::None, Some((write, _))) => format!(
                "is `none`, which gives up the separation of clients: every function that reads \
                 holds all that it takes to {write}"
            ),
        };
        warn(&format!("{api} auth"), &format!("{rights}. {UNSIGNED}"));
    }
    if (config.urls.agent.as_ref()).is_some_and(|url| url.url().path() != "/") {
        let detail = "has a path. An MCP client that sees no WWW-Authenticate header looks for \
            /.well-known at the root of the host; give the API a host of its own";
        warn("urls.agent", detail);
    }
    all
}

fn absence(api: Api) -> String {
    let gone = TOOLS.iter().filter(|spec| spec.needs().contains(&api));
    match gone.map(|spec| spec.name).collect::<Vec<_>>().join(", ") {
        names if names.is_empty() => "is not enabled; tools that draw on it say so".into(),
        names => format!("is not enabled, so the catalogue lacks {names}"),
    }
}

#[cfg(test)]
mod tests {
    use super::warnings;

    const EXAMPLE: &str = include_str!("../../../config/example.toml");

    fn warned(text: &str) -> String {
        let all = warnings(&atf_domain::config::parse(text).unwrap()).into_iter();
        all.map(|(check, detail)| format!("{check}: {detail}"))
            .collect()
    }

    #[test]
    fn one_gateway_with_oauth_needs_no_warning_and_each_way_around_it_has_one() {
        let with = |more: &str| format!("{EXAMPLE}\n{more}");
        assert_eq!(
            warned(&with("[apis.TMF637]\nurl = 'https://api.example.com/crm'")),
            ""
        );
        for (text, expected) in [
            (
                with("[apis.TMF637]\nurl = 'https://crm.example.com'"),
                "TMF637 url: https://crm",
            ),
            (
                with("[apis.TMF622]\nauth = 'basic'"),
                "let atf-ordering alone place orders",
            ),
            (
                with("[apis.TMF676]\nauth = 'none'"),
                "gives up the separation",
            ),
            (
                with("[apis.TMF638]\nauth = 'none'"),
                "headers that nobody signs",
            ),
            (
                with("[apis.TMF679]\nenabled = false"),
                "lacks check_eligibility",
            ),
            (
                with("[urls]\nagent = 'https://example.com/prod'"),
                "urls.agent: has a path",
            ),
            (
                EXAMPLE.replace("[gateway]", "[gateway]\nexchange = 'none'"),
                "gateway.exchange",
            ),
            (
                EXAMPLE.replace("context\" }", "context\", no_exchange = true }"),
                "`user_context`",
            ),
            (
                EXAMPLE.replace("atf-payments", "atf-ordering"),
                "are one client",
            ),
        ] {
            let found = warned(&text);
            assert!(found.contains(expected), "{expected}: {found}");
        }
    }
}
