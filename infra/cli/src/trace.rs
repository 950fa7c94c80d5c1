//! `atf trace`: the audit records of one exchange, from every function, as one timeline.

use crate::deployment::Target;
use crate::output::{Negative, Output, plain, table};
use anyhow::{Result, bail};
use atf_domain::Id;
use atf_platform::clock;
use chrono::TimeDelta;
use serde_json::{Value, json};

const CALL: [&str; 15] = [
    "route",
    "method",
    "tool",
    "step",
    "agent",
    "person",
    "requestId",
    "decision",
    "from",
    "to",
    "decidedBy",
    "refundId",
    "outcome",
    "attempt",
    "cause",
];
/// The lists inside a record whose entries have times of their own.
const LISTS: [&str; 4] = ["lifecycle", "upstream", "messages", "checks"];

#[derive(clap::Args)]
pub struct Query {
    /// A correlation id, or a request id
    id: Id,
    /// How far back to look
    #[arg(long, default_value_t = 24)]
    hours: u16,
}

impl Query {
    pub async fn run(self, target: &Target, out: Output) -> Result<()> {
        let (stack, id) = (target.open().await?, self.id.as_str());
        let mut pages = aws_sdk_cloudwatchlogs::Client::new(&stack.sdk)
            .filter_log_events()
            .log_group_name(stack.output("LogGroupName")?)
            .filter_pattern(format!("\"{id}\""))
            .start_time((clock::now() - TimeDelta::hours(self.hours.into())).timestamp_millis())
            .into_paginator()
            .send();
        let mut records = Vec::new();
        while let Some(page) = pages.try_next().await? {
            let lines = page
                .events()
                .iter()
                .filter_map(|event| event.message())
                .flat_map(str::lines);
            records.extend(lines.filter_map(|line| serde_json::from_str::<Value>(line).ok()));
        }
        let has =
            |record: &Value, name, value| record.get(name).is_some_and(|found| found == value);
        records.retain(|r| {
            has(r, "type", "audit") && (has(r, "correlationId", id) || has(r, "requestId", id))
        });
        if records.is_empty() {
            bail!(Negative(format!(
                "no audit record has {id} in the last {} hours; try --hours",
                self.hours
            )));
        }
        let time = |record: &Value| record.get("at").map(plain);
        records.sort_by_key(time);
        let mut timeline: Vec<_> = records.iter().flat_map(moments).collect();
        timeline.sort_by_key(time);
        out.say(table(&["at", "function", "what"], &timeline), &records)
    }
}

fn moments(record: &Value) -> Vec<Value> {
    let said = |name: &str, value: &Value| format!("{name}={}", plain(value));
    let moment = |of: &Value, what: Vec<String>| {
        json!({
            "at": of.get("at"), "function": record.get("function"), "what": what,
        })
    };
    let call = CALL
        .iter()
        .filter_map(|name| Some(said(name, record.get(name)?)));
    let mut moments = vec![moment(record, call.collect())];
    for list in LISTS {
        for entry in record
            .get(list)
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
        {
            let fields = entry
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(name, _)| *name != "at");
            let fields = fields.map(|(name, value)| said(name, value));
            moments.push(moment(
                entry,
                [format!("↳ {list}")].into_iter().chain(fields).collect(),
            ));
        }
    }
    moments
}
