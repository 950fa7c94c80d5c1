use atf_tests::agent::with;
use atf_tests::{Agent, each, http, list, shared, text};
use serde_json::{Value, json};
use std::collections::BTreeSet;

pub fn owned(agent: &Agent, record: Value) -> Value {
    with(
        json!({"relatedParty": [{"id": agent.customer, "role": "customer"}]}),
        record,
    )
}

#[test]
fn a_foreign_record_looks_exactly_like_a_missing_one() {
    let agent = shared().reader();
    for (tool, field, foreign) in [
        ("get_order_status", "orderId", "po-4711"),
        ("get_service_status", "productId", "prod-4711"),
    ] {
        assert_eq!(
            agent
                .call(tool, json!({field: foreign}))
                .refused("not_found"),
            agent
                .call(tool, json!({field: "none"}))
                .refused("not_found")
        );
    }
}

#[test]
fn an_ignored_filter_leaks_no_record_and_no_count() {
    let (honest, careless) = (shared().reader(), shared().reader());
    for api in ["TMF622", "TMF637", "TMF638", "TMF641"] {
        careless.expect(
            &format!("GET {api}"),
            json!({"ignoreFilters": true, "times": 1000, "headers": {"x-total-count": "4711"}}),
        );
    }
    let calls = [
        ("get_customer_products", json!({})),
        ("list_orders", json!({})),
        ("get_order_status", json!({"orderId": "po-48213"})),
    ];
    for (tool, arguments) in calls {
        let [expected, got] = [&honest, &careless]
            .map(|agent| with(agent.ask(tool, arguments.clone()), json!({"asOf": null})));
        assert_eq!(got, expected);
    }
}

#[test]
fn being_the_seller_of_a_product_is_not_owning_it() {
    let agent = shared().customer();
    let parties =
        json!([{"id": agent.customer, "role": "seller"}, {"id": "other", "role": "customer"}]);
    agent.expect(
        "GET TMF637",
        json!({"body": [{"id": "p", "status": "active", "relatedParty": parties}]}),
    );
    assert_eq!(
        agent.ask("get_customer_products", json!({}))["products"],
        json!([])
    );
}

#[test]
fn an_id_never_changes_a_path_or_a_filter() {
    let agent = shared().customer();
    for id in [
        "../x",
        "..",
        "a,b",
        "a;b",
        "a?b=c",
        "a&relatedParty.id=2",
        "a%2Cb",
        "a/b",
        "a#b",
        "",
    ] {
        assert_eq!(
            agent
                .call("get_order_status", json!({"orderId": id}))
                .refused("invalid_input")["field"],
            "orderId"
        );
    }
    assert!(agent.upstream("").is_empty());
    for (id, sent) in [
        ("urn:ngsi-ld:product:1", "urn%3Angsi-ld%3Aproduct%3A1"),
        ("0.0.0.1+-bill+5", "0.0.0.1%2B-bill%2B5"),
    ] {
        agent.expect(
            "GET TMF622",
            json!({"body": owned(&agent, json!({"id": id, "state": "completed"}))}),
        );
        assert_eq!(
            agent.ask("get_order_status", json!({"orderId": id}))["orderId"],
            id
        );
        assert!(
            text(&agent.upstream("GET TMF622").pop().unwrap()["path"])
                .ends_with(&format!("/productOrder/{sent}"))
        );
        assert_eq!(
            agent.upstream("GET TMF641").pop().unwrap()["query"]["externalId"],
            id
        );
    }
}

#[test]
fn each_bad_field_or_record_is_survived_and_the_gap_is_said() {
    let agent = shared().customer();
    let records = [
        json!({
            "id": 17, "status": "aborted ", "startDate": {}, "name": null, "billingAccount": [],
            "productPrice": "n/a",
        }),
        json!({
            "id": "b", "status": "Installation Pending", "startDate": "2025-04-09 15:59:09",
            "productOffering": [{"name": "B"}],
        }),
        json!({"id": "c", "status": "Wholly Different"}),
        json!({"status": ""}),
    ];
    let body: Vec<_> = records
        .map(|record| owned(&agent, record))
        .into_iter()
        .chain([json!(7)])
        .collect();
    agent.expect("GET TMF637", json!({"status": 206, "body": body}));
    let result = agent.ask("get_customer_products", json!({}));
    let expected = json!([
        {"id": "17", "status": "aborted"},
        {"id": "b", "name": "B", "status": "pending_active", "startDate": "2025-04-09"},
        {"id": "c", "status": "unknown"},
    ]);
    assert_eq!(
        (&result["products"], &result["incomplete"]),
        (&expected, &json!(true))
    );
}

#[test]
fn an_error_is_never_read_as_an_empty_list() {
    for reply in [
        json!({"status": 400}),
        json!({"status": 404}),
        json!({"body": {"code": 102, "reason": "x"}}),
        json!({"body": [{"code": "500", "reason": "backend down"}]}),
        json!({"body": "<html>"}),
    ] {
        let agent = shared().reader();
        agent.expect("GET TMF637", reply);
        agent
            .call("get_customer_products", json!({}))
            .refused("upstream_error");
    }
}

#[test]
fn upstream_text_is_cleaned_bounded_and_marked() {
    let agent = shared().customer();
    let name = format!(
        "Plan\u{202E}\u{200B}\u{E0041}\r\nA\u{1B} {}",
        "x".repeat(500)
    );
    agent.expect(
        "GET TMF637",
        json!({
            "body": [owned(&agent, json!({"id": "p", "name": name, "description": "not needed"}))],
        }),
    );
    let result = agent.ask("get_customer_products", json!({}));
    let shown = text(&result["products"][0]["name"]);
    assert!(
        shown.starts_with("Plan A xx") && shown.chars().count() == 120,
        "{shown}"
    );
    assert_eq!(
        result["untrustedText"],
        json!([
            "products[].name",
            "products[].phoneNumber",
            "products[].address",
            "products[].prices[].unit",
            "productTypes[]"
        ])
    );
    assert!(!result.to_string().contains("not needed"));
}

fn many_products(agent: &Agent, ids: std::ops::Range<usize>) -> Vec<Value> {
    let product = |n: usize| {
        json!({
            "id": format!("product-{n:04}"), "name": "A plan with quite a long name",
            "status": if n.is_multiple_of(50) { "suspended" } else { "active" },
        })
    };
    ids.map(|n| owned(agent, product(n))).collect()
}

#[test]
fn an_over_budget_result_says_how_to_narrow_and_the_narrowing_works() {
    let agent = shared().customer();
    let ask = |arguments: Value| {
        for page in [0..100, 100..200, 200..250] {
            agent.expect(
                "GET TMF637",
                json!({
                    "status": 206, "body": many_products(&agent, page),
                    "headers": {"x-total-count": "9999"},
                }),
            );
        }
        agent.ask("get_customer_products", arguments)
    };
    let summary = ask(json!({}));
    let over = &summary["overBudget"];
    assert_eq!(
        (&summary["products"], &over["counts"]["products"]),
        (&Value::Null, &json!(250))
    );
    assert_eq!(
        over["narrow"][0]["arguments"],
        json!({"status": "suspended"})
    );
    for narrowing in list(&over["narrow"]) {
        assert_eq!(
            narrowing["count"],
            list(&ask(narrowing["arguments"].clone())["products"]).len()
        );
    }
    let pages = (1..=over["pages"].as_u64().unwrap()).map(|page| ask(json!({"page": page})));
    let all: BTreeSet<String> = pages
        .flat_map(|page| {
            each(&page["products"], "id")
                .into_iter()
                .map(String::from)
                .collect::<Vec<_>>()
        })
        .collect();
    assert_eq!(all.len(), 250);
}

#[test]
fn paging_stops_at_a_repeated_page_and_at_its_bound() {
    let repeating = shared().customer();
    repeating.expect(
        "GET TMF637",
        json!({"body": many_products(&repeating, 0..100), "times": 100}),
    );
    assert_eq!(
        repeating.ask("get_customer_products", json!({}))["incomplete"],
        true
    );
    assert_eq!(repeating.upstream("").len(), 2);

    let endless = shared().customer();
    for page in 0..25 {
        endless.expect(
            "GET TMF637",
            json!({"body": many_products(&endless, page * 100..page * 100 + 100)}),
        );
    }
    let result = endless.ask("get_customer_products", json!({}));
    assert_eq!(
        (
            &result["overBudget"]["counts"]["products"],
            &result["incomplete"]
        ),
        (&json!(2000), &json!(true))
    );
}

#[test]
fn many_items_do_not_mean_many_calls() {
    let agent = shared().customer();
    let items: Vec<_> = (0..63)
        .map(|n| {
            json!({
                "id": n, "action": "add", "state": "completed",
                "product": {"id": format!("product-{n:04}")},
            })
        })
        .collect();
    agent.expect("GET TMF622", json!({
        "body":
            owned(&agent, json!({"id": "big", "state": "completed", "productOrderItem": items})),
    }));
    agent.expect("GET TMF637", json!({"body": many_products(&agent, 0..63)}));
    let result = agent.ask("get_order_status", json!({"orderId": "big"}));
    assert_eq!(result["overBudget"]["counts"]["products"], 63);
    // The order, its visits, its service orders and one list of products.
    assert_eq!(agent.upstream("").len(), 4);
}

#[test]
fn no_link_or_redirect_is_followed() {
    let (sender, visits) = std::sync::mpsc::channel();
    let lure = http::serve(axum::Router::new().fallback(async move || sender.send(()).unwrap()));
    let agent = shared().customer();
    agent.expect(
        "GET TMF637",
        json!({"status": 302, "headers": {"location": lure}}),
    );
    agent
        .call("get_customer_products", json!({}))
        .refused("upstream_error");
    let product = owned(
        &agent,
        json!({
            "id": "p", "href": lure, "status": "active",
            "realizingService": [{"id": "s", "href": lure}],
        }),
    );
    agent.expect(
        "GET TMF637",
        json!({"body": product, "headers": {"link": format!("<{lure}>; rel=next")}}),
    );
    agent.ask("get_service_status", json!({"productId": "p"}));
    agent.expect(
        "POST TMF679",
        json!({"status": 202, "headers": {"location": format!("{lure}/qual-1")}}),
    );
    agent.expect(
        "GET TMF679",
        json!({
            "path": "/qual-1",
            "body": {"id": "qual-1", "state": "done", "qualificationResult": "green"},
        }),
    );
    assert_eq!(
        agent.ask("check_eligibility", json!({"offerId": "x"}))["verdict"],
        "eligible"
    );
    assert!(visits.try_recv().is_err());
}

#[test]
fn orders_are_listed_by_state_and_by_dates_in_any_clear_spelling() {
    let agent = shared().reader();
    let ids = |arguments| each(&agent.ask("list_orders", arguments)["orders"], "id").join(" ");
    assert_eq!(ids(json!({})), "po-48213 po-7001 po-7002 po-39560 po-31077");
    assert_eq!(ids(json!({"state": "OPEN"})), "po-48213");
    let ago = |days, format| {
        (chrono::Utc::now() - chrono::TimeDelta::days(days))
            .format(format)
            .to_string()
    };
    assert_eq!(
        ids(json!({"state": "closed", "from": ago(13, "%Y-%m-%d"), "to": ago(11, "%-d %B %Y")})),
        "po-7002"
    );
    assert_eq!(
        agent
            .call("list_orders", json!({"from": "03/04/2026"}))
            .refused("invalid_input")["field"],
        "from"
    );
}

#[test]
fn prices_are_exact_in_all_three_catalog_shapes_and_an_unreadable_one_cannot_be_drafted() {
    let agent = shared().customer();
    let money = |value: f64| json!({"unit": "EUR", "value": value});
    let whole = json!({
        "id": "w", "priceType": "recurring", "recurringChargePeriodType": "monthly",
        "price": money(0.1), "tax": [{"taxAmount": money(0.2)}],
    });
    let offer = |id: &str, price: Value| {
        json!({
            "id": id, "lifecycleStatus": "Active", "productOfferingPrice": [price],
        })
    };
    let offers = json!([
        offer(
            "by-reference",
            json!({"id": "w", "@type": "ProductOfferingPrice"})
        ),
        offer(
            "inline",
            json!({
                "priceType": "one_time",
                "price": {"taxIncludedAmount": money(19.99), "taxRate": 19},
            })
        ),
        offer("whole", whole.clone()),
        offer(
            "unreadable",
            json!({"priceType": "recurring", "price": {"unit": "EUR", "value": "ask us"}})
        ),
    ]);
    agent.expect("GET TMF620", json!({"body": offers}));
    agent.expect("GET TMF620", json!({"path": "Price/w", "body": whole}));
    let found = agent.ask("find_offers", json!({}))["offers"].clone();
    let euros = |amount: &str| json!({"amount": amount, "currency": "EUR"});
    let monthly = json!([
        {
            "type": "recurring", "price": euros("0.10"), "per": "month", "tax": "excluded",
            "withTax": euros("0.30"),
        },
    ]);
    assert_eq!([&found[0]["prices"], &found[2]["prices"]], [&monthly; 2]);
    assert_eq!(
        found[1]["prices"],
        json!([{"type": "one_off", "price": euros("19.99"), "tax": "included", "taxRate": "19"}])
    );
    assert!(list(&found[3]["prices"]).is_empty() && found[3]["notOrderable"].is_string());

    agent.expect("GET TMF620", json!({"body": offers[3]}));
    agent
        .call(
            "draft_order",
            json!({"items": [{"action": "add", "offerId": "unreadable"}]}),
        )
        .refused("conflict");
}
