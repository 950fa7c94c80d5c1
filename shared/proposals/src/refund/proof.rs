//! What the gateway's refunds prove about a task. No I/O.

use super::terms::{Baseline, Terms};
use atf_domain::refund::{Refund, Repayments};
use atf_domain::states::PaymentStatus;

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

pub(super) fn proof<'a>(baseline: &Baseline, terms: &Terms, refunds: &'a Repayments) -> Proof<'a> {
    let ours = refunds.of_task(baseline.task);
    let (failed, live): (Vec<_>, Vec<_>) =
        ours.partition(|refund| refund.status == PaymentStatus::Failed);
    match live.as_slice() {
        [] if baseline.has_unexplained(&terms.payment.order, refunds) => Proof::Unexplained,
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
