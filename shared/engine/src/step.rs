//! The workflow's step, for every action. Only the invocation that wins a claim sends, and an
//! unknown outcome is settled by reading.

mod advance;
mod observing;
mod sending;

pub use observing::LEASE_SECONDS;
pub use sending::MAX_SENDS;

use crate::{Context, Record, Repository, Services, Status};
use atf_domain::{Failure, Time};
use atf_platform::Trace;
use atf_platform::workflow::Next;
use atf_upstream::Session;

const BY: &str = "workflow";

pub struct Step<'a> {
    pub requests: &'a Repository,
    pub cx: Context<'a>,
}

impl<'a> Step<'a> {
    pub fn new(
        requests: &'a Repository,
        record: &Record,
        upstream: &'a Session,
        services: &'a dyn Services,
        trace: &'a Trace,
    ) -> Result<Self, Failure> {
        let (store, clock) = (requests.store(record.kind)?, &*requests.clock);
        let cx = Context {
            store,
            clock,
            upstream,
            services,
            trace,
        };
        Ok(Self { requests, cx })
    }

    /// Saves a conclusion. If the record has changed since the step read it, the conclusion is
    /// dropped and the next step draws its own.
    pub async fn conclude(
        &self,
        mut record: Record,
        change: impl FnOnce(&mut Record, Time) -> Result<(), Failure>,
    ) -> Result<Next, Failure> {
        change(&mut record, self.cx.now())?;
        self.requests.save(&mut record, Vec::new()).await?;
        Ok(Next::Continue)
    }

    pub async fn move_on(&self, record: Record, to: Status, why: &str) -> Result<Next, Failure> {
        self.conclude(record, |it, now| it.move_to(to, BY, Some(why), now))
            .await
    }

    async fn give_up(&self, record: Record, to: Status, why: &str) -> Result<Next, Failure> {
        self.conclude(record, |it, now| it.give_up(to, BY, Some(why), now))
            .await
    }

    /// Waits for an outcome, or hands the request to a person once its time is up.
    async fn wait(&self, record: Record, why: &str) -> Result<Next, Failure> {
        let (now, since) = (self.cx.now(), record.progress.first_sent_at);
        match now < self.cx.deadline(&record) {
            true => Ok(Next::backing_off(now - since.unwrap_or(record.moved_at))),
            false => self.move_on(record, Status::Review, why).await,
        }
    }
}
