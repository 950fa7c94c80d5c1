//! The executor, as the steps reach it.

use crate::steps::{Outside, Sent};
use async_trait::async_trait;
use atf_domain::Failure;
use atf_domain::config::Route;
use atf_platform::secrets::Secret;
use atf_platform::store::Claimed;
use atf_platform::{
    Platform, Request, RequestExt, Snapshot, Trace, https, message::MAX_REQUEST_BYTES,
};
use atf_proposals::envelope::{EXECUTOR_ROUTE, Message};
use atf_proposals::grant::{Grant, Power};
use std::sync::Arc;
use std::time::Duration;

pub(crate) struct Wire<'a> {
    pub platform: &'static Platform,
    pub snapshot: &'a Arc<Snapshot>,
    pub trace: &'a Trace,
    /// Which grant key signs. Only the steps' role can read the refund key.
    pub power: Power,
}

impl Wire<'_> {
    async fn post(&self, route: &Route, message: &Message) -> Result<(u16, Vec<u8>), String> {
        let Some(url) = &route.url else {
            let function = route
                .function
                .clone()
                .unwrap_or_else(|| self.platform.function("refund-agent"));
            let reply = self
                .platform
                .invoke(&function, &Request::to(EXECUTOR_ROUTE, message), self.trace)
                .await;
            return reply
                .map(|reply| (reply.status().as_u16(), reply.body().to_vec()))
                .map_err(|failure| failure.cause().into());
        };
        let client =
            https::client(&self.snapshot.config).map_err(|failure| failure.cause().to_owned())?;
        let headers = self.trace.headers().into_iter();
        let request = headers.fold(client.post(url.url().clone()), |request, (name, value)| {
            request.header(name, value)
        });
        let reply = request
            .json(message)
            .send()
            .await
            .map_err(|error| https::describe(&error))?;
        let status = reply.status().as_u16();
        match https::read(reply, MAX_REQUEST_BYTES).await {
            Err(https::ReadError::TooLarge(_)) => Ok((status, Vec::new())),
            body => Ok((status, body.map_err(|error| error.to_string())?)),
        }
    }
}

#[async_trait(?Send)]
impl Outside for Wire<'_> {
    async fn sign(&self, grant: &Grant) -> Result<String, Failure> {
        let secret = match self.power {
            Power::Read => Secret::ReadGrantKey,
            Power::Refund => Secret::RefundGrantKey,
        };
        let ring = self.platform.key_ring(secret).await?;
        grant.sign(&ring, self.power, &self.platform.grant_keys().await?)
    }

    async fn send(&self, _: Claimed, route: &Route, message: &Message) -> Sent {
        let timeout = Duration::from_millis(route.timeout_ms);
        let (status, body) = match tokio::time::timeout(timeout, self.post(route, message)).await {
            Ok(Ok(reply)) => reply,
            Ok(Err(cause)) => return Sent::NoAnswer(cause),
            Err(_) => return Sent::NoAnswer("no answer in time".into()),
        };
        match (serde_json::from_slice(&body), status) {
            (_, 401 | 403) => Sent::Denied,
            (Ok(reply), _) => Sent::Answered(Box::new(reply)),
            (Err(_), 408 | 429 | 500..) => Sent::NoAnswer(format!("HTTP {status}")),
            (Err(_), _) => Sent::Garbled,
        }
    }
}
