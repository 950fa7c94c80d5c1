//! What a refund stores.

use super::terms::{Baseline, ByHand, Terms};
use crate::task::{Task, TaskStatus};
use atf_domain::config::{Config, PROCESS_REFUND};
use atf_domain::refund::{self, PaymentRef, TASK_PREFIX};
use atf_domain::{Id, Money, Time, UpstreamText};
use atf_engine::{Kind, Rules, State};
use atf_platform::{Metric, Table, clock::seconds, control::Switch, workflow::Machine};
use atf_upstream::tmf::orders::Order;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// How long money stays reserved after a failure that the gateway has not confirmed. It is longer
/// than the refund agent runs.
pub const DOUBT_SECONDS: u32 = 60;

pub const KIND: Kind = Kind {
    name: "refund",
    prefix: TASK_PREFIX,
    reference: "refundId",
    recognizes: |content| content.get("intent").is_some_and(|it| it == PROCESS_REFUND),
    tool: "request_refund",
    table: Table::Tasks,
    workflow: Machine::Refund,
    switch: Switch::Refunds,
    alarm: Metric::Escalations,
    status_name: |status| TaskStatus::from(status).into(),
    rules: |config| Rules {
        approvers: Some(&config.refunds.approvers),
        automatic: true,
        // Its page shows the automatic limits at work, and other people's refunds.
        is_shown_to_user: false,
        expiry_seconds: config.refunds.expiry_seconds,
        approval_seconds: config.refunds.approval_seconds,
        reconcile_seconds: config.refunds.settle_seconds,
    },
    per_tool: None,
};

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Refund {
    #[serde(flatten)]
    pub task: Task,
    pub terms: Option<Terms>,
    /// In place of terms, for a refund that only a person can make.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by_hand: Option<ByHand>,
    /// Format 1 did not keep it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sale: Option<Sale>,
    #[serde(skip)]
    pub settlement: Settlement,
}

/// What the money was paid for, for the approver and the policies. None of it is sent.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sale {
    /// The first items of the order that have a name.
    pub items: Vec<UpstreamText>,
    /// Whether the order has, or may have, other items.
    pub has_more: bool,
    pub ordered_at: Option<Time>,
    pub paid_by: Option<UpstreamText>,
    /// For policies. `None` unless every item names its offer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offers: Option<BTreeSet<Id>>,
}

impl Sale {
    pub(super) fn of(order: &Order, paid_by: Option<UpstreamText>) -> Self {
        const KEPT: usize = 10;
        let names = order.items.iter().filter_map(|item| item.name.clone());
        let items: Vec<_> = names.take(KEPT).collect();
        Self {
            has_more: !order.is_whole || items.len() < order.items.len(),
            items,
            ordered_at: order.placed.map(|at| at.to_utc()),
            paid_by,
            offers: order.offers(),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Settlement {
    /// A result came after the task had come to rest, and is not yet checked.
    pub late_report: bool,
    pub reservation: Reservation,
    /// It has been put to a person, and so is not in the running totals of automatic refunds.
    pub referred: bool,
    /// As the gateway has it.
    pub refund: Option<refund::Refund>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reservation {
    #[default]
    None,
    Held,
    /// Somebody says that nothing was paid, and the gateway may not have caught up.
    InDoubt,
    Released,
    Spent,
}

impl Refund {
    /// What it would refund, if that is known.
    pub fn amount(&self) -> Option<Money> {
        let by_hand = || self.by_hand.as_ref()?.amount;
        self.terms
            .as_ref()
            .map(|terms| terms.amount)
            .or_else(by_hand)
    }

    /// The payments that it would refund.
    pub fn payments(&self) -> Vec<PaymentRef> {
        let by_hand = self.by_hand.iter().flat_map(|it| it.payments.clone());
        self.terms
            .iter()
            .map(|terms| terms.payment.reference())
            .chain(by_hand)
            .collect()
    }

    pub fn order(&self) -> &str {
        self.task.argument("order_id")
    }

    pub(super) fn baseline<'a>(&'a self, request: &'a State) -> Baseline<'a> {
        let known = match (&self.terms, &self.by_hand) {
            (Some(terms), _) => terms.known.as_ref(),
            (None, by_hand) => by_hand.as_ref().and_then(|by_hand| by_hand.known.as_ref()),
        };
        Baseline {
            task: &request.id,
            asked_at: request.created_at,
            known,
        }
    }
}

pub(super) fn time_in_doubt(config: &Config) -> chrono::TimeDelta {
    seconds(DOUBT_SECONDS.min(config.refunds.settle_seconds))
}
