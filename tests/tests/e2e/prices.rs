//! What an offer costs, from the catalog to the summary, the page and the order. The rules are
//! tested beside the readers.

use crate::deliveries::at_rest;
use atf_tests::agent::with;
use atf_tests::http::Reply;
use atf_tests::{Agent, each, list, shared, text};
use serde_json::{Value, json};

pub fn monthly(euros: u32, more: Value) -> Value {
    let price = json!({
        "priceType": "recurring", "recurringChargePeriodType": "month",
        "price": {"unit": "EUR", "value": euros},
    });
    with(price, more)
}

/// The agent's catalog has one offer, at EUR 21 a month unless its fields say otherwise.
pub fn offer(agent: &Agent, fields: Value, prices: Value) {
    let offer = json!({"id": "offer", "productOfferingPrice": [monthly(21, json!({}))]});
    agent.serve("TMF620 productOfferingPrice", prices);
    agent.serve("TMF620 productOffering", json!([with(offer, fields)]));
}

pub fn draft(agent: &Agent, offer: &str) -> Reply {
    draft_item(agent, json!({"action": "add", "offerId": offer}))
}

/// The customer is eligible for any offer.
pub fn draft_item(agent: &Agent, item: Value) -> Reply {
    let eligible = json!({"id": "q", "state": "done", "qualificationResult": "qualified"});
    agent.expect("POST TMF679", json!({"body": eligible, "times": 30}));
    agent.call("draft_order", json!({"items": [item]}))
}

fn sizes(values: &[&str]) -> Value {
    let values: Vec<_> = values.iter().map(|value| json!({"value": value})).collect();
    json!([{"name": "Size", "productSpecCharacteristicValue": values}])
}

#[test]
fn an_offer_whose_cost_is_open_is_refused_with_its_cause_and_shows_no_sum() {
    let priced =
        |first, second| json!({"productOfferingPrice": [monthly(21, first), monthly(31, second)]});
    let by = |field: &str, first, second| priced(json!({field: first}), json!({field: second}));
    let one = |more| json!({"productOfferingPrice": [monthly(21, more)]});
    let cases = [
        (
            by("place", json!([{"id": "north"}]), json!([{"id": "south"}])),
            "depends on a place",
            0,
        ),
        (
            by("recurringChargePeriodType", json!("month"), json!("year")),
            "due together",
            0,
        ),
        (
            json!({"bundledProductOffering": [{"id": "box"}]}),
            "part box is not in",
            0,
        ),
        (
            one(json!({"unitOfMeasure": {"amount": 1, "units": "GB"}})),
            "each unit",
            0,
        ),
        (
            one(json!({"popRelationship": [{"id": "a", "relationshipType": "perk"}]})),
            "tied to",
            0,
        ),
        (
            one(json!({"policy": [{"id": "p"}]})),
            "a rule that cannot be checked",
            1,
        ),
        (
            json!({"productOfferingTerm": [{"duration": "a while"}]}),
            "minimum term cannot",
            1,
        ),
    ];
    let wrong = cases.into_iter().filter_map(|(fields, cause, prices)| {
        let agent = shared().customer();
        let book = ["a", "b"].map(|id| monthly(11, json!({"id": id})));
        offer(&agent, fields, json!(book));
        let found = agent.ask("find_offers", json!({}))["offers"][0].clone();
        let error = draft(&agent, "offer").body["error"].clone();
        let says = |words: &Value| words.as_str().is_some_and(|it| it.contains(cause));
        let right = (says(&found["notOrderable"]) && list(&found["prices"]).len() == prices)
            && (says(&error["message"]) && error["category"] == "conflict");
        (!right).then(|| format!("{cause}: {found} {error}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_choice_in_the_specification_is_asked_for_and_an_unread_one_is_told_to_the_approver() {
    let with_specification = |reply: Value| {
        let agent = shared().customer();
        let path = json!({"path": "productSpecification", "times": 9});
        agent.expect("GET TMF620", with(path, reply));
        offer(
            &agent,
            json!({"productSpecification": {"id": "s"}}),
            json!([]),
        );
        (draft(&agent, "offer"), agent.user)
    };
    let body = json!({"id": "s", "productSpecCharacteristic": sizes(&["S", "L"])});
    let error = with_specification(json!({"body": body}))
        .0
        .refused("invalid_input");
    assert!(text(&error["message"]).contains("`Size`"));

    let (outage, _) = with_specification(json!({"status": 500}));
    outage.refused("upstream_error");

    let (drafted, user) = with_specification(json!({"status": 404, "body": "<html>"}));
    let review = shared()
        .review(&user, text(&drafted.ok()["requestId"]))
        .ok();
    assert!(text(&review["warnings"][0]).contains("specification of offer could not be read"));
}

#[test]
fn usage_term_and_discount_reach_the_agent_and_the_approver() {
    let agent = shared().customer();
    let link = json!([{"id": "off", "relationshipType": "discount"}]);
    let usage = json!({"priceType": "usage", "unitOfMeasure": "hour"});
    let fields = json!({
        "productOfferingTerm": "24 months",
        "productOfferingPrice": [monthly(21, json!({"popRelationship": link})), monthly(50, usage)],
    });
    let discount = json!({"id": "off", "priceType": "discount", "percentage": 25});
    offer(&agent, fields, json!([discount]));
    let drafted = draft(&agent, "offer").ok();
    assert_eq!(
        drafted["summary"],
        "Add offer. New charges: EUR 21.00 per month (tax not stated), before discounts. Usage \
         charges: EUR 50.00 per hour used (tax not stated). Minimum term: 24 months. Discounts on \
         offer: 25% off each bill with no stated end. The monthly bill rises by EUR 15.75. Billing \
         account: Main account."
    );
    let review = shared()
        .review(&agent.user, text(&drafted["requestId"]))
        .ok();
    assert_eq!(
        each(&review["figures"], "label"),
        ["Every month", "Per hour used"]
    );
    assert!(text(&review["changes"][0]["gets"]["prices"][0]).ends_with("25% off"));
}

#[test]
fn a_price_whose_tax_is_not_stated_is_posted_as_neither_net_nor_gross() {
    let agent = shared().customer();
    let off = json!([{"priceType": "recurring", "price": {"unit": "EUR", "value": 3}}]);
    let prices = json!([monthly(21, json!({"priceAlteration": off}))]);
    offer(&agent, json!({"productOfferingPrice": prices}), json!([]));
    let id = draft(&agent, "offer").ok()["requestId"].clone();
    agent.approve(text(&id));
    assert_eq!(at_rest(&agent, text(&id))["status"], "submitted");
    let body = agent.upstream("POST TMF622").remove(0)["body"].clone();
    assert!(!body.to_string().contains("Amount"), "{body}");
    let price = &body["productOrderItem"][0]["itemPrice"][0];
    assert_eq!(
        [
            &price["description"],
            &price["priceAlteration"][0]["description"]
        ],
        ["EUR 21.00 per month (tax not stated)", "EUR 3.00 off"]
    );
}
