//! The order that a draft has placed, with a nested item, beside another customer's.

use super::parties::{foreign_parties, our_parties};
use super::scenario::{Judged, Scenario};
use atf_domain::order::Purchase;
use atf_upstream::{Session, tmf::orders::Resemblance};
use fastrand::Rng;
use serde_json::{Value, json};

const DRAFT: &str = "dr-1234";

pub struct Orders;

impl Scenario for Orders {
    const REQUIRED: &[&str] = &[
        "/id",
        "/relatedParty",
        "/role",
        "/partyOrPartyRole",
        "/action",
        "/productOffering",
    ];

    fn new(rng: &mut Rng) -> (Self, Value) {
        let name = rng.choice(["productOrderItem", "orderItem"]).unwrap();
        let item = |id: &str, offer: &str| {
            let offering = json!({"id": offer});
            json!({"id": id, "action": "add", "productOffering": offering})
        };
        let mut bundle = item("1", "duo-1");
        bundle[name] = json!([item("1.1", "box-1")]);
        let mut ours = json!({
            "id": "ours", "state": "inProgress", "orderDate": "2026-03-01T12:00:05Z",
            "relatedParty": our_parties(rng), name: [bundle],
        });
        if rng.bool() {
            ours["externalId"] = json!(DRAFT);
        }
        let foreign = json!({"id": "foreign", "relatedParty": foreign_parties(rng)});
        (Self, json!({"productOrder": [ours, foreign]}))
    }

    async fn judge(&self, session: &Session<'_>) -> Result<Judged, String> {
        if let Ok(Some(_)) = session.order(&"foreign".parse().unwrap()).await {
            return Err("another customer's order is found".into());
        }
        let Ok(listing) = session.orders().await else {
            return Ok(Judged::Cautious);
        };
        let order = match listing.records.as_slice() {
            [order] if order.id.as_str() == "ours" => order,
            [] if listing.gap.is_some() => return Ok(Judged::Cautious),
            others => return Err(format!("the orders are {others:?}")),
        };
        let offer = json!({"id": "box-1", "prices": []});
        let line = json!({"action": "add", "quantity": 1, "offer": offer, "installed": false});
        let purchase: Purchase = serde_json::from_value(json!({"lines": [line]})).unwrap();
        let approved = "2026-03-01T12:00:00Z".parse().unwrap();
        match (order.items.len(), order.is_whole) {
            _ if order.resemblance(DRAFT, &purchase, approved) == Resemblance::Unrelated => {
                Err("it is ruled out as the draft's".into())
            }
            (_, false) => Ok(Judged::Cautious),
            (2.., true) => Ok(Judged::Right),
            (fewer, true) => Err(format!("it has {fewer} items")),
        }
    }
}
