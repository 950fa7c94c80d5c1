//! A list is read to its end, or said to be incomplete.

use crate::reading::owned;
use atf_tests::{Agent, Sandbox, each, list, shared, text};
use serde_json::{Value, json};

/// Only the last is active.
fn products(agent: &Agent, count: usize) -> Vec<Value> {
    let status = |n| if n == count { "active" } else { "terminated" };
    (1..=count)
        .map(|n| owned(agent, json!({"id": format!("p-{n}"), "status": status(n)})))
        .collect()
}

fn active(agent: &Agent) -> Value {
    agent.ask("get_customer_products", json!({"status": "active"}))
}

#[test]
fn a_silent_cap_of_any_size_loses_no_record() {
    for (cap, count) in [(25, 26), (25, 50), (1, 3), (7, 30), (99, 100)] {
        let agent = shared().customer();
        let capped = json!({"records": products(&agent, count), "maxPageSize": cap, "times": 99});
        agent.expect("GET TMF637", capped);
        let result = active(&agent);
        assert_eq!(each(&result["products"], "id"), [format!("p-{count}")]);
        assert_eq!(result["incomplete"], Value::Null);
        assert_eq!(
            agent.upstream("GET TMF637")[1]["query"]["offset"],
            cap.to_string()
        );
    }
}

#[test]
fn a_capped_list_whose_next_page_cannot_be_had_is_incomplete() {
    for next in [
        json!({"status": 404, "body": "<html>No route</html>"}),
        json!({"status": 200, "body": {"code": "500", "reason": "Timeout"}}),
        json!({"status": 404, "body": {"message": "no Route matched"}, "times": 9}),
        json!({"status": 400}),
        Value::Null,
    ] {
        let agent = shared().customer();
        let page = json!({"body": products(&agent, 25)});
        agent.expect("GET TMF637", page.clone());
        agent.expect("GET TMF637", if next.is_null() { page } else { next });
        assert_eq!(active(&agent)["incomplete"], true);
    }
}

#[test]
fn doctor_fails_an_unfiltered_list_that_is_too_long_to_read() {
    let sandbox = Sandbox::start(
        "v4",
        "apis.TMF622 = { customer_filter = \"\", page_size = 500 }",
    );
    let verdict = || {
        let run = sandbox.atf(&["--json", "doctor"]);
        let rows = run.json();
        let row = list(&rows)
            .iter()
            .find(|row| row["check"] == "TMF622 unfiltered list");
        let row = row.expect("the list is not checked");
        (
            run.code,
            text(&row["result"]).to_owned(),
            text(&row["detail"]).contains("2,000"),
        )
    };
    assert_eq!(verdict(), (0, "warn".into(), true));
    let orders: Value = (0..2001)
        .map(|n| json!({"id": format!("po-{n}")}))
        .collect();
    sandbox.simulate(
        "replies",
        json!({"api": "TMF622", "method": "GET", "records": orders, "times": 99}),
    );
    assert_eq!(verdict(), (1, "FAIL".into(), true));
}

#[test]
fn only_a_read_tool_takes_the_word_that_pages_are_not_capped_and_doctor_checks_it() {
    let sandbox = Sandbox::start(
        "v4",
        "apis.TMF637 = { honours_page_size = true, page_size = 30 }",
    );
    let requests = |count, tool: &str, arguments: Value| {
        let agent = sandbox.customer();
        agent.expect(
            "GET TMF637",
            json!({"records": products(&agent, count), "times": 99}),
        );
        agent.call(tool, arguments);
        agent.upstream("GET TMF637").len()
    };
    assert_eq!(requests(20, "get_customer_products", json!({})), 1);
    assert_eq!(requests(45, "get_customer_products", json!({})), 2);
    let order = json!({"items": [{"action": "add", "offerId": "offer-mobile-m"}]});
    assert_eq!(requests(20, "draft_order", order), 2);

    let verdict = |count: usize, cap: usize| {
        let records: Value = (0..count)
            .map(|n| json!({"id": format!("p-{n}")}))
            .collect();
        sandbox.simulate("reset", json!({}));
        let list_of = json!({"api": "TMF637", "method": "GET", "records": records, "maxPageSize": cap, "times": 99});
        sandbox.simulate("replies", list_of);
        let rows = sandbox.atf(&["--json", "doctor"]).json();
        let is_ours = |row: &&Value| row["check"] == "TMF637 honours_page_size";
        list(&rows).iter().find(is_ours).unwrap()["result"].clone()
    };
    assert_eq!(
        [verdict(40, 30), verdict(20, 30), verdict(40, 25)],
        ["ok", "warn", "FAIL"]
    );
}
