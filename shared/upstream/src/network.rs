//! All that a session needs from outside the process. The crash simulation stands in here, and so
//! runs everything above: paging, the readers, and the judging of a POST.

use crate::token::{Authority, Tokens};
use async_trait::async_trait;
use atf_domain::{Failure, Id, config::Config};
use atf_platform::secrets::SecretValue;
use atf_platform::store::Store;
use atf_platform::{Platform, Snapshot, Table, clock, https};
use serde_json::Value;
use std::sync::Arc;
use std::time::Duration;

const MAX_REPLY_BYTES: usize = 8 * 1024 * 1024;

/// A POST if it has a body, and otherwise a GET.
pub struct Request<'a> {
    /// Below the gateway's URL.
    pub path: &'a str,
    pub query: &'a [(&'a str, String)],
    pub body: Option<&'a Value>,
    pub headers: Vec<(&'static str, String)>,
    pub token: &'a SecretValue,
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
    /// A token for these scopes, other than `refused`.
    async fn token(
        &self,
        config: &Config,
        authority: &Authority,
        scope: &str,
        refused: Option<&SecretValue>,
    ) -> Result<SecretValue, Failure>;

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
    async fn token(
        &self,
        config: &Config,
        authority: &Authority,
        scope: &str,
        refused: Option<&SecretValue>,
    ) -> Result<SecretValue, Failure> {
        self.tokens
            .get(self.platform, config, authority, scope, refused)
            .await
    }

    async fn send(&self, config: &Config, request: Request<'_>) -> Result<Outcome, Failure> {
        let url = format!("{}{}", config.gateway.url.as_str(), request.path);
        let client = https::client(config)?;
        let mut builder = match request.body {
            Some(body) => client.post(url).json(body),
            None => client.get(url).query(request.query),
        };
        for (name, value) in request.headers {
            builder = builder.header(name, value);
        }
        let builder = builder
            .bearer_auth(request.token.expose())
            .header("accept", "application/json")
            .timeout(request.timeout);
        Ok(receive(builder).await)
    }

    async fn snapshot(&self) -> Result<Arc<Snapshot>, Failure> {
        self.platform.fresh_snapshot().await
    }

    fn admission_table(&self) -> Result<Box<dyn Store>, Failure> {
        Ok(Box::new(self.platform.table(Table::Admission)?))
    }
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
