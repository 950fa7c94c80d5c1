//! One customer cannot use up what all of an agent's customers share.

use crate::refunds::{ALL, ask};
use atf_tests::{Agent, Sandbox, early_in_a_minute, text};
use serde_json::json;

#[test]
fn one_customers_bad_record_opens_no_breaker_and_several_customers_failures_do() {
    let settings = "apis.TMF622 = { retries = 0, breaker_failures = 3, breaker_open_seconds = 60 }";
    let sandbox = Sandbox::start("v4", settings);
    let fail = |agent: &Agent| {
        agent.expect("GET TMF622", json!({"status": 500}));
        agent
            .call("get_order_status", json!({"orderId": "bad"}))
            .refused("upstream_error");
    };
    let unlucky = sandbox.customer();
    (0..6).for_each(|_| fail(&unlucky.again(json!({}))));
    sandbox.reader().ask("list_orders", json!({}));

    (0..3).for_each(|_| fail(&sandbox.customer()));
    sandbox
        .reader()
        .call("list_orders", json!({}))
        .refused("temporarily_unavailable");
}

#[test]
fn a_customer_holds_a_quarter_of_an_agents_unfinished_tasks_at_most() {
    let sandbox = Sandbox::start("v4", "agents.support-agent.max_unfinished_tasks = 8");
    let (greedy, other) = (sandbox.customer(), sandbox.customer());
    let request = |agent: &Agent| ask(agent, &agent.paid("EUR 90"), ALL);
    let [first, second, third] = [(); 3].map(|()| request(&greedy));
    assert_eq!([first.status, second.status, third.status], [200, 200, 429]);
    request(&other).ok();
    sandbox
        .decide("supervisor", text(&first.body["request_id"]), "reject")
        .ok();
    request(&greedy).ok();
}

#[test]
fn what_is_put_to_a_person_leaves_the_agents_automatic_total_to_others() {
    let sandbox = Sandbox::start("v4", "refunds.automatic.EUR.per_agent = \"100\"");
    let small = |agent: &Agent| ask(agent, &agent.paid("EUR 40"), ALL).ok()["status"].clone();
    let agent = sandbox.customer();
    let large = ask(&agent, &agent.paid("EUR 900"), ALL).ok();
    assert_eq!(small(&sandbox.customer()), "COMPLETED");
    sandbox
        .decide("supervisor", text(&large["request_id"]), "approve")
        .ok();
    agent.task_reaches(&large, "COMPLETED");
    // It does count for its own customer.
    assert_eq!(small(&agent), "AWAITING_APPROVAL");
    assert_eq!(small(&sandbox.customer()), "COMPLETED");
    assert_eq!(small(&sandbox.customer()), "AWAITING_APPROVAL");
}

#[test]
fn a_customers_quota_spans_sessions_and_spares_the_tools() {
    let settings = "quotas = { per_customer = 2, tools = { list_orders = 4 } }";
    let sandbox = Sandbox::start("v4", settings);
    early_in_a_minute();
    for agent in [sandbox.customer(), sandbox.customer()] {
        let replies = [(); 4].map(|()| agent.again(json!({})).call("list_orders", json!({})));
        assert_eq!(replies.each_ref().map(|it| it.status), [200, 200, 429, 429]);
        assert!(replies[3].text.contains("This customer's limit of 2"));
    }
}

#[test]
fn invalid_calls_count_against_their_session_and_not_against_the_tool() {
    let settings = "quotas = { per_session = 1, tools = { list_orders = 1 } }";
    let sandbox = Sandbox::start("v4", settings);
    let unknown = json!({"name": "no_such_tool", "arguments": {}});
    let calls: [&dyn Fn(&Agent) -> u16; 6] = [
        &|agent| agent.call("list_orders", json!({"state": "purple"})).status,
        &|agent| agent.call("find_offers", json!({})).status,
        &|agent| agent.call("no_such_tool", json!({})).status,
        &|agent| agent.mcp("tools/call", unknown.clone()).status,
        &|agent| agent.message(&json!({"message_type": "REQUEST"})).status,
        &|agent| ask(agent, "../order", ALL).status,
    ];
    let seller = || sandbox.agent(json!({"agent": "sales-agent"}));
    early_in_a_minute();
    let limited = calls.map(|call| {
        let agent = seller();
        [call(&agent), call(&agent)].map(|status| status == 429)
    });
    assert_eq!(limited, [[false, true]; 6]);
    seller().ask("list_orders", json!({}));
}
