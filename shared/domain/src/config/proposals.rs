//! Who approves what.

use crate::{Currency, Decimal, Money};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// An amount for each currency. A currency that is not listed has no allowance.
pub type Limits = BTreeMap<Currency, Decimal>;

pub fn within(limits: &Limits, money: Money) -> bool {
    limits
        .get(&money.currency())
        .is_some_and(|limit| money.amount() <= *limit)
}

/// A role whose holders may decide other people's requests, up to a limit.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ApproverRole {
    pub role: String,
    /// Only a route's approvers may have none, and then approve any amount.
    pub limit: Option<Limits>,
}

impl ApproverRole {
    pub fn covers(&self, money: Money) -> bool {
        self.limit.as_ref().is_none_or(|it| within(it, money))
    }

    /// The currencies that its limit names.
    pub fn currencies(&self) -> impl Iterator<Item = &Currency> {
        self.limit.iter().flat_map(Limits::keys)
    }

    pub(crate) fn limit_in(&self, currency: &Currency) -> Option<&Decimal> {
        self.limit.as_ref()?.get(currency)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Orders {
    /// When empty, a draft is decided by its own user.
    pub approvers: Vec<ApproverRole>,
    /// How long a draft waits for a decision.
    pub expiry_seconds: u32,
    /// How long an approval may be spent.
    pub approval_seconds: u32,
    /// How long a lost order is searched for before a person is asked.
    pub reconcile_seconds: u32,
    /// How long inventories may lag behind an order before that is a finding.
    pub grace_seconds: u32,
    /// The longest that an approved order keeps other drafts from the products that it gives up.
    pub hold_seconds: u32,
    /// The id of the sales channel that orders name.
    pub channel: Option<String>,
    /// Whether a new line cannot be drafted without a slot for its installation.
    pub slot_required: bool,
    /// Whether moving a line starts its minimum term anew. Not known when left out.
    pub move_restarts_term: Option<bool>,
}

impl Default for Orders {
    fn default() -> Self {
        Self {
            approvers: Vec::new(),
            expiry_seconds: 86_400,
            approval_seconds: 900,
            reconcile_seconds: 900,
            grace_seconds: 900,
            hold_seconds: 7 * 86_400,
            channel: None,
            slot_required: false,
            move_restarts_term: None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Refunds {
    pub approvers: Vec<ApproverRole>,
    pub automatic: BTreeMap<Currency, Automatic>,
    pub expiry_seconds: u32,
    pub approval_seconds: u32,
    /// How long a dispatched refund may stay unconfirmed before a person is asked.
    pub settle_seconds: u32,
    /// The refund agent's rule: how long after a payment it may be refunded.
    pub window_days: u32,
    /// The refund agent's rule: the order states that allow a refund. Any, when empty.
    pub order_states: Vec<crate::states::OrderState>,
}

impl Default for Refunds {
    fn default() -> Self {
        Self {
            approvers: Vec::new(),
            automatic: BTreeMap::new(),
            expiry_seconds: 86_400,
            approval_seconds: 900,
            settle_seconds: 3600,
            window_days: 90,
            order_states: Vec::new(),
        }
    }
}

/// Running totals up to which no person is needed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Automatic {
    pub per_order: Decimal,
    /// In 30 days.
    pub per_customer: Decimal,
    /// In 24 hours.
    pub per_agent: Decimal,
}
