//! A request as a person sees it, built from the canonical content and nothing else.

use atf_domain::{Time, config::Config};
use atf_engine::{Phase, Record, Status, history::Entry, view::View};
use chrono::TimeDelta;
use serde::Serialize;
use std::collections::BTreeMap;

const SIMILAR_DAYS: i64 = 30;
const MAX_SIMILAR: usize = 5;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Row {
    pub request_id: String,
    pub kind: &'static str,
    pub status: String,
    pub summary: String,
    pub customer: String,
    pub agent: String,
    pub user: String,
    pub created_at: Time,
    pub expires_at: Time,
    #[serde(skip)]
    pub title: String,
    #[serde(skip)]
    pub tone: &'static str,
    #[serde(skip)]
    pub time_left: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Review {
    #[serde(flatten)]
    pub row: Row,
    pub digest: String,
    pub notice: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(flatten)]
    pub view: View,
    /// The view's reference and quotes, under the names that its kind gives them.
    #[serde(flatten)]
    named: BTreeMap<String, String>,
    pub similar: Vec<Row>,
    pub history: Vec<Entry>,
    pub intact: bool,
    pub can_decide: bool,
    pub can_resolve: bool,
    #[serde(skip)]
    pub in_motion: bool,
}

impl Row {
    pub fn of(record: &Record, config: &Config, now: Time) -> Self {
        let (origin, shown) = (&record.origin, record.shown(now));
        let summary = record.content().summary();
        Self {
            request_id: record.id.clone(),
            kind: record.kind.name,
            status: record.shown_name(now),
            customer: origin.customer.to_string(),
            agent: origin.agent.clone(),
            user: origin.user.label().into(),
            created_at: record.created_at,
            expires_at: record.expires_at,
            title: (record.view(config).title).unwrap_or(summary.trim_end_matches('.').into()),
            summary,
            tone: match shown.phase() {
                Phase::Waiting => "waiting",
                Phase::Running => "running",
                Phase::Review => "attention",
                Phase::Ended if shown == Status::Done => "done",
                Phase::Ended => "stopped",
            },
            time_left: (shown == Status::Waiting).then(|| span(record.expires_at - now)),
        }
    }
}

impl Review {
    pub fn of(
        record: &Record,
        history: Vec<Entry>,
        same_customer: &[Record],
        config: &Config,
        now: Time,
    ) -> Self {
        let view = record.view(config);
        let shares_subject = |other: &Record| {
            let theirs = other.view(config).subjects;
            theirs == view.subjects || theirs.iter().any(|it| view.subjects.contains(it))
        };
        let is_similar = |other: &&Record| {
            (other.kind.name == record.kind.name && other.id != record.id)
                && now - other.created_at < TimeDelta::days(SIMILAR_DAYS)
                && shares_subject(other)
        };
        let similar = same_customer.iter().filter(is_similar).take(MAX_SIMILAR);
        let reference =
            (view.reference.iter()).map(|id| (record.kind.reference.into(), id.to_string()));
        let quotes = view
            .quotes
            .iter()
            .map(|it| (it.field.into(), it.text.clone()));
        Self {
            row: Row::of(record, config, now),
            digest: record.digest.clone(),
            notice: record.notice(now),
            reason: record.reason.as_ref().map(ToString::to_string),
            named: reference.chain(quotes).collect(),
            similar: similar.map(|other| Row::of(other, config, now)).collect(),
            view,
            history,
            intact: record.is_intact(),
            can_decide: false,
            can_resolve: false,
            in_motion: record.phase() == Phase::Running || record.resolution.is_some(),
        }
    }
}

fn span(left: TimeDelta) -> String {
    match (left.num_hours(), left.num_minutes() % 60) {
        (0, 0) => "under a minute".into(),
        (0, minutes) => format!("{minutes} min"),
        (hours @ ..48, minutes) => format!("{hours} h {minutes} min"),
        (hours, _) => format!("{} days", hours / 24),
    }
}
