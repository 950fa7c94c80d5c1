//! A refund that another channel has made counts, however it names its payment.

use crate::payments::{euros, payment};
use crate::refunds::{ALL, ask, payment_of, refunded};
use atf_tests::browser::Browser;
use atf_tests::{Sandbox, shared, text};
use serde_json::{Value, json};

fn counts_in_any_spelling(sandbox: &Sandbox) {
    let links: [fn(&str) -> Value; 4] = [
        |id| json!({"id": id.to_uppercase()}),
        |id| json!({"href": format!("https://pay.example.com/v4/payment/{id}")}),
        |id| json!(id),
        |id| json!([{"id": "pay-1"}, {"id": id}]),
    ];
    for link in links {
        let agent = sandbox.customer();
        let order = agent.paid("EUR 14");
        agent.refunded_elsewhere(14, json!({"payment": link(&payment_of(&order))}));
        assert_eq!(
            ask(&agent, &order, ALL).refused("conflict")["message"],
            "Nothing remains to refund on this order."
        );
        assert!(agent.upstream("POST").is_empty());
    }
}

fn without_a_link_it_is_shown_to_a_supervisor(sandbox: &Sandbox) {
    let agent = sandbox.customer();
    let order = agent.paid("EUR 14");
    let earlier = agent.refunded_elsewhere(9, json!({}));
    let task = ask(&agent, &order, ALL).ok();
    let id = text(&task["request_id"]);
    assert_eq!(task["status"], "AWAITING_APPROVAL");
    let shown = format!("Refund {earlier} of EUR 9.00");
    assert!(text(&sandbox.review("supervisor", id).ok()["warnings"][0]).starts_with(&shown));
    let page = Browser::sign_in(sandbox, "supervisor").get(&format!("/requests/{id}"));
    assert!(page.text.contains(&shown));
    sandbox.decide("supervisor", id, "approve").ok();
    agent.task_reaches(&task, "COMPLETED");
    assert_eq!(refunded(&agent), [9, 14]);
}

#[test]
fn an_earlier_refund_counts_in_any_spelling_of_its_link() {
    counts_in_any_spelling(shared());
}

#[test]
fn a_refund_that_names_no_payment_stops_an_automatic_one_and_is_shown_to_the_supervisor() {
    without_a_link_it_is_shown_to_a_supervisor(shared());
}

#[test]
fn both_hold_where_refunds_are_listed_by_account_alone() {
    let settings = "apis.TMF676 = { payment_filter = \"\", account_filter = \"account.id\" }";
    let sandbox = Sandbox::start("v4", settings);
    without_a_link_it_is_shown_to_a_supervisor(&sandbox);
    counts_in_any_spelling(&sandbox);
}

#[test]
fn a_refund_that_cannot_be_this_payments_stops_nothing() {
    let agent = shared().customer();
    let order = agent.paid("EUR 14");
    for ruled_out in [
        json!({"payment": {"id": "pay-1"}}),
        json!({"refundDate": "2020-02-02"}),
        json!({"status": "denied"}),
    ] {
        agent.refunded_elsewhere(3, ruled_out);
    }
    assert_eq!(ask(&agent, &order, ALL).ok()["status"], "COMPLETED");
}

#[test]
fn an_unlinked_refund_made_while_the_supervisor_decides_stops_the_send() {
    let agent = shared().customer();
    let task = ask(&agent, &agent.paid("EUR 80"), ALL).ok();
    agent.refunded_elsewhere(80, json!({}));
    shared()
        .decide("supervisor", text(&task["request_id"]), "approve")
        .ok();
    agent.task_reaches(&task, "REJECTED");
    assert_eq!(refunded(&agent), [80]);
}

#[test]
fn a_refund_beyond_a_silently_capped_page_counts() {
    let agent = shared().customer();
    let order = agent.paid("EUR 18");
    let paid = payment(&agent, &order, json!({}));
    let others =
        (0..25).map(|n| json!({"id": format!("r-{n}"), "payment": {"id": format!("p-{n}")}}));
    let last = json!({
        "id": "r-last", "status": "done", "totalAmount": euros(11), "payment": {"id": paid["id"]},
    });
    agent.serve("TMF676 v4/payment", json!([paid]));
    let refunds = json!({
        "path": "v4/refund", "records": others.chain([last]).collect::<Value>(),
        "ignoreFilters": true, "maxPageSize": 25, "times": 99,
    });
    agent.expect("GET TMF676", refunds);
    let asked = agent.ask("request_refund", json!({"orderId": order, "reason": "r"}));
    assert_eq!(asked["amount"]["amount"], "7.00");
}
