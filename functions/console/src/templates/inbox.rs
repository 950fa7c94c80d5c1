//! A list of requests, with the ways to other lists.

use super::{Layout, html};
use crate::authority::is_auditor;
use crate::inbox::Inbox;
use crate::query::{Query, Tab};
use crate::user::ConsoleUser;
use crate::words::{self, Words};
use askama::Template;
use atf_domain::Result;
use atf_engine::Status;
use atf_platform::{Response, store::Cursor};

#[derive(Template)]
#[template(path = "inbox.html")]
pub(crate) struct InboxPage<'a> {
    layout: &'a Layout,
    words: Words,
    inbox: Inbox,
    query: Query,
    is_auditor: bool,
    tabs: Vec<Link>,
    kinds: Vec<Link>,
}

struct Link {
    label: String,
    address: String,
    is_current: bool,
}

impl<'a> InboxPage<'a> {
    pub fn new(layout: &'a Layout, user: &ConsoleUser, inbox: Inbox, query: Query) -> Self {
        let (requests, config) = (&user.console.requests, user.config);
        let is_auditor = is_auditor(config, user.person);
        let mut rules = requests.kinds().flat_map(|kind| kind.all_rules(config));
        let may_ask =
            rules.any(|it| it.is_shown_to_user && it.approvers.is_some_and(|all| !all.is_empty()));
        let first = query.starting(Cursor::Latest);
        let link = |label: &str, to: Query| Link {
            label: label.into(),
            address: to.address(),
            is_current: to.address() == first.address(),
        };
        let tabs = [
            (
                Tab::Waiting,
                if is_auditor {
                    "Waiting"
                } else {
                    "Waiting for me"
                },
            ),
            (Tab::Asked, "Waiting for others"),
            (Tab::Decided, "Decided"),
        ];
        let tabs = tabs
            .into_iter()
            .filter(|(tab, _)| *tab != Tab::Asked || may_ask);
        let tab = |(tab, label)| {
            let (tab, search) = (Some(tab), None);
            link(
                label,
                Query {
                    tab,
                    search,
                    ..first.clone()
                },
            )
        };
        let kinds = requests
            .kinds()
            .map(|it| (Some(it), format!("{}s", words::capitalized(it.name))));
        let kinds = [(None, "All".into())].into_iter().chain(kinds);
        let kind = |(kind, label): (_, String)| {
            link(
                &label,
                Query {
                    kind,
                    ..first.clone()
                },
            )
        };
        Self {
            layout,
            words: Words::new(config, requests.now()),
            tabs: tabs.map(tab).collect(),
            kinds: kinds.map(kind).collect(),
            inbox,
            query,
            is_auditor,
        }
    }

    pub fn html(&self) -> Result<Response> {
        html(self)
    }

    fn noun(&self) -> &str {
        self.query.kind.map_or("request", |kind| kind.name)
    }

    /// Only a count that is known to be nought says that there is nothing.
    fn is_empty(&self) -> bool {
        self.inbox.count == 0 && self.inbox.count_is_exact
    }

    fn count(&self) -> Option<String> {
        let (count, noun) = (self.inbox.count, self.noun());
        let is_waiting = self.query.search.is_none() && self.query.tab != Some(Tab::Decided);
        let verb = match (is_waiting, &self.query.search) {
            (true, _) => "waiting",
            (_, Some(_)) => "found",
            (_, None) => "decided",
        };
        let plural = if count == 1 { "" } else { "s" };
        match self.inbox.count_is_exact {
            _ if count == 0 => None,
            true => Some(format!("{count} {noun}{plural} {verb}")),
            false => is_waiting.then(|| format!("At least {count} {noun}{plural} {verb}")),
        }
    }

    /// The heading and the advice of a page without rows.
    fn instead(&self) -> (String, &'static str) {
        let nothing = (self.query.kind).map_or("Nothing".into(), |it| format!("No {}", it.name));
        match self.query.tab {
            _ if !self.is_empty() => (
                "No requests on this page".into(),
                match self.inbox.incomplete {
                    true => "That does not mean that there are none. Load the page again.",
                    false => "There may be some on the other pages.",
                },
            ),
            _ if self.query.search.is_some() => (
                format!("{nothing} was found"),
                "Search by a whole number: a customer’s, a case’s, a request’s, an order’s or a \
                 refund’s. You find only what you may open.",
            ),
            Some(Tab::Decided) => (
                format!("{nothing} has been decided yet"),
                "Requests appear here once they have been decided.",
            ),
            Some(Tab::Asked) => (
                format!("{nothing} of yours is waiting for somebody else"),
                "What an agent drafts for you appears here until it is decided.",
            ),
            _ if self.is_auditor => (
                format!("{nothing} is waiting"),
                "Requests appear here while they wait for anybody.",
            ),
            _ => (
                format!("{nothing} is waiting for you"),
                "When an agent proposes something that is yours to decide, it appears here.",
            ),
        }
    }

    /// The links to the other pages of this list.
    fn pages(&self) -> Vec<(&'static str, String)> {
        let is_later = self.query.from != Cursor::Latest;
        let all = [
            ("Newest requests", is_later.then_some(Cursor::Latest)),
            (
                "Newer requests",
                self.inbox.previous.clone().map(Cursor::After),
            ),
            (
                "Older requests",
                self.inbox.next.clone().map(Cursor::Before),
            ),
        ];
        let link =
            |(label, from): (_, Option<_>)| Some((label, self.query.starting(from?).address()));
        all.into_iter().filter_map(link).collect()
    }
}
