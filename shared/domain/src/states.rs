//! One vocabulary for the states of v4, v5 and every vendor.

#[allow(deprecated)]
pub use crate::deprecated::Verdict;

use crate::text::fold;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use strum::{Display, EnumIter, IntoEnumIterator, IntoStaticStr};

macro_rules! vocabulary {
    ($name:ident: $($term:ident),+; $($alias:literal => $meaning:ident),*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(Serialize, Deserialize, JsonSchema, Display, EnumIter, IntoStaticStr)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum $name { $($term),+, Unknown }

        impl Vocabulary for $name {
            const UNKNOWN: Self = Self::Unknown;
            const ALIASES: &[(&str, Self)] = &[$(($alias, Self::$meaning)),*];
        }
    };
}

pub trait Vocabulary: Copy + PartialEq + IntoEnumIterator + Into<&'static str> + 'static {
    const UNKNOWN: Self;
    /// Folded spellings that mean the same everywhere they have been seen.
    const ALIASES: &[(&str, Self)];

    /// Reads an upstream's word through the operator's own map. Nothing is guessed.
    fn read(raw: &str, configured: &BTreeMap<String, String>) -> Self {
        let mut word = fold(raw);
        if let Some((_, term)) = configured.iter().find(|(theirs, _)| fold(theirs) == word) {
            word = fold(term);
        }
        let spelled = |term: &Self| {
            Into::<&str>::into(*term)
                .bytes()
                .filter(|b| *b != b'_')
                .eq(word.bytes())
        };
        Self::iter()
            .find(spelled)
            .or_else(|| {
                Self::ALIASES
                    .iter()
                    .find(|(alias, _)| *alias == word)
                    .map(|(_, term)| *term)
            })
            .unwrap_or(Self::UNKNOWN)
    }
}

vocabulary!(OrderState:
    Draft, Acknowledged, Pending, Held, InProgress, AssessingCancellation, PendingCancellation,
    Completed, Partial, Failed, Rejected, Cancelled;
    "inprogressaccepted" => InProgress, "canceled" => Cancelled, "new" => Acknowledged,
    "initial" => Acknowledged, "onhold" => Held, "complete" => Completed);

vocabulary!(ProductStatus:
    Created, PendingActive, Active, Suspended, PendingTerminate, Terminated, Cancelled, Aborted;
    "canceled" => Cancelled, "installationpending" => PendingActive);

vocabulary!(ServiceState:
    FeasibilityChecked, Designed, Reserved, Inactive, Active, Suspended, Terminated;);

vocabulary!(OperatingStatus:
    Pending, Configured, Starting, Running, Degraded, Failed, Limited, Stopping, Stopped;);

vocabulary!(ItemAction: Add, Change, Remove, NoChange;
    "modify" => Change, "delete" => Remove, "suspend" => Change, "resume" => Change);

vocabulary!(TaskState:
    InProgress, Done, Error;
    "accepted" => InProgress, "acknowledged" => InProgress, "new" => InProgress,
    "doneready" => Done, "completed" => Done, "terminatedwitherror" => Error, "rejected" => Error,
    "cancelled" => Error, "doneunabletoprovide" => Error);

vocabulary!(Qualification:
    Qualified, Alternate, Unqualified;
    "green" => Qualified, "yellow" => Alternate, "orange" => Alternate, "red" => Unqualified);

vocabulary!(AppointmentStatus:
    Initialized, Confirmed, Completed, Cancelled, Failed;
    "accepted" => Confirmed, "booked" => Confirmed, "canceled" => Cancelled, "rejected" => Failed);

vocabulary!(PaymentStatus:
    Pending, Done, Failed;
    "pendingauthorization" => Pending, "authorized" => Pending, "captured" => Done,
    "canceled" => Failed, "cancelled" => Failed, "denied" => Failed, "declined" => Failed);

// An outage has a ticket's statuses.
vocabulary!(TicketStatus:
    Acknowledged, InProgress, Pending, Held, Resolved, Closed, Cancelled, Rejected;
    "new" => Acknowledged, "submitted" => Acknowledged, "open" => InProgress, "onhold" => Held,
    "canceled" => Cancelled);
vocabulary!(BillState: New, OnHold, Validated, Sent, PartiallyPaid, Settled; "paid" => Settled);
vocabulary!(LineKind:
    Recurring, OneOff, Usage, Discount, Credit, CarriedForward, Payment;
    "recurringcharge" => Recurring, "monthly" => Recurring, "subscription" => Recurring,
    "onetime" => OneOff, "onetimecharge" => OneOff, "oneoffcharge" => OneOff,
    "nonrecurring" => OneOff, "nonrecurringcharge" => OneOff, "fee" => OneOff,
    "penalty" => OneOff, "appliedpenaltycharge" => OneOff, "usagecharge" => Usage,
    "productusagecharge" => Usage, "rebate" => Discount, "allowance" => Discount,
    "appliedbillingcredit" => Credit, "refund" => Credit, "previousbalance" => CarriedForward,
    "balanceforward" => CarriedForward, "broughtforward" => CarriedForward,
    "paymentreceived" => Payment);
vocabulary!(BucketStatus: Active, Suspended, Expired;);

impl TicketStatus {
    /// A resolved ticket is not: it may be opened again.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Closed | Self::Cancelled | Self::Rejected)
    }

    /// Whether nobody is working on it any more. Of an unknown status, somebody may be.
    pub fn is_over(self) -> bool {
        self == Self::Resolved || self.is_final()
    }
}

impl ProductStatus {
    /// Whether there is something to change or to remove.
    pub fn is_in_use(self) -> bool {
        matches!(self, Self::Active | Self::Suspended)
    }

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Terminated | Self::Cancelled | Self::Aborted)
    }
}

impl OrderState {
    pub fn is_final(self) -> bool {
        use OrderState::{Cancelled, Completed, Failed, Partial, Rejected};
        matches!(self, Completed | Partial | Failed | Rejected | Cancelled)
    }

    /// Ended, with none of it done.
    pub fn is_unsuccessful(self) -> bool {
        matches!(self, Self::Failed | Self::Rejected | Self::Cancelled)
    }

    /// Cancelled, or on its way there.
    pub fn shows_cancellation(self) -> bool {
        use OrderState::{AssessingCancellation, Cancelled, PendingCancellation};
        matches!(
            self,
            AssessingCancellation | PendingCancellation | Cancelled
        )
    }

    /// Known to be under way. An unknown state is neither this nor final.
    pub fn is_open(self) -> bool {
        self != Self::Unknown && !self.is_final()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_spaces_and_punctuation_do_not_change_a_state() {
        let none = BTreeMap::new();
        for raw in [
            "inProgress",
            "INPROGRESS",
            "in_progress",
            "InProgress",
            "inProgress.accepted",
        ] {
            assert_eq!(OrderState::read(raw, &none), OrderState::InProgress);
        }
        assert_eq!(
            ProductStatus::read("aborted ", &none),
            ProductStatus::Aborted
        );
        assert_eq!(TaskState::read("done.ready", &none), TaskState::Done);
    }

    #[test]
    fn a_vendors_own_word_is_unknown_until_it_is_configured() {
        assert_eq!(
            ProductStatus::read("Live", &BTreeMap::new()),
            ProductStatus::Unknown
        );
        let map = BTreeMap::from([("LIVE".into(), "active".into())]);
        assert_eq!(ProductStatus::read("Live", &map), ProductStatus::Active);
    }
}
