//! What a request presents to an API: a token or a password, secret headers, and a certificate.

use crate::token::{self, Client, Tokens};
use atf_admission::{Caller, UserTokens};
use atf_domain::config::{Auth, Config, is_reserved_header};
use atf_domain::{Api, Failure};
use atf_platform::secrets::{Secret, SecretValue};
use atf_platform::{Platform, crypto::redact, https::Tls};
use http::{HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Map, Value};
use std::collections::BTreeMap;

const ESCAPED: &AsciiSet = &CONTROLS.add(b'%').add(b' ');

/// In whose name a request is made.
#[derive(Clone)]
pub enum Authority {
    User {
        /// `None` where they are not exchanged.
        tokens: Option<UserTokens>,
        /// The headers that say who is calling when no token does.
        names: Vec<(&'static str, String)>,
    },
    Service(Secret),
}

impl Authority {
    pub(crate) fn of(caller: &Caller) -> Self {
        let names = [
            ("x-atf-agent", Some(caller.agent())),
            ("x-atf-user", Some(&caller.user().subject)),
            ("x-atf-user-issuer", Some(&caller.user().issuer)),
            ("x-atf-customer", caller.customer().map(|id| id.as_str())),
        ];
        let encoded = |(name, value): (_, Option<&str>)| {
            Some((name, utf8_percent_encode(value?, ESCAPED).to_string()))
        };
        Self::User {
            tokens: caller.tokens().cloned(),
            names: names.into_iter().filter_map(encoded).collect(),
        }
    }

    pub(crate) fn is_user(&self) -> bool {
        matches!(self, Self::User { .. })
    }

    /// The headers that name the caller to an API which gets no token of theirs.
    pub(crate) fn names(&self, auth: Auth) -> &[(&'static str, String)] {
        match self {
            Self::User { tokens, names } if tokens.is_none() || auth != Auth::Oauth => names,
            _ => &[],
        }
    }

    fn tokens(&self) -> Option<&UserTokens> {
        match self {
            Self::User { tokens, .. } => tokens.as_ref(),
            Self::Service(_) => None,
        }
    }

    /// The client that acts. A tool holds no secret but the exchanging client's.
    fn client<'a>(&self, config: &'a Config) -> (Secret, &'a str) {
        let clients = &config.gateway.clients;
        match self {
            Self::Service(Secret::Ordering) => (Secret::Ordering, &clients.ordering),
            Self::Service(Secret::PaymentWrite) => (Secret::PaymentWrite, &clients.payment_write),
            Self::Service(Secret::Ticketing) => (
                Secret::Ticketing,
                clients.ticketing.as_deref().unwrap_or_default(),
            ),
            Self::Service(Secret::UpstreamRead) => (Secret::UpstreamRead, &clients.upstream_read),
            _ => (Secret::TokenExchange, &clients.token_exchange),
        }
    }
}

#[derive(Clone, Default)]
pub struct Credentials {
    pub(crate) proof: Proof,
    pub(crate) headers: SecretHeaders,
    /// The key and chain for mutual TLS.
    pub(crate) identity: Option<SecretValue>,
}

/// What goes in `Authorization`.
#[derive(Clone, Default)]
pub(crate) enum Proof {
    #[default]
    None,
    Token(SecretValue),
    Password {
        name: Secret,
        password: SecretValue,
        /// With the client's id, in base64.
        pair: SecretValue,
    },
}

pub type SecretHeaders = Vec<(HeaderName, SecretValue)>;

impl Credentials {
    /// A token that was `refused` is replaced.
    pub(crate) async fn obtain(
        (platform, tokens): (&Platform, &Tokens),
        config: &Config,
        (api, scope): (Api, &str),
        authority: &Authority,
        refused: Option<&Self>,
    ) -> Result<Self, Failure> {
        let (gateway, auth) = (&config.gateway, config.apis.get(api).auth);
        let (secret, id) = authority.client(config);
        let identity = platform
            .secret_in_use(config, Secret::GatewayIdentity)
            .await?;
        let tls = Tls {
            config,
            identity: identity.as_ref(),
        };
        // An unusable certificate must fail here, before a POST is claimed.
        tls.client()?;
        let headers = match platform
            .secret_in_use(config, Secret::GatewayHeaders)
            .await?
        {
            None => Vec::new(),
            Some(json) => secret_headers(&json, api).map_err(|problem| {
                Failure::fault(problem).concerning("the secret `gateway_headers`")
            })?,
        };
        let proof = match auth {
            Auth::None => Proof::None,
            Auth::Basic => {
                let password = platform.secret(secret).await?;
                let pair = token::basic_pair(id, token::password(secret, &password)?);
                Proof::Password {
                    name: secret,
                    password,
                    pair: pair.as_str().into(),
                }
            }
            Auth::Oauth => {
                let url = gateway.token_url.as_ref();
                let url = url.ok_or_else(|| Failure::bug("there is no `gateway.token_url`"))?;
                let client = Client {
                    url: url.url().as_str(),
                    id,
                    secret,
                    auth: gateway.client_auth,
                    audience: gateway.assertion_audience.as_deref(),
                    tls,
                };
                let form = token::grant(gateway, authority.tokens(), scope);
                let refused = refused.and_then(|refused| match &refused.proof {
                    Proof::Token(token) => Some(token),
                    _ => None,
                });
                Proof::Token(tokens.get(platform, &client, &form, refused).await?)
            }
        };
        Ok(Self {
            proof,
            headers,
            identity,
        })
    }

    /// Has these secrets read again for the next request. They may have been rotated.
    pub(crate) async fn forget(&self, platform: &Platform) {
        platform.forget_secret(Secret::GatewayHeaders).await;
        platform.forget_secret(Secret::GatewayIdentity).await;
        if let Proof::Password { name, .. } = self.proof {
            platform.forget_secret(name).await;
        }
    }

    /// Its headers, of which a later one replaces an earlier one.
    pub(crate) fn to_headers(&self) -> impl Iterator<Item = (&str, String)> {
        let authorization = match &self.proof {
            Proof::None => None,
            Proof::Token(token) => Some(format!("Bearer {}", token.expose())),
            Proof::Password { pair, .. } => Some(format!("Basic {}", pair.expose())),
        };
        let secret = self.headers.iter();
        let secret = secret.map(|(name, value)| (name.as_str(), value.expose().to_owned()));
        secret.chain(authorization.map(|value| ("authorization", value)))
    }

    /// An API's words without these secrets, which it may quote back.
    pub(crate) fn redact(&self, words: &str) -> String {
        let proof = match &self.proof {
            Proof::None => Vec::new(),
            Proof::Token(token) => vec![token],
            Proof::Password { password, pair, .. } => vec![pair, password],
        };
        let secrets = self.headers.iter().map(|(_, value)| value).chain(proof);
        // Of a value such as `Bearer x`, the last word alone may be quoted.
        let forms =
            secrets.flat_map(|it| [it.expose(), it.expose().rsplit(' ').next().unwrap_or("")]);
        redact(words, forms)
    }
}

/// One API's headers from the secret: those under its name if it has any there, or else the rest.
/// A problem quotes nothing, since even a name may be a value in the wrong place.
pub fn secret_headers(json: &SecretValue, api: Api) -> Result<SecretHeaders, &'static str> {
    const SHAPE: &str = r#"must be a JSON object of names and texts, such as {"X-Api-Key": "…"}"#;
    let all: Map<String, Value> = serde_json::from_str(json.expose()).or(Err(SHAPE))?;
    let (mut usual, mut own) = (Map::new(), BTreeMap::new());
    for (name, value) in all {
        match (serde_json::from_value::<Api>(name.trim().into()), value) {
            (Ok(api), Value::Object(headers)) => drop(own.insert(api, headers)),
            (Ok(_), _) => return Err("must have an object of headers under an API's name"),
            (Err(_), value) => drop(usual.insert(name, value)),
        }
    }
    let header = |(name, value): (String, Value)| {
        let value = value.as_str().ok_or(SHAPE)?.trim();
        let name =
            HeaderName::try_from(name.trim()).or(Err("has a name that no header can have"))?;
        if is_reserved_header(name.as_str()) {
            return Err("has a header that the facade sets itself");
        }
        match value.is_ascii() && !value.is_empty() && HeaderValue::try_from(value).is_ok() {
            true => Ok((name, value.into())),
            false => Err("has a value that is empty, or not one line of ASCII"),
        }
    };
    let chosen = own.remove(&api).unwrap_or(usual);
    chosen.into_iter().map(header).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(json: &str, api: Api) -> Result<Vec<String>, &'static str> {
        let headers = secret_headers(&json.into(), api)?.into_iter();
        Ok(headers
            .map(|(name, value)| format!("{name}={}", value.expose()))
            .collect())
    }

    #[test]
    fn an_apis_own_secret_headers_replace_the_others() {
        let json = r#"{" X-Api-Key ": " one ", "TMF637": {"Apikey": "two"}, "tmf638": {}}"#;
        assert_eq!(read(json, Api::Orders).unwrap(), ["x-api-key=one"]);
        assert_eq!(read(json, Api::Products).unwrap(), ["apikey=two"]);
        assert_eq!(read(json, Api::Services).unwrap(), [""; 0]);
    }

    #[test]
    fn a_secret_that_is_not_headers_is_refused_without_being_quoted() {
        for (json, problem) in [
            ("s3cret", "JSON object"),
            (r#""s3cret""#, "JSON object"),
            (r#"{"X-Key": ["s3cret"]}"#, "JSON object"),
            (r#"{"TMF622": "s3cret"}"#, "under an API's name"),
            (r#"{"s3cret key": "X-Key"}"#, "no header can have"),
            (r#"{"X-Key": "s3cret\r\nHost: elsewhere"}"#, "one line"),
            (r#"{"X-Key": " "}"#, "empty"),
            (r#"{"X-Atf-User": "s3cret"}"#, "sets itself"),
        ] {
            let found = read(json, Api::Orders).unwrap_err();
            assert!(
                found.contains(problem) && !found.contains("s3cret"),
                "{json}: {found}"
            );
        }
    }
}
