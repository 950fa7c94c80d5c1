//! A task as its requester is told of it.

use atf_domain::config::Config;
use atf_domain::{Category, Failure, Result};
use atf_engine::{Content, Record, Status};
use atf_platform::clock;
use atf_proposals::envelope::{Message, MessageType, refund_result};
use atf_proposals::{question::delegated, refund::Refund, task::TaskStatus};
use atf_registry::tools::parts::Standing;

use TaskStatus::*;

/// `unfinished` is the type to use while there is no outcome.
pub(crate) fn message(task: &Record, unfinished: MessageType, config: &Config) -> Result<Message> {
    let (content, now) = (delegated(task)?, clock::now());
    let is_overdue = task.has_lapsed(now);
    let status = match is_overdue {
        true => Expired,
        false => task.status().into(),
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
        let reported = content.dispatch.error.filter(|_| status != Escalated);
        let why = task.reason.as_ref().filter(|_| !is_overdue);
        let text = format!("{} {}", task.notice(now), why.map_or("", |it| it.as_str()));
        Failure::new(reported.unwrap_or(usual), text.trim_end()).body(&origin.correlation_id)
    });
    let paid = (task.get::<Refund>()).and_then(|it| it.settlement.refund.as_ref());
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

pub(crate) fn standing(task: &Record, config: &Config) -> Result<Standing> {
    let content: &Refund = task.get().ok_or_else(|| Failure::not_found("request"))?;
    let (now, refund) = (clock::now(), content.settlement.refund.as_ref());
    let waiting = task.shown(now) == Status::Waiting;
    Ok(Standing {
        request_id: task.id.clone(),
        status: task.shown_name(now),
        notice: task.notice(now).into(),
        summary: content.summary(),
        approval_url: waiting.then(|| config.urls.request_page(&task.id)),
        expires_at: waiting.then_some(task.expires_at),
        order_id: None,
        ticket_id: None,
        refund_id: refund.map(|refund| refund.id.clone()),
        amount: refund.map(|refund| refund.amount).or(content.amount()),
        reason: task.reason.clone(),
    })
}
