//! One function calling another.

use crate::message::to_event;
use crate::{Platform, Request, Response, ResponseExt, Trace};
use atf_domain::Failure;
use aws_config::{retry::RetryConfig, timeout::TimeoutConfig};
use aws_sdk_lambda::{Client, config::Builder};
use serde::Deserialize;
use std::error::Error;

/// All that an operator's own function must answer with.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reply {
    status_code: u16,
    #[serde(default)]
    body: String,
}

/// The source of a failure to send something, where it is certain that nothing arrived.
#[derive(Debug, thiserror::Error)]
#[error("not sent")]
pub struct NotSent(#[source] Box<dyn Error + Send + Sync>);

impl NotSent {
    pub fn because(error: impl Into<Box<dyn Error + Send + Sync>>) -> Failure {
        Failure::fault(Self(error.into()))
    }

    pub fn is_cause_of(failure: &Failure) -> bool {
        failure.source.as_deref().is_some_and(|it| it.is::<Self>())
    }
}

impl Platform {
    /// The name of this stack's function for a binary.
    pub fn function(&self, binary: &str) -> String {
        format!("{}-{binary}", self.stack())
    }

    /// Sends the request once. The caller's own deadline bounds the wait.
    pub async fn invoke(
        &self,
        function: &str,
        request: &Request,
        trace: &Trace,
    ) -> Result<Response, Failure> {
        let client = self.lambda.get_or_init(|| {
            let once = Builder::from(&self.sdk)
                .retry_config(RetryConfig::disabled())
                .timeout_config(TimeoutConfig::disabled());
            Client::from_conf(once.build())
        });
        let event = to_event(request, &trace.headers()).to_string().into_bytes();
        let invoke = client
            .invoke()
            .function_name(function)
            .payload(event.into());
        let reply = Box::pin(invoke.send()).await.map_err(|error| {
            // Lambda answers 200 once a function has run, however that ended.
            match error
                .raw_response()
                .is_some_and(|it| it.status().is_client_error())
            {
                true => NotSent::because(error),
                false => Failure::fault(error),
            }
        })?;
        if let Some(error) = reply.function_error {
            return Err(Failure::fault(format!("{function} failed: {error}")));
        }
        let reply: Reply = serde_json::from_slice(reply.payload.unwrap_or_default().as_ref())
            .map_err(|_| Failure::fault(format!("{function} gave no HTTP reply")))?;
        Ok(Response::new(reply.body.into()).with_status(reply.status_code))
    }
}
