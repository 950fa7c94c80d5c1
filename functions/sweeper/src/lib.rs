//! Once a minute, looks at every unfinished record that is due and does what a crash left undone.
//! With the time that is left, it brings the console's lists up to date.

use atf_domain::{Result, config::Config};
use atf_engine::{Kind, Phase, Repair, Repository};
use atf_platform::clock::{self, sortable};
use atf_platform::store::{Index, Search, Store};
use atf_platform::workflow::{Machine, Workflow};
use atf_platform::{Metric, Platform, Table, Trace, serve};
use futures::future::{join, join_all, try_join};
use futures::{StreamExt, stream};
use serde_json::json;
use std::{collections::BTreeSet, future::ready, process::ExitCode, time::Duration};

const PAGE: usize = 1000;
const AT_ONCE: usize = 8;
/// With less time than this left, no further request is refiled.
const RESERVE: Duration = Duration::from_secs(10);

pub fn serve() -> ExitCode {
    serve::main(async |platform| {
        let requests = Repository::new(platform, atf_proposals::kinds());
        // One kind stands for all that share its table.
        let mut kinds: Vec<_> = requests.kinds().collect();
        kinds.sort_by_key(|kind| kind.table.variable());
        kinds.dedup_by_key(|kind| kind.table);
        serve::schedule(platform, "sweeper", async |trace| {
            let config = &platform.snapshot().await?.config;
            let tables = kinds
                .iter()
                .map(|kind| sweep(&requests, kind, config, trace));
            let (tables, checks) = join(join_all(tables), start_pollers(platform)).await;
            tables.into_iter().fold(checks, Result::and)?;
            trace.count(Metric::SweeperRuns);
            refile(&requests, config, trace).await
        })
        .await
    })
}

async fn sweep(requests: &Repository, kind: &Kind, config: &Config, trace: &Trace) -> Result<()> {
    let mut due = requests.due(kind, PAGE).await?;
    // A run may not get through them all, and none must be passed over for ever.
    fastrand::shuffle(&mut due);
    let repair = async |id: String| {
        let (metric, field, what) = match requests.sweep(&id, config).await {
            Ok(None) => return,
            Ok(Some(it @ Repair::GaveUp)) => (kind.alarm, "repair", it.to_string()),
            Ok(Some(repair)) => (Metric::SweeperRepairs, "repair", repair.to_string()),
            // One bad record must not keep the others from their repair.
            Err(failure) => (Metric::Failures, "cause", failure.cause().into()),
        };
        trace.count(metric);
        trace.append("repairs", json!({"requestId": id, field: what}));
    };
    stream::iter(due).for_each_concurrent(AT_ONCE, repair).await;
    Ok(())
}

async fn refile(requests: &Repository, config: &Config, trace: &Trace) -> Result<()> {
    let phases = [Phase::Waiting, Phase::Running, Phase::Review, Phase::Ended];
    let refile = async |id: &String| {
        if let Err(failure) = requests.refile(id).await {
            trace.count(Metric::Failures);
            trace.append(
                "repairs",
                json!({"requestId": id, "cause": failure.cause()}),
            );
        }
    };
    let mut tried = BTreeSet::new();
    while trace.remaining() > RESERVE {
        let (unfiled, misfiled) = try_join(
            requests.unfiled(&phases, PAGE),
            requests.misfiled(config, PAGE),
        )
        .await?;
        let ids = &(&unfiled | &misfiled) - &tried;
        if ids.is_empty() {
            break;
        }
        let in_time = stream::iter(&ids).take_while(|_| ready(trace.remaining() > RESERVE));
        in_time.for_each_concurrent(AT_ONCE, refile).await;
        tried.extend(ids);
        trace.note("misfiled", tried.len());
    }
    Ok(())
}

/// A running check's position ends with its execution's name, and starting one twice is harmless.
async fn start_pollers(platform: &'static Platform) -> Result<()> {
    let now = sortable(clock::now());
    let workflow = platform.workflow(Machine::Qualification);
    let search = Search::new(Index::Due, "checks".into(), Some(&*now), 100);
    for hit in platform.table(Table::Admission)?.search(search).await? {
        if let Some((_, execution)) = hit.position.split_once('#') {
            workflow.start(execution, &hit.key.partition).await?;
        }
    }
    Ok(())
}
