//! What one person can do in the console. Pages and API both come through here, so they cannot
//! differ in who may do what.

use crate::authority::{is_operator, may_decide, may_resolve, may_see};
use crate::review::{Review, Row};
use atf_admission::{Admission, Person};
use atf_domain::config::{ApproverRole, Config};
use atf_domain::{Failure, Id, Result, UpstreamText};
use atf_engine::{Choice, Filter, Phase, Record, Repository, Resolution, Status};
use atf_platform::{Platform, Trace, secrets::Secret};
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

pub(crate) struct Console {
    pub platform: &'static Platform,
    pub admission: Admission,
    pub requests: Repository,
}

pub(crate) struct ConsoleUser<'a> {
    pub console: &'a Console,
    pub config: &'a Config,
    pub person: &'a Person,
    pub trace: &'a Trace,
}

impl ConsoleUser<'_> {
    /// Acts on a request, and gives it as it then stands.
    pub async fn act(&self, id: &str, command: Command) -> Result<Review> {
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

    async fn decide(&self, seen: &Record, form: DecisionForm) -> Result<Record> {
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
        let requests = &self.console.requests;
        let record = (requests.decide(shown, who, choice, reason, self.config)).await?;
        record.describe(seen.status(), self.trace);
        Ok(record)
    }

    async fn resolve(&self, seen: &Record, finding: ResolutionForm) -> Result<Record> {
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
        let resolution = Resolution {
            by: self.person.who.label().into(),
            found: finding.found,
            settled_elsewhere,
            reason,
        };
        self.console.requests.resolve(&seen.id, resolution).await
    }

    pub async fn inbox(&self, settled: bool, mut before: Option<String>) -> Result<Inbox> {
        let mut requests = Vec::new();
        for _ in 0..ROUNDS {
            let candidates = self.candidates(settled, before.as_deref()).await?;
            let more = candidates.len() > PAGE;
            for (position, row) in candidates.into_iter().take(PAGE) {
                if requests.len() == PAGE {
                    let next = before;
                    return Ok(Inbox { requests, next });
                }
                requests.extend(row);
                before = Some(position);
            }
            if !more || requests.len() == PAGE {
                let next = before.filter(|_| more);
                return Ok(Inbox { requests, next });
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
    ) -> Result<Vec<(String, Option<Row>)>> {
        let (requests, config, person) = (&self.console.requests, self.config, self.person);
        let mut filters = Vec::new();
        for kind in requests.kinds() {
            let is_held = |it: &ApproverRole| person.roles.contains(&it.role);
            match (kind.rules)(config).approvers {
                _ if settled => filters.push((kind, Filter::SettledFor(&person.who))),
                None => filters.push((kind, Filter::WaitingFor(&person.who))),
                Some(roles) if !roles.iter().any(is_held) => {}
                Some(_) => filters.push((kind, Filter::InStatus(Status::Waiting))),
            }
            if !settled && is_operator(config, person) {
                filters.push((kind, Filter::InStatus(Status::Review)));
            }
        }
        let records = requests.list(&filters, before, PAGE + 1).await?;
        let now = requests.now();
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
