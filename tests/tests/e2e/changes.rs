//! Orders about what a customer of the strict operator has already.

use crate::choices::{add, assert_says, chosen, draft, placed, shopper, strict, subscriber};
use atf_tests::agent::with;
use atf_tests::{Agent, Sandbox, list, text};
use serde_json::{Value, json};

#[test]
fn a_change_may_be_of_one_characteristic_and_one_that_changes_nothing_is_refused() {
    let agent = subscriber(strict());
    let change = |fields| {
        let item = with(
            json!({"action": "change", "productId": "prod-mobile-1"}),
            fields,
        );
        agent.call("draft_order", json!({"items": [item]}))
    };
    for pointless in [
        json!({"offerId": "offer-mobile-s"}),
        json!({"choices": chosen("SIM type=sim")}),
    ] {
        assert_says(
            &change(pointless).refused("conflict")["message"],
            "would change nothing",
        );
    }
    let drafted = change(json!({"choices": chosen("sim TYPE=ESIM")})).ok();
    let summary = text(&drafted["summary"]);
    assert!(
        summary.starts_with("Change Mobile S. Mobile S is the one at +49"),
        "{summary}"
    );
    let item = &placed(&agent, &drafted)["productOrderItem"][0];
    assert_eq!(
        json!([
            item["action"],
            item["itemPrice"],
            item["product"]["productCharacteristic"][0]["value"]
        ]),
        json!(["modify", null, "eSIM"])
    );
}

#[test]
fn an_add_on_names_its_line_and_one_that_depends_on_another_offer_is_not_drafted_alone() {
    let (agent, newcomer) = (subscriber(strict()), shopper(strict()));
    let products = agent.ask("get_customer_products", json!({}))["products"].take();
    let product = |id| list(&products).iter().find(|it| it["id"] == id).unwrap();
    assert_eq!(product("prod-roaming-1")["forProductId"], "prod-mobile-1");
    assert_eq!(
        product("prod-fibre-1")["billingAccountId"],
        "account-cust-1001-home"
    );
    assert_says(&product("prod-fibre-1")["address"], "Harbour Street 12");

    let on = |line: Value| {
        json!([with(
            add("offer-roaming", ""),
            json!({"forProductId": line})
        )])
    };
    let refusal = draft(&agent, on(Value::Null)).refused("invalid_input");
    assert_eq!(refusal["field"], "items[0].forProductId");
    draft(&agent, on(json!("prod-4711"))).refused("not_found");
    let again = draft(&agent, on(json!("prod-mobile-1"))).ok();
    assert_says(
        &again["summary"],
        text(&product("prod-mobile-1")["phoneNumber"]),
    );
    assert_says(
        &again["summary"],
        "That line already has World Roaming Pass.",
    );

    let sports = add("offer-sports", "");
    let alone = draft(&newcomer, json!([sports])).refused("conflict");
    assert_says(&alone["message"], "depends on offer-tv");
    let together = draft(&newcomer, json!([sports, add("offer-tv", "")])).ok();
    let link =
        &placed(&newcomer, &together)["productOrderItem"][0]["productOrderItemRelationship"][0];
    assert_eq!([&link["id"], &link["relationshipType"]], ["2", "reliesOn"]);
    let body = placed(
        &agent,
        &agent.ask("draft_order", json!({"items": [sports]})),
    );
    assert_eq!(
        body["productOrderItem"][0]["product"]["productRelationship"][0]["id"],
        "prod-tv-1"
    );
    assert_eq!(body["billingAccount"]["id"], "account-cust-1001-home");
}

#[test]
fn an_exit_charge_is_told_and_counts_toward_the_approvers_limit() {
    let limit = |euros| {
        format!(
            "orders.approvers = [{{ role = 'refund-supervisor', limit = {{ EUR = '{euros}' }} }}]"
        )
    };
    let sandbox = Sandbox::start("strict", &limit(149));
    let agent = subscriber(&sandbox);
    let leave = |product, start: Value| {
        let items = json!([{"action": "remove", "productId": product}]);
        agent.call("draft_order", json!({"items": items, "startDate": start}))
    };
    leave("prod-fibre-1", Value::Null).refused("not_permitted");
    sandbox.configure(&limit(150));
    let products = agent.ask("get_customer_products", json!({"productType": "fibre"}));
    let until = text(&products["products"][0]["termEnds"]);
    assert_says(
        &leave("prod-fibre-1", Value::Null).ok()["summary"],
        &format!(
            "The monthly bill falls by EUR 33.00. Fibre 100 is in a minimum term until {until}. \
             The exit charge is EUR 150.00 incl. 20% tax."
        ),
    );
    let now = leave("prod-tv-1", Value::Null).ok();
    assert_says(&now["summary"], "The exit charge is unknown.");
    let after_term = (chrono::Utc::now() + chrono::TimeDelta::days(365)).date_naive();
    let later = leave("prod-tv-1", json!(after_term)).ok();
    assert!(!text(&later["summary"]).contains("minimum term"), "{later}");
}

/// Gives the customer one product, with these further fields.
fn owning(agent: &Agent, fields: Value) {
    let price = json!({
        "priceType": "recurring", "recurringChargePeriod": "month",
        "price": {"taxIncludedAmount": {"unit": "EUR", "value": 18}},
    });
    let product = json!({"id": "own", "name": "Mine", "status": "active", "productPrice": [price]});
    let product = crate::reading::owned(agent, with(product, fields));
    agent.serve("TMF637 product", json!([product]));
}

#[test]
fn nothing_is_added_to_the_bill_of_somebody_who_pays_for_a_customers_line() {
    let agent = shopper(strict());
    owning(&agent, json!({"billingAccount": {"id": "account-4711"}}));
    let items = json!([with(
        add("offer-roaming", ""),
        json!({"forProductId": "own"})
    )]);
    let on = |account: Value| {
        agent.call(
            "draft_order",
            json!({"items": items, "billingAccountId": account}),
        )
    };
    assert_eq!(
        on(Value::Null).refused("invalid_input")["field"],
        "billingAccountId"
    );
    on(json!("account-4711")).refused("not_found");
    let removal = json!({"items": [{"action": "remove", "productId": "own"}]});
    assert_says(
        &agent.ask("draft_order", removal)["summary"],
        "account-4711",
    );
}

#[test]
fn a_bundle_whose_parts_are_kept_apart_is_neither_priced_by_its_head_nor_ordered_again() {
    let agent = shopper(strict());
    owning(&agent, json!({"productOffering": {"id": "offer-home"}}));
    let removal = draft(&agent, json!([{"action": "remove", "productId": "own"}])).ok();
    assert_says(
        &removal["summary"],
        "How the regular bill changes is not known",
    );
    let line = json!({"offerId": "offer-home-line", "choices": chosen("speed=1000")});
    let renewal = json!([{
        "action": "change", "productId": "own", "choices": chosen("term=24"), "parts": [line],
    }]);
    assert_says(
        &draft(&agent, renewal).refused("conflict")["message"],
        "cannot renew a bundle",
    );
}

#[test]
fn an_add_on_is_removed_by_its_line_and_not_sent_for_a_line_that_is_being_removed() {
    let sandbox = Sandbox::start("strict", "");
    let agent = subscriber(&sandbox);
    let remove = |id| {
        agent.ask(
            "draft_order",
            json!({"items": [{"action": "remove", "productId": id}]}),
        )
    };
    assert_says(
        &remove("prod-roaming-1")["summary"],
        "World Roaming Pass is the one at +49",
    );
    let add_on = agent.ask("draft_order", json!({"items": [add("offer-sports", "")]}));
    placed(&agent, &remove("prod-tv-1"));
    let id = text(&add_on["requestId"]);
    agent.approve(id);
    assert_says(
        &agent.reaches(id, "stale")["reason"],
        "is removing prod-tv-1",
    );
}

#[test]
fn an_order_that_touches_two_accounts_names_both() {
    let removal = json!({"action": "remove", "productId": "prod-fibre-1"});
    let items = json!([removal, add("offer-cloud", "plan=monthly")]);
    let summary = &draft(&subscriber(strict()), items).ok()["summary"];
    assert_says(
        summary,
        "Main account. Fibre 100 is billed to account account-cust-1001-home.",
    );
}
