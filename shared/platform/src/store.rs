//! Versioned JSON documents. Every write names the version that it expects to replace, so the
//! pattern everywhere is: read, decide, commit, and on a conflict start again. A pointer is the
//! exception: it is written in the transaction of the document that it points to.

mod counters;
mod dynamo;
mod scan;

pub use counters::{Limit, Take};
pub use dynamo::DynamoStore;
pub(crate) use dynamo::{Throttled, fault, key_attributes, stored_from};
pub use scan::Scan;

use async_trait::async_trait;
use atf_domain::{Failure, Time};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub partition: String,
    pub sort: String,
}

impl Key {
    pub fn new(partition: impl Into<String>, sort: impl Into<String>) -> Self {
        Self {
            partition: partition.into(),
            sort: sort.into(),
        }
    }

    /// The key of a document that has its partition to itself.
    pub fn single(partition: impl Into<String>) -> Self {
        Self::new(partition, "-")
    }

    /// The same for a name that is made of parts which must not show.
    pub fn hashed(prefix: &str, parts: &[&str]) -> Self {
        Self::single(format!("{prefix}#{}", crate::crypto::key_of(parts)))
    }
}

/// A document's version before its first write.
pub const ABSENT: u64 = 0;

#[derive(Clone, Debug)]
pub struct Stored {
    pub key: Key,
    pub version: u64,
    pub body: String,
}

impl Stored {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        serde_json::from_str(&self.body).map_err(|error| {
            Failure::bug(error)
                .concerning(format!("the record {} is unreadable", self.key.partition))
        })
    }
}

/// The tables' secondary indexes. They may lag, so they only ever suggest what to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Index {
    Due,
    Status,
    Inbox,
    Customer,
}

#[derive(Clone, Debug)]
pub struct Listing {
    pub index: Index,
    pub partition: String,
    pub position: String,
}

#[derive(Clone, Debug)]
pub struct Write {
    pub key: Key,
    /// `None` for a pointer.
    pub expected: Option<u64>,
    /// `None` deletes the document.
    pub body: Option<String>,
    pub listings: Vec<Listing>,
    /// When the table may forget the document. Nothing relies on that happening.
    pub forget_at: Option<Time>,
}

impl Write {
    pub fn put(key: Key, expected: u64, value: &impl Serialize) -> Result<Self, Failure> {
        Ok(Self {
            key,
            expected: Some(expected),
            body: Some(serde_json::to_string(value).map_err(Failure::bug)?),
            listings: Vec::new(),
            forget_at: None,
        })
    }

    /// An empty item, whose purpose is to be listed. An item has one place in each index, so this
    /// gives a document of the same partition a further one.
    pub fn pointer(key: Key) -> Self {
        Self {
            key,
            expected: None,
            body: Some("{}".into()),
            listings: Vec::new(),
            forget_at: None,
        }
    }

    /// Deletes a document, unless it has changed since it was read. Only an erasure has the right.
    pub fn delete(seen: &Stored) -> Self {
        Self {
            expected: Some(seen.version),
            body: None,
            ..Self::pointer(seen.key.clone())
        }
    }

    pub fn listed(mut self, index: Index, partition: String, position: String) -> Self {
        self.listings.push(Listing {
            index,
            partition,
            position,
        });
        self
    }

    pub fn forgotten_at(mut self, time: Time) -> Self {
        self.forget_at = Some(time);
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Commit {
    Done,
    /// Another writer came first, and nothing was written.
    Conflict,
}

/// Where a search of an index starts. The position itself is left out.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Cursor {
    #[default]
    Latest,
    Before(String),
    After(String),
}

impl Cursor {
    pub fn admits(&self, position: &str) -> bool {
        match self {
            Self::Latest => true,
            Self::Before(start) => position < start.as_str(),
            Self::After(start) => position > start.as_str(),
        }
    }

    /// Puts the hits that are nearest to the cursor first, each once.
    pub fn arrange(&self, hits: &mut Vec<Hit>) {
        hits.sort();
        hits.dedup_by(|a, b| (&a.position, &a.key.partition) == (&b.position, &b.key.partition));
        if !matches!(self, Self::After(_)) {
            hits.reverse();
        }
    }
}

impl From<Option<&str>> for Cursor {
    fn from(before: Option<&str>) -> Self {
        before.map_or(Self::Latest, |position| Self::Before(position.into()))
    }
}

/// The entries of one index partition, from a cursor on.
#[derive(Clone, Debug, PartialEq)]
pub struct Search {
    pub index: Index,
    pub partition: String,
    pub from: Cursor,
    pub limit: usize,
}

impl Search {
    pub fn new(index: Index, partition: String, from: impl Into<Cursor>, limit: usize) -> Self {
        let from = from.into();
        Self {
            index,
            partition,
            from,
            limit,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit {
    pub position: String,
    pub key: Key,
}

#[async_trait]
pub trait Store: Send + Sync {
    /// A consistent read.
    async fn get(&self, key: &Key) -> Result<Option<Stored>, Failure>;

    /// All of the writes or none. After an error it is unknown which.
    async fn commit(&self, writes: Vec<Write>) -> Result<Commit, Failure>;

    /// A consistent read of a partition's documents whose sort key has this prefix, in order.
    async fn range(&self, partition: &str, prefix: &str) -> Result<Vec<Stored>, Failure>;

    async fn search(&self, search: Search) -> Result<Vec<Hit>, Failure>;
}

/// A document if there is one, and the version that a write to it must expect.
pub async fn load<T: DeserializeOwned>(
    store: &dyn Store,
    key: &Key,
) -> Result<(Option<T>, u64), Failure> {
    match store.get(key).await? {
        Some(stored) => Ok((Some(stored.parse()?), stored.version)),
        None => Ok((None, ABSENT)),
    }
}

/// The right to cause one effect outside the facade. Only [`claim`] makes one, and using it
/// consumes it.
#[must_use]
pub struct Claimed(());

/// Commits writes that put `attempt` in the `attempt` field of the document at `key`. If the
/// commit's reply is lost, the writer knows its own claim by that field.
pub async fn claim(
    store: &dyn Store,
    key: &Key,
    attempt: &str,
    writes: Vec<Write>,
) -> Result<Option<Claimed>, Failure> {
    #[derive(Deserialize)]
    struct Holder {
        attempt: Option<String>,
    }

    let outcome = store.commit(writes).await;
    if outcome != Ok(Commit::Done) {
        let (holder, _) = load::<Holder>(store, key).await?;
        if holder.and_then(|holder| holder.attempt).as_deref() != Some(attempt) {
            return outcome.map(|_| None);
        }
    }
    Ok(Some(Claimed(())))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Holds a claim by the attempt `ours`, and loses the reply to every commit.
    struct Unanswering;

    #[async_trait]
    impl Store for Unanswering {
        async fn get(&self, key: &Key) -> Result<Option<Stored>, Failure> {
            let (key, body) = (key.clone(), r#"{"attempt": "ours"}"#.into());
            Ok(Some(Stored {
                key,
                version: 1,
                body,
            }))
        }

        async fn commit(&self, _: Vec<Write>) -> Result<Commit, Failure> {
            Err(Failure::fault("no reply"))
        }

        async fn range(&self, _: &str, _: &str) -> Result<Vec<Stored>, Failure> {
            Ok(Vec::new())
        }

        async fn search(&self, _: Search) -> Result<Vec<Hit>, Failure> {
            Ok(Vec::new())
        }
    }

    #[tokio::test]
    async fn a_claim_whose_reply_is_lost_is_recognised_by_its_writer_alone() {
        let key = Key::single("k");
        let claimed = async |attempt| claim(&Unanswering, &key, attempt, Vec::new()).await;
        assert!(matches!(claimed("ours").await, Ok(Some(_))));
        assert!(claimed("theirs").await.is_err());
    }
}
