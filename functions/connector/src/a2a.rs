//! A2A over JSON-RPC, as an adapter over the envelope. It works in 1.0, and translates 0.3.

pub(crate) mod card;

mod parts;
mod v03;

use crate::creation::KeyLife;
use crate::{replies, requests::find_route, tasks::Connector, tasks::may_follow};
use ::a2a::*;
use atf_admission::Authenticated;
use atf_domain::config::Config;
use atf_domain::{Category, Failure, Result};
use atf_engine::{Filter, Record};
use atf_platform::{Request, RequestExt, Response, ResponseExt};
use atf_proposals::envelope::{self, MessageType};
use atf_proposals::{contract, question::delegated, refund::KIND, task::TaskStatus as Status};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};
use std::sync::Arc;

/// `ListTasks` looks at this many of the customer's newest tasks.
const LISTED: usize = 100;
const MAX_CONTEXT_ID_CHARS: usize = 256;

#[derive(Clone, Copy, PartialEq)]
enum Version {
    V03,
    V10,
}

impl Version {
    /// A request that names none is 0.3.
    fn of(request: &Request) -> Result<Self, A2AError> {
        let named = request.header("a2a-version").map(Into::into);
        let named: Option<String> = named.or_else(|| request.query("A2A-Version"));
        let named = named.unwrap_or_else(|| "0.3".into());
        match named.split('.').take(2).collect::<Vec<_>>()[..] {
            ["0", "3"] => Ok(Self::V03),
            ["1", "0"] => Ok(Self::V10),
            _ => Err(A2AError::version_not_supported(&named)),
        }
    }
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
            Ok(rpc) => (rpc.id.clone(), self.in_its_version(call, rpc).await),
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

    async fn in_its_version(
        &self,
        call: &Arc<Authenticated>,
        rpc: JsonRpcRequest,
    ) -> Result<Value, Refusal> {
        match Version::of(call.request())? {
            Version::V10 => self.method(call, rpc).await,
            Version::V03 => Ok(v03::task(self.method(call, v03::request(rpc)?).await?)),
        }
    }

    async fn method(
        &self,
        call: &Arc<Authenticated>,
        rpc: JsonRpcRequest,
    ) -> Result<Value, Refusal> {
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
                if let Some(id) = given(&sent.message.task_id) {
                    found(id).await?;
                    return Err(A2AError::unsupported_operation(
                        "A task takes no further messages.",
                    )
                    .into());
                }
                result(&SendMessageResponse::Task(self.send(call, &sent).await?))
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

    async fn send(
        &self,
        call: &Arc<Authenticated>,
        sent: &SendMessageRequest,
    ) -> Result<Task, Refusal> {
        let context = given(&sent.message.context_id);
        if let Some(context) = context {
            if context.chars().count() > MAX_CONTEXT_ID_CHARS {
                let problem = format!("is longer than {MAX_CONTEXT_ID_CHARS} characters.");
                return Err(Failure::invalid("message.contextId", problem).into());
            }
            call.trace().adopt(context);
        }
        let message = envelope_of(call, sent, parts::task(&sent.message.parts)?)?;
        call.trace().append("messages", message.outline("received"));
        let task = self
            .request(call, &message, (context, KeyLife::ForEver))
            .await?;
        Ok(self.a2a_task(&task, call.config())?)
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
            // Whether it took effect is unknown, and FAILED would invite a second request.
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
        let context_id = delegated(task)?.context_id.clone();
        let context_id = context_id.unwrap_or(reply.correlation_id);
        (message.task_id, message.context_id) = (Some(task.id.clone()), Some(context_id.clone()));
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
            context_id,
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
fn envelope_of(
    call: &Authenticated,
    sent: &SendMessageRequest,
    data: Map<String, Value>,
) -> Result<envelope::Message> {
    let (trace, id) = (call.trace(), &sent.message.message_id);
    let intent = data.get("intent").and_then(Value::as_str);
    let route = find_route(call.config(), intent.unwrap_or_default());
    let at_once = sent
        .configuration
        .as_ref()
        .and_then(|given| given.return_immediately)
        == Some(true);
    let mut fields = Map::from_iter([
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
        .clone()
        .into_iter()
        .chain(sent.message.metadata.clone())
        .flatten();
    fields.extend(metadata.filter(|(name, _)| {
        ["task_id", "idempotency_key", "agent_run_id", "constraints"].contains(&name.as_str())
    }));
    fields.extend(data);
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

/// Protobuf writes an id that is not set as an empty one.
fn given(id: &Option<String>) -> Option<&str> {
    id.as_deref().filter(|id| !id.trim().is_empty())
}

fn parameters<T: DeserializeOwned>(given: Option<Value>) -> Result<T, A2AError> {
    serde_json::from_value(given.unwrap_or_else(|| json!({})))
        .map_err(|error| A2AError::invalid_params(error.to_string()))
}

fn result(value: &impl Serialize) -> Result<Value, Refusal> {
    Ok(serde_json::to_value(value).map_err(Failure::bug)?)
}
