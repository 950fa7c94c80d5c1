use super::{Lease, WINDOW, most_spare, window_of};
use atf_domain::{Failure, Time};
use atf_platform::store::Take;
use futures::FutureExt;
use std::cell::RefCell;
use std::collections::BTreeMap;

const MINUTE: i64 = WINDOW * 1000;

/// One counter, under the table's rule.
#[derive(Default)]
struct Table {
    limit: u32,
    /// By window: the calls that are counted, and those of them that are spare.
    items: RefCell<BTreeMap<i64, (u32, u32)>>,
    /// By window and second.
    writes: RefCell<BTreeMap<(i64, i64), u32>>,
}

impl Table {
    fn new(limit: u32) -> Self {
        Self {
            limit,
            ..Self::default()
        }
    }

    /// Whether a call is admitted. With `is_lost`, each write is made and its reply is lost.
    fn call(&self, lease: &mut Lease, ms: i64, is_lost: bool) -> bool {
        let write = async |window, take: Take| {
            let mut writes = self.writes.borrow_mut();
            *writes.entry((window, ms / 1000)).or_default() += 1;
            let mut items = self.items.borrow_mut();
            let item = items.entry(window).or_default();
            let after = (item.0 + take.calls, item.1 + take.spare - take.spent);
            let fits = after.0 <= self.limit && after.1 <= most_spare(self.limit);
            *item = if fits { after } else { *item };
            match is_lost {
                true => Err(Failure::fault("no reply")),
                false => Ok((!fits).then_some(0)),
            }
        };
        let now = Time::from_timestamp_millis(ms).unwrap();
        lease.take(now, self.limit, write).now_or_never() == Some(Ok(None))
    }

    fn writes(&self) -> u32 {
        self.writes.borrow().values().sum()
    }
}

/// Instances of very different paces come and go for three minutes. `check` is given the limit,
/// whether a call was refused, and how many in its window were admitted and how many met a fault.
/// Gives the number refused.
fn mixed_traffic(seed: u64, loses_replies: bool, check: impl Fn(u32, bool, (u32, u32))) -> usize {
    let mut random = fastrand::Rng::with_seed(seed);
    let table = Table::new(random.u32(1..4000));
    let mut leases = Vec::from_iter((0..random.usize(1..60)).map(|_| Lease::default()));
    let (mut windows, mut refused) = (BTreeMap::<i64, (u32, u32)>::new(), 0);
    let (mut ms, pause) = (MINUTE, random.i64(2..80));
    while ms < 4 * MINUTE {
        ms += random.i64(0..pause);
        let busiest = random.usize(0..leases.len());
        let lease = &mut leases[random.usize(0..=busiest)];
        if random.u32(0..200) == 0 {
            *lease = Lease::default();
        }
        let is_lost = loses_replies && random.u32(0..200) == 0;
        let is_admitted = table.call(lease, ms, is_lost);
        let window = window_of(Time::from_timestamp_millis(ms).unwrap());
        let counts = windows.entry(window).or_default();
        *counts = (
            counts.0 + u32::from(is_admitted),
            counts.1 + u32::from(is_lost),
        );
        let is_refused = !is_admitted && !is_lost;
        refused += usize::from(is_refused);
        check(table.limit, is_refused, *counts);
    }
    refused
}

#[test]
fn a_quota_never_over_admits_and_refuses_at_most_five_percent_early() {
    let refused = (0..40).map(|seed| {
        mixed_traffic(
            seed,
            seed % 2 == 0,
            |limit, is_refused, (admitted, lost)| {
                assert!(admitted <= limit, "seed {seed}");
                // A call whose replies are lost is counted twice, and not admitted.
                assert!(
                    !is_refused || (admitted + 2 * lost) * 100 >= limit * 95,
                    "seed {seed}"
                );
            },
        )
    });
    assert!(refused.filter(|count| *count > 0).count() >= 20);
}

#[test]
fn one_instance_writes_less_often_the_busier_it_is() {
    for (pause_ms, calls_a_write) in [(100, 20), (10, 150)] {
        let (table, mut lease) = (Table::new(12_000), Lease::default());
        let times = Vec::from_iter((MINUTE..3 * MINUTE).step_by(pause_ms));
        assert!(times.iter().all(|ms| table.call(&mut lease, *ms, false)));
        assert!(table.writes() * calls_a_write <= times.len() as u32);
    }
}

#[test]
fn an_occasional_call_takes_only_itself() {
    let (table, mut lease) = (Table::new(12_000), Lease::default());
    for ms in (MINUTE..2 * MINUTE).step_by(4000) {
        assert!(table.call(&mut lease, ms, false));
    }
    assert_eq!(table.items.into_inner(), [(1, (15, 0))].into());
}

#[test]
fn ten_thousand_calls_a_second_write_to_no_key_more_than_dynamodb_allows() {
    // Each of 2,000 instances makes five calls a second. They start within half a minute.
    let table = Table::new(720_000);
    let mut leases = Vec::from_iter((0..2000).map(|_| Lease::default()));
    for ms in (MINUTE + 15_000..2 * MINUTE + 10_000).step_by(200) {
        let started = (ms - MINUTE - 15_000) as usize / 15;
        for lease in leases.iter_mut().take(started) {
            assert!(table.call(lease, ms, false));
        }
    }
    let busiest = table.writes.into_inner().into_values().max().unwrap();
    assert!((600..=1000).contains(&busiest), "{busiest}");
}
