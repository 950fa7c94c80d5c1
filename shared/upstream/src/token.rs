//! Tokens for the operator's gateway: exchanged for a caller, or granted to one of our clients.
//! A caller's own token goes to the token endpoint and nowhere else.

use atf_domain::config::{ClientAuth, Config, Exchange};
use atf_domain::{Category, Failure, text::visible_line};
use atf_platform::secrets::{Secret, SecretValue};
use atf_platform::{Platform, control::locked, crypto::key_of, https};
use lru::LruCache;
use serde::Deserialize;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use url::form_urlencoded::byte_serialize;

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_REPLY_BYTES: usize = 128 * 1024;
/// A token is replaced this long before it expires, and after five minutes at the latest.
const EARLY: Duration = Duration::from_secs(45);
const LONGEST: Duration = Duration::from_secs(300);
const MAX_CACHED: NonZeroUsize = NonZeroUsize::new(512).unwrap();
const ACCESS_TOKEN: &str = "urn:ietf:params:oauth:token-type:access_token";

#[derive(Clone)]
pub enum Authority {
    User {
        subject: SecretValue,
        actor: Option<SecretValue>,
    },
    Service(Secret),
}

impl Authority {
    pub(crate) fn is_user(&self) -> bool {
        matches!(self, Self::User { .. })
    }
}

/// What a token endpoint answers.
#[derive(Default, Deserialize)]
pub struct Granted {
    access_token: Option<String>,
    pub id_token: Option<String>,
    expires_in: Option<crate::lenient::Text>,
    error: Option<String>,
}

/// An OAuth client of ours at a token endpoint.
pub struct Client<'a> {
    pub url: &'a str,
    pub id: &'a str,
    pub secret: Secret,
    pub auth: ClientAuth,
}

impl Client<'_> {
    /// Posts a grant. If the endpoint does not know the client, its secret may have been rotated,
    /// so the secret is read again and tried once more.
    pub async fn request(
        &self,
        platform: &Platform,
        config: &Config,
        form: &[(&str, &str)],
    ) -> Result<Granted, Failure> {
        let (mut status, mut reply) = self.post(platform, config, form).await?;
        if status == 401 || reply.error.as_deref() == Some("invalid_client") {
            platform.forget_secret(self.secret).await;
            (status, reply) = self.post(platform, config, form).await?;
        }
        let error = visible_line(reply.error.as_deref().unwrap_or_default(), 60);
        let failure = match (status, error.as_str()) {
            (200, _) => return Ok(reply),
            (429 | 500.., _) => unreachable_endpoint(),
            (_, "invalid_grant" | "invalid_scope" | "access_denied") => Failure::forbidden(
                "The identity provider does not allow this access for this user. Do not retry.",
            ),
            _ => misconfigured(),
        };
        Err(failure.because(format!(
            "the token endpoint told {}: {status} {error}",
            self.id
        )))
    }

    async fn post(
        &self,
        platform: &Platform,
        config: &Config,
        form: &[(&str, &str)],
    ) -> Result<(u16, Granted), Failure> {
        let secret = platform.secret(self.secret).await?;
        let mut request = https::client(config)?.post(self.url).timeout(TIMEOUT);
        let mut form = form.to_vec();
        match self.auth {
            ClientAuth::Form => {
                form.extend([("client_id", self.id), ("client_secret", secret.expose())])
            }
            ClientAuth::Basic => {
                let encoded = |text: &str| byte_serialize(text.as_bytes()).collect::<String>();
                request = request.basic_auth(encoded(self.id), Some(encoded(secret.expose())));
            }
        }
        let failed = |cause| unreachable_endpoint().because(format!("the token endpoint: {cause}"));
        let response = request
            .form(&form)
            .send()
            .await
            .map_err(|e| failed(https::describe(&e)))?;
        let status = response.status().as_u16();
        let body = https::read(response, MAX_REPLY_BYTES)
            .await
            .map_err(|e| failed(e.to_string()))?;
        Ok((status, serde_json::from_slice(&body).unwrap_or_default()))
    }
}

fn unreachable_endpoint() -> Failure {
    Failure::unavailable(
        "The identity provider is not answering. Try again shortly.",
        5,
    )
}

fn misconfigured() -> Failure {
    let message = "The service could not get access to the operator's systems. Tell its operator.";
    Failure::new(Category::UpstreamError, message)
}

/// Each entry has its own lock, so concurrent requests wait for one grant.
type Entry = Arc<tokio::sync::Mutex<Option<(SecretValue, Instant)>>>;

pub(crate) struct Tokens(Mutex<LruCache<String, Entry>>);

impl Default for Tokens {
    fn default() -> Self {
        Self(LruCache::new(MAX_CACHED).into())
    }
}

impl Tokens {
    /// A token for these scopes, other than `refused`.
    pub(crate) async fn get(
        &self,
        platform: &Platform,
        config: &Config,
        authority: &Authority,
        scope: &str,
        refused: Option<&SecretValue>,
    ) -> Result<SecretValue, Failure> {
        let (client, form) = grant(config, authority, scope);
        // The key covers the whole request, the caller's tokens included, so no entry crosses
        // users.
        let values = form.iter().map(|(_, value)| *value);
        let key = key_of(&values.chain([client.url, client.id]).collect::<Vec<_>>());
        let entry = locked(&self.0).get_or_insert(key, Entry::default).clone();
        let mut entry = entry.lock().await;
        if let Some((token, until)) = &*entry
            && Instant::now() < *until
            && refused.is_none_or(|refused| refused.expose() != token.expose())
        {
            return Ok(token.clone());
        }
        let granted = client.request(platform, config, &form).await?;
        let token = granted.access_token.as_deref().map(SecretValue::from);
        let token = token.ok_or_else(|| misconfigured().because("no access token was granted"))?;
        let life = granted
            .expires_in
            .and_then(|seconds| seconds.get()?.parse().ok());
        let life = Duration::from_secs(life.unwrap_or(60))
            .saturating_sub(EARLY)
            .min(LONGEST);
        *entry = Some((token.clone(), Instant::now() + life));
        Ok(token)
    }
}

fn grant<'a>(
    config: &'a Config,
    authority: &'a Authority,
    scope: &'a str,
) -> (Client<'a>, Vec<(&'a str, &'a str)>) {
    let gateway = &config.gateway;
    let (secret, mut form) = match (authority, gateway.exchange) {
        (Authority::Service(secret), _) => (*secret, vec![("grant_type", "client_credentials")]),
        (Authority::User { subject, actor }, Exchange::Rfc8693) => {
            let mut form = vec![
                (
                    "grant_type",
                    "urn:ietf:params:oauth:grant-type:token-exchange",
                ),
                ("subject_token", subject.expose()),
                ("subject_token_type", ACCESS_TOKEN),
            ];
            if let Some(actor) = actor.as_ref().filter(|_| !config.gateway.omit_actor_token) {
                form.extend([
                    ("actor_token", actor.expose()),
                    ("actor_token_type", ACCESS_TOKEN),
                ]);
            }
            (Secret::TokenExchange, form)
        }
        (Authority::User { subject, .. }, Exchange::OnBehalfOf) => {
            let form = vec![
                ("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"),
                ("assertion", subject.expose()),
                ("requested_token_use", "on_behalf_of"),
            ];
            (Secret::TokenExchange, form)
        }
    };
    form.push(("scope", gateway.scope.as_deref().unwrap_or(scope)));
    form.extend(
        gateway
            .audience
            .as_deref()
            .map(|audience| ("audience", audience)),
    );
    form.extend(
        gateway
            .resource
            .as_deref()
            .map(|resource| ("resource", resource)),
    );
    form.retain(|(_, value)| !value.is_empty());

    let id = match secret {
        Secret::TokenExchange => &gateway.clients.token_exchange,
        Secret::Ordering => &gateway.clients.ordering,
        Secret::PaymentWrite => &gateway.clients.payment_write,
        _ => &gateway.clients.upstream_read,
    };
    (
        Client {
            url: gateway.token_url.url().as_str(),
            id,
            secret,
            auth: gateway.client_auth,
        },
        form,
    )
}
