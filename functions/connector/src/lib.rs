//! The agent connector. It checks a task before dispatch, confirms it afterwards, and never decides
//! eligibility. A delivered message is not a finished task, and delegation creates no authority.

pub mod basis;
pub mod opening;
pub mod steps;

mod a2a;
mod contract;
mod delegation;
mod following;
mod outside;
mod replies;
mod requests;
mod reservation;
mod routes;

pub use following::cancel;

use atf_admission::Admission;
use atf_platform::{Platform, Table, secrets::Secret, serve};
use atf_proposals::{Book, Notices, grant::Power, task::Task};
use atf_upstream::Upstream;
use outside::Wire;
use std::process::ExitCode;
use steps::{Steps, Treasury};

struct Connector {
    platform: &'static Platform,
    admission: Admission,
    upstream: Upstream,
    book: Book<Task>,
}

pub fn serve() -> ExitCode {
    serve::main(async |platform| {
        let (admission, upstream) = (Admission::warmed(platform).await, Upstream::new(platform));
        let connector = Connector {
            platform,
            admission,
            upstream,
            book: Book::tasks(platform)?,
        };
        serve::http(platform, "connector", async |request, trace| {
            connector.route(request, trace).await
        })
        .await
    })
}

pub fn serve_steps() -> ExitCode {
    serve::main(async |platform| {
        let (book, upstream) = (Book::tasks(platform)?, Upstream::new(platform));
        let totals = platform.table(Table::Totals)?;
        serve::steps(platform, "refund-steps", async |step, trace| {
            let task = book.get(step.id.as_str()).await?;
            trace.adopt(&task.origin().correlation_id);
            if let Some(token) = &step.task_token {
                return book.register(&task.id, token).await;
            }
            let snapshot = &platform.snapshot().await?;
            let steps = Steps {
                book: &book,
                outside: &Wire {
                    platform,
                    snapshot,
                    trace,
                    power: if task.content.moves_money() {
                        Power::Refund
                    } else {
                        Power::Read
                    },
                },
                gateway: &upstream.for_service(snapshot, trace, None),
                treasury: Some(Treasury {
                    approval_keys: &platform.key_ring(Secret::ApprovalKey).await?,
                    totals: &totals,
                }),
                notices: Notices {
                    events: platform,
                    urls: &snapshot.config.urls,
                },
                trace,
            };
            steps.advance(task).await
        })
        .await
    })
}
