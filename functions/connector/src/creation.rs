//! Creating a task. The task, its idempotency key, its reservation and the running totals are
//! committed together or not at all.

use atf_domain::config::Config;
use atf_domain::{Failure, Origin, Time};
use atf_engine::{Content, Reader, Receipt, Record, Repository, State, Status, until_committed};
use atf_platform::crypto::{canonical, key_of};
use atf_platform::store::{self, Key, Store, Write};
use atf_proposals::question::{self, Question, delegated, delegated_mut};
use atf_proposals::refund::{self, Basis, KIND, Reserving, above_ceiling};
use atf_proposals::task::Task;
use atf_proposals::task::accounts::{AgentAccount, CustomerTasks};
use serde::Serialize;

/// A request that has passed admission and the contract.
pub struct NewTask {
    pub origin: Origin,
    pub task: Task,
    pub idempotency_key: String,
    pub expires_at: Time,
}

/// Where a requester's own name for a task leads.
pub(crate) fn alias_key(origin: &Origin, alias: &str) -> Key {
    Key::single(format!(
        "alias#{}",
        key_of(&[&origin.agent, origin.customer.as_str(), alias])
    ))
}

impl NewTask {
    fn key(&self) -> Key {
        let Origin {
            agent, customer, ..
        } = &self.origin;
        Key::single(format!(
            "key#{}",
            key_of(&[agent, customer.as_str(), &self.idempotency_key])
        ))
    }

    /// Message ids and the deadline are left out: a retry has new ones.
    fn fingerprint(&self) -> Result<String, Failure> {
        let Task {
            intent,
            arguments,
            ancestors,
            ..
        } = &self.task;
        Ok(key_of(&[&canonical(&(intent, arguments, ancestors))?]))
    }

    async fn alias(&self, store: &dyn Store, id: &str) -> Result<Write, Failure> {
        let key = alias_key(&self.origin, &self.task.alias);
        let (_, version) = store::load::<String>(store, &key).await?;
        Write::put(key, version, &id)
    }

    /// The task that this key has already opened.
    pub async fn earlier(&self, tasks: &Repository) -> Result<Option<Record>, Failure> {
        let store = tasks.store(&KIND)?;
        let (Some(receipt), _) = store::load::<Receipt>(store, &self.key()).await? else {
            return Ok(None);
        };
        if receipt.fingerprint != self.fingerprint()? {
            return Err(Failure::conflict(
                "This idempotency key was used for another task. Use a new key.",
            ));
        }
        let task = tasks.get(&receipt.id).await?;
        if delegated(&task)?.alias != self.task.alias {
            store
                .commit(vec![self.alias(store, &task.id).await?])
                .await?;
        }
        Ok(Some(task))
    }

    /// With a basis it is a refund, and without one a question.
    pub async fn create(
        &self,
        tasks: &Repository,
        config: &Config,
        basis: Option<&Basis>,
    ) -> Result<Record, Failure> {
        until_committed(&*tasks.clock, async || {
            // A duplicate that won the race looks like a rival until its key is read.
            match self.attempt(tasks, config, basis).await {
                Ok(Some(task)) => Ok(Some(task)),
                lost => (self.earlier(tasks).await?).map_or(lost, |task| Ok(Some(task))),
            }
        })
        .await
    }

    async fn attempt(
        &self,
        tasks: &Repository,
        config: &Config,
        basis: Option<&Basis>,
    ) -> Result<Option<Record>, Failure> {
        let (store, now, origin) = (tasks.store(&KIND)?, tasks.now(), &self.origin);
        let (id, mut task) = (KIND.new_id(), self.task.clone());
        let limits = config.agents.get(&origin.agent).ok_or_else(above_ceiling)?;
        let receipt = Receipt {
            id: id.clone(),
            fingerprint: self.fingerprint()?,
        };
        let mut writes = vec![
            Write::put(self.key(), store::ABSENT, &receipt)?,
            self.alias(store, &id).await?,
        ];

        let mut agent = AgentAccount::of(store, origin).await?;
        let mut share = CustomerTasks::of(store, origin).await?;
        share.0.retain(|task| agent.unfinished.contains(task));
        check_room(limits.max_unfinished_tasks, &agent, &share)?;

        let is_unfinished = !matches!(basis, Some(Basis::Refused(_)));
        task.dispatch.counted = is_unfinished;
        let state = (id.as_str(), self, now);
        let mut record = match basis {
            None => new(question::READER, &Question(task), state)?,
            Some(basis) => {
                let mut reserving = Reserving {
                    store,
                    id: &id,
                    origin,
                    now,
                    ceiling: &limits.refund_ceiling,
                    rules: &config.refunds,
                    agent: &mut agent,
                    writes: &mut writes,
                };
                let (refund, turn) = reserving.refund(task, basis).await?;
                let mut record = new(refund::READER, &refund, state)?;
                if let Some((to, why)) = turn {
                    record.move_to(to, "connector", Some(&why), now)?;
                }
                record
            }
        };
        if record.status() == Status::Waiting {
            record.check_approvable(config)?;
        }
        if is_unfinished {
            agent.unfinished.insert(id.clone());
            share.0.insert(id);
            writes.extend([agent.write()?, share.write()?]);
        }
        if let Some(parent) = self.task.ancestors.last() {
            writes = adopt(tasks, config, parent, writes).await?;
        }
        Ok(tasks.save(&mut record, writes).await?.then_some(record))
    }
}

fn new(
    reader: Reader,
    content: &(impl Content + Serialize),
    (id, task, now): (&str, &NewTask, Time),
) -> Result<Record, Failure> {
    let times = (now, task.expires_at);
    let mut state = State::new(
        reader.kind,
        id.into(),
        &task.origin,
        content,
        Status::Approved,
        times,
    )?;
    content.write_progress(&mut state.progress);
    reader.record(state)
}

/// No customer holds more than a quarter of an agent's unfinished tasks, or one if that is more.
fn check_room(cap: usize, agent: &AgentAccount, share: &CustomerTasks) -> Result<(), Failure> {
    let limits = [
        ("agent", agent.unfinished.len(), cap),
        ("customer", share.0.len(), (cap / 4).max(1)),
    ];
    match limits.into_iter().find(|(_, held, limit)| held >= limit) {
        Some((who, _, limit)) => {
            let message = format!("This {who} has reached the limit of {limit} unfinished tasks.");
            Err(Failure::unavailable(message, 30).with_status(429))
        }
        None => Ok(()),
    }
}

/// Counts a child on its parent in the creating transaction, so the parent is live at that moment.
async fn adopt(
    tasks: &Repository,
    config: &Config,
    parent: &str,
    writes: Vec<Write>,
) -> Result<Vec<Write>, Failure> {
    let mut parent = tasks.get(parent).await?;
    let children = &mut delegated_mut(&mut parent)?.0.task_mut().dispatch.children;
    *children += 1;
    if *children > config.connector.max_children || parent.status() != Status::Sending {
        return Err(Failure::forbidden(
            "The parent task has ended, or has too many children.",
        ));
    }
    tasks.writes(&mut parent, writes).await
}
