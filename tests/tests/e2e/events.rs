//! What the operator's own systems are told, and what `atf report` makes of it all.

use atf_tests::{RUNTIME, Sandbox, http, list, root, text};
use aws_sdk_lambda::types::{Environment, FunctionCode, Runtime};
use serde_json::{Value, json};
use std::time::Duration;

/// The events that are published from now on.
pub fn subscribe(sandbox: &Sandbox) -> impl Iterator<Item = Value> + use<> {
    let (sender, deliveries) = std::sync::mpsc::channel();
    let endpoint = http::serve(
        axum::Router::new().fallback(async move |body: String| drop(sender.send(body))),
    );
    let next = move || -> Value {
        let delivery = deliveries.recv_timeout(Duration::from_secs(30));
        delivery.unwrap().parse().unwrap()
    };
    let (sns, topic) = (
        aws_sdk_sns::Client::new(&sandbox.sdk()),
        sandbox.output("EventsTopicArn"),
    );
    let subscribe = sns.subscribe().topic_arn(&topic).protocol("http");
    RUNTIME
        .block_on(subscribe.endpoint(endpoint).send())
        .unwrap();
    let confirm = sns.confirm_subscription().topic_arn(topic);
    RUNTIME
        .block_on(confirm.token(text(&next()["Token"])).send())
        .unwrap();
    std::iter::repeat_with(move || text(&next()["Message"]).parse().unwrap())
}

#[test]
fn events_name_the_deciding_role_and_by_a_setting_the_customer_the_user_and_the_case() {
    let settings = r#"refunds.approvers = [
        { role = "clerk", limit = { EUR = "60" } },
        { role = "refund-supervisor", limit = { EUR = "500" } },
        { role = "director", limit = { EUR = "5000" } },
    ]"#;
    let sandbox = Sandbox::start("v4", settings);
    let (mut events, agent) = (subscribe(&sandbox), sandbox.agent(json!({"case": "CS-7"})));
    let mut next = |event: &str, id: &str| {
        let found = events
            .find(|it| it["event"] == event && it["requestId"] == id)
            .unwrap();
        json!(["roles", "customerId", "userId", "caseId"].map(|field| &found[field]))
    };
    let asked = json!({"orderId": agent.paid("EUR 90"), "reason": "Broken"});
    let refund = agent.ask("request_refund", asked)["requestId"].take();
    let refund = text(&refund);
    let roles = json!(["refund-supervisor", "director"]);
    assert_eq!(
        next("decision_needed", refund),
        json!([roles, null, null, null])
    );

    sandbox.configure("events.identify = true");
    let identified = |roles: Value| json!([roles, agent.customer, agent.user, "CS-7"]);
    sandbox.decide("supervisor", refund, "reject").ok();
    assert_eq!(
        next("ended", refund),
        identified(json!(["refund-supervisor"]))
    );

    let order = agent.draft();
    assert_eq!(next("decision_needed", &order), identified(json!([])));
    agent.expect("POST TMF622", json!({"status": 500}));
    agent.approve(&order);
    assert_eq!(
        next("review_needed", &order),
        identified(json!(["atf-operator"]))
    );
    sandbox
        .resolve("operator", &order, json!({"reason": "None there"}))
        .ok();
    assert_eq!(next("ended", &order), identified(json!(["atf-operator"])));

    let audited = sandbox.logs_with("CS-7");
    for function in ["tool-draft-order", "connector", "console", "order-steps"] {
        let is_its = |line: &str| line.contains(function) && line.contains(r#""caseId":"CS-7""#);
        assert!(audited.lines().any(is_its), "{function}");
    }
}

#[test]
fn the_example_subscriber_tells_the_channel_of_the_role_that_must_decide() {
    let sandbox = Sandbox::start("v4", "events.identify = true");
    let (sender, posts) = std::sync::mpsc::channel();
    let take = async move |path: axum::http::Uri, body: String| drop(sender.send((path, body)));
    let chat = http::serve(axum::Router::new().fallback(take));
    let archive = sandbox.write("notifier.zip", "");
    let mut python = std::process::Command::new(root().join(".tools/emulator/bin/python"));
    let packed = python
        .args(["-m", "zipfile", "-c", &archive, "notifier.py"])
        .current_dir(root().join("examples"));
    assert!(packed.status().unwrap().success());
    RUNTIME.block_on(async {
        let lambda = aws_sdk_lambda::Client::new(&sandbox.sdk());
        let sweeper = lambda
            .get_function_configuration()
            .function_name("atf-sweeper");
        let webhooks =
            json!({"refund-supervisor": format!("{chat}/refunds"), "atf-operator": chat});
        let create = lambda
            .create_function()
            .function_name("notifier")
            .set_role(sweeper.send().await.unwrap().role)
            .runtime(Runtime::Python312)
            .handler("notifier.handler")
            .code(
                FunctionCode::builder()
                    .zip_file(std::fs::read(archive).unwrap().into())
                    .build(),
            )
            .environment(
                Environment::builder()
                    .variables("WEBHOOKS", webhooks.to_string())
                    .build(),
            );
        create.send().await.unwrap();
    });
    let subscribe = aws_sdk_sns::Client::new(&sandbox.sdk())
        .subscribe()
        .topic_arn(sandbox.output("EventsTopicArn"))
        .protocol("lambda")
        .endpoint("arn:aws:lambda:us-east-1:000000000000:function:notifier");
    RUNTIME.block_on(subscribe.send()).unwrap();

    let agent = sandbox.agent(json!({"user": "u", "customer": "c", "case": "<!channel>"}));
    let asked = json!({"orderId": agent.paid("EUR 90"), "reason": "Broken"});
    let url = agent.ask("request_refund", asked)["approvalUrl"].take();
    let (path, body) = posts.recv_timeout(Duration::from_secs(60)).unwrap();
    let said = "This refund needs a decision (customer c, user u, case &lt;!channel&gt;)";
    assert_eq!(path, "/refunds");
    assert_eq!(
        body.parse::<Value>().unwrap()["text"],
        format!("{said}: {}", text(&url))
    );
}

#[test]
fn the_report_sums_up_outcomes_reasons_and_waiting_times() {
    let sandbox = Sandbox::start("v4", "");
    for reason in ["Too dear", "too dear.", "Wrong \u{1b}[31mplan"] {
        let agent = sandbox.customer();
        let id = agent.draft();
        let digest = &sandbox.review(&agent.user, &id).ok()["digest"];
        let rejection = json!({"decision": "reject", "digest": digest, "reason": reason});
        sandbox
            .console(&agent.user, "POST", &format!("/{id}/decision"), rejection)
            .ok();
    }
    let seller = sandbox.agent(json!({"agent": "sales-agent"}));
    seller.draft();
    let asked = json!({"orderId": seller.paid("EUR 9"), "reason": "Broken"});
    seller.reaches(
        text(&seller.ask("request_refund", asked)["requestId"]),
        "completed",
    );

    let report = sandbox.atf(&["--json", "report"]).json();
    let rows = |part: &str, fields: &str| -> Vec<String> {
        let row = |it: &Value| Vec::from_iter(fields.split(' ').map(|field| it[field].to_string()));
        list(&report[part])
            .iter()
            .map(|it| row(it).join(" ").replace('"', ""))
            .collect()
    };
    assert_eq!(
        rows("outcomes", "kind agent outcome count"),
        [
            "order sales-agent awaiting_approval 1",
            "order support-agent rejected 3",
            "refund sales-agent completed 1"
        ]
    );
    assert_eq!(
        rows("reasons", "count reason"),
        ["2 too dear.", "1 Wrong [31mplan"]
    );
    assert_eq!(
        rows("waits", "for count"),
        ["decision 3", "decision, still open 1"]
    );
    let table = sandbox.atf(&["report"]).out;
    assert!(
        table.contains("(UTC): 5.") && table.contains("MEDIAN"),
        "{table}"
    );
    assert_eq!(
        sandbox
            .atf(&["--json", "report", "--until", "2020-01-31"])
            .json()["total"],
        0
    );
    assert_eq!(sandbox.atf(&["report", "--since", "2999-01-01"]).code, 1);
}
