//! Public bodies of the care APIs. Where a test must change one, it says how.

use crate::care::submit;
use crate::choices::assert_says;
use crate::payloads::{first, payload};
use crate::reading::owned;
use atf_tests::agent::with;
use atf_tests::{Agent, Sandbox, each, list, shared, text};
use serde_json::{Value, json};

/// The care agent for a customer who has this one product.
fn owner(sandbox: &'static Sandbox, customer: &str, product: Value) -> Agent<'static> {
    let agent = sandbox.agent(json!({"agent": "care-agent", "customer": customer}));
    agent.serve(
        "TMF637 product",
        json!([owned(&agent, with(product, json!({"status": "active"})))]),
    );
    agent
}

fn status(customer: &str, product: Value, collection: &str, records: Value) -> Value {
    let agent = owner(shared(), customer, product.clone());
    let served = json!({"records": records, "ignoreFilters": true, "times": 99});
    agent.expect(&format!("GET {collection}"), served);
    agent.ask("get_service_status", json!({"productId": product["id"]}))
}

#[test]
#[cfg_attr(not(tmf_files), ignore = "set ATF_TMF_DIR")]
fn public_tickets_are_their_customers_alone_and_show_no_note() {
    let tickets = |customer, records| {
        status(customer, json!({"id": "p"}), "TMF621", records)["tickets"].take()
    };
    let (official, vendors) = (
        payload("TMF621-v5-official-1"),
        json!([payload("TMF621-v4-servicenow-1")]),
    );
    assert_eq!(
        tickets("9176", official.clone()),
        json!([
            {"id": "3256", "name": "Commerce problem", "status": "resolved", "opened": "2023-05-31",
             "expectedResolution": "2019-06-10"},
            {"id": "3180", "name": "complaint over last bill", "kind": "billing_dispute",
             "status": "resolved", "opened": "2022-05-31", "expectedResolution": "2019-06-10"},
        ])
    );
    assert_eq!(
        tickets("ffc68911c35420105252716b7d40dd55", vendors.clone()),
        json!([{
            "id": "370415f03c20e910f8772f1bc332b31b", "name": "My router is not working properly",
            "status": "in_progress", "productId": "a1913c3577b301108e191e599a5a99e8",
            "opened": "2023-01-19",
        }])
    );
    // A member, the reporter, and the customer's contact.
    for (other, records) in [
        ("9866", &official),
        ("9877", &official),
        ("eaf68911c35420105252716b7d40ddde", &vendors),
    ] {
        assert_eq!(tickets(other, records.clone()), json!([]));
    }
}

#[test]
#[cfg_attr(not(tmf_files), ignore = "set ATF_TMF_DIR")]
fn public_outages_are_over_and_if_they_were_not_would_show_only_their_state_and_start() {
    let on = |service| json!({"id": "p", "realizingService": [{"id": service}]});
    let outages = |product, records| status("c", product, "TMF656", records)["outages"].take();
    let (v4, v5) = (
        payload("TMF656-v4-official-1"),
        payload("TMF656-v5-official-1"),
    );
    assert_eq!(outages(on("NP1_Tokyo_Osaka"), json!([v4])), json!([]));
    assert_eq!(outages(on("SP00001_Service_001"), v5.clone()), json!([]));

    let reopened = |all: &[Value]| {
        Value::from_iter(
            all.iter()
                .map(|it| with(it.clone(), json!({"status": "held"}))),
        )
    };
    let at = json!({"id": "p", "place": [{"id": "Loc000001"}]});
    for product in [on("NP1_Tokyo_Osaka"), json!({"id": "product0001"}), at] {
        assert_eq!(
            outages(product, reopened(std::slice::from_ref(&v4))),
            json!([{"state": "held", "since": "2020-12-14T08:20:00.123Z"}])
        );
    }
    assert_eq!(
        outages(on("SP00001_Service_002"), reopened(list(&v5))),
        json!([{"state": "held"}])
    );
}

#[test]
#[cfg_attr(not(tmf_files), ignore = "set ATF_TMF_DIR")]
fn public_usage_is_read_for_its_own_product_and_customer() {
    let usage = |name, customer, product: &str| {
        let agent = owner(shared(), customer, json!({"id": product}));
        agent.expect("POST TMF677", json!({"body": payload(name)}));
        agent.ask("get_usage", json!({"productId": product}))
    };
    assert_eq!(
        usage("TMF677-v4-official-1", "CUST34", "PR2")["allowances"],
        json!([
            {"name": "RED Data Plus Bucket - Data", "used": "2", "remaining": "3", "unit": "GB"},
            {"name": "voice", "remainingText": "Unlimited"},
            {"name": "sms", "remainingText": "Unlimited"},
        ])
    );
    assert_eq!(
        usage("TMF677-v4-official-1", "CUST34", "PR1")["allowances"][0],
        json!({"name": "RED MMS Plus Bucket - MMS", "used": "0", "unit": "mms"})
    );
    // The agent who asked.
    assert_eq!(
        usage("TMF677-v4-official-1", "USER11333", "PR2")["allowances"],
        json!([])
    );

    let report = usage("TMF677-v5-official-1", "c", "product1");
    assert_eq!(
        each(&report["allowances"], "remaining"),
        ["1.8", "80", "95", "10", "0"]
    );
    assert_eq!(
        each(&report["allowances"], "unit"),
        ["Go", "mins", "sms", "mins", "sms"]
    );
    assert_eq!(report["allowances"][0]["until"], "2018-03-30T00:00:00Z");
    assert_eq!(
        report["outsideAllowances"],
        json!([{"charge": {"amount": "20.00", "currency": "USD"}}])
    );

    assert_eq!(
        each(
            &usage("TMF677-v5-official-2", "3426", "PR1")["allowances"],
            "remaining"
        ),
        ["2000", "4000"]
    );
    assert_eq!(
        usage("TMF677-v5-official-2", "3426", "PR2")["allowances"],
        json!([{"name": "RED Shared Data 10 - Data", "used": "3.2", "unit": "GB", "shared": true}])
    );
}

#[test]
#[cfg_attr(not(tmf_files), ignore = "set ATF_TMF_DIR")]
fn the_public_bill_is_owned_through_its_account_and_has_its_one_billed_line() {
    let bills = |agent: &Agent, account: Value, arguments| {
        for (api, path, records) in [
            ("TMF666", "", json!([account])),
            (
                "TMF678",
                "v4/customerBill",
                json!([payload("TMF678-v4-official-1")]),
            ),
            ("TMF678", "BillingRate", payload("TMF678-v5-official-1")),
        ] {
            let served =
                json!({"path": path, "records": records, "ignoreFilters": true, "times": 99});
            agent.expect(&format!("GET {api}"), served);
        }
        agent.call("get_bills", arguments)
    };
    // The public account names only its service provider.
    let provider = shared().agent(json!({"agent": "billing-agent", "customer": "9947"}));
    let account = with(payload("TMF666-v5-official-1"), json!({"id": "A0815"}));
    let nothing = bills(&provider, account.clone(), json!({})).ok();
    assert_eq!(
        (&nothing["accounts"], &nothing["incomplete"]),
        (&json!([]), &json!(true))
    );

    let agent = shared().agent(json!({"agent": "billing-agent"}));
    let account = with(
        account,
        json!({"relatedParty": [{"id": agent.customer, "role": "customer"}]}),
    );
    let owed = bills(&agent, account.clone(), json!({})).ok();
    assert_eq!(
        json!([
            owed["accounts"][0]["paymentStatus"],
            owed["accounts"][0]["balances"]
        ]),
        json!(["In Arrears", [{
            "type": "ReceivableBalance", "amount": {"amount": "58.33", "currency": "USD"},
            "endedOn": "2019-01-10",
        }]])
    );
    let detail = bills(&agent, account, json!({"billId": 780123456})).ok();
    let (bill, amount) = (&detail["bill"], |it: &Value| text(&it["amount"]).to_owned());
    assert_eq!(bill, &owed["bills"][0]);
    assert_eq!(
        [&bill["id"], &bill["state"], &bill["dueDate"]],
        ["CB-123", "settled", "2020-01-15"]
    );
    assert_eq!(
        ["total", "amountDue", "remainingAmount"].map(|it| amount(&bill[it])),
        ["50.00", "0.00", "0.00"]
    );
    assert_eq!(
        list(&detail["lines"])
            .iter()
            .map(|it| amount(&it["amount"]))
            .collect::<Vec<_>>(),
        ["0.50"]
    );
    assert_eq!(
        detail["payments"],
        json!([{"id": "PAY-9876", "amount": {"amount": "50.00", "currency": "EUR"}}])
    );
    assert_says(
        &detail["findings"][0]["detail"],
        "The lines come to EUR 0.50, and the bill states EUR 50.00",
    );
}

#[test]
#[cfg_attr(not(tmf_files), ignore = "set ATF_TMF_DIR")]
fn public_visits_and_slots_give_their_windows_and_name_no_technician() {
    let agent = owner(shared(), "32", json!({"id": "p"}));
    let order =
        json!({"id": "o", "state": "held", "productOrderItem": [{"appointment": {"id": "21"}}]});
    agent.serve("TMF622 productOrder", json!([owned(&agent, order)]));
    agent.serve(
        "TMF646 v4/appointment",
        json!([payload("TMF646-v4-official-2")]),
    );
    assert_eq!(
        agent.ask("get_order_status", json!({"orderId": "o"}))["visits"],
        json!([{
            "start": "2018-02-15T14:00:00Z", "end": "2018-02-15T16:00:00Z", "state": "confirmed",
            "orderId": "o", "ticketId": "789",
        }])
    );

    let month = (chrono::Utc::now() + chrono::Months::new(2))
        .format("%Y-%m")
        .to_string();
    for (name, past, starts) in [
        (
            "TMF646-v4-official-1",
            "2018-02",
            &["15T14:00", "15T16:00", "16T16:30"][..],
        ),
        (
            "TMF646-v4-servicenow-1",
            "2024-07",
            &["11T20:00", "12T16:00", "12T20:00", "19T20:00"],
        ),
    ] {
        // Their month is changed, since a slot in the past is not offered.
        let body: Value = payload(name)
            .to_string()
            .replace(past, &month)
            .parse()
            .unwrap();
        agent.expect("POST TMF646", json!({"body": body}));
        let found = agent.ask(
            "find_appointments",
            json!({"orderId": "o", "from": format!("{month}-01")}),
        );
        assert_eq!(
            each(&found["slots"], "start"),
            Vec::from_iter(starts.iter().map(|at| format!("{month}-{at}:00Z")))
        );
        assert!(!found.to_string().contains("John"));
    }
}

#[test]
#[cfg_attr(not(tmf_files), ignore = "set ATF_TMF_DIR")]
fn the_public_cancellation_is_done_and_still_does_not_say_that_the_order_is_cancelled() {
    let agent = shared().agent(json!({"agent": "care-agent"}));
    let order = json!({"orderId": "45f-98f-ss45"});
    agent.serve(
        "TMF622 v4/productOrder",
        json!([owned(
            &agent,
            json!({"id": order["orderId"], "state": "held"})
        )]),
    );
    agent.expect(
        "POST TMF622",
        json!({"body": first("TMF622-v5-official-4")}),
    );
    let draft = agent.ask(
        "draft_order_change",
        with(order.clone(), json!({"action": "cancel"})),
    );
    let done = submit(&agent, &draft);
    assert_says(&done["notice"], "cancelled only once its own state says so");
    assert_eq!(
        agent.ask("get_order_status", order)["order"]["state"],
        "held"
    );
}
