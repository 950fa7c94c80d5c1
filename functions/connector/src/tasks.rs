//! The connector's tasks, and what a requester may do with one: read, cancel and acknowledge it.

use crate::creation::alias_key;
use atf_admission::{Admission, Authenticated};
use atf_domain::{Failure, Result};
use atf_engine::{Phase, Record, Repository, Status};
use atf_platform::{Platform, Trace, store};
use atf_proposals::{question::delegated, refund::KIND};
use atf_upstream::Upstream;

pub(crate) struct Connector {
    pub platform: &'static Platform,
    pub admission: Admission,
    pub upstream: Upstream,
    pub tasks: Repository,
}

impl Connector {
    /// This caller's task, by the connector's id or by their own.
    pub(crate) async fn own_task(&self, call: &Authenticated, id: &str) -> Result<Record> {
        let alias = alias_key(&call.origin()?, id.trim());
        let (aliased, _) = store::load::<String>(&*self.tasks.store(&KIND)?, &alias).await?;
        let task = self.tasks.load(aliased.as_deref().unwrap_or(id.trim()));
        let task = task.await?.filter(|task| may_follow(call, task));
        let task = task.ok_or_else(|| Failure::not_found("task"))?;
        call.trace().note("requestId", &task.id);
        Ok(task)
    }

    pub(crate) async fn cancel(&self, task: &Record, trace: &Trace) -> Result<Record> {
        let by = format!("agent {}", task.origin.agent);
        self.tasks.withdraw(task, &by, trace).await
    }

    pub(crate) async fn acknowledge(&self, task: &Record) -> Result<Record> {
        let by = format!("agent {}", task.origin.agent);
        let closed = self
            .tasks
            .update(&task.id, |task, now| match task.status() {
                Status::Done => task.move_to(Status::Closed, &by, None, now),
                _ if task.phase() == Phase::Ended => Ok(()),
                _ => Err(Failure::conflict(format!(
                    "There is no outcome to acknowledge: the task is {}.",
                    task.status_name()
                ))),
            });
        closed.await
    }
}

/// The same agent, for the same customer, still allowed to ask for such a thing.
pub(crate) fn may_follow(call: &Authenticated, task: &Record) -> bool {
    let (caller, routes) = (call.caller(), &call.config().connector.routes);
    let route = delegated(task).ok().and_then(|it| routes.get(&it.intent));
    task.origin.agent == caller.agent()
        && Some(&task.origin.customer) == caller.customer()
        && route.is_some_and(|route| caller.holds_all(&route.scopes))
}
