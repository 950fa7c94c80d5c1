//! The connector's names for the statuses.

use atf_engine::Status;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    strum::IntoStaticStr,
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

impl From<Status> for TaskStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::Waiting => Self::AwaitingApproval,
            Status::Approved => Self::Accepted,
            Status::Sending => Self::Executing,
            Status::Checking => Self::Validating,
            Status::Review => Self::Escalated,
            Status::Done => Self::Completed,
            Status::Closed => Self::Closed,
            Status::Rejected | Status::Stale => Self::Rejected,
            Status::Expired => Self::Expired,
            Status::Failed | Status::Invalid => Self::Failed,
            Status::Cancelled | Status::SettledElsewhere => Self::Cancelled,
        }
    }
}
