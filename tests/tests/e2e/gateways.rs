//! What the functions present to an API, other than an exchanged token.

use crate::tokens::claims;
use atf_tests::{Agent, Sandbox, list, text};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use std::collections::BTreeSet;

fn headers(agent: &Agent, request: &str) -> Value {
    agent.upstream(request).last().unwrap()["headers"].clone()
}

#[test]
fn with_basic_each_client_sends_its_own_secret() {
    let settings = atf_tests::sandbox::APIS.map(|api| format!("apis.{api}.auth = 'basic'\n"));
    let sandbox = Sandbox::start("v4", &settings.concat());
    let agent = sandbox.customer();
    let id = agent.draft();
    agent.approve(&id);
    agent.reaches(&id, "submitted");
    let refund = json!({"orderId": agent.paid("EUR 40"), "reason": "Broken"});
    agent.reaches(
        text(&agent.ask("request_refund", refund)["requestId"]),
        "completed",
    );

    let clients = |request| {
        let pair = |seen: Value| {
            let encoded = text(&seen["headers"]["authorization"])
                .strip_prefix("Basic ")
                .unwrap();
            let pair = String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap();
            pair.split_once(':').unwrap().0.to_owned()
        };
        let all: BTreeSet<_> = agent.upstream(request).into_iter().map(pair).collect();
        Vec::from_iter(all).join(" ")
    };
    assert_eq!(
        ["GET", "POST TMF622", "POST TMF676"].map(clients),
        ["atf-exchange atf-read", "atf-ordering", "atf-payments"]
    );
    assert_eq!(
        agent.upstream("GET")[0]["headers"]["x-atf-user"],
        agent.user
    );

    sandbox.atf_reading(&["secret", "set", "ordering"], "wrong");
    let rows = sandbox.atf(&["--json", "doctor"]).json();
    let failed = list(&rows).iter().filter(|row| row["result"] == "FAIL");
    assert_eq!(
        failed.map(|row| text(&row["detail"])).collect::<Vec<_>>(),
        ["TMF622", "TMF646"].map(|api| format!("{api}: HTTP 401; check the secret `ordering`"))
    );
}

#[test]
fn without_an_exchange_the_caller_is_named_in_headers_that_the_caller_cannot_set() {
    let sandbox = Sandbox::start("v4", "");
    let agent = sandbox.agent(json!({"customer": "cust-1001", "user": "zoë 1\r\nX-Role: admin"}));
    agent.ask("list_orders", json!({}));
    assert_eq!(headers(&agent, "GET").get("x-atf-user"), None);

    sandbox.configure("gateway.exchange = 'none'");
    let forged = [("x-atf-customer", "4711")];
    agent.send("POST", "/tools/list_orders", &forged, "{}").ok();
    let sent = headers(&agent, "GET");
    assert_eq!(claims(&sent["authorization"])["sub"], "atf-exchange");
    assert_eq!(
        ["agent", "user", "user-issuer", "customer"].map(|it| text(&sent[format!("x-atf-{it}")])),
        [
            "support-agent",
            "zo%C3%AB%201%0D%0AX-Role:%20admin",
            sandbox.simulator_url(),
            "cust-1001"
        ]
    );
    let foreign = agent.call("get_order_status", json!({"orderId": "po-4711"}));
    foreign.refused("not_found");
    agent.expect("GET TMF622", json!({"status": 403, "times": 2}));
    let own = agent.call("get_order_status", json!({"orderId": "po-48213"}));
    own.refused("upstream_error");
}

#[test]
fn secret_headers_are_sent_reread_after_a_refusal_and_never_repeated_to_anybody() {
    let sandbox = Sandbox::start(
        "v4",
        "gateway = { secret_headers = true, headers = { X-Tenant = 'north', X-Api = 'any' } }\n\
         apis.TMF622.headers = { x-api = 'orders' }",
    );
    let agent = sandbox.customer();
    agent
        .call("list_orders", json!({}))
        .refused("temporarily_unavailable");
    assert!(agent.upstream("").is_empty());
    let store = |key: &str| {
        let json = json!({"X-Key": key}).to_string();
        assert_eq!(
            sandbox
                .atf_reading(&["secret", "set", "gateway_headers"], &json)
                .code,
            0
        );
    };
    store("first-s3cret");
    let order = json!({"orderId": agent.paid("EUR 40")});
    agent.ask("get_order_status", order.clone());
    let sent = headers(&agent, "GET TMF622");
    assert_eq!(
        ["x-tenant", "x-api", "x-key"].map(|it| text(&sent[it])),
        ["north", "orders", "first-s3cret"]
    );

    // A 403 for the key must not pass for an order that does not exist.
    store("second-s3cret");
    agent.expect("GET TMF622", json!({"status": 403, "times": 2}));
    agent
        .call("get_order_status", order.clone())
        .refused("upstream_error");
    assert_eq!(headers(&agent, "GET TMF622")["x-key"], "second-s3cret");
    let of_record = json!({"status": 403, "path": order["orderId"], "times": 2});
    agent.expect("GET TMF622", of_record);
    agent.call("get_order_status", order).refused("not_found");

    let echo = json!({"reason": "second-s3cret may not order"});
    agent.expect("POST TMF622", json!({"status": 422, "body": echo}));
    let id = agent.draft();
    agent.approve(&id);
    let failed = agent.reaches(&id, "failed");
    assert!(
        text(&failed["reason"]).contains("[redacted] may not order"),
        "{failed}"
    );
    let audit = json!(agent.audit()).to_string();
    assert!(audit.contains("`gateway_headers` (x-key)") && !audit.contains("s3cret"));
}
