//! Which tokens get in, and which token goes upstream.

use atf_tests::agent::with;
use atf_tests::{http, shared, template, text};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};

fn is_public(path: &str) -> bool {
    [
        "/.well-known/",
        "/openapi.json",
        "/static/",
        "/auth/sign-in",
        "/auth/callback",
        "/auth/sign-out",
        "/auth/signed-out",
        "$default",
    ]
    .iter()
    .any(|open| path.starts_with(open))
}

pub fn claims(token: &Value) -> Value {
    serde_json::from_slice(
        &BASE64_URL_SAFE_NO_PAD
            .decode(text(token).split('.').nth(1).unwrap())
            .unwrap(),
    )
    .unwrap()
}

/// A token that the real issuer has signed, with some claims changed.
pub fn altered(token: &Value, changes: Value) -> Value {
    shared().simulate("sign", with(claims(token), changes))["token"].clone()
}

fn send_with(
    method: &str,
    url: &str,
    correlation_id: &str,
    (bearer, context): &(Value, Value),
) -> http::Reply {
    let bearer = bearer.as_str().map(|token| format!("Bearer {token}"));
    let headers = [
        ("authorization", bearer.as_deref()),
        ("x-user-context", context.as_str()),
        ("x-correlation-id", Some(correlation_id)),
    ];
    let headers: Vec<_> = headers
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
        .collect();
    http::send(
        method,
        url,
        &headers,
        if method == "POST" { "{}" } else { "" },
    )
}

#[test]
fn every_route_but_the_public_ones_refuses_a_missing_or_swapped_token() {
    let (sandbox, agent) = (shared(), shared().reader());
    let [token, context, approver, delegated, user] = [
        "agentToken",
        "userContext",
        "approverToken",
        "delegatedToken",
        "userToken",
    ]
    .map(|name| agent.tokens[name].clone());
    let alone = (token.clone(), Value::Null);
    let for_agents = [
        (Value::Null, Value::Null),
        alone.clone(),
        (user.clone(), context.clone()),
        (context.clone(), token.clone()),
        (approver.clone(), context.clone()),
    ];
    let for_people = [Value::Null, token, context, delegated, user].map(|t| (t, Value::Null));

    let routes: Vec<_> = template::routes()
        .into_iter()
        .filter(|route| !is_public(route.path))
        .collect();
    assert!(routes.len() >= 30);
    for route in routes {
        let path = route
            .path
            .replace("{id}", "dr-1")
            .replace("{name}", "unknown");
        let (url, attempts) = match route.api {
            "AgentApi" => (sandbox.url(&path), &for_agents[..]),
            _ => (sandbox.console_url(&path), &for_people[..]),
        };
        for (index, attempt) in attempts.iter().enumerate() {
            let reply = send_with(&route.method, &url, &agent.correlation_id, attempt);
            if *attempt == alone
                && route.method == "GET"
                && ["/tools", "/mcp"].contains(&route.path)
            {
                assert_eq!(reply.status, if path == "/tools" { 200 } else { 405 });
                continue;
            }
            let sent_to_sign_in =
                reply.status == 303 && reply.header("location").starts_with("/auth/sign-in");
            assert!(
                reply.status == 401 || sent_to_sign_in,
                "{} {path}, attempt {index}: {reply:?}",
                route.method
            );
        }
    }
    assert_eq!(agent.upstream(""), [] as [Value; 0]);
}

#[test]
fn a_forged_token_is_refused_with_a_challenge() {
    let agent = shared().reader();
    let (token, context) = (&agent.tokens["agentToken"], &agent.tokens["userContext"]);
    let parts: Vec<_> = text(context).split('.').collect();
    let edited = with(claims(context), json!({"customer_id": "4711"})).to_string();
    let forged = [parts[0], &BASE64_URL_SAFE_NO_PAD.encode(edited), parts[2]].join(".");
    let url = shared().url("/tools/get_customer_products");
    let reply = send_with(
        "POST",
        &url,
        &agent.correlation_id,
        &(token.clone(), json!(forged)),
    );
    assert_eq!(reply.status, 401);
    assert!(
        reply
            .header("www-authenticate")
            .contains("resource_metadata=")
    );
    assert!(agent.upstream("").is_empty());
}

#[test]
fn the_gateway_gets_a_token_exchanged_for_this_agent_and_user_and_never_the_callers_own() {
    let sandbox = shared();
    for agent in [sandbox.reader(), sandbox.reader()] {
        agent.ask("get_customer_products", json!({}));
        let delegated = (agent.tokens["delegatedToken"].clone(), Value::Null);
        send_with(
            "POST",
            &sandbox.url("/tools/get_customer_products"),
            &agent.correlation_id,
            &delegated,
        )
        .ok();
        let seen = agent.upstream("GET TMF637");
        assert_eq!(seen.len(), 2);
        for request in seen {
            let sent = claims(&json!(text(&request["headers"]["authorization"])));
            assert_eq!(
                (text(&sent["sub"]), text(&sent["act"]["sub"])),
                (agent.user.as_str(), "support-agent")
            );
            assert_eq!(
                (text(&sent["aud"]), text(&sent["scope"])),
                ("tmf-gateway", "tmf637:read")
            );
            assert!(
                agent
                    .tokens
                    .as_object()
                    .unwrap()
                    .values()
                    .all(|own| !request.to_string().contains(text(own)))
            );
        }
    }
}

#[test]
fn a_challenge_leads_to_the_metadata_of_the_resource_that_was_called() {
    let sandbox = shared();
    for (method, path, resource) in [
        ("POST", "/mcp", "/mcp"),
        ("GET", "/mcp", "/mcp"),
        ("GET", "/tools", ""),
    ] {
        let reply = http::send(method, &sandbox.url(path), &[], "");
        let metadata = reply.header("www-authenticate").split('"').nth(1).unwrap();
        let metadata = http::send("GET", metadata, &[], "").ok();
        assert_eq!(
            metadata["resource"],
            sandbox.url(resource),
            "{method} {path}"
        );
    }
}

#[test]
fn a_users_own_tokens_without_a_session_repeat_one_draft_and_one_refund() {
    let agent = shared().customer();
    let calls = [
        (
            "draft_order",
            json!({"items": [{"action": "add", "offerId": "offer-mobile-m"}]}),
        ),
        (
            "request_refund",
            json!({"orderId": agent.paid("EUR 40"), "reason": "Broken", "amount": "5"}),
        ),
    ];
    for (tool, arguments) in calls {
        let [first, second] = ["first", "refreshed"].map(|id| {
            let token = altered(&agent.tokens["userToken"], json!({"jti": id}));
            let bearer = format!("Bearer {}", text(&token));
            let url = shared().url(&format!("/tools/{tool}"));
            let reply = http::send(
                "POST",
                &url,
                &[("authorization", &bearer)],
                arguments.to_string(),
            );
            text(&reply.ok()["requestId"]).to_owned()
        });
        assert_eq!(first, second, "{tool}");
    }
    assert_eq!(
        atf_tests::until(|| agent.refunds(), |all| !all.is_empty()).len(),
        1
    );
}
