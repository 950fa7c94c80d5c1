//! One proposal, and the only way in which its status changes.

use crate::approval::Decision;
use crate::history::{Chain, Entry};
use async_trait::async_trait;
use atf_domain::config::{ApproverRole, Config};
use atf_domain::{Failure, Id, Origin, Time, UpstreamText, exposure::Exposure};
use atf_platform::Trace;
use atf_platform::crypto::{canonical, random_id, sha256_hex};
use atf_platform::store::{ABSENT, Store, Stored, Write};
use chrono::TimeDelta;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::fmt::Display;
use std::ops::{Deref, DerefMut};

/// The stored format. A reader refuses a later one rather than rewrite it without its new fields.
const FORMAT: u32 = 2;
const SETTLED_ELSEWHERE: &str = "An operator has settled this in another way. Do not ask again.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// For a decision.
    Waiting,
    Running,
    /// On an operator's desk.
    Review,
    Ended,
}

/// What differs between drafts and tasks. The implementing type is the content.
#[async_trait(?Send)]
pub trait Kind: Clone + Serialize + DeserializeOwned + 'static {
    type Status: Copy + Eq + Display + Serialize + DeserializeOwned + strum::IntoEnumIterator;
    type Progress: Clone + Default + Serialize + DeserializeOwned;

    const NAME: &str;
    const PREFIX: &str;
    const WAITING: Self::Status;
    const APPROVED: Self::Status;
    const REJECTED: Self::Status;
    const EXPIRED: Self::Status;
    const REVIEW: Self::Status;

    fn origin(&self) -> &Origin;

    fn summary(&self) -> String;

    /// The roles that decide. `None` when the request's own user does.
    fn approvers(config: &Config) -> Option<&[ApproverRole]>;

    fn approval_seconds(config: &Config) -> u32;

    /// What an approver's limit must cover. `None` when nobody can be asked to approve it.
    fn exposure(&self) -> Option<Exposure>;

    /// The roles whose limits cover it. `None` when the request's own user decides.
    fn able_approvers<'a>(&self, config: &'a Config) -> Option<Vec<&'a ApproverRole>> {
        let roles = Self::approvers(config)?;
        Some(self.exposure().map_or(Vec::new(), |it| it.approvers(roles)))
    }

    /// Fails if it would wait for a decision that nobody may make.
    fn check_approvable(&self, config: &Config) -> Result<(), Failure> {
        match self.able_approvers(config) {
            Some(roles) if roles.is_empty() => Err(Failure::forbidden(format!(
                "This {} needs approval, and is above every approver's limit. Do not split it; \
                 hand it to a person.",
                Self::NAME
            ))),
            _ => Ok(()),
        }
    }

    fn successors(status: Self::Status) -> &'static [Self::Status];

    fn phase(status: Self::Status) -> Phase;

    /// The status in plain words, for a person or a model.
    fn explain(&self, status: Self::Status) -> &'static str;

    /// The status as people and tools are told of it.
    fn outcome(status: Self::Status) -> Self::Status {
        status
    }

    /// A status that follows by itself after a time.
    fn lapse(_: Self::Status) -> Option<(TimeDelta, Self::Status)> {
        None
    }

    /// Whether it appears in the console and in events.
    fn concerns_people(&self) -> bool {
        true
    }

    /// Whether the workflow has work although the status is at rest.
    fn has_loose_end(_: &Self::Progress) -> bool {
        false
    }

    /// Other documents that must change in the same transaction as this record.
    async fn side_writes(_: &dyn Store, _: &mut Record<Self>) -> Result<Vec<Write>, Failure> {
        Ok(Vec::new())
    }
}

/// An operator's finding about an unknown outcome. A step checks it before it counts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resolution {
    pub by: String,
    /// The order or refund that they found. `None` says that there is none.
    pub found: Option<Id>,
    /// Nothing was found, and the customer has been served in another way.
    #[serde(default)]
    pub settled_elsewhere: bool,
    pub reason: Option<UpstreamText>,
}

impl Resolution {
    pub fn reason(&self) -> Option<&str> {
        self.reason.as_ref().map(UpstreamText::as_str)
    }
}

/// A proposal as it is stored.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", bound = "")]
pub struct State<K: Kind> {
    format: u32,
    pub id: String,
    /// The bytes that the digest covers.
    canonical: String,
    pub digest: String,
    status: K::Status,
    pub created_at: Time,
    /// When the status last changed.
    pub moved_at: Time,
    pub expires_at: Time,
    pub decision: Option<Decision>,
    pub resolution: Option<Resolution>,
    /// It is, or once was, on an operator's desk.
    pub reviewed: bool,
    /// An operator has ended it, because the customer was served in another way.
    #[serde(default)]
    pub settled_elsewhere: bool,
    /// Why it stands where it does.
    pub reason: Option<UpstreamText>,
    /// The invocation that last claimed the right to execute.
    pub attempt: Option<String>,
    pub(crate) task_token: Option<String>,
    /// Part of the name of its workflow execution.
    pub(crate) generation: u32,
    /// Executions that died since the status last changed.
    pub(crate) restarts: u32,
    pub(crate) announced: Option<K::Status>,
    pub(crate) history: Chain,
    pub progress: K::Progress,
}

#[derive(Serialize, Deserialize)]
struct Canonical<K> {
    format: u32,
    id: String,
    content: K,
}

#[derive(Clone)]
pub struct Record<K: Kind> {
    /// Read from the canonical bytes, so what is shown and what is executed cannot differ.
    pub content: K,
    state: State<K>,
    pub(crate) version: u64,
    pub(crate) unsaved: Vec<Entry>,
}

impl<K: Kind> Record<K> {
    pub fn new_id() -> String {
        format!("{}{}", K::PREFIX, random_id())
    }

    pub fn new(
        id: String,
        content: K,
        status: K::Status,
        now: Time,
        expires_at: Time,
    ) -> Result<Self, Failure> {
        let canonical = canonical(&Canonical {
            format: FORMAT,
            id: id.clone(),
            content: &content,
        })?;
        let state = State {
            format: FORMAT,
            id,
            digest: sha256_hex(canonical.as_bytes()),
            canonical,
            status,
            created_at: now,
            moved_at: now,
            expires_at,
            decision: None,
            resolution: None,
            reviewed: status == K::REVIEW,
            settled_elsewhere: false,
            reason: None,
            attempt: None,
            task_token: None,
            generation: 0,
            restarts: 0,
            announced: None,
            history: Chain::default(),
            progress: K::Progress::default(),
        };
        let by = format!("agent {}", content.origin().agent);
        let mut record = Self {
            content,
            state,
            version: ABSENT,
            unsaved: Vec::new(),
        };
        record.remark(&by, None, now);
        Ok(record)
    }

    pub fn read(stored: &Stored) -> Result<Self, Failure> {
        let mut state: State<K> = stored.parse()?;
        let unreadable = |why: &dyn Display| Failure::fault(format!("{}: {why}", state.id));
        if state.format > FORMAT {
            return Err(unreadable(&"written by a later release"));
        }
        let canonical: Canonical<K> =
            serde_json::from_str(&state.canonical).map_err(|error| unreadable(&error))?;
        if canonical.id != state.id || state.id != stored.key.partition {
            return Err(unreadable(&"stored under another id"));
        }
        // Every later field has a default, so an earlier format needs no other change.
        state.format = FORMAT;
        Ok(Self {
            content: canonical.content,
            state,
            version: stored.version,
            unsaved: Vec::new(),
        })
    }

    pub fn origin(&self) -> &Origin {
        self.content.origin()
    }

    pub fn status(&self) -> K::Status {
        self.state.status
    }

    pub fn phase(&self) -> Phase {
        K::phase(self.state.status)
    }

    /// Whether the content is still what the digest was made from.
    pub fn is_intact(&self) -> bool {
        sha256_hex(self.state.canonical.as_bytes()) == self.digest
    }

    pub fn is_overdue(&self, now: Time) -> bool {
        self.phase() == Phase::Waiting && now >= self.expires_at
    }

    /// The status to tell of. Expiry holds from its moment, whenever a step comes to record it.
    pub fn shown(&self, now: Time) -> K::Status {
        if self.is_overdue(now) {
            K::EXPIRED
        } else {
            K::outcome(self.state.status)
        }
    }

    /// That status in plain words.
    pub fn notice(&self, now: Time) -> &'static str {
        match self.settled_elsewhere {
            true => SETTLED_ELSEWHERE,
            false => self.content.explain(self.shown(now)),
        }
    }

    /// Changes the status along the kind's table, and adds the history entry.
    pub fn move_to(
        &mut self,
        to: K::Status,
        by: &str,
        reason: Option<&str>,
        now: Time,
    ) -> Result<(), Failure> {
        let from = self.state.status;
        if !K::successors(from).contains(&to) {
            return Err(Failure::fault(format!(
                "{} cannot go from {from} to {to}",
                self.id
            )));
        }
        self.state.status = to;
        self.state.moved_at = now;
        self.state.reviewed |= to == K::REVIEW;
        self.state.restarts = 0;
        self.state.resolution = None;
        self.state.settled_elsewhere = false;
        self.remark(by, reason, now);
        Ok(())
    }

    /// Ends it on an operator's word that it had no effect.
    pub fn close(&mut self, to: K::Status, by: &Resolution, now: Time) -> Result<(), Failure> {
        self.move_to(to, &by.by, by.reason(), now)?;
        self.state.settled_elsewhere = by.settled_elsewhere;
        Ok(())
    }

    /// Says why an operator's finding was not confirmed, and leaves the proposal on their desk.
    pub fn dismiss_resolution(&mut self, why: &str, now: Time) {
        self.state.resolution = None;
        self.remark("workflow", Some(why), now);
    }

    /// Puts what a step did into its audit record.
    pub fn describe(&self, from: K::Status, trace: &Trace) {
        let origin = self.origin();
        trace.note("requestId", &self.id);
        trace.note("requestedBy", &origin.agent);
        trace.note("customer", &origin.customer);
        trace.note("from", from.to_string());
        trace.note("to", self.status().to_string());
        trace.note("decidedBy", self.decision.as_ref().map(Decision::decider));
    }

    /// Adds a history entry under the present status.
    pub fn remark(&mut self, by: &str, reason: Option<&str>, now: Time) {
        let state = &mut self.state;
        state.reason = reason.and_then(UpstreamText::new);
        let entry = Entry {
            at: now,
            by: by.to_owned(),
            status: state.status.to_string(),
            digest: state.digest.clone(),
            note: state.reason.as_ref().map(ToString::to_string),
            ..Entry::default()
        };
        self.unsaved.push(state.history.link(&state.id, entry));
    }
}

impl<K: Kind> Deref for Record<K> {
    type Target = State<K>;

    fn deref(&self) -> &State<K> {
        &self.state
    }
}

impl<K: Kind> DerefMut for Record<K> {
    fn deref_mut(&mut self) -> &mut State<K> {
        &mut self.state
    }
}
