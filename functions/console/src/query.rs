//! Which requests a list is asked for, and the address of such a list.

use atf_domain::text::{fold, visible_line};
use atf_domain::{Failure, Result};
use atf_engine::{Kind, Repository};
use atf_platform::store::Cursor;
use url::form_urlencoded::Serializer;

const MAX_CHARS: usize = 300;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tab {
    /// For this person, or for an auditor for anybody.
    Waiting,
    /// Made for this person, and waiting for another.
    Asked,
    Decided,
}

const TABS: [(Tab, &str); 3] = [
    (Tab::Waiting, "waiting"),
    (Tab::Asked, "asked"),
    (Tab::Decided, "decided"),
];

#[derive(Clone, Default)]
pub(crate) struct Query {
    /// `None` searches them all.
    pub tab: Option<Tab>,
    pub kind: Option<&'static Kind>,
    pub search: Option<String>,
    pub from: Cursor,
}

impl Query {
    pub fn read(requests: &Repository, given: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let given = |name: &str| match given(name).map(|it| visible_line(&it, MAX_CHARS + 1)) {
            Some(text) if text.chars().count() > MAX_CHARS => Err(Failure::invalid(
                name,
                format!("is longer than the limit of {MAX_CHARS} characters."),
            )),
            text => Ok(text.filter(|it| !it.is_empty())),
        };
        let cursor = |name: &str| match given(name)? {
            Some(text) if !text.is_ascii() => Err(Failure::invalid(
                name,
                "must be as an earlier page gave it.",
            )),
            text => Ok(text),
        };
        let kinds = requests.kinds().map(|kind| (kind, kind.name));
        let search = given("q")?.map(|text| match text.rsplit_once("/requests/") {
            Some((_, id)) => id.trim_end_matches('/').into(),
            None => text,
        });
        let usual = search.is_none().then_some(Tab::Waiting);
        Ok(Self {
            tab: choice("view", given("view")?, &TABS)?.or(usual),
            kind: choice("kind", given("kind")?, &Vec::from_iter(kinds))?,
            search,
            from: match (cursor("before")?, cursor("after")?) {
                (None, None) => Cursor::Latest,
                (Some(position), None) => Cursor::Before(position),
                (None, Some(position)) => Cursor::After(position),
                _ => return Err(Failure::invalid("after", "cannot be sent with `before`.")),
            },
        })
    }

    pub fn address(&self) -> String {
        let is_usual = self.tab == Some(Tab::Waiting) && self.search.is_none();
        let tab = TABS.iter().find(|it| Some(it.0) == self.tab && !is_usual);
        let fields = [
            tab.map(|(_, name)| ("view", *name)),
            self.kind.map(|kind| ("kind", kind.name)),
            self.search.as_deref().map(|text| ("q", text)),
            match &self.from {
                Cursor::Latest => None,
                Cursor::Before(position) => Some(("before", position)),
                Cursor::After(position) => Some(("after", position)),
            },
        ];
        let mut query = Serializer::new(String::new());
        let query = query.extend_pairs(fields.into_iter().flatten()).finish();
        format!("/?{query}").trim_end_matches('?').into()
    }

    pub fn starting(&self, from: Cursor) -> Self {
        Self {
            from,
            ..self.clone()
        }
    }
}

/// One of these by its name, in any letter case and in the plural too.
fn choice<T: Copy>(field: &str, given: Option<String>, all: &[(T, &str)]) -> Result<Option<T>> {
    let Some(given) = given.as_deref().map(fold) else {
        return Ok(None);
    };
    let is_named = |name| [&*given, given.trim_end_matches('s')].contains(&&*fold(name));
    let found = all.iter().find(|(_, name)| is_named(name));
    found.map(|(it, _)| Some(*it)).ok_or_else(|| {
        let names: Vec<_> = all.iter().map(|(_, name)| format!("`{name}`")).collect();
        Failure::invalid(field, format!("must be one of {}.", names.join(", ")))
    })
}
