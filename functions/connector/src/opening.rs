//! Opening a task. The task, its idempotency key, its reservation and the running totals are
//! committed together or not at all.

use crate::basis::Basis;
use crate::reservation::{Reserving, above_ceiling};
use atf_domain::config::Config;
use atf_domain::{Failure, Origin, Time};
use atf_platform::clock::seconds;
use atf_platform::crypto::{canonical, key_of};
use atf_platform::store::{self, Key, Store, Write};
use atf_proposals::ledger::{AgentAccount, CustomerTasks};
use atf_proposals::task::{Reservation, Task, TaskStatus};
use atf_proposals::{Book, Kind, Receipt, Record};

/// A request that has passed admission and the contract.
pub struct Requisition {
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

impl Requisition {
    fn key(&self) -> Key {
        let Origin {
            agent, customer, ..
        } = &self.task.origin;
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
        let key = alias_key(&self.task.origin, &self.task.alias);
        let (_, version) = store::load::<String>(store, &key).await?;
        Write::put(key, version, &id)
    }

    /// The task that this key has already opened.
    pub async fn earlier(&self, book: &Book<Task>) -> Result<Option<Record<Task>>, Failure> {
        let (Some(receipt), _) = store::load::<Receipt>(&*book.store, &self.key()).await? else {
            return Ok(None);
        };
        if receipt.fingerprint != self.fingerprint()? {
            return Err(Failure::conflict(
                "This idempotency key was used for another task. Use a new key.",
            ));
        }
        let task = book.get(&receipt.id).await?;
        if task.content.alias != self.task.alias {
            book.store
                .commit(vec![self.alias(&*book.store, &task.id).await?])
                .await?;
        }
        Ok(Some(task))
    }

    pub async fn open(
        &self,
        book: &Book<Task>,
        config: &Config,
        basis: &Basis,
    ) -> Result<Record<Task>, Failure> {
        book.until_committed(async || {
            let attempt = self.attempt(book, config, basis).await;
            // A duplicate that won the race looks like a rival until its key is read.
            match attempt {
                Ok(Some(task)) => Ok(Some(task)),
                lost => self
                    .earlier(book)
                    .await?
                    .map_or(lost, |task| Ok(Some(task))),
            }
        })
        .await
    }

    async fn attempt(
        &self,
        book: &Book<Task>,
        config: &Config,
        basis: &Basis,
    ) -> Result<Option<Record<Task>>, Failure> {
        let (store, now, origin) = (&*book.store, book.now(), &self.task.origin);
        let (id, mut content) = (Record::<Task>::new_id(), self.task.clone());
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

        let ceiling = &limits.refund_ceiling;
        let mut reserving = Reserving {
            store,
            id: &id,
            now,
            ceiling,
            rules: &config.refunds,
            agent: &mut agent,
            writes: &mut writes,
        };
        match basis {
            Basis::NoMoney | Basis::Refused(_) => {}
            Basis::ByHand {
                unclear,
                refunds,
                amount,
            } => {
                content.by_hand = Some(
                    reserving
                        .by_hand(&content, unclear, refunds.as_ref(), *amount)
                        .await?,
                );
            }
            Basis::Paid {
                paid,
                refunds,
                amount,
            } => {
                content.terms = Some(reserving.terms(&content, paid, refunds, *amount).await?);
            }
        }
        let unfinished = !matches!(basis, Basis::Refused(_));
        if unfinished {
            agent.unfinished.insert(id.clone());
            share.0.insert(id.clone());
            writes.extend([agent.write()?, share.write()?]);
        }
        if let Some(parent) = content.ancestors.last() {
            writes = adopt(book, config, parent, writes).await?;
        }

        let terms = content.terms.clone();
        let mut task = Record::new(id, content, TaskStatus::Accepted, now, self.expires_at)?;
        task.progress.counted = unfinished;
        let turn = match basis {
            Basis::NoMoney => None,
            Basis::Refused(why) => Some((TaskStatus::Rejected, *why)),
            Basis::ByHand { unclear, .. } => Some((TaskStatus::Escalated, unclear.why.as_str())),
            Basis::Paid { .. } => {
                task.progress.reservation = Reservation::Held;
                let why = terms
                    .as_ref()
                    .and_then(|terms| terms.needs_person(&config.refunds));
                if why.is_some() {
                    task.content.check_approvable(config)?;
                    task.progress.referred = true;
                }
                why.map(|why| (TaskStatus::AwaitingApproval, why))
            }
        };
        if let Some((to, why)) = turn {
            task.move_to(to, "connector", Some(why), now)?;
        }
        Ok(book.save(&mut task, writes).await?.then_some(task))
    }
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
    book: &Book<Task>,
    config: &Config,
    parent: &str,
    writes: Vec<Write>,
) -> Result<Vec<Write>, Failure> {
    let mut parent = book.get(parent).await?;
    parent.progress.children += 1;
    if parent.status() != TaskStatus::Executing
        || parent.progress.children > config.connector.max_children
    {
        return Err(Failure::forbidden(
            "The parent task has ended, or has too many children.",
        ));
    }
    book.writes(&mut parent, writes).await
}

/// When a task's execution is given up.
pub(crate) fn ends_at(task: &Record<Task>, config: &Config) -> Time {
    match task
        .progress
        .first_sent_at
        .filter(|_| task.content.moves_money())
    {
        Some(sent) => sent + seconds(config.refunds.settle_seconds),
        None => task.expires_at,
    }
}
