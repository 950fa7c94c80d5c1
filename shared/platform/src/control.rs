//! Reading the control table and the breakers: one request, a few seconds old at most.

pub use crate::lock::locked;
pub use crate::snapshot::{
    Applied, Breaker, Flip, GrantKeys, KeySetUrls, Snapshot, Switch, Switches,
};

use crate::store::{Key, Stored, Throttled, fault, key_attributes, stored_from};
use crate::{Platform, Table};
use atf_domain::{Api, Failure};
use aws_sdk_dynamodb::types::KeysAndAttributes;
use futures::future::BoxFuture;
use serde::de::DeserializeOwned;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use strum::IntoEnumIterator;

impl Platform {
    /// The last snapshot, however old. Good for wording a refusal, never for a decision.
    pub(crate) fn last_snapshot(&self) -> Option<Arc<Snapshot>> {
        locked(&self.snapshot).clone()
    }

    /// The configuration, switches and breakers, no older than the configuration allows.
    pub async fn snapshot(&self) -> Result<Arc<Snapshot>, Failure> {
        if let Some(last) = self.last_snapshot() {
            let life = Duration::from_secs(last.config.operations.refresh_seconds.into());
            if last.read_at.elapsed() < life {
                return Ok(last);
            }
        }
        self.fresh_snapshot().await
    }

    /// The same, read at this moment.
    pub fn fresh_snapshot(&self) -> BoxFuture<'_, Result<Arc<Snapshot>, Failure>> {
        Box::pin(self.read_snapshot())
    }

    async fn read_snapshot(&self) -> Result<Arc<Snapshot>, Failure> {
        let (last, read_at) = (self.last_snapshot(), Instant::now());
        let decisions = vec![Applied::key(), Switches::key(), GrantKeys::key()];
        let breakers = Api::iter().map(Breaker::key).collect();
        let items = read(self, decisions, Some(breakers)).await?;
        let stored = items
            .iter()
            .find(|item| item.key == Applied::key())
            .ok_or_else(|| {
                Failure::unavailable("The service is not configured yet. Tell its operator.", 60)
                    .because("no configuration is applied; run `atf config apply`")
            })?;
        let (config, config_number, key_set_urls) = match last {
            Some(last) if last.stored_version == stored.version => (
                last.config.clone(),
                last.config_number,
                last.key_set_urls.clone(),
            ),
            _ => stored
                .parse()
                .map(Applied::upgraded)
                .map(|applied| (applied.config, applied.number, applied.key_set_urls))?,
        };
        let breakers = Api::iter().map(|api| Ok((api, part(&items, &Breaker::key(api))?)));
        let snapshot = Arc::new(Snapshot {
            config,
            config_number,
            key_set_urls,
            switches: part(&items, &Switches::key())?,
            grant_keys: part(&items, &GrantKeys::key())?,
            breakers: Mutex::new(breakers.collect::<Result<_, Failure>>()?),
            stored_version: stored.version,
            read_at,
        });
        *locked(&self.snapshot) = Some(snapshot.clone());
        Ok(snapshot)
    }

    /// Those that are published at this moment. Anybody may ask, so nothing else is read.
    pub async fn grant_keys(&self) -> Result<GrantKeys, Failure> {
        let items = Box::pin(read(self, vec![GrantKeys::key()], None)).await?;
        part(&items, &GrantKeys::key())
    }
}

fn part<T: DeserializeOwned + Default>(items: &[Stored], key: &Key) -> Result<T, Failure> {
    items
        .iter()
        .find(|item| item.key == *key)
        .map_or_else(|| Ok(T::default()), Stored::parse)
}

async fn read(
    platform: &Platform,
    decisions: Vec<Key>,
    breakers: Option<Vec<Key>>,
) -> Result<Vec<Stored>, Failure> {
    let wanted = |keys: Vec<Key>| {
        let keys = keys.iter().map(key_attributes).collect();
        KeysAndAttributes::builder()
            .set_keys(Some(keys))
            .consistent_read(true)
            .build()
    };
    let control = platform.wired(&Table::Control.variable())?;
    let mut batch = platform
        .dynamo
        .batch_get_item()
        .request_items(control, wanted(decisions).map_err(Failure::bug)?);
    let admission = platform.wired(&Table::Admission.variable()).ok();
    if let Some((admission, breakers)) = admission.zip(breakers) {
        batch = batch.request_items(admission, wanted(breakers).map_err(Failure::bug)?);
    }
    let reply = batch.send().await.map_err(fault)?;
    // A switch that was left unread must not pass for one that is on.
    if reply
        .unprocessed_keys()
        .is_some_and(|keys| keys.contains_key(control))
    {
        return Err(Failure::fault(Throttled(
            "the control table was left unread".into(),
        )));
    }
    reply
        .responses
        .unwrap_or_default()
        .into_values()
        .flatten()
        .map(stored_from)
        .collect()
}
