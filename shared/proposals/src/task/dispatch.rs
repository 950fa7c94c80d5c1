//! Handing a task to its executor.

use super::{Delegated, Report};
use crate::envelope::{Constraints, Message, MessageType};
use crate::grant::{Grant, LIFETIME_SECONDS, Permission};
use atf_domain::{Failure, Id, Result, config::Route};
use atf_engine::{Context, Effect, Reply, State};
use atf_platform::secrets::Secret;
use serde::Serialize;
use serde_json::{Value, json};
use std::time::Duration;

/// All that an executor is told: never the history, the user, or the caller's credentials. A task
/// that can move money names its payment, and the attempt for the audit record.
pub(crate) async fn prepare<'a, D: Delegated>(
    cx: &'a Context<'_>,
    (content, route): (&D, &'a Route),
    task: impl Serialize,
    payment: Option<(Id, Value)>,
) -> Result<Effect<'a>> {
    let (request, origin, intent) = (cx.request, &cx.request.origin, &content.task().intent);
    let (payment_id, attempt) = payment.unzip();
    let (permission, secret) = match payment_id {
        Some(_) => (Permission::Refund, Secret::RefundGrantKey),
        None => (Permission::Read, Secret::ReadGrantKey),
    };
    let grant = Grant {
        iss: cx.config().urls.agent(""),
        aud: route.recipient.clone(),
        sub: request.id.clone(),
        exp: cx.now().timestamp() + LIFETIME_SECONDS,
        intent: intent.clone(),
        customer_id: origin.customer.clone(),
        payment_id,
        task,
    };
    let ring = cx.services.key_ring(secret).await?;
    let message = Message {
        sender_id: Some(origin.agent.clone()),
        recipient_id: Some(route.recipient.clone()),
        intent: Some(intent.clone()),
        task: json!(grant.task).as_object().cloned(),
        constraints: Some(Constraints {
            deadline: Some(format!("{}ms", route.timeout_ms)),
        }),
        idempotency_key: Some(request.id.clone()),
        grant: Some(grant.sign(&ring, permission, &cx.services.grant_keys().await?)?),
        ..Message::new(MessageType::Request, &origin.correlation_id, &request.id)
    };
    let timeout = Duration::from_millis(route.timeout_ms);
    Ok(Effect::task(timeout, async move |claimed| {
        let answer = async {
            if let Some(attempt) = attempt {
                // An operator's own executor knows nothing of our switch.
                cx.upstream.check_switch(&request.kind.switch).await?;
                cx.trace.audit_attempt(attempt)?;
            }
            cx.trace.append("messages", message.outline("sent"));
            let body = json!(message);
            read(cx.services.send(claimed, route, &body, cx.trace).await?)
        };
        let answer = answer.await;
        match &answer {
            Ok(Ok(reply)) => cx.trace.append("messages", reply.outline("received")),
            Ok(Err(_)) => {}
            Err(failure) => cx.trace.note("sendFailure", failure.cause()),
        }
        move |content: &mut D, request: &mut State, now| match &answer {
            Ok(Ok(reply)) => content.receive(request, reply, now),
            Ok(Err(report)) => content.take(request, report.clone(), now),
            Err(_) => {}
        }
    }))
}

/// The executor's message, or else what its answer amounts to. An error is no answer at all.
fn read((status, body): Reply) -> Result<Result<Message, Report>> {
    let denial = Failure::forbidden("The executor did not accept the permission to act.");
    Ok(match (serde_json::from_slice(&body), status) {
        (_, 401 | 403) => Err(Report::Rejected(denial.body(""))),
        (Ok(reply), _) => Ok(reply),
        (Err(_), 408 | 429 | 500..) => return Err(Failure::fault(format!("HTTP {status}"))),
        (Err(_), _) => Err(Report::Invalid(
            "The executor's reply cannot be read.".into(),
        )),
    })
}
