//! Allowances of the mobile lines and their add-ons. v4 has two APIs for them, and both are served.

use super::dialect::Dialect::{self, V4, V5};
use super::dialect::entity;
use super::messages::{Answer, error, text};
use super::records::{Product, Records, new_id};
use chrono::{Months, NaiveTime, Utc};
use serde_json::{Value, json};

/// An offer, and the gigabytes that are used and left on it. An unlimited one has no remainder.
const DATA: [(&str, f64, Option<f64>); 5] = [
    ("offer-mobile-s", 3.8, Some(1.2)),
    ("offer-mobile-m", 6.0, Some(19.0)),
    ("offer-mobile-l", 41.5, None),
    ("offer-mobile-young", 12.0, Some(28.0)),
    ("offer-roaming", 0.0, Some(5.0)),
];

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// The earlier v4, which has reports and no queries.
    Report,
    Query(Dialect),
}

fn counter(kind: &str, level: &str, amount: f64, units: &str) -> Value {
    json!({
        "@type": "BucketCounter", "counterType": kind, "level": level,
        "value": {"amount": amount, "units": units},
    })
}

impl Records {
    pub(super) fn query_usage(&self, dialect: Dialect, body: &Value) -> Answer {
        let Some(id) = text(body, &["/searchCriteria/product/0/id"]) else {
            return error(400, "A query needs a product");
        };
        let products = self.products.iter().filter(|it| it.id == id);
        let reports: Vec<_> = products
            .filter_map(|it| report(it, Shape::Query(dialect)))
            .collect();
        let fields = json!({"state": dialect.only(V5, "done"), "usageConsumption": reports});
        (
            201,
            entity("QueryUsageConsumption", &new_id("usage"), fields),
        )
    }

    pub(super) fn usage_reports(&self, dialect: Dialect) -> Vec<Value> {
        let shape = if dialect == V5 {
            Shape::Query(V5)
        } else {
            Shape::Report
        };
        self.products
            .iter()
            .filter_map(|it| report(it, shape))
            .collect()
    }
}

fn report(product: &Product, shape: Shape) -> Option<Value> {
    let (_, used, left) = DATA.iter().find(|(offer, ..)| *offer == product.offer.id)?;
    product.started?;
    let dialect = if shape == Shape::Query(V5) { V5 } else { V4 };
    let today = Utc::now().date_naive().and_time(NaiveTime::MIN).and_utc();
    let period = json!({"startDateTime": today, "endDateTime": today + Months::new(1)});
    let is_line = product.offer.category == "Mobile";
    let outside = is_line.then(|| counter("outOfBucket", "global", 2.4, "EUR"));
    let calls =
        json!({"@type": "ConsumptionSummary", "counterType": "voice", "valueName": "Unlimited"});
    let own = json!({
        "@type": "ProductRef", "id": product.id,
        "outOfBucketCounter": (outside.iter().filter(|_| shape == Shape::Report)).collect::<Vec<_>>(),
    });
    let parties = dialect.parties(&product.customer, "RelatedPartyRefOrPartyRoleRef");
    let bucket = |name: &str, counters: Value, left: Option<f64>| {
        let balance = json!({
            "remainingValue": left.map(|amount| json!({"amount": amount, "units": "GB"})),
            "validFor": period,
        });
        let stated = |field| balance.get(field).filter(|_| shape != Shape::Report);
        let fields = json!({
            "name": name, "usageType": "data", "isShared": name != "Data", "product": [own],
            "bucketCounter": counters, "relatedParty": (shape != Shape::Report).then_some(&parties),
            "remainingValue": stated("remainingValue"), "validFor": stated("validFor"),
            "bucketBalance": (shape == Shape::Report).then_some([&balance]),
        });
        entity("Bucket", &format!("{}-{}", product.id, name.len()), fields)
    };
    let mut buckets = vec![bucket(
        "Data",
        json!([counter("used", "global", *used, "GB")]),
        *left,
    )];
    if is_line {
        let member = |name: &str, amount| {
            let mut counter = counter("used", "detailed by user", amount, "GB");
            let person = json!({"@type": "PartyRef", "@referredType": "Individual", "id": name, "name": name});
            let user = match dialect {
                V5 => {
                    json!({"@type": "RelatedPartyRefOrPartyRoleRef", "role": "member", "partyOrPartyRole": person})
                }
                _ => person,
            };
            counter
                .as_object_mut()
                .map(|fields| fields.insert("user".into(), user));
            counter
        };
        let counters = json!([member("Account holder", 0.5), member("Robin Flatmate", 2.0)]);
        buckets.push(bucket("Household data", counters, None));
    }
    let summaries: Vec<_> = outside
        .into_iter()
        .chain(is_line.then_some(calls))
        .collect();
    let named = json!([{"@type": "UsageConsumptionProductRef", "id": product.id, "consumptionSummary": summaries}]);
    let (kind, fields) = match shape {
        Shape::Report => ("UsageConsumptionReport", json!({"bucket": buckets})),
        Shape::Query(V5) => (
            "UsageConsumptionReport",
            json!({"bucket": buckets, "product": named}),
        ),
        Shape::Query(_) => (
            "UsageConsumption",
            json!({"bucketRefOrValue": buckets, "product": named, "state": "done"}),
        ),
    };
    Some(entity(kind, &format!("report-{}", product.id), fields))
}
