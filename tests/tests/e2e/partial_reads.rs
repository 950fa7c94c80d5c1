//! A result that lacks something says so, and shows nothing that the operator keeps back.

use crate::deliveries::at_rest;
use crate::prices::monthly;
use crate::reading::owned;
use atf_tests::agent::with;
use atf_tests::{Sandbox, each, list, shared, text};
use serde_json::{Value, json};

#[test]
fn a_record_that_has_the_customers_id_in_another_role_is_hidden_and_missed() {
    for role in [json!("Buyer"), Value::Null] {
        let agent = shared().customer();
        let record = |id: &str, party: &Value| {
            let parties = json!([{"id": party, "role": role}]);
            json!({"id": id, "status": "active", "relatedParty": parties})
        };
        let records = json!([
            record("ours", &agent.customer),
            record("other", &json!("cust-7"))
        ]);
        agent.serve("TMF622 productOrder", records.clone());
        agent.serve("TMF637 product", records);
        for (tool, field) in [
            ("list_orders", "orders"),
            ("get_customer_products", "products"),
        ] {
            let result = agent.ask(tool, json!({}));
            assert_eq!(
                (&result[field], &result["incomplete"]),
                (&json!([]), &json!(true))
            );
        }
        for (tool, field) in [
            ("get_order_status", "orderId"),
            ("get_service_status", "productId"),
        ] {
            let error = agent
                .call(tool, json!({field: "ours"}))
                .refused("upstream_error");
            assert!(text(&error["message"]).contains("role that is not recognized"));
            agent
                .call(tool, json!({field: "other"}))
                .refused("not_found");
        }
    }
}

#[test]
fn doctor_shows_how_a_test_customer_is_named_and_when_a_filter_finds_nothing() {
    let sandbox = Sandbox::start("v4", "");
    let rows = |check: &str| {
        let rows = sandbox.atf(&["--json", "doctor"]).json();
        let rows = list(&rows)
            .iter()
            .filter(|row| text(&row["check"]).starts_with(check));
        let row = |row: &Value| format!("{} {}\n", text(&row["result"]), text(&row["detail"]));
        rows.map(row).collect::<String>()
    };
    assert_eq!(
        rows("TMF622 test customer"),
        "ok 5 records recognized as theirs\n"
    );

    sandbox.configure("customers.roles = [\"payer\"]\napis.TMF637.customer_filter = \"ownerId\"");
    let orders = rows("TMF622 test customer");
    assert!(orders.starts_with("FAIL 5 records hidden"), "{orders}");
    assert!(orders.contains("role `customer`") && orders.contains("`customers.roles`"));
    let products = rows("TMF637 test customer");
    assert!(
        products.starts_with("warn the filter ownerId finds nothing, but"),
        "{products}"
    );

    let first = json!([{"id": "s", "relatedParty": [{"id": "a,b"}]}]);
    let reply = json!({"api": "TMF638", "method": "GET", "records": first, "times": 99});
    sandbox.simulate("replies", reply);
    assert!(rows("TMF638 filter").starts_with("warn finds nothing for a value"));
}

#[test]
fn items_nested_under_either_name_are_shown_with_their_findings() {
    let agent = shared().customer();
    let inner = json!({"id": "1.1", "state": "held", "productOrderItem": [{"id": "1.1.1"}]});
    let items = json!([{"id": "1", "orderItem": [inner]}]);
    let order = owned(&agent, json!({"id": "o", "orderItem": items}));
    agent.serve("TMF622 productOrder", json!([order]));
    let result = agent.ask("get_order_status", json!({"orderId": "o"}));
    assert_eq!(each(&result["order"]["items"], "id"), ["1", "1.1", "1.1.1"]);
    assert_eq!(result["findings"][0]["detail"], "item 1.1 is held.");
}

#[test]
fn a_products_price_by_reference_is_read_from_the_catalog_or_said_to_be_missing() {
    let agent = shared().customer();
    let product = |id: &str| {
        let price = json!({"priceType": "recurring", "productOfferingPrice": {"id": id}});
        owned(
            &agent,
            json!({"id": format!("on-{id}"), "productPrice": [price]}),
        )
    };
    agent.serve(
        "TMF637 product",
        json!([product("listed"), product("lost")]),
    );
    let retired = json!({"id": "listed", "lifecycleStatus": "Retired"});
    agent.serve("TMF620 productOfferingPrice", json!([monthly(17, retired)]));
    let result = agent.ask("get_customer_products", json!({}));
    assert_eq!(
        result["products"][0]["prices"][0]["price"]["amount"],
        "17.00"
    );
    assert!(text(&result["notice"]).contains("could not be read for on-lost."));
    assert_eq!(result["incomplete"], true);
}

#[test]
fn what_the_operator_keeps_from_the_customer_is_neither_shown_nor_removed() {
    let agent = shared().customer();
    let product = |id: &str, visible| {
        owned(
            &agent,
            json!({"id": id, "status": "active", "isCustomerVisible": visible}),
        )
    };
    agent.serve(
        "TMF637 product",
        json!([product("shown", true), product("secret", false)]),
    );
    let item = |id: &str, product| json!({"id": id, "state": "completed", "product": product});
    let items = [
        item("1", json!({"id": "shown"})),
        item("2", json!({"id": "secret"})),
        item("3", json!({"name": "secret", "isCustomerVisible": "false"})),
    ];
    let order = owned(&agent, json!({"id": "o", "productOrderItem": items}));
    agent.serve("TMF622 productOrder", json!([order]));

    for (tool, arguments) in [
        ("get_customer_products", json!({})),
        ("get_order_status", json!({"orderId": "o"})),
    ] {
        let result = agent.ask(tool, arguments);
        assert_eq!(each(&result["products"], "id"), ["shown"]);
        assert!(
            !result.to_string().contains("secret") && result["incomplete"].is_null(),
            "{result}"
        );
    }
    let removal = json!({"items": [{"action": "remove", "productId": "secret"}]});
    agent.call("draft_order", removal).refused("not_found");
    agent
        .call("get_service_status", json!({"productId": "secret"}))
        .refused("not_found");
}

#[test]
fn a_product_whose_owner_cannot_be_read_is_waited_for_and_a_hidden_one_is_not_removed() {
    for (meanwhile, status) in [
        (json!({"relatedParty": null}), "submitted"),
        (json!({"isCustomerVisible": false}), "stale"),
    ] {
        let agent = shared().customer();
        let product = owned(&agent, json!({"id": "p", "status": "active"}));
        for body in [product.clone(), with(product.clone(), meanwhile)] {
            agent.expect("GET TMF637", json!({"body": body}));
        }
        agent.serve("TMF637 product", json!([product]));
        let removal = json!({"items": [{"action": "remove", "productId": "p"}]});
        let id = agent.ask("draft_order", removal)["requestId"].clone();
        agent.approve(text(&id));
        assert_eq!(at_rest(&agent, text(&id))["status"], status);
    }
}

#[test]
fn a_bundle_whose_parts_are_only_named_is_not_said_to_be_free() {
    let agent = shared().customer();
    let fields =
        json!({"id": "p", "productPrice": [monthly(0, json!({}))], "product": [{"id": "q"}]});
    agent.serve("TMF637 product", json!([owned(&agent, fields)]));
    let result = agent.ask("get_customer_products", json!({}));
    assert!(text(&result["notice"]).contains("could not be read for p."));
}

#[test]
fn a_record_that_names_nobody_is_missed_only_where_it_was_selected_for_the_customer() {
    let sandbox = Sandbox::start("v4", "apis.TMF622.customer_filter = \"\"");
    let agent = sandbox.customer();
    for (api, tool, incomplete) in [
        ("GET TMF622", "list_orders", Value::Null),
        ("GET TMF637", "get_customer_products", json!(true)),
    ] {
        agent.expect(api, json!({"body": [{"id": "internal"}]}));
        assert_eq!(agent.ask(tool, json!({}))["incomplete"], incomplete);
    }
}
