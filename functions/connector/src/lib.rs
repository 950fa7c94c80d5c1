//! The agent connector. It checks a task before dispatch, confirms it afterwards, and never decides
//! eligibility. A delivered message is not a finished task, and delegation creates no authority.

pub mod creation;

mod a2a;
mod custom_tools;
mod delegation;
mod replies;
mod requests;
mod routes;
mod shaping;
mod tasks;
mod tools;

use atf_engine::Repository;
use atf_platform::serve;
use atf_policy::Cedar;
use atf_proposals::{custom, question, refund};
use std::process::ExitCode;

pub fn serve() -> ExitCode {
    serve::main(async |platform| {
        let kinds = [refund::READER, custom::READER, question::READER];
        let connector = tasks::Connector {
            platform,
            admission: atf_admission::Admission::warmed(platform).await,
            upstream: atf_upstream::Upstream::new(platform),
            tasks: Repository::new(platform, kinds).with_evaluator(Cedar::default()),
        };
        serve::http(platform, "connector", async |request, trace| {
            connector.route(request, trace).await
        })
        .await
    })
}
