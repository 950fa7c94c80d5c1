//! What a requester may do with a task once it exists: read it, cancel it and acknowledge it.

use crate::Connector;
use crate::opening::alias_key;
use atf_admission::Authenticated;
use atf_domain::Failure;
use atf_platform::{Trace, store};
use atf_proposals::task::{Task, TaskStatus};
use atf_proposals::{Book, Phase, Record};

impl Connector {
    /// This caller's task, by the connector's id or by their own.
    pub(crate) async fn own_task(
        &self,
        call: &Authenticated,
        id: &str,
    ) -> Result<Record<Task>, Failure> {
        let origin = call.origin()?;
        let (aliased, _) =
            store::load::<String>(&*self.book.store, &alias_key(&origin, id.trim())).await?;
        let task = self
            .book
            .load(aliased.as_deref().unwrap_or(id.trim()))
            .await?;
        let task = task
            .filter(|task| may_follow(call, task))
            .ok_or_else(|| Failure::not_found("task"))?;
        call.trace().note("requestId", &task.id);
        Ok(task)
    }
}

/// The same agent, for the same customer, still allowed to ask for such a thing.
pub(crate) fn may_follow(call: &Authenticated, task: &Record<Task>) -> bool {
    let (caller, origin) = (call.caller(), task.origin());
    let route = call.config().connector.routes.get(&task.content.intent);
    origin.agent == caller.agent()
        && Some(&origin.customer) == caller.customer()
        && route.is_some_and(|route| route.scopes.iter().all(|scope| caller.holds(scope)))
}

/// Cancelling and dispatching compete for one transition. The workflow is never stopped.
pub async fn cancel(
    book: &Book<Task>,
    task: &Record<Task>,
    trace: &Trace,
) -> Result<Record<Task>, Failure> {
    let by = format!("agent {}", task.origin().agent);
    let cancelled = book.update(&task.id, |task, now| {
        let harmless = task.status() == TaskStatus::Executing && !task.content.moves_money();
        if harmless
            || matches!(
                task.shown(now),
                TaskStatus::Accepted | TaskStatus::AwaitingApproval
            )
        {
            task.move_to(TaskStatus::Cancelled, &by, None, now)?;
        } else if task.phase() == Phase::Running && !task.progress.cancel_requested {
            task.progress.cancel_requested = true;
            task.remark(&by, Some("Asked to cancel, too late."), now);
        }
        Ok(())
    });
    let cancelled = cancelled.await?;
    crate::steps::describe(&cancelled, task.status(), trace);
    if cancelled.status() != TaskStatus::Cancelled {
        let status = cancelled.shown(book.now());
        return Err(Failure::conflict(format!(
            "It is too late to cancel: the task is {status}."
        )));
    }
    book.wake(&cancelled).await;
    Ok(cancelled)
}

pub(crate) async fn acknowledge(
    book: &Book<Task>,
    task: &Record<Task>,
) -> Result<Record<Task>, Failure> {
    let by = format!("agent {}", task.origin().agent);
    let closed = book.update(&task.id, |task, now| match task.status() {
        TaskStatus::Completed => task.move_to(TaskStatus::Closed, &by, None, now),
        _ if task.phase() == Phase::Ended => Ok(()),
        status => Err(Failure::conflict(format!(
            "There is no outcome to acknowledge: the task is {status}."
        ))),
    });
    closed.await
}
