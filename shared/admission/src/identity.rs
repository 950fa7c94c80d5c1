//! From tokens to who is calling.

mod person;

pub use person::Person;
pub(crate) use person::{approver, signed_in};

use crate::keys::KeySets;
use crate::tokens::{Scopes, Verified, refusal, verify};
use atf_domain::config::{Agent, Config, Exchange, Tier, TokenKind};
use atf_domain::{CustomerId, Failure, Human, UpstreamText, human::ClaimValues};
use atf_platform::{Request, RequestExt, crypto::key_of, secrets::SecretValue};

const BEARER: &str = "bearer token";
const CONTEXT: &str = "user context";
const MISDIRECTED: &str = "was not issued for this use: check its audience and client";

/// A registered agent, with the scopes that its token and its configuration both allow.
pub(crate) struct Registered {
    pub name: String,
    pub max_tier: Tier,
    pub executor: bool,
    pub scopes: Scopes,
}

impl Registered {
    /// `token` is the agent's own, if it has sent one.
    fn new((name, agent): (&str, &Agent), token: Option<&Verified>) -> Self {
        Self {
            name: name.into(),
            max_tier: agent.max_tier,
            executor: agent.executor,
            scopes: token.map_or_else(|| agent.scopes.clone(), |it| &it.scopes() & &agent.scopes),
        }
    }
}

/// Who has sent a request's tokens.
pub(crate) enum Sender {
    Caller(Box<Caller>),
    AgentAlone(Registered),
}

/// An agent acting for a user, both verified.
pub struct Caller {
    agent: Registered,
    user: Human,
    session: Session,
    customer: Option<CustomerId>,
    case: Option<UpstreamText>,
    claims: ClaimValues,
    user_scopes: Scopes,
    /// What the user's issuer wants in front of a scope that is asked for.
    request_prefix: String,
    /// The kind of the token that names the user.
    kind: TokenKind,
    tokens: Option<UserTokens>,
}

enum Session {
    Claimed(String),
    /// The token names none, so all that this user does through this client is one.
    OfClient(String),
}

/// The subject and the actor of a token exchange. They go to the token endpoint alone.
#[derive(Clone)]
pub struct UserTokens {
    pub subject: SecretValue,
    pub actor: Option<SecretValue>,
}

impl Caller {
    pub fn agent(&self) -> &str {
        &self.agent.name
    }

    pub fn user(&self) -> &Human {
        &self.user
    }

    pub fn session(&self) -> &str {
        let (Session::Claimed(session) | Session::OfClient(session)) = &self.session;
        session
    }

    /// Whether its token names no session, so that the one that stands in for it never ends.
    pub fn is_sessionless(&self) -> bool {
        matches!(self.session, Session::OfClient(_))
    }

    /// The session, kept apart from any other user's that has the same id.
    pub fn session_key(&self) -> String {
        key_of(&[&self.user.issuer, &self.user.subject, self.session()])
    }

    /// `None` for a prospect.
    pub fn customer(&self) -> Option<&CustomerId> {
        self.customer.as_ref()
    }

    pub fn case(&self) -> Option<&UpstreamText> {
        self.case.as_ref()
    }

    pub(crate) fn claims(&self) -> &ClaimValues {
        &self.claims
    }

    pub fn is_executor(&self) -> bool {
        self.agent.executor
    }

    pub(crate) fn max_tier(&self) -> Tier {
        self.agent.max_tier
    }

    /// These scopes as a challenge asks for them. A client that signs its user in would do so
    /// again, and in vain if it is the agent's configuration that lacks one.
    pub(crate) fn could_request(&self, scopes: &[&str]) -> Option<String> {
        let is_barred = scopes.iter().any(|it| !self.agent.scopes.contains(*it));
        let requested = scopes
            .iter()
            .map(|it| format!("{}{it}", self.request_prefix));
        (self.kind != TokenKind::User || !is_barred).then(|| Vec::from_iter(requested).join(" "))
    }

    /// Whether the agent and the user both hold a scope.
    pub fn holds(&self, scope: &str) -> bool {
        self.agent.scopes.contains(scope) && self.user_scopes.contains(scope)
    }

    pub fn holds_all(&self, scopes: &[impl AsRef<str>]) -> bool {
        scopes.iter().all(|scope| self.holds(scope.as_ref()))
    }

    /// `None` where the configuration says that they are not exchanged.
    pub fn tokens(&self) -> Option<&UserTokens> {
        self.tokens.as_ref()
    }
}

impl Sender {
    pub(crate) fn caller(self) -> Result<Caller, Failure> {
        match self {
            Self::Caller(caller) => Ok(*caller),
            Self::AgentAlone(_) => Err(agent_alone()),
        }
    }
}

pub fn agent_alone() -> Failure {
    Failure::unauthenticated(
        "An agent's token alone is not enough: it may only list the tools. Send the signed user \
         context in X-User-Context, or use one token that names the user.",
    )
}

pub(crate) async fn sender(
    keys: &KeySets,
    config: &Config,
    request: &Request,
) -> Result<Sender, Failure> {
    let bearer = bearer(request)?;
    let first = verify(keys, config, bearer, BEARER).await?;
    let alone = UserTokens {
        subject: bearer.into(),
        actor: None,
    };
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
            let tokens = UserTokens {
                subject: context.into(),
                actor: Some(bearer.into()),
            };
            let agent = Registered::new((name, agent), Some(&first));
            assemble(config, agent, (&user, TokenKind::UserContext), tokens)
        }
        (Some(TokenKind::Agent), None) => {
            let agent = registered(config, &first, first.client())?;
            Ok(Sender::AgentAlone(Registered::new(agent, Some(&first))))
        }
        (Some(kind @ TokenKind::Delegated), None) => {
            let agent = registered(config, &first, first.text(&first.issuer.claims.actor))?;
            assemble(config, Registered::new(agent, None), (&first, kind), alone)
        }
        (Some(kind @ TokenKind::User), None) => {
            let agent = registered(config, &first, first.client())?;
            match first.is_a_clients_own() {
                true => Ok(Sender::AgentAlone(Registered::new(agent, Some(&first)))),
                false => assemble(config, Registered::new(agent, None), (&first, kind), alone),
            }
        }
        (Some(kind @ (TokenKind::Delegated | TokenKind::User)), Some(_)) => {
            Err(Failure::unauthenticated(format!(
                "A {kind} token already names its user. Send it without X-User-Context."
            )))
        }
        _ => Err(refusal(BEARER, MISDIRECTED)),
    }
}

fn assemble(
    config: &Config,
    agent: Registered,
    (user, kind): (&Verified, TokenKind),
    tokens: UserTokens,
) -> Result<Sender, Failure> {
    let claims = &user.issuer.claims;
    let name = if kind == TokenKind::User {
        BEARER
    } else {
        CONTEXT
    };
    let customer = match user.first(&claims.customer) {
        None => None,
        Some(_) => {
            let id = user.text(&claims.customer).and_then(|id| id.parse().ok());
            let id = id.ok_or_else(|| refusal(name, "names no single, plain customer id"))?;
            Some(CustomerId(id))
        }
    };
    let who = human(user, name)?;
    let session = match user.text(&claims.session) {
        Some(session) => Session::Claimed(session),
        None if kind == TokenKind::User => Session::OfClient(format!("client:{}", agent.name)),
        None => return Err(refusal(name, "names no session")),
    };
    let is_exchanged = config.gateway.exchange != Exchange::None
        && user.issuer.trust(kind).is_some_and(|it| !it.no_exchange);
    Ok(Sender::Caller(Box::new(Caller {
        agent,
        user: who,
        session,
        customer,
        case: (user.text(&claims.case)).and_then(|it| UpstreamText::new(&it)),
        claims: (config.policy.claims.iter())
            .filter_map(|name| Some((name.clone(), user.values(name)?)))
            .collect(),
        user_scopes: user.scopes(),
        kind,
        request_prefix: claims.request_prefix().into(),
        tokens: is_exchanged.then_some(tokens),
    })))
}

pub(crate) async fn lone_agent(
    keys: &KeySets,
    config: &Config,
    request: &Request,
) -> Result<(String, Scopes), Failure> {
    let token = of_kind(keys, config, request, TokenKind::Agent).await?;
    let agent = Registered::new(registered(config, &token, token.client())?, Some(&token));
    Ok((agent.name, agent.scopes))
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

#[cfg(test)]
mod tests;
