//! Sixteen clients call every tool and make every kind of request while the operator's systems fail
//! at random. Then the faults stop, and the books must agree. `make soak` runs it; it reads `/proc`.
#![cfg(test)]

mod audit;
mod books;
mod busy_agent;
mod executor;
mod memory;
mod mix;
mod session;

use atf_registry::TOOLS;
use atf_tests::{Sandbox, at_once};
use fastrand::Rng;
use serde_json::json;
use session::Session;
use std::collections::BTreeSet;
use std::thread;
use std::time::{Duration, Instant};

const CLIENTS: usize = 16;
/// How long the clients start new sessions for, in each half of the load.
const HALF: Duration = Duration::from_secs(90);
/// Calls a minute for one session: few enough that sessions run into it.
const QUOTA: usize = 20;

/// Customers' own totals are out of the way, so a refund's amount alone says who decides it.
fn settings() -> String {
    let of_tools = TOOLS.into_iter().flat_map(|spec| spec.scopes).copied();
    let scopes = json!(BTreeSet::from_iter(of_tools.chain(["credits:request"])));
    let agent = session::AGENT;
    let own = format!(
        r#"
[quotas]
per_session = {QUOTA}

[orders]
reconcile_seconds = 120

[refunds.automatic.EUR]
per_customer = "5000"

[agents.{agent}]
max_tier = "draft"
scopes = {scopes}
refund_ceiling.EUR = "5000"
"#
    );
    [own, busy_agent::settings(), executor::routes()].join("\n")
}

fn load(sandbox: &Sandbox, seed: usize) -> Vec<Session<'_>> {
    let started = Instant::now();
    let clients = at_once(CLIENTS, |client| {
        let mut rng = Rng::with_seed((seed + client) as u64);
        let mut sessions = Vec::new();
        while started.elapsed() < HALF {
            sessions.push(mix::run(sandbox, &mut rng));
        }
        sessions
    });
    clients.into_iter().flatten().collect()
}

fn total(sessions: &[Session], count: impl Fn(&Session) -> usize) -> usize {
    sessions.iter().map(count).sum()
}

fn check_every_tool_succeeded(sessions: &[Session]) {
    let tools = TOOLS.into_iter().map(|spec| spec.name);
    let mut counts = Vec::new();
    for tool in tools.chain([executor::TOOL, executor::ACTION]) {
        let count = total(sessions, |s| s.succeeded.get(tool).map_or(0, |it| *it));
        assert!(count > 0, "{tool} never succeeded");
        counts.push(format!("{tool} {count}"));
    }
    println!(
        "Successes of {} tools: {}.",
        counts.len(),
        counts.join(", ")
    );
}

fn check_session_quota(sessions: &[Session]) {
    let admitted = sessions
        .iter()
        .flat_map(|session| session.admitted.values());
    let (busiest, refused) = (*admitted.max().unwrap(), total(sessions, |s| s.over_quota));
    println!("Quota: at most {busiest} of {QUOTA} admitted a minute; {refused} refused.");
    assert!(busiest <= QUOTA && refused > 0);
}

#[test]
#[ignore = "takes minutes; run `make soak`"]
fn under_load_and_faults_quotas_audit_effects_and_memory_all_hold() {
    // Only the strict operator's orders stay open for long enough to be changed.
    let sandbox = Sandbox::start("strict", &settings());
    let started = Instant::now();
    let mut sessions = load(&sandbox, 0);
    let before = memory::of_functions(&sandbox);
    sessions.extend(load(&sandbox, CLIENTS));
    let after = memory::of_functions(&sandbox);
    println!(
        "{} tool calls and {} decisions in {} s, with {} faults set.",
        total(&sessions, |s| s.tool_calls),
        total(&sessions, |s| s.decisions),
        started.elapsed().as_secs(),
        total(&sessions, |s| s.faults)
    );

    check_every_tool_succeeded(&sessions);
    check_session_quota(&sessions);
    audit::check_one_record_a_call(&sandbox, &sessions);

    sandbox.configure("quotas.per_session = 5000");
    thread::scope(|scope| {
        scope.spawn(|| busy_agent::check_quota(&sandbox));
        books::check(&sandbox, &sessions);
    });
    assert_eq!(sandbox.atf(&["audit", "verify"]).code, 0);

    memory::check_growth(&before, &after);
}
