//! Each issuer's public keys. They come from the configured URL or from OIDC discovery, never from
//! anything that a token says.

use atf_domain::Failure;
use atf_domain::config::{Config, Endpoint, Issuer};
use atf_platform::{clock, control::locked, https};
use futures::future::join;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{DecodingKey, Header};
use lru::LruCache;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// Keys are read again after this long, so that a withdrawn key stops working.
const REFRESH: Duration = Duration::from_secs(600);
/// If the issuer is down, the keys that it last gave serve for this long.
const MAX_AGE: Duration = Duration::from_secs(3600);
/// However many unknown key ids arrive, they cause one fetch in this long.
const COOLDOWN: Duration = Duration::from_secs(30);
/// The pause between attempts while the issuer is down.
const RETRY: Duration = Duration::from_secs(2);
const TIMEOUT: Duration = Duration::from_secs(4);
const MAX_DOCUMENT_BYTES: usize = 512 * 1024;
const MAX_TOKENS: NonZeroUsize = NonZeroUsize::MIN.saturating_add(31);

/// The parts of an OIDC discovery document that the facade uses.
#[derive(Deserialize)]
pub struct Discovery {
    issuer: String,
    pub jwks_uri: Endpoint,
    pub authorization_endpoint: Option<Endpoint>,
    pub token_endpoint: Option<Endpoint>,
}

pub async fn discover(config: &Config, issuer: &str) -> Result<Discovery, Failure> {
    let url = format!(
        "{}/.well-known/openid-configuration",
        issuer.trim_end_matches('/')
    );
    let found: Discovery = document(config, &url).await?;
    if found.issuer != issuer {
        return Err(issuer_is_down(format!(
            "{url} names the issuer {}",
            found.issuer
        )));
    }
    Ok(found)
}

pub struct Key {
    id: Option<String>,
    pub(crate) public: DecodingKey,
}

/// An issuer's signing keys.
pub async fn fetch(config: &Config, issuer: &Issuer) -> Result<Vec<Arc<Key>>, Failure> {
    match &issuer.jwks_url {
        Some(url) => fetch_from(config, url).await,
        None => fetch_from(config, &discover(config, &issuer.issuer).await?.jwks_uri).await,
    }
}

/// A key of a kind that we cannot read does not spoil the rest.
async fn fetch_from(config: &Config, url: &Endpoint) -> Result<Vec<Arc<Key>>, Failure> {
    #[derive(Deserialize)]
    struct Set {
        keys: Vec<Value>,
    }

    let set: Set = document(config, url.url().as_str()).await?;
    let keys = set
        .keys
        .into_iter()
        .filter_map(|key| serde_json::from_value::<Jwk>(key).ok());
    Ok(keys
        .filter(|key| key.common.public_key_use != Some(PublicKeyUse::Encryption))
        .filter_map(|key| {
            let public = DecodingKey::from_jwk(&key).ok()?;
            Some(Arc::new(Key {
                id: key.common.key_id,
                public,
            }))
        })
        .collect())
}

async fn document<T: DeserializeOwned>(config: &Config, url: &str) -> Result<T, Failure> {
    let failed = |cause: String| issuer_is_down(format!("{url}: {cause}"));
    let get = |client: reqwest::Client| Ok(client.get(url).timeout(TIMEOUT));
    let fetched = https::anonymous(config).fetch(MAX_DOCUMENT_BYTES, get);
    match fetched.await?.map_err(|error| failed(error.to_string()))? {
        (200..=299, body) => serde_json::from_slice(&body).map_err(|e| failed(e.to_string())),
        (status, _) => Err(failed(format!("HTTP {status}"))),
    }
}

fn issuer_is_down(cause: String) -> Failure {
    Failure::unavailable(
        "The identity provider cannot be reached. Try again shortly.",
        5,
    )
    .because(cause)
}

#[derive(Default)]
struct Cached {
    keys: Vec<Arc<Key>>,
    fetched: Option<Instant>,
    failed: Option<(Instant, Failure)>,
    /// When an unknown key id last caused a fetch.
    searched: Option<Instant>,
}

impl Cached {
    fn named(&self, id: Option<&str>) -> Vec<Arc<Key>> {
        let fits = |key: &&Arc<Key>| id.is_none() || key.id.is_none() || key.id.as_deref() == id;
        self.keys.iter().filter(fits).cloned().collect()
    }
}

fn within(since: Option<Instant>, span: Duration) -> bool {
    since.is_some_and(|at| at.elapsed() < span)
}

/// By issuer and key URL. Each has its own lock, so two tokens wait for one fetch.
type Sets = HashMap<(String, Option<String>), Arc<tokio::sync::Mutex<Cached>>>;

/// A token whose signature and times were found good.
#[derive(Clone)]
pub(crate) struct Signed {
    pub header: Arc<Header>,
    pub claims: Arc<Value>,
    pub key: Arc<Key>,
}

impl Signed {
    /// Whether it has not expired, and its key is from the issuer's latest set.
    pub fn still_holds(&self, keys: &[Arc<Key>]) -> bool {
        let expiry = self.claims.get("exp").and_then(Value::as_i64);
        expiry.is_some_and(|expiry| clock::now().timestamp() < expiry)
            && keys.iter().any(|key| Arc::ptr_eq(key, &self.key))
    }
}

pub(crate) struct KeySets {
    sets: Mutex<Sets>,
    /// By the token's digest.
    signed: Mutex<LruCache<String, Signed>>,
}

impl Default for KeySets {
    fn default() -> Self {
        Self {
            sets: Mutex::default(),
            signed: Mutex::new(LruCache::new(MAX_TOKENS)),
        }
    }
}

impl KeySets {
    pub(crate) fn signed(&self, digest: &str) -> Option<Signed> {
        locked(&self.signed).get(digest).cloned()
    }

    pub(crate) fn remember(&self, digest: String, signed: Signed) {
        locked(&self.signed).put(digest, signed);
    }

    /// Fetches an issuer's keys ahead of their first use. `stored` is where they were when the
    /// configuration was applied. They are read from there while discovery runs, and kept only if
    /// it still names that address.
    pub(crate) async fn preload(
        &self,
        config: &Config,
        issuer: &Issuer,
        stored: Option<&Endpoint>,
    ) {
        let now = Instant::now();
        if let Some(url) = stored
            && let (Ok(found), Ok(keys)) =
                join(discover(config, &issuer.issuer), fetch_from(config, url)).await
            && found.jwks_uri.url() == url.url()
        {
            let set = self.set_of(issuer);
            let mut cached = set.lock().await;
            (cached.keys, cached.fetched) = (keys, Some(now));
        } else {
            self.find(config, issuer, None).await.ok();
        }
    }

    fn set_of(&self, issuer: &Issuer) -> Arc<tokio::sync::Mutex<Cached>> {
        let source = (
            issuer.issuer.clone(),
            issuer.jwks_url.clone().map(String::from),
        );
        locked(&self.sets).entry(source).or_default().clone()
    }

    /// The keys that could have signed a token with this key id.
    pub(crate) async fn find(
        &self,
        config: &Config,
        issuer: &Issuer,
        id: Option<&str>,
    ) -> Result<Vec<Arc<Key>>, Failure> {
        let set = self.set_of(issuer);
        let mut cached = set.lock().await;

        let stale = !within(cached.fetched, REFRESH);
        let search = cached.named(id).is_empty() && !within(cached.searched, COOLDOWN);
        if (stale || search) && !within(cached.failed.as_ref().map(|(at, _)| *at), RETRY) {
            let now = Instant::now();
            match fetch(config, issuer).await {
                Ok(keys) => (cached.keys, cached.fetched, cached.failed) = (keys, Some(now), None),
                Err(failure) => cached.failed = Some((Instant::now(), failure)),
            }
            if !stale || (cached.failed.is_none() && cached.named(id).is_empty()) {
                cached.searched = Some(now);
            }
        }
        let keys = cached.named(id);
        match &cached.failed {
            // While the issuer is down, an unknown key may be its new one.
            Some((_, failure)) if keys.is_empty() || !within(cached.fetched, MAX_AGE) => {
                Err(failure.clone())
            }
            _ => Ok(keys),
        }
    }
}

#[cfg(test)]
mod tests;
