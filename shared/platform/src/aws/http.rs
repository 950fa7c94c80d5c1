//! The AWS SDK's requests, sent through `reqwest`. The SDK's default client would be a second HTTP
//! stack in every binary, and parses the system's root certificates at each start.

use aws_smithy_runtime_api::client::http::{
    HttpClient, HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpConnector,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponents;

#[derive(Clone, Debug)]
pub struct AwsHttp(pub(super) reqwest::Client);

impl AwsHttp {
    /// For a person's machine, whose own root certificates may vouch for a proxy.
    pub fn with_system_roots() -> reqwest::Result<Self> {
        crate::https::builder().build().map(Self)
    }

    async fn send(self, request: HttpRequest) -> Result<HttpResponse, ConnectorError> {
        let request = request
            .try_into_http1x()
            .map_err(|error| ConnectorError::user(error.into()))?;
        // No operation that we use streams its body.
        let request = request.map(|body| body.bytes().unwrap_or_default().to_vec());
        let io = |error: reqwest::Error| ConnectorError::io(error.into());
        let reply = self
            .0
            .execute(request.try_into().map_err(io)?)
            .await
            .map_err(io)?;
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
        _: &HttpConnectorSettings,
        _: &RuntimeComponents,
    ) -> SharedHttpConnector {
        SharedHttpConnector::new(self.clone())
    }
}
