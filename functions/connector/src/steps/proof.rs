//! What the gateway's refunds prove about a task. No I/O.

use atf_domain::refund::{Refund, Repayments};
use atf_domain::states::PaymentStatus;
use atf_proposals::Record;
use atf_proposals::task::Task;
use atf_proposals::terms::{Baseline, Terms};

#[derive(Clone, Copy)]
pub(super) enum Proof<'a> {
    Paid(&'a Refund),
    Pending,
    Declined,
    Absent,
    /// No refund names the task, but one has appeared that may be its own.
    Unexplained,
    Mismatch(&'static str),
}

pub(super) fn baseline(task: &Record<Task>) -> Baseline<'_> {
    let known = match (&task.content.terms, &task.content.by_hand) {
        (Some(terms), _) => terms.known.as_ref(),
        (None, by_hand) => by_hand.as_ref().and_then(|by_hand| by_hand.known.as_ref()),
    };
    Baseline {
        task: &task.id,
        asked_at: task.created_at,
        known,
    }
}

pub(super) fn proof<'a>(task: &Record<Task>, terms: &Terms, refunds: &'a Repayments) -> Proof<'a> {
    let ours = refunds.of_task(&task.id);
    let (failed, live): (Vec<_>, Vec<_>) =
        ours.partition(|refund| refund.status == PaymentStatus::Failed);
    match live.as_slice() {
        [] if baseline(task).has_unexplained(&terms.payment.order, refunds) => Proof::Unexplained,
        [] if failed.is_empty() => Proof::Absent,
        [] => Proof::Declined,
        [refund] if refund.amount != terms.amount => {
            Proof::Mismatch("The gateway's refund has another amount.")
        }
        [refund] if refund.status != PaymentStatus::Done => Proof::Pending,
        [_] if terms.payment.is_overdrawn(&refunds.linked) => {
            Proof::Mismatch("More was refunded than was paid.")
        }
        [refund] => Proof::Paid(refund),
        _ => Proof::Mismatch("The gateway has several refunds for this task."),
    }
}
