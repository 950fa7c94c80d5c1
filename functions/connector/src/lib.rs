//! The agent connector. It checks a task before dispatch, confirms it afterwards, and never decides
//! eligibility. A delivered message is not a finished task, and delegation creates no authority.

pub mod creation;

mod a2a;
mod connector;
mod delegation;
mod replies;
mod requests;
mod routes;
mod tasks;

use atf_platform::serve;
use connector::Connector;
use std::process::ExitCode;

pub fn serve() -> ExitCode {
    serve::main(async |platform| {
        let connector = Connector::new(platform).await?;
        serve::http(platform, "connector", async |request, trace| {
            connector.route(request, trace).await
        })
        .await
    })
}
