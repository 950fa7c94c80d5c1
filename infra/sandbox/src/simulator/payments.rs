//! The payment gateway. It neither deduplicates nor caps a refund, so whatever stops a second one
//! is the facade's doing. Its replies carry card data, as the specification's own samples do.

use super::catalog;
use super::dialect::{entity, money};
use super::messages::{Answer, error, text};
use super::records::{Item, Order, Records, Time, new_id};
use rust_decimal::Decimal;
use serde_json::{Value, json};

pub(super) fn payment_id(order: &str) -> String {
    order.replacen("po", "pay", 1)
}

fn card() -> Value {
    json!({
        "id": "method-1", "@type": "BankCard", "brand": "Visa", "cardNumber": "4111111111111111",
        "cvv": "737", "nameOnCard": "Account holder",
    })
}

impl Records {
    pub(super) fn add_paid_order(
        &mut self,
        id: &str,
        customer: &str,
        amount: Decimal,
        currency: &str,
        at: Time,
    ) {
        let item = Item {
            action: "add",
            state: "completed",
            offer: catalog::offer("offer-device"),
            product: None,
            quantity: 1,
            posted: json!({"itemPrice": [{
                "@type": "OrderPrice", "priceType": "oneTime",
                "price": {"@type": "Price", "taxIncludedAmount": money(amount, currency)},
            }]}),
        };
        self.orders.push(Order {
            id: id.into(),
            customer: customer.into(),
            external_id: None,
            state: "completed",
            placed: at,
            completed: Some(at),
            items: vec![item],
            in_flow: false,
        });
        let total = money(amount, currency);
        self.payments.push(entity(
            "Payment",
            &payment_id(id),
            json!({
                "name": "Card payment", "authorizationCode": "A81K2Z", "status": "done",
                "paymentDate": at, "totalAmount": total,
                "account": {"id": format!("account-{customer}"), "@referredType": "BillingAccount"},
                "payer": {"id": customer, "role": "payer", "@referredType": "Customer"},
                "paymentMethod": card(),
                "paymentItem": [
                    {
                        "id": "1", "totalAmount": total,
                        "item": {"id": id, "@referredType": "ProductOrder"},
                    },
                ],
            }),
        ));
    }

    pub(super) fn refund(&mut self, body: &Value) -> Answer {
        let required = [
            "/account/id",
            "/paymentMethod",
            "/totalAmount/value",
            "/totalAmount/unit",
        ];
        let (Some(mut fields), None) = (
            body.as_object().cloned(),
            required.iter().find(|field| body.pointer(field).is_none()),
        ) else {
            return error(
                400,
                "A refund needs an account, a payment method and a total amount",
            );
        };
        fields.insert(
            "status".into(),
            json!(text(body, &["/status"]).unwrap_or("done")),
        );
        fields.insert("refundDate".into(), json!(chrono::Utc::now()));
        fields.insert("paymentMethod".into(), card());
        let refund = entity("Refund", &new_id("ref"), fields.into());
        self.refunds.push(refund.clone());
        (201, refund)
    }
}
