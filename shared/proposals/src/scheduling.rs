//! Keeping a workflow execution behind every unfinished proposal. The record decides; an execution
//! can be lost, repeated or woken at any time without harm.

use crate::{Book, Kind, Phase, Record, Resolution};
use atf_domain::{Failure, Time, config::Urls};
use atf_platform::clock::{seconds, sortable};
use atf_platform::events::{Event, Events};
use atf_platform::store::{Index, Search};
use atf_platform::workflow::{Execution, Next};

/// How long a workflow has to act by itself before the sweeper looks.
const GRACE_SECONDS: u32 = 5;
const MAX_RESTARTS: u32 = 5;
const SHARDS: u8 = 4;
const SWEEPER: &str = "sweeper";

/// Where events go, and the address that they link to.
pub struct Notices<'a> {
    pub events: &'a dyn Events,
    pub urls: &'a Urls,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Repair {
    Started,
    Woken,
    Restarted,
    GaveUp,
    Lapsed,
}

impl<K: Kind> Record<K> {
    pub fn execution(&self) -> String {
        match self.generation {
            0 => self.id.clone(),
            generation => format!("{}-{generation}", self.id),
        }
    }

    /// Asks for a fresh execution, since the last one ended when the record came to rest.
    pub fn reopen(&mut self) {
        self.generation += 1;
        self.restarts = 0;
        self.task_token = None;
    }

    fn needs_workflow(&self) -> bool {
        let at_rest = matches!(self.phase(), Phase::Review | Phase::Ended);
        let loose = self.resolution.is_some() || K::has_loose_end(&self.progress);
        !at_rest || (loose && self.restarts <= MAX_RESTARTS)
    }

    fn owed_event(&self) -> Option<&'static str> {
        let told = self.announced == Some(K::outcome(self.status()));
        match self.phase() {
            _ if told || !self.content.concerns_people() => None,
            Phase::Waiting => Some("decision_needed"),
            Phase::Running => None,
            Phase::Review => Some("review_needed"),
            Phase::Ended => Some("ended"),
        }
    }

    /// When the sweeper should look at it, if ever.
    pub(crate) fn due_at(&self) -> Option<Time> {
        let parked = self.task_token.is_some() || self.restarts > MAX_RESTARTS;
        if self.owed_event().is_none() && self.phase() == Phase::Waiting && parked {
            Some(self.expires_at)
        } else if self.owed_event().is_some() || self.needs_workflow() {
            Some(self.moved_at + seconds(GRACE_SECONDS))
        } else {
            K::lapse(self.status()).map(|(after, _)| self.moved_at + after)
        }
    }
}

impl<K: Kind> Book<K> {
    /// Starts the record's execution unless it was started. If this fails, the sweeper does it.
    pub async fn start(&self, record: &Record<K>) {
        if record.needs_workflow() {
            leave_to_sweeper(self.workflow.start(&record.execution(), &record.id).await);
        }
    }

    /// Has the workflow read a record that has stopped waiting.
    pub async fn wake(&self, record: &Record<K>) {
        match &record.task_token {
            Some(token) => leave_to_sweeper(self.workflow.call_back(token).await),
            None => self.start(record).await,
        }
    }

    /// Stores the token that wakes the workflow. A decision writes the same item, so whichever of
    /// the two comes second sees the other and sends the callback.
    pub async fn register(&self, id: &str, task_token: &str) -> Result<Next, Failure> {
        let record = self.update(id, |record, _| {
            record.task_token = Some(task_token.to_owned());
            Ok(())
        });
        if record.await?.phase() != Phase::Waiting {
            self.workflow.call_back(task_token).await?;
        }
        Ok(Next::AwaitCallback)
    }

    /// The step for a proposal that was waiting when it was read.
    pub async fn wait_or_expire(&self, id: &str) -> Result<Next, Failure> {
        let record = self.update(id, expire_if_overdue).await?;
        Ok(if record.phase() == Phase::Waiting {
            Next::AwaitCallback
        } else {
            Next::Continue
        })
    }

    /// A step's transition. It is dropped if the record has moved since the step read it.
    pub async fn move_on(
        &self,
        seen: &Record<K>,
        to: K::Status,
        why: &str,
    ) -> Result<Next, Failure> {
        let unmoved = |record: &Record<K>| record.history == seen.history;
        let moved = self.update(&seen.id, |record, now| match unmoved(record) {
            true => record.move_to(to, "workflow", Some(why), now),
            false => Ok(()),
        });
        moved.await.map(|_| Next::Continue)
    }

    /// Publishes the event that the present status owes, at least once.
    pub async fn announce(&self, id: &str, notices: &Notices<'_>) -> Result<Record<K>, Failure> {
        let record = self.get(id).await?;
        let Some(event) = record.owed_event() else {
            return Ok(record);
        };
        let status = K::outcome(record.status());
        let event = Event {
            event,
            kind: K::NAME,
            request_id: record.id.clone(),
            status: status.to_string().to_lowercase(),
            url: notices.urls.request_page(id),
            at: record.moved_at,
        };
        // A broken topic must not hold up an order: the event stays owed, and the record due.
        if let Err(failure) = notices.events.publish(&event).await {
            tracing::warn!(id, cause = failure.cause(), "an event was not published");
            return Ok(record);
        }
        self.update(id, |record, _| {
            record.announced = Some(status);
            Ok(())
        })
        .await
    }

    /// Records what an operator found, and has a step check it.
    pub async fn resolve(&self, id: &str, resolution: Resolution) -> Result<Record<K>, Failure> {
        let record = self.update(id, |record, now| {
            if record.phase() != Phase::Review {
                return Err(Failure::conflict(
                    "This request is no longer waiting for review.",
                ));
            }
            if record.resolution.as_ref() != Some(&resolution) {
                let report = match &resolution.found {
                    Some(id) => format!("Reported finding {id}."),
                    None if resolution.settled_elsewhere => "Reported it settled elsewhere.".into(),
                    None => "Reported finding nothing.".into(),
                };
                record.remark(&resolution.by, Some(&report), now);
                record.resolution = Some(resolution.clone());
                record.reopen();
            }
            Ok(())
        });
        let record = record.await?;
        self.start(&record).await;
        Ok(record)
    }

    pub(crate) fn due_shard(id: &str) -> String {
        format!("due#{}", id.bytes().last().unwrap_or_default() % SHARDS)
    }

    /// The ids that the index suggests are due, read in pages of this size.
    pub async fn due(&self, limit: usize) -> Result<Vec<String>, Failure> {
        let mut ids = Vec::new();
        for shard in 0..SHARDS {
            let mut before = Some(sortable(self.now()));
            while before.is_some() {
                let partition = format!("due#{shard}");
                let hits = self
                    .store
                    .search(Search {
                        index: Index::Due,
                        partition,
                        before,
                        limit,
                    })
                    .await?;
                before = hits
                    .last()
                    .filter(|_| hits.len() == limit)
                    .map(|hit| hit.position.clone());
                ids.extend(hits.into_iter().map(|hit| hit.key.partition));
            }
        }
        Ok(ids)
    }

    /// Does for one proposal whatever a crash has left undone.
    pub async fn sweep(&self, id: &str, notices: &Notices<'_>) -> Result<Option<Repair>, Failure> {
        let record = self.update(id, expire_if_overdue).await?;
        let repair = if record.needs_workflow() {
            self.revive(&record).await?
        } else {
            // An execution that still waits for its callback is let go.
            if let Some(token) = &record.task_token {
                self.workflow.call_back(token).await?;
            }
            let lapsed = self.update(id, lapse).await?.status() != record.status();
            lapsed.then_some(Repair::Lapsed)
        };
        self.announce(id, notices).await?;
        Ok(repair)
    }

    async fn revive(&self, seen: &Record<K>) -> Result<Option<Repair>, Failure> {
        match (
            self.workflow.describe(&seen.execution()).await?,
            &seen.task_token,
        ) {
            (Execution::Missing, _) => {
                self.workflow.start(&seen.execution(), &seen.id).await?;
                Ok(Some(Repair::Started))
            }
            (Execution::Running, Some(token)) if seen.status() == K::APPROVED => {
                self.workflow.call_back(token).await?;
                Ok(Some(Repair::Woken))
            }
            (Execution::Running, _) => Ok(None),
            (Execution::Ended, _) => {
                let record = self.update(&seen.id, |record, now| match record.generation {
                    _ if !record.needs_workflow() => Ok(()),
                    generation if generation == seen.generation => replace_execution(record, now),
                    _ => Ok(()),
                });
                let record = record.await?;
                if record.generation == seen.generation {
                    let escalated = record.status() == K::REVIEW && seen.status() != K::REVIEW;
                    return Ok(escalated.then_some(Repair::GaveUp));
                }
                self.workflow.start(&record.execution(), &record.id).await?;
                Ok(Some(Repair::Restarted))
            }
        }
    }
}

fn leave_to_sweeper(outcome: Result<(), Failure>) {
    if let Err(failure) = outcome {
        tracing::warn!(cause = failure.cause(), "a workflow is left to the sweeper");
    }
}

fn expire_if_overdue<K: Kind>(record: &mut Record<K>, now: Time) -> Result<(), Failure> {
    if record.is_overdue(now) {
        record.move_to(K::EXPIRED, "workflow", Some("Nobody decided in time."), now)?;
    }
    Ok(())
}

fn lapse<K: Kind>(record: &mut Record<K>, now: Time) -> Result<(), Failure> {
    match K::lapse(record.status()) {
        Some((after, to)) if now >= record.moved_at + after => {
            record.move_to(to, SWEEPER, None, now)
        }
        _ => Ok(()),
    }
}

/// After too many dead executions, what was never executed expires and the rest goes to a person.
fn replace_execution<K: Kind>(record: &mut Record<K>, now: Time) -> Result<(), Failure> {
    let why = Some("Its workflow kept failing.");
    let restarts = record.restarts + 1;
    if restarts <= MAX_RESTARTS {
        record.reopen();
    } else if record.status() == K::APPROVED {
        return record.move_to(K::EXPIRED, SWEEPER, why, now);
    } else if K::successors(record.status()).contains(&K::REVIEW) {
        return record.move_to(K::REVIEW, SWEEPER, why, now);
    } else if record.resolution.is_some() {
        record.dismiss_resolution("The report could not be checked. Try again.", now);
    }
    record.restarts = restarts;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::{Reservation, Task, TaskStatus};
    use serde_json::json;

    fn exhausted(status: TaskStatus) -> Record<Task> {
        let task = json!({
            "origin": {
                "agent": "a", "user": {"issuer": "i", "subject": "s"}, "customer": "c",
                "session": "s", "correlationId": "c",
            },
            "intent": "process_refund", "recipient": "r", "alias": "t", "messageId": "m",
            "arguments": {}, "scopes": [], "ancestors": [], "requesters": [],
        });
        let (task, now) = (serde_json::from_value(task).unwrap(), Time::default());
        let mut record = Record::new("rf-1".into(), task, status, now, now).unwrap();
        record.restarts = MAX_RESTARTS;
        record
    }

    #[test]
    fn money_in_doubt_goes_to_a_person_when_its_workflow_keeps_dying() {
        let mut task = exhausted(TaskStatus::Failed);
        task.progress.reservation = Reservation::InDoubt;
        replace_execution(&mut task, Time::default()).unwrap();
        assert_eq!(task.status(), TaskStatus::Escalated);
    }

    #[test]
    fn a_finding_that_cannot_be_checked_is_handed_back_to_the_operator() {
        let mut task = exhausted(TaskStatus::Escalated);
        task.resolution = Some(Resolution::default());
        replace_execution(&mut task, Time::default()).unwrap();
        assert_eq!(
            (task.status(), &task.resolution),
            (TaskStatus::Escalated, &None)
        );
    }
}
