//! The connector's HTTP routes.

use crate::delegation::Executor;
use crate::tasks::Connector;
use crate::{a2a, replies};
use atf_admission::{Authenticated, CONNECTOR, policy::authorize_task};
use atf_domain::config::PROCESS_REFUND;
use atf_domain::text::{fold, visible_line};
use atf_domain::{Category, Failure, Result, money::parse_amount};
use atf_engine::Status;
use atf_platform::crypto::{canonical, key_of};
use atf_platform::{Request, RequestExt, Response, ResponseExt, Trace, serve};
use atf_proposals::envelope::{Constraints, Message, MessageType, VERSION};
use atf_proposals::task::TaskStatus;
use atf_proposals::{contract, follow_up};
use atf_registry::tools::get_request_status::{self, GetRequestStatus, STATUS_ROUTE};
use atf_registry::tools::request_refund::{self, CONNECTOR_ROUTE, RequestRefund};
use atf_registry::tools::withdraw_request::{self, WITHDRAWAL_ROUTE, WithdrawRequest};
use atf_registry::{Tool, arguments, schema};
use chrono::TimeDelta;
use serde_json::{Value, json};

/// Less than the tool's own deadline.
const TOOL_WAIT: &str = "12s";

impl Connector {
    pub(crate) async fn route(&self, request: &Request, trace: &Trace) -> Result<Response> {
        match request.route() {
            "GET /.well-known/jwks.json" => Response::json(&self.platform.grant_keys().await?),
            "GET /.well-known/connector-envelope.json" => Response::json(&schema::of::<Message>()),
            "GET /.well-known/agent-card.json" => {
                a2a::card::answer(&self.platform.snapshot().await?.config, request)
            }
            "POST /connector/messages" => self.exchange(request, trace).await,
            CONNECTOR_ROUTE => self.refund_tool(request, trace).await,
            STATUS_ROUTE => self.status_tool(request, trace).await,
            WITHDRAWAL_ROUTE => self.withdrawal_tool(request, trace).await,
            _ => self.route_with_tokens(request, trace).await,
        }
    }

    async fn route_with_tokens(&self, request: &Request, trace: &Trace) -> Result<Response> {
        let call = &self.admission.authenticate(request, trace).await?;
        self.admission.charge(call, CONNECTOR).await?;
        let id = request.parameter("id");
        let task = match request.route() {
            "POST /a2a" => return self.a2a(call).await,
            "GET /connector/capabilities" => return Response::json(&capabilities(call)),
            "GET /connector/tasks/{id}" => self.own_task(call, id).await?,
            "POST /connector/tasks/{id}/ack" => {
                self.acknowledge(&self.own_task(call, id).await?).await?
            }
            _ => return Err(Failure::not_found("route")),
        };
        Response::json(&replies::message(
            &task,
            MessageType::Progress,
            call.config(),
        )?)
    }

    /// Whatever happens, the answer is an envelope that echoes the sender's ids.
    async fn exchange(&self, request: &Request, trace: &Trace) -> Result<Response> {
        let body = request.json().unwrap_or_default();
        let echo = |name| {
            body.get(name)
                .and_then(Value::as_str)
                .map(|text| visible_line(text, 128))
        };
        if let Some(id) =
            echo("correlation_id").filter(|_| request.header("x-correlation-id").is_none())
        {
            trace.adopt(&id);
        }
        trace.append("lifecycle", json!({"status": TaskStatus::Authenticating}));
        let as_executor = echo("parent_task_id").is_some_and(|id| !id.is_empty())
            || echo("message_type").is_some_and(|kind| {
                matches!(
                    &*fold(&kind),
                    "accept" | "reject" | "progress" | "response" | "failure"
                )
            });
        let outcome = match as_executor {
            true => serve::guarded(trace, self.answer_executor(request, trace)).await,
            false => serve::guarded(trace, self.answer_requester(request, trace)).await,
        };
        let (mut reply, failure) = match outcome {
            Ok(reply) => (reply, None),
            Err(failure) => (refusal(&failure, trace), Some(failure)),
        };
        reply.correlation_id = echo("correlation_id").unwrap_or(reply.correlation_id);
        reply.task_id = echo("task_id").unwrap_or(reply.task_id);
        trace.append("messages", reply.outline("sent"));
        let response = Response::json(&reply)?;
        Ok(match failure {
            Some(failure) => {
                serve::challenge(self.platform, "", &failure, response.failing_as(&failure))
            }
            None => response,
        })
    }

    async fn answer_requester(&self, request: &Request, trace: &Trace) -> Result<Message> {
        let call = &self.admission.authenticate(request, trace).await?;
        let message = self.admission.screen(call, received(request, trace));
        let mut message = message.await?;
        let task = if message.message_type == MessageType::Request {
            message.idempotency_key = message
                .idempotency_key
                .or(call.idempotency_key().map(Into::into));
            self.request(call, &message, None).await?
        } else if message.message_type == MessageType::Cancel
            && message.may_be_from(call.caller().agent())
        {
            self.admission.charge(call, CONNECTOR).await?;
            let id = message.request_id.as_ref().unwrap_or(&message.task_id);
            self.cancel(&self.own_task(call, id).await?, trace).await?
        } else {
            self.admission.charge_invalid(call).await?;
            let refusal = Failure::forbidden("This message is not this agent's to send.");
            return Err(refusal.about("sender_id"));
        };
        replies::message(&task, MessageType::Accept, call.config())
    }

    async fn answer_executor(&self, request: &Request, trace: &Trace) -> Result<Message> {
        let snapshot = &self.platform.snapshot().await?;
        let (name, scopes) = self.admission.agent(snapshot, request, trace).await?;
        self.admission
            .charge_agent(&snapshot.config, &name, CONNECTOR)
            .await?;
        let message = received(request, trace)?;
        let executor = Executor {
            name,
            scopes,
            snapshot,
            trace,
        };
        if message.message_type == MessageType::Request {
            let child = self.delegate(&executor, &message).await?;
            return replies::message(&child, MessageType::Accept, &snapshot.config);
        }
        let task = self.receive(&executor, &message).await?;
        Ok(Message {
            status: Some(task.status().into()),
            ..message.reply(MessageType::Accept)
        })
    }

    /// Without a key, the same arguments in the same session are the same request.
    async fn refund_tool(&self, request: &Request, trace: &Trace) -> Result<Response> {
        let spec = &RequestRefund::SPEC;
        let call = &self.admission.reauthorize(spec, request, trace).await?;
        let input: request_refund::Input = arguments::read(request.json()?)?;
        let (config, caller) = (call.config(), call.caller());
        let amount = input.amount.as_deref().map(|text| parse_amount(text).ok());
        let asked = canonical(&(&input.order_id, &input.reason, amount))?;
        let same_call = key_of(&[&caller.session_key(), &asked]);
        let route = config.connector.routes.get(PROCESS_REFUND);
        let key = match call.idempotency_key() {
            Some(key) => key.into(),
            None if caller.is_sessionless() => self.past_unpaid_requests(call, same_call).await?,
            None => same_call,
        };
        let task =
            json!({"order_id": input.order_id, "reason": input.reason, "amount": input.amount});
        let message = Message {
            sender_id: Some(caller.agent().into()),
            recipient_id: route.map(|route| route.recipient.clone()),
            intent: Some(PROCESS_REFUND.into()),
            task: task.as_object().cloned(),
            constraints: Some(Constraints {
                deadline: Some(TOOL_WAIT.into()),
            }),
            idempotency_key: Some(key.clone()),
            ..Message::new(
                MessageType::Request,
                &trace.correlation_id(),
                &key_of(&[&key]),
            )
        };
        trace.append("messages", message.outline("received"));
        let task = self
            .request(call, &message, None)
            .await
            .map_err(|failure| match failure.field.as_deref() {
                Some("task.amount") => Failure {
                    message: failure.message.replace("task.", ""),
                    ..failure
                }
                .about("amount"),
                _ => failure,
            })?;
        Response::json(&replies::standing(&task, config)?)
    }

    /// Where the session never ends, a request that came to nothing would answer its repeats for
    /// ever. After a while its key gives way to one that follows from it.
    async fn past_unpaid_requests(&self, call: &Authenticated, mut key: String) -> Result<String> {
        loop {
            match self.own_task(call, &key_of(&[&key])).await {
                Ok(task) if gives_way(task.status(), self.tasks.now() - task.moved_at) => {
                    key = key_of(&[&key, &task.id]);
                }
                Err(failure) if failure.category != Category::NotFound => return Err(failure),
                _ => return Ok(key),
            }
        }
    }

    async fn status_tool(&self, request: &Request, trace: &Trace) -> Result<Response> {
        let spec = &GetRequestStatus::SPEC;
        let call = self.admission.reauthorize(spec, request, trace).await?;
        let input: get_request_status::Input = arguments::typed(&request.json()?)?;
        let Some(id) = input.request_id else {
            return Response::json(&follow_up::recent(&self.tasks, call.customer()?).await?);
        };
        let task = self
            .tasks
            .of_customer(id.as_str(), call.customer()?)
            .await?;
        Response::json(&replies::standing(&task, call.config())?)
    }

    async fn withdrawal_tool(&self, request: &Request, trace: &Trace) -> Result<Response> {
        let spec = &WithdrawRequest::SPEC;
        let call = self.admission.reauthorize(spec, request, trace).await?;
        let input: withdraw_request::Input = arguments::typed(&request.json()?)?;
        let task = follow_up::withdraw(&self.tasks, &call, input.request_id.as_str()).await?;
        Response::json(&replies::standing(&task, call.config())?)
    }
}

fn gives_way(status: Status, since: TimeDelta) -> bool {
    use Status::{Cancelled, Expired, Failed, Invalid, Rejected, Stale};
    matches!(
        status,
        Rejected | Expired | Failed | Cancelled | Stale | Invalid
    ) && since >= TimeDelta::hours(1)
}

fn received(request: &Request, trace: &Trace) -> Result<Message> {
    let message = contract::message(request.json()?)?;
    trace.append("messages", message.outline("received"));
    trace.note("intent", &message.intent);
    Ok(message)
}

/// After a fault a task may exist all the same, so only a refusal is a REJECT.
fn refusal(failure: &Failure, trace: &Trace) -> Message {
    let message_type = match failure.category {
        Category::TemporarilyUnavailable | Category::UpstreamError => MessageType::Failure,
        _ => MessageType::Reject,
    };
    Message::new(message_type, &trace.correlation_id(), "").with_error(failure)
}

fn capabilities(call: &Authenticated) -> Value {
    let (routes, apis) = (call.config().connector.routes.iter(), &call.config().apis);
    let allowed =
        routes.filter(|(intent, route)| authorize_task(call.caller(), intent, route, apis).is_ok());
    let described = allowed.map(|(intent, route)| {
        let (task, result) = contract::schemas(intent, route);
        json!({
            "capability": route.capability,
            "intent": intent,
            "recipient_id": route.recipient,
            "description": route.description,
            "task_schema": task,
            "result_schema": result,
        })
    });
    json!({"protocol_versions": [VERSION], "capabilities": described.collect::<Vec<_>>()})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeat_is_a_new_request_only_long_after_one_that_surely_paid_nothing() {
        let [soon, later] = [59, 60].map(TimeDelta::minutes);
        assert!(gives_way(Status::Expired, later) && !gives_way(Status::Expired, soon));
        for status in [
            Status::Waiting,
            Status::Review,
            Status::Done,
            Status::SettledElsewhere,
        ] {
            assert!(!gives_way(status, later), "{status:?}");
        }
    }
}
