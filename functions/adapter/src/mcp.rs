//! MCP over stateless Streamable HTTP, in the 2026 form and the earlier `initialize` forms.

use crate::relay::Relay;
use crate::{catalogue, elicitation, providers};
use atf_admission::Authenticated;
use atf_domain::{Failure, text::visible_line};
use atf_platform::{Request, RequestExt, Response, ResponseExt, Trace};
use atf_registry::arguments;
use http::header::{ACCEPT, CONTENT_TYPE, HOST, HeaderValue};
use http_body_util::{BodyExt, Full};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, InputRequiredResult, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::sync::Arc;

pub(crate) const CALL: &str = "tools/call";

pub(crate) fn method(request: &Request) -> Option<String> {
    Some(request.json().ok()?.get("method")?.as_str()?.into())
}

/// Too little scope is an HTTP matter in MCP, so that a client can ask for more.
pub(crate) fn check_scope(call: &Authenticated) -> Result<(), Failure> {
    let request = call.request();
    if request.route() == "POST /mcp"
        && method(request).is_some_and(|method| method == CALL)
        && let Some(Value::String(name)) = message_of(request).pointer("/params/name")
        && let Some(tool) = atf_registry::catalogue::find(call.config(), name)
        && let Err(refusal) = call.authorize_tool(&tool)
        && refusal.needed_scope.is_some()
    {
        call.trace().note("method", CALL);
        call.trace().note("tool", tool.name());
        return Err(refusal);
    }
    Ok(())
}

pub(crate) async fn answer(relay: Relay) -> Result<Response, Failure> {
    let (request, trace) = (&relay.request, relay.trace.clone());
    let message = message_of(request);
    let method = message.get("method").and_then(Value::as_str);
    trace.note("method", visible_line(method.unwrap_or_default(), 64));

    let body = if message.is_null() {
        request.body().to_vec()
    } else {
        message.to_string().into()
    };
    let mut inner = http::Request::new(Full::new(bytes::Bytes::from(body)));
    *inner.method_mut() = http::Method::POST;
    let headers = inner.headers_mut();
    headers.clone_from(request.headers());
    // The reply is always plain JSON, so a client need not accept a stream.
    headers.insert(
        ACCEPT,
        HeaderValue::from_static("application/json, text/event-stream"),
    );
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    headers
        .entry(HOST)
        .or_insert(HeaderValue::from_static("localhost"));

    // API Gateway has matched the host, and the origin is checked before any route.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts();
    let sessions = Arc::new(NeverSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(relay.clone()), sessions, config);
    let (head, body) = service.handle(inner).await.into_parts();
    let Ok(body) = body.collect().await;
    let body = String::from_utf8_lossy(&body.to_bytes()).into_owned();

    if !head.status.is_success() {
        trace.fail(&Failure::malformed(&body));
    }
    let response = match head
        .headers
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok())
    {
        Some(content_type) => Response::text(content_type, body),
        None => Response::new(body.into()),
    };
    Ok(response.with_status(head.status.as_u16()))
}

/// `null` if the body is not JSON.
fn message_of(request: &Request) -> Value {
    let mut message = request.json().unwrap_or_default();
    // The library takes only an object, and models also send `null` or an object in a string.
    if let Some(given) = message.pointer_mut("/params/arguments")
        && let Ok(object) = arguments::clean(&json!({"type": "object"}), given.clone())
    {
        *given = object;
    }
    message
}

/// A refusal over HTTP. One official client reads its body only if that is a JSON-RPC error, so the
/// usual error object is also one of those.
pub(crate) fn refusal(
    request: &Request,
    failure: &Failure,
    trace: &Trace,
) -> Result<Response, Failure> {
    let id = request
        .json()
        .ok()
        .and_then(|message| message.get("id").cloned());
    let usual = json!(failure.body(&trace.correlation_id()));
    let mut error = usual.as_object().cloned().unwrap_or_default();
    error.extend([
        ("code".into(), json!(-32000)),
        ("data".into(), json!({"error": usual})),
    ]);
    Ok(Response::json(&json!({"jsonrpc": "2.0", "id": id, "error": error}))?.failing_as(failure))
}

impl ServerHandler for Relay {
    fn get_info(&self) -> ServerConfig {
        let mut info = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        info.server_info = Implementation::new("atf", env!("CARGO_PKG_VERSION"));
        info.server_info.title = Some(catalogue::NAME.into());
        info.instructions = Some(catalogue::INSTRUCTIONS.into());
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self
            .visible
            .iter()
            .map(|tool| typed(catalogue::definition(tool)));
        Ok(ListToolsResult::with_all_items(
            tools.collect::<Result<_, _>>()?,
        ))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = self.find(&call.name);
        // The library runs this on a task of its own; `call` keeps a panic from leaving it hanging.
        let outcome = match elicitation::follow_up(&call, tool.as_ref())? {
            Some((tool, arguments)) => self.call(tool, &arguments).await,
            None => self.call(&call.name, &json!(call.arguments)).await,
        };
        let Some(tool) = &tool else {
            return Err(ErrorData::invalid_params(
                self.no_such_tool(&call.name).message,
                outcome.err(),
            ));
        };
        if let Ok(result) = &outcome
            && elicitation::is_wanted(&call, &context, (tool, &self.visible))
            && let Some(offer) = elicitation::offer(result)
        {
            return Ok(typed::<InputRequiredResult>(offer)?.into());
        }
        Ok(providers::mcp_result(outcome).into())
    }
}

fn typed<T: DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value).map_err(|_| ErrorData::internal_error("unreadable result", None))
}

#[cfg(test)]
mod tests {
    use super::{message_of, refusal};
    use atf_domain::Failure;
    use atf_platform::{Request, RequestExt, Response, Trace};
    use serde_json::{Value, json};
    use std::time::Duration;

    fn refused(request: &Request, failure: &Failure) -> (Response, Value) {
        let trace = Trace::new(Duration::ZERO);
        trace.adopt("call-1");
        let response = refusal(request, failure, &trace).unwrap();
        let body = serde_json::from_slice(response.body()).unwrap();
        (response, body)
    }

    #[test]
    fn a_refusal_is_a_json_rpc_error_and_the_usual_one_and_keeps_its_cause_to_itself() {
        let request = Request::to("POST /mcp", &json!({"id": 7, "method": "ping"}));
        let (response, body) = refused(&request, &Failure::forbidden("No.").because("a cause"));
        let usual = json!({
            "category": "not_permitted", "message": "No.", "correlationId": "call-1",
        });
        let mut error = usual.clone();
        error["code"] = json!(-32000);
        error["data"] = json!({"error": usual});
        assert_eq!(body, json!({"jsonrpc": "2.0", "id": 7, "error": error}));
        assert_eq!(response.status().as_u16(), 403);
    }

    #[test]
    fn a_refusal_keeps_its_status_and_its_wait_even_if_the_request_is_unreadable() {
        let failure = Failure::unavailable("Wait.", 12).with_status(429);
        let (response, body) = refused(&Request::new(String::from("{").into()), &failure);
        assert_eq!(response.status().as_u16(), 429);
        assert_eq!(response.headers()["retry-after"], "12");
        assert_eq!(body.get("id"), Some(&Value::Null));
    }

    #[test]
    fn blank_or_quoted_arguments_become_an_object_and_others_are_left_to_be_refused() {
        for (given, read) in [
            (json!(null), json!({})),
            (json!(""), json!({})),
            (json!(r#"{"state": "open"}"#), json!({"state": "open"})),
            (json!({"state": null}), json!({"state": null})),
            (json!([1]), json!([1])),
        ] {
            let request = Request::to("POST /mcp", &json!({"params": {"arguments": given}}));
            assert_eq!(message_of(&request), json!({"params": {"arguments": read}}));
        }
    }
}
