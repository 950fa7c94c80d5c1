//! Each rule and each guard, on one order with one item, product, service and service order.

use crate::reading::owned;
use atf_tests::agent::with;
use atf_tests::{list, shared, text};
use serde_json::{Value, json};

const LONG_AGO: &str = "2020-01-01T00:00:00Z";

/// `states` is the action, then the states of the order, item, service order, service and product.
/// `fails` in place of a state makes that source fail, and `-` leaves the record out.
fn findings(states: &str, more: &Value) -> String {
    let [action, order, item, work, service, product] = states.split(' ').collect::<Vec<_>>()[..]
    else {
        panic!("{states}")
    };
    let agent = shared().customer();
    let extra = |name: &str| {
        if more[name].is_object() {
            more[name].clone()
        } else {
            json!({})
        }
    };
    let serve = |api: &str, path: &str, state: &str, body: Value| {
        let reply = match state {
            "fails" => json!({"status": 400}),
            "-" => return,
            _ => json!({"body": body}),
        };
        agent.expect(
            &format!("GET {api}"),
            with(reply, json!({"path": path, "times": 9})),
        );
    };
    let items = json!([{"id": "1", "action": action, "state": item, "product": {"id": "p"}}]);
    serve(
        "TMF622",
        "/o",
        order,
        owned(
            &agent,
            with(
                json!({
                    "id": "o", "state": order, "orderDate": LONG_AGO, "productOrderItem": items,
                }),
                extra("order"),
            ),
        ),
    );
    let work_record = json!({
        "id": "w", "state": work, "externalId": "o", "serviceOrderItem": [{"service": {"id": "s"}}],
    });
    serve(
        "TMF641",
        "",
        work,
        json!([with(work_record, extra("work"))]),
    );
    serve(
        "TMF638",
        "service/s",
        service,
        with(json!({"id": "s", "state": service}), extra("service")),
    );
    let product_record = |id: &str, status: &str| {
        owned(
            &agent,
            json!({"id": id, "status": status, "realizingService": [{"id": "s"}]}),
        )
    };
    serve(
        "TMF637",
        "product/p",
        product,
        with(product_record("p", product), extra("product")),
    );
    if more["shared"] == true {
        serve(
            "TMF637",
            "",
            "active",
            json!([product_record("other", "active")]),
        );
    }
    let result = agent.ask("get_order_status", json!({"orderId": "o"}));
    let found = list(&result["findings"])
        .iter()
        .map(|finding| format!("{}:{}", text(&finding["code"]), text(&finding["severity"])));
    found.collect::<Vec<_>>().join(" ")
}

#[test]
fn each_rule_on_orders_and_services_fires_on_its_own_situation() {
    let none = json!({});
    let rules = [
        ("add completed completed completed active active", &none, ""),
        (
            "add inProgress inProgress inProgress reserved pendingActive",
            &none,
            "WAITING_FOR_ACTIVATION:info",
        ),
        (
            "add inProgress acknowledged pending designed created",
            &none,
            "WAITING_FOR_INFORMATION:warning",
        ),
        (
            "add held held inProgress designed created",
            &none,
            "ORDER_ON_HOLD:warning",
        ),
        (
            "add pendingCancellation acknowledged inProgress designed created",
            &none,
            "CANCELLATION_IN_PROGRESS:info",
        ),
        (
            "add partial failed failed terminated aborted",
            &none,
            "ORDER_NOT_FULFILLED:error",
        ),
        (
            "modify inProgress inProgress inProgress active active",
            &json!({"order": {"expectedCompletionDate": LONG_AGO}}),
            "ORDER_OVERDUE:warning",
        ),
        (
            "modify inProgress inProgress rejected active active",
            &none,
            "SERVICE_ORDER_FAILED:error",
        ),
        (
            "add inProgress inProgress completed active pendingActive",
            &none,
            "ORDER_BEHIND_FULFILMENT:warning",
        ),
        (
            "add completed completed completed active pendingActive",
            &none,
            "COMPLETED_PRODUCT_NOT_ACTIVE:warning",
        ),
        (
            "add completed completed completed active -",
            &none,
            "COMPLETED_PRODUCT_NOT_ACTIVE:warning",
        ),
        (
            "add completed completed completed inactive active",
            &none,
            "PRODUCT_ACTIVE_SERVICE_NOT:error",
        ),
        (
            "modify completed completed completed active terminated",
            &none,
            "SERVICE_ACTIVE_PRODUCT_NOT:warning",
        ),
        (
            "add cancelled cancelled cancelled active active",
            &none,
            "ACTIVE_AFTER_UNSUCCESSFUL_ORDER:error",
        ),
        (
            "delete completed completed completed active active",
            &none,
            "STILL_ACTIVE_AFTER_TERMINATION:error",
        ),
        (
            "add completed completed completed active active",
            &json!({"service": {"operatingStatus": "degraded"}}),
            "SERVICE_IMPAIRED:warning",
        ),
        (
            "add completed completed completed active active",
            &json!({"service": {"hasStarted": true, "isServiceEnabled": false}}),
            "SERVICE_IMPAIRED:warning",
        ),
        (
            "add completed completed completed mysterious active",
            &none,
            "INCOMPLETE_VIEW:info",
        ),
        (
            "add acknowledged acknowledged - - -",
            &none,
            "INCOMPLETE_VIEW:info",
        ),
    ];
    for (states, more, expected) in rules {
        assert_eq!(findings(states, more), expected, "{states}");
    }
}

#[test]
fn the_guards_keep_a_rule_silent() {
    let now = chrono::Utc::now();
    let just_completed = json!({"order": {"completionDate": now}, "work": {"completionDate": now}});
    let later_order = json!({
        "product": {"productOrderItem": [{"productOrderId": "o"}, {"productOrderId": "later"}]},
    });
    let guards = [
        (
            "add completed completed completed inactive pendingActive",
            &just_completed,
            "",
        ),
        (
            "add inProgress inProgress completed active pendingActive",
            &just_completed,
            "ORDER_BEHIND_FULFILMENT:info",
        ),
        (
            "add cancelled cancelled cancelled active active",
            &later_order,
            "",
        ),
        (
            "delete completed completed completed active active",
            &later_order,
            "",
        ),
        (
            "add completed completed completed inactive cancelled",
            &later_order,
            "",
        ),
        (
            "delete completed completed completed active terminated",
            &json!({"shared": true}),
            "",
        ),
        (
            "add completed completed completed active fails",
            &json!({}),
            "INCOMPLETE_VIEW:info",
        ),
        (
            "add completed completed completed fails active",
            &json!({}),
            "INCOMPLETE_VIEW:info",
        ),
        (
            "add inProgress inProgress fails active pendingActive",
            &json!({}),
            "INCOMPLETE_VIEW:info",
        ),
        (
            "add completed completed - - active",
            &json!({"product": {"realizingService": []}}),
            "",
        ),
    ];
    for (states, more, expected) in guards {
        assert_eq!(findings(states, more), expected, "{states} {more}");
    }
}

#[test]
fn service_orders_are_found_through_services_where_none_names_the_order() {
    let agent = shared().reader();
    agent.expect("GET TMF641", json!({"body": []}));
    let result = agent.ask("get_order_status", json!({"orderId": "po-48213"}));
    assert_eq!(
        atf_tests::each(&result["serviceOrders"], "id"),
        ["so-mobile-2", "so-tv-1"]
    );
}
