//! What one person can do in the console. Pages and API both come through here, so they cannot
//! differ in who may do what.

use crate::authority::{is_operator, may_decide, may_resolve, may_see};
use crate::console::Console;
use crate::review::{Review, Row};
use atf_admission::Person;
use atf_domain::config::Config;
use atf_domain::{Failure, Id, UpstreamText};
use atf_engine::{Choice, Filter, Kind, Phase, Record, Resolution, Status};
use atf_platform::{Trace, secrets::Secret};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const PAGE: usize = 20;
/// How many pages of other people's requests are passed over to fill one.
const ROUNDS: usize = 5;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct DecisionForm {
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
pub(crate) struct ResolutionForm {
    /// The id of the record that exists.
    found: Option<Id>,
    /// There is none, and the customer has been served in another way.
    settled_elsewhere: Option<bool>,
    /// How it is known that there is none, or how it was settled.
    #[schemars(length(max = 500))]
    reason: Option<String>,
}

pub(crate) enum Command {
    Read,
    Decide(DecisionForm),
    Resolve(ResolutionForm),
}

#[derive(Serialize)]
pub(crate) struct Inbox {
    pub requests: Vec<Row>,
    /// The `before` of the next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

pub(crate) struct ConsoleUser<'a> {
    pub console: &'a Console,
    pub config: &'a Config,
    pub person: &'a Person,
    pub trace: &'a Trace,
}

impl ConsoleUser<'_> {
    /// Acts on a request, and gives it as it then stands.
    pub async fn act(&self, id: &str, command: Command) -> Result<Review, Failure> {
        let (requests, config, person) = (&self.console.requests, self.config, self.person);
        let seen = requests.load(id).await?;
        let seen = seen
            .filter(|it| may_see(config, person, it))
            .ok_or_else(hidden)?;
        self.trace.note("requestId", &seen.id);
        let record = match command {
            Command::Read => seen,
            Command::Decide(form) => self.decide(&seen, form).await?,
            Command::Resolve(form) => self.resolve(&seen, form).await?,
        };
        let theirs = [(record.kind, Filter::OfCustomer(&record.origin.customer))];
        let (history, others) = tokio::try_join!(
            requests.history(&record),
            requests.list(&theirs, None, PAGE)
        )?;
        let now = requests.now();
        let waiting = record.shown(now) == Status::Waiting && record.is_intact();
        let unresolved = record.phase() == Phase::Review && record.resolution.is_none();
        let mut review = Review::of(&record, history, &others, config, now);
        review.can_decide = waiting && may_decide(config, person, &record);
        review.can_resolve = unresolved && may_resolve(config, person, &record);
        Ok(review)
    }

    async fn decide(&self, seen: &Record, form: DecisionForm) -> Result<Record, Failure> {
        let Person { who, roles, .. } = self.person;
        if !may_decide(self.config, self.person, seen) {
            return Err(hidden());
        }
        self.trace.adopt(&seen.origin.correlation_id);
        self.trace.note("decision", form.decision);
        let keys = &self.console.platform.key_ring(Secret::ApprovalKey).await?;
        let choice = match form.decision {
            Answer::Approve => Choice::Approve { keys, roles },
            Answer::Reject => Choice::Reject,
        };
        let (shown, reason) = ((seen, &*form.digest.to_lowercase()), form.reason.as_deref());
        let record = self
            .console
            .requests
            .decide(shown, who, choice, reason, self.config)
            .await?;
        record.describe(seen.status(), self.trace);
        Ok(record)
    }

    async fn resolve(&self, seen: &Record, finding: ResolutionForm) -> Result<Record, Failure> {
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
        self.trace.adopt(&seen.origin.correlation_id);
        self.trace.note("resolution", said);
        let by = self.person.who.label().to_owned();
        self.console
            .requests
            .resolve(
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
            let candidates = self.candidates(settled, before.as_deref()).await?;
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

    /// The next positions in this person's lists, each with its row if it is for them.
    async fn candidates(
        &self,
        settled: bool,
        before: Option<&str>,
    ) -> Result<Vec<(String, Option<Row>)>, Failure> {
        let (requests, config, person) = (&self.console.requests, self.config, self.person);
        let filters = |kind: &'static Kind| {
            let to_decide = match (kind.rules)(config).approvers {
                _ if settled => Some(Filter::SettledFor(&person.who)),
                None => Some(Filter::WaitingFor(&person.who)),
                Some(roles) => (roles.iter().any(|it| person.roles.contains(&it.role)))
                    .then_some(Filter::InStatus(Status::Waiting)),
            };
            let to_resolve = (!settled && is_operator(config, person))
                .then_some(Filter::InStatus(Status::Review));
            to_decide
                .into_iter()
                .chain(to_resolve)
                .map(move |filter| (kind, filter))
        };
        let filters: Vec<_> = requests.kinds().flat_map(filters).collect();
        let (records, now) = (
            requests.list(&filters, before, PAGE + 1).await?,
            requests.now(),
        );
        let belongs = |record: &Record| match record.shown(now).phase() {
            _ if settled => may_see(config, person, record),
            Phase::Waiting => may_decide(config, person, record),
            Phase::Review => may_resolve(config, person, record),
            Phase::Running | Phase::Ended => false,
        };
        let row = |it: &Record| (it.position(), belongs(it).then(|| Row::of(it, config, now)));
        Ok(records.iter().map(row).collect())
    }
}

/// The same answer for a request that does not exist and for one that is not this person's.
fn hidden() -> Failure {
    let message = "There is no such request, or it is not yours to decide.";
    Failure::new(atf_domain::Category::NotFound, message)
}
