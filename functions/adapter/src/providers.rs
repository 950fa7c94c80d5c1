//! Function calling, in each model provider's own shapes.

use crate::catalogue;
use atf_domain::{Failure, text::fold};
use atf_platform::{Request, RequestExt};
use atf_registry::{Entry, schema};
use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::{Map, Value, json};
use strum::IntoEnumIterator;

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Format {
    Mcp,
    OpenaiChat,
    OpenaiResponses,
    Anthropic,
    Bedrock,
    Gemini,
}

pub(crate) struct ToolCall {
    id: Option<String>,
    pub name: String,
    pub arguments: Value,
}

/// Where a provider's call object keeps each part.
struct Layout {
    wrapper: Option<&'static str>,
    id: Option<&'static str>,
    name: &'static str,
    arguments: &'static str,
}

/// Keywords that some strict mode refuses. Each goes into the description, and admission still
/// enforces it.
const BOUNDS: [(&str, &str); 12] = [
    ("minimum", "At least {}."),
    ("maximum", "At most {}."),
    ("maxLength", "At most {} characters."),
    ("minItems", "At least {}."),
    ("maxItems", "At most {} entries."),
    ("exclusiveMinimum", "Above {}."),
    ("exclusiveMaximum", "Below {}."),
    ("multipleOf", "A multiple of {}."),
    ("minLength", "At least {} characters."),
    ("pattern", "Matches {}."),
    ("format", "In the format {}."),
    ("const", "Always {}."),
];

/// The keywords that every strict mode takes. An operator's own schema may have any others.
const PLAIN: [&str; 7] = [
    "type",
    "description",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "enum",
];

impl Format {
    pub fn read(request: &Request) -> Result<Self, Failure> {
        let wanted = fold(request.query("format").as_deref().unwrap_or("mcp"));
        Self::iter()
            .find(|format| fold(&format.to_string()) == wanted)
            .ok_or_else(|| {
                Failure::invalid(
                    "format",
                    format!("must be one of {}.", Self::names().join(", ")),
                )
            })
    }

    pub fn names() -> Vec<String> {
        Self::iter().map(|format| format.to_string()).collect()
    }

    pub fn definition(self, tool: &Entry) -> Value {
        let (name, description) = (tool.name(), tool.description());
        let mut parameters = tool.input_schema();
        schema::visit(&mut parameters, &mut describe_bounds);
        if matches!(self, Self::OpenaiChat | Self::OpenaiResponses) {
            schema::visit(&mut parameters, &mut require_all);
        }
        match self {
            Self::Mcp => catalogue::definition(tool),
            Self::OpenaiChat => json!({
                "type": "function",
                "function": {
                    "name": name, "description": description, "parameters": parameters,
                    "strict": true,
                },
            }),
            Self::OpenaiResponses => json!({
                "type": "function", "name": name, "description": description,
                "parameters": parameters, "strict": true,
            }),
            Self::Anthropic => {
                json!({"name": name, "description": description, "input_schema": parameters})
            }
            Self::Bedrock => json!({"toolSpec":
                {"name": name, "description": description, "inputSchema": {"json": parameters}}}),
            Self::Gemini => {
                json!({
                    "name": name, "description": description, "parametersJsonSchema": parameters,
                })
            }
        }
    }

    fn layout(self) -> Layout {
        let (wrapper, id, name, arguments) = match self {
            Self::Mcp => (Some("params"), None, "/name", "/arguments"),
            Self::OpenaiChat => (None, Some("/id"), "/function/name", "/function/arguments"),
            Self::OpenaiResponses => (None, Some("/call_id"), "/name", "/arguments"),
            Self::Anthropic => (None, Some("/id"), "/name", "/input"),
            Self::Bedrock => (Some("toolUse"), Some("/toolUseId"), "/name", "/input"),
            Self::Gemini => (Some("functionCall"), Some("/id"), "/name", "/args"),
        };
        Layout {
            wrapper,
            id,
            name,
            arguments,
        }
    }

    /// Providers keep adding fields to their call objects, so other fields are ignored.
    pub fn call(self, body: Value) -> Result<ToolCall, Failure> {
        let layout = self.layout();
        // Python SDKs dump their objects with snake_case names.
        let wrapped =
            |(key, _): &(&String, _)| layout.wrapper.is_some_and(|name| fold(name) == fold(key));
        let inner = body
            .as_object()
            .and_then(|fields| fields.iter().find(wrapped));
        let call = inner.map_or(&body, |(_, inner)| inner);
        let text = |pointer: &str| {
            let found = call
                .pointer(pointer)
                .and_then(Value::as_str)
                .map(str::to_owned);
            let problem = format!("is required in a tool call of the format `{self}`.");
            found.ok_or_else(|| {
                Failure::invalid(&pointer.trim_start_matches('/').replace('/', "."), problem)
            })
        };
        let id = layout.id.map(text).transpose();
        Ok(ToolCall {
            name: text(layout.name)?.trim().to_owned(),
            id: if self == Self::Gemini {
                id.unwrap_or_default()
            } else {
                id?
            },
            arguments: call.pointer(layout.arguments).cloned().unwrap_or_default(),
        })
    }

    pub fn result(self, call: &ToolCall, outcome: Result<Value, Value>) -> Value {
        let (id, failed) = (&call.id, outcome.is_err());
        let (Ok(value) | Err(value)) = &outcome;
        let text = value.to_string();
        match self {
            Self::Mcp => {
                let mut result = mcp_result(outcome);
                result.result_type = None;
                json!(result)
            }
            Self::OpenaiChat => json!({"role": "tool", "tool_call_id": id, "content": text}),
            Self::OpenaiResponses => {
                json!({"type": "function_call_output", "call_id": id, "output": text})
            }
            Self::Anthropic => {
                json!({
                    "type": "tool_result", "tool_use_id": id, "content": text, "is_error": failed,
                })
            }
            Self::Bedrock => json!({"toolResult": {"toolUseId": id, "content": [{"json": value}],
                "status": if failed { "error" } else { "success" }}}),
            Self::Gemini => {
                let response =
                    outcome.map_or_else(|error| error, |output| json!({"output": output}));
                let id = id.iter().map(|id| ("id", json!(id)));
                let fields = id.chain([("name", json!(call.name)), ("response", response)]);
                json!({"functionResponse": fields.collect::<Value>()})
            }
        }
    }
}

/// An error goes in the text alone: one official client checks even an error's structured content
/// against the output schema.
pub(crate) fn mcp_result(outcome: Result<Value, Value>) -> CallToolResult {
    match outcome {
        Ok(result) => CallToolResult::structured(result),
        Err(error) => CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
    }
}

fn describe_bounds(schema: &mut Map<String, Value>) {
    for (keyword, sentence) in BOUNDS {
        if let Some(bound) = schema.shift_remove(keyword) {
            let before = schema
                .get("description")
                .and_then(Value::as_str)
                .unwrap_or_default();
            let description = format!("{before} {}", sentence.replace("{}", &bound.to_string()));
            schema.insert("description".into(), description.trim_start().into());
        }
    }
    schema.retain(|keyword, _| PLAIN.contains(&keyword.as_str()));
}

/// OpenAI's strict mode has no optional field, only a required one that may be null.
fn require_all(schema: &mut Map<String, Value>) {
    let required = schema
        .get("required")
        .and_then(Value::as_array)
        .cloned()
        .unwrap_or_default();
    let Some(Value::Object(properties)) = schema.get_mut("properties") else {
        return;
    };
    for (_, property) in properties
        .iter_mut()
        .filter(|(name, _)| !required.contains(&json!(name)))
    {
        if let Some(kind) = property.get_mut("type") {
            *kind = json!([kind, "null"]);
        }
        if let Some(Value::Array(values)) = property.get_mut("enum") {
            values.push(Value::Null);
        }
    }
    let all = properties.keys().cloned().collect();
    schema.insert("required".into(), all);
}

#[cfg(test)]
mod tests;
