//! A person as an identity provider names them, and whether two such names are one person.

use crate::{CustomerId, UpstreamText};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// Who asked, and for whom.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    pub agent: String,
    pub user: Human,
    pub customer: CustomerId,
    pub session: String,
    pub correlation_id: String,
    /// The operator's own id for the contact, such as a case in its CRM.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<UpstreamText>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub claims: ClaimValues,
}

/// The values of the user's claims that the policies may read. A claim that the token lacks has
/// none, and one that could not be read is not here.
pub type ClaimValues = BTreeMap<String, BTreeSet<String>>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Human {
    pub issuer: String,
    pub subject: String,
    /// The claim that is the same for this person at every issuer, in lower case.
    pub person: Option<String>,
}

impl Human {
    /// `None` when it cannot be told. Different subjects prove nothing, since some issuers give a
    /// person another one for each application.
    pub fn is(&self, other: &Self) -> Option<bool> {
        if self.issuer == other.issuer && self.subject == other.subject {
            return Some(true);
        }
        Some(self.person.as_ref()? == other.person.as_ref()?)
    }

    pub fn label(&self) -> &str {
        self.person.as_deref().unwrap_or(&self.subject)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn human(issuer: &str, subject: &str, person: Option<&str>) -> Human {
        Human {
            issuer: issuer.into(),
            subject: subject.into(),
            person: person.map(Into::into),
        }
    }

    #[test]
    fn people_are_compared_by_the_claim_that_crosses_issuers() {
        let one = human("a", "1", Some("one@example.com"));
        assert_eq!(one.is(&human("a", "1", None)), Some(true));
        assert_eq!(
            one.is(&human("b", "9", Some("one@example.com"))),
            Some(true)
        );
        assert_eq!(
            one.is(&human("b", "1", Some("two@example.com"))),
            Some(false)
        );
        assert_eq!(one.is(&human("a", "2", None)), None);
    }
}
