//! The console's pages. Templates escape everything, and no page has a script.

use crate::api::inbox_query;
use crate::review::Review;
use crate::sign_in::Session;
use crate::user::{Command, Console, ConsoleUser, Inbox};
use askama::Template;
use atf_domain::{Failure, Id, Result, Time, config::Config};
use atf_platform::{Request, RequestExt, Response, ResponseExt, Trace, serve};
use atf_registry::arguments;
use serde_json::Value;

const STATIC: [(&str, &str, &str); 2] = [
    (
        "console.css",
        "text/css; charset=utf-8",
        include_str!("../static/console.css"),
    ),
    (
        "icon.svg",
        "image/svg+xml",
        include_str!("../static/icon.svg"),
    ),
];

#[derive(Template)]
#[template(path = "inbox.html")]
struct InboxPage<'a> {
    session: Option<&'a Session>,
    inbox: Inbox,
    settled: bool,
}

#[derive(Template)]
#[template(path = "review.html")]
struct ReviewPage<'a> {
    session: Option<&'a Session>,
    csrf: &'a str,
    review: Review,
}

#[derive(Template)]
#[template(path = "message.html")]
struct MessagePage<'a> {
    session: Option<&'a Session>,
    title: &'a str,
    message: &'a str,
    link: (&'a str, &'a str),
    reference: Option<String>,
}

impl Console {
    pub(crate) async fn page(&self, request: &Request, trace: &Trace) -> Result<Response> {
        if request.route() == "GET /static/{file}" {
            return static_file(request.parameter("file"));
        }
        let config = &self.platform.snapshot().await?.config;
        let session = match request.route() {
            "GET /auth/sign-in" => return self.begin_sign_in(config, request).await,
            "GET /auth/callback" => return self.finish_sign_in(config, request, trace).await,
            "GET /auth/signed-out" => return signed_out(),
            _ => self.session(config, request).await?,
        };
        let reading = request.route().starts_with("GET ");
        let session = match session {
            Some(session) => session,
            None if reading => {
                return Ok(Response::redirect(&format!(
                    "/auth/sign-in?next={}",
                    here(request)
                )));
            }
            None => {
                return Err(Failure::unauthenticated(
                    "Your session has ended, and nothing was changed.",
                ));
            }
        };
        trace.note("person", session.person.who.label());
        let page = serve::guarded(trace, self.page_for(&session, config, request, trace)).await;
        Ok(page.unwrap_or_else(|failure| problem(&failure, Some(&session), request, trace)))
    }

    async fn page_for(
        &self,
        session: &Session,
        config: &Config,
        request: &Request,
        trace: &Trace,
    ) -> Result<Response> {
        let reading = request.route().starts_with("GET ");
        if !reading {
            session.check_form(config, request)?;
        }

        let user = ConsoleUser {
            console: self,
            config,
            person: &session.person,
            trace,
        };
        let form = |names: &[&str]| {
            names
                .iter()
                .map(|name| (*name, request.form(name)))
                .collect::<Value>()
        };
        let command = match request.route() {
            "POST /auth/sign-out" => return self.sign_out(config, session).await,
            "GET /" => {
                let (settled, before) = inbox_query(request)?;
                let inbox = user.inbox(settled, before).await?;
                return html(&InboxPage {
                    session: Some(session),
                    inbox,
                    settled,
                });
            }
            "GET /requests/{id}" => Command::Read,
            "POST /requests/{id}/decision" => {
                Command::Decide(arguments::read(form(&["decision", "digest", "reason"]))?)
            }
            "POST /requests/{id}/resolution" => Command::Resolve(arguments::read(form(&[
                "found",
                "settledElsewhere",
                "reason",
            ]))?),
            _ => return Err(Failure::not_found("page")),
        };
        let review = user.act(request.parameter("id"), command).await?;
        if !reading {
            return Ok(Response::redirect(&here(request)));
        }
        let follow = review.in_motion;
        let page = html(&ReviewPage {
            session: Some(session),
            csrf: &session.csrf,
            review,
        })?;
        Ok(if follow {
            page.with_header("refresh", "2")
        } else {
            page
        })
    }
}

fn here(request: &Request) -> String {
    request_path(request).unwrap_or_else(|| "/".into())
}

fn request_path(request: &Request) -> Option<String> {
    let id: Id = request.parameter("id").parse().ok()?;
    Some(format!("/requests/{id}"))
}

fn html(page: &impl Template) -> Result<Response> {
    Ok(Response::text(
        "text/html; charset=utf-8",
        page.render().map_err(Failure::bug)?,
    ))
}

fn static_file(name: &str) -> Result<Response> {
    let found = STATIC.iter().find(|(file, _, _)| *file == name);
    let (_, content_type, body) = found.ok_or_else(|| Failure::not_found("file"))?;
    Ok(Response::text(content_type, (*body).into()).with_header("cache-control", "max-age=300"))
}

fn signed_out() -> Result<Response> {
    let (title, message) = (
        "Signed out",
        "You have signed out of the approvals console.",
    );
    html(&MessagePage {
        session: None,
        title,
        message,
        link: ("/", "Sign in again"),
        reference: None,
    })
}

pub(crate) fn problem(
    failure: &Failure,
    session: Option<&Session>,
    request: &Request,
    trace: &Trace,
) -> Response {
    let back = request_path(request).filter(|_| failure.status != 404);
    let title = match failure.status {
        401 => "Please sign in",
        404 => "Not found",
        400..500 => "Nothing was changed",
        _ => "Something went wrong",
    };
    let page = MessagePage {
        session,
        title,
        message: &failure.message,
        link: back.as_deref().map_or(("/", "Go to the inbox"), |path| {
            (path, "Back to the request")
        }),
        reference: Some(trace.correlation_id()),
    };
    html(&page)
        .unwrap_or_else(|_| Response::empty(500))
        .failing_as(failure)
}

fn when(time: &Time) -> String {
    time.format("%-d %b %Y, %H:%M UTC").to_string()
}

/// `AWAITING_APPROVAL` as "Awaiting approval".
fn in_words(status: &str) -> String {
    let words = status.to_lowercase().replace('_', " ");
    let mut letters = words.chars();
    letters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(letters)
        .collect()
}
