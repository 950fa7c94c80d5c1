//! What the kinds that a tool drafts have in common.

#[allow(deprecated)]
pub use crate::deprecated::{Draft, moved::Submission};

use atf_domain::order::DraftStatus::{self, *};
use atf_engine::{Kind, Rules, Status};
use atf_platform::{Metric, Table, control::Switch, workflow::Machine};

/// A kind that draft intake stores and the order step sends, under the `[orders]` settings.
pub const fn kind(name: &'static str, prefix: &'static str, tool: &'static str) -> Kind {
    Kind {
        name,
        prefix,
        reference: "orderId",
        recognizes: |_| true,
        tool,
        table: Table::Drafts,
        workflow: Machine::Order,
        switch: Switch::Submissions,
        alarm: Metric::NeedsReview,
        status_name: |of| status(of).into(),
        rules: |config| Rules {
            approvers: Some(config.orders.approvers.as_slice()).filter(|roles| !roles.is_empty()),
            automatic: false,
            is_shown_to_user: true,
            expiry_seconds: config.orders.expiry_seconds,
            approval_seconds: config.orders.approval_seconds,
            reconcile_seconds: config.orders.reconcile_seconds,
        },
    }
}

pub fn status(status: Status) -> DraftStatus {
    match status {
        Status::Waiting => AwaitingApproval,
        Status::Approved => Approved,
        Status::Sending => Submitting,
        Status::Checking => OutcomeUnknown,
        Status::Review => NeedsReview,
        Status::Done | Status::Closed => Submitted,
        Status::Rejected => Rejected,
        Status::Expired => Expired,
        Status::Failed | Status::SettledElsewhere => Failed,
        Status::Cancelled => Cancelled,
        Status::Stale | Status::Invalid => Stale,
    }
}
