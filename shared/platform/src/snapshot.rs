//! What the operator has decided, and which APIs are failing, as it stood at one moment.

use crate::locked;
use crate::store::{ABSENT, Key};
use atf_domain::config::{Config, Endpoint, is_refund_intent};
use atf_domain::{Api, Time};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// By issuer: where OIDC discovery put its keys when the configuration was applied.
pub type KeySetUrls = BTreeMap<String, Endpoint>;

/// The configuration in force, with its profiles and presets already laid in.
#[derive(Serialize, Deserialize)]
pub struct Applied {
    pub format: u32,
    pub number: u64,
    pub config: Arc<Config>,
    #[serde(default)]
    pub key_set_urls: Arc<KeySetUrls>,
}

impl Applied {
    pub const FORMAT: u32 = 2;

    pub fn key() -> Key {
        Key::new("config", "current")
    }

    /// Format 1 stored `idempotent = false` for a route that did not say, and sent its tasks again
    /// unless they were refunds. Such a route keeps that until the file is applied again.
    /// Its agents can suspend a product at once, so its dialect must say how.
    pub(crate) fn upgraded(mut self) -> Self {
        if self.format == 1 {
            Arc::make_mut(&mut self.config).add_status_actions();
            let routes = Arc::make_mut(&mut self.config).connector.routes.iter_mut();
            for (_, route) in routes.filter(|(intent, _)| !is_refund_intent(intent)) {
                route.idempotent = true;
            }
        }
        self
    }
}

#[derive(Clone, Copy, Debug, strum::Display)]
pub enum Switch<'a> {
    #[strum(to_string = "tool {0}")]
    Tool(&'a str),
    #[strum(to_string = "agent {0}")]
    Agent(&'a str),
    #[strum(to_string = "submissions")]
    Submissions,
    #[strum(to_string = "refunds")]
    Refunds,
    #[strum(to_string = "tickets")]
    Tickets,
    #[strum(to_string = "actions")]
    Actions,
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
    pub key_set_urls: Arc<KeySetUrls>,
    pub switches: Switches,
    pub grant_keys: GrantKeys,
    /// An instance's own findings go here at once, without waiting for the next refresh.
    pub(crate) breakers: Mutex<Vec<(Api, Breaker)>>,
    pub(crate) stored_version: u64,
    pub(crate) read_at: Instant,
}

impl Snapshot {
    /// One that was not read from a stack, with every breaker closed.
    pub fn new(config: Arc<Config>, config_number: u64, switches: Switches) -> Self {
        Self {
            config,
            config_number,
            key_set_urls: Arc::default(),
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
