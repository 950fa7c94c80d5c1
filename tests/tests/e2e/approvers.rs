//! Whose limit a request needs, and who may sign in to decide it.

use crate::prices::{draft, monthly, offer};
use crate::reading::owned;
use crate::refunds::{ALL, ask};
use atf_tests::browser::Browser;
use atf_tests::{Sandbox, http, text};
use serde_json::json;
use std::sync::LazyLock;

/// `supervisor` has the lower limit for orders, and `operator` the higher.
static LIMITED: LazyLock<Sandbox> = LazyLock::new(|| {
    let settings = r#"
        orders.approvers = [
          { role = "refund-supervisor", limit = { EUR = "100" } },
          { role = "atf-operator", limit = { EUR = "500" } },
        ]
        refunds.approvers = [{ role = "refund-supervisor", limit = { EUR = "100" } }]
    "#;
    Sandbox::start("v4", settings)
});

#[test]
fn an_unknown_cost_needs_the_highest_limit_and_the_page_says_so() {
    let [plain, metered, leaving] = [(); 3].map(|()| LIMITED.customer());
    offer(&plain, json!({}), json!([]));
    let known = draft(&plain, "offer").ok();
    let review = LIMITED.review("supervisor", text(&known["requestId"])).ok();
    assert!(review["canDecide"] == true && review["warnings"].is_null());

    let usage = monthly(50, json!({"priceType": "usage"}));
    offer(
        &metered,
        json!({"productOfferingPrice": [usage]}),
        json!([]),
    );
    let product = owned(&leaving, json!({"id": "p", "status": "active"}));
    leaving.serve("TMF637 product", json!([product]));
    let removal = json!({"items": [{"action": "remove", "productId": "p"}]});
    for (agent, drafted) in [
        (&leaving, leaving.ask("draft_order", removal)),
        (&metered, draft(&metered, "offer").ok()),
    ] {
        let id = text(&drafted["requestId"]);
        LIMITED.review("supervisor", id).refused("not_found");
        let page = Browser::sign_in(&LIMITED, "operator").get(&format!("/requests/{id}"));
        assert!(
            page.text
                .contains("unknown, so this needs an approver with the highest limit")
        );
        LIMITED.decide("operator", id, "approve").ok();
        agent.reaches(id, "submitted");
    }
}

#[test]
fn an_order_above_every_limit_is_refused_when_it_is_asked() {
    let agent = LIMITED.customer();
    let term = json!([{"duration": {"amount": 24, "units": "month"}}]);
    offer(&agent, json!({"productOfferingTerm": term}), json!([]));
    let error = draft(&agent, "offer").refused("not_permitted");
    assert!(text(&error["message"]).contains("above every approver's limit"));
}

#[test]
fn a_refund_above_every_limit_is_refused_when_it_is_asked_and_reserves_nothing() {
    let agent = LIMITED.customer();
    let order = agent.paid("EUR 300");
    let error = ask(&agent, &order, json!(100.01)).refused("not_permitted");
    assert!(text(&error["message"]).contains("above every approver's limit"));
    ask(&agent, &order, ALL).refused("not_permitted");
    assert_eq!(
        ask(&agent, &order, json!(100)).ok()["status"],
        "AWAITING_APPROVAL"
    );
}

#[test]
fn a_browser_sign_in_must_meet_what_is_required_of_an_approver() {
    let sandbox = Sandbox::start("v4", "");
    let mut config: toml::Table = sandbox.atf(&["config", "show"]).out.parse().unwrap();
    // `token_use` tells an access token from an ID token, and so cannot be asked of the latter.
    let required = toml::toml! { name = "alice" token_use = "access" };
    let approver = config["issuers"][0]["approver"].as_table_mut().unwrap();
    approver.insert("require".into(), required.into());
    let file = sandbox.write("required.toml", &config.to_string());
    sandbox.run(&format!("config apply {file}"));
    let status = |user| {
        let (cookie, callback) = Browser::begin_sign_in(&sandbox, user, "/");
        http::send("GET", &callback, &[("cookie", &cookie)], "").status
    };
    assert_eq!(["alice", "bob"].map(status), [303, 403]);
}
