//! A task, and what is known of its execution.

use super::accounts::AgentAccount;
use atf_domain::config::{Config, Route};
use atf_domain::{Category, Result, failure::ErrorBody};
use atf_engine::State;
use atf_platform::Trace;
use atf_platform::store::{Store, Write};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::collections::BTreeSet;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub intent: String,
    pub recipient: String,
    /// The requester's own name for the task.
    pub alias: String,
    pub message_id: String,
    pub run_id: Option<String>,
    /// The conversation that an A2A requester has named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context_id: Option<String>,
    /// All that the executor is told, beside the customer.
    pub arguments: Map<String, Value>,
    /// What the first requester held. No descendant gets more.
    pub scopes: BTreeSet<String>,
    /// From the root to the parent.
    pub ancestors: Vec<String>,
    /// Every agent from the first requester to this task's.
    pub requesters: Vec<String>,
    #[serde(skip)]
    pub dispatch: Dispatch,
}

/// An executor's last word. None of it is believed until it is checked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Report {
    Response(Value),
    Rejected(ErrorBody),
    Failed(ErrorBody),
    /// It broke the contract, in this way.
    Invalid(String),
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Dispatch {
    /// The executor has said that it is working.
    pub acknowledged: bool,
    pub report: Option<Report>,
    /// The executor's messages, so that a repeated one changes nothing.
    pub seen: Vec<String>,
    /// On a root task: the resends of its whole lineage.
    pub resends: u32,
    pub children: u32,
    /// Whether it counts towards its agent's unfinished tasks.
    pub counted: bool,
    /// What its requester is given, once that is checked.
    pub result: Option<Value>,
    /// The kind of failure that the executor reported.
    pub error: Option<Category>,
}

impl Task {
    pub fn argument(&self, name: &str) -> &str {
        (self.arguments.get(name).and_then(Value::as_str)).unwrap_or_default()
    }

    /// What its executor is given.
    pub(crate) fn for_customer(&self, request: &State) -> Map<String, Value> {
        let mut task = self.arguments.clone();
        task.insert(
            "customer_id".into(),
            request.origin.customer.as_str().into(),
        );
        task
    }

    /// The write that takes it out of its agent's unfinished tasks, if it is still among them.
    pub(crate) async fn finish(
        &mut self,
        store: &dyn Store,
        request: &State,
    ) -> Result<Vec<Write>> {
        if !std::mem::take(&mut self.dispatch.counted) {
            return Ok(Vec::new());
        }
        let mut agent = AgentAccount::of(store, &request.origin).await?;
        agent.unfinished.remove(&request.id);
        Ok(vec![agent.write()?])
    }

    pub(crate) fn route<'a>(&self, config: &'a Config) -> Option<&'a Route> {
        let route = config.connector.routes.get(&self.intent);
        route.filter(|route| route.recipient == self.recipient)
    }

    /// Takes one resend out of the budget of the lineage whose root this is.
    pub(crate) fn take_resend(&mut self, config: &Config) -> bool {
        let is_left = self.dispatch.resends < config.connector.retry_budget;
        self.dispatch.resends += u32::from(is_left);
        is_left
    }

    /// Puts its place in its exchange into an audit record.
    pub(crate) fn describe(&self, request: &State, trace: &Trace) {
        trace.note("intent", &self.intent);
        trace.note("taskId", &self.alias);
        trace.note("runId", &self.run_id);
        trace.note("parentTaskId", self.ancestors.last());
        trace.note("sender", &request.origin.agent);
        trace.note("recipient", &self.recipient);
        trace.note("retries", request.progress.sends.saturating_sub(1));
    }
}
