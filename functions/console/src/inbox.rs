//! A page of one person's requests. Their lists say where to look, and their authority over each
//! record says what is shown. Whatever could not be looked at is never taken for nothing.

mod lists;
mod reading;

use crate::authority::is_approver;
use crate::query::{Query, Tab};
use crate::review::Row;
use crate::user::ConsoleUser;
use atf_domain::Result;
use atf_engine::Phase;
use atf_platform::store::Cursor;
use futures::future::join_all;
use reading::MAX_READ;
use serde::Serialize;
use std::collections::BTreeSet;

const MAX_COUNTED: usize = 500;
/// How many requests a page puts in their lists. The sweeper does the rest.
const MAX_REFILED: usize = 40;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Inbox {
    pub requests: Vec<Row>,
    /// Of all pages together. Unless it is exact, there may be more.
    pub count: usize,
    pub count_is_exact: bool,
    /// Whether requests may be missing, because they are not listed yet or could not be read.
    pub incomplete: bool,
    /// The `before` of the page of older requests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
    /// The `after` of the page of newer ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<String>,
}

impl ConsoleUser<'_> {
    pub async fn inbox(&self, query: &Query) -> Result<Inbox> {
        let is_behind = self.catch_up(query).await?;
        let (requests, lists) = (&self.console.requests, self.lists(query));
        let in_doubt = self.own_in_doubt(query);
        let is_countable = self.is_countable(query)
            && (requests.entries(&in_doubt, &Cursor::Latest, 1).await?).is_empty();
        let limit = if is_countable { MAX_COUNTED } else { MAX_READ };
        let entries = async |lists, from| requests.entries(lists, from, limit + 1).await;
        let (is_first, none) = (query.from == Cursor::Latest, Vec::new());
        let (own, from_top) = (self.own_among(query), is_countable && !is_first);
        let (mut hits, top, own) = tokio::try_join!(
            entries(&lists, &query.from),
            entries(if from_top { &lists } else { &none }, &Cursor::Latest),
            entries(&own, &Cursor::Latest),
        )?;
        let top = if is_first { hits.clone() } else { top };
        let own: BTreeSet<_> = own.into_iter().map(|hit| hit.key.partition).collect();
        let end = hits.get(limit).map(|hit| hit.position.clone());
        hits.retain(|hit| !own.contains(&hit.key.partition));
        hits.splice(..0, self.named(query));

        let mut reading = self.read(query, &hits).await;
        reading.stopped_at = reading.stopped_at.or(end);
        let incomplete = is_behind || reading.has_unreadable;
        let is_theirs = |id: &&String| !own.contains(*id) && !reading.passed_over.contains(*id);
        let ids = top.iter().take(limit).map(|hit| &hit.key.partition);
        let (count, is_whole) = match is_countable && !incomplete {
            true => (ids.filter(is_theirs).count(), top.len() <= limit),
            false => (reading.rows.len(), is_first && reading.stopped_at.is_none()),
        };
        Ok(Inbox {
            count,
            count_is_exact: is_whole && !incomplete,
            incomplete,
            ..reading.into_page(&query.from)
        })
    }

    /// Puts requests in the lists that they are missing from, and says whether there were any. An
    /// index lags, so even those may not show yet.
    async fn catch_up(&self, query: &Query) -> Result<bool> {
        use Phase::*;
        let phases: &[Phase] = match query.tab {
            Some(Tab::Decided) => &[Running, Review, Ended],
            _ if query.search.is_some() => &[Waiting, Running, Review, Ended],
            _ => &[Waiting, Review],
        };
        let requests = &self.console.requests;
        let mut ids = requests.unfiled(phases, MAX_REFILED).await?;
        if query.tab == Some(Tab::Waiting) && is_approver(self.config, self.person) {
            ids.extend(requests.misfiled(self.config, MAX_REFILED).await?);
        }
        let refiled = ids.iter().take(MAX_REFILED).map(async |id| {
            self.tolerate(id, requests.refile(id).await);
        });
        join_all(refiled).await;
        Ok(!ids.is_empty())
    }
}
