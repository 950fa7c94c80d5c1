//! Who is trusted to say what: issuers, their claims and agents.

use super::{Endpoint, Limits};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use strum::{Display, EnumIter};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Issuer {
    /// Exactly the `iss` of its tokens.
    pub issuer: String,
    #[serde(default, deserialize_with = "super::any_case")]
    pub preset: Option<Preset>,
    /// Found by OIDC discovery when left out.
    pub jwks_url: Option<Endpoint>,
    #[serde(default = "all_algorithms")]
    pub algorithms: Vec<Algorithm>,
    #[serde(default)]
    pub claims: Claims,
    pub agent: Option<Trust>,
    pub user_context: Option<Trust>,
    pub delegated: Option<Trust>,
    /// A user's ordinary access token, sent alone. Its client is the agent.
    pub user: Option<Trust>,
    pub approver: Option<Trust>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter)]
#[strum(serialize_all = "snake_case")]
pub enum TokenKind {
    Agent,
    UserContext,
    Delegated,
    User,
    Approver,
}

impl Issuer {
    pub fn trust(&self, kind: TokenKind) -> Option<&Trust> {
        match kind {
            TokenKind::Agent => self.agent.as_ref(),
            TokenKind::UserContext => self.user_context.as_ref(),
            TokenKind::Delegated => self.delegated.as_ref(),
            TokenKind::User => self.user.as_ref(),
            TokenKind::Approver => self.approver.as_ref(),
        }
    }

    pub fn names_agents(&self) -> bool {
        self.agent.is_some() || self.delegated.is_some() || self.user.is_some()
    }
}

/// What a token must show to count as one kind.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Trust {
    pub audience: Option<String>,
    /// For issuers whose tokens have no `aud`. Needs `clients`.
    pub no_audience: bool,
    /// When not empty, the token must have been issued to one of these.
    pub clients: Vec<String>,
    /// Claims that must hold exactly these values.
    pub require: BTreeMap<String, String>,
    /// For a user's token that the provider will not exchange: as `gateway.exchange = "none"`.
    pub no_exchange: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    Auth0,
    Cognito,
    Entra,
    Keycloak,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Algorithm {
    RS256,
    PS256,
    ES256,
    EdDSA,
}

fn all_algorithms() -> Vec<Algorithm> {
    vec![
        Algorithm::RS256,
        Algorithm::PS256,
        Algorithm::ES256,
        Algorithm::EdDSA,
    ]
}

/// One claim name or several. A dotted name reaches into an object.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged, expecting = "a claim name, or a list of claim names")]
pub enum ClaimNames {
    One(String),
    Several(Vec<String>),
}

impl ClaimNames {
    pub fn names(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
        }
    }
}

/// Where an issuer puts each fact. Scopes and roles are gathered from all the claims named; for
/// the rest, the first that is present counts.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Claims {
    pub client: ClaimNames,
    pub actor: ClaimNames,
    pub user: ClaimNames,
    /// The same for one person at every issuer.
    pub person: ClaimNames,
    pub session: ClaimNames,
    pub customer: ClaimNames,
    pub case: ClaimNames,
    pub scopes: ClaimNames,
    pub roles: ClaimNames,
    /// Removed from the front of each scope, such as Cognito's `atf/`.
    pub scope_prefix: String,
    /// What a client puts in front of a scope to ask for it, if that is not `scope_prefix`.
    pub request_prefix: Option<String>,
}

impl Claims {
    /// What a client puts in front of a scope to ask this issuer for it.
    pub fn request_prefix(&self) -> &str {
        self.request_prefix.as_ref().unwrap_or(&self.scope_prefix)
    }
}

impl Default for Claims {
    fn default() -> Self {
        let names = |names: &[&str]| ClaimNames::Several(names.iter().map(|&n| n.into()).collect());
        Self {
            client: names(&["azp", "client_id"]),
            actor: names(&["act.client_id", "act.sub"]),
            user: names(&["sub"]),
            person: names(&["email"]),
            session: names(&["sid"]),
            customer: names(&["customer_id"]),
            case: names(&["case_id"]),
            scopes: names(&["scope"]),
            roles: names(&["roles"]),
            scope_prefix: String::new(),
            request_prefix: None,
        }
    }
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Tier {
    #[default]
    Read,
    Qualify,
    Draft,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Agent {
    /// Its client id at the issuer. The agent's name when left out.
    pub client_id: Option<String>,
    /// Needed when several issuers are trusted for agents.
    pub issuer: Option<String>,
    /// Client ids of hosting applications whose user contexts this agent may present.
    pub hosts: Vec<String>,
    #[serde(deserialize_with = "super::any_case")]
    pub max_tier: Tier,
    /// The most it can hold, whatever its token says.
    pub scopes: BTreeSet<String>,
    /// An executor answers tasks and may delegate within them, but starts none of its own.
    pub executor: bool,
    /// The largest refund it may request. A currency that is not listed is denied.
    pub refund_ceiling: Limits,
    pub max_unfinished_tasks: usize,
    /// Replaces `quotas.per_agent`.
    pub quota: Option<u32>,
}

impl Default for Agent {
    fn default() -> Self {
        Self {
            client_id: None,
            issuer: None,
            hosts: Vec::new(),
            max_tier: Tier::Read,
            scopes: BTreeSet::new(),
            executor: false,
            refund_ceiling: Limits::new(),
            max_unfinished_tasks: 200,
            quota: None,
        }
    }
}
