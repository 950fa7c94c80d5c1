//! Payments and refunds as the gateway reports them, and how much of an order can still be repaid.

use crate::dates::Moment;
use crate::states::PaymentStatus;
use crate::{Decimal, Id, Money, Time};
use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// How a task's id begins, and so the `correlatorId` of each refund that the facade has made.
pub const TASK_PREFIX: &str = "rf-";
pub const TOO_OLD: &str = "The payment is too old to refund.";

/// A payment, seen from one of the orders that it paid for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Payment {
    pub id: Id,
    pub order: Id,
    pub account: Id,
    pub method: Option<Id>,
    pub status: PaymentStatus,
    pub paid_at: Option<Time>,
    pub total: Money,
    /// The order's part of the total. `None` if the payment does not say.
    pub share: Option<Money>,
}

/// As much of a payment as it takes to look for its refunds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PaymentRef {
    pub id: Id,
    pub order: Id,
    pub account: Option<Id>,
    pub paid_at: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refund {
    pub id: Id,
    pub status: PaymentStatus,
    pub amount: Money,
    /// The task that it says it was made for.
    pub task: Option<String>,
    /// The order that it says it repays.
    pub order: Option<Id>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub made: Option<Moment>,
}

impl Refund {
    pub fn is_for(&self, task: &str) -> bool {
        self.task.as_deref() == Some(task)
    }

    /// It does unless the gateway says that it failed, or it names another order.
    pub fn counts_against(&self, order: &Id) -> bool {
        self.status != PaymentStatus::Failed && self.order.as_ref().is_none_or(|it| it == order)
    }
}

/// A refund that does not say which payment it repays, and that nothing rules out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UnlinkedRefund {
    pub id: Id,
    pub status: PaymentStatus,
    pub amount: Option<Money>,
    pub task: Option<String>,
    pub made: Option<Moment>,
}

impl UnlinkedRefund {
    /// As a refund of the payment, once something else has shown that it is one.
    pub fn linked(&self) -> Option<Refund> {
        Some(Refund {
            id: self.id.clone(),
            status: self.status,
            amount: self.amount?,
            task: self.task.clone(),
            order: None,
            made: self.made,
        })
    }
}

/// All that has gone back on a payment, or may have.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Repayments {
    pub linked: Vec<Refund>,
    pub unlinked: Vec<UnlinkedRefund>,
}

impl Repayments {
    pub fn add(&mut self, refund: Refund) {
        self.unlinked.retain(|other| other.id != refund.id);
        if self.linked.iter().all(|other| other.id != refund.id) {
            self.linked.push(refund);
        }
    }

    pub fn add_unlinked(&mut self, refund: UnlinkedRefund) {
        let mut ids = self
            .linked
            .iter()
            .map(|it| &it.id)
            .chain(self.unlinked.iter().map(|it| &it.id));
        if ids.all(|id| *id != refund.id) {
            self.unlinked.push(refund);
        }
    }

    /// With refunds that are known to be this payment's, however the gateway lists them.
    pub fn including(mut self, known: &[Refund]) -> Self {
        known.iter().for_each(|refund| self.add(refund.clone()));
        self
    }

    /// The payment's refunds that name this task, failed ones included.
    pub fn of_task(&self, task: &str) -> impl Iterator<Item = &Refund> {
        self.linked.iter().filter(move |refund| refund.is_for(task))
    }

    /// Those that have not failed.
    pub fn live_ids(&self) -> BTreeSet<Id> {
        let live = self
            .linked
            .iter()
            .filter(|r| r.status != PaymentStatus::Failed);
        let unlinked = self.unlinked.iter().map(|refund| &refund.id);
        live.map(|refund| &refund.id)
            .chain(unlinked)
            .cloned()
            .collect()
    }
}

impl Payment {
    pub fn reference(&self) -> PaymentRef {
        PaymentRef {
            id: self.id.clone(),
            order: self.order.clone(),
            account: Some(self.account.clone()),
            paid_at: self.paid_at,
        }
    }

    pub fn is_older_than(&self, days: u32, now: Time) -> bool {
        self.turns(days).is_some_and(|at| now > at)
    }

    /// When it is so many days old.
    pub fn turns(&self, days: u32) -> Option<Time> {
        (self.paid_at?).checked_add_signed(TimeDelta::days(days.into()))
    }

    /// The refunds that count against this order.
    pub fn earlier<'a>(&self, refunds: &'a [Refund]) -> impl Iterator<Item = &'a Refund> {
        refunds
            .iter()
            .filter(|refund| refund.counts_against(&self.order))
    }

    /// Whether more has gone back than the order's share, or than the whole payment.
    pub fn is_overdrawn(&self, refunds: &[Refund]) -> bool {
        let share = self.share.map_or(Decimal::ZERO, Money::amount);
        self.repaid(refunds).amount() > share || self.sum(refunds.iter()) > self.total.amount()
    }

    /// What has been or may yet be repaid on this order.
    pub fn repaid(&self, refunds: &[Refund]) -> Money {
        self.total.with(self.sum(self.earlier(refunds)))
    }

    /// What is left of both the order's share and the whole payment.
    pub fn remaining(&self, refunds: &[Refund]) -> Money {
        let share = self.share.map_or(Decimal::ZERO, Money::amount);
        let of_share = share - self.repaid(refunds).amount();
        let of_total = self.total.amount() - self.sum(refunds.iter());
        self.total.with(of_share.min(of_total).max(Decimal::ZERO))
    }

    /// A refund in another currency cannot be subtracted, so it counts as the whole payment.
    fn sum<'a>(&self, refunds: impl Iterator<Item = &'a Refund>) -> Decimal {
        let live = refunds.filter(|refund| refund.status != PaymentStatus::Failed);
        let comparable = |refund: &Refund| refund.amount.currency() == self.total.currency();
        live.map(|r| {
            if comparable(r) { r.amount } else { self.total }
                .amount()
                .abs()
        })
        .sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn euros(amount: i64) -> Money {
        Money::new(amount.into(), "EUR".parse().unwrap())
    }

    fn payment(share: Option<i64>) -> Payment {
        let id = |id: &str| id.parse().unwrap();
        Payment {
            id: id("pay"),
            order: id("a"),
            account: id("account"),
            method: None,
            status: PaymentStatus::Done,
            paid_at: None,
            total: euros(100),
            share: share.map(euros),
        }
    }

    fn refund(amount: i64, status: PaymentStatus, order: Option<&str>) -> Refund {
        let order = order.map(|order| order.parse().unwrap());
        Refund {
            id: "r".parse().unwrap(),
            status,
            amount: euros(amount),
            task: None,
            order,
            made: None,
        }
    }

    #[test]
    fn an_order_is_capped_by_its_share_and_by_what_is_left_of_the_payment() {
        let (done, payment) = (PaymentStatus::Done, payment(Some(40)));
        assert_eq!(payment.remaining(&[refund(10, done, None)]), euros(30));
        assert_eq!(payment.remaining(&[refund(50, done, Some("b"))]), euros(40));
        assert_eq!(payment.remaining(&[refund(90, done, Some("b"))]), euros(10));
    }

    #[test]
    fn only_a_failed_refund_leaves_the_money_free() {
        let payment = payment(Some(100));
        assert_eq!(
            payment.remaining(&[refund(60, PaymentStatus::Failed, None)]),
            euros(100)
        );
        assert_eq!(
            payment.remaining(&[refund(60, PaymentStatus::Pending, None)]),
            euros(40)
        );
        assert_eq!(
            payment.remaining(&[refund(60, PaymentStatus::Unknown, None)]),
            euros(40)
        );
    }

    #[test]
    fn a_known_refund_counts_once_whether_it_is_listed_unlinked_or_not_at_all() {
        let ours = refund(10, PaymentStatus::Done, None);
        let unlinked = UnlinkedRefund {
            id: ours.id.clone(),
            status: ours.status,
            amount: None,
            task: None,
            made: None,
        };
        let known = Repayments {
            linked: vec![ours],
            unlinked: Vec::new(),
        };
        let vague = Repayments {
            linked: Vec::new(),
            unlinked: vec![unlinked],
        };
        for listed in [known.clone(), vague, Repayments::default()] {
            assert_eq!(listed.including(&known.linked), known);
        }
    }
}
