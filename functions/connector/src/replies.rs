//! A task as its requester is told of it.

use atf_domain::config::Config;
use atf_domain::{Category, Failure, Time};
use atf_engine::{Content, Record, Status};
use atf_proposals::envelope::{Message, MessageType, refund_result};
use atf_proposals::{question::delegated, refund::Refund, task::TaskStatus};
use atf_registry::tools::parts::Standing;

use TaskStatus::*;

/// `unfinished` is the type to use while there is no outcome.
pub(crate) fn message(
    task: &Record,
    unfinished: MessageType,
    config: &Config,
    now: Time,
) -> Result<Message, Failure> {
    let (content, is_overdue) = (
        delegated(task)?,
        task.status() == Status::Waiting && now >= task.expires_at,
    );
    let status = if is_overdue {
        Expired
    } else {
        task.status().into()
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
    let origin = &task.origin;
    let error = category.map(|usual| {
        let category = content
            .dispatch
            .error
            .filter(|_| status != Escalated)
            .unwrap_or(usual);
        let what = task.notice(now);
        let why = task
            .reason
            .as_ref()
            .filter(|_| !is_overdue)
            .map_or("", |reason| reason.as_str());
        Failure::new(category, format!("{what} {why}").trim_end()).body(&origin.correlation_id)
    });
    let paid = task
        .get()
        .and_then(|it: &Refund| it.settlement.refund.as_ref());
    let result = paid.map(refund_result).or(content.dispatch.result.clone());
    Ok(Message {
        sender_id: Some(content.recipient.clone()),
        recipient_id: Some(origin.agent.clone()),
        status: Some(status),
        error,
        request_id: Some(task.id.clone()),
        approval_url: (status == AwaitingApproval).then(|| config.urls.request_page(&task.id)),
        ..Message::new(message_type, &origin.correlation_id, &content.alias)
            .with_result(result.unwrap_or_default())
    })
}

pub(crate) fn standing(task: &Record, config: &Config, now: Time) -> Result<Standing, Failure> {
    let content: &Refund = task.get().ok_or_else(|| Failure::not_found("request"))?;
    let (waiting, refund) = (
        task.shown(now) == Status::Waiting,
        content.settlement.refund.as_ref(),
    );
    Ok(Standing {
        request_id: task.id.clone(),
        status: task.shown_name(now),
        notice: task.notice(now).into(),
        summary: content.summary(),
        approval_url: waiting.then(|| config.urls.request_page(&task.id)),
        expires_at: waiting.then_some(task.expires_at),
        order_id: None,
        refund_id: refund.map(|refund| refund.id.clone()),
        amount: refund.map(|refund| refund.amount).or(content.amount()),
        reason: task.reason.clone(),
    })
}
