//! The agent connector. It checks a task before dispatch, confirms it afterwards, and never decides
//! eligibility. A delivered message is not a finished task, and delegation creates no authority.

pub mod creation;

mod a2a;
mod delegation;
mod replies;
mod requests;
mod routes;
mod tasks;

use atf_platform::serve;
use atf_proposals::{question, refund};
use std::process::ExitCode;

pub fn serve() -> ExitCode {
    serve::main(async |platform| {
        let connector = tasks::Connector {
            platform,
            admission: atf_admission::Admission::warmed(platform).await,
            upstream: atf_upstream::Upstream::new(platform),
            tasks: atf_engine::Repository::new(platform, [refund::READER, question::READER]),
        };
        serve::http(platform, "connector", async |request, trace| {
            connector.route(request, trace).await
        })
        .await
    })
}
