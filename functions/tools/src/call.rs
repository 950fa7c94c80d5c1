//! One admitted call of a tool.

use atf_admission::Admitted;
use atf_domain::Failure;
use atf_platform::{Platform, RequestExt, ResponseExt};
use atf_upstream::Session;
use serde::{Serialize, de::DeserializeOwned};

/// What a handler works with.
pub struct Call<'a> {
    pub(crate) platform: &'static Platform,
    pub admitted: &'a Admitted,
    pub upstream: Session<'a>,
}

impl Call<'_> {
    /// Asks another function, which verifies the caller's tokens for itself.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        binary: &str,
        route: &str,
        body: &impl Serialize,
    ) -> Result<T, Failure> {
        let request = self.admitted.request().onward(route, body);
        let function = self.platform.function(binary);
        self.platform
            .invoke(&function, &request, self.admitted.trace())
            .await?
            .result()
    }
}
