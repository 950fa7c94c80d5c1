//! The connector's HTTP routes.

use crate::creation::KeyLife;
use crate::delegation::Executor;
use crate::tasks::Connector;
use crate::{a2a, replies};
use atf_admission::{Authenticated, CONNECTOR};
use atf_domain::text::{fold, visible_line};
use atf_domain::{Category, Failure, Result};
use atf_platform::{Request, RequestExt, Response, ResponseExt, Trace, serve};
use atf_proposals::contract;
use atf_proposals::envelope::{Message, MessageType, VERSION};
use atf_proposals::task::TaskStatus;
use atf_registry::schema;
use atf_registry::tools::get_request_status::STATUS_ROUTE;
use atf_registry::tools::request_refund::CONNECTOR_ROUTE;
use atf_registry::tools::withdraw_request::WITHDRAWAL_ROUTE;
use serde_json::{Value, json};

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
            "POST /tools/{name}" => {
                self.custom_tool(request.parameter("name"), request, trace)
                    .await
            }
            // The adapter puts the name in the route itself.
            route => match route.strip_prefix("POST /tools/") {
                Some(name) => self.custom_tool(name, request, trace).await,
                None => self.route_with_tokens(request, trace).await,
            },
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
            self.request(call, &message, (None, KeyLife::ForEver))
                .await?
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
    let routes = call.config().connector.offered();
    let allowed = routes.filter(|(intent, route)| call.authorize_task((intent, route)).is_ok());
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
