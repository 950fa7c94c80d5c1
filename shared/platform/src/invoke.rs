//! One function calling another.

use crate::gateway_event::to_event;
use crate::{Platform, Request, Response, ResponseExt, Trace};
use atf_domain::Failure;
use aws_sdk_lambda::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_lambda::{Client, config::Builder, operation::invoke::InvokeError};
use aws_types::sdk_config::{RetryConfig, TimeoutConfig};
use futures::future::BoxFuture;
use serde::Deserialize;
use std::error::Error;

/// The server errors with which Lambda says that it could not start a function.
const NOT_STARTED: [&str; 15] = [
    "EC2AccessDeniedException",
    "EC2ThrottledException",
    "EC2UnexpectedException",
    "ENILimitReachedException",
    "ENINotReadyException",
    "InvalidRuntimeException",
    "InvalidSecurityGroupIDException",
    "InvalidSubnetIDException",
    "InvalidZipFileException",
    "KMSAccessDeniedException",
    "KMSDisabledException",
    "KMSInvalidStateException",
    "KMSNotFoundException",
    "ResourceNotReadyException",
    "SubnetIPAddressLimitReachedException",
];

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
    pub fn invoke<'a>(
        &'a self,
        function: &'a str,
        request: &'a Request,
        trace: &'a Trace,
    ) -> BoxFuture<'a, Result<Response, Failure>> {
        Box::pin(self.invoke_once(function, request, trace))
    }

    async fn invoke_once(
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
        let sent = invoke.send().await;
        let reply = sent.map_err(|error| match never_ran(&error) {
            true => NotSent::because(error),
            false => Failure::fault(error),
        })?;
        if let Some(error) = reply.function_error {
            return Err(Failure::fault(format!("{function} failed: {error}")));
        }
        let reply: Reply = serde_json::from_slice(reply.payload.unwrap_or_default().as_ref())
            .map_err(|_| Failure::fault(format!("{function} gave no HTTP reply")))?;
        Ok(Response::new(reply.body.into()).with_status(reply.status_code))
    }
}

/// Lambda answers 200 once a function has run, however that ended. Its one client error that does
/// not rule a run out is about a file system.
fn never_ran(error: &SdkError<InvokeError>) -> bool {
    let Some(response) = error.raw_response() else {
        let mut causes = std::iter::successors(error.source(), |&it| it.source());
        return causes.any(|it| it.downcast_ref().is_some_and(reqwest::Error::is_connect));
    };
    let code = error.code().unwrap_or_default();
    NOT_STARTED.contains(&code) || (response.status().is_client_error() && code != "EFSIOException")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{RequestExt, aws::AwsHttp};
    use aws_sdk_lambda::config::{BehaviorVersion, Credentials, Region, SharedCredentialsProvider};
    use aws_types::SdkConfig;
    use std::io::{Read, Write};
    use std::net::TcpListener;
    use std::time::Duration;

    /// Whether an invocation counts as not sent, if Lambda gives this reply or cannot be reached.
    async fn is_not_sent(reply: Option<String>) -> bool {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let keys = Credentials::new("test", "test", None, None, "tests");
        let sdk = SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::new("us-east-1"))
            .endpoint_url(format!("http://{}", listener.local_addr().unwrap()))
            .credentials_provider(SharedCredentialsProvider::new(keys))
            .http_client(AwsHttp::trusting(None).unwrap());
        match reply {
            None => drop(listener),
            Some(reply) => drop(std::thread::spawn(move || {
                let (mut stream, _) = listener.accept().unwrap();
                let mut request = Vec::new();
                while !request.ends_with(b"false}") {
                    let mut byte = [0];
                    stream.read_exact(&mut byte).unwrap();
                    request.extend(byte);
                }
                stream.write_all(reply.as_bytes()).unwrap();
            })),
        }
        let (request, trace) = (
            Request::to("POST /", &()),
            Trace::new(Duration::from_secs(5)),
        );
        let platform = Platform::new(sdk.build(), Default::default());
        NotSent::is_cause_of(&platform.invoke("f", &request, &trace).await.unwrap_err())
    }

    #[tokio::test]
    async fn only_an_invocation_that_lambda_never_started_counts_as_not_sent() {
        for (status, code, expected) in [
            (429, "TooManyRequestsException", true),
            (502, "ResourceNotReadyException", true),
            (502, "ENILimitReachedException", true),
            (404, "ResourceNotFoundException", true),
            (410, "EFSIOException", false),
            (500, "ServiceException", false),
            (502, "SomethingNew", false),
        ] {
            let head = format!("HTTP/1.1 {status} \r\nx-amzn-errortype: {code}\r\n");
            let reply = format!("{head}content-length: 2\r\n\r\n{{}}");
            assert_eq!(is_not_sent(Some(reply)).await, expected, "{code}");
        }
        assert!(is_not_sent(None).await);
        assert!(!is_not_sent(Some(String::new())).await);
    }
}
