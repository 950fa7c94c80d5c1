//! Who may see, decide and resolve a request. No I/O, and anything in doubt is a no.

use atf_admission::Person;
use atf_domain::Origin;
use atf_domain::config::Config;
use atf_proposals::{Kind, Record};

pub(super) fn may_decide<K: Kind>(config: &Config, person: &Person, content: &K) -> bool {
    let Origin { user, .. } = content.origin();
    let Some(roles) = content.able_approvers(config) else {
        return person.who.is(user) == Some(true);
    };
    person.who.is(user) == Some(false) && roles.iter().any(|it| person.roles.contains(&it.role))
}

pub(super) fn is_operator(config: &Config, person: &Person) -> bool {
    person.roles.contains(&config.console.operator_role)
}

/// Where a second person must decide, the requester may not resolve. An operator who cannot be told
/// apart from them may: a finding is checked upstream, and the request must be on somebody's desk.
pub(super) fn may_resolve<K: Kind>(config: &Config, person: &Person, record: &Record<K>) -> bool {
    let impartial =
        K::approvers(config).is_none() || person.who.is(&record.origin().user) != Some(true);
    record.reviewed && is_operator(config, person) && impartial
}

pub(super) fn may_see<K: Kind>(config: &Config, person: &Person, record: &Record<K>) -> bool {
    record.content.concerns_people()
        && (may_decide(config, person, &record.content) || may_resolve(config, person, record))
}
