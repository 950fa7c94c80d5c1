//! What a release has stored must open in every later one. `tests/stored/` holds the tables as each
//! format left them after one story. Those files are never edited.

use crate::orders::record;
use crate::payments::payment;
use crate::qualification::address;
use crate::refunds::{ALL, ask, payment_of};
use atf_domain::Time;
use atf_engine::{Receipt, State, history::Entry};
use atf_platform::Table;
use atf_platform::control::{Applied, GrantKeys, Switches};
use atf_platform::crypto::sha256_hex;
use atf_platform::store::{ABSENT, Key, Store, Stored, Write};
use atf_proposals::order::{Hold, Order};
use atf_proposals::refund::totals::{Debit, SentForOrder};
use atf_proposals::refund::{Refund, ledger::Ledger};
use atf_proposals::task::accounts::{AgentAccount, CustomerAccount, CustomerTasks};
use atf_proposals::{custom::CustomAction, order_change::OrderChange, ticket::Ticket};
use atf_refund_agent::execution::Claim;
use atf_tests::agent::with;
use atf_tests::{Agent, RUNTIME, Sandbox, list, root, shared, text};
use atf_tools::Check;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::{collections::BTreeMap, fs};

const TABLES: [Table; 6] = [
    Table::Control,
    Table::Admission,
    Table::Drafts,
    Table::Tasks,
    Table::Executions,
    Table::Totals,
];

/// A table, the start of `pk/sk`, and the reader of such records.
type Kind = (&'static str, &'static str, fn(&Value) -> Value);

const KINDS: [Kind; 14] = [
    ("Control", "config/current", rewritten::<Applied>),
    ("Control", "switches/current", rewritten::<Switches>),
    ("Control", "grant-keys/", rewritten::<GrantKeys>),
    ("Admission", "chk-", rewritten::<Check>),
    ("Drafts", "dr-/record", proposal::<Order>),
    ("Drafts", "dr-/history#", rewritten::<Entry>),
    ("Drafts", "key#", rewritten::<Receipt>),
    ("Tasks", "rf-/record", proposal::<Refund>),
    ("Tasks", "rf-/history#", rewritten::<Entry>),
    ("Tasks", "key#", rewritten::<Receipt>),
    ("Tasks", "ledger#", rewritten::<Ledger>),
    ("Tasks", "customer#", rewritten::<CustomerAccount>),
    ("Tasks", "agent#", rewritten::<AgentAccount>),
    ("Executions", "rf-", rewritten::<Claim>),
];

/// The kinds that format 2 added.
const LATER_KINDS: [Kind; 7] = [
    ("Tasks", "tasks#/agent#", rewritten::<CustomerTasks>),
    ("Drafts", "customer#/product#", rewritten::<Hold>),
    ("Drafts", "customer#/order#", rewritten::<Hold>),
    ("Totals", "rf-", rewritten::<Debit>),
    ("Totals", "order#", rewritten::<SentForOrder>),
    ("Totals", "customer#", rewritten::<CustomerAccount>),
    ("Totals", "agent#", rewritten::<AgentAccount>),
];

/// Those that format 2 has in `care/format-2.json`.
const CARE_KINDS: [Kind; 7] = [
    ("Drafts", "tk-/record", proposal::<Ticket>),
    ("Drafts", "oc-/record", proposal::<OrderChange>),
    ("Drafts", "dr-/record", proposal::<Order>),
    ("Drafts", "customer#/matter#", rewritten::<Hold>),
    ("Drafts", "customer#/cancellation#", rewritten::<Hold>),
    ("Drafts", "customer#/suspension#", rewritten::<Hold>),
    (
        "Drafts",
        "customer#/automatic-tickets",
        rewritten::<BTreeMap<String, Time>>,
    ),
];

/// And in `custom/format-2.json`.
const CUSTOM_KINDS: [Kind; 3] = [
    ("Tasks", "ac-/record", proposal::<CustomAction>),
    ("Tasks", "customer#/action#", rewritten::<Hold>),
    (
        "Tasks",
        "customer#/sent#",
        rewritten::<BTreeMap<String, Time>>,
    ),
];

fn rewritten<T: DeserializeOwned + Serialize>(body: &Value) -> Value {
    json!(T::deserialize(body).unwrap())
}

fn proposal<C: DeserializeOwned + Serialize>(body: &Value) -> Value {
    let stored = Stored {
        key: State::key(text(&body["id"])),
        version: 1,
        body: body.to_string(),
    };
    let reader = atf_proposals::kinds().find(|it| it.kind.owns(&stored.key.partition));
    let reader = reader.unwrap();
    let mut record = reader
        .record(State::read(reader.kind, &stored).unwrap())
        .unwrap();
    let content = &text(&body["canonical"]).parse::<Value>().unwrap()["content"];
    let read = with(rewritten::<C>(content), json!({"origin": record.origin}));
    assert!(holds(&read, content), "{content}");
    with(
        record.stored().unwrap().parse().unwrap(),
        json!({"format": body["format"]}),
    )
}

/// Whether all that was in `old` is in `new`, which may have gained fields.
fn holds(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (_, Value::Object(fields)) => fields.iter().all(|(name, old)| holds(&new[name], old)),
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| holds(new, old))
        }
        _ => new == old,
    }
}

fn fixtures() -> Vec<Value> {
    let files = fs::read_dir(root().join("tests/stored")).unwrap();
    let all: Vec<Value> = files
        .map(|file| file.unwrap().path())
        .filter(|path| path.is_file())
        .map(|path| fs::read_to_string(path).unwrap().parse().unwrap())
        .collect();
    assert!(!all.is_empty());
    all
}

fn refund_request(agent: &Agent) -> Value {
    with(
        agent.refund_request("po-7002", json!(300)),
        json!({"idempotency_key": "from-an-earlier-release"}),
    )
}

#[test]
fn every_kind_of_stored_record_is_read_whole() {
    for tables in fixtures() {
        let later = LATER_KINDS
            .into_iter()
            .filter(|_| tables["Totals"].is_array());
        KINDS
            .into_iter()
            .chain(later)
            .for_each(|kind| read_whole(&tables, kind));
    }
    for (folder, kinds) in [("care", &CARE_KINDS[..]), ("custom", &CUSTOM_KINDS)] {
        let file = root().join(format!("tests/stored/{folder}/format-2.json"));
        let tables = fs::read_to_string(file).unwrap().parse().unwrap();
        kinds.iter().for_each(|kind| read_whole(&tables, *kind));
    }
}

fn read_whole(tables: &Value, (table, start, rewrite): Kind) {
    let (partition, sort) = start.split_once('/').unwrap_or((start, ""));
    let of_kind = |item: &&Value| {
        text(&item["pk"]["S"]).starts_with(partition) && text(&item["sk"]["S"]).starts_with(sort)
    };
    let items: Vec<_> = list(&tables[table]).iter().filter(of_kind).collect();
    assert!(!items.is_empty(), "no {start} in {table}");
    for item in items {
        let body = text(&item["body"]["S"]).parse().unwrap();
        assert!(holds(&rewrite(&body), &body), "{body}");
    }
}

#[test]
fn stored_requests_verify_and_a_stored_key_still_finds_its_refund() {
    for tables in fixtures() {
        let sandbox = Sandbox::start("v4", "");
        for table in [Table::Drafts, Table::Tasks, Table::Executions] {
            for item in list(&tables[table.to_string()]) {
                sandbox.put_item(table, item);
            }
        }
        let verified = sandbox.atf(&["--json", "audit", "verify"]).json();
        assert_eq!(verified, json!({"checked": 2, "broken": []}));

        let agent = sandbox.agent(json!({"user": "alice", "customer": "cust-1001"}));
        assert_eq!(
            agent.message(&refund_request(&agent)).ok()["status"],
            "COMPLETED"
        );
        assert!(agent.upstream("POST").is_empty());

        for item in list(&tables["Control"]) {
            sandbox.put_item(Table::Control, item);
        }
        let applied = sandbox.write("stored.toml", &sandbox.atf(&["config", "show"]).out);
        assert_eq!(sandbox.atf(&["config", "check", &applied]).code, 0);
    }
}

/// Rewrites a refund as format 1 stored it.
fn downgrade(task: &Value) {
    shared().edit(Table::Tasks, &record(text(&task["request_id"])), |stored| {
        let mut canonical: Value = text(&stored["canonical"]).parse().unwrap();
        canonical["content"]
            .as_object_mut()
            .unwrap()
            .remove("byHand");
        if let Some(terms) = canonical["content"]["terms"].as_object_mut() {
            terms.retain(|name, _| !["known", "unlinked", "warnings"].contains(&name.as_str()));
        }
        stored["progress"]
            .as_object_mut()
            .unwrap()
            .remove("referred");
        (canonical["format"], stored["format"]) = (json!(1), json!(1));
        stored["digest"] = json!(sha256_hex(canonical.to_string().as_bytes()));
        stored["canonical"] = json!(canonical.to_string());
    });
}

#[test]
fn refunds_in_flight_under_format_1_finish() {
    let agent = shared().customer();
    let order = agent.paid("EUR 90");
    agent.refunded_elsewhere(10, json!({"payment": {"id": payment_of(&order)}}));
    let waiting = ask(&agent, &order, ALL).ok();
    downgrade(&waiting);
    shared()
        .decide("supervisor", text(&waiting["request_id"]), "approve")
        .ok();
    assert_eq!(
        agent.task_reaches(&waiting, "COMPLETED")["result"]["amount"],
        80
    );

    let order = agent.paid("EUR 20");
    let unclear = [payment(&agent, &order, json!({"status": "odd"}))];
    agent.expect(
        "GET TMF676",
        json!({"path": "v4/payment", "records": unclear}),
    );
    let by_hand = ask(&agent, &order, ALL).ok();
    downgrade(&by_hand);
    let ledger = json!({"open": by_hand["request_id"], "settled": []});
    let ledger = Write::put(
        Key::single(format!("ledger#order#{order}")),
        ABSENT,
        &ledger,
    )
    .unwrap();
    RUNTIME
        .block_on(shared().table(Table::Tasks).commit(vec![ledger]))
        .unwrap();
    ask(&agent, &order, ALL).refused("conflict");
    shared()
        .resolve(
            "operator",
            text(&by_hand["request_id"]),
            json!({"reason": "Done in billing"}),
        )
        .ok();
    agent.task_reaches(&by_hand, "FAILED");
    assert_eq!(ask(&agent, &order, ALL).ok()["status"], "AWAITING_APPROVAL");
}

#[test]
#[ignore = "run it once for each new format, with FORMAT set to its number"]
fn record_the_present_format() {
    let sandbox = Sandbox::start("v4", "");
    let agent = sandbox.agent(json!({"user": "alice", "customer": "cust-1001"}));
    let check = agent.ask("check_availability", address("10115"));
    let items = json!([
        {"action": "add", "offerId": "offer-fibre-500"},
        {"action": "change", "productId": "prod-mobile-1", "offerId": "offer-mobile-l"},
    ]);
    let draft = agent.ask(
        "draft_order",
        json!({"items": items, "availabilityCheckId": check["checkId"]}),
    );
    agent.approve(text(&draft["requestId"]));
    agent.reaches(text(&draft["requestId"]), "submitted");
    let task = agent.message(&refund_request(&agent)).body;
    sandbox
        .decide("supervisor", text(&task["request_id"]), "approve")
        .ok();
    agent.task_reaches(&task, "COMPLETED");
    assert_eq!(
        sandbox
            .atf(&["disable", "tool", "find_offers", "--reason", "a fixture"])
            .code,
        0
    );

    let tables: Value = TABLES
        .into_iter()
        .map(|table| (table.to_string(), sandbox.items(table)))
        .collect();
    let name = format!(
        "tests/stored/format-{}.json",
        std::env::var("FORMAT").unwrap()
    );
    serde_json::to_writer_pretty(fs::File::create_new(root().join(name)).unwrap(), &tables)
        .unwrap();
}

#[test]
#[ignore = "writes a fixture, once for each format"]
fn record_the_care_kinds() {
    let sandbox = Sandbox::start("v4", "tickets.automatic = ['handover']");
    crate::care::story(&sandbox);
    let agent = sandbox.agent(json!({"agent": "care-agent"}));
    let draft = agent.ask(
        "draft_ticket",
        json!({"kind": "handover", "description": "Call back."}),
    );
    agent.reaches(text(&draft["requestId"]), "submitted");
    let mut drafts = list(&sandbox.items(Table::Drafts)).to_vec();
    drafts.retain(|it| it["sk"]["S"] == "record" || text(&it["pk"]["S"]).starts_with("customer#"));
    let name = format!(
        "tests/stored/care/format-{}.json",
        std::env::var("FORMAT").unwrap()
    );
    let file = fs::File::create_new(root().join(name)).unwrap();
    serde_json::to_writer_pretty(file, &json!({"Drafts": drafts})).unwrap();
}
