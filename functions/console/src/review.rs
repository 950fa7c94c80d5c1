//! A request as a person sees it, built from the canonical content and nothing else.

use crate::authority::{may_decide, may_resolve, may_withdraw};
use crate::similar::Similar;
use crate::user::ConsoleUser;
use atf_domain::{Reason, Result, Time, UpstreamText, config::Config};
use atf_engine::{Phase, Record, Status, history::Entry, view::View};
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Row {
    pub request_id: String,
    pub kind: &'static str,
    pub status: String,
    pub summary: String,
    pub amounts: Vec<String>,
    pub customer: String,
    pub agent: String,
    pub user: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub case_id: Option<UpstreamText>,
    pub created_at: Time,
    pub expires_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decided_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decided_by: Option<String>,
    #[serde(skip)]
    pub title: String,
    #[serde(skip)]
    pub shown: Status,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Review {
    #[serde(flatten)]
    pub row: Row,
    pub digest: String,
    pub notice: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delay: Option<String>,
    /// Why it can only be rejected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cannot_approve: Option<&'static str>,
    #[serde(flatten)]
    pub view: View,
    /// The view's reference and quotes, under the names that its kind gives them.
    #[serde(flatten)]
    named: BTreeMap<String, String>,
    #[serde(flatten)]
    pub others: Similar,
    pub history: Vec<Entry>,
    pub intact: bool,
    pub can_decide: bool,
    pub can_withdraw: bool,
    pub can_resolve: bool,
}

impl Row {
    pub fn of(record: &Record, config: &Config, now: Time) -> Self {
        let (origin, view) = (&record.origin, record.view(config));
        let summary = record.content().summary();
        Self {
            request_id: record.id.clone(),
            kind: record.kind.name,
            status: record.shown_name(now),
            amounts: view.amounts,
            customer: origin.customer.to_string(),
            agent: origin.agent.clone(),
            user: origin.user.label().into(),
            case_id: origin.case.clone(),
            created_at: record.created_at,
            expires_at: record.expires_at,
            decided_at: record.settled_at(),
            decided_by: record.settled().map(|it| it.by.clone()),
            title: view.title.unwrap_or(summary.trim_end_matches('.').into()),
            summary,
            shown: match record.settled_elsewhere {
                true => Status::SettledElsewhere,
                false => record.shown(now),
            },
        }
    }
}

/// Whether it will move on without a person.
pub(crate) fn is_in_motion(record: &Record) -> bool {
    record.phase() == Phase::Running || record.resolution.is_some()
}

impl ConsoleUser<'_> {
    pub async fn review(&self, record: &Record) -> Result<Review> {
        let (requests, config, person) = (&self.console.requests, self.config, self.person);
        let view = record.view(config);
        let (history, others) = tokio::try_join!(
            requests.history(record),
            self.similar(record, &view.subjects)
        )?;
        let now = requests.now();
        let waiting = record.shown(now) == Status::Waiting && record.is_intact();
        let unsent = record.is_unclaimed() && !record.has_lapsed(now);
        let unresolved = record.phase() == Phase::Review && record.resolution.is_none();
        let reference =
            (view.reference.iter()).map(|id| (record.kind.reference.into(), id.to_string()));
        let quotes = (view.quotes.iter()).map(|it| (it.field.into(), it.text.clone()));
        Ok(Review {
            row: Row::of(record, config, now),
            digest: record.digest.clone(),
            notice: record.notice(now),
            reason: record.reason.clone(),
            delay: record.delay.clone(),
            cannot_approve: record.bar(config, now),
            named: reference.chain(quotes).collect(),
            others,
            view,
            history,
            intact: record.is_intact(),
            can_decide: waiting && may_decide(config, person, record),
            can_withdraw: unsent && may_withdraw(config, person, record),
            can_resolve: unresolved && may_resolve(config, person, record),
        })
    }
}
