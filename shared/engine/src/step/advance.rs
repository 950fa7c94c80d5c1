//! Which part of the step a request's status calls for.

use super::Step;
use crate::{Phase, Record, Status};
use atf_domain::Failure;
use atf_platform::workflow::Next;

impl Step<'_> {
    /// Makes an action's next transition.
    pub async fn advance(&self, record: Record) -> Result<Next, Failure> {
        let (id, from) = (record.id.clone(), record.status());
        let next = match from {
            Status::Waiting => match self
                .requests
                .update(&id, Record::expire_if_overdue)
                .await?
                .phase()
            {
                Phase::Waiting => Next::AwaitCallback,
                _ => Next::Continue,
            },
            Status::Approved => self.attempt(record).await?,
            Status::Sending => self.follow(record).await?,
            Status::Checking => self.reconcile(record).await?,
            _ if record.resolution.is_some() => self.check_report(record).await?,
            _ if record.content().is_in_doubt() => self.watch(record).await?,
            _ => Next::Done,
        };
        let (cx, urls) = (&self.cx, &self.cx.config().urls);
        let record = self
            .requests
            .announce(&id, cx.services.events(), urls)
            .await?;
        record.describe(from, cx.trace);
        if from != Status::Review && record.status() == Status::Review {
            cx.trace.count(record.kind.alarm);
        }
        Ok(next)
    }
}
