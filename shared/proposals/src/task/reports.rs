//! What an executor's message does to its task, whether it comes as the reply or later.

use super::{Report, Task};
use crate::envelope::{Message, MessageType, VERSION};
use atf_domain::failure::ErrorBody;
use atf_domain::{Category, Time, text::visible_line};
use atf_engine::{Content, State, Status};
use atf_registry::MAX_BUDGET;
use serde_json::json;

const REMEMBERED: usize = 32;

/// A request that an executor carries out. Nothing here changes its status: a step does that,
/// after checking.
pub trait Delegated: Content {
    fn task(&self) -> &Task;

    fn task_mut(&mut self) -> &mut Task;

    /// Whether it is never sent again, whatever its executor says.
    fn is_sent_once(&self) -> bool {
        false
    }

    /// A report has come when the task was no longer waiting for one.
    fn take_late(&mut self, _: &mut State, _: Report, _: Time) {}

    fn receive(&mut self, request: &mut State, message: &Message, now: Time) {
        let id = visible_line(&message.message_id, 128);
        let may_resend = !self.is_sent_once() && !self.task().dispatch.acknowledged;
        let report = read(self.task(), request, message, may_resend);
        let dispatch = &mut self.task_mut().dispatch;
        if dispatch.seen.contains(&id) {
            return;
        }
        dispatch.seen.insert(0, id);
        dispatch.seen.truncate(REMEMBERED);
        match (report, message.message_type) {
            (Some(report), _) => self.take(request, report, now),
            (None, MessageType::Accept | MessageType::Progress) => dispatch.acknowledged = true,
            (None, _) => {}
        }
    }

    /// The first report stands, and ends the wait for an answer. But of what is sent once, word that it
    /// is done must not be lost behind an earlier refusal.
    fn take(&mut self, request: &mut State, report: Report, now: Time) {
        if !matches!(request.status(), Status::Sending | Status::Checking) {
            return self.take_late(request, report, now);
        }
        let is_result = |it: &Report| matches!(it, Report::Response(_));
        let may_replace = self.is_sent_once() && is_result(&report);
        let known = &mut self.task_mut().dispatch.report;
        known.take_if(|first| may_replace && !is_result(first));
        known.get_or_insert(report);
    }
}

/// `None` for a message that is not the executor's last word.
fn read(task: &Task, request: &State, message: &Message, may_resend: bool) -> Option<Report> {
    let invalid = |why: &str| Some(Report::Invalid(format!("The executor's message {why}.")));
    if message.protocol_version != VERSION {
        return invalid("has another protocol version");
    }
    if message.task_id != request.id || message.correlation_id != request.origin.correlation_id {
        return invalid("names another task");
    }
    if !message.may_be_from(&task.recipient) {
        return invalid("names another sender");
    }
    let bounded = |error: &ErrorBody| ErrorBody {
        message: visible_line(&error.message, 200),
        correlation_id: String::new(),
        field: None,
        claims: None,
        ..*error
    };
    match (message.message_type, &message.result, &message.error) {
        (MessageType::Accept | MessageType::Progress, _, _) => None,
        (MessageType::Response, Some(result), _)
            if json!(result).to_string().len() <= MAX_BUDGET =>
        {
            Some(Report::Response(json!(result)))
        }
        // It did nothing, and asks to be sent the task again.
        (MessageType::Reject | MessageType::Failure, _, Some(error))
            if error.category == Category::TemporarilyUnavailable && may_resend =>
        {
            None
        }
        (MessageType::Reject, _, Some(error)) => Some(Report::Rejected(bounded(error))),
        (MessageType::Failure, _, Some(error)) => Some(Report::Failed(bounded(error))),
        _ => invalid("does not fit the contract"),
    }
}
