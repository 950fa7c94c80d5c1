//! Choosing and ordering at the strict operator. The rules are tested beside the catalog's reader.

use crate::deliveries::at_rest;
use crate::orders::posts;
use atf_tests::agent::with;
use atf_tests::http::Reply;
use atf_tests::{Agent, Sandbox, browser::Browser, each, list, text, until};
use serde_json::{Value, json};
use std::sync::LazyLock;

/// Its `redact` is empty.
pub fn strict() -> &'static Sandbox {
    static STRICT: LazyLock<Sandbox> =
        LazyLock::new(|| Sandbox::start("strict", "operations.redact = []"));
    &STRICT
}

pub fn shopper(sandbox: &Sandbox) -> Agent<'_> {
    sandbox.agent(json!({"agent": "shop-agent"}))
}

fn subscriber(sandbox: &Sandbox) -> Agent<'_> {
    sandbox.agent(json!({"agent": "shop-agent", "customer": "cust-1001"}))
}

/// From `name=value,name=value`.
pub fn chosen(answers: &str) -> Value {
    let pairs = answers.split(',').filter_map(|it| it.split_once('='));
    pairs
        .map(|(name, value)| json!({"name": name, "value": value}))
        .collect()
}

fn add(offer: &str, answers: &str) -> Value {
    json!({"action": "add", "offerId": offer, "choices": chosen(answers)})
}

fn draft(agent: &Agent, items: Value) -> Reply {
    agent.call(
        "draft_order",
        json!({"items": items, "billingAccountId": agent.account()}),
    )
}

#[track_caller]
fn assert_says(value: &Value, words: &str) {
    assert!(text(value).contains(words), "{value} lacks {words}");
}

/// The body that order management has accepted.
#[track_caller]
pub fn placed(agent: &Agent, draft: &Value) -> Value {
    let id = text(&draft["requestId"]);
    agent.approve(id);
    let ended = at_rest(agent, id);
    assert_eq!(ended["status"], "submitted", "{ended}");
    agent.upstream("POST TMF622").pop().unwrap()["body"].take()
}

#[test]
fn a_list_has_from_prices_and_allowances_and_the_detail_what_each_choice_costs() {
    let agent = shopper(strict());
    let find = |arguments| agent.ask("find_offers", arguments)["offers"].take();
    assert_eq!(
        find(json!({"query": "25 GB"}))[0]["includes"],
        json!(["Data: 25 GB"])
    );
    assert_eq!(
        each(&find(json!({"query": "mexico"})), "id"),
        ["offer-pass-mexico"]
    );
    let bundle = &find(json!({"category": "Bundles"}))[0];
    assert_eq!(
        json!([
            bundle["totals"][0]["price"]["amount"],
            bundle["from"],
            bundle["needsLine"],
            bundle["terms"]
        ]),
        json!(["39.00", true, "fibre", ["12 months", "24 months"]])
    );
    assert!(
        agent
            .upstream("GET TMF620")
            .iter()
            .any(|it| it["query"]["category.name"] == "Bundles")
    );

    let phone = &find(json!({"offerId": "offer-phone"}))[0];
    let gold = &phone["choices"][0]["values"][2];
    assert_eq!(
        json!([gold["value"], gold["prices"][1]["withTax"]["amount"]]),
        json!(["Gold", "30.00"])
    );
    let parts = &find(json!({"offerId": "offer-home"}))[0]["parts"];
    let limits = list(parts)
        .iter()
        .map(|it| json!([it["min"], it["max"], it["defaultQuantity"], it["group"]]));
    assert_eq!(
        Value::from_iter(limits),
        json!([
            [1, 1, 1, null],
            [0, 1, 0, null],
            [0, 1, 1, "Router"],
            [0, 1, 0, "Router"]
        ])
    );
}

#[test]
fn the_channel_and_market_bind_a_draft_and_a_loyalty_offer_is_its_customers_alone() {
    let (loyal, other) = (subscriber(strict()), shopper(strict()));
    let find =
        |agent: &Agent| agent.ask("find_offers", json!({"query": "loyalty"}))["offers"].take();
    assert_eq!(
        (&find(&loyal)[0]["personal"], find(&other)),
        (&json!(true), json!([]))
    );
    draft(&loyal, json!([add("offer-loyalty", "")])).ok();
    for (agent, offer) in [(&other, "offer-loyalty"), (&loyal, "offer-shop-case")] {
        let refusal = draft(agent, json!([add(offer, "")])).refused("conflict");
        assert_says(&refusal["message"], "not sold in this channel or market");
        agent
            .call("find_offers", json!({"offerId": offer}))
            .refused("not_found");
    }
}

#[test]
fn a_number_to_port_is_checked_posted_and_shown_and_is_in_no_audit_record() {
    let agent = shopper(strict());
    let port = |number: &str| json!([add("offer-mobile-m", &format!("number to port={number}"))]);
    let refusal = draft(&agent, port("0170 7654321")).refused("invalid_input");
    assert_says(&refusal["message"], "`Number to port` (text that matches");
    let start = (chrono::Utc::now() + chrono::TimeDelta::days(9)).date_naive();
    let arguments = json!({
        "items": port("+49 170 7654321"), "billingAccountId": format!("{}-home", agent.account()),
        "startDate": start.format("%d %B %Y").to_string(),
    });
    let drafted = agent.ask("draft_order", arguments);
    let page = Browser::sign_in(strict(), &agent.user)
        .get(&format!("/requests/{}", text(&drafted["requestId"])));
    for shown in [
        "491707654321",
        "SIM (the default)",
        "Home account",
        "@example.com",
        &start.to_string(),
    ] {
        assert!(page.text.contains(shown), "{shown}");
    }
    let body = placed(&agent, &drafted);
    let values = &body["productOrderItem"][0]["product"]["productCharacteristic"];
    assert_eq!(values[0]["value"], "SIM");
    assert_eq!(values[1]["value"], "+491707654321");
    assert_says(&body["requestedStartDate"], &start.to_string());
    let audit = until(
        || json!(agent.audit()).to_string(),
        |all| all.contains("Accepted"),
    );
    assert!(audit.contains("number to port") && !audit.contains("7654321"));
}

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
fn an_account_is_asked_for_proved_and_checked_again_before_the_order() {
    let agent = shopper(strict());
    let on = |account: Value| {
        let items = [add("offer-cloud", "plan=yearly")];
        agent.call(
            "draft_order",
            json!({"items": items, "billingAccountId": account}),
        )
    };
    assert_says(
        &on(Value::Null).refused("invalid_input")["message"],
        "-home `Home account`",
    );
    assert_eq!(
        on(json!("account-4711")).refused("not_found"),
        on(json!("none")).refused("not_found")
    );
    let drafted = on(json!(agent.account())).ok();
    assert_says(
        &drafted["summary"],
        "The bill for each year rises by EUR 60.00.",
    );
    let closed = crate::reading::owned(&agent, json!({"id": agent.account(), "state": "Closed"}));
    agent.serve("TMF666 billingAccount", json!([closed]));
    agent.approve(text(&drafted["requestId"]));
    assert_says(
        &agent.reaches(text(&drafted["requestId"]), "stale")["reason"],
        "is closed",
    );
    assert_eq!(posts(&agent), 0);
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

#[test]
fn extra_fields_are_filled_in_and_kept_under_the_digest() {
    let extra = |source: &str| {
        format!(
            "[apis.TMF622]\nextra = {{ source = '{source}', sale = {{ by = ['$agent', '$user'], in = '$currency' }} }}\n\
             item_extra = {{ product = {{ note = '$customer/$account/$request' }} }}"
        )
    };
    let sandbox = Sandbox::start("v4", &extra("chat"));
    let (agent, overtaken) = (sandbox.customer(), sandbox.customer());
    let (id, other) = (agent.draft(), overtaken.draft());
    let body = placed(&agent, &json!({"requestId": id}));
    assert_eq!(
        body["sale"],
        json!({"by": ["support-agent", agent.user], "in": "EUR"})
    );
    assert_eq!(
        body["productOrderItem"][0]["product"]["note"],
        format!("{}/{}/{id}", text(&agent.customer), agent.account())
    );
    sandbox.configure(&extra("shop"));
    overtaken.approve(&other);
    assert_says(&overtaken.reaches(&other, "stale")["reason"], "settings");
}

#[test]
fn two_like_orders_are_told_apart_by_their_amounts() {
    let orders = subscriber(strict()).ask("list_orders", json!({"state": "closed"}));
    let amount = |id| {
        let order = list(&orders["orders"])
            .iter()
            .find(|it| it["id"] == id)
            .unwrap();
        Vec::from_iter(
            list(&order["amounts"])
                .iter()
                .map(|it| text(&it["price"]["amount"])),
        )
    };
    assert_eq!(
        ["po-7001", "po-7002", "po-39560"].map(amount),
        [vec!["39.99"], vec!["349.00"], vec!["39.00", "60.00"]]
    );
}
