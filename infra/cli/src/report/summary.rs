//! The sums of a report. No I/O.

use atf_domain::{Time, text::fold};
use atf_engine::{Kind, Phase, Record, Status, UNDECIDED, history::Entry};
use serde_json::{Value, json};
use std::cmp::Reverse;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Summary {
    /// By kind, agent and outcome.
    outcomes: BTreeMap<(&'static str, String, String), usize>,
    /// By kind, outcome and folded reason, with the first spelling that was met.
    reasons: BTreeMap<(&'static str, String, String), (String, usize)>,
    /// In seconds, by kind and what was waited for.
    waits: BTreeMap<(&'static str, &'static str), Vec<i64>>,
}

impl Summary {
    pub fn add(&mut self, record: &Record, history: &[Entry], now: Time) {
        let (kind, shown) = (record.kind.name, record.shown(now));
        let outcome = match record.settled_elsewhere {
            true => "settled_elsewhere".into(),
            false => record.shown_name(now),
        };
        let agent = record.origin.agent.clone();
        *self
            .outcomes
            .entry((kind, agent, outcome.clone()))
            .or_default() += 1;
        if shown.phase() == Phase::Ended && shown != Status::Done {
            let reason = match &record.reason {
                _ if record.has_lapsed(now) => UNDECIDED,
                Some(reason) => reason.as_str(),
                None => "(none given)",
            };
            let same = self.reasons.entry((kind, outcome, fold(reason)));
            same.or_insert_with(|| (reason.into(), 0)).1 += 1;
        }
        let still = (!record.has_lapsed(now)).then_some(now);
        for (wait, seconds) in waits(record.kind, history, still) {
            self.waits.entry((kind, wait)).or_default().push(seconds);
        }
    }

    pub fn outcomes(&self) -> Vec<Value> {
        let row = |((kind, agent, outcome), count): (&(_, _, _), _)| {
            json!({
                "kind": kind, "agent": agent, "outcome": outcome, "count": count,
            })
        };
        self.outcomes.iter().map(row).collect()
    }

    /// The most frequent first.
    pub fn reasons(&self) -> Vec<Value> {
        let mut all = Vec::from_iter(&self.reasons);
        all.sort_by_key(|(_, (_, count))| Reverse(count));
        let row = |((kind, outcome, _), (reason, count)): (&(_, _, _), &(_, _))| {
            json!({
                "kind": kind, "outcome": outcome, "reason": reason, "count": count,
            })
        };
        all.into_iter().map(row).collect()
    }

    pub fn waits(&self) -> Vec<Value> {
        let row = |((kind, wait), seconds): (&(_, _), &Vec<i64>)| {
            let mut sorted = seconds.clone();
            sorted.sort_unstable();
            let rank = |percent: usize| sorted.get((sorted.len() * percent).div_ceil(100) - 1);
            json!({
                "kind": kind, "for": wait, "count": sorted.len(), "medianSeconds": rank(50),
                "p90Seconds": rank(90), "longestSeconds": sorted.last(),
            })
        };
        self.waits.iter().map(row).collect()
    }
}

/// Each time that a request waited for a person, in seconds. A wait that ended in an expiry or a
/// withdrawal says nothing of how fast people decide, and is left out.
fn waits(kind: &Kind, history: &[Entry], still: Option<Time>) -> Vec<(&'static str, i64)> {
    let mut changes: Vec<_> = history
        .iter()
        .map(|it| (kind.status(&it.status), it.at))
        .collect();
    changes.dedup_by_key(|(status, _)| *status);
    let nexts = changes.iter().skip(1).map(Some).chain([None]);
    let wait = |((status, since), next): (&(_, Time), Option<&(_, Time)>)| {
        let (wait, until) = match ((*status)?, next) {
            (Status::Waiting, Some((Some(Status::Approved | Status::Rejected), at))) => {
                ("decision", *at)
            }
            (Status::Waiting, None) => ("decision, still open", still?),
            (Status::Review, Some((_, at))) => ("review", *at),
            (Status::Review, None) => ("review, still open", still?),
            _ => return None,
        };
        Some((wait, (until - *since).num_seconds()))
    };
    changes.iter().zip(nexts).filter_map(wait).collect()
}

/// The rows of `waits`, with their times as people read them.
pub fn in_words(waits: &[Value]) -> Vec<Value> {
    let field =
        |(name, value): (&String, &Value)| match (name.strip_suffix("Seconds"), value.as_i64()) {
            (Some(name), Some(s @ ..60)) => (name.to_owned(), json!(format!("{s} s"))),
            (Some(name), Some(s @ ..3600)) => (name.into(), json!(format!("{} min", s / 60))),
            (Some(name), Some(s)) => (
                name.into(),
                json!(format!("{} h {} min", s / 3600, s / 60 % 60)),
            ),
            _ => (name.clone(), value.clone()),
        };
    let rows = waits.iter().filter_map(Value::as_object);
    rows.map(|row| row.iter().map(field).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use atf_proposals::order::READER;

    fn at(seconds: i64) -> Time {
        Time::from_timestamp(seconds, 0).unwrap()
    }

    fn waited(history: &[(&str, i64)], still: Option<i64>) -> Vec<(&'static str, i64)> {
        let entry = |(status, seconds): &(&str, i64)| Entry {
            status: (*status).into(),
            at: at(*seconds),
            ..Entry::default()
        };
        waits(
            READER.kind,
            &Vec::from_iter(history.iter().map(entry)),
            still.map(at),
        )
    }

    #[test]
    fn a_wait_runs_from_a_status_to_the_next_and_an_expiry_is_no_decision() {
        let story = [
            ("awaiting_approval", 0),
            ("approved", 40),
            ("needs_review", 100),
            ("needs_review", 150),
            ("failed", 700),
        ];
        assert_eq!(
            waited(&story, Some(900)),
            [("decision", 40), ("review", 600)]
        );
        assert_eq!(
            waited(&story[..4], Some(900))[1],
            ("review, still open", 800)
        );
        assert_eq!(waited(&story[..1], Some(9)), [("decision, still open", 9)]);
        assert_eq!(waited(&story[..1], None), []);
        assert_eq!(waited(&[story[0], ("expired", 50)], Some(900)), []);
    }

    #[test]
    fn waiting_times_are_summed_up_by_nearest_rank() {
        let mut summary = Summary::default();
        let seconds = vec![7300, 5, 10, 20, 30, 40, 50, 60, 70, 130];
        summary.waits.insert(("order", "decision"), seconds);
        let expected = json!({
            "kind": "order", "for": "decision", "count": 10, "median": "40 s", "p90": "2 min",
            "longest": "2 h 1 min",
        });
        assert_eq!(in_words(&summary.waits()), [expected]);
    }
}
