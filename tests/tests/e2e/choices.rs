//! Choosing and ordering at the strict operator. The rules are tested beside the catalog's reader.

use crate::deliveries::at_rest;
use crate::orders::posts;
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

pub fn subscriber(sandbox: &Sandbox) -> Agent<'_> {
    sandbox.agent(json!({"agent": "shop-agent", "customer": "cust-1001"}))
}

/// From `name=value,name=value`.
pub fn chosen(answers: &str) -> Value {
    let pairs = answers.split(',').filter_map(|it| it.split_once('='));
    pairs
        .map(|(name, value)| json!({"name": name, "value": value}))
        .collect()
}

pub fn add(offer: &str, answers: &str) -> Value {
    json!({"action": "add", "offerId": offer, "choices": chosen(answers)})
}

pub fn draft(agent: &Agent, items: Value) -> Reply {
    agent.call(
        "draft_order",
        json!({"items": items, "billingAccountId": agent.account()}),
    )
}

#[track_caller]
pub fn assert_says(value: &Value, words: &str) {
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

    // This server lists it whatever the filter, and the offer names no channel.
    let price = json!({"priceType": "oneTime", "price": {"unit": "EUR", "value": 5}});
    let business = json!({
        "id": "b2b", "marketSegment": [{"id": "business"}], "productOfferingPrice": [price],
    });
    let reply = json!({"path": "productOffering", "body": [business], "times": 20});
    other.expect("GET TMF620", reply);
    let refusal = draft(&other, json!([add("b2b", "")])).refused("conflict");
    assert_says(&refusal["message"], "not sold in this channel or market");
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
        &start.format("%-d %b %Y").to_string(),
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
fn extra_fields_are_filled_in_and_kept_under_the_digest() {
    let extra = |source: &str| {
        format!(
            "[apis.TMF622]\nextra = {{ source = '{source}', \
             sale = {{ by = ['$agent', '$user'], in = '$currency' }} }}\n\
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

#[test]
fn an_item_without_a_price_counts_as_nothing_only_within_a_bundle() {
    let amounts = |kind| {
        let agent = shopper(strict());
        let ten = json!({"taxIncludedAmount": {"unit": "EUR", "value": 10}});
        let order = json!({"id": "po", "state": "completed", "productOrderItem": [
            {"id": "1", "action": "add", "itemPrice": [{"priceType": "oneTime", "price": ten}]},
            {"id": "2", "action": "add",
             "productOrderItemRelationship": [{"id": "1", "relationshipType": kind}]},
        ]});
        agent.serve(
            "TMF622 productOrder",
            json!([crate::reading::owned(&agent, order)]),
        );
        agent.ask("list_orders", json!({}))["orders"][0].take()
    };
    assert_eq!(amounts("bundles")["amounts"][0]["price"]["amount"], "10.00");
    let open = amounts("reliesOn");
    assert_eq!(json!([open["id"], open["amounts"]]), json!(["po", null]));
}
