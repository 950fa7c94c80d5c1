//! What people and agents do to a request from outside its workflow: decide, withdraw, resolve.

use crate::{Choice, Phase, Record, Repository, Resolution, Status};
use atf_domain::{Failure, Human, Result, config::Config};
use atf_platform::Trace;

impl Repository {
    /// A person's decision on the content whose digest they were shown. `seen` is the record on
    /// which their authority was judged. Repeating a decision changes nothing.
    pub async fn decide(
        &self,
        (seen, digest): (&Record, &str),
        (by, role): (&Human, Option<&str>),
        choice: Choice<'_>,
        reason: Option<&str>,
        config: &Config,
    ) -> Result<Record> {
        let (approves, to) = match choice {
            Choice::Approve { .. } => (true, Status::Approved),
            Choice::Reject => (false, Status::Rejected),
        };
        let is_as_shown = |read: &Record| read.digest == digest && read.is_intact();
        let record = self.update(&seen.id, |record, now| {
            if !is_as_shown(seen) || !is_as_shown(record) {
                let message = "The request is not the one that you were shown. Open it again.";
                return Err(Failure::conflict(message).about("digest"));
            }
            if let Some(earlier) = &record.decision {
                let same_person = earlier.by.as_ref().and_then(|who| who.is(by)) == Some(true);
                let message = match earlier.approves() {
                    same if same == approves && same_person => return Ok(()),
                    true if earlier.by.is_none() => "Already approved automatically.".into(),
                    true => format!("Already approved by {}.", earlier.decider()),
                    false => format!("Already rejected by {}.", earlier.decider()),
                };
                return Err(Failure::conflict(message));
            }
            if record.shown(now) != Status::Waiting {
                let message = format!("Too late to decide. {}", record.notice(now));
                return Err(Failure::conflict(message));
            }
            // It has been put to a person since, for a reason that this one was not shown.
            if seen.status() != Status::Waiting {
                return Err(Failure::conflict("The request has changed. Open it again."));
            }
            if let Some(why) = record.bar(config, now).filter(|_| approves) {
                return Err(Failure::conflict(format!("It cannot be approved. {why}")));
            }
            record.sign((Some(by), role), &choice, config, now)?;
            record.move_to(to, by.label(), reason, now)
        });
        let record = record.await?;
        self.wake(&record).await;
        Ok(record)
    }

    /// Withdrawing and the first claim compete for one write. The workflow is never stopped.
    pub async fn withdraw(&self, seen: &Record, by: &str, trace: &Trace) -> Result<Record> {
        let record = self.update(&seen.id, |record, now| {
            let is_harmless = record.status() == Status::Sending && record.action().is_none();
            if is_harmless || (record.is_unclaimed() && record.shown(now) != Status::Expired) {
                record.move_to(Status::Cancelled, by, None, now)?;
            } else if record.phase() == Phase::Running && !record.progress.cancel_requested {
                record.progress.cancel_requested = true;
                record.remark(by, Some("Asked to cancel, too late."), now);
            }
            Ok(())
        });
        let record = record.await?;
        record.describe(seen.status(), trace);
        if record.status() != Status::Cancelled {
            let status = (record.kind.status_name)(record.shown(self.now()));
            return Err(Failure::conflict(format!(
                "It is too late to cancel: the task is {status}."
            )));
        }
        self.wake(&record).await;
        Ok(record)
    }

    /// Records what an operator found, and has a step check it.
    pub async fn resolve(&self, id: &str, resolution: Resolution) -> Result<Record> {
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
}
