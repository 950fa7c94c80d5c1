//! Bodies from TM Forum's specifications, vendors' manuals and running servers, served as they are.

use crate::qualification::address;
use crate::reading::owned;
use atf_tests::agent::with;
use atf_tests::{Agent, each, list, shared, text, tmf_files};
use serde_json::{Value, json};

const FUNCO: &str = "ffc68911c35420105252716b7d40dd55";

pub fn payload(name: &str) -> Value {
    std::fs::read_to_string(tmf_files().join(format!("payloads/{name}.json")))
        .unwrap()
        .parse()
        .unwrap()
}

/// An agent for this customer, whose requests to the payload's API get the payload.
fn served(customer: &str, method: &str, name: &str) -> Agent<'static> {
    let agent = shared().agent(json!({"customer": customer}));
    agent.expect(
        &format!("{method} {}", &name[..6]),
        json!({"body": payload(name), "times": 99}),
    );
    agent
}

pub fn first(name: &str) -> Value {
    payload(name)
        .as_array()
        .map_or_else(|| payload(name), |records| records[0].clone())
}

#[test]
#[cfg_attr(not(tmf_files), ignore = "set ATF_TMF_DIR")]
fn real_catalog_bodies_give_their_offers_and_prices() {
    let offers = |name| served("c", "GET", name).ask("find_offers", json!({}))["offers"].clone();
    let bare = offers("TMF620-v4-odaref-1");
    assert_eq!(
        (
            text(&bare[0]["name"]),
            &bare[0]["prices"],
            bare[0]["notOrderable"].is_string()
        ),
        ("Fibre 0", &json!([]), true)
    );
    let vendor = offers("TMF620-v4-servicenow-1");
    assert_eq!(each(&vendor, "name"), ["Ultimate internet - 1Gbps Plan"]);
    assert_eq!(each(&vendor[0]["prices"], "type"), ["recurring", "one_off"]);
    assert_eq!(
        vendor[0]["prices"][0]["price"],
        json!({"amount": "0.00", "currency": "USD"})
    );
    let expired = offers("TMF620-v5-official-1");
    assert_eq!(
        (each(&expired, "id"), each(&expired, "term")),
        (vec!["7655", "2909"], vec!["12 months", "36 months"])
    );
    assert!(
        each(&expired, "notOrderable")
            .iter()
            .all(|why| why.contains("period of sale"))
    );

    let agent = shared().customer();
    let mut price = with(payload("TMF620-v5-official-2"), json!({"validFor": null}));
    price["popRelationship"][0]["validFor"] = Value::Null;
    agent.expect("GET TMF620", json!({"path": "Price/1747", "body": price}));
    agent.expect(
        "GET TMF620",
        json!({
            "path": "Price/1741", "body": {"id": "1741", "priceType": "discount", "percentage": 10},
        }),
    );
    agent.expect(
        "GET TMF620",
        json!({"body": [with(first("TMF620-v5-official-1"), json!({"validFor": null}))]}),
    );
    let euros = |amount| json!({"amount": amount, "currency": "EUR"});
    let price = json!({
        "type": "recurring", "price": euros("50.00"), "per": "month", "tax": "excluded",
        "taxRate": "20", "withTax": euros("60.00"), "discounts": [{"percent": "10"}],
    });
    assert_eq!(
        agent.ask("find_offers", json!({}))["offers"][0]["prices"],
        json!([price])
    );

    agent.expect(
        "GET TMF620",
        json!({"status": 404, "body": payload("TMF620-v4-odaref-2")}),
    );
    agent
        .call(
            "draft_order",
            json!({"items": [{"action": "add", "offerId": "x"}]}),
        )
        .refused("not_found");
}

#[test]
#[cfg_attr(not(tmf_files), ignore = "set ATF_TMF_DIR")]
fn real_order_bodies_are_shown_to_their_own_customer_and_to_no_other() {
    let orders = [
        (
            "TMF622-v4-servicenow-1",
            FUNCO,
            "eaf68911c35420105252716b7d40ddde",
            "in_progress",
            "POI130 POI100 POI120 POI110",
        ),
        (
            "TMF622-v4-servicenow-2",
            FUNCO,
            "4175939453126010a795ddeeff7b127d",
            "in_progress",
            "POI130 POI100 POI120 POI110",
        ),
        (
            "TMF622-v5-official-1",
            "ff55-hjy4",
            "456-dd-df45",
            "completed",
            "100 110 120 130",
        ),
        (
            "TMF622-v5-official-2",
            "ff55-hjy4",
            "456-dd-df45",
            "in_progress",
            "100 110",
        ),
        ("TMF622-v5-ri-1", "c1", "c", "unknown", "1"),
    ];
    for (name, customer, bystander, state, items) in orders {
        let id = json!({"orderId": first(name)["id"]});
        let order =
            served(customer, "GET", name).ask("get_order_status", id.clone())["order"].clone();
        assert_eq!(
            (text(&order["state"]), each(&order["items"], "id").join(" ")),
            (state, items.into()),
            "{name}"
        );
        assert_eq!(
            served(customer, "GET", name).ask("list_orders", json!({}))["orders"][0]["state"],
            state
        );
        served(bystander, "GET", name)
            .call("get_order_status", id)
            .refused("not_found");
        assert_eq!(
            served(bystander, "GET", name).ask("list_orders", json!({}))["orders"],
            json!([])
        );
    }
    assert_eq!(
        served("ff55-hjy4", "GET", "TMF622-v5-official-3").ask("list_orders", json!({}))["orders"],
        json!([])
    );

    let agent = shared().customer();
    let id = agent.draft();
    agent.expect(
        "POST TMF622",
        json!({"status": 202, "body": payload("TMF622-v4-servicenow-3")}),
    );
    agent.approve(&id);
    assert_eq!(
        agent.reaches(&id, "submitted")["orderId"],
        "304e877ac3ab5110856d73ce3640dde5"
    );
}

#[test]
#[cfg_attr(not(tmf_files), ignore = "set ATF_TMF_DIR")]
fn real_product_bodies_are_shown_to_their_own_customer_and_to_no_other() {
    let voice = "Voice Over IP Basic instance for Jean";
    let price = json!({
        "type": "recurring", "price": {"amount": "29.99", "currency": "EUR"}, "per": "month",
        "tax": "included", "taxRate": "15",
    });
    let products = [
        (
            "TMF637-v4-official-1",
            "45hj-8888",
            json!({
                "id": "g265-tf85", "name": voice, "status": "active", "startDate": "2017-11-01",
                "phoneNumber": "415 279 7439",
            }),
        ),
        (
            "TMF637-v4-servicenow-1",
            FUNCO,
            json!({
                "id": "037fd87ec3603010abc8b5183c40ddf2",
                "name": "Routing and Configuration PI0000318", "status": "active",
                "address": "100 South Charles Street, Baltimore, MD",
            }),
        ),
        (
            "TMF637-v5-official-2",
            "45hj-8888",
            json!({
                "id": "g265-tf86", "name": voice, "status": "created", "prices": [price],
                "termEnds": "2022-04-11",
            }),
        ),
    ];
    let seen = |customer, name| {
        served(customer, "GET", name).ask("get_customer_products", json!({}))["products"].clone()
    };
    for (name, customer, expected) in products {
        assert_eq!(seen(customer, name), json!([expected]), "{name}");
        assert_eq!(
            seen("eaf68911c35420105252716b7d40ddde", name),
            json!([]),
            "{name}"
        );
    }
    // It is not customer-visible.
    assert_eq!(seen("45hj-999", "TMF637-v5-official-1"), json!([]));
    assert_eq!(seen("BuyerProduct-001", "TMF637-mef-sonata-1"), json!([]));
}

#[test]
#[cfg_attr(not(tmf_files), ignore = "set ATF_TMF_DIR")]
fn real_service_bodies_give_their_states_unless_they_name_another_customer() {
    let services = [
        ("TMF638-v4-official-1", "456", "active running"),
        ("TMF638-v5-official-1", "456", "active running"),
        (
            "TMF638-v4-tmfmock-1",
            "0ff38594-18df-46d8-8c3d-d8493c7b3d41",
            "inactive unknown",
        ),
    ];
    for (name, owner, states) in services {
        let [own, foreign] = [owner, "another"].map(|customer| {
            let agent = served(customer, "GET", name);
            agent.expect(
                "GET TMF637",
                json!({
                    "body":
                        owned(&agent, json!({
                            "id": "p", "realizingService": [{"id": first(name)["id"]}],
                        })),
                }),
            );
            agent.ask("get_service_status", json!({"productId": "p"}))["services"].clone()
        });
        assert_eq!(
            (
                format!(
                    "{} {}",
                    text(&own[0]["state"]),
                    text(&own[0]["operatingStatus"])
                ),
                foreign
            ),
            (states.into(), json!([]))
        );
    }
}

#[test]
#[cfg_attr(not(tmf_files), ignore = "set ATF_TMF_DIR")]
fn real_service_order_bodies_count_only_where_they_are_linked_to_the_order() {
    let status =
        |customer: &str, name: &str, linked: bool| {
            let agent = served(customer, "GET", name);
            let services: Vec<_> = linked.then(|| json!({"id": "s"})).into_iter().collect();
            let item =
                json!({"id": "1", "action": "add", "product": {"realizingService": services}});
            agent.expect(
                "GET TMF622",
                json!({"body": owned(&agent, json!({"id": "BSS747", "productOrderItem": [item]}))}),
            );
            agent.expect("GET TMF638", json!({
            "path": "service/s",
            "body": {"id": "s", "serviceOrderItem": [{"serviceOrderId": first(name)["id"]}]},
        }));
            agent.ask("get_order_status", json!({"orderId": "BSS747"}))
        };
    assert_eq!(
        status("c", "TMF641-v4-official-1", false)["serviceOrders"],
        json!([{"id": "42", "state": "acknowledged"}])
    );
    let through_services = [
        ("TMF641-v4-servicenow-1", FUNCO, "completed"),
        (
            "TMF641-v4-tmfmock-1",
            "0ff38594-18df-46d8-8c3d-d8493c7b3d41",
            "completed",
        ),
        ("TMF641-v5-official-1", "c", "in_progress"),
    ];
    for (name, customer, state) in through_services {
        assert_eq!(
            each(&status(customer, name, true)["serviceOrders"], "state"),
            [state],
            "{name}"
        );
        assert_eq!(
            status(customer, name, false)["serviceOrders"],
            json!([]),
            "{name}"
        );
    }
    assert_eq!(
        status("another", "TMF641-v4-servicenow-1", true)["serviceOrders"],
        json!([])
    );
    for error in [
        "TMF641-v4-servicenow-2",
        "TMF641-v4-servicenow-3",
        "TMF641-v4-tmfmock-2",
    ] {
        assert_eq!(
            status("c", error, false)["failedSources"],
            json!(["TMF641"]),
            "{error}"
        );
    }
}

#[test]
#[cfg_attr(not(tmf_files), ignore = "set ATF_TMF_DIR")]
fn real_qualification_bodies_give_their_verdicts() {
    for name in ["TMF645-v4-official-1", "TMF645-v5-official-1"] {
        let result = served("c", "POST", name).ask("check_availability", address("10115"));
        assert_eq!(
            (text(&result["verdict"]), text(&result["reasons"][0])),
            (
                "available_with_conditions",
                "not enough bandwith at this place"
            )
        );
        assert_eq!(list(&result["alternatives"]).len(), 1);
    }
    let eligibility =
        |name, offer| served("c", "POST", name).ask("check_eligibility", json!({"offerId": offer}));
    let verdicts =
        ["DPI123", "DPI128", "unmentioned"].map(|offer| eligibility("TMF679-v5-official-1", offer));
    assert_eq!(
        each(&json!(verdicts), "verdict"),
        ["eligible_with_conditions", "not_eligible", "unknown"]
    );
    assert_eq!(verdicts[0]["alternatives"][0]["id"], "DPI124");
    assert_eq!(
        eligibility("TMF679-v5-official-3", "x")["verdict"],
        "unknown"
    );

    let unfinished = [
        "TMF645-v4-servicenow-1",
        "TMF645-v4-servicenow-2",
        "TMF679-v5-official-2",
        "TMF679-mef-sonata-1",
    ];
    atf_tests::at_once(unfinished.len(), |index| {
        let (name, agent) = (unfinished[index], served("c", "POST", unfinished[index]));
        let poll = format!("GET {}", &name[..6]);
        agent.expect(&poll, json!({"body": payload(name)}));
        agent.expect(
            &poll,
            json!({
                "body": {
                    "id": first(name)["id"], "state": "done", "qualificationResult": "unqualified",
                },
            }),
        );
        let (tool, arguments) = if index < 2 {
            ("check_availability", address("10115"))
        } else {
            ("check_eligibility", json!({"offerId": "x"}))
        };
        let done = atf_tests::until(
            || agent.ask(tool, arguments.clone()),
            |result| result["status"] == "done",
        );
        assert!(
            text(&done["verdict"]).starts_with("not_") && agent.upstream(&poll).len() == 2,
            "{name}: {done}"
        );
    });
}

#[test]
#[cfg_attr(not(tmf_files), ignore = "set ATF_TMF_DIR")]
fn a_real_payment_caps_an_order_at_its_share_and_a_real_refund_counts_against_it() {
    for (refunds, remaining) in [
        (json!([]), json!(4.64)),
        (json!([payload("TMF676-v4-official-2")]), json!(0)),
    ] {
        let agent = shared().agent(json!({"customer": "3333333333333"}));
        agent.expect(
            "GET TMF622",
            json!({"body": owned(&agent, json!({"id": "666"})), "times": 9}),
        );
        agent.expect(
            "GET TMF676",
            json!({"path": "v4/payment", "body": [payload("TMF676-v4-official-1")], "times": 9}),
        );
        agent.expect(
            "GET TMF676",
            json!({"path": "v4/refund", "body": refunds, "times": 9}),
        );
        let reply = agent.message(&with(
            agent.refund_request("666", Value::Null),
            json!({"intent": "check_refund_eligibility"}),
        ));
        assert!(!reply.text.contains("00000000000000000"));
        assert_eq!(reply.ok()["result"]["remaining"], remaining);
    }
}
