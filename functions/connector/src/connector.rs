//! What the connector keeps between calls.

use atf_admission::Admission;
use atf_domain::Failure;
use atf_engine::Repository;
use atf_platform::Platform;
use atf_proposals::{question, refund};
use atf_upstream::Upstream;

pub(crate) struct Connector {
    pub platform: &'static Platform,
    pub admission: Admission,
    pub upstream: Upstream,
    pub tasks: Repository,
}

impl Connector {
    pub async fn new(platform: &'static Platform) -> Result<Self, Failure> {
        Ok(Self {
            platform,
            admission: Admission::warmed(platform).await,
            upstream: Upstream::new(platform),
            tasks: Repository::open(platform, [refund::READER, question::READER].into_iter())?,
        })
    }
}
