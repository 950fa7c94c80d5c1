//! Which payment an order's refund goes back to, on gateways whose payments are not like ours.

use crate::refunds::{ALL, ask, refunded};
use atf_tests::agent::with;
use atf_tests::{Agent, each, shared, text, unique};
use serde_json::{Value, json};

pub fn euros(value: u32) -> Value {
    json!({"unit": "EUR", "value": value})
}

/// A payment of EUR 18 for an order, with these fields changed.
pub fn payment(agent: &Agent, order: &str, fields: Value) -> Value {
    let payment = json!({
        "id": unique("pay"), "status": "done", "paymentDate": chrono::Utc::now(),
        "totalAmount": euros(18), "account": {"id": agent.account()},
        "paymentMethod": {"id": "method-9"},
        "paymentItem": [{"item": {"id": order, "@referredType": "ProductOrder"}}],
    });
    with(payment, fields)
}

/// A new customer with an order whose only payment has these fields.
fn paid_with(fields: impl Fn(&Agent, &str) -> Value) -> (Agent<'static>, String) {
    let agent = shared().customer();
    let order = agent.paid("EUR 18");
    agent.serve(
        "TMF676 v4/payment",
        json!([payment(&agent, &order, fields(&agent, &order))]),
    );
    (agent, order)
}

fn request_refund(agent: &Agent, order: &str) -> Value {
    agent.ask(
        "request_refund",
        json!({"orderId": order, "reason": "Returned"}),
    )
}

#[test]
fn a_payment_for_a_bill_with_the_orders_id_or_by_another_customer_is_not_the_orders() {
    let stranger = |role| json!({"id": "cust-9", "role": role, "@referredType": "Customer"});
    for (kind, payer) in [
        ("CustomerBill", stranger("payer")),
        ("CustomerBill", Value::Null),
        ("ProductOrder", stranger("Billed party")),
    ] {
        let (agent, order) = paid_with(|_, order| {
            let item = json!({"id": order, "@referredType": kind});
            json!({"payer": payer, "paymentItem": [{"item": item}]})
        });
        assert_eq!(
            ask(&agent, &order, ALL).refused("conflict")["message"],
            "This order has no captured payment to refund."
        );
        assert!(agent.upstream("POST").is_empty());
    }
}

#[test]
fn a_payment_that_may_be_somebody_elses_waits_for_a_supervisor_who_is_told_why() {
    let doubts: [fn(&Agent, &str) -> Value; 2] = [
        |_, order| json!({"paymentItem": [{"item": {"id": order}}]}),
        |_, _| json!({"payer": {"id": "person-3", "role": "payer", "@referredType": "Individual"}}),
    ];
    for doubt in doubts {
        let (agent, order) = paid_with(doubt);
        let asked = request_refund(&agent, &order);
        assert_eq!(asked["status"], "awaiting_approval");
        let review = shared()
            .review("supervisor", text(&asked["requestId"]))
            .ok();
        assert!(text(&review["warnings"][0]).contains("payer"));
    }
}

#[test]
fn nobody_is_asked_to_approve_a_refund_that_the_refund_agent_must_refuse() {
    let sandbox = atf_tests::Sandbox::start("v4", "refunds.order_states = ['cancelled']");
    let completed = sandbox.customer();
    let undated = paid_with(|_, _| json!({"paymentDate": null, "totalAmount": euros(300)}));
    for (asked, cause) in [
        (
            request_refund(&completed, &completed.paid("EUR 300")),
            "in this state",
        ),
        (request_refund(&undated.0, &undated.1), "no date"),
    ] {
        assert_eq!(asked["status"], "rejected");
        assert!(text(&asked["reason"]).contains(cause), "{asked}");
    }
}

#[test]
fn a_payment_without_a_total_is_refunded_with_its_tax() {
    let (agent, order) =
        paid_with(|_, _| json!({"totalAmount": null, "amount": euros(15), "taxAmount": euros(3)}));
    agent.task_reaches(&ask(&agent, &order, ALL).ok(), "COMPLETED");
    assert_eq!(refunded(&agent), [18]);
}

#[test]
fn a_voucher_given_by_value_is_named_in_the_refund_and_nowhere_else() {
    let voucher = json!({"@type": "Voucher", "code": unique("GIFT")});
    let (agent, order) = paid_with(|_, _| json!({"paymentMethod": voucher}));
    agent.task_reaches(&ask(&agent, &order, ALL).ok(), "COMPLETED");
    assert_eq!(
        agent.upstream("POST TMF676")[0]["body"]["paymentMethod"],
        voucher
    );
    assert!(!json!(agent.audit()).to_string().contains("GIFT"));
}

#[test]
fn a_payment_that_cannot_be_refunded_as_it_stands_goes_to_a_person_with_its_cause() {
    for (fields, cause) in [
        (
            json!({"paymentMethod": {"@type": "BankCard", "cardNumber": "4111"}}),
            "method",
        ),
        (json!({"paymentMethod": null}), "method"),
        (json!({"totalAmount": "eighteen"}), "amount"),
        (json!({"status": "Settled in part"}), "status"),
        (json!({"account": null}), "account"),
    ] {
        let (agent, order) = paid_with(|_, _| fields.clone());
        let asked = request_refund(&agent, &order);
        assert_eq!(asked["status"], "escalated");
        assert!(
            text(&asked["reason"]).contains(cause)
                && text(&asked["notice"]).starts_with("No money")
        );
        assert!(agent.upstream("POST").is_empty());
    }
}

#[test]
fn a_payment_that_the_order_names_and_that_went_to_its_bill_is_not_denied() {
    let agent = shared().customer();
    let bill =
        json!({"paymentItem": [{"item": {"id": "bill-4", "@referredType": "CustomerBill"}}]});
    let paid = payment(&agent, "", bill);
    let order = json!({"id": "po-55", "payment": [{"id": paid["id"]}]});
    agent.serve(
        "TMF622 productOrder",
        json!([crate::reading::owned(&agent, order)]),
    );
    agent.serve("TMF676 v4/payment", json!([paid]));
    let asked = agent.ask(
        "request_refund",
        json!({"orderId": "po-55", "reason": "r", "amount": "7"}),
    );
    let reason = format!("Payment {} needs a person", text(&paid["id"]));
    assert!(text(&asked["reason"]).starts_with(&reason), "{asked}");
    assert_eq!(
        asked["amount"],
        json!({"amount": "7.00", "currency": "EUR"})
    );
    assert!(agent.upstream("POST").is_empty());
}

/// A customer who has paid for an order in two payments of EUR 18, and the first payment's id.
fn in_instalments() -> (Agent<'static>, String, Value) {
    let agent = shared().customer();
    let order = agent.paid("EUR 36");
    let payments = [(); 2].map(|()| payment(&agent, &order, json!({})));
    agent.serve("TMF676 v4/payment", json!(payments));
    (agent, order, payments[0]["id"].clone())
}

#[test]
fn a_refund_of_several_payments_has_an_amount_and_can_be_settled_elsewhere() {
    let (agent, order, first) = in_instalments();
    agent.refunded_elsewhere(5, json!({"payment": {"id": first}}));
    ask(&agent, &order, json!(32)).refused("conflict");
    let asked = request_refund(&agent, &order);
    let id = text(&asked["requestId"]);
    let found = shared().console(
        "auditor",
        "GET",
        &format!("?q={}", text(&first)),
        Value::Null,
    );
    assert!(found.text.contains(id), "it is not found by its payment");
    assert_eq!(
        [&asked["status"], &asked["amount"]["amount"]],
        ["escalated", "31.00"]
    );
    let review = shared().review("operator", id).ok();
    assert_eq!(
        each(&review["figures"], "amount"),
        ["EUR 31.00", "EUR 36.00"]
    );

    shared()
        .resolve("operator", id, json!({"settledElsewhere": true}))
        .refused("invalid_input");
    let browser = atf_tests::browser::Browser::sign_in(shared(), "operator");
    let page = browser.get(&format!("/requests/{id}"));
    let form =
        ["csrf", "settledElsewhere"].map(|name| (name, atf_tests::browser::field(&page, name)));
    let form = [form[0], form[1], ("reason", "Credited on the bill")];
    assert_eq!(
        browser
            .post(&format!("/requests/{id}/resolution"), &[], &form)
            .status,
        303
    );
    let ended = agent.reaches(id, "cancelled");
    assert!(text(&ended["notice"]).contains("Do not ask again"));
    assert_eq!(ended["reason"], "Credited on the bill");

    let again = ask(&agent, &order, ALL).ok();
    let review = shared().review("operator", text(&again["request_id"])).ok();
    assert!(text(&review["warnings"][0]).contains("by hand"));
}

#[test]
fn a_refund_made_by_hand_completes_its_request_and_is_no_absence() {
    let (agent, order, _) = in_instalments();
    let task = ask(&agent, &order, json!(12)).ok();
    let id = text(&task["request_id"]);
    let made = agent.refunded_elsewhere(12, json!({}));
    assert!(
        shared()
            .dismissal(id, json!({"reason": "None"}))
            .contains("new refund")
    );
    shared()
        .resolve("operator", id, json!({"found": made}))
        .ok();
    assert_eq!(
        agent.task_reaches(&task, "COMPLETED")["result"]["refund_id"],
        made
    );
    assert_eq!(request_refund(&agent, &order)["amount"]["amount"], "24.00");
}

#[test]
fn a_payment_that_the_order_names_and_the_gateway_lacks_is_not_passed_over() {
    let agent = shared().customer();
    let order = crate::reading::owned(&agent, json!({"id": "po-56", "payment": "pay-gone"}));
    agent.serve("TMF622 productOrder", json!([order]));
    agent.serve(
        "TMF676 v4/payment",
        json!([payment(&agent, "po-56", json!({}))]),
    );
    let asked = request_refund(&agent, "po-56");
    assert_eq!(asked["status"], "awaiting_approval");
    assert!(text(&asked["reason"]).contains("another payment"));
}
