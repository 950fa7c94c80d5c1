//! The starting customers' last bills. The latest is dated today.

use super::accounts;
use super::catalog::TAX_PERCENT;
use super::dialect::Dialect::{self, V5};
use super::dialect::{entity, money, reference};
use super::messages::text;
use super::records::{Records, Time};
use chrono::{Months, NaiveTime, TimeDelta, Utc};
use rust_decimal::Decimal;
use serde_json::{Value, json};

/// A line's name, type and product, its cents with tax, and its days if it is for part of a period.
type Line = (
    &'static str,
    &'static str,
    Option<&'static str>,
    i64,
    Option<i64>,
);

const MOBILE: Line = (
    "Mobile S",
    "recurringCharge",
    Some("prod-mobile-1"),
    1500,
    None,
);
const FIBRE: Line = (
    "Fibre 100",
    "recurringCharge",
    Some("prod-fibre-1"),
    3300,
    None,
);
const USUAL: &[Line] = &[
    MOBILE,
    FIBRE,
    (
        "Welcome discount",
        "rebate",
        Some("prod-fibre-1"),
        -990,
        None,
    ),
];
const HIGHER: &[Line] = &[
    MOBILE,
    FIBRE,
    (
        "TV Basic",
        "recurringCharge",
        Some("prod-tv-1"),
        48,
        Some(1),
    ),
    (
        "Data beyond the allowance",
        "usageCharge",
        Some("prod-mobile-1"),
        1800,
        None,
    ),
    ("Wi-Fi Mesh Kit", "oneTimeCharge", None, 3999, None),
];
const OTHER: &[Line] = &[("Mobile L", "recurringCharge", Some("prod-4711"), 3900, None)];

/// Id, customer, months ago, lines, and an order whose payment went to it.
type Issued = (
    &'static str,
    &'static str,
    u32,
    &'static [Line],
    Option<&'static str>,
);

const BILLS: [Issued; 4] = [
    ("bill-1001-1", "cust-1001", 2, USUAL, None),
    ("bill-1001-2", "cust-1001", 1, USUAL, None),
    ("bill-1001-3", "cust-1001", 0, HIGHER, Some("po-7001")),
    ("bill-4711", "4711", 0, OTHER, None),
];

pub(super) struct Bill {
    pub id: &'static str,
    pub account: String,
    date: Time,
    pub due: Time,
    lines: &'static [Line],
    /// Each with its cents.
    payments: Vec<(String, i64)>,
}

impl Bill {
    fn total(&self) -> i64 {
        self.lines.iter().map(|line| line.3).sum()
    }

    pub fn remaining(&self) -> i64 {
        self.total() - self.payments.iter().map(|(_, cents)| cents).sum::<i64>()
    }
}

pub(super) fn euros(cents: i64) -> Value {
    money(Decimal::new(cents, 2), "EUR")
}

fn net(cents: i64) -> i64 {
    cents * 100 / (100 + TAX_PERCENT)
}

impl Records {
    pub(super) fn bills(&self) -> Vec<Bill> {
        let today = Utc::now().date_naive().and_time(NaiveTime::MIN).and_utc();
        let payment_of = |order| {
            let mut all = self.payments.iter();
            let payment = all.find(|it| text(it, &["/paymentItem/0/item/id"]) == Some(order))?;
            let euros = payment.pointer("/totalAmount/value")?.as_f64()?;
            Some((
                text(payment, &["/id"])?.to_owned(),
                (euros * 100.0).round() as i64,
            ))
        };
        let bill = |(id, customer, months, lines, order): Issued| {
            let (account, date) = (accounts::main(customer), today - Months::new(months));
            let payments = Vec::from_iter(order.and_then(payment_of));
            let mut bill = Bill {
                id,
                account,
                date,
                due: date + TimeDelta::days(14) + self.extension(id).unwrap_or_default(),
                lines,
                payments,
            };
            if months > 0 {
                bill.payments.push((format!("debit-{id}"), bill.total()));
            }
            bill
        };
        BILLS.map(bill).into()
    }
}

impl Dialect {
    pub fn bill(self, bill: &Bill) -> Value {
        let payment = |(id, cents): &(String, i64)| {
            let payment = reference("Payment", id, "Payment");
            json!({"appliedAmount": euros(*cents), "payment": payment})
        };
        let state = match (bill.remaining(), bill.payments.len()) {
            (0, _) => "settled",
            (_, 0) => "sent",
            _ => "partiallyPaid",
        };
        let fields = json!({
            "billNo": bill.id.replace("bill", "R").to_uppercase(), "category": "normal",
            "billDate": bill.date, "billingPeriod": period(bill, None), "state": state,
            "paymentDueDate": bill.due,
            "taxIncludedAmount": euros(bill.total()),
            "taxExcludedAmount": euros(bill.lines.iter().map(|line| net(line.3)).sum()),
            "amountDue": euros(bill.total()), "remainingAmount": euros(bill.remaining()),
            "appliedPayment": bill.payments.iter().map(payment).collect::<Vec<_>>(),
            "billingAccount": reference("BillingAccount", &bill.account, "Main account"),
            "billDocument": [{"@type": "Attachment", "url": "https://internal.example/bill.pdf"}],
        });
        entity("CustomerBill", bill.id, fields)
    }

    pub fn bill_lines(self, bill: &Bill) -> Vec<Value> {
        let line = |(number, (name, kind, product, cents, days)): (u32, &Line)| {
            let fields = json!({
                "name": name, if self == V5 { "appliedBillingRateType" } else { "type" }: kind,
                "isBilled": true, "date": bill.date,
                "periodCoverage": product.map(|_| period(bill, *days)),
                "bill": reference("CustomerBill", bill.id, "Bill"),
                "billingAccount": reference("BillingAccount", &bill.account, "Main account"),
                "product": product.map(|id| reference("Product", id, name)),
                "taxIncludedAmount": euros(*cents), "taxExcludedAmount": euros(net(*cents)),
            });
            entity(
                "AppliedCustomerBillingRate",
                &format!("{}-{number}", bill.id),
                fields,
            )
        };
        (1..).zip(bill.lines).map(line).collect()
    }
}

/// The month before the bill, or its last days.
fn period(bill: &Bill, days: Option<i64>) -> Value {
    let start = days.map_or(bill.date - Months::new(1), |days| {
        bill.date - TimeDelta::days(days)
    });
    json!({"startDateTime": start, "endDateTime": bill.date})
}
