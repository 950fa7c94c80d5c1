//! The crash simulation. Each seed is one schedule: invocations interleave at every read, write and
//! POST, and at each such point one may crash, fail, or lose its reply.
//!
//! `SEED=<n> cargo test --workspace --lib schedules -- --nocapture` replays one schedule.
#![cfg(test)]

mod driver;
mod gateway;
mod orders;
mod readers;
mod refunds;
mod table;
mod world;

use std::collections::BTreeMap;

/// The statuses that a schedule ended in, or the invariant that it broke.
type Verdict = Result<Vec<String>, String>;

/// Runs the seeds on every core, and gives how often each status was reached.
fn explore(count: u64, schedule: impl Fn(u64) -> Verdict + Sync) -> BTreeMap<String, u32> {
    let one = std::env::var("SEED").ok().map(|seed| seed.parse().unwrap());
    let seeds: Vec<u64> = one.map_or_else(|| (0..count).collect(), |seed| vec![seed]);
    let cores = std::thread::available_parallelism().unwrap().get();
    let run = |seeds: &[u64]| -> Vec<String> {
        let one =
            |seed: &u64| schedule(*seed).unwrap_or_else(|broken| panic!("SEED={seed}: {broken}"));
        seeds.iter().flat_map(one).collect()
    };
    let mut reached = BTreeMap::new();
    std::thread::scope(|scope| {
        let threads: Vec<_> = seeds
            .chunks(seeds.len().div_ceil(cores))
            .map(|part| scope.spawn(|| run(part)))
            .collect();
        for status in threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap())
        {
            *reached.entry(status).or_default() += 1;
        }
    });
    println!("{} schedules ended in {reached:?}", seeds.len());
    reached
}

fn assert_reached(reached: &BTreeMap<String, u32>, statuses: &[&str]) {
    for status in statuses.iter().filter(|_| std::env::var("SEED").is_err()) {
        assert!(
            reached.contains_key(*status),
            "no schedule ended in {status}"
        );
    }
}

#[test]
fn a_thousand_schedules_place_at_most_one_order_and_leave_no_draft_adrift() {
    let reached = explore(1000, |seed| orders::schedule(seed, false));
    assert_reached(
        &reached,
        &[
            "submitted",
            "rejected",
            "expired",
            "stale",
            "failed",
            "needs_review",
        ],
    );
}

#[test]
fn a_thousand_schedules_refund_at_most_once_and_leave_no_task_adrift() {
    let reached = explore(1000, |seed| refunds::schedule(seed, false));
    assert_reached(
        &reached,
        &[
            "COMPLETED",
            "REJECTED",
            "EXPIRED",
            "FAILED",
            "CANCELLED",
            "ESCALATED",
        ],
    );
}

#[test]
fn without_the_claims_condition_an_order_is_placed_twice() {
    let broken = (0..3000).find_map(|seed| {
        orders::schedule(seed, true)
            .err()
            .filter(|why| why.contains("second order"))
    });
    assert!(broken.is_some());
}

#[test]
fn without_the_refund_agents_claim_money_moves_twice() {
    let broken = (0..3000).find_map(|seed| {
        refunds::schedule(seed, true)
            .err()
            .filter(|why| why.contains("second refund"))
    });
    assert!(broken.is_some());
}

#[test]
fn a_seed_replays_to_the_same_end() {
    for seed in 0..20 {
        assert_eq!(orders::schedule(seed, false), orders::schedule(seed, false));
        assert_eq!(
            refunds::schedule(seed, false),
            refunds::schedule(seed, false)
        );
    }
}
