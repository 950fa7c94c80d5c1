//! A task as its requester is told of it.

use atf_domain::config::Config;
use atf_domain::{Category, Failure, Result, Time};
use atf_engine::{Record, Status};
use atf_platform::clock;
use atf_proposals::envelope::{Message, MessageType, refund_result};
use atf_proposals::{custom::CustomAction, question::delegated, refund::Refund, task::TaskStatus};
use atf_registry::tools::parts::{ActionStanding, Standing};
use serde_json::Value;

use TaskStatus::*;

/// A larger one is left out, so that the status itself always fits a tool's budget.
const MAX_SHOWN_RESULT: usize = 3 * 1024;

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
    let result = paid.map(refund_result).or(checked_result(task, now)?);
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

pub(crate) fn standing(task: &Record, config: &Config) -> Result<ActionStanding> {
    let now = clock::now();
    let (refund, custom) = (task.get::<Refund>(), task.get::<CustomAction>());
    let paid = refund.and_then(|it| it.settlement.refund.as_ref());
    let waiting = task.shown(now) == Status::Waiting;
    let standing = Standing {
        request_id: task.id.clone(),
        status: task.shown_name(now),
        notice: task.notice(now).into(),
        summary: task.content().summary(),
        approval_url: waiting.then(|| config.urls.request_page(&task.id)),
        expires_at: waiting.then_some(task.expires_at),
        order_id: None,
        ticket_id: None,
        refund_id: paid.map(|refund| refund.id.clone()),
        amount: (paid.map(|refund| refund.amount))
            .or(refund.and_then(Refund::amount))
            .or(custom.and_then(|it| it.terms.amount?.money())),
        reason: task.reason.clone(),
    };
    let result = checked_result(task, now)?.filter(|it| it.to_string().len() <= MAX_SHOWN_RESULT);
    Ok(ActionStanding {
        standing,
        reference: custom.and(task.references().last().cloned()),
        result: result.and_then(|it| it.as_object().cloned()),
    })
}

/// A step may have noted a result that it then did not accept.
fn checked_result(task: &Record, now: Time) -> Result<Option<Value>> {
    let result = delegated(task)?.dispatch.result.clone();
    Ok(result.filter(|_| task.shown(now) == Status::Done))
}
