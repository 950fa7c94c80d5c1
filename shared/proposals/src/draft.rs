//! What the kinds that a tool drafts have in common.

#[allow(deprecated)]
pub use crate::deprecated::{Draft, moved::Submission};

use atf_domain::order::DraftStatus::{self, *};
use atf_domain::{Api, Category, Failure, Result, config::Apis, config::Config, order::Window};
use atf_engine::{Kind, Recheck, Rules, Status, view::Fact};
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
        rules,
        per_tool: None,
    }
}

pub(crate) fn rules(config: &Config) -> Rules<'_> {
    Rules {
        approvers: Some(config.orders.approvers.as_slice()).filter(|roles| !roles.is_empty()),
        automatic: false,
        is_shown_to_user: true,
        expiry_seconds: config.orders.expiry_seconds,
        approval_seconds: config.orders.approval_seconds,
        reconcile_seconds: config.orders.reconcile_seconds,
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

/// A window in UTC is shown in the page's zone. Any other is the customer's own local time.
pub(crate) fn visit(label: &'static str, window: Window) -> Fact {
    let is_utc = window.start.offset().local_minus_utc() == 0;
    Fact {
        time: is_utc.then(|| (window.start.to_utc(), Some(window.end.to_utc()))),
        ..Fact::new(label, window.to_string())
    }
}

/// What would now refuse a draft makes it stale. An outage does not.
pub(crate) fn no_longer(failure: Failure) -> Result<Recheck> {
    match failure.category {
        Category::Conflict | Category::NotFound | Category::InvalidInput => {
            Ok(Recheck::Changed(failure.message))
        }
        _ => Err(failure),
    }
}

/// Says so if the operator has given up one of these APIs since the draft was made.
pub(crate) fn disconnected(apis: &Apis, needed: &[(Api, bool)]) -> Option<Recheck> {
    let (api, _) = needed
        .iter()
        .find(|(api, is_needed)| *is_needed && !apis.has(*api))?;
    Some(Recheck::Changed(format!(
        "The {} system is no longer connected.",
        api.system()
    )))
}
