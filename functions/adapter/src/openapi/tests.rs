use super::{ROUTES, document};
use atf_registry::TOOLS;
use serde_json::{Value, json};
use std::collections::BTreeSet;

const SERVER: &str = "https://agents.example.com";

/// Each operation, after its path.
fn operations() -> Vec<(String, Value)> {
    let document = document(SERVER, TOOLS.map(Into::into));
    let mut all = Vec::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        let methods = methods.as_object().unwrap().values();
        all.extend(methods.map(|operation| (path.clone(), operation.clone())));
    }
    all
}

fn paths_where(holds: impl Fn(&Value) -> bool) -> Vec<String> {
    let found = operations().into_iter().filter(|(_, it)| holds(it));
    found.map(|(path, _)| path).collect()
}

fn references(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(references).collect(),
        Value::Object(fields) => {
            let own = fields.get("$ref").and_then(Value::as_str);
            fields.values().flat_map(references).chain(own).collect()
        }
        _ => Vec::new(),
    }
}

#[test]
fn each_tool_is_an_operation_with_its_published_schemas() {
    let document = document(SERVER, TOOLS.map(Into::into));
    assert_eq!(document["servers"], json!([{"url": SERVER}]));
    let schema = |of: &Value| of["content"]["application/json"]["schema"].clone();
    for spec in TOOLS {
        let operation = &document["paths"][format!("/tools/{}", spec.name)]["post"];
        assert_eq!(operation["operationId"], spec.name);
        assert_eq!(schema(&operation["requestBody"]), spec.input_schema());
        assert_eq!(schema(&operation["responses"]["200"]), spec.output_schema());
    }
}

#[test]
fn no_route_replaces_another_or_shares_its_id() {
    let ids: BTreeSet<_> = operations()
        .iter()
        .map(|(_, operation)| operation["operationId"].to_string())
        .collect();
    assert_eq!(ids.len(), TOOLS.len() + ROUTES.len());
}

#[test]
fn every_reference_leads_to_a_schema() {
    let document = document(SERVER, TOOLS.map(Into::into));
    let found = references(&document);
    assert!(!found.is_empty());
    for reference in found {
        let target = document.pointer(reference.trim_start_matches('#'));
        assert!(target.is_some_and(Value::is_object), "{reference}");
    }
}

#[test]
fn only_the_discovery_documents_need_no_token() {
    assert_eq!(
        paths_where(|operation| operation["security"] == json!([])),
        [
            "/openapi.json",
            "/.well-known/agent-card.json",
            "/.well-known/jwks.json",
            "/.well-known/connector-envelope.json",
            "/.well-known/oauth-protected-resource",
            "/.well-known/oauth-protected-resource/mcp",
        ]
    );
}

#[test]
fn each_parameter_is_declared_on_the_routes_that_read_it() {
    for (name, paths) in [
        ("format", "/tools /tool-calls"),
        ("id", "/connector/tasks/{id} /connector/tasks/{id}/ack"),
        ("A2A-Version", "/a2a"),
        (
            "Idempotency-Key",
            "/tools/draft_order /tools/draft_order_change /tools/draft_ticket \
             /tools/request_refund",
        ),
    ] {
        let declaring = paths_where(|operation| {
            let parameters = operation["parameters"].as_array().unwrap();
            parameters.iter().any(|parameter| parameter["name"] == name)
        });
        assert_eq!(declaring.join(" "), paths);
    }
}

#[test]
fn only_mcp_takes_notifications_and_fails_in_a_shape_of_its_own() {
    assert_eq!(
        paths_where(|it| it["responses"]["202"].is_object()),
        ["/mcp"]
    );
    let usual = ["#/components/schemas/Failure"];
    assert_eq!(
        paths_where(|it| references(&it["responses"]["403"]) != usual),
        ["/mcp"]
    );
}
