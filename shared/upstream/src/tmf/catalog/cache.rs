//! The offers that were read lately, kept between calls.

use super::Overview;
use crate::listing::Gap;
use atf_domain::Time;
use atf_platform::control::locked;
use std::sync::{Arc, Mutex};

const MAX_CACHED_OFFERS: usize = 4000;
const MAX_CACHED_CATALOGS: usize = 64;

/// The number of the configuration, and the customer.
type Scope = (u64, Option<String>);

#[derive(Clone)]
pub(super) struct Cached {
    pub scope: Scope,
    pub read_at: Time,
    pub gap: Option<Gap>,
    pub offers: Arc<[Overview]>,
}

#[derive(Default)]
pub(crate) struct Cache(Mutex<Vec<Cached>>);

impl Cache {
    /// Whatever was not read after `oldest` is dropped first.
    pub(super) fn find(&self, scope: &Scope, oldest: Time) -> Option<Cached> {
        let mut cache = locked(&self.0);
        cache.retain(|cached| cached.read_at > oldest);
        cache.iter().find(|cached| cached.scope == *scope).cloned()
    }

    pub(super) fn keep(&self, read: Cached) {
        let mut cache = locked(&self.0);
        let held: usize = cache.iter().map(|cached| cached.offers.len()).sum();
        if held + read.offers.len() > MAX_CACHED_OFFERS || cache.len() >= MAX_CACHED_CATALOGS {
            cache.clear();
        }
        cache.push(read);
    }
}
