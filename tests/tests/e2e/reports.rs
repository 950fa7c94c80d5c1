//! An operator's report on an order is believed only as far as order management bears it out.

use crate::reading::owned;
use crate::recovery::lost_order;
use atf_tests::agent::with;
use atf_tests::{Agent, shared, text};
use serde_json::{Value, json};

/// An order for what `Agent::draft` drafts, placed just now, which does not carry the draft's id.
fn unmarked(agent: &Agent, id: &str, fields: Value) -> Value {
    let item = json!({"action": "add", "productOffering": {"id": "offer-mobile-m"}});
    let order = json!({"id": id, "orderDate": chrono::Utc::now(), "productOrderItem": [item]});
    owned(agent, with(order, fields))
}

#[test]
fn an_order_id_that_an_operator_attaches_is_verified_upstream() {
    let agent = shared().customer();
    let (id, device) = (lost_order(&agent), agent.paid("EUR 1"));
    for unrelated in ["po-4711", &device] {
        assert!(
            shared()
                .dismissal(&id, json!({"found": unrelated}))
                .contains("no such order")
        );
    }
    let orders = [
        (
            "old",
            json!({"orderDate": chrono::Utc::now() - chrono::TimeDelta::hours(3)}),
        ),
        ("undated", json!({"orderDate": null})),
        ("empty", json!({"productOrderItem": null})),
        ("shops", json!({"externalId": "till-7"})),
        ("own", json!({})),
    ];
    agent.serve(
        "TMF622 productOrder",
        orders
            .iter()
            .map(|(id, it)| unmarked(&agent, id, it.clone()))
            .collect(),
    );
    for (wrong, _) in &orders[..4] {
        shared().dismissal(&id, json!({"found": wrong}));
    }
    shared()
        .resolve("operator", &id, json!({"found": "own"}))
        .ok();
    assert_eq!(agent.reaches(&id, "submitted")["orderId"], "own");
}

#[test]
fn an_order_is_attached_to_one_draft_at_most() {
    let agent = shared().customer();
    let other = agent.again(json!({}));
    let (lost, placed) = (lost_order(&agent), other.draft());
    other.expect("POST TMF622", json!({"patch": {"externalId": null}}));
    other.approve(&placed);
    let order = other.reaches(&placed, "submitted")["orderId"].clone();
    assert!(
        shared()
            .dismissal(&lost, json!({"found": order}))
            .contains("another draft")
    );
    shared()
        .resolve("operator", &lost, json!({"reason": "Not there"}))
        .ok();
    agent.reaches(&lost, "failed");
}

#[test]
fn there_is_none_is_refused_on_an_incomplete_search() {
    let agent = shared().customer();
    let id = lost_order(&agent);
    let page: Value = (0..100).map(|n| json!({"id": format!("po-{n}")})).collect();
    agent.expect("GET TMF622", json!({"body": page, "times": 99}));
    assert!(
        shared()
            .dismissal(&id, json!({"reason": "Not there"}))
            .contains("could not be read")
    );
    let settled = json!({"settledElsewhere": true, "reason": "Ordered in a shop"});
    shared().resolve("operator", &id, settled).ok();
    assert!(text(&agent.reaches(&id, "failed")["notice"]).contains("Do not ask again"));
}

#[test]
fn there_is_none_is_refused_while_an_order_without_the_drafts_id_may_be_its_own() {
    let agent = shared().customer();
    let id = agent.draft();
    agent.expect(
        "POST TMF622",
        json!({"status": 504, "commit": true, "patch": {"externalId": null}}),
    );
    agent.approve(&id);
    agent.reaches(&id, "needs_review");
    let order = agent.orders()[0]["id"].clone();
    assert!(
        shared()
            .dismissal(&id, json!({"reason": "Not there"}))
            .contains(text(&order))
    );
    shared()
        .resolve("operator", &id, json!({"found": order}))
        .ok();
    assert_eq!(agent.reaches(&id, "submitted")["orderId"], order);
}
