//! What a page of the inbox reads, counted between the console and DynamoDB.

use crate::orders::record;
use atf_domain::{Origin, Time};
use atf_engine::{Header, Repository, Status};
use atf_platform::store::{Commit, Index, Store};
use atf_platform::{Platform, Table};
use atf_proposals::order::READER;
use atf_tests::{RUNTIME, Sandbox, http, list, text};
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Response};
use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};
use std::ops::Range;
use std::sync::{Arc, Mutex};

const SETTINGS: &str = r#"
    operations.refresh_seconds = 5
    orders.approvers = [
      { role = "order-supervisor", limit = { EUR = "400" } },
      { role = "director", limit = { EUR = "9000" } },
    ]"#;
/// The requests that wait for the supervisor. They are the oldest of all.
const THEIRS: usize = 30;

/// Calls to the requests' tables, and the items that those went through.
type Reads = Arc<Mutex<(u64, u64)>>;

/// Sends the console's calls to DynamoDB through a counter.
fn count_reads(sandbox: &Sandbox) -> Reads {
    let (reads, emulator) = (
        Reads::default(),
        sandbox.variables["AWS_ENDPOINT_URL"].clone(),
    );
    let (counted, client) = (
        reads.clone(),
        reqwest::Client::builder().no_proxy().build().unwrap(),
    );
    let forward = async move |headers: HeaderMap, body: Bytes| {
        let asked: Value = serde_json::from_slice(&body).unwrap();
        let reply = client
            .post(emulator)
            .headers(headers)
            .body(body)
            .send()
            .await
            .unwrap();
        let (status, body) = (reply.status(), reply.bytes().await.unwrap());
        // The configuration is read by a batch, which names no single table.
        if asked["TableName"].is_string() {
            let answer: Value = serde_json::from_slice(&body).unwrap();
            let (calls, items) = &mut *counted.lock().unwrap();
            (*calls, *items) = (
                *calls + 1,
                *items + answer["ScannedCount"].as_u64().unwrap_or(1),
            );
        }
        Response::builder()
            .status(status)
            .body(Body::from(body))
            .unwrap()
    };
    let counter = http::serve(axum::Router::new().fallback(forward));
    RUNTIME.block_on(async {
        let lambda = aws_sdk_lambda::Client::new(&sandbox.sdk());
        let console = lambda
            .get_function_configuration()
            .function_name("atf-console");
        let variables = console.send().await.unwrap().environment.unwrap().variables;
        let environment = aws_sdk_lambda::types::Environment::builder()
            .set_variables(variables)
            .variables("AWS_ENDPOINT_URL_DYNAMODB", counter);
        let update = lambda
            .update_function_configuration()
            .function_name("atf-console");
        update
            .environment(environment.build())
            .send()
            .await
            .unwrap();
    });
    reads
}

/// Stores copies of a draft as the engine writes them, without workflows. After the first few,
/// every other one waits above the supervisor's limit, and the rest were rejected within it.
fn store(sandbox: &Sandbox, draft: &Value, numbers: Range<usize>, start: Time) {
    let tables = [Table::Control, Table::Drafts];
    let wiring = tables.map(|it| (it.variable(), sandbox.output(&format!("{it}TableName"))));
    let requests = Repository::new(Platform::new(sandbox.sdk(), wiring.into()), [READER]);
    let (table, mut writes) = (sandbox.table(Table::Drafts), Vec::new());
    for number in numbers.clone() {
        let mut content = draft.clone();
        let (is_above, now) = (
            number >= THEIRS && number % 2 == 0,
            start + TimeDelta::seconds(number as i64),
        );
        content["purchase"]["lines"][0]["quantity"] = json!(if is_above { 2 } else { 1 });
        content["origin"]["customer"] = json!(format!("cust-{}", number / 5));
        let origin: Origin = serde_json::from_value(content["origin"].take()).unwrap();
        let header = Header {
            id: &READER.kind.new_id(),
            origin: &origin,
            status: Status::Waiting,
            now,
            expires_at: now + TimeDelta::days(1),
        };
        let mut record = READER.create(&header, content).unwrap();
        if number >= THEIRS && !is_above {
            record
                .move_to(Status::Rejected, "somebody", None, now)
                .unwrap();
        }
        writes = RUNTIME
            .block_on(requests.writes(&mut record, writes))
            .unwrap();
        if writes.len() > 85 || number + 1 == numbers.end {
            writes
                .iter_mut()
                .for_each(|it| it.listings.retain(|it| it.index != Index::Due));
            let commit = table.commit(std::mem::take(&mut writes));
            assert_eq!(RUNTIME.block_on(commit).unwrap(), Commit::Done);
        }
    }
}

#[test]
fn a_page_reads_no_more_of_ten_thousand_requests_than_of_twelve_hundred() {
    let sandbox = Sandbox::start("v4", SETTINGS);
    let (reads, id) = (count_reads(&sandbox), sandbox.customer().draft());
    let draft = sandbox.stored(Table::Drafts, &record(&id))["canonical"].take();
    let draft = text(&draft).parse::<Value>().unwrap()["content"].take();
    let measure = |(user, query, rows, count): (&str, &str, usize, usize)| {
        *reads.lock().unwrap() = (0, 0);
        let page = sandbox.console(user, "GET", query, Value::Null).ok();
        assert_eq!(
            (list(&page["requests"]).len(), &page["count"]),
            (rows, &json!(count)),
            "{query}"
        );
        let (calls, items) = *reads.lock().unwrap();
        println!("{user} {query}: {calls} calls, {items} items");
        assert!(calls > rows as u64, "the reads are not counted");
        (calls, items)
    };
    let pages = [
        ("order-supervisor", "", 20, THEIRS + 1),
        ("order-supervisor", "?view=decided", 20, 21),
        ("order-supervisor", "?q=cust-3", 5, 5),
        ("auditor", "", 20, 500),
        ("alice", "", 0, 0),
    ];
    let start = Utc::now() - TimeDelta::hours(3);
    store(&sandbox, &draft, 0..1200, start);
    let few = pages.map(measure);
    store(&sandbox, &draft, 1200..10_000, start);
    assert_eq!(pages.map(measure), few);
}
