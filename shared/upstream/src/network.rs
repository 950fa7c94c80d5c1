//! All that a session needs from outside the process. The crash simulation stands in here, and so
//! runs everything above: paging, the readers, and the judging of a POST.

use crate::advice;
use crate::credentials::{Authority, Credentials};
use crate::token::Tokens;
use async_trait::async_trait;
use atf_domain::{Api, Failure, Id, config::Config};
use atf_platform::store::Store;
use atf_platform::{Platform, Snapshot, Table, clock, https};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use serde_json::Value;
use std::sync::Arc;
use std::time::Duration;

const MAX_REPLY_BYTES: usize = 8 * 1024 * 1024;

pub struct Request<'a> {
    pub api: Api,
    pub method: Method,
    /// Below the API's URL.
    pub path: &'a str,
    pub query: &'a [(&'a str, String)],
    pub body: Option<&'a Value>,
    pub headers: Vec<(&'static str, String)>,
    pub credentials: &'a Credentials,
    pub timeout: Duration,
}

#[derive(Default)]
pub struct Reply {
    pub status: u16,
    pub body: Vec<u8>,
    /// The last segment of `Location`. The URL itself is never followed.
    pub location: Option<Id>,
    pub retry_after: Option<Duration>,
    /// `X-Total-Count`.
    pub total: Option<usize>,
}

pub enum Fault {
    /// No connection was made, so the request provably never left.
    Connect(String),
    Timeout,
    Broken(String),
    TooLarge,
}

pub type Outcome = Result<Reply, Fault>;

#[async_trait(?Send)]
pub trait Network {
    /// What to present to an API for these scopes, other than `refused`.
    async fn credentials(
        &self,
        config: &Config,
        wanted: (Api, &str),
        authority: &Authority,
        refused: Option<&Credentials>,
    ) -> Result<Credentials, Failure>;

    /// A `Failure` means that nothing was sent.
    async fn send(&self, config: &Config, request: Request<'_>) -> Result<Outcome, Failure>;

    /// The configuration and the switches as they are at this moment.
    async fn snapshot(&self) -> Result<Arc<Snapshot>, Failure>;

    /// Where breakers and bulkheads are kept.
    fn admission_table(&self) -> Result<Box<dyn Store>, Failure>;
}

pub(crate) struct Https {
    pub platform: &'static Platform,
    pub tokens: Tokens,
}

#[async_trait(?Send)]
impl Network for Https {
    async fn credentials(
        &self,
        config: &Config,
        wanted: (Api, &str),
        authority: &Authority,
        refused: Option<&Credentials>,
    ) -> Result<Credentials, Failure> {
        let sources = (self.platform, &self.tokens);
        Credentials::obtain(sources, config, wanted, authority, refused).await
    }

    async fn send(&self, config: &Config, request: Request<'_>) -> Result<Outcome, Failure> {
        let base = config.apis.get(request.api).url.as_ref();
        let url = format!(
            "{}{}",
            base.unwrap_or(&config.gateway.url).as_str(),
            request.path
        );
        let identity = request.credentials.identity.as_ref();
        let client = https::Tls { config, identity }.client()?;
        let builder = client.request(request.method.clone(), url);
        let builder = match request.body {
            Some(body) => builder.json(body),
            None => builder.query(request.query),
        };
        let builder = builder.headers(headers(config, &request)?);
        let outcome = receive(builder.timeout(request.timeout)).await;
        if advice::may_refuse_credentials(&outcome) {
            request.credentials.forget(self.platform).await;
        }
        Ok(outcome)
    }

    async fn snapshot(&self) -> Result<Arc<Snapshot>, Failure> {
        self.platform.fresh_snapshot().await
    }

    fn admission_table(&self) -> Result<Box<dyn Store>, Failure> {
        Ok(Box::new(self.platform.table(Table::Admission)?))
    }
}

/// A later header replaces an earlier one of the same name.
fn headers(config: &Config, request: &Request) -> Result<HeaderMap, Failure> {
    let fixed = [
        &config.gateway.headers,
        &config.apis.get(request.api).headers,
    ];
    let fixed = (fixed.into_iter().flatten()).map(|(name, value)| (name.as_str(), value.clone()));
    let all = [("accept", "application/json".to_owned())]
        .into_iter()
        .chain(fixed);
    let all = all.chain(request.credentials.to_headers());
    let mut headers = HeaderMap::new();
    for (name, value) in all.chain(request.headers.iter().cloned()) {
        let header = HeaderName::try_from(name)
            .ok()
            .zip(HeaderValue::try_from(value).ok());
        let (name, value) =
            header.ok_or_else(|| Failure::fault(format!("the header {name} cannot be sent")))?;
        headers.insert(name, value);
    }
    Ok(headers)
}

async fn receive(request: reqwest::RequestBuilder) -> Outcome {
    let fault = |error: reqwest::Error| match (error.is_connect(), error.is_timeout()) {
        (true, _) => Fault::Connect(https::describe(&error)),
        (false, true) => Fault::Timeout,
        (false, false) => Fault::Broken(https::describe(&error)),
    };
    let response = request.send().await.map_err(fault)?;
    let status = response.status().as_u16();
    let header = |name| response.headers().get(name)?.to_str().ok();
    let retry_after = header("retry-after").and_then(retry_after);
    let location = header("location").and_then(|url| url.rsplit('/').next()?.parse().ok());
    let total = header("x-total-count").and_then(|count| count.trim().parse().ok());
    match https::read(response, MAX_REPLY_BYTES).await {
        Ok(body) => Ok(Reply {
            status,
            body,
            location,
            retry_after,
            total,
        }),
        Err(https::ReadError::TooLarge(_)) => Err(Fault::TooLarge),
        Err(https::ReadError::Transport(error)) => Err(fault(error)),
    }
}

/// Seconds, or an HTTP date.
fn retry_after(advice: &str) -> Option<Duration> {
    advice
        .trim()
        .parse()
        .map(Duration::from_secs)
        .ok()
        .or_else(|| {
            let until = chrono::DateTime::parse_from_rfc2822(advice).ok()?;
            (until.to_utc() - clock::now()).to_std().ok()
        })
}
