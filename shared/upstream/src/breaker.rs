//! One circuit breaker for each API, shared by all instances through the admission table.
//!
//! A healthy API costs nothing here: its state arrives with the snapshot, and only failures and
//! recoveries are written. When the open time has passed, the one caller that wins a conditional
//! write goes through as the probe.
//!
//! One customer's records can make an API fail for that customer alone, so their failures neither
//! open a breaker nor keep it open.

use crate::session::{Encounter, Session};
use atf_domain::{Api, Failure, Time, config::ApiConfig};
use atf_platform::Metric;
use atf_platform::clock::{self, seconds};
use atf_platform::control::{Breaker, locked};
use atf_platform::crypto::key_of;
use atf_platform::store::{Commit, Write, load};

/// For so many customers in a row, a failure is the API's.
const SEVERAL: u32 = 3;

/// What a request's end says about its API.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Health {
    Good,
    /// It failed in a way that may be due to whose request it was.
    FailedForOne,
    FailedForAll,
}

/// `customer` is `None` for a failure of the whole API.
fn after_failure(
    state: Breaker,
    customer: Option<&str>,
    is_probe: bool,
    settings: &ApiConfig,
    now: Time,
) -> Breaker {
    let (failures, mut customers) = (state.failures.saturating_add(1), state.customers);
    let is_known = customer.is_some_and(|it| customers.iter().any(|known| known == it));
    if is_probe && is_known {
        return Breaker {
            failures: 1,
            customers,
            open_until: None,
        };
    }
    let several = settings.breaker_failures.clamp(2, SEVERAL) as usize;
    if !is_known && customers.len() < several {
        customers.extend(customer.map(Into::into));
    }
    let widespread = customer.is_none() || customers.len() >= several;
    if state.open_until.is_none() && !(widespread && failures >= settings.breaker_failures) {
        return Breaker {
            failures,
            customers,
            open_until: None,
        };
    }
    Breaker {
        failures,
        customers: Vec::from_iter(customer.filter(|_| is_probe).map(Into::into)),
        open_until: Some(now + seconds(settings.breaker_open_seconds)),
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
            let won = won.await?;
            locked(&self.encounters).entry(api).or_default().is_probe |= won;
            if won || self.snapshot.breaker(api).open_until.is_none() {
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

    /// Whether this call has met an outage of the API.
    pub(crate) fn has_failed(&self, api: Api) -> bool {
        let encounters = locked(&self.encounters);
        encounters.get(&api).is_some_and(|it| it.has_failed)
    }

    /// Tells the breaker how a request ended. One call counts as one failure at most.
    pub(crate) async fn report_health(&self, api: Api, health: Health) {
        let settings = self.settings(api);
        let written = if health == Health::Good {
            if self.snapshot.breaker(api) == Breaker::default() {
                return;
            }
            let close = |state: Breaker| (state != Breaker::default()).then(Breaker::default);
            self.change_breaker(api, close).await
        } else {
            let failed = Encounter {
                is_probe: false,
                has_failed: true,
            };
            let before = locked(&self.encounters).insert(api, failed);
            let before = before.unwrap_or_default();
            if before.has_failed {
                return;
            }
            let digest = key_of(&[&self.on_behalf_of]);
            let customer = (health == Health::FailedForOne).then_some(digest.as_str());
            let now = clock::now();
            let count = |state| {
                Some(after_failure(
                    state,
                    customer,
                    before.is_probe,
                    settings,
                    now,
                ))
            };
            self.change_breaker(api, count).await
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
            let (state, version) = load::<Breaker>(&*table, &Breaker::key(api)).await?;
            let state = state.unwrap_or_default();
            self.snapshot.set_breaker(api, state.clone());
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

    /// Failures for these customers; `*` is one of the whole API, and `?` marks a probe.
    fn after(threshold: u32, failures: &str) -> Breaker {
        let settings = ApiConfig {
            breaker_failures: threshold,
            ..ApiConfig::default()
        };
        failures.split(' ').fold(Breaker::default(), |state, who| {
            let customer = Some(who.trim_end_matches('?')).filter(|it| *it != "*");
            after_failure(
                state,
                customer,
                who.ends_with('?'),
                &settings,
                Time::default(),
            )
        })
    }

    #[test]
    fn it_takes_several_customers_or_the_whole_api_to_open_it_and_to_keep_it_open() {
        for (threshold, failures, open) in [
            (5, "a a a a a a a a", false),
            (5, "a b a b a b", false),
            (5, "a b c a", false),
            (5, "a b c a a", true),
            (5, "* * * * *", true),
            (1, "a a", false),
            (2, "a b", true),
            (2, "a b a a", true),
            (2, "a b a? b? a?", true),
            (2, "a b *? *?", true),
            (2, "a b a? a?", false),
            (2, "a b a? a? a a", false),
        ] {
            let state = after(threshold, failures);
            assert_eq!(state.open_until.is_some(), open, "{threshold}: {failures}");
        }
    }

    #[test]
    fn it_opens_at_the_threshold_and_then_admits_one_probe_at_a_time() {
        let (settings, now) = (ApiConfig::default(), Time::default());
        let due = |state: &Breaker, at| probing(state.clone(), &settings, now + seconds(at));
        assert_eq!(after(2, "*").open_until, None);
        let open = after(2, "* *");
        assert_eq!(due(&open, 29), None);
        let probe = due(&open, 30).unwrap();
        assert_eq!(due(&probe, 31), None);
        assert!(due(&probe, 36).is_some(), "a lost probe is replaced");
    }
}
