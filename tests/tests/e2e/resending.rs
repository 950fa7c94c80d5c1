//! Whether a task without side effects is sent again.

use atf_platform::{Table, control::Applied};
use atf_tests::agent::with;
use atf_tests::{Sandbox, http};
use serde_json::{Value, json};

#[test]
fn a_route_is_sent_once_where_it_says_so_and_an_earlier_releases_default_stays() {
    let (sender, sends) = std::sync::mpsc::channel();
    let silent = async move || {
        sender.send(()).unwrap();
        axum::http::StatusCode::SERVICE_UNAVAILABLE
    };
    let url = http::serve(axum::Router::new().fallback(silent));
    let route = |intent: &str, more: &str| {
        format!(
            "connector.routes.{intent} = {{ capability = \"{intent}\", recipient = \"risk-agent\", \
             url = \"{url}\", scopes = [\"refunds:read\"], task_schema = {{}}, \
             result_schema = {{}}{more} }}\n"
        )
    };
    let routes = route("score", "") + &route("vet", ", idempotent = false");
    let sandbox = Sandbox::start("v4", &routes);
    let agent = sandbox.customer();
    let count = |intent: &str| {
        let fields = json!({"intent": intent, "recipient_id": "risk-agent", "task": {}});
        let task = agent.message(&with(agent.refund_request("", Value::Null), fields));
        agent.task_reaches(&task.body, "ESCALATED");
        sends.try_iter().count()
    };
    assert_eq!(["score", "vet"].map(count), [3, 1]);

    // Format 1 stored `false` for a route that did not say.
    sandbox.edit(Table::Control, &Applied::key(), |applied| {
        applied["format"] = json!(1);
        applied["config"]["connector"]["routes"]["score"]["idempotent"] = json!(false);
    });
    assert_eq!(count("score"), 3);
}
