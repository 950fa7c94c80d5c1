//! Each generated key, rotated once and then twice while its functions are warm.

use crate::deliveries::at_rest;
use crate::refunds::ALL;
use atf_tests::agent::with;
use atf_tests::browser::Browser;
use atf_tests::{Sandbox, http, list, text, until};
use serde_json::{Value, json};

/// Functions trust what they have read for as long as they may.
fn sandbox() -> Sandbox {
    Sandbox::start("v4", "operations.refresh_seconds = 5")
}

#[test]
fn the_cookie_key_keeps_sessions_for_one_rotation_and_no_more() {
    let sandbox = sandbox();
    let before = Browser::sign_in(&sandbox, "alice");
    for status in [200, 303] {
        assert_eq!(before.get("/").status, 200);
        sandbox.run("secret rotate cookie_key");
        assert_eq!(before.get("/").status, status);
    }
    let after = Browser::sign_in(&sandbox, "alice");
    // A new instance has no key but those in force. A request may still meet the one that died.
    sandbox.kill("console");
    assert_eq!(until(|| after.get("/").status, |it| *it != 502), 200);
}

#[test]
fn the_approval_key_voids_older_approvals_and_signs_new_ones_at_once() {
    let sandbox = Sandbox::start("v4", "");
    let [twice, once, after] = [(); 3].map(|()| sandbox.customer());
    sandbox.run("disable submissions");
    let mut ids = Vec::new();
    for agent in [&twice, &once] {
        ids.push(agent.draft());
        agent.approve(ids.last().unwrap());
        sandbox.run("secret rotate approval_key");
    }
    ids.push(after.draft());
    after.approve(ids.last().unwrap());
    sandbox.run("enable submissions");
    let ended = [twice, once, after].into_iter().zip(ids);
    let ended: Vec<_> = ended
        .map(|(agent, id)| at_rest(&agent, &id)["status"].clone())
        .collect();
    assert_eq!(ended, ["stale", "submitted", "submitted"]);
}

#[test]
fn each_grant_key_withdraws_its_old_public_key_and_signs_new_grants_at_once() {
    let sandbox = sandbox();
    let agent = sandbox.customer();
    let published = || {
        let keys = http::send("GET", &sandbox.url("/.well-known/jwks.json"), &[], "").ok();
        list(&keys["keys"])
            .iter()
            .map(|key| key["kid"].clone())
            .collect::<Vec<Value>>()
    };
    for (power, intent) in [
        ("read", "check_refund_eligibility"),
        ("refund", "process_refund"),
    ] {
        let run = || {
            let request = agent.refund_request(&agent.paid("EUR 5"), ALL);
            agent
                .message(&with(request, json!({"intent": intent})))
                .body["status"]
                .clone()
        };
        assert_eq!(run(), "COMPLETED");
        let old = published()
            .into_iter()
            .find(|id| text(id).starts_with(power))
            .unwrap();
        for is_trusted in [true, false] {
            sandbox.run(&format!("secret rotate {power}_grant_key"));
            assert_eq!(published().contains(&old), is_trusted, "{power}");
        }
        assert_eq!(run(), "COMPLETED", "{power}");
    }
}
