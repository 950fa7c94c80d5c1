//! The AWS SDK's configuration in a function. `aws-config` would link every way of finding
//! credentials, and look through files at each start. On Lambda it is all in the environment.

mod http;

pub use http::AwsHttp;

use crate::https::BuildError;
use aws_sdk_dynamodb::config::{BehaviorVersion, Credentials, IdentityCache, Region};
use aws_types::origin::Origin;
use aws_types::sdk_config::{
    RetryConfig, SdkConfig, SharedCredentialsProvider, StalledStreamProtectionConfig, TimeoutConfig,
};
use aws_types::service_config::{LoadServiceConfig, ServiceConfigKey};
use std::time::Duration;

pub fn from_environment() -> Result<SdkConfig, BuildError> {
    configured_by(Variables(|name| std::env::var(name).ok()))
}

fn configured_by(variables: Variables) -> Result<SdkConfig, BuildError> {
    let required = |name| variables.get(name).ok_or(format!("{name} is not set"));
    let is_on = |name| (variables.get(name)).is_some_and(|it| it.eq_ignore_ascii_case("true"));
    let credentials = Credentials::new(
        required("AWS_ACCESS_KEY_ID")?,
        required("AWS_SECRET_ACCESS_KEY")?,
        variables.get("AWS_SESSION_TOKEN"),
        None,
        "environment",
    );
    let read = |path| std::fs::read_to_string(path).map_err(|it| format!("AWS_CA_BUNDLE: {it}"));
    let authorities = variables.get("AWS_CA_BUNDLE").map(read).transpose()?;
    // A stalled AWS call must fail while there is still time to answer and to audit.
    let timeouts = TimeoutConfig::builder()
        .operation_attempt_timeout(Duration::from_secs(4))
        .operation_timeout(Duration::from_secs(8));
    let mut sdk = SdkConfig::builder()
        .behavior_version(BehaviorVersion::latest())
        .region(Region::new(required("AWS_REGION")?))
        .use_fips(is_on("AWS_USE_FIPS_ENDPOINT"))
        .use_dual_stack(is_on("AWS_USE_DUALSTACK_ENDPOINT"))
        .credentials_provider(SharedCredentialsProvider::new(credentials))
        .identity_cache(IdentityCache::no_cache())
        .http_client(AwsHttp::trusting(authorities.as_deref())?)
        .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
        .timeout_config(timeouts.build())
        .retry_config(RetryConfig::standard().with_initial_backoff(Duration::from_millis(50)))
        .service_config(variables);
    // Without this, DynamoDB's client would choose its own number of attempts.
    sdk.insert_origin("retry_config", Origin::shared_config());
    Ok(sdk.build())
}

#[derive(Clone, Copy, Debug)]
struct Variables(fn(&str) -> Option<String>);

impl Variables {
    fn get(self, name: &str) -> Option<String> {
        self.0(name).filter(|value| !value.trim().is_empty())
    }
}

/// A service's own variable, such as `AWS_ENDPOINT_URL_SECRETS_MANAGER`, and then the general one.
impl LoadServiceConfig for Variables {
    fn load_config(&self, key: ServiceConfigKey<'_>) -> Option<String> {
        let service = key.service_id().to_uppercase().replace(' ', "_");
        (self.get(&format!("{}_{service}", key.env()))).or_else(|| self.get(key.env()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn usual(name: &str) -> Option<String> {
        let value = match name {
            "AWS_ACCESS_KEY_ID" | "AWS_SECRET_ACCESS_KEY" => "test",
            "AWS_REGION" => "eu-west-1",
            "AWS_ENDPOINT_URL" => "http://127.0.0.1:1",
            "AWS_ENDPOINT_URL_SECRETS_MANAGER" => "http://127.0.0.1:2",
            "AWS_ENDPOINT_URL_SFN" => " ",
            _ => return None,
        };
        Some(value.into())
    }

    #[test]
    fn a_services_own_endpoint_comes_before_the_general_one() {
        let sdk = configured_by(Variables(usual)).unwrap();
        for (service, port) in [("Secrets Manager", 2), ("DynamoDB", 1), ("SFN", 1)] {
            let key = ServiceConfigKey::builder().service_id(service);
            let key = key.env("AWS_ENDPOINT_URL").profile("").build().unwrap();
            let endpoint = sdk.service_config().unwrap().load_config(key);
            assert_eq!(endpoint, Some(format!("http://127.0.0.1:{port}")));
        }
    }

    #[test]
    fn a_missing_variable_or_file_stops_the_start_and_is_named() {
        let error = |variables| configured_by(Variables(variables)).unwrap_err().to_string();
        let without_region = error(|name| usual(name).filter(|_| name != "AWS_REGION"));
        assert_eq!(without_region, "AWS_REGION is not set");
        assert!(error(|name| usual(name).or(Some("/no/file".into()))).starts_with("AWS_CA_BUNDLE"));
    }
}
