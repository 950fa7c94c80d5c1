//! Documents that change in a request's own transaction.

use atf_domain::Failure;
use atf_platform::clock::{Clock, jitter};
use atf_platform::store::{self, Key, Store, Write};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::ops::{Deref, DerefMut};
use std::time::Duration;

const MAX_ATTEMPTS: u32 = 24;

/// Which request an idempotency key has made, and from what arguments.
#[derive(Serialize, Deserialize)]
pub struct Receipt {
    pub id: String,
    pub fingerprint: String,
}

/// A document as it was read, to be changed and written back.
pub struct Held<T> {
    key: Key,
    version: u64,
    value: T,
}

impl<T: Default + Serialize + DeserializeOwned> Held<T> {
    pub async fn read(store: &dyn Store, key: Key) -> Result<Self, Failure> {
        let (value, version) = store::load(store, &key).await?;
        Ok(Self {
            key,
            version,
            value: value.unwrap_or_default(),
        })
    }

    pub fn write(&self) -> Result<Write, Failure> {
        Write::put(self.key.clone(), self.version, &self.value)
    }
}

impl<T> Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Held<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

/// Repeats a read-decide-commit `attempt` while it answers `None` for a conflict.
pub async fn until_committed<T>(
    clock: &dyn Clock,
    attempt: impl AsyncFn() -> Result<Option<T>, Failure>,
) -> Result<T, Failure> {
    for round in 0..MAX_ATTEMPTS {
        if let Some(outcome) = attempt().await? {
            return Ok(outcome);
        }
        let wait = jitter(Duration::from_millis(20), round, Duration::from_millis(600));
        clock.sleep(wait).await;
    }
    let message = "Too many changes at once. Try again shortly.";
    Err(Failure::unavailable(message, 2))
}
