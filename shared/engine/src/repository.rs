//! Reading, listing and writing requests, each in its kind's table.

use crate::history::{self, Entry};
use crate::{Kind, Phase, Reader, Record, Services, State, Status, until_committed};
use atf_domain::{CustomerId, Failure, Human, Result, Time};
use atf_platform::store::{ABSENT, Commit, Index, Key, Search, Store, Stored, Write};
use atf_platform::{clock::sortable, crypto::key_of};
use futures::future::try_join_all;
use std::sync::Arc;

pub struct Repository {
    pub services: Box<dyn Services>,
    /// Requests of other kinds do not exist for it.
    pub readers: Vec<Reader>,
}

#[derive(Clone, Copy)]
pub enum Filter<'a> {
    InStatus(Status),
    OfCustomer(&'a CustomerId),
    /// Undecided, and made for this user.
    WaitingFor(&'a Human),
    /// Decided by this person, or made for them and never decided.
    SettledFor(&'a Human),
}

impl Repository {
    pub fn new(services: impl Services + 'static, kinds: impl IntoIterator<Item = Reader>) -> Self {
        let (services, readers) = (Box::new(services), Vec::from_iter(kinds));
        Self { services, readers }
    }

    pub fn now(&self) -> Time {
        self.services.clock().now()
    }

    pub fn kinds(&self) -> impl Iterator<Item = &'static Kind> {
        self.readers.iter().map(|reader| reader.kind)
    }

    pub fn store(&self, kind: &Kind) -> Result<Arc<dyn Store>> {
        self.services.table(kind.table)
    }

    pub fn read(&self, stored: &Stored) -> Result<Option<Record>> {
        let id = &stored.key.partition;
        for reader in self.readers.iter().filter(|it| it.kind.owns(id)) {
            let state = State::read(reader.kind, stored)?;
            if (reader.kind.recognizes)(&state.content) {
                return reader.record(state).map(Some);
            }
        }
        Ok(None)
    }

    pub async fn load(&self, id: &str) -> Result<Option<Record>> {
        let Some(kind) = self.kinds().find(|kind| kind.owns(id)) else {
            return Ok(None);
        };
        let stored = self.store(kind)?.get(&State::key(id)).await?;
        stored.map_or(Ok(None), |stored| self.read(&stored))
    }

    pub async fn get(&self, id: &str) -> Result<Record> {
        (self.load(id).await?).ok_or_else(|| Failure::not_found("request"))
    }

    /// Another customer's action is as missing as one that does not exist.
    pub async fn of_customer(&self, id: &str, customer: &CustomerId) -> Result<Record> {
        let is_theirs = |it: &Record| it.origin.customer == *customer && it.action().is_some();
        (self.load(id).await?.filter(is_theirs)).ok_or_else(|| Failure::not_found("request"))
    }

    pub async fn history(&self, request: &State) -> Result<Vec<Entry>> {
        let store = self.store(request.kind)?;
        let entries = store.range(&request.id, history::PREFIX).await?;
        entries.iter().map(Stored::parse).collect()
    }

    /// Applies `change` to the latest version of a record. It runs again if another writer came
    /// first, and nothing is written if it changes nothing.
    pub async fn update(
        &self,
        id: &str,
        change: impl Fn(&mut Record, Time) -> Result<()>,
    ) -> Result<Record> {
        until_committed(self.services.clock(), async || {
            let mut record = self.get(id).await?;
            let before = record.stored()?;
            change(&mut record, self.now())?;
            let settled = record.stored()? == before || self.save(&mut record, Vec::new()).await?;
            Ok(settled.then_some(record))
        })
        .await
    }

    /// Commits a record as it was read and changed. `false` if another writer came first.
    pub async fn save(&self, record: &mut Record, with: Vec<Write>) -> Result<bool> {
        let writes = self.writes(record, with).await?;
        let saved = self.store(record.kind)?.commit(writes).await? == Commit::Done;
        record.version += u64::from(saved);
        Ok(saved)
    }

    /// What saving a record writes, after `with`.
    pub async fn writes(&self, record: &mut Record, mut with: Vec<Write>) -> Result<Vec<Write>> {
        let (content, state) = record.parts();
        let store = self.store(state.kind)?;
        with.extend(content.side_writes(&*store, state).await?);
        content.write_progress(&mut state.progress);
        for entry in std::mem::take(&mut record.unsaved) {
            let sort = format!("{}{:06}", history::PREFIX, entry.number);
            with.push(Write::put(Key::new(&record.id, sort), ABSENT, &entry)?);
        }
        let mut filters = vec![Filter::OfCustomer(&record.origin.customer)];
        if record.action().is_some() {
            let decider = record.decision.as_ref().and_then(|it| it.by.as_ref());
            let person = decider.unwrap_or(&record.origin.user);
            filters.push(Filter::InStatus(record.status()));
            filters.push(match record.phase() {
                Phase::Waiting => Filter::WaitingFor(person),
                _ => Filter::SettledFor(person),
            });
        }
        let mut write = Write::put(State::key(&record.id), record.version, &***record)?;
        for filter in filters {
            let (index, mut partitions) = filter.partitions(record.kind);
            write = write.listed(index, partitions.swap_remove(0), record.position());
        }
        if let Some(due) = record.due_at() {
            write = write.listed(Index::Due, record.due_shard(), sortable(due));
        }
        with.push(write);
        Ok(with)
    }

    /// The newest records before a position that any of these filters finds in its kind's table. An
    /// index may lag, and kinds may share it, so callers check what they are given.
    pub async fn list(
        &self,
        filters: &[(&Kind, Filter<'_>)],
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Record>> {
        let mut wanted = Vec::new();
        for (kind, filter) in filters {
            let (index, partitions) = filter.partitions(kind);
            for search in partitions.into_iter().map(|it| (kind.table, index, it)) {
                if !wanted.contains(&search) {
                    wanted.push(search);
                }
            }
        }
        let searches = wanted.into_iter().map(async |(table, index, partition)| {
            let search = Search::new(index, partition, before, limit);
            self.services.table(table)?.search(search).await
        });
        let mut hits = try_join_all(searches).await?.concat();
        hits.sort_by(|a, b| b.cmp(a));
        hits.dedup();
        hits.truncate(limit);
        let records = hits.iter().map(|hit| self.load(&hit.key.partition));
        Ok(try_join_all(records).await?.into_iter().flatten().collect())
    }
}

impl Filter<'_> {
    /// A person has a partition under each of their names, the one that crosses issuers first.
    fn partitions(self, kind: &Kind) -> (Index, Vec<String>) {
        let inbox = |name: &str, who: &Human| {
            let across = who.person.iter().map(|person| key_of(&[person]));
            let names = across.chain([key_of(&[&who.issuer, &who.subject])]);
            names.map(|person| format!("{name}#{person}")).collect()
        };
        match self {
            Self::InStatus(status) => (Index::Status, vec![(kind.status_name)(status).into()]),
            Self::OfCustomer(customer) => (Index::Customer, vec![customer.to_string()]),
            Self::WaitingFor(user) => (Index::Inbox, inbox("waiting", user)),
            Self::SettledFor(person) => (Index::Inbox, inbox("settled", person)),
        }
    }
}
