//! What the console keeps between calls.

use atf_admission::Admission;
use atf_domain::Failure;
use atf_engine::Repository;
use atf_platform::store::DynamoStore;
use atf_platform::{Platform, Table};

pub(crate) struct Console {
    pub platform: &'static Platform,
    pub admission: Admission,
    pub requests: Repository,
    /// Holds the sessions that were signed out.
    pub sessions: DynamoStore,
}

impl Console {
    pub fn new(platform: &'static Platform) -> Result<Self, Failure> {
        Ok(Self {
            platform,
            admission: Admission::new(platform),
            requests: Repository::open(platform, atf_proposals::ACTIONS.iter().copied())?,
            sessions: platform.table(Table::Drafts)?,
        })
    }
}
