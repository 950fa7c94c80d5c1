//! Habits of particular servers that no sample body shows.

use crate::qualification::address;
use crate::reading::owned;
use crate::refunds::ask;
use atf_tests::{Sandbox, each, shared, text};
use serde_json::{Value, json};

#[test]
fn a_vendors_own_role_field_names_and_capitals_are_understood() {
    let sandbox = Sandbox::start("v4", "customers.roles = [\"ONAPcustomer\"]");
    let agent = sandbox.customer();
    let order = json!({
        "id": "o", "state": "INPROGRESS", "orderDate": null,
        "relatedParty": [{"id": agent.customer, "role": "ONAPcustomer "}],
        "orderItem": [{"id": 1, "action": "ADD", "state": "INPROGRESS", "product": null}],
    });
    let work = json!([{"id": "w", "externalId": "o", "state": "COMPLETED",
                       "completionDateTime": "2020-01-01T00:00:00Z", "orderItem": []}]);
    agent.expect("GET TMF622", json!({"body": order}));
    agent.expect("GET TMF641", json!({"body": work}));
    let result = agent.ask("get_order_status", json!({"orderId": "o"}));
    let items = json!([{"id": "1", "action": "add", "state": "in_progress"}]);
    assert_eq!(
        result["order"],
        json!({"state": "in_progress", "items": items})
    );
    assert_eq!(
        result["serviceOrders"],
        json!([{"id": "w", "state": "completed"}])
    );
}

#[test]
fn a_missing_state_or_a_link_that_leads_nowhere_is_said_and_not_guessed() {
    let agent = shared().customer();
    let items = json!([{"id": "1", "action": "add", "product": {"id": "gone"}}]);
    let order = owned(&agent, json!({"id": "o", "productOrderItem": items}));
    agent.expect("GET TMF622", json!({"body": order}));
    let result = agent.ask("get_order_status", json!({"orderId": "o"}));
    assert_eq!(
        (text(&result["order"]["state"]), &result["products"]),
        ("unknown", &json!([]))
    );
    assert!(
        each(&result["findings"], "code")
            .iter()
            .all(|code| *code == "INCOMPLETE_VIEW")
    );
    assert!(result["findings"][0].is_object());
}

#[test]
fn an_order_that_is_created_but_not_accepted_shows_its_own_state() {
    for state in ["draft", "rejected"] {
        let agent = shared().customer();
        let (id, order) = (
            agent.draft(),
            owned(&agent, json!({"id": "o", "state": state})),
        );
        agent.expect("POST TMF622", json!({"status": 201, "body": order}));
        agent.expect("GET TMF622", json!({"path": "/o", "body": order}));
        agent.approve(&id);
        assert_eq!(agent.reaches(&id, "submitted")["orderId"], "o");
        let result = agent.ask("get_order_status", json!({"orderId": "o"}));
        assert_eq!(result["order"]["state"], state);
    }
}

#[test]
fn a_gateway_that_lists_refunds_by_account_alone_still_caps_each_payment() {
    let settings = "apis.TMF676 = { payment_filter = \"\", account_filter = \"account.id\" }";
    let sandbox = Sandbox::start("v4", settings);
    let agent = sandbox.customer();
    let orders = [agent.paid("EUR 20"), agent.paid("EUR 30")];
    for (order, amount) in orders.iter().zip([20, 30]) {
        let done = agent.task_reaches(&ask(&agent, order, Value::Null).ok(), "COMPLETED");
        assert_eq!(done["result"]["amount"], amount);
    }
    assert_ne!(ask(&agent, &orders[0], json!(1)).status, 200);
    assert_eq!(agent.refunds().len(), 2);
    let filters = agent
        .upstream("GET TMF676")
        .into_iter()
        .map(|request| request["query"].clone());
    let (by_account, by_payment) = filters.fold((false, false), |seen, query| {
        (
            seen.0 || query["account.id"].is_string(),
            seen.1 || query["payment.id"].is_string(),
        )
    });
    assert!(by_account && !by_payment);
}

#[test]
fn a_day_is_the_one_that_was_written_and_an_order_is_not_overdue_on_its_day() {
    let agent = shared().customer();
    let today = chrono::Utc::now().date_naive();
    let order = owned(
        &agent,
        json!({
            "id": "o", "state": "inProgress", "orderDate": "2026-03-01T00:30:00+01:00",
            "expectedCompletionDate": today,
        }),
    );
    agent.expect("GET TMF622", json!({"body": order, "times": 2}));
    let listed = agent.ask(
        "list_orders",
        json!({"from": "2026-03-01", "to": "2026-03-31T00:00"}),
    );
    assert_eq!(listed["orders"][0]["date"], "2026-03-01");
    let status = agent.ask("get_order_status", json!({"orderId": "o"}));
    assert!(
        !each(&status["findings"], "code").contains(&"ORDER_OVERDUE")
            || today != chrono::Utc::now().date_naive()
    );
}

#[test]
fn a_bundle_has_the_prices_and_services_of_its_parts() {
    let agent = shared().customer();
    let part = |status, service| {
        json!({
            "status": status, "realizingService": [{"id": service}],
            "productPrice": [{"priceType": "MRC", "price": {"unit": "EUR", "value": 5}}],
        })
    };
    let parts = [part("active", "s"), part("terminated", "gone")];
    let bundle = owned(
        &agent,
        json!({"id": "p", "status": "active", "product": parts}),
    );
    agent.expect("GET TMF637", json!({"body": bundle, "times": 2}));
    agent.expect(
        "GET TMF638",
        json!({"body": {"id": "s", "state": "inactive"}}),
    );
    let products = agent.ask("get_customer_products", json!({}));
    assert_eq!(each(&products["products"][0]["prices"], "per"), ["month"]);
    let status = agent.ask("get_service_status", json!({"productId": "p"}));
    assert_eq!(
        (
            each(&status["services"], "id"),
            agent.upstream("GET TMF638").len()
        ),
        (vec!["s"], 1)
    );
}

#[test]
fn a_check_that_contradicts_itself_or_is_half_done_is_unknown() {
    let error = json!([{"id": "1", "value": "No such address"}]);
    for (state, overall, item) in [
        (
            "done",
            "unqualified",
            json!({"qualificationResult": "qualified"}),
        ),
        ("done", "unqualified", json!({"state": "inProgress"})),
        (
            "terminatedWithError",
            "",
            json!({"terminationError": error}),
        ),
    ] {
        let agent = shared().customer();
        let check = json!({
            "id": "q", "state": state, "qualificationResult": overall,
            "serviceQualificationItem": [item],
        });
        agent.expect("POST TMF645", json!({"body": check}));
        let result = agent.ask("check_availability", address("10115"));
        assert_eq!(result["verdict"], "unknown");
        assert_eq!(result["reasons"][0] == "No such address", state != "done");
    }
}

#[test]
fn an_orders_stated_share_caps_it_and_no_free_text_hides_an_earlier_refund() {
    let agent = shared().customer();
    let (order, id) = (agent.paid("EUR 40"), atf_tests::unique("pay"));
    let euros = |value| json!({"unit": "EUR", "value": value});
    let payment = json!({
        "id": id, "status": "done", "account": {"id": "a"}, "totalAmount": euros(45),
        "paymentItem": [{"item": {"id": order}, "totalAmount": euros(40)}],
        "paymentDate": chrono::Utc::now(), "paymentMethod": {"id": "card"},
    });
    let earlier = json!({
        "id": atf_tests::unique("shop"), "status": "done", "totalAmount": euros(30),
        "payment": {"id": id}, "account": {"id": "a"},
        "description": "Refund of order cancellation",
    });
    agent.expect(
        "GET TMF676",
        json!({"path": "v4/payment", "body": [payment]}),
    );
    shared().simulate("refunds", earlier);
    let asked = agent.ask("request_refund", json!({"orderId": order, "reason": "r"}));
    assert_eq!(
        (text(&asked["status"]), text(&asked["amount"]["amount"])),
        ("awaiting_approval", "10.00")
    );
}

#[test]
fn after_a_reset_the_starting_orders_can_be_refunded_again() {
    let sandbox = Sandbox::start("v4", "");
    for _ in 0..2 {
        let agent = sandbox.reader();
        agent.task_reaches(&ask(&agent, "po-7001", Value::Null).ok(), "COMPLETED");
        sandbox.simulate("reset", json!({}));
    }
}
