//! The manual's policies, as the page has them, on the real functions.

use crate::custom::{credit, credit_agent, envelope, received, routes};
use atf_tests::agent::with;
use atf_tests::{Agent, Sandbox, at_once, list, root, sandbox::program, template, text, until};
use serde_json::{Value, json};
use std::collections::BTreeSet;

const PAGE: &str = include_str!("../../../docs/policies.md");

/// What is asked of a new customer's agents before the rule applies, and what then breaks it.
type Case = fn(&Sandbox) -> (Agent, &'static str, Value);

/// Each rule's id, whether it only calls for a person, and its case.
const CASES: [(&str, bool, Case); 5] = [
    ("monthly-limit", false, |sandbox| {
        let agent = sandbox.customer();
        agent.ask("draft_order", order("offer-mobile-m", 3));
        agent
            .again(json!({"agent": "sales-agent"}))
            .ask("draft_order", order("offer-mobile-m", 4));
        (agent, "draft_order", order("offer-mobile-m", 4))
    }),
    ("device-refunds", true, |sandbox| {
        let agent = sandbox.customer();
        let refund = json!({"orderId": agent.paid("EUR 20"), "reason": "Returned."});
        (agent, "request_refund", refund)
    }),
    ("long-terms", false, |sandbox| {
        signed_in_with(sandbox, json!(["pwd", "mfa"]))
            .ask("draft_order", order("offer-mobile-l", 1));
        (
            signed_in_with(sandbox, json!("pwd")),
            "draft_order",
            order("offer-mobile-l", 1),
        )
    }),
    ("second-ticket", true, |sandbox| {
        let agent = sandbox.agent(json!({"agent": "care-agent"}));
        let ticket = |kind| json!({"kind": kind, "description": "Please call."});
        let first = agent.ask("draft_ticket", ticket("complaint"));
        agent.reaches(text(&first["requestId"]), "submitted");
        (agent, "draft_ticket", ticket("handover"))
    }),
    ("goodwill-total", false, |sandbox| {
        let agent = credit_agent(sandbox);
        let withdrawn = agent.ask("give_goodwill_credit", credit("50"));
        agent.ask(
            "withdraw_request",
            json!({"requestId": withdrawn["requestId"]}),
        );
        agent.ask("give_goodwill_credit", credit("40"));
        agent.ask("give_goodwill_credit", credit("20"));
        (agent, "give_goodwill_credit", credit("0.01"))
    }),
];

fn blocks(language: &str) -> Vec<&'static str> {
    let all = PAGE.split("```").skip(1).step_by(2);
    all.filter_map(|block| block.strip_prefix(language))
        .collect()
}

/// The page's `[policy]`, with all its further examples.
fn documented() -> toml::Table {
    let mut settings: toml::Table = blocks("toml\n")[0].parse().unwrap();
    let cedar = &mut settings["policy"]["cedar"];
    *cedar = (cedar.as_str().unwrap().to_owned() + &blocks("cedar\n").concat()).into();
    settings
}

fn annotations(name: &str) -> Vec<&'static str> {
    let values = PAGE
        .lines()
        .filter_map(|line| line.strip_prefix(name)?.strip_prefix("(\""));
    values.map(|rest| rest.trim_end_matches("\")")).collect()
}

fn order(offer: &str, quantity: u32) -> Value {
    json!({"items": [{"action": "add", "offerId": offer, "quantity": quantity}]})
}

fn signed_in_with(sandbox: &Sandbox, methods: Value) -> Agent<'_> {
    let mut agent = sandbox.customer();
    let claims = json!({
        "aud": "atf-user-context", "azp": agent.name, "sub": agent.user, "sid": "s",
        "customer_id": agent.customer, "scope": "orders:draft requests:read", "amr": methods,
    });
    agent.tokens["userContext"] = sandbox.simulate("sign", claims)["token"].take();
    agent
}

/// Waits for the entries that this agent's calls leave of the policies, and gives each once.
fn objections(agent: &Agent) -> Vec<Value> {
    let entries = || {
        let records = agent
            .audit()
            .into_iter()
            .filter(|it| it["policies"].is_array());
        let all = records.flat_map(|it| list(&it["policies"]).to_vec());
        let told = all.map(|it| {
            json!([it["id"], it["mode"], it["forbids"], it["error"].is_string()]).to_string()
        });
        BTreeSet::from_iter(told)
    };
    until(entries, |all| !all.is_empty())
        .iter()
        .map(|it| it.parse().unwrap())
        .collect()
}

#[test]
fn each_rule_in_the_manual_is_enforced_and_in_log_mode_is_only_recorded() {
    assert_eq!(annotations("@id"), CASES.map(|(id, ..)| id));
    let sandbox = Sandbox::start("v4", &routes());
    sandbox.configure(&format!(
        "tickets.automatic = ['handover', 'complaint']\n{}",
        documented()
    ));
    for mode in ["log", "enforce"] {
        sandbox.configure(&format!("policy.mode = '{mode}'"));
        for ((id, is_automatic, case), message) in CASES.into_iter().zip(annotations("@message")) {
            let (agent, tool, arguments) = case(&sandbox);
            let reply = agent.call(tool, arguments);
            if mode == "enforce" && !is_automatic {
                assert!(
                    text(&reply.refused("not_permitted")["message"]).starts_with(message),
                    "{id}"
                );
            } else if is_automatic {
                let asked = reply.ok();
                let is_at_rest = |it: &Value| {
                    matches!(
                        text(&it["status"]),
                        "awaiting_approval" | "completed" | "submitted"
                    )
                };
                let standing = until(|| agent.status(text(&asked["requestId"])), is_at_rest);
                let is_referred =
                    standing["status"] == "awaiting_approval" && standing["reason"] == message;
                assert_eq!(is_referred, mode == "enforce", "{id}: {standing}");
                if is_referred {
                    let person = if tool == "request_refund" {
                        "supervisor"
                    } else {
                        &agent.user
                    };
                    sandbox
                        .decide(person, text(&asked["requestId"]), "approve")
                        .ok();
                    until(
                        || agent.status(text(&asked["requestId"])),
                        |it| it["refundId"].is_string() || it["ticketId"].is_string(),
                    );
                }
            } else {
                assert_eq!(reply.ok()["status"], "awaiting_approval", "{id}");
            }
            let forbids = if is_automatic { "automatic" } else { "request" };
            assert_eq!(objections(&agent), [json!([id, mode, forbids, false])]);
        }
    }
}

#[test]
fn a_policy_holds_on_every_way_in_and_again_before_the_send() {
    let sandbox = Sandbox::start("v4", &routes());
    let (agent, credits) = (sandbox.customer(), credit_agent(&sandbox));
    let draft = agent.ask("draft_order", order("offer-mobile-m", 4));
    let amounts = ["35", "36"].map(|it| credits.ask("give_goodwill_credit", credit(it)));
    let mut settings = documented();
    settings["policy"]["mode"] = "enforce".into();
    sandbox.configure(&settings.to_string());

    agent.approve(text(&draft["requestId"]));
    assert_eq!(
        agent.reaches(text(&draft["requestId"]), "stale")["reason"],
        annotations("@message")[0]
    );
    assert_eq!(agent.orders(), [Value::Null; 0]);
    at_once(2, |n| {
        sandbox
            .decide("supervisor", text(&amounts[n]["requestId"]), "approve")
            .ok()
    });
    let is_over = |it: &Value| matches!(text(&it["status"]), "completed" | "rejected");
    for request in &amounts {
        until(|| credits.status(text(&request["requestId"])), is_over);
    }
    assert_eq!(received(&credits, "give_goodwill_credit").len(), 1);
    let by_envelope = credits.message(&envelope(&credits, "give_goodwill_credit", credit("30")));
    assert!(
        by_envelope.refused("not_permitted")["message"]
            .to_string()
            .contains("EUR 60")
    );

    let unreadable = signed_in_with(&sandbox, json!({"mfa": true}));
    let refusal = unreadable
        .call("draft_order", order("offer-mobile-l", 1))
        .refused("not_permitted");
    assert!(text(&refusal["message"]).contains("could not be applied"));
    assert_eq!(
        objections(&unreadable),
        [json!(["long-terms", "enforce", "request", true])]
    );

    // Each of these forbids only if every fact in the schema is there, and has the right value.
    let exact = r#"
        forbid (principal, action == Action::"draft_order", resource) when {
          context.monthly == decimal("48.0") && context.oneOff == decimal("30.0")
          && context.amount == decimal("606.0") && context.currency == "EUR"
          && context.amountIsComplete && context.termMonths == 12 && context.changes == ["add"]
          && context.offers == ["offer-mobile-m"] && context.recent.monthly == decimal("48.0")
          && context.recent.rejected == 0 && context.claims.amr.isEmpty() };
        forbid (principal, action == Action::"request_refund", resource) when {
          context.amount == decimal("5.0") && context.paid == decimal("20.0")
          && context.currency == "EUR" && context.earlierRefunds == 0
          && context.daysSincePayment == 0 && context.recent.requests == 0 };
        forbid (principal, action == Action::"draft_order_change", resource == Customer::"cust-1001")
          when { context.change == "cancel" };
        forbid (principal, action == Action::"draft_ticket", resource)
          when { context.kind == "complaint" };
        forbid (principal, action == Action::"extend_due_date", resource)
          when { context.task.days == 9 };"#;
    sandbox.configure(&format!("policy.cedar = '''{exact}'''"));
    let care = sandbox.agent(json!({"agent": "care-agent", "customer": "cust-1001"}));
    let refund = agent.refund_request(&agent.paid("EUR 20"), json!(5));
    for reply in [
        agent.call("draft_order", order("offer-mobile-m", 2)),
        agent.message(&refund),
        care.call(
            "draft_order_change",
            json!({"orderId": "po-48213", "action": "cancel"}),
        ),
        care.call(
            "draft_ticket",
            json!({"kind": "complaint", "description": "Slow."}),
        ),
        credits.call("extend_due_date", json!({"bill_id": "b", "days": 9})),
    ] {
        assert!(
            reply.refused("not_permitted")["message"]
                .to_string()
                .contains("rules do not allow")
        );
    }
    let task = with(refund["task"].clone(), json!({"amount": 6}));
    assert_eq!(
        agent.message(&with(refund, json!({"task": task}))).status,
        200
    );
}

#[test]
fn the_schema_has_every_action_and_only_the_functions_that_evaluate_link_cedar() {
    let schema = std::fs::read_to_string(root().join("shared/policy/atf.cedarschema")).unwrap();
    for kind in atf_proposals::ACTIONS
        .iter()
        .map(|it| it.kind)
        .filter(|it| it.per_tool.is_none())
    {
        assert!(
            schema.contains(&format!("action {} appliesTo", kind.tool)),
            "{}",
            kind.name
        );
    }
    let links_cedar = |binary: &&str| {
        let mut search = std::process::Command::new("grep");
        search
            .args(["-q", "-F", "cedar_policy"])
            .arg(program(binary))
            .status()
            .unwrap()
            .success()
    };
    let linking = template::functions()
        .map(|(binary, _)| binary)
        .filter(links_cedar);
    let evaluating = "action-steps connector draft-intake order-steps refund-steps ticket-steps";
    assert_eq!(
        BTreeSet::from_iter(linking),
        evaluating.split(' ').collect()
    );
}
