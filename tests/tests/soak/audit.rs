//! The audit records of tool calls.

use crate::session::Session;
use atf_tests::{Sandbox, text, until};
use serde_json::Value;
use std::collections::BTreeMap;

/// Those written where a call is admitted: by the tool's function, or for a custom tool by the
/// connector.
pub fn tool_calls(sandbox: &Sandbox) -> Vec<Value> {
    let is_of_a_call = |record: &Value| match text(&record["function"]) {
        "connector" => record["route"]
            .as_str()
            .is_some_and(|route| route.starts_with("POST /tools/")),
        function => function.starts_with("tool-"),
    };
    sandbox
        .logs_with("toolVersion")
        .lines()
        .filter_map(|line| line.parse::<Value>().ok())
        .filter(|record| record["type"] == "audit" && is_of_a_call(record))
        .collect()
}

pub fn check_one_record_a_call(sandbox: &Sandbox, sessions: &[Session]) {
    let made: BTreeMap<String, usize> = sessions
        .iter()
        .map(|session| (session.agent.correlation_id.clone(), session.tool_calls))
        .collect();
    let audited = || {
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        for record in tool_calls(sandbox) {
            *counts
                .entry(text(&record["correlationId"]).to_owned())
                .or_default() += 1;
        }
        counts
    };
    until(audited, |counts| *counts == made);
    println!("Audit: one record for each tool call.");
}
