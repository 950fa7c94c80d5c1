//! From tokens to who is calling.

use crate::keys::KeySets;
use crate::tokens::{Scopes, Verified, refusal, verify};
use atf_domain::config::{Agent, Config, Tier, TokenKind};
use atf_domain::{CustomerId, Failure, Human, text::visible_line};
use atf_platform::{Request, RequestExt, crypto::key_of, secrets::SecretValue};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

const BEARER: &str = "bearer token";
const CONTEXT: &str = "user context";
const MISDIRECTED: &str = "was not issued for this use: check its audience and client";
/// Claims that tell an access token from an ID token, and so say nothing about a person.
const TOKEN_TYPE_CLAIMS: [&str; 2] = ["token_use", "typ"];

/// An agent acting for a user, both verified.
pub struct Caller {
    agent: String,
    max_tier: Tier,
    executor: bool,
    user: Human,
    session: String,
    customer: Option<CustomerId>,
    agent_scopes: Scopes,
    user_scopes: Scopes,
    subject_token: SecretValue,
    actor_token: Option<SecretValue>,
}

impl Caller {
    pub fn agent(&self) -> &str {
        &self.agent
    }

    pub fn user(&self) -> &Human {
        &self.user
    }

    pub fn session(&self) -> &str {
        &self.session
    }

    /// The session, kept apart from any other user's that has the same id.
    pub fn session_key(&self) -> String {
        key_of(&[&self.user.issuer, &self.user.subject, &self.session])
    }

    /// `None` for a prospect.
    pub fn customer(&self) -> Option<&CustomerId> {
        self.customer.as_ref()
    }

    pub fn is_executor(&self) -> bool {
        self.executor
    }

    pub(crate) fn max_tier(&self) -> Tier {
        self.max_tier
    }

    /// Whether the agent and the user both hold a scope.
    pub fn holds(&self, scope: &str) -> bool {
        self.agent_scopes.contains(scope) && self.user_scopes.contains(scope)
    }

    /// The subject and the actor of a token exchange. They go to the token endpoint alone.
    pub fn tokens(&self) -> (&SecretValue, Option<&SecretValue>) {
        (&self.subject_token, self.actor_token.as_ref())
    }
}

/// Somebody at the console.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Person {
    pub who: Human,
    pub name: String,
    /// Only the roles that the configuration mentions, which keeps the session cookie small.
    pub roles: BTreeSet<String>,
}

pub(crate) async fn caller(
    keys: &KeySets,
    config: &Config,
    request: &Request,
) -> Result<Caller, Failure> {
    let bearer = bearer(request)?;
    let first = verify(keys, config, bearer, BEARER).await?;
    match (first.kind(), request.header("x-user-context")) {
        (Some(TokenKind::Agent), Some(context)) => {
            let (name, agent) = registered(config, &first, first.client())?;
            let context = context.strip_prefix("Bearer ").unwrap_or(context).trim();
            let user = verify(keys, config, context, CONTEXT).await?;
            if user.kind() != Some(TokenKind::UserContext) {
                return Err(refusal(CONTEXT, MISDIRECTED));
            }
            let for_agent =
                |client| Some(&client) == first.client().as_ref() || agent.hosts.contains(&client);
            if !user.client().is_some_and(for_agent) {
                return Err(refusal(CONTEXT, "was issued for another agent"));
            }
            let scopes = &first.scopes() & &agent.scopes;
            assemble(name, agent, scopes, &user, context, Some(bearer))
        }
        (Some(TokenKind::Delegated), None) => {
            let (name, agent) = registered(config, &first, first.text(&first.issuer.claims.actor))?;
            assemble(name, agent, agent.scopes.clone(), &first, bearer, None)
        }
        (Some(TokenKind::Agent), None) => Err(Failure::unauthenticated(
            "An agent's token alone is not enough. Send the signed user context in \
             X-User-Context, or use one delegated token.",
        )),
        (Some(TokenKind::Delegated), Some(_)) => Err(Failure::unauthenticated(
            "A delegated token already names its user. Send it without X-User-Context.",
        )),
        _ => Err(refusal(BEARER, MISDIRECTED)),
    }
}

fn assemble(
    name: &str,
    agent: &Agent,
    agent_scopes: Scopes,
    user: &Verified,
    subject_token: &str,
    actor_token: Option<&str>,
) -> Result<Caller, Failure> {
    let claims = &user.issuer.claims;
    let customer = match user.first(&claims.customer) {
        None => None,
        Some(_) => {
            let id = user.text(&claims.customer).and_then(|id| id.parse().ok());
            Some(CustomerId(id.ok_or_else(|| {
                refusal(CONTEXT, "names no single, plain customer id")
            })?))
        }
    };
    Ok(Caller {
        agent: name.to_owned(),
        max_tier: agent.max_tier,
        executor: agent.executor,
        user: human(user, CONTEXT)?,
        session: user
            .text(&claims.session)
            .ok_or_else(|| refusal(CONTEXT, "names no session"))?,
        customer,
        agent_scopes,
        user_scopes: user.scopes(),
        subject_token: subject_token.into(),
        actor_token: actor_token.map(Into::into),
    })
}

pub(crate) async fn lone_agent(
    keys: &KeySets,
    config: &Config,
    request: &Request,
) -> Result<(String, Scopes), Failure> {
    let token = of_kind(keys, config, request, TokenKind::Agent).await?;
    let (name, agent) = registered(config, &token, token.client())?;
    Ok((name.to_owned(), &token.scopes() & &agent.scopes))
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

pub(crate) async fn signed_in(
    keys: &KeySets,
    config: &Config,
    id_token: &str,
    nonce: &str,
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

async fn of_kind<'a>(
    keys: &KeySets,
    config: &'a Config,
    request: &Request,
    kind: TokenKind,
) -> Result<Verified<'a>, Failure> {
    let token = verify(keys, config, bearer(request)?, BEARER).await?;
    if token.kind() == Some(kind) {
        Ok(token)
    } else {
        Err(refusal(BEARER, MISDIRECTED))
    }
}

fn bearer(request: &Request) -> Result<&str, Failure> {
    let missing = "No token was sent. Send `Authorization: Bearer <token>`.";
    request
        .bearer()
        .ok_or_else(|| Failure::unauthenticated(missing))
}

fn registered<'a>(
    config: &'a Config,
    token: &Verified,
    client: Option<String>,
) -> Result<(&'a str, &'a Agent), Failure> {
    let found = config.agents.iter().find(|(name, agent)| {
        Some(agent.client_id.as_ref().unwrap_or(name)) == client.as_ref()
            && agent
                .issuer
                .as_ref()
                .is_none_or(|issuer| *issuer == token.issuer.issuer)
    });
    found
        .map(|(name, agent)| (name.as_str(), agent))
        .ok_or_else(|| {
            Failure::forbidden("This agent is not registered with the service. Tell its operator.")
                .because(format!("no agent has the client id {client:?}"))
        })
}

fn human(token: &Verified, name: &str) -> Result<Human, Failure> {
    let claims = &token.issuer.claims;
    // Anybody can type somebody else's address into a profile.
    let unproven =
        token.has("email_verified", "false") && token.first(&claims.person) == token.claim("email");
    let person = token.text(&claims.person).filter(|_| !unproven);
    Ok(Human {
        issuer: token.issuer.issuer.clone(),
        subject: token
            .text(&claims.user)
            .ok_or_else(|| refusal(name, "names no user"))?,
        person: person.map(|person| person.trim().to_lowercase()),
    })
}

fn person(config: &Config, token: &Verified) -> Result<Person, Failure> {
    let who = human(token, BEARER)?;
    let approvers = config
        .orders
        .approvers
        .iter()
        .chain(&config.refunds.approvers);
    let known: Vec<_> = approvers
        .map(|a| a.role.as_str())
        .chain([config.console.operator_role.as_str()])
        .collect();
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
mod tests;
