//! One story under all three profiles, and its traffic against TM Forum's own schemas.

use crate::bookings::{draft_bundle, first_slot};
use crate::choices::{chosen, placed, shopper};
use crate::deliveries::at_rest;
use crate::qualification::address;
use atf_tests::{Sandbox, http, list, shared, text, tmf_files, until};
use serde_json::{Value, json};
use std::sync::LazyLock;

/// What the agent saw, what the facade sent, and what the simulator serves.
struct Story {
    results: Vec<Value>,
    posts: Vec<Value>,
    served: Vec<(String, String, Value)>,
}

static STORIES: LazyLock<[Story; 3]> = LazyLock::new(|| {
    let stories = atf_tests::at_once(3, |n| {
        story(&Sandbox::start(["v4", "v5", "servicenow"][n], ""))
    });
    stories.try_into().ok().unwrap()
});

fn story(sandbox: &Sandbox) -> Story {
    let agent = sandbox.agent(json!({"customer": "cust-1001", "user": "alice"}));
    let mut calls = vec![
        ("find_offers", json!({})),
        ("get_customer_products", json!({})),
        ("list_orders", json!({})),
        ("get_order_status", json!({"orderId": "po-48213"})),
        ("get_order_status", json!({"orderId": "po-4711"})),
        ("get_service_status", json!({"productId": "prod-fibre-1"})),
    ];
    calls.extend(["10115", "10150", "10199"].map(|code| ("check_availability", address(code))));
    calls.extend(
        ["offer-tv", "offer-fibre-1000", "offer-mobile-young"]
            .map(|offer| ("check_eligibility", json!({"offerId": offer}))),
    );
    let mut results: Vec<_> = calls
        .into_iter()
        .map(|(tool, arguments)| agent.call(tool, arguments).body)
        .collect();
    results.push(sandbox.customer().ask("get_customer_products", json!({})));

    let items = json!([
        {"action": "add", "offerId": "offer-fibre-500"},
        {"action": "remove", "productId": "prod-roaming-1"},
        {"action": "change", "productId": "prod-mobile-1", "offerId": "offer-mobile-l"},
    ]);
    let draft = agent.ask(
        "draft_order",
        json!({"items": items, "availabilityCheckId": results[6]["checkId"]}),
    );
    // The reply is lost, so that each dialect's way of finding an order is used too.
    agent.expect("POST TMF622", json!({"status": 504, "commit": true}));
    agent.approve(text(&draft["requestId"]));
    let order =
        json!({"orderId": agent.reaches(text(&draft["requestId"]), "submitted")["orderId"]});
    results.extend([
        draft,
        until(
            || agent.ask("get_order_status", order.clone()),
            |status| status["order"]["state"] == "completed",
        ),
    ]);
    let direct = agent.draft();
    agent.approve(&direct);
    results.extend([
        agent.reaches(&direct, "submitted"),
        agent.ask(
            "request_refund",
            json!({"orderId": "po-7001", "reason": "r"}),
        ),
    ]);

    let read = |request: &Value| {
        let path = text(&request["path"]);
        let token = [("authorization", text(&request["headers"]["authorization"]))];
        let reply = http::send(
            "GET",
            &format!("{}{path}", sandbox.simulator_url()),
            &token,
            "",
        );
        let records = reply
            .body
            .as_array()
            .cloned()
            .unwrap_or_else(|| vec![reply.body.clone()]);
        let (api, path) = (text(&request["api"]).to_owned(), path.to_owned());
        records
            .into_iter()
            .filter(move |_| reply.status == 200)
            .map(move |record| (api.clone(), path.clone(), record))
    };
    let mut requests = agent.upstream("");
    requests.sort_by_key(|request| {
        (
            text(&request["path"]).to_owned(),
            text(&request["method"]).to_owned(),
        )
    });
    requests.dedup_by_key(|request| request["path"].clone());
    Story {
        served: requests.iter().flat_map(read).collect(),
        results,
        posts: agent.upstream("POST"),
    }
}

/// Without what differs from run to run: times, and ids that were made during it.
fn comparable(value: &Value) -> Value {
    let made = [
        "asOf",
        "validUntil",
        "expiresAt",
        "checkId",
        "requestId",
        "approvalUrl",
        "correlationId",
    ];
    match value {
        Value::String(text)
            if text
                .rsplit('-')
                .next()
                .is_some_and(|tail| tail.len() == 9 && tail.parse::<u32>().is_ok()) =>
        {
            json!("made")
        }
        Value::Array(items) => items.iter().map(comparable).collect(),
        Value::Object(fields) => fields
            .iter()
            .filter(|(name, _)| !made.contains(&name.as_str()))
            .map(|(k, v)| (k, comparable(v)))
            .collect(),
        plain => plain.clone(),
    }
}

/// Without what ServiceNow does not keep: a product's price, term and account, a price's tax and
/// discounts, and what follows from those.
fn without_money(value: &Value) -> Value {
    let absent = [
        "prices",
        "amounts",
        "termEnds",
        "billingAccountId",
        "summary",
    ];
    match value {
        Value::Array(items) => items.iter().map(without_money).collect(),
        Value::Object(fields) => (fields
            .iter()
            .filter(|(name, _)| !absent.contains(&name.as_str())))
        .map(|(name, value)| (name, without_money(value)))
        .collect(),
        plain => plain.clone(),
    }
}

fn first_order(story: &Story) -> &Value {
    story
        .posts
        .iter()
        .find(|post| post["api"] == "TMF622")
        .unwrap()
}

#[test]
fn an_agent_sees_the_same_results_under_all_three_profiles_as_far_as_their_data_go() {
    let [v4, v5, servicenow] = &*STORIES;
    assert_eq!(list(&v4.results[0]["offers"]).len(), 12);
    assert_eq!(v4.results.last().unwrap()["status"], "completed");
    for (other, known) in [
        (v5, Value::clone as fn(&Value) -> Value),
        (servicenow, without_money),
    ] {
        assert_ne!(first_order(other)["path"], first_order(v4)["path"]);
        for (got, expected) in other.results.iter().zip(&v4.results) {
            assert_eq!(known(&comparable(got)), known(&comparable(expected)));
        }
    }
    let payable = |story: &Story| {
        let prices = list(&story.results[0]["offers"])
            .iter()
            .flat_map(|it| list(&it["prices"]));
        Value::from_iter(
            prices.map(|it| json!([it["per"], it.get("withTax").unwrap_or(&it["price"])])),
        )
    };
    assert_eq!(payable(servicenow), payable(v4));
}

#[test]
fn servicenow_gets_its_own_spellings_and_nothing_that_it_does_not_keep_is_guessed() {
    let story = &STORIES[2];
    let items = &first_order(story)["body"]["productOrderItem"];
    assert!(items[0]["product"]["place"]["id"].is_string());
    assert_eq!(items[0]["itemPrice"][1]["priceType"], "nonRecurring");
    assert_eq!(
        items[0]["product"]["relatedParty"][0]["email"],
        "cust-1001@example.com"
    );
    assert_eq!(items[1]["productOffering"]["id"], "offer-roaming");

    let old = ["TMF646", "TMF666", "TMF673"].map(|api| format!("apis.{api}.enabled = false\n"));
    let sandbox = Sandbox::start("servicenow", &old.concat());
    let (agent, newcomer) = (sandbox.reader(), sandbox.customer());
    let removal = json!({"items": [{"action": "remove", "productId": "prod-fibre-1"}]});
    let draft = agent.ask("draft_order", removal);
    for words in ["bill changes is not known", "may be in a minimum term"] {
        assert!(text(&draft["summary"]).contains(words), "{draft}");
    }
    assert_eq!(placed(&agent, &draft)["orderCurrency"], "EUR");
    let check = newcomer.ask("check_availability", address("10115"));
    let line = json!({
        "items": [{"action": "add", "offerId": "offer-fibre-100"}],
        "availabilityCheckId": check["checkId"],
    });
    let body = placed(&newcomer, &newcomer.ask("draft_order", line));
    assert_eq!(
        body["note"][0]["text"],
        "Install at High Street 12a, 10115 Berlin"
    );

    for api in ["TMF620", "TMF622"] {
        let none = json!({"status": 404, "body": {"reason": "No record found"}});
        agent.expect(&format!("GET {api}"), none);
    }
    assert_eq!(agent.ask("find_offers", json!({}))["offers"], json!([]));
    assert_eq!(agent.ask("list_orders", json!({}))["orders"], json!([]));
    let order = crate::reading::owned(&agent, json!({"id": "o", "state": "Enrichment on hold"}));
    agent.expect("GET TMF622", json!({"body": order}));
    let status = agent.ask("get_order_status", json!({"orderId": "o"}));
    assert_eq!(
        (text(&status["order"]["state"]), &status["failedSources"]),
        ("held", &Value::Null)
    );
}

/// All that is written for the strict operator's offers, in v4 and then in v5. Its order manager
/// refuses v5, which also brings about a cancellation.
fn strict_writes() -> Vec<Value> {
    let sandbox = Sandbox::start("strict", "");
    let story = |postal_code| {
        let (agent, subscriber) = (shopper(&sandbox), sandbox.reader());
        let untaxed = crate::prices::monthly(
            9,
            json!({"priceAlteration": {"price": {"unit": "EUR", "value": 1}}}),
        );
        let flag = json!({"name": "Static IP", "valueType": "boolean"});
        let odd = json!({
            "id": "odd", "productOfferingPrice": [untaxed], "prodSpecCharValueUse": [flag],
            "channel": {"id": "channel-care"}, "marketSegment": {"id": "segment-consumer"},
        });
        subscriber.expect(
            "GET TMF620",
            json!({"path": "/odd", "body": odd, "times": 9}),
        );
        let eligible = json!({"id": "q", "state": "done", "qualificationResult": "qualified"});
        subscriber.expect("POST TMF679", json!({"body": eligible, "times": 9}));
        agent.ask("find_offers", json!({"query": "home"}));
        let items = json!([
            {"action": "add", "offerId": "odd", "choices": chosen("static ip=yes"),
             "forProductId": "prod-mobile-1"},
            {"action": "change", "productId": "prod-mobile-1", "choices": chosen("sim type=esim")},
        ]);
        let drafts = [
            (
                &agent,
                draft_bundle(&agent, first_slot(&agent, postal_code)).ok(),
            ),
            (
                &subscriber,
                subscriber.ask("draft_order", json!({"items": items})),
            ),
        ];
        drafts
            .iter()
            .for_each(|(agent, draft)| agent.approve(text(&draft["requestId"])));
        let writes = drafts.iter().flat_map(|(agent, draft)| {
            at_rest(agent, text(&draft["requestId"]));
            assert_eq!(agent.upstream("POST TMF622").len(), 1, "{draft}");
            agent.upstream("P")
        });
        writes.collect::<Vec<_>>()
    };
    let v4 = story("30101");
    sandbox.configure(
        &["TMF622", "TMF645", "TMF673", "TMF679"]
            .map(|api| format!("apis.{api}.profile = 'v5'\n"))
            .concat(),
    );
    [v4, story("30102")].concat()
}

/// A `oneOf` with a discriminator means "the schema that `@type` names".
fn by_type(schema: &mut Value) {
    if let (Some(_), Some(mapping)) = (
        schema.get("oneOf"),
        schema["discriminator"]["mapping"].as_object().cloned(),
    ) {
        let branch = |(kind, target)| {
            json!({
                "if": {"properties": {"@type": {"const": kind}}}, "then": {"$ref": target},
            })
        };
        *schema = json!({
            "required": ["@type"],
            "properties": {"@type": {"enum": mapping.keys().collect::<Vec<_>>()}},
            "allOf": mapping.iter().map(branch).collect::<Vec<_>>(),
        });
    }
}

fn validator(api: &str, path: &str, creating: bool) -> (String, Value) {
    let (folder, v5) = (tmf_files().join("specs"), path.contains("/v5/"));
    let is_change = creating && path.contains("/appointment/visit-");
    let resource = path
        .split('/')
        .skip_while(|part| !matches!(*part, "v4" | "v5"))
        .nth(1)
        .unwrap();
    let name = resource[..1].to_uppercase()
        + &resource[1..]
        + if is_change {
            "_Update"
        } else if creating {
            ["_Create", "_FVO"][usize::from(v5)]
        } else {
            ""
        };
    let read =
        |suffix: &str| std::fs::read_to_string(folder.join(format!("{api}-{suffix}"))).unwrap();
    if !v5 {
        let spec: Value = read("v4.json").parse().unwrap();
        return (
            name.clone(),
            json!({"$ref": format!("#/definitions/{name}"), "definitions": spec["definitions"]}),
        );
    }
    let mut schemas =
        atf_tests::template::from_yaml(&read("v5.yaml"))["components"]["schemas"].take();
    schemas
        .as_object_mut()
        .unwrap()
        .values_mut()
        .for_each(by_type);
    (
        name.clone(),
        json!({"$ref": format!("#/components/schemas/{name}"), "components": {"schemas": schemas}}),
    )
}

#[test]
#[cfg_attr(not(tmf_files), ignore = "set ATF_TMF_DIR")]
fn our_requests_and_the_simulators_replies_fit_the_official_schemas() {
    let (mut compiled, mut faults) = (
        std::collections::BTreeMap::new(),
        std::collections::BTreeSet::new(),
    );
    let strict = Story {
        results: Vec::new(),
        posts: strict_writes(),
        served: Vec::new(),
    };
    for story in STORIES[..2].iter().chain([&strict]) {
        let posts = story
            .posts
            .iter()
            .map(|post| (text(&post["api"]), text(&post["path"]), &post["body"], true));
        let served = story
            .served
            .iter()
            .map(|(api, path, record)| (api.as_str(), path.as_str(), record, false));
        for (api, path, body, creating) in posts.chain(served) {
            let collection: Vec<_> = path
                .split('/')
                .take(if api == "TMF676" {
                    4
                } else {
                    5 + usize::from(creating)
                })
                .collect();
            let (name, schema) = compiled.entry((collection, creating)).or_insert_with(|| {
                let (name, schema) = validator(api, path, creating);
                (
                    name,
                    jsonschema::draft7::options()
                        .should_validate_formats(true)
                        .build(&schema)
                        .unwrap(),
                )
            });
            assert!(
                !schema.is_valid(&json!({"@type": 7, "id": 7, "description": 7})),
                "{name} accepts anything"
            );
            faults.extend(schema.iter_errors(body).map(|error| {
                format!(
                    "{path} {name} {}: {:.160}",
                    error.instance_path(),
                    error.to_string()
                )
            }));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
    assert_eq!(
        compiled.keys().filter(|(_, creating)| *creating).count(),
        13
    );
    assert!(compiled.len() >= 24, "{:?}", compiled.keys());
}

fn mutate(value: &mut Value, rng: &mut fastrand::Rng) {
    let strange = [
        json!(null),
        json!([]),
        json!({}),
        json!(""),
        json!(-1),
        json!(1e300),
        json!(true),
        json!("\u{202E}語".repeat(900)),
        json!("79228162514264337593543950335"),
        json!("9999-12-31T23:59:59Z"),
        json!([[null]]),
    ];
    let children: Vec<_> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    match rng.choice(children) {
        Some(child) if rng.u8(..8) > 0 => mutate(child, rng),
        _ if rng.u8(..6) == 0 => *value = json!(vec![value.clone(); rng.usize(1..40)]),
        _ => *value = rng.choice(strange).unwrap(),
    }
}

#[test]
fn mutated_upstream_json_causes_no_panic_leak_or_malformed_result() {
    let order = json!({"orderId": "po-48213"});
    let readers = [
        ("GET TMF620", "productOffering", "find_offers", json!({})),
        ("GET TMF637", "/product", "get_customer_products", json!({})),
        ("GET TMF622", "productOrder", "list_orders", json!({})),
        ("GET TMF622", "/po-48213", "get_order_status", order.clone()),
        ("GET TMF641", "serviceOrder", "get_order_status", order),
        (
            "GET TMF638",
            "/svc-fibre-1",
            "get_service_status",
            json!({"productId": "prod-fibre-1"}),
        ),
        (
            "POST TMF645",
            "ServiceQualification",
            "check_availability",
            address("10115"),
        ),
        (
            "POST TMF679",
            "OfferingQualification",
            "check_eligibility",
            json!({"offerId": "offer-fibre-1000"}),
        ),
        (
            "GET TMF676",
            "v4/payment",
            "request_refund",
            json!({"orderId": "po-7002", "reason": "r", "amount": "4999"}),
        ),
    ];
    for (request, ending, tool, arguments) in readers {
        for seed in 0..30 {
            let (mut rng, agent) = (fastrand::Rng::with_seed(seed), shared().reader());
            let served = STORIES[seed as usize % 3]
                .served
                .iter()
                .filter(|(api, path, _)| request.ends_with(api) && path.ends_with(ending));
            let mut records: Vec<_> = served.map(|(.., record)| record.clone()).collect();
            for _ in 0..6 * records.len() {
                // The check's own state and id stay, or it would only be slow.
                let record = rng.choice(&mut records).unwrap();
                let before = record.clone();
                mutate(record, &mut rng);
                if request.starts_with("POST") && record["state"] != "done" {
                    *record = before;
                }
            }
            let body = if request.starts_with("POST") || ending.contains('-') {
                rng.choice(records).unwrap()
            } else {
                json!(records)
            };
            agent.expect(request, json!({"body": body}));
            let reply = agent.call(tool, arguments.clone());
            assert!(
                [200, 404, 409, 502].contains(&reply.status),
                "{tool}, seed {seed}: {}",
                reply.text
            );
            assert!(
                !reply.text.contains("-4711")
                    && !reply.text.contains("-4712")
                    && !reply.text.contains('\u{202E}'),
                "{tool}, seed {seed}: {}",
                reply.text
            );
        }
    }
}
