//! A2A 1.0 over JSON-RPC, as an adapter over the envelope.

use crate::{replies, requests::find_route, tasks::Connector, tasks::may_follow};
use ::a2a::*;
use atf_admission::Authenticated;
use atf_domain::config::Config;
use atf_domain::{Category, Failure, Result};
use atf_engine::{Filter, Record};
use atf_platform::{RequestExt, Response, ResponseExt};
use atf_proposals::envelope::{self, MessageType};
use atf_proposals::{contract, refund::KIND, task::TaskStatus as Status};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::sync::Arc;

const PROTOCOL: &str = "1.0";
/// `ListTasks` looks at this many of the customer's newest tasks.
const LISTED: usize = 100;

pub(crate) fn card(config: &Config) -> Result<AgentCard> {
    let skills = config.connector.routes.iter().map(|(intent, route)| {
        let usage = format!("Send one data part: {{\"intent\": \"{intent}\", \"task\": {{…}}}}.");
        json!({"id": route.capability, "name": intent, "tags": [intent],
               "description": format!("{} {usage}", route.description)})
    });
    let card = json!({
        "name": "Agent Tool Facade connector",
        "description": "Hands a task to another agent, and confirms its outcome.",
        "version": env!("CARGO_PKG_VERSION"),
        "supportedInterfaces": [
            {
                "url": config.urls.agent("/a2a"), "protocolBinding": "JSONRPC",
                "protocolVersion": PROTOCOL,
            },
        ],
        "capabilities": {"streaming": false, "pushNotifications": false},
        "defaultInputModes": ["application/json"], "defaultOutputModes": ["application/json"],
        "skills": skills.collect::<Vec<_>>(),
        "securitySchemes": {
            "bearer": {"httpAuthSecurityScheme": {"scheme": "Bearer", "bearerFormat": "JWT"}},
            "userContext": {
                "apiKeySecurityScheme": {"location": "header", "name": "X-User-Context"},
            },
        },
        "securityRequirements": [{"bearer": [], "userContext": []}, {"bearer": []}],
    });
    serde_json::from_value(card).map_err(Failure::bug)
}

enum Refusal {
    Protocol(A2AError),
    Ours(Failure),
}

impl From<A2AError> for Refusal {
    fn from(error: A2AError) -> Self {
        Self::Protocol(error)
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self::Ours(failure)
    }
}

impl Connector {
    pub(crate) async fn a2a(&self, call: &Arc<Authenticated>) -> Result<Response> {
        let rpc = match call
            .request()
            .json()
            .map(serde_json::from_value::<JsonRpcRequest>)
        {
            Ok(Ok(rpc)) if rpc.jsonrpc == "2.0" => Ok(rpc),
            Ok(_) => Err(A2AError::invalid_request(
                "Send one JSON-RPC 2.0 request, with a `method` and a string or whole number as `id`.",
            )),
            Err(failure) => Err(A2AError::parse_error(failure.message)),
        };
        let (id, outcome) = match rpc {
            Ok(rpc) => (rpc.id.clone(), self.method(call, rpc).await),
            Err(error) => (JsonRpcId::Null, Err(error.into())),
        };
        let (error, failure) = match outcome {
            Ok(result) => return Response::json(&JsonRpcResponse::success(id, result)),
            Err(Refusal::Protocol(error)) => (error.clone(), Failure::malformed(error.message)),
            Err(Refusal::Ours(failure)) => match failure.category {
                // A2A leaves authorization and throttling to HTTP.
                Category::NotPermitted | Category::TemporarilyUnavailable => return Err(failure),
                Category::UpstreamError => (A2AError::internal(&failure.message), failure),
                _ => (A2AError::invalid_params(&failure.message), failure),
            },
        };
        call.trace().fail(&failure);
        Response::json(&JsonRpcResponse::error(id, error.to_jsonrpc_error()))
    }

    async fn method(
        &self,
        call: &Arc<Authenticated>,
        rpc: JsonRpcRequest,
    ) -> Result<Value, Refusal> {
        let request = call.request();
        let version = request
            .header("a2a-version")
            .map(Into::into)
            .or_else(|| request.query("A2A-Version"));
        let version: String = version.unwrap_or_else(|| "0.3".into());
        if version != PROTOCOL && !version.starts_with("1.0.") {
            return Err(A2AError::version_not_supported(&version).into());
        }
        let found = async |id: &str| match self.own_task(call, id).await {
            Err(failure) if failure.category == Category::NotFound => {
                Err(A2AError::task_not_found(id).into())
            }
            task => task.map_err(Refusal::Ours),
        };
        let shown = |task: &Record| self.a2a_task(task, call.config());
        match rpc.method.as_str() {
            "SendMessage" => {
                let sent: SendMessageRequest = parameters(rpc.params)?;
                if let Some(id) = &sent.message.task_id {
                    found(id).await?;
                    return Err(A2AError::unsupported_operation(
                        "A task takes no further messages.",
                    )
                    .into());
                }
                let message = envelope_of(call, sent)?;
                call.trace().append("messages", message.outline("received"));
                result(&SendMessageResponse::Task(shown(
                    &self.request(call, &message).await?,
                )?))
            }
            "GetTask" => result(&shown(
                &found(&parameters::<GetTaskRequest>(rpc.params)?.id).await?,
            )?),
            "CancelTask" => {
                let task = found(&parameters::<CancelTaskRequest>(rpc.params)?.id).await?;
                match self.cancel(&task, call.trace()).await {
                    Err(late) if late.category == Category::Conflict => {
                        Err(A2AError::task_not_cancelable(&task.id).into())
                    }
                    cancelled => result(&shown(&cancelled?)?),
                }
            }
            "ListTasks" => result(&self.list_tasks(call, parameters(rpc.params)?).await?),
            "SendStreamingMessage" | "SubscribeToTask" | "GetExtendedAgentCard" => {
                Err(A2AError::unsupported_operation("The agent card does not offer this.").into())
            }
            name if name.contains("PushNotificationConfig") => {
                Err(A2AError::push_notification_not_supported().into())
            }
            name => Err(A2AError::method_not_found(name).into()),
        }
    }

    async fn list_tasks(
        &self,
        call: &Arc<Authenticated>,
        wanted: ListTasksRequest,
    ) -> Result<ListTasksResponse> {
        let filter = [(&KIND, Filter::OfCustomer(call.customer()?))];
        let mut matching = Vec::new();
        for task in self.tasks.list(&filter, None, LISTED).await? {
            if may_follow(call, &task) {
                matching.push((task.position(), self.a2a_task(&task, call.config())?));
            }
        }
        let context = wanted.context_id.filter(|id| !id.is_empty());
        let state = wanted.status.filter(|it| *it != TaskState::Unspecified);
        matching.retain(|(_, task)| {
            context.as_ref().is_none_or(|id| *id == task.context_id)
                && state.as_ref().is_none_or(|it| *it == task.status.state)
                && wanted.status_timestamp_after <= task.status.timestamp
        });
        let total_size = matching.len() as i32;
        let page_size = wanted.page_size.filter(|it| *it > 0).unwrap_or(50).min(100);
        let before = wanted.page_token.filter(|token| !token.is_empty());
        matching.retain(|(position, _)| before.as_ref().is_none_or(|it| position < it));
        let more = matching.len() > page_size as usize;
        matching.truncate(page_size as usize);
        let last = matching.last().filter(|_| more);
        let next_page_token = last.map_or(String::new(), |(position, _)| position.clone());
        let with_artifacts = wanted.include_artifacts == Some(true);
        let tasks = matching.into_iter().map(|(_, task)| Task {
            artifacts: task.artifacts.clone().filter(|_| with_artifacts),
            ..task
        });
        Ok(ListTasksResponse {
            tasks: tasks.collect(),
            next_page_token,
            page_size,
            total_size,
        })
    }

    fn a2a_task(&self, task: &Record, config: &Config) -> Result<Task> {
        let now = self.tasks.now();
        let reply = replies::message(task, MessageType::Progress, config)?;
        let state = match task.shown(now).into() {
            Status::Authenticating | Status::Authorizing | Status::Accepted => TaskState::Submitted,
            Status::AwaitingApproval => TaskState::AuthRequired,
            Status::Executing | Status::Validating => TaskState::Working,
            // Whether money moved is unknown, and FAILED would invite a second request.
            Status::Escalated if task.action().is_some() => TaskState::Working,
            Status::Completed | Status::Closed => TaskState::Completed,
            Status::Rejected => TaskState::Rejected,
            Status::Cancelled => TaskState::Canceled,
            Status::Expired | Status::Failed | Status::Escalated => TaskState::Failed,
        };
        let mut detail = json!({
            "status": reply.status, "approval_url": reply.approval_url, "error": reply.error,
        });
        if let Some(fields) = detail.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        let notice = task.action().map(|_| Part::text(task.notice(now)));
        let mut message = Message::new(
            Role::Agent,
            notice.into_iter().chain([Part::data(detail)]).collect(),
        );
        (message.task_id, message.context_id) =
            (Some(task.id.clone()), Some(reply.correlation_id.clone()));
        let artifact = |result| Artifact {
            artifact_id: "result".into(),
            name: Some("result".into()),
            description: None,
            parts: vec![Part::data(Value::Object(result))],
            metadata: None,
            extensions: None,
        };
        Ok(Task {
            id: task.id.clone(),
            context_id: reply.correlation_id,
            status: TaskStatus {
                state,
                message: Some(message),
                timestamp: Some(task.moved_at),
            },
            artifacts: reply.result.map(|result| vec![artifact(result)]),
            history: None,
            metadata: Some([("task_id".to_owned(), json!(reply.task_id))].into()),
        })
    }
}

/// The envelope's own fields may come in the data part or in the metadata. Without a key of its
/// own, a message is its own key, so sending it again makes no second task.
fn envelope_of(call: &Arc<Authenticated>, sent: SendMessageRequest) -> Result<envelope::Message> {
    let mut data = sent
        .message
        .parts
        .iter()
        .filter_map(|part| match &part.content {
            PartContent::Data(Value::Object(fields)) => Some(fields),
            _ => None,
        });
    let (Some(data), None) = (data.next(), data.next()) else {
        return Err(Failure::invalid(
            "message.parts",
            "must hold one data part with `intent` and `task`.",
        ));
    };
    let (trace, id) = (call.trace(), &sent.message.message_id);
    if let Some(context) = &sent.message.context_id {
        trace.adopt(context);
    }
    let intent = data.get("intent").and_then(Value::as_str);
    let route = find_route(call.config(), intent.unwrap_or_default());
    let at_once = sent
        .configuration
        .and_then(|given| given.return_immediately)
        == Some(true);
    let mut fields = serde_json::Map::from_iter([
        ("protocol_version".into(), json!(envelope::VERSION)),
        ("message_id".into(), json!(id)),
        ("correlation_id".into(), json!(trace.correlation_id())),
        ("task_id".into(), json!(id)),
        ("sender_id".into(), json!(call.caller().agent())),
        (
            "recipient_id".into(),
            json!(route.map_or("unknown", |(_, route)| &route.recipient)),
        ),
        ("idempotency_key".into(), json!(id)),
    ]);
    let metadata = sent
        .metadata
        .into_iter()
        .chain(sent.message.metadata.clone())
        .flatten();
    fields.extend(metadata.filter(|(name, _)| {
        ["task_id", "idempotency_key", "agent_run_id", "constraints"].contains(&name.as_str())
    }));
    fields.extend(data.clone());
    fields.insert("message_type".into(), json!(MessageType::Request));
    if at_once {
        fields.insert("constraints".into(), json!({"deadline": "0s"}));
    }
    let message = contract::message(fields.into())?;
    match message.parent_task_id {
        Some(_) => Err(Failure::forbidden(
            "An executor delegates through /connector/messages.",
        )),
        None => Ok(message),
    }
}

fn parameters<T: DeserializeOwned>(given: Option<Value>) -> Result<T, A2AError> {
    serde_json::from_value(given.unwrap_or_else(|| json!({})))
        .map_err(|error| A2AError::invalid_params(error.to_string()))
}

fn result(value: &impl Serialize) -> Result<Value, Refusal> {
    Ok(serde_json::to_value(value).map_err(Failure::bug)?)
}
