//! Where the connector sends each intent, and which intents are tools or actions.

use super::{ApproverRole, Endpoint, Tier};
use crate::{Api, Currency};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

pub const PROCESS_REFUND: &str = "process_refund";
pub const CHECK_REFUND_ELIGIBILITY: &str = "check_refund_eligibility";
/// What both of those routes need.
pub const REFUND_APIS: &[Api] = &[Api::Orders, Api::Payments];

/// Whether it is one of the two intents that every configuration has, with fixed schemas.
pub fn is_refund_intent(intent: &str) -> bool {
    [PROCESS_REFUND, CHECK_REFUND_ELIGIBILITY].contains(&intent)
}

/// The APIs without which a route is not offered.
pub fn route_needs(intent: &str) -> &'static [Api] {
    match is_refund_intent(intent) {
        true => REFUND_APIS,
        false => &[],
    }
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

impl Connector {
    /// The routes that agents can ask for. One without scopes only serves as a look-up.
    pub fn offered(&self) -> impl Iterator<Item = (&String, &Route)> {
        self.routes.iter().filter(|(_, it)| !it.scopes.is_empty())
    }

    /// The routes that are actions of the engine.
    pub fn actions(&self) -> impl Iterator<Item = (&String, &Route)> {
        self.routes.iter().filter(|(_, it)| it.effect)
    }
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
    /// Whether a task may be sent again: the executor acts once however often it gets it. An action
    /// never is.
    pub idempotent: bool,
    /// How long a task without side effects may run, or an action's outcome is looked for.
    pub lifetime_seconds: u32,
    /// JSON Schemas, for intents other than the two refund intents.
    pub task_schema: Option<Value>,
    pub result_schema: Option<Value>,
    /// It is also a tool, under the intent's name.
    pub tool: bool,
    /// It is an action: a person approves it, and it is sent once.
    pub effect: bool,
    /// What an approver is told first, with `{field}` for each of the task's fields.
    pub summary: Option<String>,
    /// The task's field that approvers' limits apply to.
    pub amount_field: Option<String>,
    /// Of that amount, where the task names none.
    pub currency: Option<Currency>,
    /// The route that says what became of an action.
    pub lookup: Option<String>,
    /// When empty, an action is decided by its own user.
    pub approvers: Vec<ApproverRole>,
}

impl Route {
    /// Whether its executor is the stack's own refund agent.
    pub fn is_own(&self) -> bool {
        self.url.is_none() && self.function.is_none()
    }

    pub fn tier(&self, intent: &str) -> Tier {
        match self.effect || intent == PROCESS_REFUND {
            true => Tier::Draft,
            false => Tier::Read,
        }
    }

    /// Whether its task is read as a tool's arguments are.
    pub fn is_tool_or_action(&self) -> bool {
        self.tool || self.effect
    }

    /// The currency of an amount whose task names none: the route's, or the only one in its limits.
    pub fn usual_currency(&self) -> Option<Currency> {
        let limited = self.approvers.iter().flat_map(ApproverRole::currencies);
        let limited: BTreeSet<_> = limited.copied().collect();
        let only = limited.first().filter(|_| limited.len() == 1);
        self.currency.or(only.copied())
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
            tool: false,
            effect: false,
            summary: None,
            amount_field: None,
            currency: None,
            lookup: None,
            approvers: Vec::new(),
        }
    }
}
