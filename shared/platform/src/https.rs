//! The one HTTP client. It follows no redirect, uses no proxy and repeats nothing by itself.

use crate::locked;
use atf_domain::{Failure, config::Config};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub type BuildError = Box<dyn std::error::Error + Send + Sync>;

/// The client, and the private certificate authority that it was built to trust.
static CLIENT: Mutex<Option<(Option<String>, reqwest::Client)>> = Mutex::new(None);

pub fn client(config: &Config) -> Result<reqwest::Client, Failure> {
    let ca_pem = &config.gateway.ca_pem;
    let mut cached = locked(&CLIENT);
    match &*cached {
        Some((trusted, client)) if trusted == ca_pem => Ok(client.clone()),
        _ => {
            let client = build(ca_pem.as_deref()).map_err(Failure::fault)?;
            *cached = Some((ca_pem.clone(), client.clone()));
            Ok(client)
        }
    }
}

/// The roots are compiled in: reading the system's costs a cold start several milliseconds.
pub(crate) fn build(ca_pem: Option<&str>) -> Result<reqwest::Client, BuildError> {
    let mut roots = rustls::RootCertStore {
        roots: webpki_roots::TLS_SERVER_ROOTS.to_vec(),
    };
    for certificate in CertificateDer::pem_slice_iter(ca_pem.unwrap_or_default().as_bytes()) {
        roots.add(certificate?)?;
    }
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let tls = rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    let client = reqwest::Client::builder()
        .tls_backend_preconfigured(tls)
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .no_proxy()
        .connect_timeout(Duration::from_secs(3))
        .pool_idle_timeout(Duration::from_secs(20))
        .user_agent(concat!("atf/", env!("CARGO_PKG_VERSION")));
    Ok(client.build()?)
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("the reply is larger than {0} bytes")]
    TooLarge(usize),
    #[error("{}", describe(.0))]
    Transport(#[from] reqwest::Error),
}

/// Reads a body, and gives up as soon as it passes `limit`.
pub async fn read(mut response: reqwest::Response, limit: usize) -> Result<Vec<u8>, ReadError> {
    let stated = response
        .content_length()
        .and_then(|length| usize::try_from(length).ok());
    if stated.is_some_and(|length| length > limit) {
        return Err(ReadError::TooLarge(limit));
    }
    let mut body = Vec::with_capacity(stated.unwrap_or_default());
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Err(ReadError::TooLarge(limit));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// The root cause of a transport error, without the URL, whose query may name a customer.
pub fn describe(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(std::error::Error::source(error), |cause| cause.source());
    causes
        .last()
        .map_or_else(|| "the request failed".into(), ToString::to_string)
}
