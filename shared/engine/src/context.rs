//! What an action works with during one step. It can read requests, and cannot move one.

use crate::{Services, State};
use atf_domain::{Failure, Time, config::Config};
use atf_platform::Trace;
use atf_platform::clock::{Clock, seconds};
use atf_platform::store::{Index, Search, Store};
use atf_upstream::Session;
use futures::future::try_join_all;

const RECENT: usize = 25;

pub struct Context<'a> {
    /// The request's table.
    pub store: &'a dyn Store,
    pub clock: &'a dyn Clock,
    /// Reads for the request's customer, with the facade's own credential.
    pub upstream: &'a Session<'a>,
    pub services: &'a dyn Services,
    pub trace: &'a Trace,
}

impl Context<'_> {
    pub fn now(&self) -> Time {
        self.clock.now()
    }

    pub fn config(&self) -> &Config {
        &self.upstream.snapshot().config
    }

    /// Goes on without a reading that failed, and puts its cause in the audit record.
    pub fn tolerate<T>(&self, reading: Result<T, Failure>) -> Result<Option<T>, Failure> {
        match reading {
            Err(failure) if failure.is_bug() => Err(failure),
            reading => Ok(reading.inspect_err(|failure| self.trace.fail(failure)).ok()),
        }
    }

    /// When a person is asked, if the outcome of the present step is still unknown.
    pub fn deadline(&self, request: &State) -> Time {
        let since = request.progress.first_sent_at.unwrap_or(request.moved_at);
        since + seconds(request.rules(self.config()).reconcile_seconds)
    }

    /// Another request of the same kind.
    pub async fn other(&self, request: &State, id: &str) -> Result<State, Failure> {
        let stored = self.store.get(&State::key(id)).await?;
        State::read(
            request.kind,
            &stored.ok_or_else(|| Failure::bug(format!("{id} is gone")))?,
        )
    }

    /// The customer's other recent requests of the same kind, as far as the index knows them.
    pub async fn others(&self, request: &State) -> Result<Vec<State>, Failure> {
        let search = Search {
            index: Index::Customer,
            partition: request.origin.customer.to_string(),
            before: None,
            limit: RECENT,
        };
        let hits = self.store.search(search).await?;
        let ids = hits.iter().map(|hit| &hit.key.partition);
        let ids = ids.filter(|id| **id != request.id && request.kind.owns(id));
        try_join_all(ids.map(|id| self.other(request, id))).await
    }
}
