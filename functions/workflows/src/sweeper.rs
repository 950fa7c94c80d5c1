//! Once a minute, looks at every unfinished record that is due and does what a crash left undone.

use atf_domain::{Failure, config::Urls};
use atf_engine::{Kind, Repair, Repository};
use atf_platform::clock::{self, sortable};
use atf_platform::store::{Index, Search, Store};
use atf_platform::workflow::{Machine, Workflow};
use atf_platform::{Metric, Platform, Table, Trace, serve};
use futures::future::{join, join_all};
use futures::{StreamExt, stream};
use serde_json::json;
use std::process::ExitCode;

const PAGE: usize = 1000;
const AT_ONCE: usize = 8;

pub fn serve() -> ExitCode {
    serve::main(async |platform| {
        let requests = Repository::open(platform, atf_proposals::kinds())?;
        // One kind stands for all that share its table.
        let mut kinds: Vec<_> = requests.kinds().collect();
        kinds.sort_by_key(|kind| kind.table.variable());
        kinds.dedup_by_key(|kind| kind.table);
        serve::schedule(platform, "sweeper", async |trace| {
            let urls = &platform.snapshot().await?.config.urls;
            let tables = kinds
                .iter()
                .map(|kind| sweep(&requests, kind, platform, urls, trace));
            let (tables, checks) = join(join_all(tables), start_pollers(platform)).await;
            tables.into_iter().fold(checks, Result::and)?;
            trace.count(Metric::SweeperRuns);
            Ok(())
        })
        .await
    })
}

async fn sweep(
    requests: &Repository,
    kind: &Kind,
    platform: &Platform,
    urls: &Urls,
    trace: &Trace,
) -> Result<(), Failure> {
    let mut due = requests.due(kind, PAGE).await?;
    // A run may not get through them all, and none must be passed over for ever.
    fastrand::shuffle(&mut due);
    let repair = async |id: String| match requests.sweep(&id, platform, urls).await {
        Ok(None) => {}
        Ok(Some(repair)) => {
            trace.count(if repair == Repair::GaveUp {
                kind.alarm
            } else {
                Metric::SweeperRepairs
            });
            trace.append(
                "repairs",
                json!({"requestId": id, "repair": repair.to_string()}),
            );
        }
        // One bad record must not keep the others from their repair.
        Err(failure) => {
            trace.count(Metric::Failures);
            trace.append(
                "repairs",
                json!({"requestId": id, "cause": failure.cause()}),
            );
        }
    };
    stream::iter(due).for_each_concurrent(AT_ONCE, repair).await;
    Ok(())
}

/// A running check's position ends with its execution's name, and starting one twice is harmless.
async fn start_pollers(platform: &'static Platform) -> Result<(), Failure> {
    let before = Some(sortable(clock::now()));
    let search = Search {
        index: Index::Due,
        partition: "checks".into(),
        before,
        limit: 100,
    };
    for hit in platform.table(Table::Admission)?.search(search).await? {
        if let Some((_, execution)) = hit.position.split_once('#') {
            platform
                .workflow(Machine::Qualification)
                .start(execution, &hit.key.partition)
                .await?;
        }
    }
    Ok(())
}
