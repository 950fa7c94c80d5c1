//! A task as its requester is told of it.

use atf_domain::config::Config;
use atf_domain::{Category, Failure, Time};
use atf_proposals::envelope::{Message, MessageType, refund_result};
use atf_proposals::task::{Task, TaskStatus};
use atf_proposals::{Kind, Record};
use atf_registry::tools::parts::Standing;

use TaskStatus::*;

/// `unfinished` is the type to use while there is no outcome.
pub(crate) fn message(
    task: &Record<Task>,
    unfinished: MessageType,
    config: &Config,
    now: Time,
) -> Message {
    let status = if task.is_overdue(now) {
        Expired
    } else {
        task.status()
    };
    let (message_type, category) = match status {
        Completed | Closed => (MessageType::Response, None),
        Cancelled => (
            MessageType::Cancel,
            task.settled_elsewhere.then_some(Category::Conflict),
        ),
        Rejected if task.decision.as_ref().is_some_and(|d| !d.approves()) => {
            (MessageType::Reject, Some(Category::NotPermitted))
        }
        Rejected => (MessageType::Reject, Some(Category::Conflict)),
        Failed | Expired => (MessageType::Failure, Some(Category::Conflict)),
        Escalated => (MessageType::Failure, Some(Category::UpstreamError)),
        Authenticating | Authorizing | Accepted | AwaitingApproval | Executing | Validating => {
            (unfinished, None)
        }
    };
    let origin = task.origin();
    let error = category.map(|usual| {
        let category = task
            .progress
            .error
            .filter(|_| status != Escalated)
            .unwrap_or(usual);
        let what = if task.content.moves_money() {
            task.notice(now)
        } else {
            "The task has no result."
        };
        let why = task
            .reason
            .as_ref()
            .filter(|_| !task.is_overdue(now))
            .map_or("", |reason| reason.as_str());
        Failure::new(category, format!("{what} {why}").trim_end()).body(&origin.correlation_id)
    });
    let result = task
        .progress
        .refund
        .as_ref()
        .map(refund_result)
        .or_else(|| task.progress.result.clone());
    Message {
        sender_id: Some(task.content.recipient.clone()),
        recipient_id: Some(origin.agent.clone()),
        status: Some(status),
        error,
        request_id: Some(task.id.clone()),
        approval_url: (status == AwaitingApproval).then(|| config.urls.request_page(&task.id)),
        ..Message::new(message_type, &origin.correlation_id, &task.content.alias)
            .with_result(result.unwrap_or_default())
    }
}

pub(crate) fn standing(task: &Record<Task>, config: &Config, now: Time) -> Standing {
    let (status, refund) = (task.shown(now), task.progress.refund.as_ref());
    let waiting = status == AwaitingApproval;
    Standing {
        request_id: task.id.clone(),
        status: status.to_string().to_lowercase(),
        notice: task.notice(now).into(),
        summary: task.content.summary(),
        approval_url: waiting.then(|| config.urls.request_page(&task.id)),
        expires_at: waiting.then_some(task.expires_at),
        order_id: None,
        refund_id: refund.map(|refund| refund.id.clone()),
        amount: refund.map(|refund| refund.amount).or(task.content.amount()),
        reason: task.reason.clone(),
    }
}
