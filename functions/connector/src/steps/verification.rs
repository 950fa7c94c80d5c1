//! Deciding what really happened. For a refund, only the gateway's own record counts.

use super::proof::{Proof, proof};
use super::{BY, Outside, Steps};
use crate::contract;
use atf_domain::config::Route;
use atf_domain::refund::Refund;
use atf_domain::{Category, Failure, Time};
use atf_platform::clock::seconds;
use atf_platform::workflow::Next;
use atf_proposals::task::TaskStatus::{self, *};
use atf_proposals::task::{Report, Reservation, Task};
use atf_proposals::{Record, totals};
use chrono::TimeDelta;

/// How long a gateway's list may lag behind a refund that it has just made.
const LAG_SECONDS: u32 = 5;
/// How long money stays reserved after a failure that the gateway has not confirmed. It is longer
/// than the refund agent runs.
pub const DOUBT_SECONDS: u32 = 60;

/// Why the executor's word cannot be squared with a refund that the gateway has.
fn contradiction<'a>(report: Option<&'a Report>, refund: &Refund) -> Option<&'a str> {
    match report? {
        Report::Invalid(why) => Some(why),
        Report::Response(result)
            if contract::claimed_refund(result) != Some((refund.id.clone(), refund.amount)) =>
        {
            Some("The executor's result differs from the gateway's record.")
        }
        _ => None,
    }
}

pub(super) fn complete(
    task: &mut Record<Task>,
    refund: &Refund,
    by: &str,
    now: Time,
) -> Result<(), Failure> {
    task.progress.refund = Some(refund.clone());
    task.move_to(Completed, by, None, now)
}

impl<O: Outside> Steps<'_, O> {
    /// Applies a conclusion, unless what it was drawn from has changed meanwhile.
    pub(super) async fn conclude(
        &self,
        seen: &Record<Task>,
        change: impl Fn(&mut Record<Task>, Time) -> Result<(), Failure>,
    ) -> Result<Next, Failure> {
        let basis = |task: &Record<Task>| {
            (
                task.status(),
                task.progress.report.clone(),
                task.resolution.clone(),
            )
        };
        let concluded = self
            .book
            .update(&seen.id, |task, now| match basis(task) == basis(seen) {
                true => change(task, now),
                false => Ok(()),
            });
        concluded.await.map(|_| Next::Continue)
    }

    pub(super) fn time_in_doubt(&self) -> TimeDelta {
        seconds(DOUBT_SECONDS.min(self.config().refunds.settle_seconds))
    }

    async fn end(
        &self,
        seen: &Record<Task>,
        to: TaskStatus,
        why: &str,
        category: Category,
    ) -> Result<Next, Failure> {
        self.conclude(seen, |task, now| {
            task.progress.error = Some(category);
            task.move_to(to, BY, Some(why), now)
        })
        .await
    }

    pub(super) async fn verify(&self, task: &Record<Task>) -> Result<Next, Failure> {
        let Some(terms) = &task.content.terms else {
            return self.verify_result(task).await;
        };
        let Some(refunds) = self.refunds(task, terms).await? else {
            return self
                .wait(task, "The payment gateway could not be read.")
                .await;
        };
        let report = task.progress.report.as_ref();
        let just_now = self.book.now() < task.moved_at + seconds(LAG_SECONDS);
        let refused = matches!(report, Some(Report::Rejected(_)))
            && task.progress.sends == 1
            && !task.progress.acknowledged;
        // Only the stack's own agent is known to post nothing when it refuses a task.
        let untouched = refused && self.route(task).is_some_and(Route::is_own);
        match (proof(task, terms, &refunds), report) {
            (Proof::Paid(refund), _) => match contradiction(report, refund) {
                Some(why) => self.book.move_on(task, Escalated, why).await,
                None => {
                    self.conclude(task, |task, now| complete(task, refund, BY, now))
                        .await
                }
            },
            (Proof::Mismatch(why), _) => self.book.move_on(task, Escalated, why).await,
            (Proof::Declined, _) => {
                let totals = self.treasury()?.totals;
                self.book
                    .until_committed(async || totals::uncount(totals, task, terms).await)
                    .await?;
                self.end(
                    task,
                    Failed,
                    "The payment gateway declined it.",
                    Category::Conflict,
                )
                .await
            }
            (Proof::Absent | Proof::Unexplained, Some(Report::Rejected(error))) if untouched => {
                self.end(task, Rejected, &error.message, error.category)
                    .await
            }
            (Proof::Absent | Proof::Unexplained, Some(Report::Response(_))) if just_now => {
                Ok(Next::Pause(1))
            }
            (Proof::Unexplained, _) => {
                let why = "The gateway has a new refund that does not name this task.";
                self.book.move_on(task, Escalated, why).await
            }
            (Proof::Pending, _) | (Proof::Absent, None) => {
                self.wait(task, "The refund is still not confirmed.").await
            }
            (Proof::Absent, Some(Report::Invalid(why))) => {
                self.book.move_on(task, Escalated, why).await
            }
            (Proof::Absent, Some(Report::Response(_))) => {
                self.book
                    .move_on(
                        task,
                        Escalated,
                        "The executor reports a refund that the gateway lacks.",
                    )
                    .await
            }
            (Proof::Absent, Some(Report::Rejected(error) | Report::Failed(error))) => {
                let to = if refused { Rejected } else { Failed };
                self.conclude(task, |task, now| {
                    task.progress.error = Some(error.category);
                    task.progress.reservation = Reservation::InDoubt;
                    task.move_to(to, BY, Some(&error.message), now)
                })
                .await
            }
        }
    }

    async fn verify_result(&self, task: &Record<Task>) -> Result<Next, Failure> {
        let broken = match &task.progress.report {
            Some(Report::Rejected(error)) => {
                return self
                    .end(task, Rejected, &error.message, error.category)
                    .await;
            }
            Some(Report::Failed(error)) => {
                return self.end(task, Failed, &error.message, error.category).await;
            }
            Some(Report::Invalid(why)) => why,
            Some(Report::Response(given)) => {
                match self
                    .route(task)
                    .and_then(|route| contract::result(&task.content.intent, route, given))
                {
                    None => "The executor's result does not fit its schema.",
                    result => {
                        let completed = self.conclude(task, |task, now| {
                            task.progress.result.clone_from(&result);
                            task.move_to(Completed, BY, None, now)
                        });
                        return completed.await;
                    }
                }
            }
            None => "The executor gave no result.",
        };
        self.end(task, Failed, broken, Category::UpstreamError)
            .await
    }

    /// A task at rest may have a loose end: an operator's finding, a late result, or money in
    /// doubt.
    pub(super) async fn revisit(&self, task: &Record<Task>) -> Result<Next, Failure> {
        if let Some(resolution) = &task.resolution {
            return self.resolve(task, resolution).await;
        }
        let in_doubt = task.progress.reservation == Reservation::InDoubt;
        let Some(terms) = task
            .content
            .terms
            .as_ref()
            .filter(|_| in_doubt || task.progress.late_report)
        else {
            return Ok(Next::Done);
        };
        let waited = self.book.now() - task.moved_at;
        let refunds = self.refunds(task, terms).await?;
        let found = refunds.as_ref().map(|refunds| proof(task, terms, refunds));
        let found = found.map(|found| match found {
            Proof::Unexplained | Proof::Pending if task.settled_elsewhere => Proof::Absent,
            found => found,
        });
        let patience = match found {
            None => seconds(self.config().refunds.settle_seconds),
            Some(Proof::Absent) if in_doubt => self.time_in_doubt(),
            Some(_) => TimeDelta::zero(),
        };
        if waited < patience {
            return Ok(Next::backing_off(waited));
        }
        self.conclude(task, |task, now| {
            task.progress.late_report = false;
            if in_doubt {
                task.progress.reservation = Reservation::Held;
            }
            match found {
                Some(Proof::Paid(refund))
                    if contradiction(task.progress.report.as_ref(), refund).is_none() =>
                {
                    complete(task, refund, BY, now)
                }
                Some(Proof::Absent | Proof::Declined) => Ok(()),
                _ if task.status() == Escalated => Ok(()),
                _ => task.move_to(
                    Escalated,
                    BY,
                    Some("The gateway does not confirm that it failed."),
                    now,
                ),
            }
        })
        .await
    }
}
