//! The HTTP clients. They follow no redirect, repeat nothing by themselves, and take their proxy
//! from `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY`.

use crate::crypto::SecretValue;
use crate::locked;
use atf_domain::{Failure, config::Config};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub type BuildError = Box<dyn std::error::Error + Send + Sync>;

/// A client with its open connections, and what it was built to trust and to present.
struct Built {
    ca_pem: Option<String>,
    identity: Option<SecretValue>,
    client: reqwest::Client,
}

static ANONYMOUS: Mutex<Option<Built>> = Mutex::new(None);
static IDENTIFIED: Mutex<Option<Built>> = Mutex::new(None);

/// Whom a client trusts, and the key and chain in PEM that it presents.
#[derive(Clone, Copy)]
pub struct Tls<'a> {
    pub config: &'a Config,
    pub identity: Option<&'a SecretValue>,
}

impl Tls<'_> {
    pub fn client(self) -> Result<reqwest::Client, Failure> {
        let (ca_pem, identity) = (&self.config.gateway.ca_pem, self.identity);
        let mut cached = locked(self.cache());
        if let Some(built) = &*cached
            && built.ca_pem == *ca_pem
            && built.identity.as_ref().map(SecretValue::expose) == identity.map(SecretValue::expose)
        {
            return Ok(built.client.clone());
        }
        let key = identity.map(certified_key).transpose();
        let key = key.map_err(|problem| {
            Failure::fault(problem).concerning("the secret `gateway_identity`")
        })?;
        let client = build(ca_pem.as_deref(), key).map_err(Failure::fault)?;
        *cached = Some(Built {
            ca_pem: ca_pem.clone(),
            identity: identity.cloned(),
            client: client.clone(),
        });
        Ok(client)
    }

    /// The status and body of a request that is safe to repeat. A connection may have died while
    /// the function was frozen, and then so have the others: they are all dropped, and the request
    /// is made once more.
    pub async fn fetch(
        self,
        limit: usize,
        request: impl Fn(reqwest::Client) -> Result<reqwest::RequestBuilder, Failure>,
    ) -> Result<Result<(u16, Vec<u8>), ReadError>, Failure> {
        let attempt = async |request: reqwest::RequestBuilder| {
            let response = request.send().await?;
            Ok((response.status().as_u16(), read(response, limit).await?))
        };
        match attempt(request(self.client()?)?).await {
            Err(ReadError::Transport(error)) if !error.is_connect() => {
                *locked(self.cache()) = None;
                Ok(attempt(request(self.client()?)?).await)
            }
            outcome => Ok(outcome),
        }
    }

    fn cache(self) -> &'static Mutex<Option<Built>> {
        self.identity.map_or(&ANONYMOUS, |_| &IDENTIFIED)
    }
}

/// For all but the gateway and its token endpoint. It presents no certificate.
pub fn anonymous(config: &Config) -> Tls<'_> {
    let identity = None;
    Tls { config, identity }
}

/// Reads a private key and its chain. The problem that it gives quotes neither.
pub fn certified_key(pem: &SecretValue) -> Result<CertifiedKey, &'static str> {
    let pem = pem.expose().as_bytes();
    let key =
        PrivateKeyDer::from_pem_slice(pem).map_err(|_| "has no unencrypted PEM private key")?;
    let chain = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
    let chain = chain.ok().filter(|chain| !chain.is_empty());
    let chain = chain.ok_or("has no readable PEM certificate")?;
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    CertifiedKey::from_der(chain, key, &provider).map_err(|error| match error {
        rustls::Error::InconsistentKeys(_) => "has a key that is not its first certificate's",
        _ => "has a key or a certificate that TLS cannot use",
    })
}

/// The roots are compiled in: reading the system's costs a cold start several milliseconds.
pub(crate) fn build(
    ca_pem: Option<&str>,
    identity: Option<CertifiedKey>,
) -> Result<reqwest::Client, BuildError> {
    let mut roots = rustls::RootCertStore {
        roots: webpki_roots::TLS_SERVER_ROOTS.to_vec(),
    };
    for certificate in CertificateDer::pem_slice_iter(ca_pem.unwrap_or_default().as_bytes()) {
        roots.add(certificate?)?;
    }
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let tls = rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots);
    let tls = match identity {
        Some(key) => tls.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
        None => tls.with_no_client_auth(),
    };
    Ok(builder().tls_backend_preconfigured(tls).build()?)
}

pub(crate) fn builder() -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(Duration::from_secs(3))
        .pool_idle_timeout(Duration::from_secs(20))
        .user_agent(concat!("atf/", env!("CARGO_PKG_VERSION")))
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

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    /// Answers the requests that are `true` in turn, and hangs up on the others.
    fn server(answers: &'static [bool]) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            let mut open = None;
            for (number, answers) in answers.iter().enumerate() {
                let mut stream = open.take().unwrap_or_else(|| listener.accept().unwrap().0);
                let mut lines = BufReader::new(&stream).lines();
                lines.find(|line| line.as_ref().unwrap().is_empty());
                if *answers {
                    write!(
                        stream,
                        "HTTP/1.1 200 OK\r\ncontent-length: 1\r\n\r\n{number}"
                    )
                    .unwrap();
                    open = Some(stream);
                }
            }
        });
        url
    }

    #[tokio::test]
    async fn a_fetch_on_a_dead_connection_is_made_once_more_and_only_once() {
        let config = include_str!("../../../infra/config/example.toml");
        let config = atf_domain::config::parse(config).unwrap();
        let url = server(&[true, false, true, false, false, true]);
        let mut bodies = Vec::new();
        for _ in 0..4 {
            let fetched = anonymous(&config)
                .fetch(9, |client| Ok(client.get(&url)))
                .await;
            bodies.push(fetched.unwrap().map_or(b"-".into(), |(_, body)| body));
        }
        assert_eq!(bodies.concat(), b"02-5");
    }
}
