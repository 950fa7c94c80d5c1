//! A decision, and the signed token that proves it. Only the console and the steps hold the key, so
//! a write to the table cannot forge one.

use crate::{Book, Kind, Phase, Record};
use atf_domain::config::{ApproverRole, Config};
use atf_domain::{Failure, Human, Time};
use atf_platform::crypto::KeyRing;
use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

const PURPOSE: &str = "approval";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decision {
    /// `None` for a refund within the automatic limits.
    pub by: Option<Human>,
    pub at: Time,
    /// Present on an approval. It never leaves the table.
    token: Option<String>,
}

impl Decision {
    pub fn approves(&self) -> bool {
        self.token.is_some()
    }

    pub fn decider(&self) -> &str {
        self.by.as_ref().map_or("automatic limit", Human::label)
    }
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Token {
    id: String,
    digest: String,
    by: Option<Human>,
    /// The approver's roles. A token of format 1 does not say, so any role may have been theirs.
    #[serde(default)]
    roles: Option<BTreeSet<String>>,
    until: Time,
}

pub enum Verdict<'a> {
    Approve {
        keys: &'a KeyRing,
        lifetime: TimeDelta,
        roles: &'a BTreeSet<String>,
    },
    Reject,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approval {
    Valid,
    RanOut,
    /// Under the limits now in force, its approver could not give it.
    OverLimit,
    /// Absent, forged, or given for other content.
    Invalid,
}

impl<K: Kind> Record<K> {
    pub fn approval(&self, keys: &KeyRing, config: &Config, now: Time) -> Approval {
        let decision = self.decision.as_ref();
        let sealed = decision.and_then(|decision| decision.token.as_deref());
        let Some(token) = sealed.and_then(|sealed| keys.open::<Token>(PURPOSE, sealed)) else {
            return Approval::Invalid;
        };
        let same = token.id == self.id
            && token.digest == self.digest
            && Some(&token.by) == decision.map(|decision| &decision.by);
        match same && self.is_intact() {
            true if !self.is_within_limits(&token, config) => Approval::OverLimit,
            true if now < token.until => Approval::Valid,
            true => Approval::RanOut,
            false => Approval::Invalid,
        }
    }

    fn is_within_limits(&self, token: &Token, config: &Config) -> bool {
        let (Some(by), Some(roles)) = (&token.by, self.content.able_approvers(config)) else {
            return true;
        };
        let held = |role: &&ApproverRole| {
            token
                .roles
                .as_ref()
                .is_none_or(|held| held.contains(&role.role))
        };
        by.is(&self.origin().user) == Some(false) && roles.iter().any(held)
    }

    /// Records a decision without changing the status.
    pub fn sign(
        &mut self,
        by: Option<&Human>,
        verdict: &Verdict,
        now: Time,
    ) -> Result<(), Failure> {
        let by = by.cloned();
        let token = match verdict {
            Verdict::Approve {
                keys,
                lifetime,
                roles,
            } => {
                let (id, digest, until) = (self.id.clone(), self.digest.clone(), now + *lifetime);
                Some(keys.seal(
                    PURPOSE,
                    &Token {
                        id,
                        digest,
                        by: by.clone(),
                        roles: Some((*roles).clone()),
                        until,
                    },
                )?)
            }
            Verdict::Reject => None,
        };
        self.decision = Some(Decision { by, at: now, token });
        Ok(())
    }
}

impl<K: Kind> Book<K> {
    /// A person's decision on the content whose digest they were shown. `seen` is the record on
    /// which their authority was judged. Repeating a decision changes nothing.
    pub async fn decide(
        &self,
        seen: &Record<K>,
        digest: &str,
        by: &Human,
        verdict: Verdict<'_>,
        reason: Option<&str>,
    ) -> Result<Record<K>, Failure> {
        let approves = matches!(verdict, Verdict::Approve { .. });
        let record = self.update(&seen.id, |record, now| {
            if [seen, record]
                .iter()
                .any(|read| read.digest != digest || !read.is_intact())
            {
                let message = "The request is not the one that you were shown. Open it again.";
                return Err(Failure::conflict(message).about("digest"));
            }
            if let Some(earlier) = &record.decision {
                let same_person = earlier.by.as_ref().and_then(|who| who.is(by)) == Some(true);
                let word = if earlier.approves() {
                    "approved"
                } else {
                    "rejected"
                };
                return match same_person && earlier.approves() == approves {
                    true => Ok(()),
                    false => Err(Failure::conflict(format!(
                        "Already {word} by {}.",
                        earlier.decider()
                    ))),
                };
            }
            if record.phase() != Phase::Waiting || record.is_overdue(now) {
                let status = record.shown(now).to_string().to_lowercase();
                return Err(Failure::conflict(format!(
                    "Too late to decide: it is {status}."
                )));
            }
            record.sign(Some(by), &verdict, now)?;
            record.move_to(
                if approves { K::APPROVED } else { K::REJECTED },
                by.label(),
                reason,
                now,
            )
        });
        let record = record.await?;
        self.wake(&record).await;
        Ok(record)
    }
}
