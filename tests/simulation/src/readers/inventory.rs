//! An inventory with the customer's product, a hidden one, and another customer's.

use super::offers::words;
use super::parties::{foreign_parties, our_parties};
use super::scenario::{Judged, Scenario};
use crate::gateway::euros;
use atf_upstream::Session;
use fastrand::Rng;
use serde_json::{Value, json};

pub struct Inventory {
    euros: u32,
}

impl Scenario for Inventory {
    const REQUIRED: &[&str] = &[
        "/id",
        "/relatedParty",
        "/role",
        "/partyOrPartyRole",
        "/price",
        "/productOfferingPrice",
        "/value",
        "/unit",
    ];

    fn new(rng: &mut Rng) -> (Self, Value) {
        let amount = rng.u32(1..90);
        let price = json!({
            "id": "monthly", "priceType": "recurring", "recurringChargePeriod": "month",
            "price": euros(amount),
        });
        let reference =
            json!({"priceType": "recurring", "productOfferingPrice": {"id": "monthly"}});
        let prices = json!([if rng.bool() { &price } else { &reference }]);
        let mut ours = json!({
            "id": "ours", "status": "active", "relatedParty": our_parties(rng),
            "productTerm": [{"validFor": {"endDateTime": "2099-01-01T00:00:00Z"}}],
        });
        match rng.bool() {
            true => ours["productPrice"] = prices,
            false => ours["product"] = json!([{"id": "part", "productPrice": prices}]),
        }
        let hidden = json!({
            "id": "hidden", "isCustomerVisible": false, "relatedParty": our_parties(rng),
        });
        let foreign = json!({"id": "foreign", "relatedParty": foreign_parties(rng)});
        let records = json!({"product": [ours, hidden, foreign], "productOfferingPrice": [price]});
        (Self { euros: amount }, records)
    }

    async fn judge(&self, session: &Session<'_>) -> Result<Judged, String> {
        let ids = ["hidden", "foreign"].map(|id| id.parse().unwrap()).into();
        let asked = session.requested_products(&ids).await.unwrap_or_default();
        let Ok(mut listing) = session.all_products().await else {
            return Ok(Judged::Cautious);
        };
        session.price(&mut listing.records).await;
        let shown = listing.records.iter().filter(|it| !it.is_hidden);
        let (ours, others): (Vec<_>, Vec<_>) = shown
            .chain(&asked)
            .partition(|it| it.priced.id.as_str() == "ours");
        if let Some(other) = others.first() {
            return Err(format!("{} is shown", other.priced.id));
        }
        let Some(ours) = ours.first() else {
            let cautious = listing.gap.map(|_| Judged::Cautious);
            return cautious.ok_or("the product is absent".into());
        };
        let prices: Vec<_> = ours.priced.prices.iter().map(words).collect();
        let is_right = prices == [format!("EUR {}.00 month", self.euros)];
        match ours.is_partial {
            _ if !ours.is_bound => Err("its minimum term is lost".into()),
            false if is_right && ours.term_ends.is_some() => Ok(Judged::Right),
            true if is_right || prices.is_empty() => Ok(Judged::Cautious),
            _ => Err(format!("it costs {prices:?} until {:?}", ours.term_ends)),
        }
    }
}
