//! The console's pages. Templates escape everything, and no page has a script.

mod inbox;
mod review;

pub(crate) use inbox::InboxPage;
pub(crate) use review::{Refused, ReviewPage};

use crate::words;
use askama::Template;
use atf_domain::{Failure, Result};
use atf_platform::{Response, ResponseExt, Trace};

/// What a page calls the fields of its forms and of its address.
const FIELDS: [(&str, &str); 5] = [
    ("reason", "The reason"),
    ("found", "The number"),
    ("q", "The search"),
    ("view", "The list in this address"),
    ("kind", "The kind of request in this address"),
];

/// What is around every page.
#[derive(Default)]
pub(crate) struct Layout {
    pub operator: Option<String>,
    /// The name of whoever is signed in.
    pub person: Option<String>,
}

#[derive(Template)]
#[template(path = "message.html")]
struct MessagePage<'a> {
    layout: &'a Layout,
    title: &'a str,
    message: &'a str,
    link: (&'a str, &'a str),
    reference: Option<String>,
}

fn html(page: &impl Template) -> Result<Response> {
    let body = page.render().map_err(Failure::bug)?;
    Ok(Response::text("text/html; charset=utf-8", body))
}

fn explanation(failure: &Failure) -> String {
    let named = FIELDS.iter().find_map(|(field, words)| {
        let rest = failure.message.strip_prefix(&format!("`{field}`"))?;
        Some(format!("{words}{rest}"))
    });
    words::plain(named.as_ref().unwrap_or(&failure.message))
}

pub(crate) fn signed_out(layout: &Layout) -> Result<Response> {
    html(&MessagePage {
        layout,
        title: "Signed out",
        message: "You have signed out of the approvals console.",
        link: ("/", "Sign in again"),
        reference: None,
    })
}

/// `request` is the page of the request that the person was on their way to.
pub(crate) fn problem(
    layout: &Layout,
    failure: &Failure,
    request: Option<String>,
    trace: &Trace,
) -> Response {
    let (title, link) = match (failure.status, request.as_deref()) {
        (401, path) => ("Please sign in", (path.unwrap_or("/"), "Sign in")),
        (404, _) => ("Not found", ("/", "Go to the inbox")),
        (status, path) => (
            match status {
                400..500 => "Nothing was changed",
                _ => "Something went wrong",
            },
            path.map_or(("/", "Go to the inbox"), |it| (it, "Back to the request")),
        ),
    };
    let page = MessagePage {
        layout,
        title,
        message: &explanation(failure),
        link,
        reference: Some(trace.correlation_id()),
    };
    let response = html(&page).unwrap_or_else(|_| Response::empty(500));
    response.failing_as(failure)
}
