//! What is checked between an approval and the POST: the catalog, the limits and the switches.

use crate::deliveries::at_rest;
use crate::orders::posts;
use crate::refunds::{ALL, ask, refunded};
use atf_tests::{Agent, Sandbox, at_once, shared, text, until};
use serde_json::{Value, json};

#[test]
fn only_the_catalogs_own_404_says_that_an_offer_is_gone() {
    let cases = [
        (
            json!({"status": 404, "body": "<html><h1>404 Not Found</h1></html>"}),
            "submitted",
        ),
        (
            json!({"status": 404, "body": {"message": "no Route matched"}, "times": 3}),
            "submitted",
        ),
        (json!({"body": [{"id": "another-offer"}]}), "submitted"),
        (json!({"body": {"id": "offer-mobile-m"}}), "submitted"),
        (
            json!({"status": 404, "body": {"code": "60", "reason": "Not found"}}),
            "stale",
        ),
        (
            json!({"status": 404, "body": "", "path": "offer-mobile-m", "times": 9}),
            "stale",
        ),
    ];
    at_once(cases.len(), |case| {
        let (agent, (reply, status)) = (shared().customer(), &cases[case]);
        let id = agent.draft();
        agent.expect("GET TMF620", reply.clone());
        agent.approve(&id);
        assert_eq!(at_rest(&agent, &id)["status"], *status, "{reply}");
    });
}

fn waiting_refund(agent: &Agent, paid: &str) -> Value {
    let task = ask(agent, &agent.paid(paid), ALL).ok();
    assert_eq!(task["status"], "AWAITING_APPROVAL");
    task
}

#[test]
fn limits_that_were_lowered_after_the_approval_hold_before_the_send() {
    let role = |name, euros| format!("{{ role = \"{name}\", limit = {{ EUR = \"{euros}\" }} }}");
    let limits = |euros| {
        let roles = [role("refund-supervisor", euros), role("director", 9000)].join(",");
        format!("orders.approvers = [{roles}]\nrefunds.approvers = [{roles}]\n")
    };
    let sandbox = Sandbox::start("v4", &limits(900));
    let (agent, seller) = (
        sandbox.customer(),
        sandbox.agent(json!({"agent": "sales-agent"})),
    );
    let tasks = [(&agent, "EUR 400"), (&seller, "EUR 70"), (&agent, "EUR 75")];
    let tasks = tasks.map(|(agent, paid)| (agent, waiting_refund(agent, paid)));
    let item = json!({"action": "add", "offerId": "offer-device"});
    let draft = agent.ask("draft_order", json!({"items": [item]}))["requestId"].clone();

    sandbox.run("disable all");
    for id in tasks
        .iter()
        .map(|(_, task)| &task["request_id"])
        .chain([&draft])
    {
        sandbox.decide("supervisor", text(id), "approve").ok();
    }
    sandbox.configure(&format!(
        "{}agents.sales-agent.refund_ceiling.EUR = \"60\"",
        limits(80)
    ));
    sandbox.run("enable all");
    let ended = tasks.map(|(agent, task)| {
        let status = || text(&agent.status(text(&task["request_id"]))["status"]).to_owned();
        until(status, |status| {
            ["rejected", "completed"].contains(&status.as_str())
        })
    });
    assert_eq!(ended, ["rejected", "rejected", "completed"]);
    assert_eq!(
        (
            text(&at_rest(&agent, text(&draft))["status"]),
            posts(&agent)
        ),
        ("stale", 0)
    );
}

#[test]
fn a_switch_thrown_during_the_last_reads_stops_the_post() {
    let settings = "operations.refresh_seconds = 4\n\
        connector.routes.process_refund.timeout_ms = 20000\n\
        apis.TMF622.timeout_ms = 15000\n\
        apis.TMF679.timeout_ms = 15000";
    let sandbox = Sandbox::start("v4", settings);
    let agent = sandbox.customer();
    let (task, draft) = (waiting_refund(&agent, "EUR 90"), agent.draft());
    // The refund agent reads the order, and the order's step asks about eligibility.
    let slow = ["GET TMF622", "POST TMF679"];
    let counts = || slow.map(|request| agent.upstream(request).len());
    let before = counts();
    slow.iter()
        .for_each(|request| agent.expect(request, json!({"delayMs": 9000})));
    sandbox
        .decide("supervisor", text(&task["request_id"]), "approve")
        .ok();
    agent.approve(&draft);
    until(counts, |now| now[0] > before[0] && now[1] > before[1]);
    sandbox.run("disable all");

    let waited = |function: &str, records: &[Value]| {
        records
            .iter()
            .any(|it| it["function"] == function && it["Duration"].as_f64() > Some(9000.0))
    };
    until(
        || agent.audit(),
        |records| waited("refund-agent", records) && waited("order-steps", records),
    );
    assert_eq!((agent.upstream("POST TMF676").len(), posts(&agent)), (0, 0));
    sandbox.run("enable all");
    agent.task_reaches(&task, "COMPLETED");
    agent.reaches(&draft, "submitted");
    assert_eq!((refunded(&agent), posts(&agent)), (vec![json!(90)], 1));
}
