//! The console's lists through its API, where a record is not as this release would write it.

use crate::in_flight::restore;
use crate::orders::record;
use crate::tokens::claims;
use atf_platform::Table;
use atf_tests::agent::with;
use atf_tests::{Sandbox, each, http, list, root, shared, text, until};
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// The ids on every page of a list, once it is complete.
fn all(sandbox: &Sandbox, user: &str, query: &str) -> Vec<String> {
    let page = |more: &str| {
        sandbox
            .console(user, "GET", &format!("?{query}{more}"), Value::Null)
            .ok()
    };
    let first = until(|| page(""), |it| it["incomplete"] == false);
    let after = |it: &Value| {
        Some(page(&format!(
            "&before={}",
            it["next"].as_str()?.replace('#', "%23")
        )))
    };
    let pages: Vec<_> = std::iter::successors(Some(first), after).collect();
    let ids = pages
        .iter()
        .flat_map(|it| each(&it["requests"], "requestId"));
    ids.map(Into::into).collect()
}

fn with_format_1() -> (Sandbox, Value) {
    let recording = std::fs::read_to_string(root().join("tests/stored/in-flight/format-1.json"));
    let (sandbox, recording) = (
        Sandbox::start("v4", ""),
        recording.unwrap().parse().unwrap(),
    );
    restore(&sandbox, &recording);
    (sandbox, recording)
}

#[test]
fn requests_of_format_1_are_in_every_view_and_stay_of_that_format() {
    let (sandbox, recording) = with_format_1();
    let requests = recording["requests"].as_object().unwrap();
    let id = |name: &str| text(&requests[name]["id"]).to_owned();
    let has = |user: &str, query: &str, names: &[&str]| {
        let listed = all(&sandbox, user, query);
        for name in names {
            assert!(listed.contains(&id(name)), "{name} for {user} in {query}");
        }
    };
    let before = sandbox.stored(Table::Drafts, &record(&id("submitted")));
    let user = |name: &str| text(&requests[name]["user"]);
    has(user("awaiting_approval"), "", &["awaiting_approval"]);
    has("supervisor", "", &["AWAITING_APPROVAL"]);
    has("operator", "", &["needs_review", "ESCALATED"]);
    has(
        "supervisor-2",
        "view=decided",
        &["REJECTED", "EXPIRED", "ACCEPTED, by a person"],
    );
    has(user("rejected"), "view=Decided&kind=Orders", &["rejected"]);
    for (name, term) in [
        ("expired", &requests["expired"]["customer"]),
        ("submitted", &requests["submitted"]["orders"][0]["id"]),
        ("CLOSED", &requests["CLOSED"]["orders"][0]["id"]),
        ("CLOSED", &requests["CLOSED"]["refunds"][0]["id"]),
    ] {
        has("auditor", &format!("q={}", text(term)), &[name]);
    }
    let actions = requests.keys().filter(|name| !name.ends_with("question"));
    let actions: BTreeSet<_> = actions.map(|it| id(it)).collect();
    // One that is in flight may move from one list to the other between the two readings.
    let audited = || {
        ["", "view=decided"]
            .map(|view| all(&sandbox, "auditor", view))
            .concat()
    };
    until(|| BTreeSet::from_iter(audited()), |ids| *ids == actions);

    let mut after = sandbox.stored(Table::Drafts, &record(&id("submitted")));
    after.as_object_mut().unwrap().remove("filing").unwrap();
    assert_eq!(after, before);
    assert_eq!(sandbox.atf(&["audit", "verify"]).code, 0);
}

#[test]
fn the_sweeper_lists_them_with_nobody_at_the_console_and_announces_none_again() {
    let (sandbox, recording) = with_format_1();
    sandbox.sweep();
    let page = sandbox
        .console("auditor", "GET", "?view=decided", Value::Null)
        .ok();
    assert!(page["incomplete"] == false && list(&page["requests"]).len() == 20);
    let items = sandbox.items(Table::Drafts);
    for name in ["submitted", "rejected", "expired", "stale", "failed"] {
        let id = &recording["requests"][name]["id"];
        let is_it = |item: &&Value| item["pk"]["S"] == *id && item["sk"]["S"] == "record";
        let item = list(&items).iter().find(is_it).unwrap();
        assert!(item["dueAt"].is_null(), "{name}");
        assert!(text(&item["inbox"]["S"]).starts_with("settled#"));
    }
}

#[test]
fn a_record_that_cannot_be_read_takes_no_other_from_the_list_and_is_not_taken_for_none() {
    let sandbox = Sandbox::start("v4", "");
    let agent = sandbox.customer();
    let (broken, whole) = (agent.draft(), agent.again(json!({})).draft());
    sandbox.edit(Table::Drafts, &record(&broken), |it| {
        it["format"] = json!(99)
    });
    let page = sandbox.console(&agent.user, "GET", "", Value::Null).ok();
    assert_eq!(each(&page["requests"], "requestId"), [whole]);
    assert!(page["incomplete"] == true && page["countIsExact"] == false);
}

#[test]
fn a_user_finds_their_draft_with_a_token_that_lacks_their_email() {
    let agent = shared().customer();
    let id = agent.draft();
    let nameless = with(
        claims(&agent.tokens["approverToken"]),
        json!({"email": null}),
    );
    let token = format!(
        "Bearer {}",
        text(&shared().simulate("sign", nameless)["token"])
    );
    let url = shared().console_url("/api/requests");
    let page = http::send("GET", &url, &[("authorization", &token)], "").ok();
    assert_eq!(each(&page["requests"], "requestId"), [id]);
}

#[test]
fn a_request_that_very_many_roles_can_decide_is_listed_for_each_then_and_later() {
    let roles = |count| {
        let others = (0..count).map(|n| format!("{{ role = 'r{n}', limit = {{ EUR = '400' }} }},"));
        let ours = "{ role = 'order-supervisor', limit = { EUR = '400' } }";
        format!("orders.approvers = [{}{ours}]", String::from_iter(others))
    };
    let sandbox = Sandbox::start("v4", &roles(120));
    let id = sandbox.customer().draft();
    assert_eq!(all(&sandbox, "order-supervisor", ""), [&*id]);
    sandbox.decide("order-supervisor", &id, "reject").ok();
    sandbox.configure(&roles(0));
    assert_eq!(all(&sandbox, "order-supervisor-2", "view=decided"), [&*id]);
}

#[test]
fn an_operators_own_request_in_review_is_neither_listed_nor_counted_for_them() {
    let sandbox = Sandbox::start("v4", "");
    let by_hand = |agent: &atf_tests::Agent| {
        let order = agent.paid("EUR 20");
        let unclear = crate::payments::payment(agent, &order, json!({"status": "odd"}));
        agent.serve("TMF676 v4/payment", json!([unclear]));
        agent.ask(
            "request_refund",
            json!({"orderId": order, "reason": "Broken"}),
        );
    };
    by_hand(&sandbox.agent(json!({"user": "operator"})));
    (0..21).for_each(|_| by_hand(&sandbox.customer()));
    let count = |user| sandbox.console(user, "GET", "", Value::Null).ok()["count"].take();
    assert_eq!([count("operator"), count("operator-2")], [21, 22]);
}
