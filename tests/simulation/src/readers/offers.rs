//! An offer with a monthly price, in every shape, and sometimes with a choice, a part, or something
//! that leaves its cost open.

use super::scenario::{Judged, Scenario};
use crate::gateway::euros;
use atf_domain::order::Action;
use atf_domain::price::{Charge, Price};
use atf_ordering::{Facts, Item};
use atf_upstream::{Session, tmf::catalog::Answer};
use fastrand::Rng;
use serde_json::{Value, json};

pub struct Offer {
    /// As `words` gives them. `None` if there is no one price.
    prices: Option<Vec<String>>,
    months: Option<u32>,
    /// Somebody must first choose, or buy, something that does not alter the price.
    is_barred: bool,
    /// What the customer has chosen.
    answer: Option<[&'static str; 2]>,
}

/// All of a price that says what the customer pays.
pub fn words(price: &Price) -> String {
    let per = match price.charge {
        Charge::Recurring => price.per.map_or("?".into(), |per| per.to_string()),
        Charge::OneOff => "once".into(),
        Charge::Penalty => "penalty".into(),
        Charge::Usage => {
            let unit = price.unit.as_ref().map_or("", |unit| unit.as_str());
            unit.chars().filter(char::is_ascii_digit).collect()
        }
    };
    let discounts: String = price.discounts.iter().map(|it| format!(", {it}")).collect();
    format!("{} {per}{discounts}", price.payable().0)
}

/// A price whose amount with tax is six fifths of `net`, which is a multiple of five.
fn charge(rng: &mut Rng, id: &str, kind: &str, net: u32) -> Value {
    let mut price = match rng.usize(..3) {
        0 => json!({"price": {"taxIncludedAmount": euros(net / 5 * 6)}}),
        1 => json!({"price": {"dutyFreeAmount": euros(net), "taxRate": 20}}),
        _ => json!({"price": euros(net), "tax": [{"taxRate": 20}]}),
    };
    (price["id"], price["priceType"]) = (json!(id), json!(kind));
    price["lifecycleStatus"] = json!("Launched");
    if kind == "recurring" {
        price["recurringChargePeriodType"] = json!("month");
        price["recurringChargePeriodLength"] = json!(1);
    }
    price
}

fn term(months: u32) -> Value {
    json!({"duration": {"amount": months, "units": "month"}})
}

fn storage(values: &[&str]) -> Value {
    let values: Vec<_> = values.iter().map(|it| json!({"value": it})).collect();
    json!([{"name": "Storage", "productSpecCharacteristicValue": values}])
}

/// The records of a catalog, as they are put together.
struct Catalog {
    offer: Value,
    specification: Value,
    /// The offer's own prices, the monthly one first.
    listed: Vec<Value>,
    /// Those that only other prices refer to.
    book: Vec<Value>,
}

impl Catalog {
    /// Gives the discount in words.
    fn discount(&mut self, rng: &mut Rng) -> &'static str {
        let mut discount = json!({
            "id": "off", "priceType": "discount", "percentage": 25,
            "applicationDuration": {"amount": 3, "units": "month"},
        });
        let lapse = rng.usize(..4);
        match lapse {
            0 => discount["validFor"] = json!({"endDateTime": "2020-01-01T00:00:00Z"}),
            1 => discount["lifecycleStatus"] = json!("Retired"),
            _ => {}
        }
        match rng
            .choice(["inline", "beside", "discountedBy", "discount"])
            .unwrap()
        {
            "inline" => self.listed[0]["priceAlteration"] = json!([discount]),
            "beside" => self.listed.push(discount),
            link => {
                self.listed[0]["popRelationship"] =
                    json!([{"id": "off", "relationshipType": link}]);
                self.book.push(discount);
            }
        }
        if lapse < 2 {
            ""
        } else {
            ", 25% off the first 3 bills"
        }
    }

    /// Makes the monthly price one of several, or only a part of the cost.
    fn leave_price_open(&mut self, rng: &mut Rng) {
        let mut other = charge(rng, "other", "recurring", 500);
        let own = &mut self.listed[0];
        match rng.usize(..7) {
            0 => {
                own["prodSpecCharValueUse"] = storage(&["small"]);
                other["prodSpecCharValueUse"] = storage(&["large"]);
            }
            1 => (own["place"], other["place"]) = (json!([{"id": "n"}]), json!([{"id": "s"}])),
            2 => other["recurringChargePeriodType"] = json!("year"),
            3 => {
                own["productOfferingTerm"] = json!([term(36)]);
                other["productOfferingTerm"] = json!([term(6)]);
            }
            4 => {
                let plan = |id: &str| {
                    let parts = json!([{"id": id}]);
                    json!({"id": format!("plan-{id}"), "bundledPopRelationship": parts})
                };
                self.book.push(std::mem::replace(own, plan("monthly")));
                self.book.push(std::mem::replace(&mut other, plan("other")));
            }
            5 => return own["unitOfMeasure"] = json!({"amount": 1, "units": "GB"}),
            _ => {
                let limits = json!({"numberRelOfferLowerLimit": 1});
                let part = json!({"id": "box", "bundledProductOfferingOption": limits});
                return self.offer["bundledProductOffering"] = json!([part]);
            }
        }
        self.listed.push(other);
    }

    /// Sets a dearer price beside the monthly one, or above it. Gives the answer that selects it,
    /// and whether the monthly one is then still due.
    fn offer_choice(&mut self, rng: &mut Rng) -> ([&'static str; 2], bool) {
        let mut dear = charge(rng, "dear", "recurring", 500);
        let is_surcharge = rng.bool();
        self.specification["productSpecCharacteristic"] = storage(&["small", "large"]);
        dear["prodSpecCharValueUse"] = storage(&["large"]);
        if !is_surcharge {
            self.listed[0]["prodSpecCharValueUse"] = storage(&["small"]);
        }
        self.listed.push(dear);
        (["storage", "LARGE"], is_surcharge)
    }

    fn bar(&mut self, rng: &mut Rng) {
        let choice = storage(&["small", "large"]);
        match rng.usize(..4) {
            0 => self.offer["prodSpecCharValueUse"] = choice,
            1 => self.specification["productSpecCharacteristic"] = choice,
            2 => {
                // A term on the price would leave the other without one, and so nothing to choose.
                self.listed[0]["productOfferingTerm"] = Value::Null;
                self.offer["productOfferingTerm"] = json!([term(24), term(12)]);
            }
            _ => {
                let link = json!({"id": "line", "relationshipType": "requires"});
                self.offer["productOfferingRelationship"] = json!([link]);
            }
        }
    }

    fn collections(mut self, rng: &mut Rng) -> Value {
        for price in self.listed.iter_mut().filter(|_| rng.bool()) {
            let reference = json!({"id": price["id"]});
            self.book.push(std::mem::replace(price, reference));
        }
        self.offer["productOfferingPrice"] = self.listed.into();
        json!({
            "productOffering": [self.offer], "productOfferingPrice": self.book,
            "productSpecification": [self.specification],
        })
    }
}

impl Scenario for Offer {
    const REQUIRED: &[&str] = &[
        "/id",
        "/priceType",
        "/price",
        "/value",
        "/unit",
        "/units",
        "duration/amount",
        "Duration/amount",
        "/duration",
        "/percentage",
        "/relationshipType",
        "/recurringChargePeriodType",
        "/productOfferingPrice",
    ];

    fn new(rng: &mut Rng) -> (Self, Value) {
        let fifth = rng.u32(1..20);
        let mut catalog = Catalog {
            offer: json!({
                "id": "offer", "lifecycleStatus": "Launched", "isSellable": true,
                "productSpecification": {"id": "spec", "name": "Line"},
            }),
            specification: json!({"id": "spec", "name": "Line"}),
            listed: vec![charge(rng, "monthly", "recurring", fifth * 5)],
            book: Vec::new(),
        };
        let discount = if rng.bool() {
            catalog.discount(rng)
        } else {
            ""
        };
        let mut prices = vec![format!("EUR {}.00 month{discount}", fifth * 6)];
        if rng.bool() {
            catalog.listed.push(charge(rng, "setup", "oneTime", 50));
            prices.push("EUR 60.00 once".into());
        }
        if rng.bool() {
            let mut usage = charge(rng, "data", "usage", 5);
            usage["unitOfMeasure"] = json!({"amount": 100, "units": "MB"});
            catalog.listed.push(usage);
            prices.push("EUR 6.00 100".into());
        }
        if rng.bool() {
            let mut old = charge(rng, "old", "recurring", 5);
            old["validFor"] = json!({"endDateTime": "2020-01-01"});
            catalog.listed.push(old);
        }
        let months = rng.choice([None, Some(12), Some(24)]).unwrap();
        match (months, rng.usize(..3)) {
            (None, _) => {}
            (Some(n), 0) => catalog.offer["productOfferingTerm"] = json!(format!("{n} months")),
            (Some(n), 1) => catalog.offer["productOfferingTerm"] = json!([term(n)]),
            (Some(n), _) => catalog.listed[0]["productOfferingTerm"] = json!([term(n)]),
        }
        let shape = rng.usize(..6);
        let (is_open, is_barred, mut answer) = (shape == 0, shape == 1, None);
        let mut parts = Vec::new();
        match shape {
            0 => catalog.leave_price_open(rng),
            1 => catalog.bar(rng),
            2 if discount.is_empty() && months.is_none() => {
                let (chosen, is_surcharge) = catalog.offer_choice(rng);
                answer = Some(chosen);
                prices.drain(..usize::from(!is_surcharge));
                prices.push("EUR 600.00 month".into());
            }
            3 => {
                let limits = json!({"numberRelOfferLowerLimit": 1, "numberRelOfferUpperLimit": 1});
                let part = json!({"id": "box", "bundledProductOfferingOption": limits});
                catalog.offer["bundledProductOffering"] = json!([part]);
                let rent = charge(rng, "rent", "recurring", 10);
                parts.push(json!({"id": "box", "productOfferingPrice": [rent]}));
                prices.push("EUR 12.00 month".into());
            }
            _ => {}
        }
        let offer = Self {
            prices: (!is_open).then_some(prices),
            months,
            is_barred,
            answer,
        };
        let mut collections = catalog.collections(rng);
        collections["productOffering"]
            .as_array_mut()
            .unwrap()
            .extend(parts);
        if shape == 3 {
            // A bundle without prices of its own is a valid one, so this field must not be dropped.
            let bundle = collections["productOffering"][0].as_object_mut().unwrap();
            let own = bundle.shift_remove("productOfferingPrice").unwrap();
            bundle.insert("productOfferingprice".into(), own);
        }
        (offer, collections)
    }

    async fn judge(&self, session: &Session<'_>) -> Result<Judged, String> {
        let answer = |[name, value]: [&str; 2]| Answer {
            name: name.into(),
            value: value.into(),
        };
        let items = [Item {
            action: Action::Add,
            offer: "offer".parse().ok(),
            product: None,
            for_product: None,
            quantity: 1,
            answers: self.answer.into_iter().map(answer).collect(),
            parts: Vec::new(),
            is_complete: false,
        }];
        let Ok(facts) = Facts::about(session, &items, Vec::new(), Default::default()).await else {
            return Ok(Judged::Cautious);
        };
        let offer = facts
            .offer(&"offer".parse().unwrap())
            .ok_or("the offer is absent")?;
        let is_orderable = self.prices.is_some() && !self.is_barred;
        let Ok(lines) = facts.lines(&items, None) else {
            let listed = offer.overview();
            let shown: Vec<_> = listed.priced.prices.iter().map(words).collect();
            // A price is shown without a period where the catalog gives none.
            let is_hedged =
                shown.is_empty() || listed.is_from || shown.iter().any(|it| it.ends_with('?'));
            return match is_hedged || self.prices.as_ref() == Some(&shown) {
                false => Err(format!("it is shown at {shown:?}")),
                true if is_orderable => Ok(Judged::Cautious),
                true => Ok(Judged::Right),
            };
        };
        let shown: Vec<_> = lines.iter().flat_map(|it| it.prices()).map(words).collect();
        let months = lines[0].offer.as_ref().unwrap().term.map(|term| term.count);
        match self.prices.as_ref() == Some(&shown) {
            true if is_orderable && months == self.months => Ok(Judged::Right),
            true if self.is_barred && lines[0].choices_unchecked => Ok(Judged::Cautious),
            _ => Err(format!("it is drafted at {shown:?} for {months:?} months")),
        }
    }
}
