//! One admitted call of a tool.

use atf_admission::Admitted;
use atf_domain::Failure;
use atf_platform::{Platform, RequestExt, ResponseExt};
use atf_registry::Tool;
use atf_registry::intake::{INTAKE_ROUTE, Proposal};
use atf_upstream::Session;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

/// What a handler works with.
pub struct Call<'a> {
    pub(crate) platform: &'static Platform,
    pub admitted: &'a Admitted,
    pub upstream: Session<'a>,
}

impl Call<'_> {
    /// Has draft intake store a request of the kind that this tool proposes. It gives the draft
    /// that the same call made before, if there is one. With no content, it only looks for that.
    pub async fn propose<T: Tool<Output: DeserializeOwned>>(
        &self,
        fingerprint: &str,
        content: Value,
    ) -> Result<Option<T::Output>, Failure> {
        self.hand_to_intake::<T>(fingerprint, content, false).await
    }

    /// The same for a request that is to go without a person.
    pub async fn propose_automatic<T: Tool<Output: DeserializeOwned>>(
        &self,
        fingerprint: &str,
        content: Value,
    ) -> Result<Option<T::Output>, Failure> {
        self.hand_to_intake::<T>(fingerprint, content, true).await
    }

    async fn hand_to_intake<T: Tool<Output: DeserializeOwned>>(
        &self,
        fingerprint: &str,
        content: Value,
        automatic: bool,
    ) -> Result<Option<T::Output>, Failure> {
        let proposal = Proposal {
            tool: T::SPEC.name.into(),
            fingerprint: fingerprint.into(),
            automatic,
            content: content.as_object().cloned().unwrap_or_default(),
        };
        let draft: Value = self.ask("draft-intake", INTAKE_ROUTE, &proposal).await?;
        self.admitted
            .trace()
            .note("requestId", draft.get("requestId"));
        serde_json::from_value(draft).map_err(Failure::bug)
    }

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
