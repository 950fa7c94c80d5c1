//! The console's JSON API, for hosting applications that draw their own screen. It takes a bearer
//! token and never a cookie, so no other site can make a browser call it.

use crate::user::{Command, Console, ConsoleUser};
use atf_domain::{Failure, Result, text::fold};
use atf_platform::{Request, RequestExt, Response, ResponseExt, Trace};
use atf_registry::arguments;

impl Console {
    pub(crate) async fn api(&self, request: &Request, trace: &Trace) -> Result<Response> {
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
                let (settled, before) = inbox_query(request)?;
                return Response::json(&user.inbox(settled, before).await?);
            }
            "GET /api/requests/{id}" => Command::Read,
            "POST /api/requests/{id}/decision" => {
                Command::Decide(arguments::read(request.json()?)?)
            }
            "POST /api/requests/{id}/resolution" => {
                Command::Resolve(arguments::read(request.json()?)?)
            }
            _ => return Err(Failure::not_found("route")),
        };
        Response::json(&user.act(request.parameter("id"), command).await?)
    }
}

/// Whether settled requests are asked for, and from where on.
pub(crate) fn inbox_query(request: &Request) -> Result<(bool, Option<String>)> {
    let before = request.query("before");
    if before.as_ref().is_some_and(|cursor| cursor.len() > 100) {
        return Err(Failure::invalid(
            "before",
            "must be the `next` of an earlier page.",
        ));
    }
    match request.query("view").as_deref().map(fold).as_deref() {
        None | Some("waiting") => Ok((false, before)),
        Some("decided") => Ok((true, before)),
        Some(_) => Err(Failure::invalid("view", "must be `waiting` or `decided`.")),
    }
}
