//! Reading, listing and writing requests, each in its kind's table.

use crate::history::{self, Entry};
use crate::{Kind, Phase, Reader, Record, State, Status, until_committed};
use atf_domain::{CustomerId, Failure, Human, Time};
use atf_platform::clock::{Clock, SystemClock, sortable};
use atf_platform::crypto::{key_of, random_id};
use atf_platform::store::{
    self, ABSENT, Claimed, Commit, Index, Key, Search, Store, Stored, Write,
};
use atf_platform::workflow::Workflow;
use atf_platform::{Platform, Table};
use futures::future::try_join_all;
use std::sync::Arc;

/// A kind, with its table and its workflow.
pub(crate) struct Home {
    reader: Reader,
    pub store: Arc<dyn Store>,
    pub workflow: Arc<dyn Workflow>,
}

pub struct Repository {
    homes: Vec<Home>,
    pub clock: Arc<dyn Clock>,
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
    /// Requests of other kinds do not exist for it.
    pub fn open(
        platform: &'static Platform,
        kinds: impl Iterator<Item = Reader>,
    ) -> Result<Self, Failure> {
        let mut requests = Self::new(Arc::new(SystemClock));
        for reader in kinds {
            let (table, workflow) = (reader.kind.table, platform.workflow(reader.kind.workflow));
            requests.add(reader, Arc::new(platform.table(table)?), Arc::new(workflow));
        }
        Ok(requests)
    }

    pub fn new(clock: Arc<dyn Clock>) -> Self {
        let homes = Vec::new();
        Self { homes, clock }
    }

    pub fn add(&mut self, reader: Reader, store: Arc<dyn Store>, workflow: Arc<dyn Workflow>) {
        self.homes.push(Home {
            reader,
            store,
            workflow,
        });
    }

    pub fn now(&self) -> Time {
        self.clock.now()
    }

    pub fn readers(&self) -> impl Iterator<Item = Reader> {
        self.homes.iter().map(|home| home.reader)
    }

    pub fn kinds(&self) -> impl Iterator<Item = &'static Kind> {
        self.readers().map(|reader| reader.kind)
    }

    pub(crate) fn home(&self, kind: &Kind) -> Result<&Home, Failure> {
        let home = self
            .homes
            .iter()
            .find(|home| home.reader.kind.name == kind.name);
        home.ok_or_else(|| Failure::bug(format!("this function keeps no {}", kind.name)))
    }

    pub fn store(&self, kind: &Kind) -> Result<&dyn Store, Failure> {
        Ok(&*self.home(kind)?.store)
    }

    pub fn read(&self, stored: &Stored) -> Result<Option<Record>, Failure> {
        for reader in self
            .readers()
            .filter(|it| it.kind.owns(&stored.key.partition))
        {
            let state = State::read(reader.kind, stored)?;
            if (reader.kind.recognizes)(&state.content) {
                return reader.record(state).map(Some);
            }
        }
        Ok(None)
    }

    pub async fn load(&self, id: &str) -> Result<Option<Record>, Failure> {
        let Some(kind) = self.kinds().find(|kind| kind.owns(id)) else {
            return Ok(None);
        };
        let stored = self.store(kind)?.get(&State::key(id)).await?;
        stored.map_or(Ok(None), |stored| self.read(&stored))
    }

    pub async fn get(&self, id: &str) -> Result<Record, Failure> {
        (self.load(id).await?).ok_or_else(|| Failure::not_found("request"))
    }

    /// Another customer's action is as missing as one that does not exist.
    pub async fn of_customer(&self, id: &str, customer: &CustomerId) -> Result<Record, Failure> {
        let is_theirs = |it: &Record| it.origin.customer == *customer && it.action().is_some();
        (self.load(id).await?.filter(is_theirs)).ok_or_else(|| Failure::not_found("request"))
    }

    pub async fn history(&self, request: &State) -> Result<Vec<Entry>, Failure> {
        let entries = self
            .store(request.kind)?
            .range(&request.id, history::PREFIX);
        entries.await?.iter().map(Stored::parse).collect()
    }

    /// Applies `change` to the latest version of a record. It runs again if another writer came
    /// first, and nothing is written if it changes nothing.
    pub async fn update(
        &self,
        id: &str,
        change: impl Fn(&mut Record, Time) -> Result<(), Failure>,
    ) -> Result<Record, Failure> {
        until_committed(&*self.clock, async || {
            let mut record = self.get(id).await?;
            let before = record.stored()?;
            change(&mut record, self.now())?;
            let settled = record.stored()? == before || self.save(&mut record, Vec::new()).await?;
            Ok(settled.then_some(record))
        })
        .await
    }

    /// Commits a record as it was read and changed. `false` if another writer came first.
    pub async fn save(&self, record: &mut Record, with: Vec<Write>) -> Result<bool, Failure> {
        let writes = self.writes(record, with).await?;
        let saved = self.store(record.kind)?.commit(writes).await? == Commit::Done;
        record.version += u64::from(saved);
        Ok(saved)
    }

    /// Saves a record that now says "about to send". Of all who try, one gets the right to.
    pub(crate) async fn claim(
        &self,
        record: &mut Record,
        with: Vec<Write>,
    ) -> Result<Option<Claimed>, Failure> {
        let (attempt, key) = (random_id(), State::key(&record.id));
        record.attempt = Some(attempt.clone());
        let writes = self.writes(record, with).await?;
        store::claim(self.store(record.kind)?, &key, &attempt, writes).await
    }

    /// What saving a record writes, after `with`.
    pub async fn writes(
        &self,
        record: &mut Record,
        mut with: Vec<Write>,
    ) -> Result<Vec<Write>, Failure> {
        let (content, state) = record.parts();
        with.extend(content.side_writes(self.store(state.kind)?, state).await?);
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
    ) -> Result<Vec<Record>, Failure> {
        let (mut asked, mut searches) = (Vec::<(Table, Index, String)>::new(), Vec::new());
        for (kind, filter) in filters {
            let (index, partitions) = filter.partitions(kind);
            for partition in partitions {
                if !asked.contains(&(kind.table, index, partition.clone())) {
                    asked.push((kind.table, index, partition.clone()));
                    let before = before.map(Into::into);
                    searches.push(self.store(kind)?.search(Search {
                        index,
                        partition,
                        before,
                        limit,
                    }));
                }
            }
        }
        let mut hits = try_join_all(searches).await?.concat();
        hits.sort_by(|a, b| b.cmp(a));
        hits.dedup();
        let records = hits
            .iter()
            .take(limit)
            .map(|hit| self.load(&hit.key.partition));
        Ok(try_join_all(records).await?.into_iter().flatten().collect())
    }
}

impl Filter<'_> {
    /// A person has a partition under each of their names, the one that crosses issuers first.
    fn partitions(self, kind: &Kind) -> (Index, Vec<String>) {
        let (inbox, who) = match self {
            Self::InStatus(status) => {
                return (Index::Status, vec![(kind.status_name)(status).into()]);
            }
            Self::OfCustomer(customer) => return (Index::Customer, vec![customer.to_string()]),
            Self::WaitingFor(user) => ("waiting", user),
            Self::SettledFor(person) => ("settled", person),
        };
        let across = who.person.as_deref().map(|person| key_of(&[person]));
        let names = across
            .into_iter()
            .chain([key_of(&[&who.issuer, &who.subject])]);
        (
            Index::Inbox,
            names.map(|name| format!("{inbox}#{name}")).collect(),
        )
    }
}
