//! One story under all three profiles.

use crate::choices::placed;
use crate::qualification::address;
use atf_tests::{Sandbox, http, list, text, until};
use serde_json::{Value, json};
use std::sync::LazyLock;

/// What the agent saw, what the facade sent, and what the simulator serves.
pub struct Story {
    pub results: Vec<Value>,
    /// Of the care tools, by the step's name.
    pub care: Value,
    pub posts: Vec<Value>,
    pub served: Vec<(String, String, Value)>,
}

pub static STORIES: LazyLock<[Story; 3]> = LazyLock::new(|| {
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

    let (care, by_care_agents) = crate::care::story(sandbox);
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
    let mut requests = [agent.upstream(""), by_care_agents].concat();
    let posts = requests
        .iter()
        .filter(|it| it["method"] != "GET")
        .cloned()
        .collect();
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
        care,
        posts,
    }
}

/// Without what differs from run to run: times, and ids that were made during it.
pub fn comparable(value: &Value) -> Value {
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
/// discounts, a visit's state and order, and what follows from those.
fn without_money(value: &Value) -> Value {
    let absent = [
        "prices",
        "amounts",
        "termEnds",
        "billingAccountId",
        "summary",
        "visits",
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
