//! A page of one person's requests. Their lists say where to look, and their authority over each
//! record says what is shown. Whatever could not be looked at is never taken for nothing.

use crate::authority::{is_approver, is_auditor, is_operator, may_decide, may_resolve, may_see};
use crate::query::{Query, Tab};
use crate::review::Row;
use crate::user::ConsoleUser;
use atf_domain::{Result, Time};
use atf_engine::{Audience, Filter, Kind, Phase, Record, State};
use atf_platform::Metric;
use atf_platform::store::{Cursor, Hit};
use futures::future::join_all;
use serde::Serialize;
use std::collections::BTreeSet;

const PAGE: usize = 20;
const MAX_COUNTED: usize = 500;
/// How many pages of records are read to fill one.
const ROUNDS: usize = 5;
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

type Lists<'a> = Vec<(&'static Kind, Filter<'a>)>;

/// What was found among the entries nearest to a cursor.
#[derive(Default)]
struct Reading {
    rows: Vec<(String, Row)>,
    /// The ids of entries that are not for this person, or no longer.
    passed_over: BTreeSet<String>,
    has_unreadable: bool,
    /// Where it stopped, if entries remain.
    stopped_at: Option<String>,
}

impl ConsoleUser<'_> {
    pub async fn inbox(&self, query: &Query) -> Result<Inbox> {
        let is_behind = self.catch_up(query).await?;
        let (requests, lists) = (&self.console.requests, self.lists(query));
        let is_countable = self.is_countable(query);
        let limit = if is_countable {
            MAX_COUNTED
        } else {
            ROUNDS * (PAGE + 1)
        };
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

    /// One bad record must not take the others from the page.
    pub(crate) fn tolerate<T>(&self, id: &str, outcome: Result<T>) -> Option<T> {
        let note = |failure: &atf_domain::Failure| {
            self.trace.count(Metric::Failures);
            let entry = serde_json::json!({"requestId": id, "cause": failure.cause()});
            self.trace.append("unreadable", entry);
        };
        outcome.inspect_err(note).ok()
    }

    fn kinds(&self, query: &Query) -> impl Iterator<Item = &'static Kind> {
        let wanted = query.kind.map(|kind| kind.name);
        (self.console.requests.kinds()).filter(move |it| wanted.is_none_or(|name| name == it.name))
    }

    fn lists<'a>(&'a self, query: &'a Query) -> Lists<'a> {
        let (config, person) = (self.config, self.person);
        let is_staff = is_approver(config, person) || is_operator(config, person);
        let own = Audience::Person(&person.who);
        let of_kind = |kind: &'static Kind| {
            let rules = (kind.rules)(config);
            let is_shown = rules.is_shown_to_user || rules.approvers.is_none();
            let filters: Vec<_> = match (&query.search, query.tab) {
                (Some(id), _) if is_staff || is_auditor(config, person) => vec![Filter::About(id)],
                // Not even the length of a list may tell a customer of somebody else's requests.
                (Some(_), _) if is_shown => vec![Filter::WaitingFor(own), Filter::SettledFor(own)],
                (None, Some(Tab::Asked)) if is_shown && rules.approvers.is_some() => {
                    vec![Filter::WaitingFor(own)]
                }
                (None, Some(Tab::Waiting)) => {
                    let audiences = self.audiences(rules.approvers.is_none());
                    audiences.map(Filter::WaitingFor).collect()
                }
                (None, Some(Tab::Decided)) => {
                    let audiences = self.audiences(is_shown || is_staff);
                    audiences.map(Filter::SettledFor).collect()
                }
                _ => Vec::new(),
            };
            filters.into_iter().map(move |filter| (kind, filter))
        };
        self.kinds(query).flat_map(of_kind).collect()
    }

    fn audiences(&self, with_own: bool) -> impl Iterator<Item = Audience<'_>> {
        let (config, person) = (self.config, self.person);
        let is_auditor = is_auditor(config, person);
        // Somebody who cannot be told apart from other people is never the second person.
        let is_second = is_approver(config, person) && person.who.person.is_some();
        let is_held =
            move |role: &&String| is_second && config.approver_roles().any(|it| it == *role);
        let others = [
            (with_own, Audience::Person(&person.who)),
            (
                is_auditor || is_operator(config, person),
                Audience::Operators,
            ),
            (is_second, Audience::Approvers),
            (is_auditor, Audience::Everybody),
        ];
        let others = others.into_iter().filter_map(|(is, it)| is.then_some(it));
        (person.roles.iter().filter(is_held))
            .map(|role| Audience::Role(role))
            .chain(others)
    }

    fn lists_roles(&self, kind: &Kind) -> bool {
        Audience::lists_roles((kind.rules)(self.config).approvers.map_or(0, <[_]>::len))
    }

    /// Whether the entries can be counted without their records.
    fn is_countable(&self, query: &Query) -> bool {
        query.search.is_none()
            && query.tab != Some(Tab::Decided)
            && self.kinds(query).all(|kind| self.lists_roles(kind))
    }

    /// A person's own requests may be in their roles' lists, and are not theirs to settle.
    fn own_among(&self, query: &Query) -> Lists<'_> {
        let (config, person) = (self.config, self.person);
        let applies = query.tab == Some(Tab::Waiting) && !is_auditor(config, person);
        let own = [
            (
                is_approver(config, person),
                Filter::WaitingFor(Audience::Person(&person.who)),
            ),
            (
                is_operator(config, person),
                Filter::InReviewFor(&person.who),
            ),
        ];
        let own = own.map(|(has_role, filter)| (has_role && applies).then_some(filter));
        let kinds = (self.kinds(query)).filter(|kind| (kind.rules)(config).approvers.is_some());
        kinds
            .flat_map(|kind| own.into_iter().flatten().map(move |it| (kind, it)))
            .collect()
    }

    /// The request whose own id is searched for. It leads the first page.
    fn named(&self, query: &Query) -> Option<Hit> {
        let id = query.search.as_ref()?.to_lowercase();
        let is_id = query.from == Cursor::Latest && self.kinds(query).any(|kind| kind.owns(&id));
        let (position, key) = ("~".into(), State::key(&id));
        is_id.then_some(Hit { position, key })
    }

    /// Reads until it has more than a page, so that a link to further pages leads somewhere.
    async fn read(&self, query: &Query, hits: &[Hit]) -> Reading {
        let (requests, mut reading) = (&self.console.requests, Reading::default());
        let mut rounds = hits.chunks(PAGE + 1);
        for round in rounds.by_ref().take(ROUNDS) {
            let records = join_all(round.iter().map(|hit| requests.load(&hit.key.partition)));
            let (records, now) = (records.await, requests.now());
            for (Hit { position, key }, record) in round.iter().zip(records) {
                match self.tolerate(&key.partition, record) {
                    Some(Some(record)) if self.belongs(query, &record, now) => {
                        let row = Row::of(&record, self.config, now);
                        reading.rows.push((position.clone(), row));
                    }
                    Some(_) => drop(reading.passed_over.insert(key.partition.clone())),
                    None => reading.has_unreadable = true,
                }
                reading.stopped_at = Some(position.clone());
            }
            if reading.rows.len() > PAGE {
                break;
            }
        }
        reading.stopped_at.take_if(|_| rounds.next().is_none());
        reading
    }

    fn belongs(&self, query: &Query, record: &Record, now: Time) -> bool {
        let (config, person) = (self.config, self.person);
        let is_auditor = is_auditor(config, person);
        let is_in_tab = match (query.tab, record.shown(now).phase()) {
            (Some(Tab::Waiting), Phase::Waiting) => {
                is_auditor || may_decide(config, person, record)
            }
            (Some(Tab::Waiting), Phase::Review) => {
                is_auditor || may_resolve(config, person, record)
            }
            (Some(Tab::Asked), Phase::Waiting) => {
                person.who.is(&record.origin.user) == Some(true)
                    && !may_decide(config, person, record)
            }
            (Some(Tab::Decided), _) => record.settled_at().is_some(),
            (tab, _) => tab.is_none(),
        };
        let is_about = |id: String| record.id == id || record.search_terms().contains(&id);
        is_in_tab
            && may_see(config, person, record)
            && query.search.iter().all(|id| is_about(id.to_lowercase()))
    }
}

impl Reading {
    fn into_page(mut self, from: &Cursor) -> Inbox {
        let is_upward = matches!(from, Cursor::After(_));
        let is_full = self.rows.len() > PAGE;
        self.rows.truncate(PAGE);
        let position = |row: Option<&(String, Row)>| row.map(|(position, _)| position.clone());
        let last = position(self.rows.last());
        let onward = match self.stopped_at {
            Some(at) if !is_full && Some(&at) != last.as_ref() => Some(short_of(&at, is_upward)),
            stopped_at => last.filter(|_| is_full || stopped_at.is_some()),
        };
        let back = match from {
            Cursor::Latest => None,
            Cursor::Before(start) | Cursor::After(start) => {
                position(self.rows.first()).or_else(|| Some(short_of(start, !is_upward)))
            }
        };
        let mut requests: Vec<_> = self.rows.into_iter().map(|(_, row)| row).collect();
        let (next, previous) = match is_upward {
            true => (back, onward),
            false => (onward, back),
        };
        if is_upward {
            requests.reverse();
        }
        Inbox {
            requests,
            next,
            previous,
            ..Inbox::default()
        }
    }
}

/// A cursor from which a position is read again. It keeps only the start of the id, which may be
/// that of a request that this person may not know of.
fn short_of(position: &str, is_upward: bool) -> String {
    let (time, id) = position.split_once('#').unwrap_or((position, ""));
    format!("{time}#{id:.9}{}", if is_upward { "" } else { "~" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cursor_short_of_a_position_admits_it_and_does_not_name_it() {
        let position = "2026-01-01T00:00:00.000Z#dr-0123456789abcdef";
        let (before, after) = (short_of(position, false), short_of(position, true));
        assert!(!before.contains("6789") && !after.contains("6789"));
        assert!(Cursor::Before(before).admits(position) && Cursor::After(after).admits(position));
    }
}
