//! An action's next transition. What became of a send is settled by what the action can see, and
//! what cannot be seen goes to a person.

use crate::Observation::{self, *};
use crate::{Plan, Resolution, Status, Step, step::BY};
use atf_domain::{Id, Result};
use atf_platform::{clock::seconds, workflow::Next};

/// Longer than a step's timeout, so the holder of an older claim is certainly gone.
pub const LEASE_SECONDS: u32 = 75;

pub async fn advance<'a>(step: &mut Step<'a>) -> Result<Plan<'a>> {
    let (request, now) = (step.cx.request, step.cx.now());
    match (request.status(), &request.resolution) {
        _ if request.has_lapsed(now) => {
            step.record.expire_if_overdue(now)?;
            Ok(Plan::Save(Next::Continue))
        }
        (Status::Waiting, _) => Ok(Plan::Leave(Next::AwaitCallback)),
        (Status::Approved, _) => step.attempt().await,
        (Status::Sending, _) => step.follow().await,
        (Status::Checking, _) => step.observe().await.and_then(|seen| step.settle(seen)),
        (_, Some(report)) => step.check(report).await,
        _ if step.record.content().is_in_doubt() => step.watch().await,
        _ => Ok(Plan::Leave(Next::Done)),
    }
}

impl<'a> Step<'a> {
    async fn observe(&mut self) -> Result<Observation> {
        let seen = self.record.acting()?.observe(self.cx).await;
        // Not even "settled elsewhere" is accepted without a look.
        let unseen = match self.record.resolution {
            Some(_) => Pending,
            None => Inconclusive,
        };
        let why = "The operator's systems could not be read.";
        Ok(self.cx.tolerate(seen)?.unwrap_or(unseen(why.into())))
    }

    /// The step is claimed, and its sender has noted no outcome.
    async fn follow(&mut self) -> Result<Plan<'a>> {
        let (now, request) = (self.cx.now(), self.cx.request);
        let action = self.record.acting()?;
        let (has_executor, is_answered) = (action.has_executor(), action.is_answered());
        let posting = (!has_executor).then(|| request.moved_at + seconds(LEASE_SECONDS));
        let lease = request.progress.lease_until.or(posting);
        if let Some(lease) = lease.filter(|it| now < *it && !is_answered) {
            let pause = (lease - now).min((now - request.moved_at) / 4);
            return Ok(Plan::Leave(Next::Pause(
                pause.num_seconds().clamp(1, 10) as u32
            )));
        }
        let refusal = request.progress.refusal.as_ref();
        if !has_executor && refusal.is_none() {
            return self.move_to(Status::Checking, "The step that was sending it stopped.");
        }
        // A server may act and then fail at a later stage, so a refusal is checked once.
        match (self.observe().await?, refusal.map(|it| it.why.as_str())) {
            (Absent(_), Some(why)) => self.give_up(Status::Failed, why),
            (Pending(_) | Inconclusive(_), Some(why)) => self.move_to(Status::Checking, why),
            (Absent(_), None) => self.attempt().await,
            (Pending(why), None) => self.move_to(Status::Checking, &why),
            (seen, _) => self.settle(seen),
        }
    }

    fn settle(&mut self, seen: Observation) -> Result<Plan<'a>> {
        match seen {
            Found(made) => self.complete(&made, BY),
            Rejected(why) => self.give_up(Status::Rejected, &why),
            Failed(why) => self.give_up(Status::Failed, &why),
            Stale(why) => self.give_up(Status::Stale, &why),
            Mismatch(why) => self.move_to(Status::Review, &why),
            Pending(why) | Inconclusive(why) => self.wait(&why),
            // An empty search proves nothing: the send may be in flight, or not indexed yet.
            Absent(_) => {
                let name = self.record.kind.name;
                self.wait(&format!("No {name} was found, but one may exist."))
            }
        }
    }

    fn complete(&mut self, made: &Id, by: &str) -> Result<Plan<'a>> {
        self.record.complete(made, by, self.cx.now())?;
        Ok(Plan::Save(Next::Continue))
    }

    /// An operator's report counts only as far as the action can bear it out.
    async fn check(&mut self, report: &Resolution) -> Result<Plan<'a>> {
        let (seen, by, now) = (self.observe().await?, &report.by, self.cx.now());
        let (record, reason) = (&mut self.record, report.reason.as_ref());
        let reason = reason.map_or("", |it| it.as_str());
        match (seen, &report.found) {
            (Found(made), Some(named)) if made == *named => return self.complete(&made, by),
            (Found(made), _) => {
                record.escalate(BY, &format!("It does exist, with the number {made}."), now)
            }
            // This claims no absence, undoes nothing, and tells the agent not to ask again.
            (Absent(_) | Inconclusive(_) | Rejected(_) | Failed(_) | Stale(_), None)
                if report.settled_elsewhere =>
            {
                record.move_to(Status::SettledElsewhere, by, Some(reason), now)
            }
            (Absent(_) | Rejected(_) | Failed(_) | Stale(_), None) => {
                record.give_up(Status::Failed, by, reason, now)
            }
            (Pending(why) | Inconclusive(why) | Mismatch(why), _) => record.escalate(BY, &why, now),
            (_, Some(named)) => {
                record.escalate(BY, &format!("{named} was not made by this request."), now)
            }
        }?;
        Ok(Plan::Save(Next::Continue))
    }

    /// It has come to rest on somebody's word, and may yet prove to have taken effect.
    async fn watch(&mut self) -> Result<Plan<'a>> {
        let (cx, waited) = (self.cx, self.cx.now() - self.record.moved_at);
        let patience = seconds(cx.request.rules(cx.config()).reconcile_seconds);
        let is_reviewed = cx.request.status() == Status::Review;
        match self.record.acting()?.observe(cx).await? {
            Found(made) => {
                self.record.complete_late(&made, BY, cx.now())?;
                Ok(Plan::Save(Next::Continue))
            }
            Pending(_) | Inconclusive(_) if waited < patience => {
                Ok(Plan::Leave(Next::backing_off(waited)))
            }
            Pending(why) | Inconclusive(why) | Mismatch(why) if !is_reviewed => {
                self.move_to(Status::Review, &why)
            }
            _ => Ok(Plan::Save(Next::Continue)),
        }
    }
}
