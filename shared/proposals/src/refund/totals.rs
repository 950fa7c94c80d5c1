//! The running totals on which an automatic approval rests. Only the step that signs one can reach
//! their table. A refund is counted before it is sent, and stays counted unless the gateway says
//! that it failed. One that a person has approved counts for its customer, and not for its agent.

use super::terms::{Terms, Usage};
use crate::task::accounts::{AgentAccount, CustomerAccount};
use atf_domain::{Failure, Time};
use atf_engine::{Held, State};
use atf_platform::store::{Commit, Key, Store, Write};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// One task's part in the totals. It makes counting and uncounting safe to repeat.
#[derive(Clone, Serialize, Deserialize)]
pub struct Debit {
    digest: String,
    at: Time,
    usage: Usage,
    reversed: bool,
    #[serde(default)]
    by_person: bool,
}

/// The tasks that were sent for an order's payment.
#[derive(Default, Serialize, Deserialize)]
pub struct SentForOrder(BTreeSet<String>);

struct Documents {
    debit: Held<Option<Debit>>,
    order: Held<SentForOrder>,
    customer: Held<CustomerAccount>,
    agent: Held<AgentAccount>,
}

impl Documents {
    async fn of(store: &dyn Store, task: &State, terms: &Terms) -> Result<Self, Failure> {
        let (debit, order, customer, agent) = futures::try_join!(
            Held::<Option<Debit>>::read(store, Key::single(&task.id)),
            Held::read(
                store,
                Key::single(format!(
                    "order#{}#{}",
                    terms.payment.order, terms.payment.id
                ))
            ),
            CustomerAccount::of(store, &task.origin),
            AgentAccount::of(store, &task.origin),
        )?;
        if debit
            .as_ref()
            .is_some_and(|debit| debit.digest != task.digest)
        {
            return Err(Failure::bug(format!(
                "{} was counted with other content",
                task.id
            )));
        }
        Ok(Self {
            debit,
            order,
            customer,
            agent,
        })
    }

    async fn commit(&self, store: &dyn Store) -> Result<bool, Failure> {
        let writes: [Write; 4] = [
            self.debit.write()?,
            self.order.write()?,
            self.customer.write()?,
            self.agent.write()?,
        ];
        Ok(store.commit(writes.into()).await? == Commit::Done)
    }
}

/// Counts a refund once, unless `objection` has one to the totals that it makes. `None` if another
/// writer came first.
pub(super) async fn count(
    store: &dyn Store,
    task: &State,
    terms: &Terms,
    now: Time,
    objection: impl Fn(Usage) -> Option<&'static str>,
) -> Result<Option<Result<(), &'static str>>, Failure> {
    let mut documents = Documents::of(store, task, terms).await?;
    if let Some(debit) = documents.debit.as_ref().filter(|debit| !debit.reversed) {
        return Ok(Some(objection(debit.usage).map_or(Ok(()), Err)));
    }
    let by_person = task.decision.as_ref().is_some_and(|it| it.by.is_some());
    let usage = Usage {
        repeat: !documents.order.0.is_empty(),
        customer: documents.customer.refunded.add(terms.amount, now),
        agent: match by_person {
            true => documents.agent.refunded.with(terms.amount, now),
            false => documents.agent.refunded.add(terms.amount, now),
        },
    };
    if let Some(why) = objection(usage) {
        return Ok(Some(Err(why)));
    }
    documents.order.0.insert(task.id.clone());
    *documents.debit = Some(Debit {
        digest: task.digest.clone(),
        at: now,
        usage,
        reversed: false,
        by_person,
    });
    Ok(documents.commit(store).await?.then_some(Ok(())))
}

/// Takes a refund out of the totals. `None` if another writer came first.
pub(super) async fn uncount(
    store: &dyn Store,
    task: &State,
    terms: &Terms,
) -> Result<Option<()>, Failure> {
    let mut documents = Documents::of(store, task, terms).await?;
    let Some(debit) = documents.debit.as_mut().filter(|debit| !debit.reversed) else {
        return Ok(Some(()));
    };
    debit.reversed = true;
    documents
        .customer
        .refunded
        .take_back(terms.amount, debit.at);
    if !debit.by_person {
        documents.agent.refunded.take_back(terms.amount, debit.at);
    }
    documents.order.0.remove(&task.id);
    Ok(documents.commit(store).await?.then_some(()))
}
