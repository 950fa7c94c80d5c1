//! What has been reserved and repaid. These documents change only in the transaction that creates
//! or ends a task, so a reservation can be neither lost nor released twice.

use crate::task::{Reservation, Task, TaskStatus};
use crate::{Kind, Origin, Phase, Record};
use atf_domain::refund::Refund;
use atf_domain::{Currency, Decimal, Failure, Id, Money, Time};
use atf_platform::store::{self, Key, Store, Write};
use futures::future::try_join_all;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Deref, DerefMut};

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

/// A document as it was read, to be changed and written back.
pub struct Held<T> {
    key: Key,
    version: u64,
    value: T,
}

impl<T: Default + Serialize + DeserializeOwned> Held<T> {
    pub(crate) async fn read(store: &dyn Store, key: Key) -> Result<Self, Failure> {
        let (value, version) = store::load(store, &key).await?;
        Ok(Self {
            key,
            version,
            value: value.unwrap_or_default(),
        })
    }

    pub fn write(&self) -> Result<Write, Failure> {
        Write::put(self.key.clone(), self.version, &self.value)
    }
}

impl<T> Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Held<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

/// Why every later refund of an order needs a person, however small.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "camelCase")]
pub enum Precedent {
    #[strum(to_string = "A supervisor has rejected an earlier refund of this order.")]
    Rejected,
    #[strum(to_string = "An operator has dealt with an earlier refund of this order by hand.")]
    SettledByHand,
}

/// One payment's refunds through the connector.
#[derive(Default, Serialize, Deserialize)]
pub struct Ledger {
    /// The one task that may still move money.
    pub open: Option<String>,
    pub settled: Vec<Refund>,
    /// Refunds that operators made by hand, of this payment or of another for the same order.
    #[serde(default)]
    pub by_hand: Vec<Refund>,
    /// By order.
    #[serde(default)]
    pub precedents: BTreeMap<String, BTreeSet<Precedent>>,
}

impl Ledger {
    pub async fn of(store: &dyn Store, payment: &Id) -> Result<Held<Self>, Failure> {
        Held::read(store, Key::single(format!("ledger#{payment}"))).await
    }

    /// Format 1 did not keep the payments of a refund by hand, and reserved its order instead.
    pub async fn of_order(store: &dyn Store, task: &Task) -> Result<Held<Self>, Failure> {
        Held::read(
            store,
            Key::single(format!("ledger#order#{}", task.argument("order_id"))),
        )
        .await
    }

    /// Those that a refund reserves.
    pub async fn of_task(store: &dyn Store, task: &Task) -> Result<Vec<Held<Self>>, Failure> {
        match task.payments().as_slice() {
            [] => Ok(vec![Self::of_order(store, task).await?]),
            payments => try_join_all(payments.iter().map(|it| Self::of(store, &it.id))).await,
        }
    }

    pub fn has(&self, refund: &Id) -> bool {
        self.settled
            .iter()
            .chain(&self.by_hand)
            .any(|ours| ours.id == *refund)
    }

    /// Takes note of how a task has ended. It is safe to repeat.
    fn enter(&mut self, task: &Record<Task>) {
        let is_by_hand = task.content.terms.is_none();
        match task
            .progress
            .refund
            .clone()
            .filter(|refund| !self.has(&refund.id))
        {
            Some(refund) if is_by_hand => self.by_hand.push(refund),
            refund => self.settled.extend(refund),
        }
        let precedent = if task.decision.as_ref().is_some_and(|it| !it.approves()) {
            Precedent::Rejected
        } else if is_by_hand || task.settled_elsewhere {
            // Whatever they report, an operator may have made a refund that was theirs to make.
            Precedent::SettledByHand
        } else {
            return;
        };
        let order = task.content.argument("order_id").to_owned();
        self.precedents.entry(order).or_default().insert(precedent);
    }

    pub fn reserve(&mut self, task: &str) -> Result<(), Failure> {
        match self.open.replace(task.into()) {
            None => Ok(()),
            Some(_) => Err(Failure::conflict(
                "Another refund of this payment is still open. Wait for it to end.",
            )),
        }
    }
}

/// Amounts over a rolling window, in slots. The oldest slot counts whole, so it may over-count.
#[derive(Default, Serialize, Deserialize)]
pub struct Totals<const WINDOW: i64, const SLOT: i64>(BTreeMap<Currency, BTreeMap<i64, Decimal>>);

impl<const WINDOW: i64, const SLOT: i64> Totals<WINDOW, SLOT> {
    /// What the total would be with this amount.
    pub fn with(&self, money: Money, at: Time) -> Money {
        Self(self.0.clone()).add(money, at)
    }

    /// Adds an amount, and gives the total with it.
    pub fn add(&mut self, money: Money, at: Time) -> Money {
        let slots = self.0.entry(money.currency()).or_default();
        slots.retain(|slot, _| (slot + 1) * SLOT > at.timestamp() - WINDOW);
        *slots.entry(at.timestamp() / SLOT).or_default() += money.amount();
        money.with(slots.values().sum())
    }

    fn recount(&mut self, was_counted: bool, is_counted: bool, money: Money, task: &Record<Task>) {
        match (was_counted, is_counted) {
            (true, false) => self.take_back(money, task.created_at),
            (false, true) => drop(self.add(money, task.moved_at)),
            _ => {}
        }
    }

    pub(crate) fn take_back(&mut self, money: Money, added_at: Time) {
        let slots = self.0.entry(money.currency()).or_default();
        slots
            .entry(added_at.timestamp() / SLOT)
            .and_modify(|total| *total -= money.amount());
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct CustomerAccount {
    pub refunded: Totals<{ 30 * DAY }, DAY>,
}

impl CustomerAccount {
    pub async fn of(store: &dyn Store, origin: &Origin) -> Result<Held<Self>, Failure> {
        Held::read(store, Key::single(format!("customer#{}", origin.customer))).await
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct AgentAccount {
    pub refunded: Totals<DAY, HOUR>,
    pub unfinished: BTreeSet<String>,
}

impl AgentAccount {
    pub async fn of(store: &dyn Store, origin: &Origin) -> Result<Held<Self>, Failure> {
        Held::read(store, Key::single(format!("agent#{}", origin.agent))).await
    }
}

/// The tasks that one agent has opened for one customer. Those that have ended are pruned when the
/// next is opened.
#[derive(Default, Serialize, Deserialize)]
pub struct CustomerTasks(pub BTreeSet<String>);

impl CustomerTasks {
    pub async fn of(store: &dyn Store, origin: &Origin) -> Result<Held<Self>, Failure> {
        let key = Key::new(
            format!("tasks#{}", origin.customer),
            format!("agent#{}", origin.agent),
        );
        Held::read(store, key).await
    }
}

/// The running totals that hold a refund.
#[derive(Clone, Copy, PartialEq)]
struct CountedIn {
    customer: bool,
    agent: bool,
}

/// What is put to a person uses up nothing while it waits, and never the agent's total, which all
/// customers share.
fn counted_in(reservation: Reservation, referred: bool) -> CountedIn {
    let live = reservation != Reservation::Released;
    CountedIn {
        customer: live && (!referred || reservation == Reservation::Spent),
        agent: live && !referred,
    }
}

/// The bookkeeping that a task's present status calls for and has not had.
pub(crate) async fn settle(
    store: &dyn Store,
    task: &mut Record<Task>,
) -> Result<Vec<Write>, Failure> {
    use Reservation::{Held, InDoubt, Released, Spent};
    let before = task.progress.reservation;
    let completed = Task::outcome(task.status()) == TaskStatus::Completed;
    let after = match before {
        Held | InDoubt | Released if completed => Spent,
        Held if task.phase() == Phase::Ended => Released,
        unchanged => unchanged,
    };
    // A task without side effects has nothing for an operator to resolve.
    let over = task.phase() == Phase::Ended
        || (task.phase() == Phase::Review && !task.content.moves_money());
    let is_settling = after != before || (over && task.progress.counted) || task.settled_elsewhere;
    let is_being_referred =
        task.status() == TaskStatus::AwaitingApproval && !task.progress.referred;
    if !is_settling && !is_being_referred {
        return Ok(Vec::new());
    }

    let mut agent = AgentAccount::of(store, task.origin()).await?;
    let mut writes = Vec::new();
    let was = counted_in(before, task.progress.referred);
    task.progress.referred |= is_being_referred;
    let is = counted_in(after, task.progress.referred);
    if let Some(terms) = task.content.terms.as_ref().filter(|_| was != is) {
        let mut customer = CustomerAccount::of(store, task.origin()).await?;
        (customer.refunded).recount(was.customer, is.customer, terms.amount, task);
        (agent.refunded).recount(was.agent, is.agent, terms.amount, task);
        writes.push(customer.write()?);
    }
    if !is_settling {
        writes.push(agent.write()?);
        return Ok(writes);
    }
    agent.unfinished.remove(&task.id);
    if task.content.moves_money() {
        for mut ledger in Ledger::of_task(store, &task.content).await? {
            ledger
                .open
                .take_if(|open| *open == task.id && after != InDoubt);
            ledger.enter(task);
            writes.push(ledger.write()?);
        }
    }
    writes.push(agent.write()?);
    task.progress.reservation = after;
    task.progress.counted = false;
    Ok(writes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use chrono::TimeDelta;

    fn euros(amount: i64) -> Money {
        Money::new(amount.into(), "EUR".parse().unwrap())
    }

    #[test]
    fn a_total_forgets_nothing_inside_its_window() {
        let start: Time = "2026-03-01T10:59:00Z".parse().unwrap();
        let mut totals = Totals::<DAY, HOUR>::default();
        totals.add(euros(40), start);
        assert_eq!(
            totals.add(euros(1), start + TimeDelta::hours(24)),
            euros(41)
        );
        assert_eq!(totals.add(euros(1), start + TimeDelta::hours(25)), euros(2));
    }

    #[test]
    fn taking_back_a_forgotten_amount_frees_nothing_else() {
        let start: Time = "2026-03-01T10:00:00Z".parse().unwrap();
        let later = start + TimeDelta::days(3);
        let mut totals = Totals::<DAY, HOUR>::default();
        totals.add(euros(40), start);
        totals.add(euros(10), later);
        totals.take_back(euros(40), start);
        assert_eq!(totals.add(euros(0), later), euros(10));
    }
}
