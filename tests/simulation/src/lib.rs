//! The crash simulation. Each seed is one schedule: invocations interleave at every read, write and
//! POST, and at each such point one may crash, fail, or lose its reply.
//!
//! `SEED=<n> cargo test --workspace --lib schedules -- --nocapture` replays one schedule.
#![cfg(test)]

mod custom;
mod driver;
mod gateway;
mod lists;
mod moments;
mod order_changes;
mod orders;
mod readers;
mod refunds;
mod role;
mod scenario;
mod seeds;
mod stage;
mod table;
mod tickets;
mod visits;
mod world;

use scenario::Scenario;
use seeds::Outcome;
use stage::Stage;

/// Gives each scenario the same tests.
macro_rules! harness {
    ($($module:ident: $scenario:ty),+) => {
        $(mod $module {
            use super::*;

            #[test]
            fn a_thousand_schedules_send_nothing_twice_and_leave_no_request_adrift() {
                let ends = format!("{} withdrawn withdrawn_too_late", <$scenario>::ENDS);
                seeds::explore(1000, &ends, |seed| schedule::<$scenario>(seed, false));
            }

            #[test]
            fn without_the_claims_condition_it_is_sent_twice() {
                let is_twice = |seed| schedule::<$scenario>(seed, true) == Err(stage::TWICE.into());
                assert!((0..3000).any(is_twice));
            }

            #[test]
            fn a_seed_replays_to_the_same_end() {
                for seed in 0..20 {
                    assert_eq!(schedule::<$scenario>(seed, false), schedule::<$scenario>(seed, false));
                }
            }
        })+

        #[test]
        fn every_action_has_a_scenario() {
            let simulated = [$(<$scenario>::READER.kind.name),+];
            for name in atf_proposals::ACTIONS.iter().map(|it| it.kind.name) {
                assert!(simulated.contains(&name), "{name} has no scenario");
            }
        }
    };
}

harness!(
    order: orders::Orders,
    refund: refunds::Refunds,
    ticket: tickets::Tickets,
    order_change: order_changes::OrderChanges,
    custom_action: custom::CustomActions,
    several_steps: visits::Visits
);

fn schedule<S: Scenario>(seed: u64, without_condition: bool) -> Outcome {
    let stage = Stage::new(S::READER, seed, without_condition);
    driver::run(&stage, S::new(&stage))
}

#[test]
fn without_the_refund_agents_claim_money_moves_twice() {
    assert!((0..3000).any(|seed| {
        let stage = Stage::new(refunds::Refunds::READER, seed, false);
        let outcome = driver::run(&stage, refunds::Refunds::with_claims(&stage, false));
        outcome.is_err_and(|why| why.contains("second refund"))
    }));
}
