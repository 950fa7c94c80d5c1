//! The customer's other recent requests for the same thing.

use crate::authority::may_see;
use crate::review::Row;
use crate::user::ConsoleUser;
use atf_domain::{Id, Result};
use atf_engine::{Phase, Record, Status};
use chrono::TimeDelta;
use futures::{StreamExt, stream};
use serde::Serialize;

const DAYS: i64 = 30;
const MAX_COMPARED: usize = 200;
const MAX_SHOWN: usize = 5;
const AT_ONCE: usize = 20;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Similar {
    /// Those that took effect or still may come first, and then the newest.
    pub similar: Vec<Other>,
    /// How many more were found.
    pub more_similar: usize,
    /// Whether some of the customer's requests of those days could not be compared.
    pub similar_incomplete: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Other {
    #[serde(flatten)]
    pub row: Row,
    pub can_open: bool,
}

impl ConsoleUser<'_> {
    pub async fn similar(&self, record: &Record, subjects: &[Id]) -> Result<Similar> {
        let (requests, config) = (&self.console.requests, self.config);
        let (customer, now) = (&record.origin.customer, requests.now());
        let since = now - TimeDelta::days(DAYS);
        let (ids, is_cut) = requests
            .since((record.kind, customer), since, MAX_COMPARED)
            .await?;
        let ids = ids.iter().filter(|id| **id != record.id);
        let load = async |id: &String| self.tolerate(id, requests.load(id).await);
        let loaded: Vec<_> = stream::iter(ids)
            .map(load)
            .buffered(AT_ONCE)
            .collect()
            .await;
        let similar_incomplete = is_cut || loaded.iter().any(Option::is_none);

        let is_similar = |other: &Record| {
            let theirs = other.view(config).subjects;
            other.kind.name == record.kind.name
                && other.origin.customer == *customer
                && (theirs == subjects || theirs.iter().any(|it| subjects.contains(it)))
        };
        let mut found: Vec<_> = loaded
            .into_iter()
            .flatten()
            .flatten()
            .filter(is_similar)
            .collect();
        found.sort_by_key(|it| {
            let shown = it.shown(now);
            (
                shown.phase() == Phase::Ended && shown != Status::Done,
                shown == Status::Waiting,
            )
        });
        let other = |it: &Record| {
            let (mut row, can_open) = (Row::of(it, config, now), may_see(config, self.person, it));
            if !can_open {
                (row.case_id, row.decided_by, row.decided_at) = (None, None, None);
            }
            Other { row, can_open }
        };
        Ok(Similar {
            similar: found.iter().take(MAX_SHOWN).map(other).collect(),
            more_similar: found.len().saturating_sub(MAX_SHOWN),
            similar_incomplete,
        })
    }
}
