//! Secrets Manager. A client's secret is cached for five minutes, and a signing key not at all.

pub use crate::crypto::SecretValue;

use crate::Platform;
use crate::crypto::KeyRing;
use atf_domain::config::{Auth, Config};
use atf_domain::{Api, Failure};
use futures::future::BoxFuture;
use std::time::{Duration, Instant};
use strum::IntoEnumIterator;

const CACHE: Duration = Duration::from_secs(300);

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    strum::Display,
    strum::EnumIter,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[strum(serialize_all = "snake_case")]
pub enum Secret {
    TokenExchange,
    UpstreamRead,
    Ordering,
    PaymentWrite,
    Ticketing,
    OidcClient,
    GatewayHeaders,
    GatewayIdentity,
    CookieKey,
    ApprovalKey,
    ReadGrantKey,
    RefundGrantKey,
    ActionGrantKey,
}

impl Secret {
    /// The ones that an operator supplies. The stack generates the rest.
    pub const SUPPLIED: [Self; 8] = [
        Self::TokenExchange,
        Self::UpstreamRead,
        Self::Ordering,
        Self::PaymentWrite,
        Self::Ticketing,
        Self::OidcClient,
        Self::GatewayHeaders,
        Self::GatewayIdentity,
    ];

    /// Whether anything reads it under this configuration.
    pub fn is_used(self, config: &Config) -> bool {
        let proves_a_client = |api| config.apis.has(api) && config.apis.get(api).auth != Auth::None;
        match self {
            Self::TokenExchange | Self::UpstreamRead => Api::iter().any(proves_a_client),
            Self::Ordering => proves_a_client(Api::Orders) || proves_a_client(Api::Appointments),
            Self::PaymentWrite => proves_a_client(Api::Payments),
            Self::Ticketing => {
                proves_a_client(Api::Tickets) && config.gateway.clients.ticketing.is_some()
            }
            Self::GatewayHeaders => config.gateway.secret_headers,
            Self::GatewayIdentity => config.gateway.client_certificate,
            _ => true,
        }
    }

    pub fn variable(self) -> String {
        format!("ATF_SECRET_{}", self.to_string().to_uppercase())
    }
}

impl Platform {
    pub async fn secret(&self, secret: Secret) -> Result<SecretValue, Failure> {
        let mut values = self.secrets.lock().await;
        let name: &str = secret.into();
        if let Some((_, value)) = values.get(name).filter(|(at, _)| at.elapsed() < CACHE) {
            return Ok(value.clone());
        }
        let value = self.current_version(secret).await?;
        values.insert(name, (Instant::now(), value.clone()));
        Ok(value)
    }

    /// As it is at this moment. A cached ring would go on trusting a withdrawn key, and signing
    /// with one that others no longer trust. The current key is read first, so that a rotation
    /// between the two reads loses neither key that is still valid and has signed.
    pub async fn key_ring(&self, secret: Secret) -> Result<KeyRing, Failure> {
        Ok(KeyRing {
            current: self.current_version(secret).await?,
            previous: self.secret_version(secret, "AWSPREVIOUS").await?,
        })
    }

    /// Reads a secret ahead of its first use, if this function has it.
    pub async fn preload(&self, secret: Secret) {
        if self.wired(&secret.variable()).is_ok() {
            self.secret(secret).await.ok();
        }
    }

    /// The secret, if the configuration uses it.
    pub async fn secret_in_use(
        &self,
        config: &Config,
        secret: Secret,
    ) -> Result<Option<SecretValue>, Failure> {
        match secret.is_used(config) {
            true => self.secret(secret).await.map(Some),
            false => Ok(None),
        }
    }

    /// Makes the next read go to Secrets Manager: the secret may have been rotated.
    pub async fn forget_secret(&self, secret: Secret) {
        self.secrets.lock().await.remove(<&str>::from(secret));
    }

    async fn current_version(&self, secret: Secret) -> Result<SecretValue, Failure> {
        let value = self.secret_version(secret, "AWSCURRENT").await?;
        value.ok_or_else(|| {
            Failure::fault(format!(
                "the secret is not set; run `atf secret set {secret}`"
            ))
        })
    }

    fn secret_version(
        &self,
        secret: Secret,
        stage: &'static str,
    ) -> BoxFuture<'_, Result<Option<SecretValue>, Failure>> {
        Box::pin(async move {
            let read = self
                .secrets_manager
                .get_or_init(|| aws_sdk_secretsmanager::Client::new(&self.sdk))
                .get_secret_value()
                .secret_id(self.wired(&secret.variable())?)
                .version_stage(stage);
            match read
                .send()
                .await
                .map_err(|error| error.into_service_error())
            {
                Ok(found) => Ok(found.secret_string().map(SecretValue::from)),
                Err(error) if error.is_resource_not_found_exception() => Ok(None),
                Err(error) => Err(Failure::fault(error)),
            }
        })
    }
}
