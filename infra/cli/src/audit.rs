//! `atf audit verify`.

use crate::deployment::{Stack, Target};
use crate::output::{Negative, Output, table};
use anyhow::{Result, bail};
use atf_domain::Id;
use atf_engine::{Repository, State, history};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use std::collections::BTreeSet;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find an edited, removed or cut-off history entry
    Verify {
        /// The requests to check. With none, both tables are scanned
        ids: Vec<Id>,
    },
}

impl Command {
    pub async fn run(self, target: &Target, out: Output) -> Result<()> {
        let (Self::Verify { ids }, stack) = (self, target.open().await?);
        let requests = Repository::new(stack.platform, atf_proposals::kinds());
        let ids = match ids.is_empty() {
            true => every_request(&stack, &requests).await?,
            false => ids.iter().map(ToString::to_string).collect(),
        };
        let check = async |id: &String| {
            let problem = problem(&requests, id).await;
            anyhow::Ok(problem?.map(|problem| json!({"id": id, "problem": problem})))
        };
        let found: Vec<_> = stream::iter(&ids)
            .map(check)
            .buffered(16)
            .try_collect()
            .await?;
        let broken: Vec<_> = found.into_iter().flatten().collect();
        let report = json!({"checked": ids.len(), "broken": broken});
        if broken.is_empty() {
            return out.say(
                format!("Checked {}: every history is whole.", ids.len()),
                &report,
            );
        }
        out.say(table(&["id", "problem"], &broken), &report)?;
        bail!(Negative(format!(
            "{} of {} histories are broken",
            broken.len(),
            ids.len()
        )))
    }
}

async fn problem(requests: &Repository, id: &str) -> Result<Option<String>> {
    let Some(kind) = requests.kinds().find(|kind| kind.owns(id)) else {
        return Ok(Some("the record is missing".into()));
    };
    let store = requests.store(kind)?;
    loop {
        let stored = store.get(&State::key(id)).await?;
        let entries = store.range(id, history::PREFIX).await?;
        let Some(stored) = stored else {
            return Ok(Some("the record is missing".into()));
        };
        // A request that moved between the two reads is read again, not reported.
        if store
            .get(&stored.key)
            .await?
            .is_none_or(|again| again.version != stored.version)
        {
            continue;
        }
        let entries = entries
            .iter()
            .map(|entry| entry.parse())
            .collect::<Result<Vec<_>, _>>();
        return Ok(match (requests.read(&stored), entries) {
            (Ok(None), _) => Some("it is of no known kind".into()),
            (Ok(Some(record)), Ok(entries)) => record
                .verify(&entries)
                .err()
                .map(|broken| broken.to_string()),
            (Err(unreadable), _) | (_, Err(unreadable)) => Some(unreadable.cause().into()),
        });
    }
}

/// By a scan and not an index, so that a history whose record was deleted is found too.
async fn every_request(stack: &Stack, requests: &Repository) -> Result<BTreeSet<String>> {
    let client = aws_sdk_dynamodb::Client::new(&stack.sdk);
    let mut ids = BTreeSet::new();
    let tables = requests
        .kinds()
        .map(|kind| format!("{}TableName", kind.table));
    for table in tables.collect::<BTreeSet<_>>() {
        let scan = client
            .scan()
            .table_name(stack.output(&table)?)
            .projection_expression("pk");
        let mut items = scan.into_paginator().items().send();
        while let Some(item) = items.try_next().await? {
            ids.extend(
                item.get("pk")
                    .and_then(|key| key.as_s().ok())
                    .filter(|id| requests.kinds().any(|kind| id.starts_with(kind.prefix)))
                    .cloned(),
            );
        }
    }
    Ok(ids)
}
