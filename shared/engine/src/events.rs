//! Telling the operator's systems that a request needs a person, or has ended.

use crate::{Phase, Record, Repository, history::Author};
use atf_domain::{Result, Time, config::Config};
use atf_platform::events::Event;

impl Record {
    /// The event, and the status that it tells of.
    pub(crate) fn owed_event(&self) -> Option<(&'static str, &'static str)> {
        let event = match self.phase() {
            Phase::Waiting => "decision_needed",
            Phase::Running => return None,
            Phase::Review => "review_needed",
            Phase::Ended => "ended",
        };
        let status = (self.kind.status_name)(self.shown(Time::MIN_UTC));
        let is_owed = self.action().is_some() && self.announced.as_deref() != Some(status);
        is_owed.then_some((event, status))
    }

    /// The roles that it waits for, or the one that had the last word.
    fn deciding_roles(&self, config: &Config) -> Vec<String> {
        let is_resolved =
            (self.settled()).is_some_and(|it| it.in_review && Author::of(&it.by) != Author::Facade);
        if self.phase() == Phase::Waiting {
            self.able_roles(config).collect()
        } else if self.phase() == Phase::Review || is_resolved {
            vec![config.console.operator_role.clone()]
        } else {
            Vec::from_iter(self.decision.as_ref().and_then(|it| it.role.clone()))
        }
    }
}

impl Repository {
    /// Publishes the event that the present status owes, at least once.
    pub(crate) async fn announce(&self, id: &str, config: &Config) -> Result<Record> {
        let record = self.get(id).await?;
        let Some((event, status)) = record.owed_event() else {
            return Ok(record);
        };
        let event = Event {
            event,
            kind: record.kind.name,
            request_id: record.id.clone(),
            status: status.to_lowercase(),
            url: config.urls.request_page(id),
            at: record.moved_at,
            roles: record.deciding_roles(config),
            ids: config.events.identify.then(|| (&record.origin).into()),
        };
        // A broken topic must not hold up a request: the event stays owed, and the record due.
        if let Err(failure) = self.services.events().publish(&event).await {
            tracing::warn!(id, cause = failure.cause(), "an event was not published");
            return Ok(record);
        }
        self.update(id, |record, _| {
            if record.moved_at == event.at {
                record.announced = Some(status.into());
            }
            Ok(())
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Status::*, fixtures::Sample};

    #[test]
    fn a_second_review_is_announced_too() {
        let mut record = Sample::default().in_status(Review);
        record.announced = Some(record.status_name().into());
        assert_eq!(record.owed_event(), None);
        for to in [Approved, Review] {
            record.move_to(to, "", None, Time::default()).unwrap();
        }
        assert_eq!(record.owed_event().unwrap().0, "review_needed");
    }
}
