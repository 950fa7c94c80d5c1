//! A connector task: its content, its statuses, and what is known of its execution.

use crate::terms::{ByHand, Terms};
use crate::{Kind, Origin, Phase, Record, ledger};
use async_trait::async_trait;
use atf_domain::config::{ApproverRole, Config};
use atf_domain::failure::ErrorBody;
use atf_domain::refund::{PaymentRef, Refund};
use atf_domain::{Category, Failure, Money, Time, exposure::Exposure};
use atf_platform::store::{Store, Write};
use chrono::TimeDelta;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::collections::BTreeSet;

use TaskStatus::*;

/// Nothing is stored for a caller who is not yet admitted, so the two statuses before `ACCEPTED`
/// appear in audit records alone.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumIter,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum TaskStatus {
    Authenticating,
    Authorizing,
    Accepted,
    AwaitingApproval,
    Executing,
    Validating,
    Completed,
    Closed,
    Rejected,
    Expired,
    Failed,
    Cancelled,
    Escalated,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub origin: Origin,
    pub intent: String,
    pub recipient: String,
    /// The requester's own name for the task.
    pub alias: String,
    pub message_id: String,
    pub run_id: Option<String>,
    /// All that the executor is told, beside the customer.
    pub arguments: Map<String, Value>,
    /// What the first requester held. No descendant gets more.
    pub scopes: BTreeSet<String>,
    /// From the root to the parent.
    pub ancestors: Vec<String>,
    /// Every agent from the first requester to this task's.
    pub requesters: Vec<String>,
    pub terms: Option<Terms>,
    /// In place of terms, for a refund that only a person can make.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by_hand: Option<ByHand>,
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

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Dispatch {
    pub sends: u32,
    pub first_sent_at: Option<Time>,
    /// Until then the last send may still be answered.
    pub lease_until: Option<Time>,
    /// The executor has said that it is working.
    pub acknowledged: bool,
    pub report: Option<Report>,
    /// A result came after the task had come to rest, and is not yet checked.
    pub late_report: bool,
    /// The executor's messages, so that a repeated one changes nothing.
    pub seen: Vec<String>,
    /// On a root task: the resends of its whole lineage.
    pub resends: u32,
    pub children: u32,
    pub cancel_requested: bool,
    pub reservation: Reservation,
    /// Whether it counts towards its agent's unfinished tasks.
    pub counted: bool,
    /// It has been put to a person, and so is not in the running totals of automatic refunds.
    pub referred: bool,
    pub result: Option<Value>,
    /// As the gateway has it.
    pub refund: Option<Refund>,
    /// The kind of failure that the executor reported.
    pub error: Option<Category>,
}

impl Task {
    pub fn moves_money(&self) -> bool {
        self.intent == atf_domain::config::PROCESS_REFUND
    }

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

    pub fn argument(&self, name: &str) -> &str {
        self.arguments
            .get(name)
            .and_then(Value::as_str)
            .unwrap_or_default()
    }
}

#[async_trait(?Send)]
impl Kind for Task {
    type Status = TaskStatus;
    type Progress = Dispatch;

    const NAME: &str = "refund";
    const PREFIX: &str = atf_domain::refund::TASK_PREFIX;
    const WAITING: TaskStatus = AwaitingApproval;
    const APPROVED: TaskStatus = Accepted;
    const REJECTED: TaskStatus = Rejected;
    const EXPIRED: TaskStatus = Expired;
    const REVIEW: TaskStatus = Escalated;

    fn origin(&self) -> &Origin {
        &self.origin
    }

    fn summary(&self) -> String {
        let order = self
            .terms
            .as_ref()
            .map_or(self.argument("order_id"), |terms| {
                terms.payment.order.as_str()
            });
        match self.amount() {
            Some(amount) => format!("Refund {amount} of order {order}."),
            None if self.moves_money() => format!("Refund order {order}."),
            None => format!("Ask {} to {}.", self.recipient, self.intent),
        }
    }

    fn approvers(config: &Config) -> Option<&[ApproverRole]> {
        Some(&config.refunds.approvers)
    }

    fn approval_seconds(config: &Config) -> u32 {
        config.refunds.approval_seconds
    }

    fn exposure(&self) -> Option<Exposure> {
        self.terms.as_ref().map(|terms| terms.amount.into())
    }

    fn successors(status: TaskStatus) -> &'static [TaskStatus] {
        match status {
            Authenticating => &[Authorizing, Rejected],
            Authorizing => &[Accepted, Rejected],
            Accepted => &[
                AwaitingApproval,
                Executing,
                Rejected,
                Expired,
                Failed,
                Cancelled,
                Escalated,
            ],
            AwaitingApproval => &[Accepted, Rejected, Expired, Cancelled],
            Executing => &[Validating, Escalated, Expired, Cancelled],
            Validating => &[Completed, Rejected, Failed, Escalated],
            Escalated => &[Completed, Failed, Cancelled],
            Completed => &[Closed],
            // Money that moved is recorded, however late it comes to light.
            Failed | Rejected | Cancelled => &[Completed, Escalated],
            Closed | Expired => &[],
        }
    }

    fn phase(status: TaskStatus) -> Phase {
        match status {
            AwaitingApproval => Phase::Waiting,
            Authenticating | Authorizing | Accepted | Executing | Validating => Phase::Running,
            Escalated => Phase::Review,
            Completed | Closed | Rejected | Expired | Failed | Cancelled => Phase::Ended,
        }
    }

    fn explain(&self, status: TaskStatus) -> &'static str {
        match status {
            Authenticating | Authorizing | Accepted => "Accepted. No money has moved yet.",
            AwaitingApproval => "No money has moved. A supervisor must approve this refund first.",
            Executing => "The refund is being made, and is not confirmed yet. Do not ask again.",
            Validating => "The payment gateway has not confirmed the refund yet. Do not ask again.",
            Completed | Closed => "The payment gateway confirms that the money was refunded.",
            Rejected => "The refund was rejected. No money has moved.",
            Expired => "Time ran out. No money has moved.",
            Failed => "The refund failed. The payment gateway shows no money moved.",
            Cancelled => "The refund was cancelled. No money has moved.",
            Escalated if self.terms.is_none() => {
                "No money has moved. An operator will make this refund by hand. Do not ask again."
            }
            Escalated => {
                "Money may or may not have moved, and an operator will check. Do not ask again."
            }
        }
    }

    fn outcome(status: TaskStatus) -> TaskStatus {
        if status == Closed { Completed } else { status }
    }

    fn lapse(status: TaskStatus) -> Option<(TimeDelta, TaskStatus)> {
        (status == Completed).then_some((TimeDelta::days(1), Closed))
    }

    fn concerns_people(&self) -> bool {
        self.moves_money()
    }

    fn has_loose_end(dispatch: &Dispatch) -> bool {
        dispatch.late_report || dispatch.reservation == Reservation::InDoubt
    }

    async fn side_writes(
        store: &dyn Store,
        task: &mut Record<Self>,
    ) -> Result<Vec<Write>, Failure> {
        ledger::settle(store, task).await
    }
}
