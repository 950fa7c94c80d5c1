//! An order draft: its content and its statuses.

use crate::{Kind, Origin, Phase, Record, holds};
use async_trait::async_trait;
use atf_domain::config::{ApproverRole, Config};
use atf_domain::order::{DraftStatus, Purchase};
use atf_domain::{Failure, Id, Time, UpstreamText, exposure::Exposure};
use atf_platform::store::{Store, Write};
use serde::{Deserialize, Serialize};

use DraftStatus::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    pub origin: Origin,
    pub purchase: Purchase,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Submission {
    pub order_id: Option<Id>,
    /// The upstream's ids of the checks that the recheck is waiting for, by what they ask.
    pub checks: std::collections::BTreeMap<String, Id>,
    /// The POST was refused, and it is not yet known whether an order was made all the same.
    #[serde(default)]
    pub refusal: Option<Refusal>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Refusal {
    pub why: UpstreamText,
    pub at: Time,
}

impl Record<Draft> {
    pub fn approved_at(&self) -> Time {
        self.decision
            .as_ref()
            .map_or(self.created_at, |decision| decision.at)
    }
}

#[async_trait(?Send)]
impl Kind for Draft {
    type Status = DraftStatus;
    type Progress = Submission;

    const NAME: &str = "order";
    const PREFIX: &str = "dr-";
    const WAITING: DraftStatus = AwaitingApproval;
    const APPROVED: DraftStatus = Approved;
    const REJECTED: DraftStatus = Rejected;
    const EXPIRED: DraftStatus = Expired;
    const REVIEW: DraftStatus = NeedsReview;

    fn origin(&self) -> &Origin {
        &self.origin
    }

    fn summary(&self) -> String {
        self.purchase.summary()
    }

    fn approvers(config: &Config) -> Option<&[ApproverRole]> {
        Some(config.orders.approvers.as_slice()).filter(|roles| !roles.is_empty())
    }

    fn approval_seconds(config: &Config) -> u32 {
        config.orders.approval_seconds
    }

    fn exposure(&self) -> Option<Exposure> {
        Some(self.purchase.exposure())
    }

    fn successors(status: DraftStatus) -> &'static [DraftStatus] {
        match status {
            AwaitingApproval => &[Approved, Rejected, Expired],
            Approved => &[Submitting, Stale, Expired],
            Submitting => &[Submitted, Failed, OutcomeUnknown, Approved, NeedsReview],
            OutcomeUnknown => &[Submitted, NeedsReview],
            NeedsReview => &[Submitted, Failed],
            Submitted | Rejected | Expired | Stale | Failed => &[],
        }
    }

    fn phase(status: DraftStatus) -> Phase {
        match status {
            AwaitingApproval => Phase::Waiting,
            Approved | Submitting | OutcomeUnknown => Phase::Running,
            NeedsReview => Phase::Review,
            Submitted | Rejected | Expired | Stale | Failed => Phase::Ended,
        }
    }

    fn explain(&self, status: DraftStatus) -> &'static str {
        match status {
            AwaitingApproval => "Nothing is ordered yet. A person must approve this draft first.",
            Approved => "Approved. Price and eligibility are checked again before it is ordered.",
            Submitting => "The order is being sent.",
            Submitted => "The order is placed. Order management takes it from here.",
            Rejected => "The draft was rejected. Nothing was ordered.",
            Expired => "Time ran out, and nothing was ordered. Trying again takes a new draft.",
            Stale => {
                "Something changed after drafting, so nothing was ordered. Trying again takes a \
                 new draft."
            }
            Failed => "No order was placed. Trying again takes a new draft.",
            OutcomeUnknown => {
                "The order was sent but not confirmed, and is being looked for. Do not order it \
                 again."
            }
            NeedsReview => {
                "The order may or may not exist, and an operator will check. Do not order it again."
            }
        }
    }

    async fn side_writes(
        store: &dyn Store,
        draft: &mut Record<Self>,
    ) -> Result<Vec<Write>, Failure> {
        match draft
            .progress
            .order_id
            .as_ref()
            .filter(|_| !draft.unsaved.is_empty())
        {
            Some(order) => {
                holds::attach(store, draft.origin(), &draft.id, order, draft.reviewed).await
            }
            None => Ok(Vec::new()),
        }
    }
}
