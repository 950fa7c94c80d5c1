//! The executor that holds the only payment-write credential. Being invoked proves nothing: it acts
//! on the connector's signed grant, and on nothing else in the message.

pub mod execution;

mod eligibility;

use atf_domain::config::{CHECK_REFUND_ELIGIBILITY, PROCESS_REFUND};
use atf_domain::{Category, Failure};
use atf_platform::{
    Platform, RequestExt, Response, ResponseExt, Snapshot, Table, Trace, clock, serve,
};
use atf_proposals::envelope::{Message, MessageType, VERSION};
use atf_proposals::grant::{Grant, Permission, RefundTask};
use atf_upstream::Upstream;
use execution::Execution;
use serde::Deserialize;
use std::process::ExitCode;

pub fn serve() -> ExitCode {
    serve::main(async |platform| {
        let upstream = Upstream::new(platform);
        serve::http(platform, "refund-agent", async |request, trace| {
            let message: Message = serde_json::from_value(request.json()?)
                .map_err(|_| Failure::forbidden("This is not a task from the connector."))?;
            trace.append("messages", message.outline("received"));
            let outcome = serve::guarded(trace, answer(platform, &upstream, &message, trace)).await;
            let (reply, status) = match outcome {
                Ok(reply) => (reply, 200),
                Err(failure) => (refusal(&message, &failure), failure.status),
            };
            trace.append("messages", reply.outline("sent"));
            Ok(Response::json(&reply)?.with_status(status))
        })
        .await
    })
}

/// An error here means that nothing was posted, or that the claim stands and guards a resend.
pub fn refusal(message: &Message, failure: &Failure) -> Message {
    match failure.category {
        _ if failure.is_bug() => message.reply(MessageType::Failure).with_error(failure),
        Category::TemporarilyUnavailable | Category::UpstreamError => message
            .reply(MessageType::Failure)
            .with_error(&Failure::unavailable(&failure.message, 2)),
        _ => message.reply(MessageType::Reject).with_error(failure),
    }
}

async fn answer(
    platform: &Platform,
    upstream: &Upstream,
    message: &Message,
    trace: &Trace,
) -> Result<Message, Failure> {
    // The key that signed the grant may have been published, or withdrawn, a moment ago.
    let snapshot = platform.fresh_snapshot().await?;
    let grant = granted(message, &snapshot).ok_or_else(|| {
        Failure::forbidden(
            "This message has no valid grant for its task. Ask through the connector.",
        )
    })?;
    trace.note("requestId", &grant.sub);
    trace.note("customer", &grant.customer_id);
    let execution = Execution {
        claims: &platform.table(Table::Executions)?,
        gateway: &upstream.for_service(&snapshot, trace, Some(&grant.customer_id)),
        now: clock::now(),
    };
    match grant.intent.as_str() {
        PROCESS_REFUND => execution.refund(message, &grant).await,
        _ => execution.check(message, &grant).await,
    }
}

fn granted(message: &Message, snapshot: &Snapshot) -> Option<Grant<RefundTask>> {
    let intent = message.intent.as_deref()?;
    // A grant for an operator's own executor must not work here as well.
    let routes = &snapshot.config.connector.routes;
    let route = routes.get(intent).filter(|route| route.is_own())?;
    let (grant, permission) = Grant::<RefundTask>::verify(
        message.grant.as_deref()?,
        &route.recipient,
        &snapshot.grant_keys,
    )?;
    let fits = (message.protocol_version.as_str(), message.message_type)
        == (VERSION, MessageType::Request)
        && (grant.sub == message.task_id && grant.intent == intent)
        && RefundTask::deserialize(message.task.as_ref()?).is_ok_and(|task| task == grant.task)
        && clock::now().timestamp() < grant.exp
        && matches!(
            (intent, permission),
            (PROCESS_REFUND, Permission::Refund) | (CHECK_REFUND_ELIGIBILITY, _)
        );
    fits.then_some(grant)
}

#[cfg(test)]
mod tests;
