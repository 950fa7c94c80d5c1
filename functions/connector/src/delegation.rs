//! An executor's side: its later messages, and the tasks that it hands on. It speaks with its own
//! token and the grant that it was sent, and lineage comes from stored parents alone.

use crate::requests::{new_task, route_of};
use crate::tasks::Connector;
use atf_admission::policy::{Scopes, route_is_on};
use atf_domain::config::{Config, Tier};
use atf_domain::{Category, Failure, Origin, Result, text::fold};
use atf_engine::{Record, Status};
use atf_platform::clock::seconds;
use atf_platform::{Snapshot, Trace};
use atf_proposals::contract;
use atf_proposals::envelope::Message;
use atf_proposals::grant::Grant;
use atf_proposals::question::{delegated, delegated_mut};
use atf_proposals::task::Report;
use std::sync::Arc;

pub(crate) struct Executor<'a> {
    pub name: String,
    pub scopes: Scopes,
    pub snapshot: &'a Arc<Snapshot>,
    pub trace: &'a Trace,
}

impl Connector {
    /// The task that this executor was sent. Here a grant only shows that, so it outlives its
    /// `exp`.
    async fn assigned(
        &self,
        executor: &Executor<'_>,
        id: &str,
        message: &Message,
    ) -> Result<Record> {
        let denied = || {
            Failure::forbidden(
                "Only a task's executor may send this, with the grant that it was given.",
            )
        };
        let keys = self.platform.grant_keys().await?;
        let grant = message.grant.as_deref();
        let grant = grant.and_then(|token| <Grant>::verify(token, &executor.name, &keys));
        if !message.may_be_from(&executor.name) || grant.is_none_or(|(it, _)| it.sub != id) {
            return Err(denied());
        }
        let is_theirs = |it: &Record| delegated(it).is_ok_and(|it| it.recipient == executor.name);
        let task = self.tasks.load(id).await?.filter(is_theirs);
        let task = task.ok_or_else(denied)?;
        executor.trace.adopt(&task.origin.correlation_id);
        Ok(task)
    }

    pub(crate) async fn receive(
        &self,
        executor: &Executor<'_>,
        message: &Message,
    ) -> Result<Record> {
        let before = self.assigned(executor, &message.task_id, message).await?;
        let task = self.tasks.update(&before.id, |task, now| {
            let (content, task) = delegated_mut(task)?;
            content.receive(task, message, now);
            Ok(())
        });
        let task = task.await?;
        if task.execution() != before.execution() {
            self.tasks.start(&task).await;
        }
        task.describe(before.status(), executor.trace);
        Ok(task)
    }

    pub(crate) async fn delegate(
        &self,
        executor: &Executor<'_>,
        message: &Message,
    ) -> Result<Record> {
        let id = contract::required("parent_task_id", &message.parent_task_id)?;
        let parent = self.assigned(executor, id, message).await?;
        executor.trace.note("parentTaskId", &parent.id);
        let child = self.create_child(executor, &parent, message).await;
        if let Err(blocked) = &child
            && blocked.category == Category::NotPermitted
        {
            let report = Report::Invalid(format!("A delegation was blocked. {}", blocked.message));
            let ended = self.tasks.update(&parent.id, |parent, now| {
                let (content, parent) = delegated_mut(parent)?;
                if parent.status() == Status::Sending {
                    content.take(parent, report.clone(), now);
                }
                Ok(())
            });
            ended.await?;
        }
        let (child, wait) = (child?, contract::patience(message)?);
        self.see_through(child, wait, executor.snapshot, executor.trace)
            .await
    }

    async fn create_child(
        &self,
        executor: &Executor<'_>,
        parent: &Record,
        message: &Message,
    ) -> Result<Record> {
        let (config, task) = (&executor.snapshot.config, delegated(parent)?);
        let requesters = [task.requesters.clone(), vec![executor.name.clone()]].concat();
        check_chain(config, &requesters, message)?;
        let (intent, route) = route_of(config, message, &executor.name)?;
        let held = |scope| executor.scopes.contains(scope) && task.scopes.contains(scope);
        route_is_on((intent, route), &executor.snapshot.switches)?;
        if route.tier(intent) == Tier::Draft || !route.scopes.iter().all(held) {
            return Err(Failure::forbidden(
                "It needs more authority than the parent task has to give.",
            ));
        }

        let origin = Origin {
            agent: executor.name.clone(),
            ..parent.origin.clone()
        };
        let (mut child, asked) = new_task(message, origin, (intent, route), config)?;
        let parent_order = task.argument("order_id");
        if asked
            .is_some_and(|asked| !parent_order.is_empty() && asked.order.as_str() != parent_order)
        {
            return Err(Failure::forbidden(
                "It is about another order than the parent task's.",
            ));
        }
        child.task.requesters = requesters;
        child.task.ancestors = [task.ancestors.clone(), vec![parent.id.clone()]].concat();
        child.task.scopes = &task.scopes & &executor.scopes;
        child.idempotency_key = format!("{} {}", parent.id, child.idempotency_key);
        child.expires_at = child.expires_at.min(ends_at(parent, config));
        child
            .create(&self.tasks, (config, executor.trace), None)
            .await
    }
}

/// When a task's execution is given up.
fn ends_at(task: &Record, config: &Config) -> atf_domain::Time {
    match task.action().and(task.progress.first_sent_at) {
        Some(sent) => sent + seconds(task.rules(config).reconcile_seconds),
        None => task.expires_at,
    }
}

/// The first task has depth 1, so a task's depth is the number of its requesters.
fn check_chain(config: &Config, requesters: &[String], message: &Message) -> Result<()> {
    let recipient = fold(message.recipient_id.as_deref().unwrap_or_default());
    if requesters.iter().any(|agent| fold(agent) == recipient) {
        Err(Failure::forbidden(
            "It would loop: its recipient is already in the chain.",
        ))
    } else if requesters.len() > config.connector.max_depth {
        Err(Failure::forbidden(format!(
            "It is deeper than the limit of {}.",
            config.connector.max_depth
        )))
    } else {
        Ok(())
    }
}
