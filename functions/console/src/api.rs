//! The console's JSON API, for hosting applications that draw their own screen. It takes a bearer
//! token and never a cookie, so no other site can make a browser call it.

use crate::query::Query;
use crate::user::{Command, Console, ConsoleUser};
use atf_domain::{Category, Failure, Result};
use atf_platform::{Request, RequestExt, Response, ResponseExt, Trace};
use atf_registry::arguments;

impl Console {
    pub(crate) async fn api(&self, request: &Request, trace: &Trace) -> Result<Response> {
        if request.route() == crate::UNKNOWN_ROUTE {
            return Err(no_such_route());
        }
        let config = &self.platform.snapshot().await?.config;
        let person = &self.admission.approver(config, request).await?;
        trace.note("person", person.who.label());
        let user = ConsoleUser {
            console: self,
            config,
            person,
            trace,
        };
        let command = match request.route() {
            "GET /api/requests" => {
                let query = Query::read(&self.requests, |name| request.query(name))?;
                return Response::json(&user.inbox(&query).await?);
            }
            "GET /api/requests/{id}" => Command::Read,
            "POST /api/requests/{id}/decision" => {
                Command::Decide(arguments::read(request.json()?)?)
            }
            "POST /api/requests/{id}/resolution" => {
                Command::Resolve(arguments::read(request.json()?)?)
            }
            "POST /api/requests/{id}/withdrawal" => Command::Withdraw,
            _ => return Err(no_such_route()),
        };
        let record = user.act(request.parameter("id"), command).await?;
        Response::json(&user.review(&record).await?)
    }
}

fn no_such_route() -> Failure {
    Failure::new(Category::NotFound, "There is no such route.")
}
