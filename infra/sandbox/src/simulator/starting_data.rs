//! Two customers and what they have bought.

use super::dialect::Dialect;
use super::outages::Outage;
use super::records::{Item, Order, Records};
use super::{accounts, catalog};
use chrono::{NaiveTime, TimeDelta, Utc};
use rust_decimal::Decimal;
use serde_json::{Value, json};

/// A product's id, its offer, and whether it has been activated.
type Line = (&'static str, &'static str, bool);

/// Id, customer, days ago, and lines.
const ORDERS: [(&str, &str, i64, &[Line]); 4] = [
    (
        "po-31077",
        "cust-1001",
        420,
        &[("prod-mobile-1", "offer-mobile-s", true)],
    ),
    (
        "po-39560",
        "cust-1001",
        200,
        &[
            ("prod-fibre-1", "offer-fibre-100", true),
            ("prod-roaming-1", "offer-roaming", true),
        ],
    ),
    (
        "po-48213",
        "cust-1001",
        2,
        &[
            ("prod-tv-1", "offer-tv", true),
            ("prod-mobile-2", "offer-mobile-m", false),
        ],
    ),
    (
        "po-4711",
        "4711",
        30,
        &[("prod-4711", "offer-mobile-l", true)],
    ),
];

/// Id, customer, days ago, and cents paid.
const PAID: [(&str, &str, i64, i64); 3] = [
    ("po-7001", "cust-1001", 9, 3999),
    ("po-7002", "cust-1001", 12, 34_900),
    ("po-4712", "4711", 5, 12_000),
];

pub(super) fn records(is_strict: bool) -> Records {
    let mut records = Records {
        is_strict,
        ..Records::default()
    };
    let ago = |days| Utc::now() - TimeDelta::days(days);
    for (id, customer, days, lines) in ORDERS {
        let mut items = Vec::new();
        for (product, offer, activated) in lines {
            let offer = catalog::offer(offer);
            let product = offer.map(|offer| records.install(product, customer, offer, id));
            let mut item = Item {
                action: "add",
                state: "inProgress",
                offer,
                product,
                quantity: 1,
                posted: Value::Null,
            };
            if *activated {
                records.complete(&mut item, id, ago(days - 1));
            }
            items.push(item);
        }
        let completed = lines
            .iter()
            .all(|(_, _, activated)| *activated)
            .then(|| ago(days - 1));
        records.orders.push(Order {
            id: id.into(),
            customer: customer.into(),
            external_id: None,
            state: if completed.is_some() {
                "completed"
            } else {
                "inProgress"
            },
            placed: ago(days),
            completed,
            items,
            in_flow: false,
        });
    }
    for product in &mut records.products {
        let home = json!({"billingAccount": {"id": accounts::second(&product.customer)}});
        let on_line = json!({"product": {"productRelationship": [{"id": "prod-mobile-1"}]}});
        let with_sim =
            json!({"product": {"productCharacteristic": [{"name": "SIM type", "value": "SIM"}]}});
        product.posted.extend(match product.offer.category {
            "Add-ons" => Some(on_line),
            "Mobile" => is_strict.then_some(with_sim),
            _ => is_strict.then_some(home),
        });
    }
    for (id, customer, days, cents) in PAID {
        records.add_paid_order(id, customer, Decimal::new(cents, 2), "EUR", ago(days));
    }
    add_troubles(&mut records);
    records
}

/// A visit for the open order, an outage that both customers suffer, and one reported fault.
fn add_troubles(records: &mut Records) {
    records.send_technician("cust-1001", ("ProductOrder", "po-48213"));
    let midnight = Utc::now().date_naive().and_time(NaiveTime::MIN).and_utc();
    records.outages.push(Outage {
        id: "problem-4711".into(),
        services: vec!["svc-tv-1".into(), "svc-4711".into()],
        status: None,
        since: midnight - TimeDelta::hours(3),
        expected_end: Some(midnight + TimeDelta::hours(36)),
    });
    let fault = json!({
        "name": "No signal on Mobile L", "description": "No signal since Monday.",
        "ticketType": "Fault", "severity": "Major", "relatedParty": [{"id": "4711"}],
        "relatedEntity": [{"id": "prod-4711", "@referredType": "Product"}],
    });
    records.open_ticket(Dialect::V4, &fault);
}
