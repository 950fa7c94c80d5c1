//! How much memory the functions hold.

use atf_tests::Sandbox;
use std::collections::BTreeMap;
use std::fs;

const GROWTH_ALLOWED_KIB: i64 = 1024;

/// The private memory, in KiB, of each of this sandbox's function processes.
pub fn of_functions(sandbox: &Sandbox) -> BTreeMap<String, i64> {
    let ours = format!(
        "AWS_ENDPOINT_URL={}\0",
        sandbox.variables["AWS_ENDPOINT_URL"]
    );
    let measure = |process: fs::DirEntry| {
        let read = |name| fs::read_to_string(process.path().join(name)).ok();
        read("environ")
            .filter(|set| set.contains(&ours) && set.contains("AWS_LAMBDA_RUNTIME_API="))?;
        let kib = read("status")?
            .split_once("RssAnon:")?
            .1
            .split_whitespace()
            .next()?
            .parse()
            .ok()?;
        Some((
            format!("{} {}", read("comm")?.trim(), process.file_name().display()),
            kib,
        ))
    };
    fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(measure)
        .collect()
}

pub fn check_growth(before: &BTreeMap<String, i64>, after: &BTreeMap<String, i64>) {
    let grown = before
        .iter()
        .filter_map(|(process, kib)| Some((after.get(process)? - kib, process)));
    let mut grown: Vec<_> = grown.collect();
    grown.sort();
    let ((median, _), (most, process)) = (grown[grown.len() / 2], grown[grown.len() - 1]);
    println!(
        "Memory: over the second half, {} processes grew by a median of {median} KiB, and at most {most} KiB.",
        grown.len()
    );
    assert!(most <= GROWTH_ALLOWED_KIB, "{process}");
}
