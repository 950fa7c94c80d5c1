//! What became of a send. It is settled by what the action can see, and what cannot be seen goes to
//! a person.

use super::{BY, Step};
use crate::{Observation, Record, Status};
use atf_domain::Failure;
use atf_platform::clock::seconds;
use atf_platform::workflow::Next;

use Observation::{Absent, Found, Inconclusive, Mismatch, Pending};
use Status::{Checking, Failed, Rejected, Review, SettledElsewhere};

/// Longer than a step's timeout, so the holder of an older claim is certainly gone.
pub const LEASE_SECONDS: u32 = 75;
const UNREADABLE: &str = "The operator's systems could not be read.";

impl Step<'_> {
    /// `None` if the action could not look.
    async fn observe(&self, record: &mut Record) -> Result<Option<Observation>, Failure> {
        let (action, request) = record.acting()?;
        self.cx.tolerate(action.observe(&self.cx, request).await)
    }

    /// The step is claimed, and its sender has noted no outcome.
    pub(super) async fn follow(&self, mut record: Record) -> Result<Next, Failure> {
        let (now, progress) = (self.cx.now(), &record.progress);
        let lease = progress
            .lease_until
            .unwrap_or(record.moved_at + seconds(LEASE_SECONDS));
        if now < lease {
            let pause = (lease - now).min((now - record.moved_at) / 4).num_seconds();
            return Ok(Next::Pause(pause.clamp(1, 10) as u32));
        }
        // A server may act and then fail at a later stage, so a refusal is checked once.
        if let Some(why) = progress.refusal.clone() {
            return match self.observe(&mut record).await? {
                Some(Absent(_)) => self.give_up(record, Failed, why.as_str()).await,
                None | Some(Pending(_) | Inconclusive(_)) => {
                    self.move_on(record, Checking, why.as_str()).await
                }
                seen => self.settle(record, seen).await,
            };
        }
        if progress.first_sent_at.is_none() {
            return self
                .move_on(record, Checking, "The step that was sending it stopped.")
                .await;
        }
        match self.observe(&mut record).await? {
            Some(Absent(_)) => self.attempt(record).await,
            Some(Pending(why)) => self.move_on(record, Checking, &why).await,
            seen => self.settle(record, seen).await,
        }
    }

    pub(super) async fn reconcile(&self, mut record: Record) -> Result<Next, Failure> {
        let seen = self.observe(&mut record).await?;
        self.settle(record, seen).await
    }

    async fn settle(&self, record: Record, seen: Option<Observation>) -> Result<Next, Failure> {
        match seen.unwrap_or(Inconclusive(UNREADABLE.into())) {
            Found(made) => {
                self.conclude(record, |it, now| it.complete_step(&made, BY, now))
                    .await
            }
            Observation::Rejected(why) => self.give_up(record, Rejected, &why).await,
            Observation::Failed(why) => self.give_up(record, Failed, &why).await,
            Mismatch(why) => self.move_on(record, Review, &why).await,
            Pending(why) | Inconclusive(why) => self.wait(record, &why).await,
            // An empty search proves nothing: the send may be in flight, or not indexed yet.
            Absent(_) => {
                let why = format!("No {} was found, but one may exist.", record.kind.name);
                self.wait(record, &why).await
            }
        }
    }

    /// An operator's report counts only as far as the action can bear it out.
    pub(super) async fn check_report(&self, mut record: Record) -> Result<Next, Failure> {
        let report = record.resolution.clone().unwrap_or_default();
        let (by, reason) = (&report.by, report.reason.as_ref().map(|it| it.as_str()));
        let seen = self.observe(&mut record).await?;
        self.conclude(record, |record, now| {
            let why = match (seen.unwrap_or(Pending(UNREADABLE.into())), &report.found) {
                (Found(made), Some(named)) if made == *named => {
                    return record.complete_step(&made, by, now);
                }
                (Found(made), _) => format!("The operator's systems show {made} for it."),
                // It claims no absence, undoes nothing, and tells the agent not to ask again.
                (
                    Absent(_) | Inconclusive(_) | Observation::Rejected(_) | Observation::Failed(_),
                    None,
                ) if report.settled_elsewhere => {
                    return record.move_to(SettledElsewhere, by, reason, now);
                }
                (Absent(_) | Observation::Rejected(_) | Observation::Failed(_), None) => {
                    return record.give_up(Failed, by, reason, now);
                }
                (Pending(why) | Inconclusive(why) | Mismatch(why), _) => why,
                (_, Some(_)) => "The operator's systems show no such record for it.".into(),
            };
            record.hand_to_operator(BY, &why, now)
        })
        .await
    }

    /// It has come to rest on somebody's word, and may yet prove to have taken effect.
    pub(super) async fn watch(&self, mut record: Record) -> Result<Next, Failure> {
        let (waited, rules) = (
            self.cx.now() - record.moved_at,
            record.rules(self.cx.config()),
        );
        let (action, request) = record.acting()?;
        match action.observe(&self.cx, request).await? {
            Found(made) => {
                self.conclude(record, |it, now| it.complete_step(&made, BY, now))
                    .await
            }
            Pending(_) | Inconclusive(_) if waited < seconds(rules.reconcile_seconds) => {
                Ok(Next::backing_off(waited))
            }
            Pending(why) | Inconclusive(why) | Mismatch(why) if record.status() != Review => {
                self.move_on(record, Review, &why).await
            }
            _ => self.conclude(record, |_, _| Ok(())).await,
        }
    }
}
