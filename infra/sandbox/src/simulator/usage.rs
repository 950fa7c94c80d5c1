//! Allowances of the mobile lines and their add-ons. v4 has two APIs for them, and both are served.

use super::dialect::Dialect::{self, V5};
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

struct Bucket {
    id: &'static str,
    name: &'static str,
    /// Gigabytes, by each user if it is shared.
    used: Vec<(Option<&'static str>, f64)>,
    left: Option<f64>,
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

fn buckets(product: &Product) -> Option<Vec<Bucket>> {
    let (_, used, left) = DATA.iter().find(|(offer, ..)| *offer == product.offer.id)?;
    let own = Bucket {
        id: "data",
        name: "Data",
        used: vec![(None, *used)],
        left: *left,
    };
    let shared = is_line(product).then(|| Bucket {
        id: "household",
        name: "Household data",
        used: vec![(Some("Account holder"), 0.5), (Some("Robin Flatmate"), 2.0)],
        left: None,
    });
    product
        .started
        .map(|_| [own].into_iter().chain(shared).collect())
}

fn is_line(product: &Product) -> bool {
    product.offer.category == "Mobile"
}

fn outside(product: &Product) -> Option<Value> {
    let value = json!({"amount": 2.4, "units": "EUR"});
    let counter =
        json!({"@type": "ConsumptionSummary", "counterType": "outOfBucket", "value": value});
    is_line(product).then_some(counter)
}

fn report(product: &Product, shape: Shape) -> Option<Value> {
    let buckets = buckets(product)?
        .into_iter()
        .map(|it| shape.bucket(product, &it));
    let buckets = Value::from_iter(buckets);
    let calls =
        json!({"@type": "ConsumptionSummary", "counterType": "voice", "valueName": "Unlimited"});
    let summaries = outside(product).map(|outside| [outside, calls]);
    let named = json!([{
        "@type": "UsageConsumptionProductRef", "id": product.id, "consumptionSummary": summaries,
    }]);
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

impl Shape {
    fn bucket(self, product: &Product, bucket: &Bucket) -> Value {
        let today = Utc::now().date_naive().and_time(NaiveTime::MIN).and_utc();
        let period = json!({"startDateTime": today, "endDateTime": today + Months::new(1)});
        let left = bucket
            .left
            .map(|amount| json!({"amount": amount, "units": "GB"}));
        let mut fields = match self {
            Self::Report => json!({
                "bucketBalance": [{"remainingValue": left, "validFor": period}],
                "product": [{
                    "id": product.id, "outOfBucketCounter": Vec::from_iter(outside(product)),
                }],
            }),
            Self::Query(dialect) => json!({
                "remainingValue": left, "validFor": period,
                "product": [{"@type": "ProductRef", "id": product.id}],
                "relatedParty": dialect.parties(&product.customer, "RelatedPartyRefOrPartyRoleRef"),
            }),
        };
        let counters = bucket
            .used
            .iter()
            .map(|(user, amount)| self.counter(*user, *amount));
        if let Some(fields) = fields.as_object_mut() {
            fields.insert("name".into(), bucket.name.into());
            fields.insert("isShared".into(), (bucket.used.len() > 1).into());
            fields.insert("bucketCounter".into(), counters.collect());
        }
        entity("Bucket", &format!("{}-{}", product.id, bucket.id), fields)
    }

    fn counter(self, user: Option<&str>, amount: f64) -> Value {
        let person = |name| {
            let party = json!({
                "@type": "PartyRef", "@referredType": "Individual", "id": name, "name": name,
            });
            match self {
                Self::Query(V5) => json!({
                    "@type": "RelatedPartyRefOrPartyRoleRef", "role": "member",
                    "partyOrPartyRole": party,
                }),
                _ => party,
            }
        };
        json!({
            "@type": "BucketCounter", "counterType": "used", "user": user.map(person),
            "level": user.map_or("global", |_| "detailed by user"),
            "value": {"amount": amount, "units": "GB"},
        })
    }
}
