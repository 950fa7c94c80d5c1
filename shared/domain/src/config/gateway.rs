//! The way to the operator's APIs, and what the facade presents there.

use super::Endpoint;
use crate::text::fold;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gateway {
    pub url: Endpoint,
    /// Needed if any API takes OAuth.
    pub token_url: Option<Endpoint>,
    #[serde(default, deserialize_with = "super::any_case")]
    pub exchange: Exchange,
    #[serde(default, deserialize_with = "super::any_case")]
    pub client_auth: ClientAuth,
    /// The `aud` of a client's signed assertion, in place of the token URL.
    pub assertion_audience: Option<String>,
    /// For a provider that refuses an exchange which names the agent.
    #[serde(default)]
    pub omit_actor_token: bool,
    /// What an RFC 8693 exchange calls the user's token, if not an access token.
    pub subject_token_type: Option<String>,
    /// Sent in an RFC 8693 exchange.
    pub requested_token_type: Option<String>,
    /// Sent as `audience` in token requests.
    pub audience: Option<String>,
    /// Sent as `resource` in token requests.
    pub resource: Option<String>,
    /// Replaces every API's own scopes, such as Entra's `api://tmf/.default`.
    pub scope: Option<String>,
    /// A private certificate authority in PEM, trusted beside the public ones.
    pub ca_pem: Option<String>,
    /// Sent with every TMF request.
    #[serde(default)]
    pub headers: Headers,
    /// Whether those in the secret `gateway_headers` are sent too.
    #[serde(default)]
    pub secret_headers: bool,
    /// Mutual TLS, with the key and chain in the secret `gateway_identity`.
    #[serde(default)]
    pub client_certificate: bool,
    pub clients: Clients,
}

pub type Headers = BTreeMap<String, String>;

/// Whether the facade or HTTP itself sets this header, so that an operator may not.
pub fn is_reserved_header(name: &str) -> bool {
    const RESERVED: &str = "host connection upgrade te expect content-length content-type \
        content-encoding transfer-encoding accept-encoding proxy-authorization x-correlation-id \
        traceparent tracestate x-amzn-trace-id";
    let name = name.to_ascii_lowercase();
    name.starts_with("x-atf-") || RESERVED.split(' ').any(|reserved| reserved == name)
}

/// Whether a header's name says that its value is a credential.
pub(super) fn is_secret_header(name: &str) -> bool {
    const ENDINGS: &str = "authorization cookie key secret password token";
    let name = fold(name);
    ENDINGS.split(' ').any(|ending| name.ends_with(ending))
}

/// How a read for a user gets its token.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exchange {
    #[default]
    Rfc8693,
    OnBehalfOf,
    /// By client credentials. The user and the agent are named in headers.
    None,
}

/// How one of our clients proves itself at a token endpoint.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClientAuth {
    #[default]
    Basic,
    Form,
    /// RFC 7523. The client's secret is then its private key.
    PrivateKeyJwt,
}

/// What an API takes in `Authorization`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Auth {
    #[default]
    Oauth,
    /// The id and the secret of whichever client would have asked for a token.
    Basic,
    None,
}

/// Client ids. Each one's secret has the same name in `atf secret set`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Clients {
    pub token_exchange: String,
    pub upstream_read: String,
    pub ordering: String,
    pub payment_write: String,
    /// Needed if an agent may draft tickets.
    pub ticketing: Option<String>,
}

impl Clients {
    pub(super) fn all(&self) -> impl Iterator<Item = &String> {
        let required = [
            &self.token_exchange,
            &self.upstream_read,
            &self.ordering,
            &self.payment_write,
        ];
        required.into_iter().chain(&self.ticketing)
    }
}
