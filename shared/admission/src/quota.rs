//! Calls a minute, counted across instances.
//!
//! A session's counter is one item, a customer's another, and an agent's counters share a third.
//! The conditional updates run together: one round trip, and no transaction for parallel calls to
//! conflict in. A call refused by one still counts in the others, so quotas may over-count and
//! never over-admit. A customer's quota is there to protect what they share with others, so where
//! it is set the agent's counters come second.

mod lease;

use crate::Caller;
use atf_domain::{Failure, Time, config::Config};
use atf_platform::clock::{self, seconds};
use atf_platform::store::{Key, Limit};
use atf_platform::{Platform, Table, control::locked, crypto::key_of};
use futures::future::{LocalBoxFuture, try_join_all};
use lease::{Lease, WINDOW};
use lru::LruCache;
use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::sync::Mutex;

const MAX_LEASES: NonZeroUsize = NonZeroUsize::MIN.saturating_add(255);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Counter {
    whose: &'static str,
    item: String,
    name: String,
    limit: u32,
}

impl Counter {
    fn exceeded(&self, now: Time) -> Failure {
        let wait = (WINDOW - now.timestamp() % WINDOW) as u32;
        let (whose, limit) = (self.whose, self.limit);
        let message = format!("{whose} limit of {limit} calls a minute is reached. Wait {wait} s.");
        Failure::unavailable(message, wait).with_status(429)
    }

    fn limit(&self) -> Limit<'_> {
        Limit {
            counter: &self.name,
            calls: self.limit,
            spare: lease::most_spare(self.limit),
        }
    }
}

pub(crate) struct Quotas {
    /// The counters known to be full in one window. A flood from one session then costs no
    /// writes, and does not use up the quota that it shares with others.
    full: Mutex<(i64, HashSet<Counter>)>,
    /// By an item's counters with their limits, so a changed limit holds at once.
    leases: Mutex<LruCache<Vec<Counter>, Lease>>,
}

impl Default for Quotas {
    fn default() -> Self {
        Self {
            full: Mutex::default(),
            leases: Mutex::new(LruCache::new(MAX_LEASES)),
        }
    }
}

impl Quotas {
    /// Counts a call against its caller's own quotas, and against those that it shares.
    pub(crate) async fn charge(
        &self,
        platform: &Platform,
        config: &Config,
        caller: &Caller,
        action: &str,
    ) -> Result<(), Failure> {
        for counters in rounds(config, caller, action) {
            self.count(platform, counters).await?;
        }
        Ok(())
    }

    pub(crate) fn count<'a>(
        &'a self,
        platform: &'a Platform,
        counters: Vec<Counter>,
    ) -> LocalBoxFuture<'a, Result<(), Failure>> {
        Box::pin(async move {
            let now = clock::now();
            if let Some(counter) = self.known_full(lease::window_of(now), &counters) {
                return Err(counter.exceeded(now));
            }

            let count = |item| self.take(platform, item, now);
            let full = try_join_all(counters.chunk_by(|a, b| a.item == b.item).map(count)).await?;
            match full.into_iter().flatten().next() {
                Some(counter) => {
                    let refusal = counter.exceeded(now);
                    self.note_full(counter);
                    Err(refusal)
                }
                None => Ok(()),
            }
        })
    }

    /// Takes one call from an item's counters, or gives the one that is full.
    async fn take(
        &self,
        platform: &Platform,
        item: &[Counter],
        now: Time,
    ) -> Result<Option<Counter>, Failure> {
        let write = async |window, take| {
            let name = item.first().map_or("", |counter| &counter.item);
            let key = Key::single(format!("quota#{name}#{window}"));
            let limits = Vec::from_iter(item.iter().map(Counter::limit));
            let table = platform.table(Table::Admission)?;
            Box::pin(table.count(&key, take, &limits, now + seconds(10 * WINDOW))).await
        };
        // It is out of the cache meanwhile, so that no two calls share one of its calls.
        let known = locked(&self.leases).pop_entry(item);
        let (counters, mut lease) = known.unwrap_or_else(|| (item.into(), Lease::default()));
        let lowest = item.iter().map(|counter| counter.limit).min();
        let full = lease.take(now, lowest.unwrap_or_default(), write).await;
        locked(&self.leases).put(counters, lease);
        Ok(full?.and_then(|position| item.get(position)).cloned())
    }

    fn known_full<'a>(&self, window: i64, counters: &'a [Counter]) -> Option<&'a Counter> {
        let mut full = locked(&self.full);
        if full.0 != window {
            *full = (window, HashSet::new());
        }
        let is_full = |c: &&Counter| c.limit == 0 || full.1.contains(c);
        counters.iter().find(is_full)
    }

    fn note_full(&self, counter: Counter) {
        locked(&self.full).1.insert(counter);
    }
}

/// A call's counters, grouped by round trip. A call that one round refuses reaches no later one.
fn rounds(config: &Config, caller: &Caller, action: &str) -> Vec<Vec<Counter>> {
    let (own, shared) = (own(config, caller), shared(config, caller.agent(), action));
    if config.quotas.per_customer.is_some() {
        vec![own, shared]
    } else {
        vec![[own, shared].concat()]
    }
}

/// The session's, and the customer's.
pub(crate) fn own(config: &Config, caller: &Caller) -> Vec<Counter> {
    let session = Counter {
        whose: "This session's",
        item: format!("session#{}", caller.session_key()),
        name: "all".into(),
        limit: config.quotas.per_session,
    };
    let customer = caller.customer().zip(config.quotas.per_customer);
    let customer = customer.map(|(customer, limit)| Counter {
        whose: "This customer's",
        item: format!("customer#{}", key_of(&[customer.as_str()])),
        name: "all".into(),
        limit,
    });
    [session].into_iter().chain(customer).collect()
}

pub(crate) fn of_action(config: &Config, agent: &str, action: &str) -> Counter {
    let quotas = &config.quotas;
    Counter {
        whose: "This tool's",
        item: format!("agent#{agent}"),
        name: format!("tool#{action}"),
        limit: quotas.tools.get(action).copied().unwrap_or(quotas.per_tool),
    }
}

/// The action's, and the agent's.
pub(crate) fn shared(config: &Config, agent: &str, action: &str) -> Vec<Counter> {
    let quotas = &config.quotas;
    let own = config.agents.get(agent).and_then(|agent| agent.quota);
    vec![
        of_action(config, agent, action),
        Counter {
            whose: "This agent's",
            item: format!("agent#{agent}"),
            name: "all".into(),
            limit: own.unwrap_or(quotas.per_agent),
        },
    ]
}

#[cfg(test)]
mod tests;
