//! Deciding what really happened. Only the gateway's own record counts.

use super::content::{Refund, Reservation, time_in_doubt};
use super::proof::{Proof, proof};
use super::{ledger, totals};
use crate::{contract, task::Report};
use atf_domain::{Category, Failure, config::Route, refund};
use atf_engine::Observation::{
    self, Absent, Failed, Found, Inconclusive, Mismatch, Pending, Rejected,
};
use atf_engine::{Context, Phase, State, Status, until_committed};
use atf_platform::{Table, clock::seconds};

/// How long a gateway's list may lag behind a refund that it has just made.
const LAG_SECONDS: u32 = 5;
const UNCONFIRMED: &str = "The gateway does not confirm that it failed.";

pub(super) async fn observe(
    refund: &mut Refund,
    cx: &Context<'_>,
    task: &State,
) -> Result<Observation, Failure> {
    let (dispatch, at_rest) = (&refund.task.dispatch, task.phase() != Phase::Running);
    if task.status() == Status::Sending && dispatch.report.is_some() {
        return Ok(Pending("The executor has answered.".into()));
    }
    let in_doubt = refund.settlement.reservation == Reservation::InDoubt;
    refund.settlement.late_report = false;
    if in_doubt {
        refund.settlement.reservation = Reservation::Held;
    }
    let Some(terms) = &refund.terms.clone() else {
        return Ok(Mismatch("Only a person can make it.".into()));
    };
    let Some(refunds) = &ledger::refunds(cx, task, &terms.payment).await? else {
        let why = if at_rest {
            UNCONFIRMED
        } else {
            "The payment gateway could not be read."
        };
        return Ok(Inconclusive(why.into()));
    };
    if task.status() == Status::Sending {
        return Ok(match refunds.of_task(&task.id).next() {
            Some(_) => Pending("The payment gateway has a record of it.".into()),
            None if dispatch.acknowledged => {
                Inconclusive("The executor gave no result in time.".into())
            }
            None => Absent(refunds.into()),
        });
    }

    let (report, waited) = (dispatch.report.clone(), cx.now() - task.moved_at);
    let seen = match proof(&refund.baseline(task), terms, refunds) {
        Proof::Paid(paid) => match contradiction(report.as_ref(), paid) {
            Some(why) => Mismatch(if at_rest { UNCONFIRMED } else { why }.into()),
            None => Found(refund.settlement.refund.insert(paid.clone()).id.clone()),
        },
        Proof::Unexplained | Proof::Pending if !task.settled_elsewhere && at_rest => {
            Mismatch(UNCONFIRMED.into())
        }
        Proof::Mismatch(why) => Mismatch(if at_rest { UNCONFIRMED } else { why }.into()),
        Proof::Declined if at_rest => Absent(refunds.into()),
        _ if at_rest && in_doubt && waited < time_in_doubt(cx.config()) => {
            Pending(UNCONFIRMED.into())
        }
        _ if at_rest => Absent(refunds.into()),
        Proof::Declined => {
            let table = cx.services.table(Table::Totals)?;
            until_committed(cx.clock, async || {
                totals::uncount(&*table, task, terms).await
            })
            .await?;
            refund.task.dispatch.error = Some(Category::Conflict);
            Failed("The payment gateway declined it.".into())
        }
        Proof::Pending => Pending("The refund is still not confirmed.".into()),
        proof => without_refund(refund, cx, task, matches!(proof, Proof::Unexplained)),
    };
    Ok(seen)
}

/// What the executor's word comes to, when the gateway has no refund that names the task.
fn without_refund(
    refund: &mut Refund,
    cx: &Context,
    task: &State,
    unexplained: bool,
) -> Observation {
    let is_own = refund.task.route(cx.config()).is_some_and(Route::is_own);
    let dispatch = &mut refund.task.dispatch;
    let at_once = task.progress.sends == 1 && !dispatch.acknowledged;
    let lacking = "The executor reports a refund that the gateway lacks.";
    match dispatch.report.clone() {
        // Only the stack's own agent is known to post nothing when it refuses a task.
        Some(Report::Rejected(error)) if at_once && is_own => {
            dispatch.error = Some(error.category);
            Rejected(error.message)
        }
        Some(Report::Response(_)) if cx.now() < task.moved_at + seconds(LAG_SECONDS) => {
            Pending(lacking.into())
        }
        _ if unexplained => {
            Mismatch("The gateway has a new refund that does not name this task.".into())
        }
        None => Pending("The refund is still not confirmed.".into()),
        Some(Report::Invalid(why)) => Mismatch(why),
        Some(Report::Response(_)) => Mismatch(lacking.into()),
        Some(ref report @ (Report::Rejected(ref error) | Report::Failed(ref error))) => {
            dispatch.error = Some(error.category);
            refund.settlement.reservation = Reservation::InDoubt;
            match report {
                Report::Rejected(_) if at_once => Rejected(error.message.clone()),
                _ => Failed(error.message.clone()),
            }
        }
    }
}

/// Why the executor's word cannot be squared with a refund that the gateway has.
fn contradiction<'a>(report: Option<&'a Report>, refund: &refund::Refund) -> Option<&'a str> {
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
