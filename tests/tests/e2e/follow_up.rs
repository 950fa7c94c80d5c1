//! Finding yesterday's request, and withdrawing one.

use crate::care::submit;
use crate::choices::assert_says;
use crate::deliveries::at_rest;
use atf_tests::http::Reply;
use atf_tests::{Agent, at_once, each, list, shared, text};
use serde_json::{Value, json};

fn withdraw(agent: &Agent, id: &str) -> Reply {
    agent.call("withdraw_request", json!({"requestId": id}))
}

fn large_refund(agent: &Agent) -> String {
    let asked = json!({"orderId": agent.paid("EUR 400"), "reason": "Returned"});
    text(&agent.ask("request_refund", asked)["requestId"]).into()
}

#[test]
fn another_session_lists_the_customers_requests_of_every_kind_with_the_open_ones_first() {
    let agent = shared().customer();
    let (refund, care) = (
        large_refund(&agent),
        agent.again(json!({"agent": "care-agent"})),
    );
    let ticket = care.ask(
        "draft_ticket",
        json!({"kind": "complaint", "description": "Rude."}),
    );
    let order = agent.draft();
    submit(&agent, &json!({"requestId": order}));
    shared().customer().draft();

    let tomorrow = care.again(json!({"user": "somebody-else"}));
    let listed = tomorrow.ask("get_request_status", json!({}));
    let requests = &listed["requests"];
    assert_eq!(
        each(requests, "requestId"),
        [text(&ticket["requestId"]), &refund, &order]
    );
    assert_eq!(each(requests, "kind"), ["ticket", "refund", "order"]);
    assert_eq!(
        (each(requests, "status")[2], &listed["hasOlder"]),
        ("submitted", &Value::Null)
    );

    for n in 0..9 {
        let draft = care.ask(
            "draft_ticket",
            json!({"kind": "complaint", "description": n}),
        );
        withdraw(&care, text(&draft["requestId"])).ok();
    }
    let listed = tomorrow.ask("get_request_status", json!({}));
    assert_eq!(
        (list(&listed["requests"]).len(), &listed["hasOlder"]),
        (10, &json!(true))
    );
    assert_eq!(listed["requests"][1]["requestId"], refund);
}

#[test]
fn a_request_is_withdrawn_for_its_own_user_or_by_an_agent_that_could_have_made_it() {
    let agent = shared().customer();
    let (refund, order) = (large_refund(&agent), agent.draft());
    let shop = agent.again(json!({"agent": "shop-agent", "user": "somebody-else"}));
    withdraw(&agent, &order).refused("not_permitted");
    withdraw(&shop, &refund).refused("not_permitted");
    for (by, id) in [
        (&shop, &order),
        (&agent.again(json!({"agent": "shop-agent"})), &refund),
    ] {
        for _ in 0..2 {
            assert_eq!(withdraw(by, &id.to_uppercase()).ok()["status"], "cancelled");
        }
    }
    shared()
        .decide(&agent.user, &order, "approve")
        .refused("conflict");
    shared()
        .decide("supervisor", &refund, "approve")
        .refused("conflict");

    let sent = agent.draft();
    submit(&agent, &json!({"requestId": sent}));
    assert_says(
        &withdraw(&shop, &sent).refused("conflict")["message"],
        "since it is submitted",
    );
    assert_eq!(
        (agent.upstream("POST TMF622").len(), agent.refunds().len()),
        (1, 0)
    );
}

#[test]
fn of_a_withdrawal_and_an_approval_at_once_one_wins() {
    for _ in 0..4 {
        let agent = shared().agent(json!({"agent": "shop-agent"}));
        let id = agent.draft();
        let digest = shared().review(&agent.user, &id).ok()["digest"].take();
        let approval = json!({"decision": "approve", "digest": digest});
        let replies = at_once(2, |n| match n {
            0 => withdraw(&agent, &id),
            _ => shared().console(
                &agent.user,
                "POST",
                &format!("/{id}/decision"),
                approval.clone(),
            ),
        });
        let end = (at_rest(&agent, &id)["status"].take(), agent.orders().len());
        let expected = if replies[0].status == 200 {
            ("cancelled", 0)
        } else {
            ("submitted", 1)
        };
        assert_eq!((text(&end.0), end.1), expected);
    }
}
