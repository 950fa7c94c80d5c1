use crate::{allows, is_call, protected_resource};
use atf_domain::config::{self, Config};
use atf_platform::{Request, RequestExt};
use serde_json::json;

const EXAMPLE: &str = include_str!("../../../infra/config/example.toml");

fn configured() -> Config {
    let more = r#"
        [urls]
        agent = "https://agents.example.com/prod"
        console = "https://console.example.com"
        allowed_origins = ["https://chat.example.com"]

        [[issuers]]
        issuer = "https://chat.example.com"
        user_context = { audience = "context" }
    "#;
    config::parse(&format!("{EXAMPLE}\n{more}")).unwrap()
}

#[test]
fn only_the_apis_own_origin_and_the_listed_ones_may_call() {
    let urls = configured().urls;
    for (origin, allowed) in [
        ("https://agents.example.com", true),
        ("https://Chat.Example.com", true),
        ("https://console.example.com", false),
        ("http://chat.example.com", false),
        ("https://chat.example.com:8443", false),
        ("https://chat.example.com.example.org", false),
        ("null", false),
    ] {
        assert_eq!(allows(&urls, origin), allowed, "{origin}");
    }
}

#[test]
fn the_metadata_names_the_resource_and_only_the_issuers_of_agents_tokens() {
    let metadata = protected_resource(&configured(), "/mcp");
    assert_eq!(metadata["resource"], "https://agents.example.com/prod/mcp");
    assert_eq!(
        metadata["authorization_servers"],
        json!(["https://id.example.com"])
    );
    let scopes = metadata["scopes_supported"].as_array().unwrap();
    assert_eq!(
        scopes
            .iter()
            .filter(|scope| *scope == "orders:read")
            .count(),
        1
    );
}

#[test]
fn running_a_tool_is_a_call_and_listing_the_tools_is_not() {
    for (route, body, call) in [
        ("POST /tool-calls", json!(null), true),
        ("POST /mcp", json!({"method": "tools/call"}), true),
        ("POST /mcp", json!({"method": "tools/list"}), false),
        ("GET /tools", json!(null), false),
    ] {
        assert_eq!(is_call(&Request::to(route, &body)), call, "{route} {body}");
    }
}
