//! An operator's report on an escalated refund. It counts only as far as the gateway bears it out.

use super::proof::baseline;
use super::verification::complete;
use super::{Outside, Steps};
use crate::opening::ends_at;
use atf_domain::refund::{PaymentRef, Refund, Repayments};
use atf_domain::states::PaymentStatus;
use atf_domain::{Failure, Id};
use atf_platform::workflow::Next;
use atf_proposals::ledger::Ledger;
use atf_proposals::task::{Reservation, Task, TaskStatus};
use atf_proposals::{Record, Resolution};

/// The refund to record, or why the report is not accepted.
type Finding = Result<Option<Refund>, &'static str>;

impl<O: Outside> Steps<'_, O> {
    pub(super) async fn resolve(
        &self,
        task: &Record<Task>,
        resolution: &Resolution,
    ) -> Result<Next, Failure> {
        let finding = self.check(task, resolution).await?;
        let to = if resolution.settled_elsewhere {
            TaskStatus::Cancelled
        } else {
            TaskStatus::Failed
        };
        self.conclude(task, |task, now| match &finding {
            Ok(Some(refund)) => complete(task, refund, &resolution.by, now),
            Ok(None) => {
                // The last send may still be running, or its refund not listed yet.
                let sent = task.progress.lease_until;
                if task.progress.reservation == Reservation::Held
                    && sent.is_some_and(|sent| now < sent + self.time_in_doubt())
                {
                    task.progress.reservation = Reservation::InDoubt;
                }
                task.close(to, resolution, now)
            }
            Err(why) => {
                task.dismiss_resolution(why, now);
                Ok(())
            }
        })
        .await
    }

    async fn check(
        &self,
        task: &Record<Task>,
        resolution: &Resolution,
    ) -> Result<Finding, Failure> {
        let payments = task.content.payments();
        let refunds = match &task.content.terms {
            Some(terms) => self.refunds(task, terms).await?,
            None => {
                let read = self.gateway.refunds_of_all(&payments).await;
                read.inspect_err(|failure| self.trace.fail(failure)).ok()
            }
        };
        let ledgers = Ledger::of_task(&*self.book.store, &task.content).await?;
        // A request must be able to end, even if the gateway will never say more.
        let nothing_to_wait_for =
            task.progress.sends == 0 || self.book.now() >= ends_at(task, self.config());
        let paid = refunds
            .iter()
            .flat_map(|refunds| refunds.of_task(&task.id))
            .any(|refund| refund.status == PaymentStatus::Done);
        Ok(match (refunds, &resolution.found) {
            _ if resolution.settled_elsewhere && nothing_to_wait_for && !paid => Ok(None),
            (None, _) => Err("The payment gateway could not be read. Try again."),
            (Some(refunds), None) => {
                check_absence(task, &payments, &refunds, resolution).map(|()| None)
            }
            (Some(_), Some(id)) if ledgers.iter().any(|ledger| ledger.has(id)) => {
                Err("That refund belongs to another request.")
            }
            (Some(refunds), Some(id)) => check_refund(task, &payments, &refunds, id).map(Some),
        })
    }
}

fn has_own(task: &Record<Task>, refunds: &Repayments) -> bool {
    refunds
        .of_task(&task.id)
        .any(|refund| refund.status != PaymentStatus::Failed)
}

fn check_absence(
    task: &Record<Task>,
    payments: &[PaymentRef],
    refunds: &Repayments,
    resolution: &Resolution,
) -> Result<(), &'static str> {
    let is_new = |payment: &PaymentRef| baseline(task).has_unexplained(&payment.order, refunds);
    if has_own(task, refunds) {
        Err("The payment gateway does have a refund for this task.")
    } else if !resolution.settled_elsewhere && payments.iter().any(is_new) {
        Err(
            "The payment gateway has a new refund. Report it, or that the request was settled \
             elsewhere.",
        )
    } else {
        Ok(())
    }
}

fn check_refund(
    task: &Record<Task>,
    payments: &[PaymentRef],
    refunds: &Repayments,
    id: &Id,
) -> Result<Refund, &'static str> {
    let unlinked = refunds
        .unlinked
        .iter()
        .filter(|refund| refund.task.is_none());
    let mut all = refunds
        .linked
        .iter()
        .cloned()
        .chain(unlinked.filter_map(|refund| refund.linked()));
    let refund = all.find(|refund| refund.id == *id && refund.status == PaymentStatus::Done);
    let refund = refund.ok_or("The payment gateway has no such finished refund for this task.")?;
    match &refund.task {
        Some(named) if *named == task.id => Ok(refund),
        Some(_) => Err("That refund belongs to another request."),
        None if has_own(task, refunds) => Err("Another refund carries this request's id."),
        None if baseline(task).is_later(id, refund.made) != Some(true) => {
            Err("That refund is older than this request, or does not show that it is newer.")
        }
        None if task
            .content
            .amount()
            .is_some_and(|amount| amount != refund.amount) =>
        {
            Err(
                "That refund has another amount. If it settles the request, report it as settled \
                 elsewhere.",
            )
        }
        None => Ok(Refund {
            order: payments.first().map(|payment| payment.order.clone()),
            ..refund
        }),
    }
}
