//! What an executor's message does to its task, whether it comes as the reply or later.

use atf_domain::failure::ErrorBody;
use atf_domain::{Category, Time, text::visible_line};
use atf_proposals::Record;
use atf_proposals::envelope::{Message, MessageType, VERSION};
use atf_proposals::task::{Report, Task, TaskStatus};
use atf_registry::MAX_BUDGET;
use serde_json::json;

const REMEMBERED: usize = 32;

/// The first report stands, and nothing here changes the status: a step does that, after checking.
pub fn hear(task: &mut Record<Task>, message: &Message, now: Time) {
    let id = visible_line(&message.message_id, 128);
    if task.progress.seen.contains(&id) {
        return;
    }
    let report = read(task, message);
    let seen = &mut task.progress.seen;
    seen.insert(0, id);
    seen.truncate(REMEMBERED);

    match (task.status(), report) {
        (_, None) => {
            task.progress.acknowledged |= matches!(
                message.message_type,
                MessageType::Accept | MessageType::Progress
            )
        }
        (TaskStatus::Executing | TaskStatus::Validating, Some(report)) => {
            task.progress.report.get_or_insert(report);
        }
        (
            TaskStatus::Escalated
            | TaskStatus::Failed
            | TaskStatus::Rejected
            | TaskStatus::Cancelled,
            Some(report @ Report::Response(_)),
        ) if task.content.moves_money() && task.progress.report.as_ref() != Some(&report) => {
            task.progress.report = Some(report);
            task.progress.late_report = true;
            task.remark(
                &format!("agent {}", task.content.recipient),
                Some("Reported a refund late."),
                now,
            );
            task.reopen();
        }
        _ => {}
    }
}

/// `None` for a message that is not the executor's last word.
fn read(task: &Record<Task>, message: &Message) -> Option<Report> {
    let invalid = |why: &str| Some(Report::Invalid(format!("The executor's message {why}.")));
    if message.protocol_version != VERSION {
        return invalid("has another protocol version");
    }
    if message.task_id != task.id || message.correlation_id != task.origin().correlation_id {
        return invalid("names another task");
    }
    if message
        .sender_id
        .as_ref()
        .is_some_and(|sender| *sender != task.content.recipient)
    {
        return invalid("names another sender");
    }
    let bounded = |error: &ErrorBody| ErrorBody {
        message: visible_line(&error.message, 200),
        correlation_id: String::new(),
        field: None,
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
            if error.category == Category::TemporarilyUnavailable
                && !task.progress.acknowledged =>
        {
            None
        }
        (MessageType::Reject, _, Some(error)) => Some(Report::Rejected(bounded(error))),
        (MessageType::Failure, _, Some(error)) => Some(Report::Failed(bounded(error))),
        _ => invalid("does not fit the contract"),
    }
}
