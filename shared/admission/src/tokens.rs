//! Verifies one JWT, and reads its claims by the names that its issuer uses.

use crate::keys::{KeySets, Signed};
use atf_domain::Failure;
use atf_domain::config::{self, ClaimNames, Config, Issuer, TokenKind, Trust};
use atf_platform::crypto::key_of;
use jsonwebtoken::{Algorithm, Validation, errors::ErrorKind};
use serde_json::Value;
use std::collections::BTreeSet;
use std::sync::Arc;
use strum::IntoEnumIterator;

pub type Scopes = BTreeSet<String>;

const MAX_TOKEN_BYTES: usize = 16 * 1024;
/// How far two clocks may disagree, in seconds.
const LEEWAY: u64 = 5;

/// A token whose signature, issuer and times are good. What it may be used as is still open.
pub(crate) struct Verified<'a> {
    pub issuer: &'a Issuer,
    claims: Arc<Value>,
}

/// `name` is what a refusal calls the token.
pub(crate) async fn verify<'a>(
    keys: &KeySets,
    config: &'a Config,
    token: &str,
    name: &str,
) -> Result<Verified<'a>, Failure> {
    let refuse = |problem: &str| refusal(name, problem);
    if token.len() > MAX_TOKEN_BYTES {
        return Err(refuse("is larger than the limit of 16 KiB"));
    }
    let digest = key_of(&[token]);
    let known = keys.signed(&digest);
    let (header, claims) = match &known {
        Some(known) => (known.header.clone(), known.claims.clone()),
        None => jsonwebtoken::dangerous::insecure_decode::<Value>(token)
            .map(|unverified| (unverified.header.into(), unverified.claims.into()))
            .map_err(|_| refuse("is not a signed JWT"))?,
    };
    let issuer = (config.issuers.iter())
        .find(|issuer| claims.get("iss").is_some_and(|it| *it == issuer.issuer))
        .ok_or_else(|| refuse("comes from an issuer that is not trusted"))?;
    if !issuer
        .algorithms
        .iter()
        .any(|allowed| algorithm(*allowed) == header.alg)
    {
        return Err(refuse("is signed with an algorithm that is not allowed"));
    }
    let candidates = keys.find(config, issuer, header.kid.as_deref()).await?;
    if known.is_some_and(|known| known.still_holds(&candidates)) {
        return Ok(Verified { issuer, claims });
    }

    let mut rules = Validation::new(header.alg);
    rules.set_required_spec_claims(&["exp", "iss"]);
    rules.leeway = LEEWAY;
    rules.validate_nbf = true;
    // The audience decides the token's kind, in `Verified::fits`.
    rules.validate_aud = false;
    let mut problem = "is not signed by a key of its issuer";
    for key in candidates {
        match jsonwebtoken::decode::<Value>(token, &key.public, &rules) {
            Ok(good) => {
                let claims = Arc::new(good.claims);
                let signed = Signed {
                    header,
                    claims: claims.clone(),
                    key,
                };
                keys.remember(digest, signed);
                return Ok(Verified { issuer, claims });
            }
            Err(error) => match error.kind() {
                ErrorKind::ExpiredSignature => problem = "has expired",
                ErrorKind::ImmatureSignature => problem = "is not valid yet",
                ErrorKind::MissingRequiredClaim(_) => problem = "has no expiry",
                _ => {}
            },
        }
    }
    Err(refuse(problem))
}

pub(crate) fn refusal(name: &str, problem: &str) -> Failure {
    Failure::unauthenticated(format!(
        "The {name} {problem}. Get a new one and try again."
    ))
}

fn algorithm(configured: config::Algorithm) -> Algorithm {
    match configured {
        config::Algorithm::RS256 => Algorithm::RS256,
        config::Algorithm::PS256 => Algorithm::PS256,
        config::Algorithm::ES256 => Algorithm::ES256,
        config::Algorithm::EdDSA => Algorithm::EdDSA,
    }
}

impl Verified<'_> {
    /// The one kind of token that this is. A token that fits two kinds is neither.
    pub fn kind(&self) -> Option<TokenKind> {
        let acts = self.claim("act").is_some() || self.text(&self.issuer.claims.actor).is_some();
        let mut kinds = TokenKind::iter().filter(|kind| {
            acts == (*kind == TokenKind::Delegated)
                && self
                    .issuer
                    .trust(*kind)
                    .is_some_and(|trust| self.fits(trust))
        });
        kinds.next().filter(|_| kinds.next().is_none())
    }

    fn fits(&self, trust: &Trust) -> bool {
        let client = self.client();
        trust
            .audience
            .as_ref()
            .map_or(trust.no_audience, |audience| self.has("aud", audience))
            && (trust.clients.is_empty() || client.is_some_and(|id| trust.clients.contains(&id)))
            && trust
                .require
                .iter()
                .all(|(name, value)| self.has(name, value))
    }

    /// Whether a claim is this value, or is a list that holds it.
    pub fn has(&self, name: &str, wanted: &str) -> bool {
        match self.claim(name) {
            Some(Value::Array(values)) => values.iter().any(|value| value == wanted),
            Some(value) => scalar(value).is_some_and(|value| value == wanted),
            None => false,
        }
    }

    /// A name is tried whole first, since claims named by a URL hold dots.
    pub fn claim(&self, name: &str) -> Option<&Value> {
        let nested = || {
            name.split('.')
                .try_fold(&*self.claims, |value, part| value.get(part))
        };
        self.claims
            .get(name)
            .or_else(nested)
            .filter(|value| !value.is_null())
    }

    pub fn first(&self, names: &ClaimNames) -> Option<&Value> {
        names.names().iter().find_map(|name| self.claim(name))
    }

    /// A claim with exactly one value, alone or in a list.
    pub fn text(&self, names: &ClaimNames) -> Option<String> {
        match self.first(names)? {
            Value::Array(values) if values.len() == 1 => scalar(values.first()?),
            value => scalar(value),
        }
    }

    /// A claim's values, alone or in a list. `None` if one is no text, number or flag.
    pub fn values(&self, name: &str) -> Option<BTreeSet<String>> {
        match self.claim(name) {
            None => Some(BTreeSet::new()),
            Some(Value::Array(values)) => values.iter().map(scalar).collect(),
            Some(value) => Some([scalar(value)?].into()),
        }
    }

    pub fn client(&self) -> Option<String> {
        self.text(&self.issuer.claims.client)
    }

    /// Whether client credentials gave it, so that it stands for no user.
    pub fn is_a_clients_own(&self) -> bool {
        let text = |name| self.claim(name).and_then(Value::as_str);
        let (user, subject) = (self.text(&self.issuer.claims.user), text("sub"));
        // RFC 9068 and Cognito; then Auth0, Entra ID and Keycloak.
        user.is_none()
            || user == self.client()
            || subject.is_some_and(|it| it.ends_with("@clients"))
            || (subject.is_some() && subject == text("oid") && self.claim("scp").is_none())
            || text("preferred_username").is_some_and(|it| it.starts_with("service-account-"))
    }

    /// Every value of these claims, each a list or a string of words.
    pub fn words(&self, names: &ClaimNames) -> impl Iterator<Item = &str> {
        let claims: Vec<_> = names
            .names()
            .iter()
            .filter_map(|name| self.claim(name))
            .collect();
        claims.into_iter().flat_map(|claim| match claim {
            Value::Array(values) => values.iter().filter_map(Value::as_str).collect::<Vec<_>>(),
            other => other
                .as_str()
                .unwrap_or_default()
                .split_whitespace()
                .collect(),
        })
    }

    pub fn scopes(&self) -> Scopes {
        let claims = &self.issuer.claims;
        let ours = self
            .words(&claims.scopes)
            .filter_map(|s| s.strip_prefix(&claims.scope_prefix));
        ours.map(str::to_owned).collect()
    }
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()).filter(|text| !text.trim().is_empty()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

#[cfg(test)]
mod tests;
