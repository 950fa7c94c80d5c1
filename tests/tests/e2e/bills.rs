//! What the customer owes, what a charge is, and why a bill is higher.

use crate::care::{euros, sandbox};
use crate::choices::assert_says;
use atf_tests::agent::with;
use atf_tests::{Agent, each, list, shared, text};
use serde_json::{Value, json};

fn payer() -> Agent<'static> {
    shared().agent(json!({"agent": "billing-agent"}))
}

fn bill(agent: &Agent, id: &str, month: u32, total: f64) -> Value {
    json!({
        "id": id, "billingAccount": {"id": agent.account()}, "state": "settled",
        "billDate": format!("{}-{:02}-01T00:00:00Z", 2020 + month / 12, 1 + month % 12),
        "taxIncludedAmount": euros(total),
    })
}

fn line(id: impl ToString, bill: &str, kind: &str, amount: f64) -> Value {
    json!({
        "id": id.to_string(), "bill": {"id": bill}, "type": kind, "name": kind,
        "taxIncludedAmount": euros(amount),
    })
}

#[test]
fn a_higher_bill_is_explained_and_its_payment_leads_to_its_refund() {
    let agent = sandbox().agent(json!({"agent": "billing-agent", "customer": "cust-1001"}));
    let owed = agent.ask("get_bills", json!({}));
    assert_eq!(
        each(&owed["bills"], "state"),
        ["partially_paid", "settled", "settled"]
    );
    let (account, latest) = (&owed["accounts"][0], &owed["bills"][0]);
    assert_eq!(account["balances"][0]["amount"]["amount"], "66.48");
    assert_eq!(
        [
            &account["bankDetailsUrl"],
            &latest["copyUrl"],
            &owed["bills"][1]["payUrl"]
        ],
        [
            &json!("https://my.example.com/accounts/account-cust-1001/payment-method"),
            &json!("https://my.example.com/bills/bill-1001-3"),
            &Value::Null
        ]
    );

    let detail = || agent.ask("get_bills", json!({"billId": latest["number"]}));
    let bill = detail();
    assert_eq!(
        each(&bill["findings"], "code").join(" "),
        "TOTAL_CHANGED NEW_PRODUCT DISCOUNT_ENDED PART_PERIOD USAGE_OUTSIDE_ALLOWANCE \
         ONE_OFF_CHARGE"
    );
    assert_eq!(
        (&bill["comparedWith"], list(&bill["lines"]).len()),
        (&owed["bills"][1]["id"], 5)
    );
    assert!(!bill.to_string().contains("internal.example"));
    let refund = json!({"orderId": bill["payments"][0]["orderIds"][0], "reason": "Returned"});
    agent.reaches(
        text(&agent.ask("request_refund", refund)["requestId"]),
        "completed",
    );
    assert_eq!(
        detail()["payments"][0]["refunds"],
        json!([{"amount": {"amount": "39.99", "currency": "EUR"}, "status": "done"}])
    );
}

#[test]
fn a_bill_of_5000_lines_becomes_groups_with_totals_and_can_be_narrowed() {
    let agent = payer();
    let mut lines: Vec<_> = (0..4999)
        .map(|n| {
            let about =
                json!({"name": format!("Call to {n}"), "product": {"id": format!("p{}", n % 2)}});
            with(
                line(n, "big", "usageCharge", if n == 77 { 9.0 } else { 0.01 }),
                about,
            )
        })
        .collect();
    lines.push(line("plan", "big", "recurringCharge", 20.0));
    agent.serve(
        "TMF678 v4/customerBill",
        json!([bill(&agent, "big", 0, 78.98)]),
    );
    agent.serve("TMF678 appliedCustomerBillingRate", lines.into());

    let whole = agent.ask("get_bills", json!({"billId": "big"}));
    let group = |it: &Value| {
        format!(
            "{} {} {}",
            text(&it["kind"]),
            it["count"],
            text(&it["total"]["amount"])
        )
    };
    assert_eq!(
        Vec::from_iter(list(&whole["groups"]).iter().map(group)),
        ["recurring 1 20.00", "usage 2500 25.00", "usage 2499 33.98"]
    );
    assert_eq!([&whole["lines"], &whole["incomplete"]], [&Value::Null; 2]);
    assert!(!each(&whole["findings"], "code").contains(&"LINES_DO_NOT_ADD_UP"));
    assert_says(&whole["notice"], "These 5000 lines");

    let narrowed = agent.ask(
        "get_bills",
        json!({"billId": "big", "lineKind": "Recurring"}),
    );
    assert_eq!(list(&narrowed["lines"]).len(), 1);
    let page = agent.ask(
        "get_bills",
        json!({"billId": "big", "productId": "p1", "page": 1}),
    );
    assert_eq!(page["lines"][0]["name"], "Call to 77");
    assert_says(
        &page["notice"],
        "1 more lines state no known kind or no product",
    );
}

#[test]
fn ten_years_of_bills_give_the_latest_and_say_what_is_left_out() {
    let agent = payer();
    let mut bills: Vec<_> = (0..120)
        .map(|n| bill(&agent, &format!("b{n}"), n, 10.0))
        .collect();
    bills[3]["state"] = json!("sent");
    agent.serve("TMF678 v4/customerBill", bills.into());
    let first = agent.ask("get_bills", json!({}));
    assert_eq!(each(&first["bills"], "id")[..2], ["b119", "b118"]);
    assert_says(
        &first["notice"],
        "108 older bills are left out, of which 1 are not",
    );
    let pages = agent.ask("get_bills", json!({"page": 1}))["page"]["of"].take();
    assert_eq!(
        each(
            &agent.ask("get_bills", json!({"page": pages}))["bills"],
            "id"
        )
        .pop(),
        Some("b0")
    );
}

#[test]
fn a_bill_or_a_line_whose_links_disagree_is_withheld_and_that_is_said() {
    let agent = payer();
    let other = json!({"relatedParty": [{"id": "other", "role": "customer"}]});
    let bills = json!([
        bill(&agent, "own", 1, 5.0),
        with(bill(&agent, "odd", 0, 66.0), other)
    ]);
    let elsewhere = json!({"billingAccount": {"id": "account-other"}, "name": "Secret"});
    let lines = json!([
        line(1, "own", "recurringCharge", 5.0),
        with(line(2, "own", "usageCharge", 66.0), elsewhere),
        with(
            line(3, "OWN", "usageCharge", 66.0),
            json!({"name": "Secret"})
        ),
    ]);
    agent.serve("TMF678 v4/customerBill", bills);
    let served =
        json!({"path": "BillingRate", "records": lines, "times": 99, "ignoreFilters": true});
    agent.expect("GET TMF678", served);
    let listed = agent.ask("get_bills", json!({}));
    assert_eq!(
        (each(&listed["bills"], "id"), &listed["incomplete"]),
        (vec!["own"], &json!(true))
    );
    let own = agent.ask("get_bills", json!({"billId": "own"}));
    assert_eq!(each(&own["findings"], "code"), ["INCOMPLETE_VIEW"]);
    let odd = agent.call("get_bills", json!({"billId": "odd"}));
    assert!(
        odd.status != 200
            && !format!("{own}{}", odd.text).contains("66.0")
            && !own.to_string().contains("Secret")
    );
}

#[test]
fn lines_that_cannot_be_read_are_not_an_empty_bill_and_an_interim_bill_is_still_owed() {
    let agent = payer();
    let interim = json!({"runType": "offCycle", "state": "sent", "paymentDueDate": "2020-02-01"});
    agent.serve(
        "TMF678 v4/customerBill",
        json!([with(bill(&agent, "b", 0, 5.0), interim)]),
    );
    agent.expect(
        "GET TMF678",
        json!({"path": "BillingRate", "status": 500, "times": 9}),
    );
    let bill = agent.ask("get_bills", json!({"billId": "b"}));
    assert_eq!(
        (&bill["lines"], &bill["failedSources"]),
        (&Value::Null, &json!(["TMF678"]))
    );
    assert_eq!(
        each(&bill["findings"], "code"),
        ["PAYMENT_OVERDUE", "INCOMPLETE_VIEW"]
    );
    assert!(bill["bill"]["payUrl"].is_string());
}

#[test]
fn a_bills_number_is_found_as_people_write_it_unless_it_fits_two() {
    let agent = payer();
    let numbered = |id, number| with(bill(&agent, id, 1, 10.0), json!({"billNo": number}));
    let bills = [("a", "RE 2026/12/0042"), ("b", "1-23"), ("c", "12-3")];
    let bills = bills.map(|(id, number)| numbered(id, number));
    agent.serve("TMF678 v4/customerBill", json!(bills));
    let ask = |number| agent.call("get_bills", json!({"billId": number}));
    for (number, id) in [
        ("RE 2026/12/0042", "a"),
        (" re-2026-12-0042", "a"),
        ("1-23", "b"),
    ] {
        assert_eq!(ask(number).ok()["bill"]["id"], id);
    }
    assert_says(&ask("123").refused("invalid_input")["message"], "several");
    ask("../..").refused("not_found");
}

#[test]
fn refunds_that_are_left_out_make_a_bill_incomplete() {
    let is_incomplete = |count| {
        let agent = payer();
        let paid = json!({"appliedPayment": [{"payment": {"id": "pay"}}]});
        let paid = with(bill(&agent, "b", 1, 10.0), paid);
        agent.serve("TMF678 v4/customerBill", json!([paid]));
        agent.serve(
            "TMF678 BillingRate",
            json!([line(1, "b", "recurring", 10.0)]),
        );
        agent.serve("TMF676 v4/payment", json!([{"id": "pay"}]));
        let refunds = (0..count).map(|id: u32| json!({"id": id, "payment": {"id": "pay"}}));
        agent.serve("TMF676 v4/refund", refunds.collect());
        agent.ask("get_bills", json!({"billId": "b"}))["incomplete"] == true
    };
    assert_eq!([is_incomplete(3), is_incomplete(4)], [false, true]);
}
