//! From a token to the person at the console.

use super::{BEARER, MISDIRECTED, human, of_kind};
use crate::keys::KeySets;
use crate::tokens::{Verified, refusal, verify};
use atf_domain::config::{Config, TokenKind};
use atf_domain::{Failure, Human, Time, text::visible_line};
use atf_platform::Request;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// Claims that tell an access token from an ID token, and so say nothing about a person.
const TOKEN_TYPE_CLAIMS: [&str; 2] = ["token_use", "typ"];
/// How many seconds the issuer's clock may be behind ours.
const SKEW: i64 = 60;

/// Somebody at the console.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Person {
    pub who: Human,
    pub name: String,
    /// Only the roles that the configuration mentions, which keeps the session cookie small.
    pub roles: BTreeSet<String>,
}

pub(crate) async fn approver(
    keys: &KeySets,
    config: &Config,
    request: &Request,
) -> Result<Person, Failure> {
    person(
        config,
        &of_kind(keys, config, request, TokenKind::Approver).await?,
    )
}

/// `not_before` is when the issuer was told to authenticate the person anew.
pub(crate) async fn signed_in(
    keys: &KeySets,
    config: &Config,
    id_token: &str,
    nonce: &str,
    not_before: Option<Time>,
) -> Result<Person, Failure> {
    let token = verify(keys, config, id_token, "ID token").await?;
    let console = &config.console;
    let ours = token.issuer.issuer == console.issuer
        && token.has("aud", &console.client_id)
        && token
            .claim("azp")
            .is_none_or(|client| *client == console.client_id)
        && token.has("nonce", nonce)
        && token.claim("act").is_none();
    if !ours {
        return Err(refusal("ID token", MISDIRECTED));
    }
    let authenticated = token.claim("auth_time").and_then(|it| it.as_i64());
    if (authenticated.zip(not_before)).is_some_and(|(at, since)| at + SKEW < since.timestamp()) {
        return Err(Failure::unauthenticated(
            "You signed out, and the identity provider has let you back in without asking who you \
             are. Sign out there too, and then try again.",
        )
        .because("the issuer ignored prompt=login"));
    }
    let required = token
        .issuer
        .approver
        .iter()
        .flat_map(|trust| &trust.require);
    let mut of_person = required.filter(|(name, _)| !TOKEN_TYPE_CLAIMS.contains(&name.as_str()));
    match of_person.find(|(name, value)| !token.has(name, value)) {
        Some((name, _)) => Err(Failure::forbidden(
            "Your account does not meet this console's conditions for signing in.",
        )
        .because(format!("the ID token fails `approver.require.{name}`"))),
        None => person(config, &token),
    }
}

fn person(config: &Config, token: &Verified) -> Result<Person, Failure> {
    let who = human(token, BEARER)?;
    let own = [&*config.console.operator_role, &config.console.auditor_role];
    let known: Vec<_> = config.approver_roles().chain(own).collect();
    let roles = token
        .words(&token.issuer.claims.roles)
        .filter(|role| known.contains(role));
    let name = token
        .claim("name")
        .and_then(|name| name.as_str())
        .unwrap_or(who.label());
    Ok(Person {
        name: visible_line(name, 60),
        roles: roles.map(str::to_owned).collect(),
        who,
    })
}

#[cfg(test)]
pub(super) mod tests;
