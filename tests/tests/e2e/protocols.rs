use atf_tests::{each, http, shared, text};
use serde_json::{Value, json};

#[test]
fn each_caller_is_listed_only_the_tools_that_it_may_use() {
    let names = |who: Value| {
        each(
            &shared().agent(who).mcp("tools/list", json!({})).ok()["result"]["tools"],
            "name",
        )
        .join(" ")
    };
    assert_eq!(
        names(json!({"customer": null})),
        "find_offers check_availability check_eligibility"
    );
}

#[test]
fn mcp_gives_the_direct_routes_result_and_keeps_errors_out_of_structured_content() {
    let agent = shared().reader();
    let call = |order| {
        agent
            .mcp(
                "tools/call",
                json!({"name": "get_order_status", "arguments": {"orderId": order}}),
            )
            .ok()["result"]
            .clone()
    };
    let found = call("po-48213");
    assert_eq!(
        found["structuredContent"]["order"],
        agent.ask("get_order_status", json!({"orderId": "po-48213"}))["order"]
    );
    assert_eq!(
        text(&found["content"][0]["text"]).parse::<Value>().unwrap(),
        found["structuredContent"]
    );
    let foreign = call("po-4711");
    assert_eq!(
        (&foreign["isError"], &foreign["structuredContent"]),
        (&json!(true), &Value::Null)
    );
    assert!(text(&foreign["content"][0]["text"]).contains("not_found"));
    assert_eq!(
        agent.mcp("tools/call", json!({"name": "approve"})).body["error"]["code"],
        -32602
    );
    for arguments in [
        json!({"name": "list_orders"}),
        json!({"name": "list_orders", "arguments": null}),
        json!({"name": "list_orders", "arguments": ""}),
        json!({"name": "list_orders", "arguments": r#"{"state": "open"}"#}),
    ] {
        assert_eq!(
            agent.mcp("tools/call", arguments).ok()["result"]["isError"],
            false
        );
    }
}

#[test]
fn mcp_has_no_stream_and_answers_a_notification_with_nothing() {
    let agent = shared().reader();
    let stream = agent.send("GET", "/mcp", &[("accept", "text/event-stream")], "");
    assert_eq!((stream.status, stream.header("allow")), (405, "POST"));
    for (method, params) in [
        ("notifications/initialized", json!({})),
        ("notifications/cancelled", json!({"requestId": 1})),
    ] {
        let reply = agent.send(
            "POST",
            "/mcp",
            &[],
            json!({"jsonrpc": "2.0", "method": method, "params": params}),
        );
        assert_eq!((reply.status, reply.text.as_str()), (202, ""));
    }
}

#[test]
fn a_page_on_another_origin_cannot_call() {
    let reply = shared().reader().send(
        "POST",
        "/mcp",
        &[("origin", "https://page.example")],
        json!({"jsonrpc": "2.0", "id": 1, "method": "ping"}),
    );
    assert_eq!(reply.status, 403);
}

#[test]
fn a_challenge_leads_to_the_metadata_and_names_the_missing_scope() {
    let sandbox = shared();
    let anonymous = http::send("POST", &sandbox.url("/mcp"), &[], "{}");
    let metadata = http::send(
        "GET",
        anonymous
            .header("www-authenticate")
            .split('"')
            .nth(1)
            .unwrap(),
        &[],
        "",
    )
    .ok();
    assert_eq!(
        metadata["authorization_servers"],
        json!([sandbox.simulator_url()])
    );
    assert_eq!(
        http::send(
            "GET",
            &sandbox.url("/.well-known/oauth-protected-resource/mcp"),
            &[],
            ""
        )
        .ok()["resource"],
        sandbox.url("/mcp")
    );
    let short = sandbox
        .agent(json!({"userScope": "catalog:read"}))
        .mcp("tools/call", json!({"name": "list_orders"}));
    assert!(
        short.status == 403
            && short
                .header("www-authenticate")
                .contains(r#"error="insufficient_scope", scope="orders:read""#)
    );
}

#[test]
fn a_providers_tool_call_gets_its_own_kind_of_result() {
    let (agent, name) = (shared().reader(), "get_order_status");
    for (order, expected) in [
        ("po-48213", "WAITING_FOR_ACTIVATION"),
        ("po-4711", "not_found"),
    ] {
        let arguments = json!({"orderId": order, "page": null});
        let call = json!({
            "id": "c1", "type": "function",
            "function": {"name": name, "arguments": arguments.to_string()},
        });
        let result = agent
            .send("POST", "/tool-calls?format=openai-chat", &[], call)
            .ok();
        assert_eq!(result["tool_call_id"], "c1");
        assert!(text(&result["content"]).contains(expected), "{result}");
    }
    let listed = agent.send("GET", "/tools?format=openai-chat", &[], "").ok();
    assert_eq!(listed["tools"][0]["function"]["name"], "find_offers");
    assert_eq!(
        agent
            .send("GET", "/tools?format=cobol", &[], "")
            .refused("invalid_input")["field"],
        "format"
    );
}
