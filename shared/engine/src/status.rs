//! The one lifecycle. Each kind of request has its own names for these statuses.

use serde::{Deserialize, Serialize};

use Status::*;

/// A kind may give several the same name, and they are then stored as the first of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::EnumIter)]
#[cfg_attr(test, derive(strum::IntoStaticStr))]
pub enum Status {
    Waiting,
    /// Its next step is not claimed yet.
    Approved,
    Sending,
    /// Sent, and its outcome is being looked for.
    Checking,
    Review,
    Done,
    /// Done, and acknowledged or a day old.
    Closed,
    Rejected,
    Expired,
    Failed,
    Cancelled,
    /// Something that it rests on has changed.
    Stale,
    /// The record is not what was approved.
    Invalid,
    /// An operator says that the customer was served in another way.
    SettledElsewhere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// For a decision.
    Waiting,
    Running,
    /// For an operator.
    Review,
    Ended,
}

impl Status {
    pub fn phase(self) -> Phase {
        match self {
            Waiting => Phase::Waiting,
            Approved | Sending | Checking => Phase::Running,
            Review => Phase::Review,
            _ => Phase::Ended,
        }
    }

    pub(crate) fn may_follow(self, from: Self) -> bool {
        // An effect is recorded however late it comes to light.
        let may_have_acted = matches!(from, Sending | Checking | Rejected | Failed | Cancelled);
        match self {
            Waiting | Sending => from == Approved,
            Approved => matches!(from, Waiting | Sending | Checking | Review),
            Checking => from == Sending,
            Review => may_have_acted || from == Approved,
            Done => may_have_acted || from == Review,
            Closed => from == Done,
            _ => from.phase() != Phase::Ended,
        }
    }

    /// In plain words that fit any action.
    pub fn notice(self) -> &'static str {
        match self {
            Waiting => "Nothing is done yet. A person must approve this request first.",
            Approved => "Approved. It is checked again before it is sent.",
            Sending | Checking => "It is being sent, and is not confirmed yet. Do not ask again.",
            Review => "It may or may not be done, and an operator will check. Do not ask again.",
            Done | Closed => "It is done.",
            Rejected => "It was rejected. Nothing was done.",
            Cancelled => "It was withdrawn. Nothing was done.",
            Expired | Failed | Stale | Invalid => {
                "It was not done. Trying again takes a new request."
            }
            SettledElsewhere => "An operator has settled this in another way. Do not ask again.",
        }
    }
}
