//! What the built-in tools ask of the connector: a refund, a status, a withdrawal.

use crate::creation::KeyLife;
use crate::replies;
use crate::tasks::Connector;
use atf_admission::Authenticated;
use atf_domain::config::PROCESS_REFUND;
use atf_domain::{Category, Failure, Result, money::parse_amount};
use atf_engine::{Record, Status};
use atf_platform::crypto::{canonical, key_of};
use atf_platform::{Request, RequestExt, Response, ResponseExt, Trace};
use atf_proposals::envelope::{Constraints, Message, MessageType};
use atf_proposals::follow_up;
use atf_registry::tools::get_request_status::{self, GetRequestStatus};
use atf_registry::tools::request_refund::{self, RequestRefund};
use atf_registry::tools::withdraw_request::{self, WithdrawRequest};
use atf_registry::{Tool, arguments};
use chrono::TimeDelta;
use serde_json::{Value, json};
use std::sync::Arc;

/// Less than the tool's own deadline.
const REFUND_WAIT: &str = "12s";

/// A tool's call, as a task.
pub(crate) struct ToolCall<'a> {
    pub intent: &'a str,
    pub task: Value,
    pub key: String,
    pub key_lasts: KeyLife,
    /// As long as the connector allows, when left out.
    pub wait: Option<&'a str>,
}

impl Connector {
    pub(crate) async fn request_for_tool(
        &self,
        call: &Arc<Authenticated>,
        asked: ToolCall<'_>,
    ) -> Result<Record> {
        let (route, trace) = (
            call.config().connector.routes.get(asked.intent),
            call.trace(),
        );
        let message = Message {
            sender_id: Some(call.caller().agent().into()),
            recipient_id: route.map(|route| route.recipient.clone()),
            intent: Some(asked.intent.into()),
            task: asked.task.as_object().cloned(),
            constraints: Some(Constraints {
                deadline: asked.wait.map(Into::into),
            }),
            idempotency_key: Some(asked.key.clone()),
            ..Message::new(
                MessageType::Request,
                &trace.correlation_id(),
                &key_of(&[&asked.key]),
            )
        };
        trace.append("messages", message.outline("received"));
        let task = self.request(call, &message, (None, asked.key_lasts));
        task.await.map_err(about_arguments)
    }

    /// Without a key, the same arguments in the same session are the same request.
    pub(crate) async fn refund_tool(&self, request: &Request, trace: &Trace) -> Result<Response> {
        let spec = &RequestRefund::SPEC;
        let call = &self.admission.reauthorize(spec, request, trace).await?;
        let input: request_refund::Input = arguments::read(request.json()?)?;
        let (config, caller) = (call.config(), call.caller());
        let amount = input.amount.as_deref().map(|text| parse_amount(text).ok());
        let asked = canonical(&(&input.order_id, &input.reason, amount))?;
        let same_call = key_of(&[&caller.session_key(), &asked]);
        let key = match call.idempotency_key() {
            Some(key) => key.into(),
            None if caller.is_sessionless() => self.past_unpaid_requests(call, same_call).await?,
            None => same_call,
        };
        let asked = ToolCall {
            intent: PROCESS_REFUND,
            task: json!({"order_id": input.order_id, "reason": input.reason, "amount": input.amount}),
            key,
            key_lasts: KeyLife::ForEver,
            wait: Some(REFUND_WAIT),
        };
        let task = self.request_for_tool(call, asked).await?;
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

    pub(crate) async fn status_tool(&self, request: &Request, trace: &Trace) -> Result<Response> {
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

    pub(crate) async fn withdrawal_tool(
        &self,
        request: &Request,
        trace: &Trace,
    ) -> Result<Response> {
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

/// A tool's arguments are not inside a `task`.
pub(crate) fn about_arguments(failure: Failure) -> Failure {
    let message = failure.message.replacen("`task.", "`", 1);
    match failure
        .field
        .as_deref()
        .map(|it| (it, it.strip_prefix("task.")))
    {
        Some((_, Some(field))) => Failure {
            message,
            ..failure.clone()
        }
        .about(field),
        Some(("task", None)) => Failure::malformed(message.replacen("`task`", "The input", 1)),
        _ => failure,
    }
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
