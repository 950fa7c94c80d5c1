//! The state that the simulator's routes share.

use super::faults::{Faults, Reply};
use super::issuer::Issuer;
use super::messages::Seen;
use super::records::Records;
use super::starting_data;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(super) type Shared = axum::extract::State<Arc<Simulator>>;

pub(super) struct Simulator {
    pub issuer: Issuer,
    world: Mutex<World>,
}

impl Simulator {
    pub fn new(url: &str, console_url: &str, is_strict: bool) -> anyhow::Result<Self> {
        Ok(Self {
            issuer: Issuer::new(url, console_url)?,
            world: Mutex::new(World::new(is_strict)),
        })
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Everything that `POST /_sim/reset` resets.
pub(super) struct World {
    pub records: Records,
    pub faults: Faults,
    pub requests: VecDeque<Seen>,
}

impl World {
    pub fn new(is_strict: bool) -> Self {
        Self {
            records: starting_data::records(is_strict),
            faults: Faults::default(),
            requests: VecDeque::new(),
        }
    }

    /// Records a request, and takes the reply that was set for it.
    pub fn receive(&mut self, seen: &Seen) -> Reply {
        const REMEMBERED: usize = 50_000;
        if self.requests.len() == REMEMBERED {
            self.requests.pop_front();
        }
        self.requests.push_back(seen.clone());
        self.faults.take(seen)
    }
}
