//! The main job on other people's data. Only dates, and the ids that link records, are changed.

use crate::payloads::{first, payload};
use atf_tests::{each, shared, text, tmf_files, unique};
use serde_json::{Value, json};

/// The customer of TM Forum's sample order.
const CUSTOMER: &str = "ff55-hjy4";

#[test]
#[cfg_attr(not(tmf_files), ignore = "set ATF_TMF_DIR")]
fn an_offer_from_a_public_catalog_is_ordered_once_at_its_price() {
    let folder = tmf_files();
    let catalog = std::fs::read_to_string(folder.join("catalogs/genalpha.json")).unwrap();
    let catalog: Value = catalog.parse().unwrap();
    let agent = shared().agent(json!({"customer": CUSTOMER}));
    agent.serve(
        "TMF620 productOfferingPrice",
        catalog["productOfferingPrice"].clone(),
    );
    agent.serve("TMF620 productOffering", catalog["productOffering"].clone());
    agent.expect(
        "POST TMF622",
        json!({"commit": true, "body": first("TMF622-v5-official-1")}),
    );

    let mut check = payload("TMF679-v5-official-1");
    check["checkProductOfferingQualificationItem"][0]["productOffering"]["id"] = json!("po-1");
    check["expirationDate"] = json!(chrono::Utc::now() + chrono::TimeDelta::hours(1));
    agent.expect("POST TMF679", json!({"body": check, "times": 9}));

    let found = agent.ask("find_offers", json!({"query": "Mobile Unlimited 5G"}));
    assert!(each(&found["offers"], "id").contains(&"po-1"));
    let draft = agent.ask(
        "draft_order",
        json!({"items": [{"action": "add", "offerId": "po-1"}]}),
    );
    let id = text(&draft["requestId"]);
    let review = shared().review(&agent.user, id).ok();
    assert_eq!(each(&review["figures"], "amount"), ["EUR 25.00"]);
    agent.approve(id);
    assert_eq!(agent.reaches(id, "submitted")["orderId"], "30001");

    let [post] = &agent.upstream("POST TMF622")[..] else {
        panic!("not one POST")
    };
    let item = &post["body"]["productOrderItem"][0];
    let [price] = atf_tests::list(&item["itemPrice"]) else {
        panic!("not one price")
    };
    assert_eq!(
        [
            &item["productOffering"]["id"],
            &price["recurringChargePeriod"]
        ],
        ["po-1", "month"]
    );
    assert_eq!(price["description"], "EUR 25.00 per month (tax not stated)");
}

#[test]
#[cfg_attr(not(tmf_files), ignore = "set ATF_TMF_DIR")]
fn a_public_payment_is_refunded_once_for_its_orders_share() {
    let agent = shared().agent(json!({"customer": CUSTOMER}));
    let (mut order, mut payment) = (
        first("TMF622-v5-official-1"),
        payload("TMF676-v4-official-1"),
    );
    payment["id"] = json!(unique("pay"));
    payment["paymentDate"] = json!(chrono::Utc::now());
    payment["paymentItem"][1]["item"]["id"] = order["id"].clone();
    order["productOrderItem"][1]["payment"][0]["id"] = payment["id"].clone();
    agent.serve("TMF622 productOrder", json!([order]));
    agent.serve("TMF676 v4/payment", json!([payment]));

    assert_eq!(
        agent.ask("get_order_status", json!({"orderId": "30001"}))["order"]["state"],
        "completed"
    );
    let asked = agent.ask(
        "request_refund",
        json!({"orderId": "30001", "reason": "Returned"}),
    );
    // Its payer is a person, under another id than the customer's.
    assert_eq!(asked["status"], "awaiting_approval");
    shared()
        .decide("supervisor", text(&asked["requestId"]), "approve")
        .ok();
    agent.reaches(text(&asked["requestId"]), "completed");

    let [post] = &agent.upstream("POST TMF676")[..] else {
        panic!("not one POST")
    };
    let body = &post["body"];
    assert_eq!(body["totalAmount"], json!({"unit": "EUR", "value": 4.64}));
    for field in ["account", "paymentMethod"] {
        assert_eq!(body[field]["id"], payment[field]["id"]);
    }
    crate::refunds::ask(&agent, "30001", Value::Null).refused("conflict");
}
