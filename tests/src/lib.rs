//! The end-to-end harness. It starts real sandboxes and talks to them as agents, people and
//! operators do. It blocks, so that a test reads from top to bottom.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "a failure here is a failed test"
)]

pub mod agent;
pub mod aws;
pub mod browser;
pub mod http;
pub mod sandbox;
pub mod template;

pub use agent::Agent;
pub use sandbox::{Sandbox, shared};

use serde_json::Value;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub static RUNTIME: LazyLock<tokio::runtime::Runtime> =
    LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());

pub fn root() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .unwrap()
        .into()
}

pub fn unique(prefix: &str) -> String {
    format!("{prefix}-{:.12}", uuid::Uuid::new_v4().simple().to_string())
}

pub fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("not a string: {value}"))
}

pub fn list(value: &Value) -> &[Value] {
    value
        .as_array()
        .unwrap_or_else(|| panic!("not a list: {value}"))
}

/// One field of each entry of a list.
pub fn each<'a>(entries: &'a Value, field: &str) -> Vec<&'a str> {
    list(entries)
        .iter()
        .map(|entry| text(&entry[field]))
        .collect()
}

/// Waits until a minute's quota counters have time to fill.
pub fn early_in_a_minute() {
    until(
        || chrono::Utc::now().timestamp() % 60,
        |second| *second < 35,
    );
}

/// Looks until what it sees satisfies the condition.
#[track_caller]
pub fn until<T: std::fmt::Debug>(mut look: impl FnMut() -> T, holds: impl Fn(&T) -> bool) -> T {
    let (deadline, mut pause) = (
        Instant::now() + Duration::from_secs(90),
        Duration::from_millis(100),
    );
    loop {
        let seen = look();
        if holds(&seen) {
            return seen;
        }
        assert!(
            Instant::now() < deadline,
            "gave up waiting; last saw {seen:#?}"
        );
        std::thread::sleep(pause);
        pause = (pause * 3 / 2).min(Duration::from_millis(700));
    }
}

/// Runs `count` copies of the work, released together.
pub fn at_once<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (gate, work) = (&std::sync::Barrier::new(count), &work);
    std::thread::scope(|scope| {
        let start = |index| {
            scope.spawn(move || {
                gate.wait();
                work(index)
            })
        };
        let threads: Vec<_> = (0..count).map(start).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}

/// The folder of TM Forum's specifications and sample bodies, which are not part of this project.
/// A test that reads it is ignored unless `cfg(tmf_files)` is set, as `build.rs` does.
pub fn tmf_files() -> PathBuf {
    let folder = PathBuf::from(std::env::var_os("ATF_TMF_DIR").expect("ATF_TMF_DIR is not set"));
    assert!(folder.is_dir(), "ATF_TMF_DIR is no folder: {folder:?}");
    folder
}
