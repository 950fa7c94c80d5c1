//! What get_service_status says of outages, tickets and visits.

use crate::care::{caller, give_line};
use crate::choices::assert_says;
use crate::reading::owned;
use atf_tests::agent::with;
use atf_tests::{Agent, Sandbox, each, shared, text};
use serde_json::{Value, json};

fn status(agent: &Agent) -> Value {
    agent.ask("get_service_status", json!({"productId": "line"}))
}

#[test]
fn an_outage_shows_only_its_state_and_its_times() {
    let result = shared()
        .reader()
        .ask("get_service_status", json!({"productId": "prod-tv-1"}));
    let fields: Vec<_> = result["outages"][0].as_object().unwrap().keys().collect();
    assert_eq!(fields, ["state", "since", "expectedEnd"]);
    assert!(
        !["4711", "Staff only", "Cabinet"]
            .iter()
            .any(|it| result.to_string().contains(it))
    );

    let agent = caller();
    let problem = |id: &str, status, fields| with(json!({"id": id, "status": status}), fields);
    let end = |value| json!([{"name": "Estimated resolution", "value": value}]);
    let problems = json!([
        problem(
            "1",
            "held",
            json!({"affectedLocation": [{"id": "home"}], "characteristic": end("2030-04-01")})
        ),
        problem(
            "2",
            "odd",
            json!({"relatedEntity": [{"id": "line"}], "characteristic": end("Ask Bob")})
        ),
        problem(
            "3",
            "resolved",
            json!({"affectedService": [{"id": "access"}]})
        ),
        problem("4", "held", json!({"affectedService": [{"id": "line"}]})),
        problem(
            "5",
            "held",
            json!({"relatedEntity": [{"id": "line", "@referredType": "ProductOrder"}]})
        ),
    ]);
    agent.expect(
        "GET TMF656",
        json!({"records": problems, "ignoreFilters": true, "times": 99}),
    );
    assert_eq!(
        status(&agent)["outages"],
        json!([{"state": "held", "expectedEnd": "2030-04-01"}, {"state": "unknown"}])
    );
}

#[test]
fn no_match_proves_nothing_and_what_was_not_read_is_not_an_empty_list() {
    let agent = caller();
    let quiet = status(&agent);
    assert_eq!(
        [&quiet["outages"], &quiet["tickets"], &quiet["visits"]],
        [&json!([]); 3]
    );
    assert_says(&quiet["notice"], "does not prove");

    let product = json!({"id": "line", "realizingService": [{"id": agent.customer}]});
    let neighbour = agent.again(json!({}));
    neighbour.serve("TMF637 product", json!([owned(&agent, product)]));
    agent
        .sandbox
        .simulate("outages", json!({"services": [agent.customer]}));
    assert_eq!(
        each(&status(&neighbour)["outages"], "state"),
        ["in_progress"]
    );

    agent.expect("GET TMF656", json!({"status": 503, "times": 99}));
    let unowned = json!([{"id": "t", "status": "held"}]);
    agent.expect("GET TMF621", json!({"body": unowned}));
    let blind = status(&agent);
    assert_eq!(
        [&blind["outages"], &blind["tickets"], &blind["notice"]],
        [&Value::Null; 3]
    );
    assert_eq!(blind["failedSources"], json!(["TMF656"]));
}

#[test]
fn a_ticket_shows_no_note_and_nothing_of_another_customer_who_shares_it() {
    let agent = caller();
    let ticket = |id: &str, status| {
        let fields = json!({
            "id": id, "status": status, "name": format!("Name of {id}"),
            "description": "Staff only", "note": [{"text": "Staff only"}],
            "relatedEntity": [{"id": format!("product-{id}"), "@referredType": "Product"}],
        });
        owned(&agent, fields)
    };
    let mut both = ticket("both", "pending");
    let other = json!({"id": "other", "role": "customer"});
    both["relatedParty"].as_array_mut().unwrap().push(other);
    agent.serve(
        "TMF621 troubleTicket",
        json!([ticket("own", "resolved"), both, ticket("old", "closed")]),
    );
    let tickets = status(&agent)["tickets"].take();
    assert_eq!(each(&tickets, "status"), ["resolved", "pending"]);
    assert_eq!(
        (text(&tickets[0]["productId"]), &tickets[1]),
        ("product-own", &json!({"id": "both", "status": "pending"}))
    );
    assert!(!tickets.to_string().contains("Staff only"));
}

#[test]
fn an_outage_of_the_last_of_many_services_is_found() {
    let agent = shared().customer();
    let service = |n| format!("{}-{n:02}", text(&agent.customer));
    let services: Vec<_> = (0..12).map(|n| json!({"id": service(n)})).collect();
    let product = json!({"id": "line", "realizingService": services});
    agent.serve("TMF637 product", json!([owned(&agent, product)]));
    agent
        .sandbox
        .simulate("outages", json!({"services": [service(11)]}));
    assert_eq!(each(&status(&agent)["outages"], "state"), ["in_progress"]);
    assert_eq!(agent.upstream("GET TMF656").len(), 8);
}

#[test]
fn the_outages_of_a_service_whose_id_cannot_be_read_are_not_known() {
    let agent = shared().customer();
    let product = json!({"id": "line", "realizingService": [{"id": "a/b"}]});
    agent.serve("TMF637 product", json!([owned(&agent, product)]));
    let result = status(&agent);
    assert_eq!(
        [&result["outages"], &result["notice"], &result["incomplete"]],
        [&Value::Null, &Value::Null, &json!(true)]
    );
}

#[test]
fn the_services_of_a_product_with_an_unreadable_one_are_not_called_whole() {
    let agent = shared().customer();
    let product = json!({"id": "line", "status": "active", "realizingService": [{"id": "a/b"}]});
    agent.serve("TMF637 product", json!([owned(&agent, product)]));
    let item = json!({"id": "1", "action": "add", "state": "completed", "product": {"id": "line"}});
    let order = json!({"id": "done", "state": "completed", "productOrderItem": [item]});
    agent.serve("TMF622 productOrder", json!([owned(&agent, order)]));
    let result = agent.ask("get_order_status", json!({"orderId": "done"}));
    assert_eq!(result["incomplete"], true);
}

#[test]
fn an_outage_whose_services_cannot_be_read_may_be_this_ones() {
    let outages = |state| {
        let agent = caller();
        let problem = json!({"id": "1", "status": state, "affectedService": ["access"]});
        let served = json!({"records": [problem], "ignoreFilters": true, "times": 99});
        agent.expect("GET TMF656", served);
        status(&agent)["outages"].take()
    };
    assert_eq!(
        [outages("held"), outages("resolved")],
        [Value::Null, json!([])]
    );
}

#[test]
fn an_outage_is_found_where_the_api_cannot_search_by_service() {
    let sandbox = Sandbox::start("v4", "apis.TMF656.service_filter = ''");
    let agent = sandbox.customer();
    give_line(&agent);
    sandbox.simulate("outages", json!({"services": ["access"]}));
    assert_eq!(each(&status(&agent)["outages"], "state"), ["in_progress"]);
}
