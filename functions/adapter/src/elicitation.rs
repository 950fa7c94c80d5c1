//! Offering an approval link by MCP's URL elicitation. The client shows the link and repeats its
//! call. By then the request may have been approved and sent, and proposing again would make a
//! second one, so the repeat is answered with the status of the first.

use atf_domain::config::Tier;
use atf_registry::{Entry, Tool, tools::get_request_status::GetRequestStatus};
use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use rmcp::{ErrorData, RoleServer, service::RequestContext};
use serde_json::{Value, json};

const STATUS: &str = GetRequestStatus::SPEC.name;

/// Before 2026-07-28, a client declares this only in a session, which the facade does not keep.
pub(crate) fn is_wanted(
    call: &CallToolRequestParams,
    context: &RequestContext<RoleServer>,
    (tool, visible): (&Entry, &[Entry]),
) -> bool {
    let declared = context.meta.client_capabilities();
    let takes_urls = declared.and_then(|it| it.elicitation?.url).is_some();
    let is_recent = context.protocol_version() >= Some(ProtocolVersion::V_2026_07_28);
    let can_follow = visible.iter().any(|it| it.name() == STATUS);
    takes_urls
        && is_recent
        && can_follow
        && tool.tier() == Tier::Draft
        && call.request_state.is_none()
}

/// The `input_required` result for a request that waits for a person. It holds no outside text.
pub(crate) fn offer(result: &Value) -> Option<Value> {
    let is_waiting = result.get("expiresAt").is_some();
    let url = result.get("approvalUrl").filter(|_| is_waiting)?;
    let message = "This request needs a person's approval. Open the page to see it. Nothing is \
        ordered or paid until it is approved there.";
    Some(json!({
        "resultType": "input_required",
        "requestState": result.get("requestId")?,
        "inputRequests": {"approval": {
            "method": "elicitation/create",
            "params": {"mode": "url", "url": url, "message": message},
        }},
    }))
}

/// The call that answers a client's repeat. The state is the request's id, which grants nothing:
/// the tool shows only the caller's own customer's requests.
pub(crate) fn follow_up(
    call: &CallToolRequestParams,
    tool: Option<&Entry>,
) -> Result<Option<(&'static str, Value)>, ErrorData> {
    match (&call.request_state, &call.input_responses) {
        _ if tool.is_none_or(|it| it.tier() != Tier::Draft) => Ok(None),
        (Some(id), _) => Ok(Some((STATUS, json!({"requestId": id})))),
        (None, Some(responses)) if !responses.is_empty() => Err(ErrorData::invalid_params(
            "Send `requestState` back with `inputResponses`.",
            None,
        )),
        (None, _) => Ok(None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_is_offered_only_while_its_request_waits() {
        let mut result = json!({"requestId": "dr-1", "approvalUrl": "https://example.com/dr-1"});
        assert_eq!(offer(&result), None);
        result["expiresAt"] = json!("2026-01-01T00:00:00Z");
        let offered = offer(&result).unwrap();
        assert_eq!(offered["requestState"], "dr-1");
        assert_eq!(
            offered["inputRequests"]["approval"]["params"]["url"],
            result["approvalUrl"]
        );
    }

    #[test]
    fn a_repeat_reads_the_status_and_never_proposes_again() {
        let answered = json!({"approval": {"action": "accept"}});
        let follow = |call: Value| {
            let call: CallToolRequestParams = serde_json::from_value(call).unwrap();
            follow_up(
                &call,
                atf_registry::find(&call.name).map(Entry::from).as_ref(),
            )
            .ok()
        };
        assert_eq!(
            follow(json!({"name": "draft_order", "requestState": "dr-1"})),
            Some(Some((STATUS, json!({"requestId": "dr-1"}))))
        );
        assert_eq!(
            follow(json!({"name": "draft_order", "inputResponses": answered})),
            None
        );
        assert_eq!(follow(json!({"name": "draft_order"})), Some(None));
        assert_eq!(
            follow(json!({"name": "list_orders", "requestState": "dr-1"})),
            Some(None)
        );
    }
}
