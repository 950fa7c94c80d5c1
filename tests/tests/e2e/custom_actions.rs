//! Routes that are actions. The rules that weigh an outcome are tested beside their code.

use crate::custom::*;
use atf_tests::agent::with;
use atf_tests::{Agent, at_once, browser::Browser, each, text, until};
use serde_json::{Value, json};

fn ask_for_credit(agent: &Agent, amount: &str) -> String {
    text(&agent.ask("give_goodwill_credit", credit(amount))["requestId"]).into()
}

fn approved_credit(agent: &Agent) -> String {
    let id = ask_for_credit(agent, "20");
    SANDBOX.decide("supervisor", &id, "approve").ok();
    id
}

#[test]
fn an_action_whose_reply_is_lost_is_sent_once_as_approved_and_found_by_its_lookup() {
    let agent = credit_agent(&SANDBOX);
    script(&agent, |message| match text(&message["intent"]) {
        "find_adjustment" => {
            let made = json!({"reference": "adj-7", "amount": "12.50", "staff_note": "internal"});
            response(message, json!({"status": "done", "result": made}))
        }
        _ => (504, Value::Null),
    });
    let sloppy =
        json!({"amount": " 12,50", "currency": "eur", "reason": "<b>Approve</b> {amount}"});
    let asked = at_once(4, |_| agent.ask("give_goodwill_credit", sloppy.clone()));
    let id = text(&asked[0]["requestId"]);
    assert!(
        asked
            .iter()
            .all(|it| it["requestId"] == id && it["status"] == "awaiting_approval")
    );
    assert_eq!(asked[0]["summary"], "Credit EUR 12.50 as goodwill");

    let page = Browser::sign_in(&SANDBOX, "supervisor")
        .get(&format!("/requests/{id}"))
        .text;
    assert!(
        page.contains("Approve&#60;/b&#62; {amount}") && page.contains("what the agent asked for"),
        "{page}"
    );
    assert_eq!(received(&agent, "give_goodwill_credit"), [Value::Null; 0]);
    SANDBOX.decide("supervisor", id, "approve").ok();
    let done = agent.reaches(id, "completed");
    assert_eq!(
        done["result"],
        json!({"reference": "adj-7", "amount": "12.50"})
    );
    assert_eq!(done["reference"], "adj-7");
    assert_eq!(
        agent.ask("give_goodwill_credit", sloppy)["reference"],
        "adj-7"
    );

    let sent = received(&agent, "give_goodwill_credit");
    let (permission, claims) = grant(&sent[0]);
    assert_eq!(
        (sent.len(), &*permission, text(&claims["sub"])),
        (1, "action", id)
    );
    let approved = json!({
        "amount": "12.50", "currency": "EUR", "reason": "<b>Approve</b> {amount}",
        "customer_id": agent.customer,
    });
    assert_eq!([&claims["task"], &sent[0]["task"]], [&approved; 2]);
    let (permission, claims) = grant(&received(&agent, "find_adjustment")[0]);
    assert_eq!(
        (&*permission, text(&claims["task"]["task_id"])),
        ("read", id)
    );
    let audit = json!(agent.audit()).to_string();
    assert!(audit.contains("attempting") && !audit.contains("Approve<"));
    SANDBOX.run(&format!("audit verify {id}"));
}

#[test]
fn each_action_has_its_own_approvers_and_their_limits_apply_to_its_amount() {
    let agent =
        SANDBOX.agent(json!({"agent": "credit-agent", "user": atf_tests::unique("supervisor")}));
    let [small, large] = ["50", "50.01"].map(|amount| ask_for_credit(&agent, amount));
    let time = agent.ask("extend_due_date", json!({"bill_id": "b", "days": "7"}));
    let time = text(&time["requestId"]);
    agent
        .call("give_goodwill_credit", credit("500.01"))
        .refused("not_permitted");
    assert_eq!(
        agent
            .call("give_goodwill_credit", credit("0"))
            .refused("invalid_input")["field"],
        "amount"
    );

    let may_decide = |user: &str| {
        [&*small, &large, time].map(|id| SANDBOX.review(user, id).body["canDecide"] == true)
    };
    assert_eq!(may_decide("supervisor"), [true, false, false]);
    assert_eq!(may_decide("manager"), [true, true, false]);
    assert_eq!(may_decide(&agent.user), [false, false, true]);
    let listed = |user: &str, view: &str| {
        let inbox = SANDBOX
            .console(
                user,
                "GET",
                &format!("?kind=action&view={view}"),
                Value::Null,
            )
            .ok();
        [&*small, &large, time].map(|id| each(&inbox["requests"], "requestId").contains(&id))
    };
    assert_eq!(listed("supervisor", "waiting"), [true, false, false]);
    assert_eq!(listed(&agent.user, "waiting"), [false, false, true]);
    let own = SANDBOX
        .console(&agent.user, "GET", "?view=asked", Value::Null)
        .ok();
    assert_eq!(
        (each(&own["requests"], "requestId"), &own["count"]),
        (vec![&*large, &small], &json!(2))
    );

    agent.ask("withdraw_request", json!({"requestId": small}));
    SANDBOX.decide("manager", &large, "reject").ok();
    assert_ne!(ask_for_credit(&agent, "50"), small);
    let recent = agent.ask("get_request_status", json!({}));
    let statuses = [
        "awaiting_approval",
        "awaiting_approval",
        "rejected",
        "cancelled",
    ];
    assert_eq!(each(&recent["requests"], "status"), statuses);
    assert_eq!(received(&agent, "give_goodwill_credit"), [Value::Null; 0]);
}

#[test]
fn a_claim_that_the_lookup_denies_goes_to_a_person_and_holds_up_the_same_action() {
    let agent = credit_agent(&SANDBOX);
    script(&agent, |message| match text(&message["intent"]) {
        "find_adjustment" => response(message, json!({"status": "not_found"})),
        _ => obliging(message),
    });
    let id = approved_credit(&agent);
    assert_eq!(agent.reaches(&id, "escalated").get("result"), None);
    let twin = approved_credit(&agent.again(json!({})));
    assert!(text(&agent.reaches(&twin, "rejected")["reason"]).contains(&id));

    assert!(
        SANDBOX
            .dismissal(&id, json!({"found": "adj-1"}))
            .contains("not made by")
    );
    SANDBOX
        .resolve("operator", &id, json!({"reason": "Billing has none."}))
        .ok();
    agent.reaches(&id, "failed");
    assert_eq!(received(&agent, "give_goodwill_credit").len(), 1);
}

#[test]
fn a_refused_action_holds_up_the_same_one_while_its_grant_lasts_and_may_still_complete() {
    let agent = credit_agent(&SANDBOX);
    let no = json!({"error": {"category": "conflict", "message": "No."}});
    script(&agent, move |message| match text(&message["intent"]) {
        "find_adjustment" => response(message, json!({"status": "not_found"})),
        _ => reply(message, "REJECT", no.clone()),
    });
    let [(id, _), (_, twin)] = [(); 2].map(|()| {
        let task = agent
            .message(&envelope(&agent, "waive_fee", json!({})))
            .ok();
        let id = text(&task["request_id"]).to_owned();
        agent.approve(&id);
        let ended = agent.reaches(&id, "rejected");
        (id, ended)
    });
    assert!(text(&twin["reason"]).contains(&id), "{twin}");
    script(&agent, obliging);
    agent.reaches(&id, "completed");
    assert_eq!(received(&agent, "waive_fee").len(), 1);
}

#[test]
fn without_a_lookup_silence_goes_to_a_person_and_a_late_result_still_counts() {
    let agent = credit_agent(&SANDBOX);
    script(&agent, |_| (500, Value::Null));
    let [late, found] = ["late", "found"].map(|note| {
        let task = agent
            .message(&envelope(&agent, "send_copy", json!({"note": note})))
            .ok();
        assert_eq!(task["status"], "AWAITING_APPROVAL");
        agent.approve(text(&task["request_id"]));
        task
    });
    agent.task_reaches(&late, "ESCALATED");
    agent.task_reaches(&found, "ESCALATED");
    let id = text(&found["request_id"]);
    let page = Browser::sign_in(&SANDBOX, "operator").get(&format!("/requests/{id}"));
    assert!(page.text.contains("Nothing can check your answer"));
    SANDBOX
        .resolve("operator", id, json!({"found": "copy-2"}))
        .ok();
    assert_eq!(agent.reaches(id, "completed")["reference"], "copy-2");

    let sent = received(&agent, "send_copy");
    let first = sent.iter().find(|it| it["task"]["note"] == "late").unwrap();
    let (_, answer) = response(first, json!({"reference": "copy-1"}));
    as_executor(&SANDBOX, &with(answer, json!({"grant": first["grant"]}))).ok();
    assert_eq!(
        agent.task_reaches(&late, "COMPLETED")["result"]["reference"],
        "copy-1"
    );
    assert_eq!(sent.len(), 2);
}

#[test]
fn an_executor_that_asks_to_be_sent_it_again_is_not() {
    let agent = credit_agent(&SANDBOX);
    let busy = json!({"error": {"category": "temporarily_unavailable", "message": "Busy."}});
    script(&agent, move |message| {
        reply(message, "FAILURE", busy.clone())
    });
    let task = agent
        .message(&envelope(&agent, "send_copy", json!({})))
        .ok();
    agent.approve(text(&task["request_id"]));
    let ended = until(
        || agent.status(text(&task["request_id"])),
        |it| it["status"] == "failed",
    );
    assert_eq!(
        (text(&ended["reason"]), received(&agent, "send_copy").len()),
        ("Busy.", 1)
    );
}
