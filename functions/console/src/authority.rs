//! Who may see, decide, withdraw and resolve a request. No I/O, and anything in doubt is a no.

use atf_admission::Person;
use atf_domain::config::Config;
use atf_engine::Record;

pub(crate) fn may_decide(config: &Config, person: &Person, record: &Record) -> bool {
    match record.rules(config).approvers {
        None => is_its_user(person, record),
        Some(_) => deciding_role(config, person, record).is_some(),
    }
}

/// The first of their roles under which they are the second person.
pub(crate) fn deciding_role<'a>(
    config: &'a Config,
    person: &Person,
    record: &Record,
) -> Option<&'a str> {
    let mut able = record.able_approvers(config)?.into_iter();
    let held = able.find(|it| person.roles.contains(&it.role))?;
    is_another(person, record).then_some(&held.role)
}

/// Neither this nor `is_another` holds of somebody who cannot be told apart from the user.
pub(crate) fn is_its_user(person: &Person, record: &Record) -> bool {
    person.who.is(&record.origin.user) == Some(true)
}

fn is_another(person: &Person, record: &Record) -> bool {
    person.who.is(&record.origin.user) == Some(false)
}

pub(crate) fn may_withdraw(config: &Config, person: &Person, record: &Record) -> bool {
    record.rules(config).admits_user() && is_its_user(person, record)
}

pub(crate) fn is_auditor(config: &Config, person: &Person) -> bool {
    person.roles.contains(&config.console.auditor_role)
}

pub(crate) fn is_approver(config: &Config, person: &Person) -> bool {
    config.approver_roles().any(|it| person.roles.contains(it))
}

pub(crate) fn is_operator(config: &Config, person: &Person) -> bool {
    person.roles.contains(&config.console.operator_role)
}

/// Where a second person must decide, the requester may not resolve. An operator who cannot be told
/// apart from them may: a finding is checked upstream, and somebody must be able to end it.
pub(crate) fn may_resolve(config: &Config, person: &Person, record: &Record) -> bool {
    let impartial = record.rules(config).approvers.is_none() || !is_its_user(person, record);
    record.reviewed && is_operator(config, person) && impartial
}

/// A decision stays in sight when a limit is lowered, and not when its maker leaves every role.
fn answers_for(config: &Config, person: &Person, record: &Record) -> bool {
    let decided_it = record.decided_by().and_then(|it| it.is(&person.who)) == Some(true);
    (decided_it && is_approver(config, person))
        || (is_another(person, record) && record.past_roles().any(|it| person.roles.contains(it)))
}

pub(crate) fn may_see(config: &Config, person: &Person, record: &Record) -> bool {
    is_auditor(config, person)
        || [may_decide, may_withdraw, may_resolve, answers_for]
            .iter()
            .any(|holds| holds(config, person, record))
}

#[cfg(test)]
mod tests {
    use super::*;
    use atf_domain::{Time, config};
    use atf_engine::{Header, Status};
    use serde_json::{Value, from_value, json};

    const ROLES: &str = r#"[orders]
        approvers = [
        { role = "clerk", limit = { EUR = "99" } }, { role = "lead", limit = { EUR = "100" } }]"#;

    fn config(settings: &str) -> Config {
        let example = include_str!("../../../infra/config/example.toml");
        config::parse(&format!("{example}\n{settings}")).unwrap()
    }

    fn human(subject: &str, person: Option<&str>) -> Value {
        json!({"issuer": "i", "subject": subject, "person": person})
    }

    fn person(subject: &str, known_as: Option<&str>, role: &str) -> Person {
        from_value(json!({"who": human(subject, known_as), "name": "", "roles": [role]})).unwrap()
    }

    /// Alice's order for EUR 100.
    fn order(reviewed: bool) -> Record {
        let origin = json!({
            "agent": "a", "user": human("alice", Some("alice")), "customer": "c", "session": "s",
            "correlationId": "c",
        });
        let header = Header {
            id: "dr-1",
            origin: &from_value(origin).unwrap(),
            status: Status::Waiting,
            now: Time::default(),
            expires_at: Time::default(),
        };
        let price = json!({"amount": "100", "currency": "EUR"});
        let prices = json!([{"type": "one_off", "tax": "included", "price": price}]);
        let offer = json!({"id": "o", "name": "Phone", "prices": prices});
        let line = json!({"action": "add", "quantity": 1, "installed": false, "offer": offer});
        let content = json!({"purchase": {"lines": [line]}});
        let mut order = atf_proposals::order::READER
            .create(&header, content)
            .unwrap();
        order.reviewed = reviewed;
        order
    }

    #[test]
    fn without_approvers_the_user_decides_under_any_name_and_nobody_else_sees_it() {
        let (config, order) = (config(""), order(false));
        for user in [person("alice", None, ""), person("a-2", Some("alice"), "")] {
            assert!(may_decide(&config, &user, &order));
        }
        for other in [person("bob", Some("bob"), "lead"), person("a-2", None, "")] {
            assert!(!may_see(&config, &other, &order));
        }
    }

    #[test]
    fn with_approvers_it_takes_another_person_whose_limit_covers_it() {
        let (config, order) = (config(ROLES), order(false));
        assert!(may_decide(
            &config,
            &person("bob", Some("bob"), "lead"),
            &order
        ));
        for unfit in [
            person("bob", Some("bob"), "clerk"),
            person("bob", None, "lead"),
        ] {
            assert!(!may_see(&config, &unfit, &order), "{unfit:?}");
        }
    }

    #[test]
    fn its_user_and_an_auditor_see_what_another_decides_and_only_the_user_withdraws_it() {
        let (config, order) = (config(ROLES), order(true));
        let user = person("a-2", Some("alice"), "lead");
        let auditor = person("bob", Some("bob"), "atf-auditor");
        for (person, withdraws) in [(user, true), (auditor, false)] {
            let rights = [may_see, may_decide, may_resolve, may_withdraw];
            let rights = rights.map(|holds| holds(&config, &person, &order));
            assert_eq!(rights, [true, false, false, withdraws]);
        }
    }

    #[test]
    fn a_decision_stays_in_sight_under_a_lower_limit_and_not_without_a_role() {
        let (config, mut order) = (config(ROLES), order(false));
        let decision = json!({"by": human("bob", Some("bob")), "at": Time::default()});
        order.decision = from_value(decision).unwrap();
        let sees = |name, role| may_see(&config, &person(name, Some(name), role), &order);
        assert!(sees("bob", "clerk"));
        assert!(!sees("bob", "") && !sees("carol", "clerk"));
    }

    #[test]
    fn an_operator_resolves_only_what_went_to_review_and_is_not_theirs_to_gain_from() {
        let (own_approval, second_person) = (config(""), config(ROLES));
        let role = &own_approval.console.operator_role;
        let (stranger, alice) = (person("bob", None, role), person("alice", None, role));
        assert!(may_resolve(&second_person, &stranger, &order(true)));
        assert!(!may_decide(&second_person, &stranger, &order(true)));
        assert!(!may_see(&second_person, &stranger, &order(false)));
        assert!(!may_resolve(&second_person, &alice, &order(true)));
        assert!(may_resolve(&own_approval, &alice, &order(true)));
        assert!(!may_resolve(
            &own_approval,
            &person("alice", None, ""),
            &order(true)
        ));
    }
}
