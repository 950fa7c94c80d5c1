//! What the operator has decided, and which APIs are failing: one read, a few seconds old at most.

use crate::stack::{Platform, Table, aws_fault};
use crate::store::{ABSENT, Key, Stored, key_attributes, stored_from};
use atf_domain::config::{CHECK_REFUND_ELIGIBILITY, Config, PROCESS_REFUND};
use atf_domain::{Api, Failure, Time};
use aws_sdk_dynamodb::types::KeysAndAttributes;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use strum::IntoEnumIterator;

/// The configuration in force, with its profiles and presets already laid in.
#[derive(Serialize, Deserialize)]
pub struct Applied {
    pub format: u32,
    pub number: u64,
    pub config: Arc<Config>,
}

impl Applied {
    pub const FORMAT: u32 = 2;

    pub fn key() -> Key {
        Key::new("config", "current")
    }

    /// Format 1 stored `idempotent = false` for a route that did not say, and sent its tasks again
    /// unless they were refunds. Such a route keeps that until the file is applied again.
    fn upgraded(mut self) -> Self {
        if self.format == 1 {
            let routes = Arc::make_mut(&mut self.config).connector.routes.iter_mut();
            let shipped = [PROCESS_REFUND, CHECK_REFUND_ELIGIBILITY];
            for (_, route) in routes.filter(|(intent, _)| !shipped.contains(&intent.as_str())) {
                route.idempotent = true;
            }
        }
        self
    }
}

#[derive(Clone, Debug, strum::Display)]
pub enum Switch<'a> {
    #[strum(to_string = "tool {0}")]
    Tool(&'a str),
    #[strum(to_string = "agent {0}")]
    Agent(&'a str),
    #[strum(to_string = "submissions")]
    Submissions,
    #[strum(to_string = "refunds")]
    Refunds,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Flip {
    pub by: String,
    pub at: Time,
    pub reason: Option<String>,
}

/// What is switched off, by the switch's name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Switches {
    pub off: BTreeMap<String, Flip>,
}

impl Switches {
    pub fn key() -> Key {
        Key::new("switches", "current")
    }

    pub fn is_off(&self, switch: &Switch) -> bool {
        self.off.contains_key(&switch.to_string())
    }
}

/// The public halves of the grant keys, as JWKs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GrantKeys {
    pub keys: Vec<serde_json::Value>,
}

impl GrantKeys {
    pub fn key() -> Key {
        Key::new("grant-keys", "current")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Breaker {
    /// Failed calls in a row.
    pub failures: u32,
    /// Digests of the first few customers for whom they were made; once open, of the last probe's.
    #[serde(default)]
    pub customers: Vec<String>,
    pub open_until: Option<Time>,
}

impl Breaker {
    pub fn key(api: Api) -> Key {
        Key::single(format!("breaker#{api}"))
    }
}

pub struct Snapshot {
    pub config: Arc<Config>,
    pub config_number: u64,
    pub switches: Switches,
    pub grant_keys: GrantKeys,
    /// An instance's own findings go here at once, without waiting for the next refresh.
    breakers: Mutex<Vec<(Api, Breaker)>>,
    stored_version: u64,
    read_at: Instant,
}

impl Snapshot {
    /// One that was not read from a stack, with every breaker closed.
    pub fn new(config: Arc<Config>, config_number: u64, switches: Switches) -> Self {
        Self {
            config,
            config_number,
            switches,
            grant_keys: GrantKeys::default(),
            breakers: Mutex::default(),
            stored_version: ABSENT,
            read_at: Instant::now(),
        }
    }

    pub fn breaker(&self, api: Api) -> Breaker {
        let breakers = locked(&self.breakers);
        breakers
            .iter()
            .find(|(of, _)| *of == api)
            .map(|(_, state)| state.clone())
            .unwrap_or_default()
    }

    pub fn set_breaker(&self, api: Api, state: Breaker) {
        let mut breakers = locked(&self.breakers);
        breakers.retain(|(of, _)| *of != api);
        breakers.push((api, state));
    }
}

/// Locks plain data that a panic cannot leave half-changed.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Default)]
pub(crate) struct Control(Mutex<Option<Arc<Snapshot>>>);

impl Control {
    /// The last snapshot, however old. Good for wording a refusal, never for a decision.
    pub(crate) fn last(&self) -> Option<Arc<Snapshot>> {
        locked(&self.0).clone()
    }

    pub(crate) async fn current(&self, platform: &Platform) -> Result<Arc<Snapshot>, Failure> {
        if let Some(last) = self.last() {
            let life = Duration::from_secs(last.config.operations.refresh_seconds.into());
            if last.read_at.elapsed() < life {
                return Ok(last);
            }
        }
        self.refresh(platform).await
    }

    pub(crate) async fn refresh(&self, platform: &Platform) -> Result<Arc<Snapshot>, Failure> {
        let (last, read_at) = (self.last(), Instant::now());
        let decisions = vec![Applied::key(), Switches::key(), GrantKeys::key()];
        let breakers = Api::iter().map(Breaker::key).collect();
        let items = Box::pin(read(platform, decisions, Some(breakers))).await?;
        let stored = items
            .iter()
            .find(|item| item.key == Applied::key())
            .ok_or_else(|| {
                Failure::unavailable("The service is not configured yet. Tell its operator.", 60)
                    .because("no configuration is applied; run `atf config apply`")
            })?;
        let (config, config_number) = match last {
            Some(last) if last.stored_version == stored.version => {
                (last.config.clone(), last.config_number)
            }
            _ => stored
                .parse()
                .map(Applied::upgraded)
                .map(|applied| (applied.config, applied.number))?,
        };
        let breakers = Api::iter().map(|api| Ok((api, part(&items, &Breaker::key(api))?)));
        let snapshot = Arc::new(Snapshot {
            config,
            config_number,
            switches: part(&items, &Switches::key())?,
            grant_keys: part(&items, &GrantKeys::key())?,
            breakers: Mutex::new(breakers.collect::<Result<_, Failure>>()?),
            stored_version: stored.version,
            read_at,
        });
        *locked(&self.0) = Some(snapshot.clone());
        Ok(snapshot)
    }
}

impl Platform {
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
        .request_items(control, wanted(decisions).map_err(aws_fault)?);
    let admission = platform.wired(&Table::Admission.variable()).ok();
    if let Some((admission, breakers)) = admission.zip(breakers) {
        batch = batch.request_items(admission, wanted(breakers).map_err(aws_fault)?);
    }
    let reply = batch.send().await.map_err(aws_fault)?;
    // A switch that was left unread must not pass for one that is on.
    if reply
        .unprocessed_keys()
        .is_some_and(|keys| keys.contains_key(control))
    {
        return Err(Failure::fault("the control table is throttled"));
    }
    reply
        .responses
        .unwrap_or_default()
        .into_values()
        .flatten()
        .map(stored_from)
        .collect()
}
