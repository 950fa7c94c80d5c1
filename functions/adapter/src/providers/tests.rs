use super::{Format, ToolCall};
use crate::catalogue;
use atf_domain::Failure;
use atf_platform::{Request, RequestExt};
use atf_registry::{TOOLS, find, schema};
use serde_json::{Value, json};

/// Where each provider's definition keeps the schema of the arguments.
const PROVIDERS: [(Format, &str); 5] = [
    (Format::OpenaiChat, "/function/parameters"),
    (Format::OpenaiResponses, "/parameters"),
    (Format::Anthropic, "/input_schema"),
    (Format::Bedrock, "/toolSpec/inputSchema/json"),
    (Format::Gemini, "/parametersJsonSchema"),
];

fn asked_for(query: &str) -> Result<Format, Failure> {
    let mut request = Request::to("GET /tools", &json!({}));
    *request.uri_mut() = format!("/tools{query}").parse().unwrap();
    Format::read(&request)
}

fn parameters(format: Format, tool: &str) -> Value {
    let (_, pointer) = PROVIDERS.into_iter().find(|(it, _)| *it == format).unwrap();
    let definition = format.definition(&find(tool).unwrap().into());
    definition.pointer(pointer).unwrap().clone()
}

fn call(id: Option<&str>) -> ToolCall {
    ToolCall {
        id: id.map(String::from),
        name: "tool".into(),
        arguments: Value::Null,
    }
}

#[test]
fn a_format_is_read_in_any_spelling_and_is_mcp_when_left_out() {
    for (query, format) in [
        ("", Format::Mcp),
        ("?format=", Format::Mcp),
        ("?format=openai-chat", Format::OpenaiChat),
        ("?format=OpenAI_Responses", Format::OpenaiResponses),
        ("?format=anthropic", Format::Anthropic),
        ("?format=+Bedrock", Format::Bedrock),
        ("?format=gemini", Format::Gemini),
    ] {
        assert_eq!(asked_for(query), Ok(format), "{query}");
    }
}

#[test]
fn an_unknown_format_is_refused_with_the_known_ones() {
    let known = "must be one of mcp, openai-chat, openai-responses, anthropic, bedrock, gemini.";
    for query in ["?format=cobol", "?format=openai"] {
        assert_eq!(asked_for(query), Err(Failure::invalid("format", known)));
    }
}

#[test]
fn each_provider_gets_a_definition_in_its_own_shape() {
    let spec = find("list_orders").unwrap();
    let (name, about) = (spec.name, spec.description);
    let shapes = [
        json!({
            "type": "function",
            "function": {"name": name, "description": about, "parameters": null, "strict": true},
        }),
        json!({
            "type": "function", "name": name, "description": about, "parameters": null,
            "strict": true,
        }),
        json!({"name": name, "description": about, "input_schema": null}),
        json!({"toolSpec": {"name": name, "description": about, "inputSchema": {"json": null}}}),
        json!({"name": name, "description": about, "parametersJsonSchema": null}),
    ];
    for ((format, pointer), shape) in PROVIDERS.into_iter().zip(shapes) {
        let mut definition = format.definition(&spec.into());
        let schema = definition.pointer_mut(pointer).unwrap().take();
        assert_eq!(schema["type"], "object", "{format}");
        assert_eq!(definition, shape, "{format}");
    }
    assert_eq!(
        Format::Mcp.definition(&spec.into()),
        catalogue::definition(&spec.into())
    );
}

#[test]
fn every_schema_keeps_to_what_every_strict_mode_takes() {
    let plain = [
        "type",
        "description",
        "properties",
        "required",
        "additionalProperties",
        "items",
        "enum",
    ];
    for (format, _) in PROVIDERS {
        let openai = matches!(format, Format::OpenaiChat | Format::OpenaiResponses);
        for spec in TOOLS {
            schema::visit(&mut parameters(format, spec.name), &mut |schema| {
                let case = format!("{format} {}: {schema:?}", spec.name);
                assert!(
                    schema.keys().all(|key| plain.contains(&key.as_str())),
                    "{case}"
                );
                assert!(schema["type"].is_string() || openai, "{case}");
                if schema["type"] == "object" || schema.contains_key("properties") {
                    let properties = schema["properties"].as_object().unwrap();
                    assert_eq!(schema["additionalProperties"], json!(false), "{case}");
                    let all = json!(Vec::from_iter(properties.keys()));
                    assert!(!openai || schema["required"] == all, "{case}");
                }
            });
        }
    }
}

#[test]
fn an_optional_argument_may_be_null_for_openai_alone() {
    for (format, _) in PROVIDERS {
        let (kind, values) = match format {
            Format::OpenaiChat | Format::OpenaiResponses => {
                (json!(["string", "null"]), json!(["open", "closed", null]))
            }
            _ => (json!("string"), json!(["open", "closed"])),
        };
        let state = &parameters(format, "list_orders")["properties"]["state"];
        assert_eq!(
            [&state["type"], &state["enum"]],
            [&kind, &values],
            "{format}"
        );
        let item = &parameters(format, "draft_order")["properties"]["items"]["items"];
        assert_eq!(item["properties"]["offerId"]["type"], kind, "{format}");
        assert_eq!(item["properties"]["action"]["type"], "string", "{format}");
    }
}

#[test]
fn bounds_move_to_the_end_of_the_description() {
    let published = find("draft_order").unwrap().input_schema();
    for (format, _) in PROVIDERS {
        let schema = parameters(format, "draft_order");
        for (field, bounds) in [
            ("items", "At least 1. At most 20 entries."),
            ("items/items/properties/quantity", "At least 1. At most 99."),
            ("availabilityCheckId", "At most 128 characters."),
        ] {
            let pointer = format!("/properties/{field}/description");
            let before = published.pointer(&pointer).and_then(Value::as_str);
            let expected = format!("{} {bounds}", before.unwrap_or_default());
            let told = schema.pointer(&pointer).and_then(Value::as_str);
            assert_eq!(told, Some(expected.trim_start()), "{format}");
        }
    }
}

#[test]
fn each_providers_call_gives_its_id_name_and_arguments() {
    let (name, given) = (" tool ", json!({"a": 1}));
    let mcp = json!({"name": name, "arguments": given});
    let bedrock = json!({"toolUseId": "c1", "name": name, "input": given});
    let gemini = json!({"id": "c1", "name": name, "args": given});
    let responses = json!({"id": "x", "call_id": "c1", "name": name, "arguments": given, "new": 1});
    let anthropic = json!({"type": "tool_use", "id": "c1", "name": name, "input": given});
    for (format, body, id) in [
        (
            Format::OpenaiChat,
            json!({"id": "c1", "function": mcp}),
            Some("c1"),
        ),
        (Format::OpenaiResponses, responses, Some("c1")),
        (Format::Anthropic, anthropic, Some("c1")),
        (Format::Bedrock, json!({"toolUse": bedrock}), Some("c1")),
        (Format::Bedrock, bedrock, Some("c1")),
        (Format::Gemini, json!({"functionCall": gemini}), Some("c1")),
        (Format::Gemini, json!({"function_call": gemini}), Some("c1")),
        (Format::Gemini, json!({"name": name, "args": given}), None),
        (Format::Mcp, json!({"id": "c1", "params": mcp}), None),
        (Format::Mcp, mcp, None),
    ] {
        let call = format.call(body.clone()).unwrap();
        assert_eq!(
            (call.id.as_deref(), call.name.as_str(), &call.arguments),
            (id, "tool", &given),
            "{format}: {body}"
        );
    }
}

#[test]
fn arguments_that_are_quoted_or_left_out_go_on_as_they_are() {
    for (body, arguments) in [
        (
            json!({"call_id": "c1", "name": "tool", "arguments": "{}"}),
            json!("{}"),
        ),
        (json!({"call_id": "c1", "name": "tool"}), json!(null)),
    ] {
        assert_eq!(
            Format::OpenaiResponses.call(body).unwrap().arguments,
            arguments
        );
    }
}

#[test]
fn a_call_in_another_shape_is_refused_by_the_field_that_it_lacks() {
    let anthropic = json!({"id": "c1", "name": "tool", "input": {}});
    for (format, body, field) in [
        (Format::OpenaiChat, anthropic.clone(), "function.name"),
        (Format::OpenaiResponses, anthropic.clone(), "call_id"),
        (Format::Bedrock, anthropic, "toolUseId"),
        (Format::Anthropic, json!({"id": 1, "name": "tool"}), "id"),
        (Format::Gemini, json!({"functionCall": {}}), "name"),
        (Format::Mcp, json!([]), "name"),
    ] {
        let failure = format.call(body).err().unwrap();
        assert_eq!(
            (failure.status, failure.field.as_deref()),
            (400, Some(field))
        );
    }
}

#[test]
fn each_provider_gets_a_result_or_an_error_in_its_own_shape() {
    let error = json!({"error": {"category": "not_found"}});
    for (outcome, status, for_gemini) in [
        (Ok(json!({"a": 1})), "success", json!({"output": {"a": 1}})),
        (Err(error.clone()), "error", error),
    ] {
        let (Ok(value) | Err(value)) = &outcome;
        let (text, failed) = (value.to_string(), outcome.is_err());
        let shapes = [
            json!({"role": "tool", "tool_call_id": "c1", "content": text}),
            json!({"type": "function_call_output", "call_id": "c1", "output": text}),
            json!({
                "type": "tool_result", "tool_use_id": "c1", "content": text, "is_error": failed,
            }),
            json!({
                "toolResult": {"toolUseId": "c1", "content": [{"json": value}], "status": status},
            }),
            json!({"functionResponse": {"id": "c1", "name": "tool", "response": for_gemini}}),
        ];
        for ((format, _), shape) in PROVIDERS.into_iter().zip(shapes) {
            assert_eq!(format.result(&call(Some("c1")), outcome.clone()), shape);
        }
    }
}

#[test]
fn a_gemini_call_without_an_id_gets_a_result_without_one() {
    assert_eq!(
        Format::Gemini.result(&call(None), Ok(json!(1))),
        json!({"functionResponse": {"name": "tool", "response": {"output": 1}}})
    );
}

#[test]
fn mcp_gives_a_result_as_text_and_structure_and_an_error_as_text_alone() {
    let value = json!({"a": 1});
    let content = json!([{"type": "text", "text": r#"{"a":1}"#}]);
    assert_eq!(
        Format::Mcp.result(&call(None), Ok(value.clone())),
        json!({"content": content, "structuredContent": value, "isError": false})
    );
    assert_eq!(
        Format::Mcp.result(&call(None), Err(value)),
        json!({"content": content, "isError": true})
    );
}
