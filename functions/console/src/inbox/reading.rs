//! From the entries of lists to a page of the records that belong on it.

use super::Inbox;
use crate::authority::{is_auditor, is_its_user, may_decide, may_resolve, may_see};
use crate::query::{Query, Tab};
use crate::review::Row;
use crate::user::ConsoleUser;
use atf_domain::Time;
use atf_engine::{Phase, Record};
use atf_platform::store::{Cursor, Hit};
use futures::future::join_all;
use std::collections::BTreeSet;

const PAGE: usize = 20;
/// How many pages of records are read to fill one.
const ROUNDS: usize = 5;
pub(super) const MAX_READ: usize = ROUNDS * (PAGE + 1);

/// What was found among the entries nearest to a cursor.
#[derive(Default)]
pub(super) struct Reading {
    pub rows: Vec<(String, Row)>,
    /// The ids of entries that are not for this person, or no longer.
    pub passed_over: BTreeSet<String>,
    pub has_unreadable: bool,
    /// Where it stopped, if entries remain.
    pub stopped_at: Option<String>,
}

impl ConsoleUser<'_> {
    /// Reads until it has more than a page, so that a link to further pages leads somewhere.
    pub(super) async fn read(&self, query: &Query, hits: &[Hit]) -> Reading {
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
                is_its_user(person, record) && !may_decide(config, person, record)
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
    pub fn into_page(mut self, from: &Cursor) -> Inbox {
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
