use super::lookup::Finding;
use super::outcome::Weighing;
use super::{CustomAction, READER};
use crate::contract;
use crate::task::{Delegated, Report, Task};
use atf_domain::config::{self, Config};
use atf_domain::{Category, Failure, Time};
use atf_engine::{Action, Header, Observation, Record, Resolution, Status};
use chrono::TimeDelta;
use serde_json::{Value, from_value, json};

const ROUTE: &str = r#"
[connector.routes.credit]
capability = "credit"
recipient = "billing"
function = "billing"
scopes = ["credits:request"]
effect = true
summary = "Credit {value} for {note}"
amount_field = "value"
approvers = [{ role = "clerk", limit = { EUR = "50" } }, { role = "lead" }]
result_schema = { required = ["reference"] }
task_schema.required = ["value"]
task_schema.properties.value = { type = "string" }
task_schema.properties.currency = { type = "string" }
task_schema.properties.note = { type = "string", title = "Why" }
task_schema.properties.lines = { type = "array", items.properties.billId = { type = "string", title = "Bill" } }
"#;

fn config(change: (&str, &str)) -> Config {
    let example = include_str!("../../../../infra/config/example.toml");
    config::parse(&format!("{example}\n{}", ROUTE.replace(change.0, change.1))).unwrap()
}

const AS_IT_IS: (&str, &str) = ("", "");

fn asked(config: &Config, given: Value) -> Result<Record, Failure> {
    let route = &config.connector.routes["credit"];
    let task = Task {
        intent: "credit".into(),
        recipient: "billing".into(),
        arguments: contract::task("credit", route, given.as_object().unwrap())?.0,
        ..Task::default()
    };
    let origin = json!({
        "agent": "a", "user": {"issuer": "i", "subject": "s"}, "customer": "c",
        "session": "s", "correlationId": "c",
    });
    let header = Header {
        id: "ac-1",
        origin: &from_value(origin).unwrap(),
        status: Status::Checking,
        now: Time::default(),
        expires_at: Time::default(),
    };
    READER.create(&header, CustomAction::new(task, route)?)
}

fn action(record: &Record) -> &CustomAction {
    record.get().unwrap()
}

#[test]
fn an_amount_is_sent_as_it_is_approved_and_decides_who_may_approve() {
    let as_number = (
        "value = { type = \"string\" }",
        "value = { type = \"number\" }",
    );
    let as_money = (
        as_number.0,
        "value = { type = 'object', required = ['value', 'unit'], \
         properties = { value.type = 'number', amount.type = 'number', unit.enum = ['eur'] } }",
    );
    for (change, given, sent, roles) in [
        (
            AS_IT_IS,
            json!({"value": " 12,50 "}),
            json!({"value": "12.50"}),
            "clerk lead",
        ),
        (
            AS_IT_IS,
            json!({"value": "1e3"}),
            json!({"value": "1000"}),
            "lead",
        ),
        (
            as_number,
            json!({"value": "50.01"}),
            json!({"value": 50.01}),
            "lead",
        ),
        (
            AS_IT_IS,
            json!({"value": 5, "currency": "usd"}),
            json!({"value": "5", "currency": "USD"}),
            "lead",
        ),
        (
            as_money,
            json!({"value": {"value": 50.5, "amount": 1, "unit": "EUR"}}),
            json!({"value": {"value": 50.5, "amount": 1, "unit": "eur"}}),
            "lead",
        ),
    ] {
        let config = config(change);
        let record = asked(&config, given).unwrap();
        assert_eq!(json!(action(&record).task.arguments), sent);
        let able = record.able_approvers(&config).unwrap();
        assert_eq!(
            Vec::from_iter(able.iter().map(|it| &*it.role)).join(" "),
            roles
        );
        assert!(action(&record).standing_route(&config).is_some(), "{sent}");
    }
}

#[test]
fn what_cannot_be_paid_is_unclear_or_is_not_in_the_schema_is_refused_by_name() {
    let fixed = config(("effect", "currency = 'EUR'\neffect"));
    for (given, field) in [
        (json!({"value": "0"}), "task.value"),
        (json!({"value": "-5"}), "task.value"),
        (json!({"value": "0.001"}), "task.value"),
        (json!({"value": "1.500"}), "task.value"),
        (json!({"value": "1,500"}), "task.value"),
        (json!({"value": "five"}), "task.value"),
        (json!({"value": "5", "currency": "USD"}), "task.currency"),
        (
            json!({"value": "5", "customer_id": "d"}),
            "task.customer_id",
        ),
        (
            json!({"value": "5", "lines": [{"customerId": "d"}]}),
            "task.lines[0].customerId",
        ),
        (json!({"value": "5", "note": "a".repeat(9000)}), "task"),
    ] {
        let failure = asked(&fixed, given).err().unwrap();
        assert_eq!(
            (failure.category, failure.field.as_deref()),
            (Category::InvalidInput, Some(field))
        );
    }
}

#[test]
fn every_value_is_shown_whole_and_none_is_read_as_a_template() {
    let (config, note) = (config(AS_IT_IS), format!("{{value}} {}", "a".repeat(3000)));
    let given = json!({"value": "5", "note": note, "lines": [{"billId": "b1"}, {"billId": "b2"}]});
    let record = asked(&config, given).unwrap();
    assert!(
        record
            .content()
            .summary()
            .starts_with("Credit 5 for {value} aaa")
    );
    let view = record.view(&config);
    let foreign = view.facts.iter().filter(|it| it.is_foreign);
    let shown: Vec<_> = foreign.map(|it| (&*it.label, &*it.text)).collect();
    let lines = [("Lines 1: Bill", "b1"), ("Lines 2: Bill", "b2")];
    assert_eq!(shown, [lines, [("Why", &*note), ("Value", "5")]].concat());
    assert_eq!(view.amounts, ["EUR 5.00"]);
}

#[test]
fn it_no_longer_stands_if_its_route_or_its_stored_terms_say_something_else() {
    let usual = config(AS_IT_IS);
    let mut record = asked(&usual, json!({"value": "60"})).unwrap();
    for change in [
        ("Credit {value}", "Charge {value}"),
        ("recipient = \"billing", "recipient = \"other"),
        ("routes.credit", "routes.other"),
        ("EUR", "USD"),
        (
            "value = { type = \"string\"",
            "value = { maxLength = 1, type = \"string\"",
        ),
    ] {
        assert!(
            action(&record)
                .bar(&config(change), Time::default())
                .is_some(),
            "{change:?}"
        );
    }
    assert_eq!(action(&record).bar(&usual, Time::default()), None);
    let (stored, _) = record.get_mut::<CustomAction>().unwrap();
    stored.terms.amount.as_mut().unwrap().number = 1.into();
    assert!(stored.bar(&usual, Time::default()).is_some());
}

#[test]
fn a_results_amount_is_compared_in_whatever_shape_it_has() {
    let as_money = (
        "value = { type = \"string\" }",
        "value = { type = 'object', required = ['amount', 'currency'], \
         properties = { amount.type = 'string', currency.type = 'string' } }",
    );
    for (change, task) in [
        (AS_IT_IS, json!({"value": "15"})),
        (
            as_money,
            json!({"value": {"amount": "15", "currency": "EUR"}}),
        ),
    ] {
        let config = config(change);
        let approved = action(&asked(&config, task).unwrap()).terms.amount.unwrap();
        let place = config.connector.routes["credit"].amount_place().unwrap();
        for (result, differs) in [
            (json!({}), false),
            (json!({"value": null}), false),
            (json!({"value": 15.0}), false),
            (
                json!({"value": {"amount": "15.00", "currency": "eur"}}),
                false,
            ),
            (json!({"value": {"value": 15, "unit": "EUR"}}), false),
            (json!({"value": "150"}), true),
            (json!({"value": "15", "currency": "USD"}), true),
            (json!({"value": {"value": 150, "unit": "EUR"}}), true),
            (json!({"value": {"amount": 15, "unit": "points"}}), true),
            (json!({"value": {"cents": 1500}}), true),
        ] {
            assert_eq!(
                approved.is_contradicted_by(&result, &place),
                differs,
                "{result}"
            );
        }
    }
}

/// The outcome's name, with `?` if it is still to be watched.
fn weighed(
    (report, finding): (Option<Report>, Option<Finding>),
    resolution: Option<Option<&str>>,
    (seconds, is_late): (i64, bool),
) -> String {
    let config = config(AS_IT_IS);
    let mut record = asked(&config, json!({"value": "20"})).unwrap();
    let (action, request) = record.get_mut::<CustomAction>().unwrap();
    (action.task.dispatch.report, action.doubt.in_doubt) = (report, is_late);
    request.resolution = resolution.map(|found| Resolution {
        found: found.map(|id| id.parse().unwrap()),
        ..Resolution::default()
    });
    let mut weighing = Weighing {
        route: action.route(&config),
        action,
        request,
        now: Time::default() + TimeDelta::seconds(seconds),
    };
    let name = match weighing.weigh(finding) {
        Observation::Found(id) => id.to_string(),
        Observation::Pending(_) => "pending".into(),
        Observation::Inconclusive(_) => "unseen".into(),
        Observation::Rejected(_) | Observation::Failed(_) => "not done".into(),
        Observation::Mismatch(_) => "person".into(),
        _ => unreachable!(),
    };
    name + if weighing.action.doubt.in_doubt {
        "?"
    } else {
        ""
    }
}

#[test]
fn the_lookup_outweighs_the_executor_and_what_neither_settles_is_never_called_done_or_failed() {
    let says = |result: Value| Some(Report::Response(result));
    let made = |id: &str| json!({"reference": id});
    let found = |result: Value| Some(Finding::Done(Some(result)));
    let no = || Some(Report::Failed(Failure::conflict("no").body("")));
    let unsure = || {
        Some(Report::Failed(
            Failure::new(Category::UpstreamError, "?").body(""),
        ))
    };
    let (absent, failed) = (
        || Some(Finding::NotFound),
        Some(Finding::Failed("no".into())),
    );
    for (evidence, seconds, expected) in [
        ((says(made("a")), None), 0, "a"),
        ((says(json!({})), None), 0, "person"),
        (
            (says(json!({"reference": "a", "value": 20.0})), None),
            0,
            "a",
        ),
        (
            (says(json!({"reference": "a", "value": "200"})), None),
            0,
            "person",
        ),
        (
            (
                says(json!({"reference": "a", "value": 20, "currency": "USD"})),
                None,
            ),
            0,
            "person",
        ),
        (
            (says(json!({"reference": "a", "customerId": "d"})), None),
            0,
            "person",
        ),
        ((no(), None), 0, "not done"),
        ((unsure(), None), 999, "person"),
        ((None, None), 999, "pending"),
        ((None, found(made("a"))), 0, "a"),
        ((no(), Some(Finding::Done(None))), 0, "ac-1"),
        ((says(made("a")), found(made("b"))), 0, "person"),
        ((None, found(json!({"value": 21}))), 0, "person"),
        ((says(made("a")), absent()), 999, "pending"),
        ((says(made("a")), failed), 0, "person"),
        ((None, absent()), 999, "pending"),
        ((no(), Some(Finding::Pending)), 999, "pending"),
        ((no(), absent()), 119, "not done?"),
        ((no(), absent()), 120, "not done"),
        ((unsure(), absent()), 999, "pending"),
        ((says(made("a")), Some(Finding::Unknown)), 999, "unseen"),
        (
            (says(json!({"value": 21})), Some(Finding::Unknown)),
            0,
            "person",
        ),
        ((says(json!({"value": 21})), absent()), 0, "person"),
        (
            (says(json!({"customer_id": "d"})), Some(Finding::Done(None))),
            0,
            "person",
        ),
        ((says(made("CN/1")), found(made("CN/2"))), 0, "person"),
        (
            (says(json!({"reference": "CN/1", "value": null})), None),
            0,
            "ac-1",
        ),
    ] {
        assert_eq!(
            weighed(evidence.clone(), None, (seconds, false)),
            expected,
            "{evidence:?}"
        );
    }
    for (evidence, report, seconds, expected) in [
        ((None, None), Some("a"), 0, "a"),
        ((None, None), None, 119, "pending"),
        ((None, None), None, 120, "not done"),
        ((says(made("a")), None), None, 120, "not done"),
        ((says(made("a")), None), Some("b"), 0, "b"),
        ((None, Some(Finding::Unknown)), None, 999, "pending"),
        ((says(made("a")), absent()), Some("a"), 120, "not done"),
        ((says(made("a")), found(made("b"))), Some("b"), 0, "b"),
        ((None, found(made("b"))), None, 120, "b"),
    ] {
        assert_eq!(
            weighed(evidence.clone(), Some(report), (seconds, false)),
            expected,
            "{evidence:?}"
        );
    }
    let unseen_by_the_operator = weighed((says(made("a")), None), Some(None), (120, true));
    assert_eq!(unseen_by_the_operator, "a");
}

#[test]
fn a_result_replaces_an_earlier_refusal_and_nothing_replaces_a_result() {
    let mut record = asked(&config(AS_IT_IS), json!({"value": "20"})).unwrap();
    let (action, request) = record.get_mut::<CustomAction>().unwrap();
    let (no, [first, second]) = (
        Report::Invalid("?".into()),
        [1, 2].map(|it| Report::Response(json!(it))),
    );
    for report in [no.clone(), first.clone(), no, second] {
        action.take(request, report, Time::default());
    }
    assert_eq!(action.task.dispatch.report, Some(first));
}
