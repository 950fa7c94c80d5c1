//! What one person can do in the console. Pages and API both come through here, so they cannot
//! differ in who may do what.

use super::Console;
use super::authority::{is_operator, may_decide, may_resolve, may_see};
use super::review::{Review, Reviewed, Row};
use atf_admission::Person;
use atf_domain::config::Config;
use atf_domain::{Failure, Id, UpstreamText};
use atf_platform::clock::seconds;
use atf_platform::{Trace, secrets::Secret};
use atf_proposals::approval::Verdict;
use atf_proposals::{Book, Kind, Phase, Record, Resolution, Shelf, task::Task};
use futures::future::try_join_all;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const PAGE: usize = 20;
/// How many pages of other people's requests are passed over to fill one.
const ROUNDS: usize = 5;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Choice {
    decision: Answer,
    /// The digest of the request as it was shown.
    #[schemars(length(max = 128))]
    digest: String,
    #[schemars(length(max = 500))]
    reason: Option<String>,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Answer {
    Approve,
    Reject,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Finding {
    /// The id of the order or refund that exists.
    found: Option<Id>,
    /// There is none, and the customer has been served in another way.
    settled_elsewhere: Option<bool>,
    /// How it is known that there is none, or how it was settled.
    #[schemars(length(max = 500))]
    reason: Option<String>,
}

pub(super) enum Action {
    Read,
    Decide(Choice),
    Resolve(Finding),
}

#[derive(Serialize)]
pub(super) struct Inbox {
    pub requests: Vec<Row>,
    /// The `before` of the next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

pub(super) struct Desk<'a> {
    pub console: &'a Console,
    pub config: &'a Config,
    pub person: &'a Person,
    pub trace: &'a Trace,
}

impl Desk<'_> {
    /// Acts on a request, and gives it as it then stands.
    pub async fn act(&self, id: &str, action: Action) -> Result<Review, Failure> {
        match id.starts_with(Task::PREFIX) {
            true => self.act_in(&self.console.tasks, id, action).await,
            false => self.act_in(&self.console.drafts, id, action).await,
        }
    }

    async fn act_in<K: Reviewed>(
        &self,
        book: &Book<K>,
        id: &str,
        action: Action,
    ) -> Result<Review, Failure> {
        let seen = book
            .load(id)
            .await?
            .filter(|record| may_see(self.config, self.person, record));
        let seen = seen.ok_or_else(hidden)?;
        self.trace.note("requestId", &seen.id);
        let record = match action {
            Action::Read => seen,
            Action::Decide(choice) => self.decide(book, &seen, choice).await?,
            Action::Resolve(finding) => self.resolve(book, &seen, finding).await?,
        };
        let newest = book.list(Shelf::OfCustomer(&record.origin().customer), None, PAGE);
        let (history, others) = tokio::try_join!(book.history(id), newest)?;
        let now = book.now();
        let waiting =
            record.phase() == Phase::Waiting && !record.is_overdue(now) && record.is_intact();
        let unresolved = record.phase() == Phase::Review && record.resolution.is_none();
        Ok(Review {
            can_decide: waiting && may_decide(self.config, self.person, &record.content),
            can_resolve: unresolved && may_resolve(self.config, self.person, &record),
            ..Review::of(&record, history, &others, self.config, now)
        })
    }

    async fn decide<K: Kind>(
        &self,
        book: &Book<K>,
        seen: &Record<K>,
        choice: Choice,
    ) -> Result<Record<K>, Failure> {
        if !may_decide(self.config, self.person, &seen.content) {
            return Err(hidden());
        }
        self.trace.adopt(&seen.origin().correlation_id);
        self.trace.note("decision", choice.decision);
        let keys = self.console.platform.key_ring(Secret::ApprovalKey).await?;
        let verdict = match choice.decision {
            Answer::Approve => Verdict::Approve {
                keys: &keys,
                lifetime: seconds(K::approval_seconds(self.config)),
                roles: &self.person.roles,
            },
            Answer::Reject => Verdict::Reject,
        };
        let digest = choice.digest.to_lowercase();
        let record = book
            .decide(
                seen,
                &digest,
                &self.person.who,
                verdict,
                choice.reason.as_deref(),
            )
            .await?;
        record.describe(seen.status(), self.trace);
        Ok(record)
    }

    async fn resolve<K: Kind>(
        &self,
        book: &Book<K>,
        seen: &Record<K>,
        finding: Finding,
    ) -> Result<Record<K>, Failure> {
        if !may_resolve(self.config, self.person, seen) {
            return Err(hidden());
        }
        let reason = finding.reason.as_deref().and_then(UpstreamText::new);
        let settled_elsewhere = finding.settled_elsewhere == Some(true);
        let said = match &finding.found {
            Some(_) if settled_elsewhere => {
                return Err(Failure::invalid(
                    "settledElsewhere",
                    "cannot be sent with `found`.",
                ));
            }
            None if reason.is_none() => {
                let problem = "is required to say that nothing exists, or how it was settled.";
                return Err(Failure::invalid("reason", problem));
            }
            Some(id) => id.as_str(),
            None if settled_elsewhere => "settled elsewhere",
            None => "none",
        };
        self.trace.adopt(&seen.origin().correlation_id);
        self.trace.note("resolution", said);
        let by = self.person.who.label().to_owned();
        book.resolve(
            &seen.id,
            Resolution {
                by,
                found: finding.found,
                settled_elsewhere,
                reason,
            },
        )
        .await
    }

    pub async fn inbox(&self, settled: bool, mut before: Option<String>) -> Result<Inbox, Failure> {
        let mut requests = Vec::new();
        for _ in 0..ROUNDS {
            let (drafts, tasks) = tokio::try_join!(
                self.candidates(&self.console.drafts, settled, before.as_deref()),
                self.candidates(&self.console.tasks, settled, before.as_deref()),
            )?;
            let mut candidates: Vec<_> = drafts.into_iter().chain(tasks).collect();
            candidates.sort_by(|(a, _), (b, _)| b.cmp(a));
            let more = candidates.len() > PAGE;
            for (position, row) in candidates.into_iter().take(PAGE) {
                if requests.len() == PAGE {
                    return Ok(Inbox {
                        requests,
                        next: before,
                    });
                }
                requests.extend(row);
                before = Some(position);
            }
            if !more || requests.len() == PAGE {
                return Ok(Inbox {
                    requests,
                    next: before.filter(|_| more),
                });
            }
        }
        // The last position may be a request that this person may not know of: keep only its time.
        let next = before.and_then(|position| Some(format!("{}~", position.split_once('#')?.0)));
        Ok(Inbox { requests, next })
    }

    /// The next positions on this person's shelves, each with its row if it is for them.
    async fn candidates<K: Reviewed>(
        &self,
        book: &Book<K>,
        settled: bool,
        before: Option<&str>,
    ) -> Result<Vec<(String, Option<Row>)>, Failure> {
        let (config, person, now) = (self.config, self.person, book.now());
        let holds_role = |roles: &[_]| {
            roles
                .iter()
                .any(|r: &atf_domain::config::ApproverRole| person.roles.contains(&r.role))
        };
        let mut shelves = match K::approvers(config) {
            _ if settled => vec![Shelf::SettledFor(&person.who)],
            None => vec![Shelf::WaitingFor(&person.who)],
            Some(roles) if holds_role(roles) => vec![Shelf::InStatus(K::WAITING)],
            Some(_) => Vec::new(),
        };
        if !settled && is_operator(config, person) {
            shelves.push(Shelf::InStatus(K::REVIEW));
        }
        let lists = try_join_all(
            shelves
                .into_iter()
                .map(|shelf| book.list(shelf, before, PAGE + 1)),
        );
        let belongs = |record: &Record<K>| match K::phase(record.shown(now)) {
            _ if settled => may_see(config, person, record),
            Phase::Waiting => may_decide(config, person, &record.content),
            Phase::Review => may_resolve(config, person, record),
            Phase::Running | Phase::Ended => false,
        };
        let row = |record: Record<K>| {
            (
                Book::position(&record),
                belongs(&record).then(|| Row::of(&record, now)),
            )
        };
        Ok(lists.await?.into_iter().flatten().map(row).collect())
    }
}

/// The same answer for a request that does not exist and for one that is not this person's.
fn hidden() -> Failure {
    let message = "There is no such request, or it is not yours to decide.";
    Failure::new(atf_domain::Category::NotFound, message)
}
