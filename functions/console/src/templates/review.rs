//! One request, with whatever this person can do about it.

use super::{Layout, explanation, html};
use crate::authority::is_its_user;
use crate::query::Query;
use crate::review::{Review, is_in_motion};
use crate::user::ConsoleUser;
use crate::words::{self, Words};
use askama::Template;
use atf_domain::{Failure, Result, Time};
use atf_engine::{Record, Status, history::Author, history::Entry};
use atf_platform::{Request, RequestExt, Response, ResponseExt};

#[derive(Template)]
#[template(path = "review.html")]
pub(crate) struct ReviewPage<'a> {
    layout: &'a Layout,
    words: Words,
    csrf: &'a str,
    record: &'a Record,
    review: Review,
    refused: Option<Refused>,
    must_explain: bool,
    is_its_user: bool,
    /// Whether an operator's report can be checked.
    is_observable: bool,
    /// What a second person's limit must cover.
    exposure: Option<String>,
}

/// A form that had no effect, and what was typed into it.
pub(crate) struct Refused {
    failure: Failure,
    /// The id of the field on the page.
    field: &'static str,
    typed: String,
}

/// A history entry as a person reads it.
struct Happening {
    label: &'static str,
    by: String,
    at: Time,
    note: Option<String>,
}

impl Refused {
    pub fn new(failure: Failure, request: &Request) -> Self {
        let found = request.form("found");
        let field = match request.route().ends_with("/decision") {
            true => "reason",
            false if found.is_some() => "found",
            false if request.form("settledElsewhere").is_some() => "settlement",
            false => "absence",
        };
        let typed = found.or(request.form("reason")).unwrap_or_default();
        Self {
            failure,
            field,
            typed,
        }
    }
}

impl<'a> ReviewPage<'a> {
    pub fn new(
        (layout, csrf): (&'a Layout, &'a str),
        user: &ConsoleUser,
        (record, review): (&'a Record, Review),
        refused: Option<Refused>,
    ) -> Self {
        let must_explain = user.must_explain(record);
        let exposure = record.action().and_then(|it| it.exposure());
        let exposure = exposure.filter(|it| must_explain && !it.known.is_empty());
        Self {
            layout,
            words: Words::new(user.config, user.console.requests.now()),
            csrf,
            record,
            review,
            refused,
            must_explain,
            is_its_user: is_its_user(user.person, record),
            is_observable: record
                .action()
                .is_some_and(|it| it.is_observable(user.config)),
            exposure: exposure.map(|it| {
                let sums: Vec<_> = it.known.iter().map(ToString::to_string).collect();
                let least = it.unknown.map_or("", |_| "at least ");
                words::amounts(&format!("{least}{}", sums.join(" and ")))
            }),
        }
    }

    pub fn html(&self) -> Result<Response> {
        let page = html(self)?;
        Ok(match &self.refused {
            Some(refused) => page.failing_as(&refused.failure),
            None => page,
        })
    }

    fn refusal(&self) -> Option<String> {
        self.refused.as_ref().map(|it| explanation(&it.failure))
    }

    fn typed(&self, field: &str) -> &str {
        let refused = self.refused.as_ref().filter(|it| it.field == field);
        refused.map_or("", |it| &it.typed)
    }

    fn say(&self, sentence: &str) -> String {
        words::about(&self.review.view, sentence)
    }

    fn note(&self, entry: &Entry) -> Option<String> {
        let note = entry.note.as_ref()?;
        Some(match Author::of(&entry.by) {
            Author::Person(_) => note.clone(),
            Author::Agent(_) | Author::Facade => self.say(note),
        })
    }

    /// The advice not to ask again is for whoever has asked.
    fn notice(&self) -> &str {
        match self.is_its_user {
            true => self.review.notice,
            false => words::statement(self.review.notice),
        }
    }

    /// Left out if a warning says it already.
    fn why_a_person(&self) -> Option<String> {
        let (view, is_waiting) = (&self.review.view, self.review.row.shown == Status::Waiting);
        let why = view.why_a_person.as_ref()?;
        (is_waiting && !view.warnings.contains(why)).then(|| self.say(why))
    }

    fn reason(&self) -> Option<String> {
        let is_explained =
            self.review.view.why_a_person.is_some() || self.review.row.shown == Status::Expired;
        let last = self.review.history.last()?;
        self.note(last)
            .filter(|_| !is_explained || self.record.status() != Status::Waiting)
    }

    fn sought(&self) -> &str {
        let sought = self.record.action().and_then(|it| it.sought(self.record));
        sought.unwrap_or(self.record.kind.name)
    }

    /// What it is waiting for, if it will move on without a person.
    fn awaited(&self) -> Option<&str> {
        let usual = match self.record.status() {
            Status::Approved => "It is waiting for the last checks.",
            Status::Sending => "It is waiting for an answer from the system that it was sent to.",
            Status::Checking => "It is waiting to show in the system that it was sent to.",
            _ => "The report is being checked.",
        };
        is_in_motion(self.record).then(|| self.review.delay.as_deref().unwrap_or(usual))
    }

    fn history(&self) -> Vec<Happening> {
        let (entries, mut before) = (&self.review.history, None);
        let happening = |entry: &Entry| {
            let status = self.record.kind.status(&entry.status);
            let is_last = entries.last() == Some(entry);
            let label = match (before.replace(status), status) {
                (None, _) => "Requested",
                _ if is_last && self.record.settled_elsewhere => {
                    words::status(&Status::SettledElsewhere)
                }
                (Some(before), Some(status)) if before != Some(status) => words::status(&status),
                _ => "Note",
            };
            Happening {
                label,
                by: words::author(Some(&entry.by)),
                at: entry.at,
                note: self.note(entry),
            }
        };
        entries.iter().map(happening).collect()
    }

    fn customers_requests(&self) -> String {
        let search = Some(self.review.row.customer.clone());
        Query {
            search,
            ..Query::default()
        }
        .address()
    }
}
