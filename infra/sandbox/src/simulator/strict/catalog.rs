//! The usual catalog in v4, and what `catalog.json` adds. A record there with the id of a usual one
//! extends its lists.

use crate::simulator::catalog::{self, OFFERS, Offer, PLAN};
use crate::simulator::collections::Kind;
use crate::simulator::dialect::{Dialect, entity, reference};
use crate::simulator::messages::{list, text};
use serde_json::{Value, json};
use std::sync::LazyLock;

/// Enough to fill a second page.
const PASSES: [&str; 8] = [
    "Albania", "Brazil", "Canada", "Egypt", "India", "Japan", "Kenya", "Mexico",
];

static ADDED: LazyLock<Value> =
    LazyLock::new(|| include_str!("catalog.json").parse().unwrap_or_default());

static COLLECTIONS: LazyLock<[Vec<Value>; 3]> = LazyLock::new(|| {
    let usual = OFFERS.iter().map(|offer| offer.render(Dialect::V4));
    let mut offers = extended(usual.collect(), "ProductOffering");
    offers.extend(PASSES.map(pass));
    let everywhere = json!({
        "channel": [reference("Channel", "channel-care", "Customer care")],
        "marketSegment": [reference("MarketSegment", "segment-consumer", "Consumer")],
    });
    for offer in offers.iter_mut().filter_map(Value::as_object_mut) {
        for (name, usual) in everywhere.as_object().into_iter().flatten() {
            offer.entry(name).or_insert(usual.clone());
        }
    }
    [
        offers,
        extended(catalog::price_list(), "ProductOfferingPrice"),
        extended(catalog::specifications(), "ProductSpecification"),
    ]
});

/// What the inventory knows of the added offers. Their prices are those that were ordered.
static STOCK: LazyLock<Vec<Offer>> = LazyLock::new(|| {
    let offer = |record: &'static Value| Offer {
        id: text(record, &["/id"]).unwrap_or_default(),
        name: text(record, &["/name"]).unwrap_or_default(),
        category: text(record, &["/category/0/name"]).unwrap_or_default(),
        ..PLAN
    };
    collection(Kind::Offers).iter().map(offer).collect()
});

fn extended(mut records: Vec<Value>, kind: &str) -> Vec<Value> {
    for added in list(&ADDED, &format!("/{kind}")) {
        let id = text(added, &["/id"]);
        let Some(usual) = records.iter_mut().find(|it| text(it, &["/id"]) == id) else {
            let mut fields = added.clone();
            if let Some(fields) = fields.as_object_mut() {
                fields.insert("lifecycleStatus".into(), "Launched".into());
            }
            records.push(entity(kind, id.unwrap_or_default(), fields));
            continue;
        };
        let lists = added
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, it)| it.is_array());
        for (name, more) in lists {
            let all = [list(usual, &format!("/{name}")), list(more, "")].concat();
            usual
                .as_object_mut()
                .map(|fields| fields.insert(name.clone(), all.into()));
        }
    }
    records
}

fn pass(country: &str) -> Value {
    let fields = json!({
        "name": format!("Travel Pass {country}"), "description": "2 GB for a week.",
        "lifecycleStatus": "Launched",
        "category": [reference("Category", "cat-add-ons", "Add-ons")],
        "productSpecification": {"id": "spec-add-ons"},
        "productOfferingPrice": [{"id": "price-pass"}],
    });
    entity(
        "ProductOffering",
        &format!("offer-pass-{}", country.to_lowercase()),
        fields,
    )
}

pub(in crate::simulator) fn collection(kind: Kind) -> &'static [Value] {
    let [offers, prices, specifications] = &*COLLECTIONS;
    match kind {
        Kind::Prices => prices,
        Kind::Specifications => specifications,
        _ => offers,
    }
}

pub(super) fn record(kind: Kind, id: Option<&str>) -> Option<&'static Value> {
    collection(kind).iter().find(|it| text(it, &["/id"]) == id)
}

pub(in crate::simulator) fn offer(id: &str) -> Option<&'static Offer> {
    STOCK.iter().find(|offer| offer.id == id)
}
