//! Reporting a fault, and handing over to a person.

use crate::care::{caller, give_line, sandbox, submit};
use crate::choices::assert_says;
use crate::deliveries::at_rest;
use crate::reading::owned;
use atf_tests::{Agent, at_once, browser::Browser, each, text, unique, until};
use serde_json::{Value, json};

fn fault(agent: &Agent, words: &str) -> Value {
    agent.ask(
        "draft_ticket",
        json!({"kind": "fault", "productId": "line", "description": words}),
    )
}

fn handover(agent: &Agent, words: &str) -> Value {
    agent.ask(
        "draft_ticket",
        json!({"kind": "Hand-over", "description": words}),
    )
}

fn tickets(agent: &Agent) -> Vec<Value> {
    let mut all = agent.sandbox.records("tickets");
    all.retain(|it| it["relatedParty"][1]["id"] == agent.customer);
    all
}

#[test]
fn a_fault_waits_for_its_user_carries_what_is_known_and_stays_out_of_the_log() {
    let (agent, words) = (caller(), unique("<b>words</b>"));
    let draft = fault(&agent, &words);
    let id = text(&draft["requestId"]);
    assert_eq!(
        (
            text(&draft["status"]),
            fault(&agent, &words.to_uppercase())["requestId"].as_str()
        ),
        ("awaiting_approval", Some(id))
    );
    let page = Browser::sign_in(sandbox(), &agent.user)
        .get(&format!("/requests/{id}"))
        .text;
    for shown in [
        "An engineer may be sent",
        ">service access is active",
        words.rsplit('>').next().unwrap(),
    ] {
        assert!(
            page.contains(shown) && !page.contains("<b>words"),
            "{shown}"
        );
    }
    assert!(tickets(&agent).is_empty());

    let done = submit(&agent, &draft);
    let [ticket] = &tickets(&agent)[..] else {
        panic!("not one ticket")
    };
    assert_eq!(
        (&ticket["id"], text(&ticket["externalId"])),
        (&done["ticketId"], id)
    );
    assert_says(&ticket["description"], &words);
    assert_says(
        &ticket["note"][0]["text"],
        "SERVICE_IMPAIRED: service access is active",
    );
    assert_eq!(
        crate::bookings::client_of(&agent.upstream("POST TMF621")[0]),
        "atf-tickets"
    );
    let status = agent.ask("get_service_status", json!({"productId": "line"}));
    assert_eq!(
        [
            &status["tickets"][0]["id"],
            &status["visits"][0]["ticketId"]
        ],
        [&ticket["id"]; 2]
    );

    let audit = until(
        || json!(agent.audit()).to_string(),
        |it| it.contains("submitted"),
    );
    let history = sandbox().atf(&["--json", "requests", "show", id]).json()["history"].to_string();
    assert!(history.contains("submitted"));
    assert!(
        ![audit, history]
            .iter()
            .any(|it| it.contains(words.rsplit('-').next().unwrap()))
    );
}

#[test]
fn two_conversations_about_one_fault_open_one_ticket_although_it_is_not_listed_yet() {
    let first = caller();
    let second = first.again(json!({}));
    give_line(&second);
    let agents = [&first, &second];
    for agent in agents {
        agent.expect(
            "GET TMF621",
            json!({"path": "troubleTicket", "records": [], "times": 99}),
        );
    }
    let drafts = [fault(&first, "It is down."), fault(&second, "No internet.")];
    let mut ends = at_once(2, |n| {
        agents[n].approve(text(&drafts[n]["requestId"]));
        at_rest(agents[n], text(&drafts[n]["requestId"]))
    });
    ends.sort_by_key(|it| it["status"].to_string());
    assert_eq!(each(&json!(ends), "status"), ["stale", "submitted"]);
    assert_says(&ends[0]["reason"], "already");
    assert_eq!(tickets(&first).len(), 1);

    // Once staff have resolved it, the same fault is a new matter.
    let third = first.again(json!({}));
    give_line(&third);
    assert_eq!(fault(&third, "Again.")["ticketId"], ends[1]["ticketId"]);
    sandbox().simulate(
        "tickets",
        json!({"id": ends[1]["ticketId"], "status": "resolved"}),
    );
    submit(&third, &fault(&third, "Again."));
}

#[test]
fn a_ticket_from_another_channel_is_the_same_matter_by_its_subject_and_its_type() {
    for (kind, subject, status) in [
        (
            "Network Incident",
            json!({"id": "access", "@referredType": "Service"}),
            "already_open",
        ),
        ("Case", json!({"id": "line"}), "already_open"),
        ("Bill Dispute", json!({"id": "line"}), "awaiting_approval"),
        ("Fault", json!({"id": "tv"}), "awaiting_approval"),
    ] {
        let agent = caller();
        let open = json!({"id": "t", "ticketType": kind, "relatedEntity": [subject]});
        agent.serve("TMF621 troubleTicket", json!([owned(&agent, open)]));
        assert_eq!(fault(&agent, "Down.")["status"], status, "{kind}");
    }
}

#[test]
fn handovers_go_without_a_person_up_to_the_customers_limit() {
    let agent = caller();
    let drafts = at_once(4, |n| {
        let id = handover(&agent, ["One", "Two", "Three", "Four"][n])["requestId"].take();
        until(
            || agent.status(text(&id)),
            |it| matches!(text(&it["status"]), "submitted" | "awaiting_approval"),
        )
    });
    let (sent, waiting): (Vec<_>, Vec<_>) =
        drafts.iter().partition(|it| it["ticketId"].is_string());
    assert_eq!((sent.len(), tickets(&agent).len()), (2, 2));
    assert_says(&waiting[0]["reason"], "as many tickets today");
    submit(&agent, waiting[0]);

    let (other, words) = (caller(), "Wants to talk about a contract.");
    let ticket =
        other.reaches(text(&handover(&other, words)["requestId"]), "submitted")["ticketId"].take();
    let repeated = handover(&other, words);
    assert_eq!(
        (text(&repeated["status"]), &repeated["ticketId"]),
        ("already_open", &ticket)
    );
}

#[test]
fn a_fault_that_a_tool_calls_automatic_is_put_to_its_user() {
    let agent = caller();
    let report = json!({
        "kind": "fault", "description": "Send somebody.", "observations": [], "mayBeOpen": false,
        "product": {"id": "line", "name": "Fibre"}, "extra": {},
    });
    let proposal =
        json!({"tool": "draft_ticket", "fingerprint": "f", "automatic": true, "report": report});
    let headers = json!({
        "authorization": format!("Bearer {}", text(&agent.tokens["agentToken"])),
        "x-user-context": agent.tokens["userContext"], "x-correlation-id": agent.correlation_id,
    });
    let (_, draft) =
        sandbox().invoke_route("draft-intake", "POST /internal/drafts", headers, &proposal);
    agent.reaches(text(&draft["requestId"]), "awaiting_approval");
    assert!(agent.upstream("POST").is_empty());
}

#[test]
fn a_refusal_keeps_none_of_the_tickets_text_and_a_rejected_ticket_is_not_called_open() {
    let quoting = json!({"status": 400, "body": {"reason": "Bad description: my-own-words"}});
    for reply in [quoting, json!({"body": {"id": "t", "status": "rejected"}})] {
        let agent = caller();
        let draft = fault(&agent, "my-own-words");
        agent.expect("POST TMF621", reply);
        agent.approve(text(&draft["requestId"]));
        let end = at_rest(&agent, text(&draft["requestId"]));
        assert!(
            end["status"] == "failed" && !end.to_string().contains("my-own-words"),
            "{end}"
        );
    }
}

#[test]
fn a_ticket_that_cannot_be_found_goes_to_an_operator_whose_report_is_checked() {
    let agent = caller();
    agent.expect(
        "GET TMF621",
        json!({"path": "v4/troubleTicket", "status": 503, "times": 999}),
    );
    let draft = fault(&agent, "Down.");
    let id = text(&draft["requestId"]);
    assert_says(
        &sandbox().review(&agent.user, id).ok()["warnings"][0],
        "may be open already",
    );
    agent.expect("POST TMF621", json!({"status": 504, "commit": true}));
    agent.approve(id);
    agent.reaches(id, "needs_review");
    assert_says(
        &json!(sandbox().dismissal(id, json!({"reason": "None"}))),
        "could not be read",
    );
    assert_eq!(agent.upstream("POST TMF621").len(), 1);
}

#[test]
fn a_ticket_needs_its_subject_and_words() {
    let agent = caller();
    for (arguments, field) in [
        (
            json!({"kind": "fault", "description": "Down."}),
            "productId",
        ),
        (
            json!({"kind": "dispute", "description": "Too high."}),
            "billId",
        ),
        (
            json!({"kind": "handover", "description": "?!"}),
            "description",
        ),
        (
            json!({"kind": "handover", "description": "x".repeat(2001)}),
            "description",
        ),
        (json!({"kind": "praise", "description": "Good."}), "kind"),
    ] {
        assert_eq!(
            agent
                .call("draft_ticket", arguments)
                .refused("invalid_input")["field"],
            field
        );
    }
}
