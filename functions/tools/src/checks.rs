//! Qualification checks. A check is polled inline for a few seconds and then handed to a workflow.
//! Its id is derived from who asks and what, so a repeated call joins it.

use crate::Call;
use atf_domain::order::Installation;
use atf_domain::{Category, CustomerId, Failure, Id, Time, states::Qualification};
use atf_platform::clock::{self, seconds, sortable};
use atf_platform::crypto::{canonical, key_of};
use atf_platform::store::{self, Commit, DynamoStore, Index, Key, Store, Write};
use atf_platform::workflow::{Machine, Next, Workflow};
use atf_platform::{Platform, Table, Trace};
use atf_registry::tools::parts::{self, Alternative, CheckStatus};
use atf_upstream::tmf::qualification::{Answer, Progress, Question};
use atf_upstream::{Session, Upstream};
use serde::{Deserialize, Serialize};
use std::time::{Duration, Instant};

pub const RETRY_SECONDS: u32 = 3;
/// The argument by which other tools take a check.
pub const CHECK_ID: &str = "availabilityCheckId";
/// Longer than a tool runs, so a POST whose lease has passed is no longer in flight.
const LEASE_SECONDS: u32 = 25;
const MAX_POSTS: u32 = 2;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    format: u32,
    pub id: Id,
    pub question: Question,
    owner: String,
    session: String,
    customer: Option<CustomerId>,
    correlation_id: String,
    started_at: Time,
    deadline: Time,
    posts: u32,
    lease_until: Time,
    upstream_id: Option<Id>,
    pub outcome: Option<Outcome>,
    #[serde(skip)]
    version: u64,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub answer: Answer,
    at: Time,
    pub valid_until: Time,
    /// The poller found it, and no caller has been told yet.
    awaited: bool,
}

impl Check {
    fn execution(&self) -> String {
        format!("{}-{}", self.id, self.started_at.timestamp_millis())
    }

    fn finish(&mut self, answer: Answer, valid_seconds: u32, awaited: bool) {
        let at = clock::now();
        let ours = at + seconds(valid_seconds);
        let valid_until = answer.expires.map_or(ours, |theirs| theirs.min(ours));
        self.outcome = Some(Outcome {
            answer,
            at,
            valid_until,
            awaited,
        });
    }

    /// Whether a new call may have this outcome instead of asking again.
    fn serves(&self, session: &str, now: Time) -> bool {
        self.outcome.as_ref().is_none_or(|outcome| {
            let recent = now < outcome.at + seconds(10 * RETRY_SECONDS);
            let holds = now < outcome.valid_until;
            let known = outcome.answer.verdict != Qualification::Unknown;
            (outcome.awaited && (holds || recent)) || (known && holds && self.session == session)
        })
    }

    pub fn result<V>(self, word: impl Fn(Qualification) -> (V, &'static str)) -> parts::Check<V> {
        let waiting = parts::Check {
            check_id: self.id,
            status: CheckStatus::InProgress,
            verdict: None,
            explanation: "There is no answer yet. Repeat the same call after `retryAfterSeconds`.",
            reasons: Vec::new(),
            alternatives: Vec::new(),
            valid_until: None,
            retry_after_seconds: Some(RETRY_SECONDS),
        };
        let Some(Outcome {
            answer,
            valid_until,
            ..
        }) = self.outcome
        else {
            return waiting;
        };
        let (verdict, explanation) = word(answer.verdict);
        let alternatives = answer.alternatives.into_iter();
        parts::Check {
            status: CheckStatus::Done,
            verdict: Some(verdict),
            explanation,
            reasons: answer.reasons,
            alternatives: alternatives
                .map(|(id, name)| Alternative { id, name })
                .collect(),
            valid_until: (answer.verdict != Qualification::Unknown).then_some(valid_until),
            retry_after_seconds: None,
            ..waiting
        }
    }
}

struct Checks(DynamoStore);

impl Checks {
    fn of(platform: &Platform) -> Result<Self, Failure> {
        platform.table(Table::Admission).map(Self)
    }

    async fn load(&self, id: &Id) -> Result<Option<Check>, Failure> {
        if !id.as_str().starts_with("chk-") {
            return Ok(None);
        }
        let (check, version) = store::load(&self.0, &Key::single(id.as_str())).await?;
        Ok(check.map(|check| Check { version, ..check }))
    }

    /// `false` if another writer came first. That fences a stale attempt, and lets the first
    /// outcome win.
    async fn save(&self, check: &mut Check) -> Result<bool, Failure> {
        let kept = check
            .outcome
            .as_ref()
            .map_or(check.deadline, |outcome| outcome.valid_until);
        let mut write = Write::put(Key::single(check.id.as_str()), check.version, check)?
            .forgotten_at(kept + seconds(3600));
        if check.outcome.is_none() && check.upstream_id.is_some() {
            let position = format!("{}#{}", sortable(check.lease_until), check.execution());
            write = write.listed(Index::Due, "checks".into(), position);
        }
        let saved = self.0.commit(vec![write]).await? == Commit::Done;
        check.version += u64::from(saved);
        Ok(saved)
    }

    /// Saves a change, or else gives what the writer who came first has stored.
    async fn settle(&self, mut check: Check) -> Result<Check, Failure> {
        if self.save(&mut check).await? {
            return Ok(check);
        }
        Ok(self.load(&check.id).await?.unwrap_or(check))
    }
}

impl Call<'_> {
    /// The agent, the user, and the customer or else a prospect's session.
    pub(crate) fn check_owner(&self) -> String {
        let caller = self.admitted.caller();
        let (user, customer) = (caller.user(), caller.customer().map(CustomerId::as_str));
        let session = if customer.is_some() {
            ""
        } else {
            caller.session()
        };
        key_of(&[
            caller.agent(),
            &user.issuer,
            &user.subject,
            customer.unwrap_or(""),
            session,
        ])
    }

    /// A check that this caller made.
    pub async fn own_check(&self, id: &Id) -> Result<Option<Check>, Failure> {
        let check = Checks::of(self.platform)?.load(id).await?;
        Ok(check.filter(|check| check.owner == self.check_owner()))
    }

    /// The line that this caller's check has found available. `None` while it has no answer.
    pub async fn available_line(&self, id: &Id) -> Result<Option<Installation>, Failure> {
        let missing = || Failure::not_found("availability check").about(CHECK_ID);
        let check = self.own_check(id).await?.ok_or_else(missing)?;
        let Some(outcome) = check.outcome else {
            return Ok(None);
        };
        let Question::Availability(line) = check.question else {
            return Err(missing());
        };
        let problem = match outcome.answer.verdict {
            Qualification::Qualified if clock::now() < outcome.valid_until => {
                return Ok(Some(line));
            }
            Qualification::Qualified => "That check has expired. Call check_availability again.",
            _ => "That check did not find the line available, so it cannot be ordered.",
        };
        Err(Failure::conflict(problem).about(CHECK_ID))
    }

    /// A check that has ended as `unknown` without being asked. It is not stored.
    pub fn unasked(&self, question: Question) -> Result<Check, Failure> {
        let mut check = self.new_check(question)?;
        check.finish(Answer::UNKNOWN, 0, false);
        Ok(check)
    }

    /// Starts or joins the check for a question, and waits briefly for its outcome.
    pub async fn check(&self, question: Question) -> Result<Check, Failure> {
        let checks = Checks::of(self.platform)?;
        let inline = self.admitted.config().qualification.inline_seconds;
        let stop = Instant::now() + Duration::from_secs(inline.into());
        let fresh = self.new_check(question)?;
        let mut check = match checks.load(&fresh.id).await? {
            Some(known) if known.serves(&fresh.session, fresh.started_at) => known,
            old => Check {
                version: old.map_or(store::ABSENT, |old| old.version),
                ..fresh
            },
        };
        let mut wait = Duration::from_millis(150);
        loop {
            check = self.advance(&checks, check).await?;
            if check.outcome.is_some() || Instant::now() + wait >= stop {
                break;
            }
            tokio::time::sleep(wait).await;
            wait = (wait * 2).min(Duration::from_secs(1));
        }
        self.admitted
            .trace()
            .append("checks", serde_json::json!({"checkId": check.id}));
        self.upstream.cite(
            check.question.api(),
            check.outcome.as_ref().map_or(clock::now(), |o| o.at),
        );
        if let Some(outcome) = check.outcome.as_mut().filter(|outcome| outcome.awaited) {
            outcome.awaited = false;
            check.session = self.admitted.caller().session_key();
            checks.save(&mut check).await?;
        } else if check.outcome.is_none() && check.upstream_id.is_some() {
            let workflow = self.platform.workflow(Machine::Qualification);
            workflow
                .start(&check.execution(), check.id.as_str())
                .await?;
        }
        Ok(check)
    }

    fn new_check(&self, question: Question) -> Result<Check, Failure> {
        let (owner, now) = (self.check_owner(), clock::now());
        let asked = match &question {
            Question::Availability(line) => canonical(line)?.to_lowercase(),
            Question::Eligibility(offer) => offer.to_string(),
        };
        Ok(Check {
            format: 1,
            id: format!("chk-{}", key_of(&[&owner, &asked]))
                .parse()
                .map_err(Failure::bug)?,
            question,
            owner,
            session: self.admitted.caller().session_key(),
            customer: self.admitted.caller().customer().cloned(),
            correlation_id: self.admitted.trace().correlation_id(),
            started_at: now,
            deadline: now + seconds(self.admitted.config().qualification.deadline_seconds),
            posts: 0,
            lease_until: now,
            upstream_id: None,
            outcome: None,
            version: store::ABSENT,
        })
    }

    async fn advance(&self, checks: &Checks, mut check: Check) -> Result<Check, Failure> {
        let valid = self.admitted.config().qualification.valid_seconds;
        let now = clock::now();
        if check.outcome.is_some() {
            return Ok(check);
        }
        if check.upstream_id.is_some() {
            let Some(answer) = look(&self.upstream, &check).await else {
                return Ok(check);
            };
            check.finish(answer, valid, false);
        } else if now < check.lease_until {
            return Ok(checks.load(&check.id).await?.unwrap_or(check));
        } else if check.posts >= MAX_POSTS {
            check.finish(Answer::UNKNOWN, valid, false);
        } else {
            check.posts += 1;
            check.lease_until = now + seconds(LEASE_SECONDS);
            if !checks.save(&mut check).await? {
                return Ok(checks.load(&check.id).await?.unwrap_or(check));
            }
            match self.upstream.ask(&check.question).await {
                Ok(Progress::Running(id)) => check.upstream_id = Some(id),
                Ok(Progress::Done(answer)) => check.finish(answer, valid, false),
                Err(failure) => {
                    check.finish(Answer::UNKNOWN, valid, false);
                    self.admitted.trace().note("checkFailure", failure.cause());
                    if failure.category != Category::UpstreamError {
                        checks.save(&mut check).await?;
                        return Err(failure);
                    }
                }
            }
        }
        checks.settle(check).await
    }
}

/// The answer if there is one by now. A failed poll is no answer; the deadline makes it `unknown`.
async fn look(upstream: &Session<'_>, check: &Check) -> Option<Answer> {
    match upstream
        .ask_again(&check.question, check.upstream_id.as_ref()?)
        .await
    {
        Ok(Progress::Done(answer)) => Some(answer),
        _ => (clock::now() >= check.deadline).then_some(Answer::UNKNOWN),
    }
}

/// The workflow's step. No user is present, so it reads the one stored upstream id with the
/// facade's own read-only credential.
pub async fn poll(
    platform: &Platform,
    upstream: &Upstream,
    id: &Id,
    trace: &Trace,
) -> Result<Next, Failure> {
    let (checks, snapshot) = (Checks::of(platform)?, platform.snapshot().await?);
    let running = |check: &Check| check.outcome.is_none() && check.upstream_id.is_some();
    let Some(mut check) = checks.load(id).await?.filter(running) else {
        return Ok(Next::Done);
    };
    trace.adopt(&check.correlation_id);
    let session = upstream.for_service(&snapshot, trace, check.customer.as_ref());
    let Some(answer) = look(&session, &check).await else {
        return Ok(Next::backing_off(clock::now() - check.started_at));
    };
    check.finish(answer, snapshot.config.qualification.valid_seconds, true);
    Ok(if checks.save(&mut check).await? {
        Next::Done
    } else {
        Next::Continue
    })
}
