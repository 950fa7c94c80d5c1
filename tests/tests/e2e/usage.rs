//! What is used and left.

use crate::care::caller;
use crate::choices::assert_says;
use atf_tests::agent::with;
use atf_tests::{each, shared};
use serde_json::{Value, json};

fn usage_from(reports: Value) -> Value {
    let agent = caller();
    let reports = reports
        .to_string()
        .replace("$customer", agent.customer.as_str().unwrap());
    let body = json!({"id": "q", "usageConsumption": reports.parse::<Value>().unwrap()});
    agent.expect("POST TMF677", json!({"body": body}));
    agent.ask("get_usage", json!({"productId": "line"}))
}

fn bucket(name: &str, fields: Value) -> Value {
    with(
        json!({"id": name, "name": name, "product": [{"id": "line"}]}),
        fields,
    )
}

fn counter(kind: &str, level: &str, amount: f64, units: &str) -> Value {
    json!({"counterType": kind, "level": level, "value": {"amount": amount, "units": units}})
}

#[test]
fn a_missing_remainder_is_not_zero_and_others_on_a_shared_bucket_stay_unnamed() {
    let agent = shared().agent(json!({"agent": "care-agent", "customer": "cust-1001"}));
    let mut usage = agent.ask("get_usage", json!({"productId": "prod-mobile-1"}));
    assert!(!usage.to_string().contains("Robin"));
    assert_says(&usage["notice"], "It is not zero");
    assert_eq!(
        usage["topUpUrl"],
        "https://my.example.com/products/prod-mobile-1/top-up"
    );
    assert_eq!(
        usage["outsideAllowances"],
        json!([{"charge": {"amount": "2.40", "currency": "EUR"}}])
    );
    let until = usage["allowances"][0]["until"].clone();
    assert_eq!(
        usage["allowances"].take(),
        json!([
            {"name": "Data", "used": "3.8", "remaining": "1.2", "unit": "GB", "until": until},
            {"name": "Household data", "used": "2.5", "unit": "GB", "until": until, "shared": true},
            {"name": "voice", "remainingText": "Unlimited"},
        ])
    );
}

#[test]
fn figures_stay_in_their_own_units_and_are_never_counted_twice_or_made_up() {
    let counted = |counters: Value| json!({"bucketCounter": counters});
    let by_user = |amount, units| counter("used", "detailByUser", amount, units);
    let usage = usage_from(json!([{"bucketRefOrValue": [
        bucket("both", counted(json!([counter("used", "global", 3.0, "Go"), by_user(2.0, "Go")]))),
        bucket("unlike", counted(json!([by_user(2.0, "GB"), by_user(500.0, "MB")]))),
        bucket("no amount", json!({"remainingValue": {"units": "GB"}})),
        bucket("bare", json!({"remainingValue": 7})),
        bucket("two units", json!({
            "remainingValue": {"amount": "0", "units": "GB"},
            "bucketCounter": [counter("used", "global", 900.0, "MB")],
        })),
    ]}]));
    assert_eq!(
        usage["allowances"],
        json!([
            {"name": "both", "used": "3", "unit": "Go"},
            {"name": "unlike"},
            {"name": "no amount"},
            {"name": "bare", "remaining": "7"},
            {"name": "two units", "used": "900", "remaining": "0", "unit": "GB", "usedUnit": "MB"},
        ])
    );
}

#[test]
fn each_bucket_is_proved_and_another_numbers_charges_are_not_this_lines() {
    let party = |id| json!([{"id": id, "role": "customer"}]);
    let charged =
        json!([{"id": "n", "consumptionSummary": [counter("outOfBucket", "global", 55.0, "EUR")]}]);
    let usage = usage_from(json!([
        {
            "product": [{"id": "theirs"}], "logicalResource": charged, "lastUpdate": "2020-02-01",
            "bucket": [
                bucket("shared", json!({"product": [{"id": "theirs"}, {"id": "line"}]})),
                {"id": "x", "name": "theirs"},
            ],
        },
        {"lastUpdate": "2020-01-01", "bucket": [
            bucket("contested", json!({"relatedParty": party("other")})),
            bucket("elsewhere", json!({"partyAccount": {"id": "account-other"}})),
            {"id": "y", "name": "nobody's"},
            {"id": "z", "name": "the account's", "relatedParty": party("$customer")},
            bucket("ended", json!({"validFor": {"endDateTime": "2020-01-01T00:00:00Z"}})),
        ]},
    ]));
    assert_eq!(
        each(&usage["allowances"], "name"),
        ["shared", "the account's"]
    );
    assert_eq!(usage["allowances"][1]["forAccount"], true);
    assert_eq!(
        (&usage["outsideAllowances"], &usage["incomplete"]),
        (&Value::Null, &json!(true))
    );
}

#[test]
fn reports_of_one_date_count_together_and_another_lines_report_adds_no_charge() {
    let charge = |amount| json!([counter("outOfBucket", "global", amount, "EUR")]);
    let own = json!([{"id": "$customer", "role": "customer"}]);
    let usage = usage_from(json!([
        {
            "logicalResource": [{"id": "other-number", "consumptionSummary": charge(25.0)}],
            "bucket": [{"id": "pool", "name": "Data", "relatedParty": own}],
        },
        {"bucket": [bucket("Calls", json!({}))]},
        {"bucket": [
            bucket("Calls", json!({})),
            bucket("Data", json!({"bucketCounter": charge(12.0)})),
        ]},
    ]));
    assert_eq!(
        each(&usage["allowances"], "name"),
        ["Data", "Calls", "Data"]
    );
    assert_eq!(
        usage["outsideAllowances"],
        json!([{"charge": {"amount": "12.00", "currency": "EUR"}}])
    );
}

#[test]
fn a_query_that_is_still_running_is_followed() {
    let agent = caller();
    let query = |report| json!({"id": "q", "usageConsumption": [report]});
    agent.expect(
        "POST TMF677",
        json!({"body": query(json!({"state": "inProgress"}))}),
    );
    let done = json!({"state": "done", "bucketRefOrValue": [bucket("late", json!({}))]});
    agent.expect("GET TMF677", json!({"body": query(done)}));
    let usage = agent.ask("get_usage", json!({"productId": "line"}));
    assert_eq!(each(&usage["allowances"], "name"), ["late"]);
}

#[test]
fn reports_that_name_no_product_give_their_latest_period_and_its_charge() {
    let month = |date: &str, left: u32, charge| {
        json!({
            "effectiveDate": date, "relatedParty": [{"id": "$customer", "role": "customer"}],
            "bucket": [{
                "id": date, "name": "Data", "remainingValue": left,
                "bucketCounter": [counter("outOfBucket", "global", charge, "EUR")],
            }],
        })
    };
    let usage = usage_from(json!([
        month("2020-11-30", 5, 3.0),
        month("2020-12-31", 1, 12.0)
    ]));
    assert_eq!(each(&usage["allowances"], "remaining"), ["1"]);
    assert_eq!(
        usage["outsideAllowances"],
        json!([{"charge": {"amount": "12.00", "currency": "EUR"}}])
    );
}

#[test]
fn a_charge_is_given_once_whatever_other_reports_come_with_it() {
    let charge = json!([counter("outOfBucket", "global", 12.0, "EUR")]);
    let at = |second: u32, report| {
        let date = format!("2020-12-31T10:00:0{second}Z");
        with(report, json!({"effectiveDate": date}))
    };
    let total = json!({"product": [{"id": "line", "consumptionSummary": charge}]});
    let counted = json!({"bucket": [bucket("Data", json!({"bucketCounter": charge}))]});
    let pool = bucket(
        "pool",
        json!({"product": [{"id": "theirs"}, {"id": "line"}]}),
    );
    let siblings = json!({"product": [{"id": "theirs"}], "bucket": [pool]});
    let pooled = json!({"bucket": [{
        "id": "pool", "relatedParty": [{"id": "$customer", "role": "customer"}],
        "bucketCounter": [counter("outOfBucket", "global", 25.0, "EUR")],
    }]});
    let pass = bucket(
        "pass",
        json!({"validFor": {"endDateTime": "2020-01-01T00:00:00Z"}}),
    );
    for reports in [
        [
            at(1, pooled.clone()),
            at(0, with(total.clone(), json!({"bucket": [pass]}))),
        ],
        [at(1, pooled), at(0, counted.clone())],
        [at(1, siblings.clone()), at(0, total.clone())],
        [at(1, siblings), at(0, counted.clone())],
        [at(0, total), at(0, counted)],
    ] {
        assert_eq!(
            usage_from(json!(reports))["outsideAllowances"],
            json!([{"charge": {"amount": "12.00", "currency": "EUR"}}])
        );
    }
}

#[test]
fn an_earlier_report_brings_back_no_allowance_that_the_latest_has() {
    let own = json!([{"id": "$customer", "role": "customer"}]);
    let pool = |left: u32| json!({"id": left, "name": "Data", "remainingValue": left, "relatedParty": own});
    let unlimited = json!([{"counterType": "voice", "valueName": "Unlimited"}]);
    let usage = usage_from(json!([
        {"lastUpdate": "2020-12-31", "bucket": [pool(1), bucket("sms", json!({
            "product": [{"id": "line", "consumptionSummary": unlimited}],
        }))]},
        {"lastUpdate": "2020-12-15", "bucket": [bucket("voice", json!({"remainingValue": 0}))]},
        {"lastUpdate": "2020-11-30", "bucket": [pool(5)]},
    ]));
    assert_eq!(
        usage["allowances"],
        json!([
            {"name": "Data", "remaining": "1", "forAccount": true},
            {"name": "sms"},
            {"name": "voice", "remainingText": "Unlimited"},
        ])
    );
}
