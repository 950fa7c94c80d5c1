//! An agent that calls faster than its quota allows, so that instances lease its calls in blocks.

use crate::audit;
use crate::mix::SUBSCRIBER;
use crate::session::minute;
use atf_tests::{Agent, Sandbox, at_once, text, until};
use chrono::{DateTime, Utc};
use serde_json::{Value, json};
use std::time::{Duration, Instant};

const AGENT: &str = "busy-agent";
const CLIENTS: usize = 6;
const QUOTA: usize = 200;
/// A quota may refuse up to a twentieth early.
const ADMITTED_AT_LEAST: usize = QUOTA - QUOTA / 20;
const TIME_TO_FILL: Duration = Duration::from_secs(150);

pub fn settings() -> String {
    format!(
        "[agents.{AGENT}]\nmax_tier = 'read'\nscopes = ['products:read', 'usage:read']\nquota = {QUOTA}\n"
    )
}

/// Gives the number of calls, and the minute in which the refused one began.
fn call_until_refused(agent: &Agent) -> (usize, i64) {
    let (started, mut calls) = (Instant::now(), 0);
    loop {
        assert!(
            started.elapsed() < TIME_TO_FILL,
            "{AGENT} never reached its quota"
        );
        let began = minute();
        let reply = agent.call("get_usage", json!({"productId": "prod-mobile-1"}));
        calls += 1;
        if reply.text.contains("This agent's limit") {
            return (calls, began);
        }
        assert_eq!(reply.status, 200, "{}", reply.text);
    }
}

/// The minutes in which a call began and ended. It was counted in one of them.
fn minutes(record: &Value) -> (i64, i64) {
    let began: DateTime<Utc> = text(&record["at"]).parse().unwrap();
    let began_ms = began.timestamp_millis();
    // Both figures are rounded down to a millisecond.
    let ended_ms = began_ms + record["Duration"].as_f64().unwrap() as i64 + 2;
    (began_ms / 60_000, ended_ms / 60_000)
}

/// Fills the quota in two minutes, the second with whatever instances have left from the first.
pub fn check_quota(sandbox: &Sandbox) {
    let clients = at_once(CLIENTS, |_| {
        let agent = sandbox.agent(json!({"agent": AGENT, "customer": SUBSCRIBER}));
        let (calls, full) = call_until_refused(&agent);
        until(minute, |now| *now > full);
        calls + call_until_refused(&agent).0
    });
    let calls: usize = clients.into_iter().sum();
    let look = || {
        let (mut admitted, mut refused) = (Vec::new(), Vec::new());
        for record in audit::tool_calls(sandbox) {
            if record["agent"] != AGENT {
                continue;
            }
            if record["status"] == 429 {
                refused.push(minutes(&record));
            } else {
                admitted.push(minutes(&record));
            }
        }
        (admitted, refused)
    };
    let (admitted, refused) = until(look, |seen| seen.0.len() + seen.1.len() == calls);

    // A call that spans two minutes may have been counted in either.
    let surely_in = |at: i64| admitted.iter().filter(|call| **call == (at, at)).count();
    let perhaps_in = |at: i64| {
        admitted
            .iter()
            .filter(|call| (call.0..=call.1).contains(&at))
            .count()
    };
    let most = admitted.iter().map(|call| surely_in(call.0)).max().unwrap();
    let full = refused.iter().filter(|call| call.0 == call.1);
    let least = full.map(|call| perhaps_in(call.0)).min().unwrap();
    println!(
        "An agent's quota: at most {most} of {QUOTA} admitted a minute, and at least {least} in a minute that refused any; {} of {calls} refused.",
        refused.len()
    );
    assert!(most <= QUOTA && least >= ADMITTED_AT_LEAST);
}
