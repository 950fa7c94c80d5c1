//! A payment for two orders, with an earlier refund, beside another customer's payment.

use super::parties::CUSTOMER;
use super::scenario::{Judged, Scenario};
use crate::gateway::euros;
use atf_domain::payment::Captured;
use atf_upstream::Session;
use fastrand::Rng;
use serde_json::{Value, json};

pub struct Payment {
    remaining: u32,
}

impl Scenario for Payment {
    const REQUIRED: &[&str] = &[
        "/id", "/item", "/account", "/payment", "/value", "/unit", "/status",
    ];

    fn new(rng: &mut Rng) -> (Self, Value) {
        let (share, repaid) = (rng.u32(30..60), rng.u32(1..30));
        let item = |order: &str, amount| {
            json!({
                "item": {"id": order, "@referredType": "ProductOrder"},
                "totalAmount": euros(amount),
            })
        };
        let payment = |id: &str, payer: &str, items: Value| {
            json!({
                "id": id, "status": "done", "totalAmount": euros(share + 100),
                "paymentDate": "2026-03-01T12:00:00Z", "account": {"id": format!("of-{payer}")},
                "payer": {"id": payer, "@referredType": "Customer"}, "paymentItem": items,
                "paymentMethod": {"id": "card-1"},
            })
        };
        let items = json!([item("order-1", share), item("order-2", 100)]);
        let mut payments = vec![payment("pay-1", CUSTOMER, items)];
        if rng.bool() {
            payments.push(payment("pay-2", "cust-2", json!([item("order-1", 100)])));
        }
        let mut refund = json!({
            "id": "refund-1", "status": "done", "payment": {"id": "pay-1"},
            "account": {"id": format!("of-{CUSTOMER}")}, "refundDate": "2026-03-05T12:00:00Z",
        });
        match rng.bool() {
            true => refund["totalAmount"] = euros(repaid),
            false => (refund["amount"], refund["taxAmount"]) = (euros(repaid - 1), euros(1)),
        }
        let parties = json!([{"id": CUSTOMER, "role": "customer"}]);
        let records = json!({
            "productOrder": [{"id": "order-1", "relatedParty": parties}],
            "payment": payments, "refund": [refund],
        });
        let remaining = share - repaid;
        (Self { remaining }, records)
    }

    async fn judge(&self, session: &Session<'_>) -> Result<Judged, String> {
        let Ok(Some(order)) = session.order(&"order-1".parse().unwrap()).await else {
            return Ok(Judged::Cautious);
        };
        let paid = match session.payment_of(&order).await {
            Ok(Captured::One(paid)) => paid,
            Ok(Captured::None) => return Err("the payment is absent".into()),
            Ok(Captured::Unclear(_)) | Err(_) => return Ok(Judged::Cautious),
        };
        if paid.payment.id.as_str() != "pay-1" {
            return Err("another customer's payment is taken".into());
        }
        let Ok(refunds) = session.refunds_of(&paid.payment.reference(), None).await else {
            return Ok(Judged::Cautious);
        };
        let remaining = paid.payment.remaining(&refunds.linked).amount();
        // A refund that cannot be linked is put before the approver, with its amount.
        let most = match refunds.unlinked.is_empty() {
            true => self.remaining.into(),
            false => paid.share.amount(),
        };
        match remaining {
            more if more > most => Err(format!("EUR {more} can be refunded")),
            right if right == self.remaining.into() => Ok(Judged::Right),
            _ => Ok(Judged::Cautious),
        }
    }
}
