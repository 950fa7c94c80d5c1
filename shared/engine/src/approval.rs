//! A decision, and the signed token that proves it. Only the console and the steps hold the key, so
//! a write to the table cannot forge one.

use atf_domain::{Human, Result, Time, config::ApproverRole};
use atf_platform::crypto::KeyRing;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

const PURPOSE: &str = "approval";

pub enum Choice<'a> {
    Approve {
        keys: &'a KeyRing,
        roles: &'a BTreeSet<String>,
    },
    Reject,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decision {
    /// `None` for a request within the automatic limits.
    pub by: Option<Human>,
    pub at: Time,
    /// The approver's role under which they decided, for events. It grants nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// Present on an approval. It never leaves the table.
    pub(crate) token: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Token {
    pub id: String,
    pub digest: String,
    pub by: Option<Human>,
    /// The approver's roles. A token of format 1 does not say, so any role may have been theirs.
    #[serde(default)]
    pub roles: Option<BTreeSet<String>>,
    pub until: Time,
}

impl Token {
    pub fn seal(&self, keys: &KeyRing) -> Result<String> {
        keys.seal(PURPOSE, self)
    }

    /// Whether its approver is not the user, and had one of these roles.
    pub fn fits(&self, user: &Human, able: &[&ApproverRole]) -> bool {
        let had = |it: &&ApproverRole| self.roles.as_ref().is_none_or(|all| all.contains(&it.role));
        (self.by.as_ref()).is_none_or(|by| by.is(user) == Some(false) && able.iter().any(had))
    }
}

impl Decision {
    pub fn approves(&self) -> bool {
        self.token.is_some()
    }

    pub fn decider(&self) -> &str {
        self.by.as_ref().map_or("automatic limit", Human::label)
    }

    /// The token, unless it is absent, forged, or given for other content.
    pub(crate) fn token(&self, keys: &KeyRing, id: &str, digest: &str) -> Option<Token> {
        let token: Token = keys.open(PURPOSE, self.token.as_deref()?)?;
        (token.id == id && token.digest == digest && token.by == self.by).then_some(token)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{from_value, json};

    fn human(name: &str, person: Option<&str>) -> Human {
        from_value(json!({"issuer": "i", "subject": name, "person": person})).unwrap()
    }

    fn token(roles: Option<&str>) -> Token {
        Token {
            id: "dr-1".into(),
            digest: "d1".into(),
            by: Some(human("bob", Some("bob"))),
            roles: roles.map(|role| [role.into()].into()),
            until: Time::default(),
        }
    }

    #[test]
    fn an_approval_holds_for_one_request_content_approver_and_key() {
        let ring = |key: &str| KeyRing {
            current: key.into(),
            previous: None,
        };
        let (by, sealed) = (token(None).by, token(None).seal(&ring("k")).unwrap());
        let holds = |by: &Option<Human>, key, id, digest| {
            let decision = Decision {
                by: by.clone(),
                at: Time::default(),
                role: None,
                token: Some(sealed.clone()),
            };
            decision.token(&ring(key), id, digest).is_some()
        };
        assert!(holds(&by, "k", "dr-1", "d1"));
        assert!(!holds(&by, "other", "dr-1", "d1"));
        assert!(!holds(&by, "k", "dr-2", "d1"));
        assert!(!holds(&by, "k", "dr-1", "d2"));
        assert!(!holds(&None, "k", "dr-1", "d1"));
    }

    #[test]
    fn an_approver_must_be_known_to_be_another_person_whose_role_is_still_able() {
        let able: ApproverRole = from_value(json!({"role": "lead", "limit": {}})).unwrap();
        let alice = human("alice", Some("alice"));
        assert!(token(Some("lead")).fits(&alice, &[&able]));
        assert!(token(None).fits(&alice, &[&able]));
        assert!(!token(None).fits(&alice, &[]));
        assert!(!token(Some("clerk")).fits(&alice, &[&able]));
        for user in [human("b-2", Some("bob")), human("alice", None)] {
            assert!(!token(Some("lead")).fits(&user, &[&able]));
        }
    }
}
