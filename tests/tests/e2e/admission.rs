//! A verified caller's call: its authority, arguments, size, quota and audit record.

use atf_platform::{Table, clock};
use atf_tests::agent::with;
use atf_tests::{Sandbox, at_once, early_in_a_minute, http, list, shared, text, unique, until};
use serde_json::{Value, json};

#[test]
fn a_refused_call_is_audited_and_never_reaches_the_operator() {
    let refusals = [
        (
            json!({"userScope": "catalog:read"}),
            "get_customer_products",
            json!({}),
            "not_permitted",
        ),
        (
            json!({"agent": "sales-agent"}),
            "find_offers",
            json!({}),
            "not_permitted",
        ),
        (
            json!({"agent": "stranger"}),
            "find_offers",
            json!({}),
            "not_permitted",
        ),
        (
            json!({}),
            "get_customer_products",
            json!({"customerId": "4711"}),
            "invalid_input",
        ),
        (json!({}), "submit_order", json!({}), "not_found"),
    ];
    for (who, tool, arguments, category) in refusals {
        let agent = shared().agent(who);
        assert_eq!(
            agent.call(tool, arguments).refused(category)["correlationId"],
            agent.correlation_id
        );
        assert!(agent.upstream("").is_empty(), "{tool}");
        let audit = until(|| agent.audit(), |records| !records.is_empty());
        assert_eq!((audit.len(), text(&audit[0]["outcome"])), (1, category));
    }
}

#[test]
fn an_audit_record_says_who_did_what_without_the_personal_fields() {
    let agent = shared().reader();
    agent.ask(
        "check_availability",
        json!({
            "street": "Secret Lane", "houseNumber": 1, "postalCode": "10115", "city": "Hidden",
            "serviceType": "dsl",
        }),
    );
    let record = until(|| agent.audit(), |records| !records.is_empty()).remove(0);
    let expected = json!({
        "agent": "support-agent", "user": agent.user, "customer": "cust-1001",
        "tool": "check_availability", "toolVersion": 2, "outcome": "ok",
        "sources": ["TMF645", "TMF673"],
    });
    assert_eq!(with(record.clone(), expected), record);
    assert_eq!(record["arguments"]["serviceType"], "dsl");
    assert!(!record.to_string().contains("Secret Lane") && record["Duration"].is_number());
}

#[test]
fn sloppy_arguments_give_the_clean_result() {
    let agent = shared().reader();
    let products =
        |arguments: Value| agent.ask("get_customer_products", arguments)["products"].clone();
    assert_eq!(
        products(json!({"status": " Pending Active "})),
        products(json!({"status": "pending_active"}))
    );
    assert_eq!(
        list(&products(json!({"status": "pending_active"}))).len(),
        1
    );
    agent
        .call("find_offers", json!({"query": "*"}))
        .refused("invalid_input");

    let address = json!({
        "street": " High  Street", "houseNumber": 12, "postalCode": "01067", "city": "DRESDEN",
        "serviceType": "Fiber",
    });
    let clean = json!({
        "street": "High Street", "houseNumber": "12", "postalCode": "01067", "city": "Dresden",
        "serviceType": "fibre",
    });
    assert_eq!(
        agent.ask("check_availability", address)["checkId"],
        agent.ask("check_availability", clean)["checkId"]
    );

    let as_string =
        json!({"items": r#"[{"action": "ADD", "offerId": "offer-mobile-m", "quantity": "1"}]"#});
    assert_eq!(
        agent.ask("draft_order", as_string)["requestId"],
        agent.draft()
    );
}

#[test]
fn an_oversized_or_deeply_nested_request_is_refused() {
    let agent = shared().reader();
    for path in [
        "/tools/find_offers",
        "/mcp",
        "/tool-calls",
        "/connector/messages",
        "/a2a",
    ] {
        let large = agent.send("POST", path, &[], json!({"query": "x".repeat(70_000)}));
        assert_eq!(large.status, 413, "{path}");
        assert!(text(&large.refused("invalid_input")["message"]).contains("64 KiB"));
        let deep = agent.send(
            "POST",
            path,
            &[],
            format!(
                "{{\"query\": {}{}}}",
                "[".repeat(20_000),
                "]".repeat(20_000)
            ),
        );
        assert!(
            deep.status == 400 || deep.body["error"]["code"] == -32700,
            "{path}: {deep:?}"
        );
    }
    assert!(agent.upstream("").is_empty());
}

#[test]
fn a_correlation_id_is_adopted_only_if_it_is_plain() {
    let sent = |id: &str| {
        http::send(
            "POST",
            &shared().url("/tools/find_offers"),
            &[("x-correlation-id", id)],
            "{}",
        )
    };
    let plain = unique("plain");
    assert_eq!(sent(&plain).header("x-correlation-id"), plain);
    assert!(uuid::Uuid::parse_str(sent("a\" OR \"b").header("x-correlation-id")).is_ok());
}

#[test]
fn quotas_hold_across_instances() {
    let sandbox = Sandbox::start(
        "v4",
        "quotas = { per_session = 5, per_agent = 12, tools = { list_orders = 2 } }",
    );
    early_in_a_minute();
    let admitted =
        |replies: &[http::Reply]| replies.iter().filter(|reply| reply.status == 200).count();

    let seller = || sandbox.agent(json!({"agent": "sales-agent"}));
    assert_eq!(
        admitted(&at_once(4, |_| seller().call("list_orders", json!({})))),
        2
    );
    let others = at_once(3, |_| seller().call("list_orders", json!({})));
    assert!(
        others
            .iter()
            .all(|reply| reply.text.contains("This tool's limit of 2"))
    );
    let agent = sandbox.reader();
    let mut replies = at_once(8, |_| agent.call("find_offers", json!({})));
    let mut lists = agent.upstream("");
    lists.retain(|request| request["query"]["offset"] == "0");
    assert_eq!((admitted(&replies), lists.len()), (5, 5));
    let refused = replies
        .extract_if(.., |reply| reply.status != 200)
        .next()
        .unwrap();
    assert!(refused.status == 429 && !refused.header("retry-after").is_empty());
    assert!(refused.refused("temporarily_unavailable")["retryAfterSeconds"].is_u64());
    // Refused calls may count, so the agent has between four and seven of its twelve left.
    let last = at_once(9, |_| sandbox.reader().call("find_offers", json!({})));
    assert!((4..=7).contains(&admitted(&last)));
    assert!(
        last.iter()
            .all(|reply| reply.status == 200 || reply.text.contains("This agent's limit of 12"))
    );
}

#[test]
fn a_quota_that_is_leased_in_blocks_admits_its_limit_or_up_to_five_percent_less() {
    let sandbox = Sandbox::start("v4", "quotas.per_agent = 60");
    let (agent, minute) = (sandbox.customer(), || clock::now().timestamp() / 60);
    // The minutes in which each admitted call began and ended. Each tool has instances of its own.
    let mut admitted = Vec::new();
    let tools = ["list_orders", "get_customer_products"].into_iter().cycle();
    let refusal = tools.take(240).find_map(|tool| {
        let (began, reply) = (minute(), agent.call(tool, json!({})));
        admitted.extend((reply.status == 200).then(|| [began, minute()]));
        (reply.status != 200).then_some(reply)
    });
    assert!(refusal.unwrap().text.contains("This agent's limit of 60"));

    let items = sandbox.items(Table::Admission);
    let is_full =
        |item: &&Value| text(&item["pk"]["S"]).contains("agent#") && item["all"]["N"] == "60";
    let full = list(&items).iter().find(is_full).unwrap();
    let spare: u32 = text(&full["spare#all"]["N"]).parse().unwrap();
    let (_, window) = text(&full["pk"]["S"]).rsplit_once('#').unwrap();
    let window: i64 = window.parse().unwrap();
    let surely = admitted.iter().filter(|it| **it == [window; 2]).count();
    let perhaps = admitted.iter().filter(|it| it.contains(&window)).count();
    assert!(
        spare <= 3 && surely <= 60 && perhaps >= 57,
        "{full} {admitted:?}"
    );
}
