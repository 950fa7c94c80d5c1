//! Running a property over many seeds.

use std::collections::BTreeMap;

/// What one seed ended in, or the invariant that it broke.
pub type Outcome = Result<Vec<String>, String>;

/// Runs the seeds on every core, and checks that they reach every end.
pub fn explore(count: u64, ends: &str, schedule: impl Fn(u64) -> Outcome + Sync) {
    let one = std::env::var("SEED").ok().map(|seed| seed.parse().unwrap());
    let seeds: Vec<u64> = one.map_or_else(|| (0..count).collect(), |seed| vec![seed]);
    let cores = std::thread::available_parallelism().unwrap().get();
    let run = |seeds: &[u64]| -> Vec<String> {
        let one =
            |seed: &u64| schedule(*seed).unwrap_or_else(|broken| panic!("SEED={seed}: {broken}"));
        seeds.iter().flat_map(one).collect()
    };
    let mut reached = BTreeMap::<_, u32>::new();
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
    for end in ends.split(' ').filter(|_| one.is_none()) {
        assert!(reached.contains_key(end), "no schedule ended in {end}");
    }
}
