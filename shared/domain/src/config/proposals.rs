//! Who approves what, and where the connector sends each intent.

use super::Endpoint;
use crate::{Api, Currency, Decimal, Money};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

pub const PROCESS_REFUND: &str = "process_refund";
pub const CHECK_REFUND_ELIGIBILITY: &str = "check_refund_eligibility";
/// What both of those routes need.
pub const REFUND_APIS: &[Api] = &[Api::Orders, Api::Payments];

/// The APIs without which a route is not offered.
pub fn route_needs(intent: &str) -> &'static [Api] {
    match intent {
        PROCESS_REFUND | CHECK_REFUND_ELIGIBILITY => REFUND_APIS,
        _ => &[],
    }
}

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
    pub limit: Limits,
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

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Connector {
    pub max_depth: usize,
    pub max_children: u32,
    /// Resends that a task and all its descendants share.
    pub retry_budget: u32,
    /// By intent.
    pub routes: BTreeMap<String, Route>,
}

impl Default for Connector {
    fn default() -> Self {
        Self {
            max_depth: 2,
            max_children: 4,
            retry_budget: 2,
            routes: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Route {
    pub capability: String,
    pub description: String,
    /// The executor's name, which is also the audience of its grants.
    pub recipient: String,
    /// The executor's address. With neither this nor `function`, it is the stack's refund agent.
    pub url: Option<Endpoint>,
    /// The name or ARN of the executor's Lambda.
    pub function: Option<String>,
    pub scopes: Vec<String>,
    pub timeout_ms: u64,
    /// Whether a task may be sent again: the executor acts once however often it gets it.
    pub idempotent: bool,
    /// How long a task without side effects may run.
    pub lifetime_seconds: u32,
    /// JSON Schemas, for intents other than the two refund intents.
    pub task_schema: Option<Value>,
    pub result_schema: Option<Value>,
}

impl Route {
    /// Whether its executor is the stack's own refund agent.
    pub fn is_own(&self) -> bool {
        self.url.is_none() && self.function.is_none()
    }
}

impl Default for Route {
    fn default() -> Self {
        Self {
            capability: String::new(),
            description: String::new(),
            recipient: String::new(),
            url: None,
            function: None,
            scopes: Vec::new(),
            timeout_ms: 10_000,
            idempotent: true,
            lifetime_seconds: 300,
            task_schema: None,
            result_schema: None,
        }
    }
}
