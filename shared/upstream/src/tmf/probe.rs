//! Harmless reads that tell an operator how an API behaves. Records are counted, never kept.

use crate::advice::describe;
use crate::body;
use crate::credentials::Authority;
use crate::failure::surprising;
use crate::lenient::{Many, Ref, Text};
use crate::listing::{Listing, Read, Resource};
use crate::party::{Ownership, Party};
use crate::session::Session;
use crate::transport::Target;
use atf_domain::config::Version;
use atf_domain::{Api, Failure, UpstreamText};
use atf_platform::secrets::Secret;
use serde::Deserialize;
use serde_json::Value;
use std::time::Duration;

const NO_SUCH_ID: &str = "atf-doctor-no-such-id";

impl Resource for Ref {
    const FIELDS: &str = "id";

    fn id(&self) -> &Text {
        &self.id
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Parties {
    id: Text,
    related_party: Many<Party>,
}

impl Resource for Parties {
    const FIELDS: &str = "id,relatedParty";

    fn id(&self) -> &Text {
        &self.id
    }
}

/// How a record that is, or may be, the customer's names them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    Recognized,
    /// By a role that is not listed.
    Role(UpstreamText),
    /// With no role, and by a type that is not listed.
    Type(UpstreamText),
    IdAlone,
    /// It names no customer, or none clearly.
    Unclear,
}

/// The first value at a filter's dotted path.
fn value_at<'a>(record: &'a Value, path: &str) -> Option<&'a str> {
    let (name, rest) = path.split_once('.').unwrap_or((path, ""));
    match record {
        Value::Array(items) => items.iter().find_map(|item| value_at(item, path)),
        _ if path.is_empty() => record.as_str(),
        _ => value_at(record.get(name)?, rest),
    }
}

/// What a collection's first two pages say of its page size.
#[derive(Debug, PartialEq)]
pub enum PageSize {
    Honoured,
    /// A page of this many records was followed by another.
    Capped(usize),
    /// The collection has only this many records.
    Unproven(usize),
}

pub struct Sample {
    pub records: usize,
    /// What the records' shape says, if it says anything.
    pub version: Option<Version>,
}

impl Session<'_> {
    /// A few records of a collection, filtered for a value that no record has if `filter` is given.
    pub async fn sample(&self, api: Api, path: &str, filter: &str) -> Result<Sample, Failure> {
        let records = self.first_records(api, path, filter, NO_SUCH_ID).await?;
        let party = records
            .iter()
            .find_map(|record| record.pointer("/relatedParty/0"));
        let wrapped = party.map(|party| party.get("partyOrPartyRole").is_some());
        let version = wrapped.map(|wrapped| if wrapped { Version::V5 } else { Version::V4 });
        Ok(Sample {
            records: records.len(),
            version,
        })
    }

    /// Whether a filter finds a record by a value that it has. `None` if no record shows one.
    pub async fn filter_finds(
        &self,
        api: Api,
        path: &str,
        filter: &str,
    ) -> Result<Option<bool>, Failure> {
        let records = self.first_records(api, path, "", "").await?;
        let Some(value) = records.iter().find_map(|record| value_at(record, filter)) else {
            return Ok(None);
        };
        let found = self.first_records(api, path, filter, value).await?;
        Ok(Some(!found.is_empty()))
    }

    async fn first_records(
        &self,
        api: Api,
        path: &str,
        filter: &str,
        value: &str,
    ) -> Result<Vec<Value>, Failure> {
        let target = Target {
            path,
            ..self.filtered(api, filter, value)
        };
        match self.page(&target, 0, 5).await? {
            Some(reply) => serde_json::from_slice(&reply.body)
                .map_err(|_| surprising(api, "the reply is not a list of records")),
            None => Ok(Vec::new()),
        }
    }

    /// How each record that may be the customer's names them, with their filter or without it.
    pub async fn namings(&self, api: Api, filtered: bool) -> Result<Vec<Naming>, Failure> {
        let customer = self.customer()?.as_str();
        let naming = |record: Parties| {
            let parties = &record.related_party;
            let ours = parties.iter().find(|party| party.id() == Some(customer));
            let words = ours.map(|party| party.naming().map(Text::text));
            Read::Keep(match (self.ownership(parties), words) {
                (Ownership::Foreign | Ownership::Bystanders, _) => return Read::Skip,
                (Ownership::Ours, _) => Naming::Recognized,
                (Ownership::Unrecognized, Some([Some(role), _])) => Naming::Role(role),
                (Ownership::Unrecognized, Some([None, Some(kind)])) => Naming::Type(kind),
                (Ownership::Unrecognized, _) => Naming::IdAlone,
                (Ownership::Contested | Ownership::Unnamed, _) => Naming::Unclear,
            })
        };
        let target = match filtered {
            true => self.of_customer(api)?,
            false => self.target(api),
        };
        Ok(self.list(target, naming).await?.records)
    }

    /// Pages through a collection without a filter, as far as a tool would.
    pub async fn walk(&self, api: Api, path: &str) -> Result<Listing<()>, Failure> {
        let target = Target {
            path,
            ..self.target(api)
        };
        self.list(target, |_: Ref| Read::Keep(())).await
    }

    /// Whether a collection gives as many records as `page_size` asks for.
    pub async fn try_page_size(&self, api: Api, path: &str) -> Result<PageSize, Failure> {
        let target = Target {
            path,
            ..self.target(api)
        };
        let size = self.settings(api).page_size;
        let ids = async |offset| {
            let Some(reply) = self.page(&target, offset, size).await? else {
                return Ok(Vec::new());
            };
            let text = String::from_utf8_lossy(&reply.body);
            let records = body::split(api, &text)?.into_iter();
            let id = |raw| body::record::<Ref>(raw).map(|record| record.id);
            Ok::<_, Failure>(records.map(id).collect())
        };
        let first = ids(0).await?;
        if first.len() >= size {
            return Ok(PageSize::Honoured);
        }
        Ok(
            match ids(first.len()).await?.iter().all(|id| first.contains(id)) {
                true => PageSize::Unproven(first.len()),
                false => PageSize::Capped(first.len()),
            },
        )
    }

    /// Fails unless the API says of a missing record, in its own words, that it is missing.
    pub async fn try_missing_record(&self, api: Api) -> Result<(), Failure> {
        let id = NO_SUCH_ID.parse().map_err(Failure::bug)?;
        self.by_id::<Ref>(self.target(api), &id).await.map(drop)
    }

    /// Obtains what a write to this API would present, and uses it for nothing.
    pub async fn try_credential(&self, api: Api, credential: Secret) -> Result<(), Failure> {
        self.prepare(api, credential).await.map(drop)
    }

    /// The status of a read with a writing client's password. Nothing else can try one harmlessly.
    pub async fn try_password(&self, api: Api, credential: Secret) -> Result<u16, Failure> {
        let authority = Authority::Service(credential);
        let sent = self.credentials((api, ""), &authority, None).await?;
        let mut target = self.target(api);
        target.query.push(("limit", "1".into()));
        let timeout = Duration::from_millis(self.settings(api).timeout_ms);
        match self.send(&target, None, &sent, timeout).await? {
            Ok(reply) if reply.status != 401 => Ok(reply.status),
            refused => Err(surprising(api, describe(&refused, &sent))),
        }
    }
}
