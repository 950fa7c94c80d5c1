//! The AWS SDK's requests, sent through `reqwest`. The SDK's default client would be a second HTTP
//! stack in every binary, and parses the system's root certificates at each start.

use crate::https::{self, BuildError};
use aws_smithy_runtime_api::client::http::{
    HttpClient, HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpConnector,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponents;
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct AwsHttp {
    client: reqwest::Client,
    /// For a whole request, where one of the SDK's credential providers sets it.
    timeout: Option<Duration>,
}

impl AwsHttp {
    /// It trusts the compiled-in authorities, and these.
    pub fn trusting(ca_pem: Option<&str>) -> Result<Self, BuildError> {
        https::build(ca_pem, None).map(Self::over)
    }

    /// For a person's machine, whose own authorities may vouch for a proxy. A bare container has none.
    pub fn for_command() -> Result<Self, BuildError> {
        let client = https::builder()
            .read_timeout(Duration::from_secs(60))
            .build();
        client.map(Self::over).or_else(|_| Self::trusting(None))
    }

    fn over(client: reqwest::Client) -> Self {
        let timeout = None;
        Self { client, timeout }
    }

    async fn send(self, request: HttpRequest) -> Result<HttpResponse, ConnectorError> {
        let request = request
            .try_into_http1x()
            .map_err(|error| ConnectorError::user(error.into()))?;
        // No operation that we use streams its body.
        let request = request.map(|body| body.bytes().unwrap_or_default().to_vec());
        let io = |error: reqwest::Error| ConnectorError::io(error.into());
        let mut request = reqwest::Request::try_from(request).map_err(io)?;
        *request.timeout_mut() = self.timeout;
        let reply = self.client.execute(request).await.map_err(io)?;
        let (status, headers) = (reply.status(), reply.headers().clone());
        let mut response =
            HttpResponse::new(status.into(), reply.bytes().await.map_err(io)?.into());
        *response.headers_mut() = headers
            .try_into()
            .map_err(|error| ConnectorError::other(Box::new(error), None))?;
        Ok(response)
    }
}

impl HttpConnector for AwsHttp {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        HttpConnectorFuture::new(self.clone().send(request))
    }
}

impl HttpClient for AwsHttp {
    fn http_connector(
        &self,
        settings: &HttpConnectorSettings,
        _: &RuntimeComponents,
    ) -> SharedHttpConnector {
        SharedHttpConnector::new(Self {
            client: self.client.clone(),
            timeout: settings.read_timeout(),
        })
    }
}
