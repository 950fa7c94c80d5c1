//! Harmless reads that tell an operator how an API behaves. Records are counted, never kept.

use crate::Session;
use crate::lenient::{Ref, Text};
use crate::listing::{Listing, Read, Resource};
use crate::transport::{Target, surprising};
use atf_domain::config::Version;
use atf_domain::{Api, Failure};
use atf_platform::secrets::Secret;
use serde_json::Value;

const NO_SUCH_ID: &str = "atf-doctor-no-such-id";

impl Resource for Ref {
    const FIELDS: &str = "id";

    fn id(&self) -> &Text {
        &self.id
    }
}

pub struct Sample {
    pub records: usize,
    /// What the records' shape says, if it says anything.
    pub version: Option<Version>,
}

impl Session<'_> {
    /// A few records of a collection, filtered for a value that no record has if `filter` is given.
    pub async fn sample(&self, api: Api, path: &str, filter: &str) -> Result<Sample, Failure> {
        let target = Target {
            path,
            ..self.filtered(api, filter, NO_SUCH_ID)
        };
        let records: Vec<Value> = match self.page(&target, 0, 5).await? {
            Some(reply) => serde_json::from_slice(&reply.body)
                .map_err(|_| surprising(api, "the reply is not a list of records"))?,
            None => Vec::new(),
        };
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

    /// Pages through a collection without a filter, as far as a tool would.
    pub async fn walk(&self, api: Api, path: &str) -> Result<Listing<()>, Failure> {
        let target = Target {
            path,
            ..self.target(api)
        };
        self.list(target, |_: Ref| Read::Keep(())).await
    }

    /// Fails unless the API says of a missing record, in its own words, that it is missing.
    pub async fn try_missing_record(&self, api: Api) -> Result<(), Failure> {
        let id = NO_SUCH_ID.parse().map_err(Failure::fault)?;
        self.by_id::<Ref>(self.target(api), &id).await.map(drop)
    }

    /// Asks for a token as one of our clients, and uses it for nothing.
    pub async fn try_credential(&self, credential: Secret, scope: &str) -> Result<(), Failure> {
        self.token(&crate::token::Authority::Service(credential), scope, None)
            .await
            .map(drop)
    }
}
