//! The Agent API as OpenAPI 3.1, from the registry and a table of the other routes.

use crate::{catalogue, providers::Format};
use atf_domain::{config::Tier, failure::ErrorBody};
use atf_proposals::envelope::Message;
use atf_registry::{Entry, Tool, schema, tools::withdraw_request::WithdrawRequest};
use serde_json::{Map, Value, json};

/// Route, operation id, summary, and the names of its request and reply schemas.
const ROUTES: [(&str, &str, &str, Option<&str>, &str); 14] = [
    (
        "GET /tools",
        "listTools",
        "The tools that this caller may use.",
        None,
        "Tools",
    ),
    (
        "POST /tool-calls",
        "runToolCall",
        "Run a provider's tool call.",
        Some("Object"),
        "Object",
    ),
    (
        "POST /mcp",
        "mcp",
        "MCP over stateless Streamable HTTP.",
        Some("Object"),
        "Object",
    ),
    (
        "POST /connector/messages",
        "sendMessage",
        "Send an envelope.",
        Some("Message"),
        "Message",
    ),
    (
        "GET /connector/tasks/{id}",
        "getTask",
        "Where a task stands.",
        None,
        "Message",
    ),
    (
        "POST /connector/tasks/{id}/ack",
        "acknowledgeTask",
        "Close a completed task.",
        None,
        "Message",
    ),
    (
        "GET /connector/capabilities",
        "listCapabilities",
        "What this caller may request.",
        None,
        "Object",
    ),
    (
        "POST /a2a",
        "a2a",
        "A2A 1.0 and 0.3 over JSON-RPC.",
        Some("Object"),
        "Object",
    ),
    (
        "GET /openapi.json",
        "openapi",
        "This document.",
        None,
        "Object",
    ),
    (
        "GET /.well-known/agent-card.json",
        "agentCard",
        "The A2A agent card.",
        None,
        "Object",
    ),
    (
        "GET /.well-known/jwks.json",
        "grantKeys",
        "The keys that verify grants.",
        None,
        "Object",
    ),
    (
        "GET /.well-known/connector-envelope.json",
        "envelope",
        "The envelope's schema.",
        None,
        "Object",
    ),
    (
        "GET /.well-known/oauth-protected-resource",
        "resource",
        "RFC 9728 metadata.",
        None,
        "Object",
    ),
    (
        "GET /.well-known/oauth-protected-resource/mcp",
        "mcpResource",
        "The same for MCP.",
        None,
        "Object",
    ),
];

const FAILURES: [(u16, &str); 10] = [
    (400, "invalid_input"),
    (401, "not_permitted: a token is missing or not valid"),
    (403, "not_permitted"),
    (404, "not_found: missing, or not this customer's"),
    (409, "conflict"),
    (413, "invalid_input: larger than 64 KiB"),
    (429, "temporarily_unavailable: a quota is used up"),
    (500, "upstream_error: a fault in the service itself"),
    (502, "upstream_error"),
    (503, "temporarily_unavailable"),
];

pub fn document(server: &str, tools: impl IntoIterator<Item = Entry>) -> Value {
    let mut paths = Map::new();
    for tool in tools {
        let key = json!({"name": "Idempotency-Key", "in": "header", "schema": {"type": "string"}});
        let proposes = tool.tier() == Tier::Draft && tool.name() != WithdrawRequest::SPEC.name;
        let about = json!({
            "operationId": tool.name(), "summary": tool.title(), "description": tool.description(),
            "parameters": Vec::from_iter(proposes.then_some(key)),
        });
        paths.extend([path(
            &tool.route(),
            about,
            Some(tool.input_schema()),
            tool.output_schema(),
        )]);
    }
    for (route, id, summary, takes, gives) in ROUTES {
        let about = json!({"operationId": id, "summary": summary});
        paths.extend([path(route, about, takes.map(named), named(gives))]);
    }
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": catalogue::NAME, "version": env!("CARGO_PKG_VERSION"),
            "description": catalogue::INSTRUCTIONS,
        },
        "servers": [{"url": server}],
        "security": [{"bearer": [], "userContext": []}, {"bearer": []}], "paths": paths,
        "components": {
            "securitySchemes": {
                "bearer": {
                    "type": "http", "scheme": "bearer", "bearerFormat": "JWT",
                    "description": "The agent's access token, or alone, one that names the user.",
                },
                "userContext": {
                    "type": "apiKey", "in": "header", "name": "X-User-Context",
                    "description": "The signed user context.",
                },
            },
            "schemas": {
                "Object": {"type": "object"},
                "Tools": {
                    "type": "object", "required": ["tools"],
                    "properties": {"tools": {"type": "array", "items": {"type": "object"}}},
                },
                "Message": schema::of::<Message>(),
                "Failure": {
                    "type": "object", "required": ["error"],
                    "properties": {"error": schema::of::<ErrorBody>()},
                },
            },
        },
    })
}

fn named(schema: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{schema}")})
}

fn content(schema: Value) -> Value {
    json!({"application/json": {"schema": schema}})
}

fn path(route: &str, about: Value, takes: Option<Value>, gives: Value) -> (String, Value) {
    let (method, path) = route.split_once(' ').unwrap_or_default();
    let mut operation = about.as_object().cloned().unwrap_or_default();
    if let Value::Array(own) = operation.entry("parameters").or_insert(json!([])) {
        own.extend(parameters(path));
    }
    operation.insert("responses".into(), responses(path, gives));
    if let Some(schema) = takes {
        operation.insert(
            "requestBody".into(),
            json!({"required": true, "content": content(schema)}),
        );
    }
    if path.starts_with("/.well-known/") || path == "/openapi.json" {
        operation.insert("security".into(), json!([]));
    }
    (path.into(), json!({method.to_lowercase(): operation}))
}

fn parameters(path: &str) -> Vec<Value> {
    let header = |name| json!({"name": name, "in": "header", "schema": {"type": "string"}});
    let particular = match path {
        "/tools" | "/tool-calls" => Some(json!({
            "name": "format", "in": "query",
            "schema": {"type": "string", "enum": Format::names()},
        })),
        "/a2a" => Some(header("A2A-Version")),
        _ if path.contains("{id}") => Some(
            json!({"name": "id", "in": "path", "required": true, "schema": {"type": "string"}}),
        ),
        _ => None,
    };
    particular
        .into_iter()
        .chain([header("X-Correlation-Id")])
        .collect()
}

fn responses(path: &str, gives: Value) -> Value {
    let failure = content(named(if path == "/mcp" { "Object" } else { "Failure" }));
    let failures = FAILURES
        .map(|(status, meaning)| (status, json!({"description": meaning, "content": failure})));
    let success = (
        200,
        json!({"description": "The result.", "content": content(gives)}),
    );
    let notified =
        (path == "/mcp").then(|| (202, json!({"description": "A notification was accepted."})));
    let all = [success].into_iter().chain(notified).chain(failures);
    all.map(|(status, response)| (status.to_string(), response))
        .collect()
}

#[cfg(test)]
mod tests;
