//! Routes that are tools.

use crate::custom::*;
use atf_tests::agent::with;
use atf_tests::{Sandbox, each, early_in_a_minute, list, text, until};
use serde_json::{Value, json};

#[test]
fn a_route_is_a_tool_in_every_catalogue_for_those_who_hold_its_scopes() {
    let agent = credit_agent(&SANDBOX);
    let own = [
        "extend_due_date",
        "give_goodwill_credit",
        "list_adjustments",
    ];
    let tools = agent.mcp("tools/list", json!({})).ok()["result"]["tools"].take();
    assert_eq!(each(&tools, "name")[3..], own);
    let is_read_only = list(&tools)[3..]
        .iter()
        .map(|it| &it["annotations"]["readOnlyHint"]);
    assert_eq!(Vec::from_iter(is_read_only), [false, false, true]);
    for format in [
        "openai-chat",
        "openai-responses",
        "anthropic",
        "bedrock",
        "gemini",
    ] {
        let listed = agent
            .send("GET", &format!("/tools?format={format}"), &[], "")
            .text;
        assert!(own.iter().all(|name| listed.contains(name)), "{format}");
        assert!(
            listed.contains("At least 1. At most 30.") && !listed.contains("\"title\""),
            "{listed}"
        );
    }
    for path in [
        "/openapi.json",
        "/.well-known/agent-card.json",
        "/connector/capabilities",
    ] {
        let document = agent.send("GET", path, &[], "").text;
        assert!(
            document.contains(own[0]) && !document.contains("find_adjustment"),
            "{path}"
        );
    }
    let metadata = agent.send("GET", "/.well-known/oauth-protected-resource", &[], "");
    assert!(metadata.text.contains("credits:request"));

    let stranger = SANDBOX.customer();
    assert!(
        !stranger
            .send("GET", "/tools", &[], "")
            .text
            .contains(own[2])
    );
    stranger.call(own[2], json!({})).refused("not_permitted");
    let challenge = stranger.mcp("tools/call", json!({"name": own[2]}));
    assert!(challenge.header("www-authenticate").contains("bills:read"));
    agent
        .again(json!({"customer": null}))
        .call(own[2], json!({}))
        .refused("not_permitted");
    for hidden in ["find_adjustment", "send_copy"] {
        let refusal = agent.call(hidden, json!({})).refused("not_found");
        assert!(text(&refusal["message"]).ends_with("list_adjustments."));
    }
    let lookup = envelope(&agent, "find_adjustment", json!({"task_id": "ac-1"}));
    agent.message(&lookup).refused("invalid_input");
    assert_eq!(received(&stranger, own[2]), [Value::Null; 0]);
}

#[test]
fn a_call_is_bound_to_its_customer_shaped_audited_and_asked_anew_each_time() {
    let agent = credit_agent(&SANDBOX);
    script(&agent, |message| {
        let entry = json!({"reference": "adj\u{200b}-1", "staff_note": "internal"});
        response(
            message,
            json!({"adjustments": [entry], "total": 1, "incomplete": true}),
        )
    });
    let direct = agent.ask("list_adjustments", json!({}));
    let expected = json!({
        "adjustments": [{"reference": "adj-1"}], "total": 1, "asOf": direct["asOf"],
        "sources": ["billing-executor"], "untrustedText": ["adjustments[].reference"],
    });
    assert_eq!(direct, expected);
    let over_mcp = agent
        .mcp("tools/call", json!({"name": "list_adjustments"}))
        .ok();
    assert_eq!(over_mcp["result"]["structuredContent"]["total"], 1);
    let call = json!({"id": "c", "name": "list_adjustments", "input": {}});
    let called = agent
        .send("POST", "/tool-calls?format=anthropic", &[], call)
        .ok();
    assert!(text(&called["content"]).contains("adj-1"));

    let sent = received(&agent, "list_adjustments");
    let (permission, claims) = grant(&sent[0]);
    assert_eq!((sent.len(), &*permission), (3, "read"));
    assert_eq!(claims["task"], json!({"customer_id": agent.customer}));
    let is_ours = |it: &Value| {
        it["tool"] == "list_adjustments"
            && it["customer"] == agent.customer
            && it["arguments"] == json!({})
    };
    until(
        || agent.audit(),
        |records| records.iter().filter(|it| is_ours(it)).count() == 3,
    );

    let task = agent
        .message(&envelope(&agent, "list_adjustments", json!({})))
        .ok();
    assert_eq!(task["result"]["adjustments"], expected["adjustments"]);

    let billing = SANDBOX.agent(json!({"agent": "billing-agent"}));
    let order = billing.paid("EUR 20");
    let check = billing.ask("check_refund_eligibility", json!({"order_id": order}));
    assert_eq!(
        [&check["eligible"], &check["remaining"]],
        [&json!(true), &json!(20)]
    );
}

#[test]
fn an_answer_that_comes_after_the_call_has_ended_is_given_to_the_same_call() {
    let agent = credit_agent(&SANDBOX);
    script(&agent, |message| reply(message, "ACCEPT", json!({})));
    agent
        .call("list_adjustments", json!({}))
        .refused("temporarily_unavailable");
    let sent = received(&agent, "list_adjustments").remove(0);
    let (_, answer) = response(&sent, json!({"adjustments": [], "total": 7}));
    as_executor(&SANDBOX, &with(answer, json!({"grant": sent["grant"]}))).ok();
    assert_eq!(agent.ask("list_adjustments", json!({}))["total"], 7);
    assert_eq!(received(&agent, "list_adjustments").len(), 1);
}

#[test]
fn a_custom_tool_has_a_switch_and_a_quota_and_an_action_waits_out_its_switch_and_an_outage() {
    let sandbox = Sandbox::start("v4", &routes());
    let agent = credit_agent(&sandbox);
    sandbox.run("disable tool list_adjustments");
    agent
        .call("list_adjustments", json!({}))
        .refused("not_permitted");
    agent
        .message(&envelope(&agent, "list_adjustments", json!({})))
        .refused("not_permitted");
    assert!(
        !agent
            .send("GET", "/tools", &[], "")
            .text
            .contains("list_adjustments")
    );
    sandbox.run("enable tool list_adjustments");
    sandbox.configure("quotas.tools.list_adjustments = 1");
    early_in_a_minute();
    let statuses = [0, 1].map(|_| agent.call("list_adjustments", json!({})).status);
    assert_eq!(statuses, [200, 429]);
    assert_eq!(
        agent
            .message(&envelope(&agent, "list_adjustments", json!({})))
            .status,
        429
    );

    let closed = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let route_to =
        |url: &str| sandbox.configure(&format!("connector.routes.extend_due_date.url = '{url}'"));
    let delayed = |id, words| {
        until(
            || sandbox.review(&agent.user, id).ok(),
            |it| it["delay"].to_string().contains(words),
        )
    };
    let asked = agent.ask("extend_due_date", json!({"bill_id": "b", "days": 3}));
    let id = text(&asked["requestId"]);
    sandbox.run("disable all");
    route_to(&format!("http://{closed}"));
    agent.approve(id);
    delayed(id, "switched sending off");
    sandbox.run("enable actions");
    assert_eq!(delayed(id, "cannot be reached")["status"], "accepted");
    route_to(&URL);
    agent.reaches(id, "completed");
    assert_eq!(received(&agent, "extend_due_date").len(), 1);

    let asked = agent.ask("extend_due_date", json!({"bill_id": "b", "days": 30}));
    sandbox.configure("connector.routes.extend_due_date.task_schema.properties.days.maximum = 20");
    let refusal = sandbox.decide(&agent.user, text(&asked["requestId"]), "approve");
    assert!(
        refusal.refused("conflict")["message"]
            .to_string()
            .contains("has changed")
    );
}

#[test]
fn a_name_that_collides_a_customer_argument_and_a_wrong_policy_are_errors_at_their_line() {
    let base = std::fs::read_to_string(format!("{}/atf.toml", SANDBOX.variables["ATF_SANDBOX"]));
    let policy = "[policy]\ncedar = '''\n\nforbid (principal, action == Action::\"extend_due_date\", resource)\n\
        when { context.task.days > 14 };\n'''";
    let good =
        base.unwrap() + include_str!("../../../examples/billing_executor/routes.toml") + policy;
    let run = |command: &[&str], text: &str| {
        SANDBOX.atf(&[command, &[&SANDBOX.write("own.toml", text)]].concat())
    };
    assert!(
        run(&["config", "schema"], &good)
            .out
            .contains("\"days\": Long")
    );
    assert!(
        run(&["tools", "--config"], &good)
            .out
            .contains("give_goodwill_credit")
    );
    for (old, new, words) in [
        ("routes.list_adjustments", "routes.get_bills", "collides"),
        (
            "routes.give_goodwill_credit",
            "routes.draftorder",
            "collides",
        ),
        (
            "properties.reason = {",
            "properties.reason.type = 'string'\nproperties.customerId = {",
            "choose the customer",
        ),
        ("task.days", "task.bill_id", "bill_id"),
        ("forbid (", "permit (", "only narrow"),
    ] {
        let bad = good.replace(old, new);
        let last = new.lines().last().unwrap();
        let line = 1 + bad.lines().position(|it| it.contains(last)).unwrap();
        let refused = run(&["config", "check"], &bad);
        assert_eq!(refused.code, 1, "{new}");
        assert!(
            refused.err.contains(words) && refused.err.contains(&format!("line {line}:")),
            "{line}: {}",
            refused.err
        );
    }
}
