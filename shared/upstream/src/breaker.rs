//! One circuit breaker for each API, shared by all instances through the admission table.
//!
//! A healthy API costs nothing here: its state arrives with the snapshot, and only failures and
//! recoveries are written. When the open time has passed, the one caller that wins a conditional
//! write goes through as the probe.

use crate::Session;
use atf_domain::{Api, Failure, Time, config::ApiConfig};
use atf_platform::Metric;
use atf_platform::clock::{self, seconds};
use atf_platform::control::{Breaker, locked};
use atf_platform::store::{Commit, Write, load};

fn after_failure(state: Breaker, settings: &ApiConfig, now: Time) -> Breaker {
    let failures = state.failures.saturating_add(1);
    let opens = failures >= settings.breaker_failures;
    Breaker {
        failures,
        open_until: opens.then(|| now + seconds(settings.breaker_open_seconds)),
    }
}

/// The state that lets this caller through and keeps the others out, if it is time for a probe.
fn probing(state: Breaker, settings: &ApiConfig, now: Time) -> Option<Breaker> {
    let lease = chrono::TimeDelta::milliseconds(settings.timeout_ms as i64) + seconds(1);
    let due = state.open_until.is_some_and(|until| until <= now);
    due.then(|| Breaker {
        open_until: Some(now + lease),
        ..state
    })
}

impl Session<'_> {
    pub(crate) async fn pass_breaker(&self, api: Api) -> Result<(), Failure> {
        let now = clock::now();
        let Some(until) = self.snapshot.breaker(api).open_until else {
            return Ok(());
        };
        if until <= now {
            let won = self.change_breaker(api, |state| probing(state, self.settings(api), now));
            if won.await? || self.snapshot.breaker(api).open_until.is_none() {
                return Ok(());
            }
        }
        self.trace.count(Metric::BreakerOpen);
        let wait = (until - now).num_seconds().clamp(0, 3600) as u32 + 1;
        let message = format!(
            "The {} system is failing. Try again in {wait} s.",
            api.system()
        );
        Err(Failure::unavailable(message, wait).because(format!("{api}: the breaker is open")))
    }

    /// Tells the breaker how a request ended. One call counts as one failure at most.
    pub(crate) async fn report_health(&self, api: Api, healthy: bool) {
        let settings = self.settings(api);
        let written = if healthy {
            if self.snapshot.breaker(api) == Breaker::default() {
                return;
            }
            let close = |state| (state != Breaker::default()).then(Breaker::default);
            self.change_breaker(api, close).await
        } else if locked(&self.counted).insert(api) {
            let count = |state| Some(after_failure(state, settings, clock::now()));
            self.change_breaker(api, count).await
        } else {
            return;
        };
        if let Err(failure) = written {
            self.trace.note("breakerFailure", failure.cause());
        }
    }

    /// Whether the change was made.
    async fn change_breaker(
        &self,
        api: Api,
        change: impl Fn(Breaker) -> Option<Breaker>,
    ) -> Result<bool, Failure> {
        let table = self.upstream.network.admission_table()?;
        for _ in 0..4 {
            let (state, version) = load(&*table, &Breaker::key(api)).await?;
            let state = state.unwrap_or_default();
            self.snapshot.set_breaker(api, state);
            let Some(next) = change(state) else { break };
            let write = Write::put(Breaker::key(api), version, &next)?;
            if table.commit(vec![write]).await? == Commit::Done {
                self.snapshot.set_breaker(api, next);
                return Ok(true);
            }
        }
        Ok(false)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_opens_at_the_threshold_and_then_admits_one_probe_at_a_time() {
        let settings = ApiConfig {
            breaker_failures: 2,
            ..ApiConfig::default()
        };
        let now = Time::default();
        let once = after_failure(Breaker::default(), &settings, now);
        assert_eq!(once.open_until, None);
        let open = after_failure(once, &settings, now);
        assert_eq!(probing(open, &settings, now + seconds(29)), None);
        let probe = probing(open, &settings, now + seconds(30)).unwrap();
        assert_eq!(probing(probe, &settings, now + seconds(31)), None);
        assert!(
            probing(probe, &settings, now + seconds(36)).is_some(),
            "a lost probe is replaced"
        );
    }
}
