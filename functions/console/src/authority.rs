//! Who may see, decide and resolve a request. No I/O, and anything in doubt is a no.

use atf_admission::Person;
use atf_domain::config::Config;
use atf_engine::Record;

pub(crate) fn may_decide(config: &Config, person: &Person, record: &Record) -> bool {
    let user = &record.origin.user;
    let Some(roles) = record.able_approvers(config) else {
        return person.who.is(user) == Some(true);
    };
    person.who.is(user) == Some(false) && roles.iter().any(|it| person.roles.contains(&it.role))
}

pub(crate) fn is_operator(config: &Config, person: &Person) -> bool {
    person.roles.contains(&config.console.operator_role)
}

/// Where a second person must decide, the requester may not resolve. An operator who cannot be told
/// apart from them may: a finding is checked upstream, and somebody must be able to end it.
pub(crate) fn may_resolve(config: &Config, person: &Person, record: &Record) -> bool {
    let impartial = record.rules(config).approvers.is_none()
        || person.who.is(&record.origin.user) != Some(true);
    record.reviewed && is_operator(config, person) && impartial
}

pub(crate) fn may_see(config: &Config, person: &Person, record: &Record) -> bool {
    may_decide(config, person, record) || may_resolve(config, person, record)
}
