//! Which of the engine's lists hold the requests that a person asks for. No I/O.

use crate::authority::{is_approver, is_auditor, is_operator};
use crate::query::{Query, Tab};
use crate::user::ConsoleUser;
use atf_domain::config::Config;
use atf_engine::{Audience, Filter, Kind, Rules, State};
use atf_platform::store::{Cursor, Hit};

type Lists<'a> = Vec<(&'static Kind, Filter<'a>)>;

fn has_approvers(kind: &Kind, config: &Config) -> bool {
    kind.all_rules(config)
        .iter()
        .any(|it| it.approvers.is_some())
}

fn user_decides(kind: &Kind, config: &Config) -> bool {
    kind.all_rules(config)
        .iter()
        .any(|it| it.approvers.is_none())
}

impl ConsoleUser<'_> {
    fn kinds(&self, query: &Query) -> impl Iterator<Item = &'static Kind> {
        let wanted = query.kind.map(|kind| kind.name);
        (self.console.requests.kinds()).filter(move |it| wanted.is_none_or(|name| name == it.name))
    }

    pub(super) fn lists<'a>(&'a self, query: &'a Query) -> Lists<'a> {
        let (config, person) = (self.config, self.person);
        let is_staff = is_approver(config, person) || is_operator(config, person);
        let own = Audience::Person(&person.who);
        let of_kind = |kind: &'static Kind| {
            let rules = kind.all_rules(config);
            let is_shown = rules.iter().any(Rules::admits_user);
            let filters: Vec<_> = match (&query.search, query.tab) {
                (Some(id), _) if is_staff || is_auditor(config, person) => vec![Filter::About(id)],
                // Not even the length of a list may tell a customer of somebody else's requests.
                (Some(_), _) if is_shown => vec![Filter::WaitingFor(own), Filter::SettledFor(own)],
                (None, Some(Tab::Asked)) if is_shown && has_approvers(kind, config) => {
                    vec![Filter::WaitingFor(own)]
                }
                (None, Some(Tab::Waiting)) => {
                    let audiences = self.audiences(user_decides(kind, config));
                    audiences.map(Filter::WaitingFor).collect()
                }
                (None, Some(Tab::Decided)) => {
                    let audiences = self.audiences(is_shown || is_staff);
                    audiences.map(Filter::SettledFor).collect()
                }
                _ => Vec::new(),
            };
            filters.into_iter().map(move |filter| (kind, filter))
        };
        self.kinds(query).flat_map(of_kind).collect()
    }

    fn audiences(&self, with_own: bool) -> impl Iterator<Item = Audience<'_>> {
        let (config, person) = (self.config, self.person);
        let is_auditor = is_auditor(config, person);
        // Somebody who cannot be told apart from other people is never the second person.
        let is_second = is_approver(config, person) && person.who.person.is_some();
        let is_held =
            move |role: &&String| is_second && config.approver_roles().any(|it| it == *role);
        let others = [
            (with_own, Audience::Person(&person.who)),
            (
                is_auditor || is_operator(config, person),
                Audience::Operators,
            ),
            (is_second, Audience::Approvers),
            (is_auditor, Audience::Everybody),
        ];
        let others = others.into_iter().filter_map(|(is, it)| is.then_some(it));
        (person.roles.iter().filter(is_held))
            .map(|role| Audience::Role(role))
            .chain(others)
    }

    fn lists_roles(&self, kind: &Kind) -> bool {
        let mut all = kind.all_rules(self.config).into_iter();
        all.all(|it| Audience::lists_roles(it.approvers.map_or(0, <[_]>::len)))
    }

    /// Where a person decides some of their own requests of a kind and not others, these lists hold
    /// both. Nothing can be counted while they have an entry.
    pub(super) fn own_in_doubt(&self, query: &Query) -> Lists<'_> {
        let (config, who) = (self.config, &self.person.who);
        let is_mixed = |kind: &&Kind| has_approvers(kind, config) && user_decides(kind, config);
        let own = [
            Filter::WaitingFor(Audience::Person(who)),
            Filter::InReviewFor(who),
        ];
        let kinds = self.kinds(query).filter(is_mixed);
        kinds.flat_map(|kind| own.map(|it| (kind, it))).collect()
    }

    /// Whether the entries can be counted without their records.
    pub(super) fn is_countable(&self, query: &Query) -> bool {
        query.search.is_none()
            && query.tab != Some(Tab::Decided)
            && self.kinds(query).all(|kind| self.lists_roles(kind))
    }

    /// A person's own requests may be in their roles' lists, and are not theirs to settle.
    pub(super) fn own_among(&self, query: &Query) -> Lists<'_> {
        let (config, person) = (self.config, self.person);
        let applies = query.tab == Some(Tab::Waiting) && !is_auditor(config, person);
        let own = [
            (
                is_approver(config, person),
                Filter::WaitingFor(Audience::Person(&person.who)),
            ),
            (
                is_operator(config, person),
                Filter::InReviewFor(&person.who),
            ),
        ];
        let own = own.map(|(has_role, filter)| (has_role && applies).then_some(filter));
        let kinds = (self.kinds(query)).filter(|kind| !user_decides(kind, config));
        kinds
            .flat_map(|kind| own.into_iter().flatten().map(move |it| (kind, it)))
            .collect()
    }

    /// The request whose own id is searched for. It leads the first page.
    pub(super) fn named(&self, query: &Query) -> Option<Hit> {
        let id = query.search.as_ref()?.to_lowercase();
        let is_id = query.from == Cursor::Latest && self.kinds(query).any(|kind| kind.owns(&id));
        let (position, key) = ("~".into(), State::key(&id));
        is_id.then_some(Hit { position, key })
    }
}
