//! What a step reaches beside its table and the operator's APIs. Its role decides how much of it.

use async_trait::async_trait;
use atf_domain::Failure;
use atf_domain::config::{Config, Route};
use atf_platform::control::GrantKeys;
use atf_platform::crypto::KeyRing;
use atf_platform::events::Events;
use atf_platform::message::MAX_REQUEST_BYTES;
use atf_platform::secrets::Secret;
use atf_platform::store::{Claimed, Store};
use atf_platform::{Platform, Request, RequestExt, Table, Trace, https};
use serde_json::Value;
use std::sync::Arc;
use std::time::Duration;

/// The route in the event that a Lambda executor receives.
pub const EXECUTOR_ROUTE: &str = "POST /messages";

#[async_trait(?Send)]
pub trait Services {
    fn events(&self) -> &dyn Events;

    async fn key_ring(&self, secret: Secret) -> Result<KeyRing, Failure>;

    async fn grant_keys(&self) -> Result<GrantKeys, Failure>;

    fn table(&self, table: Table) -> Result<Arc<dyn Store>, Failure>;

    /// Sends a route's executor one message, and gives the status and the body of its answer.
    async fn call_executor(
        &self,
        claimed: Claimed,
        route: &Route,
        message: &Value,
        call: (&Config, &Trace),
    ) -> Result<(u16, Vec<u8>), Failure>;
}

#[async_trait(?Send)]
impl Services for Platform {
    fn events(&self) -> &dyn Events {
        self
    }

    async fn key_ring(&self, secret: Secret) -> Result<KeyRing, Failure> {
        Platform::key_ring(self, secret).await
    }

    async fn grant_keys(&self) -> Result<GrantKeys, Failure> {
        Platform::grant_keys(self).await
    }

    fn table(&self, table: Table) -> Result<Arc<dyn Store>, Failure> {
        Ok(Arc::new(Platform::table(self, table)?))
    }

    async fn call_executor(
        &self,
        _: Claimed,
        route: &Route,
        message: &Value,
        (config, trace): (&Config, &Trace),
    ) -> Result<(u16, Vec<u8>), Failure> {
        let call = async {
            let Some(url) = &route.url else {
                let function = (route.function.clone()).unwrap_or(self.function("refund-agent"));
                let request = Request::to(EXECUTOR_ROUTE, message);
                let reply = self.invoke(&function, &request, trace).await?;
                return Ok((reply.status().as_u16(), reply.body().to_vec()));
            };
            let mut request = https::client(config)?.post(url.url().clone()).json(message);
            for (name, value) in trace.headers() {
                request = request.header(name, value);
            }
            let sent = request.send().await;
            let reply = sent.map_err(|error| Failure::fault(error.without_url()))?;
            let status = reply.status().as_u16();
            match https::read(reply, MAX_REQUEST_BYTES).await {
                Err(https::ReadError::TooLarge(_)) => Ok((status, Vec::new())),
                body => Ok((
                    status,
                    body.map_err(|error| Failure::fault(error.to_string()))?,
                )),
            }
        };
        let answered = tokio::time::timeout(Duration::from_millis(route.timeout_ms), call).await;
        answered.unwrap_or_else(|_| Err(Failure::fault("no answer in time")))
    }
}
