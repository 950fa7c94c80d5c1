//! The catalog. v4 gives prices inline, and v5 by reference to the price list. ServiceNow has zeros
//! inline, and its real prices in a list whose lines name their offers.

use super::dialect::{Dialect, entity, money, reference};
use rust_decimal::Decimal;
use serde_json::{Value, json};

pub(super) const TAX_PERCENT: i64 = 20;

pub(super) struct Offer {
    pub id: &'static str,
    pub name: &'static str,
    pub category: &'static str,
    pub description: &'static str,
    /// In cents, before tax. Zero for none.
    pub monthly: i64,
    pub once: i64,
    pub term_months: u32,
    /// Percent off the monthly price, and for how many months.
    pub discount: Option<(u32, u32)>,
    pub status: &'static str,
}

pub(super) const PLAN: Offer = Offer {
    id: "",
    name: "",
    category: "Mobile",
    description: "",
    monthly: 0,
    once: 0,
    term_months: 0,
    discount: None,
    status: "Launched",
};
const FIBRE: Offer = Offer {
    category: "Fibre",
    once: 5000,
    term_months: 24,
    ..PLAN
};

pub(super) static OFFERS: [Offer; 13] = [
    Offer {
        id: "offer-mobile-s",
        name: "Mobile S",
        description: "5 GB, unlimited calls and texts.",
        monthly: 1250,
        ..PLAN
    },
    Offer {
        id: "offer-mobile-m",
        name: "Mobile M",
        description: "25 GB on 5G, unlimited calls and texts.",
        monthly: 2000,
        once: 1250,
        term_months: 12,
        ..PLAN
    },
    Offer {
        id: "offer-mobile-l",
        name: "Mobile L",
        description: "Unlimited data on 5G, with roaming.",
        monthly: 3250,
        term_months: 24,
        discount: Some((25, 6)),
        ..PLAN
    },
    Offer {
        id: "offer-mobile-young",
        name: "Mobile Young",
        description: "40 GB for customers under 26.",
        monthly: 1500,
        ..PLAN
    },
    Offer {
        id: "offer-mobile-business",
        name: "Mobile Business",
        description: "Pooled data, after a credit check.",
        monthly: 4000,
        term_months: 24,
        ..PLAN
    },
    Offer {
        id: "offer-mobile-classic",
        name: "Mobile Classic",
        description: "No longer sold.",
        monthly: 1000,
        status: "Retired",
        ..PLAN
    },
    Offer {
        id: "offer-fibre-100",
        name: "Fibre 100",
        description: "Home internet at 100 Mbit/s.",
        monthly: 2750,
        ..FIBRE
    },
    Offer {
        id: "offer-fibre-500",
        name: "Fibre 500",
        description: "Home internet at 500 Mbit/s.",
        monthly: 3750,
        discount: Some((50, 3)),
        ..FIBRE
    },
    Offer {
        id: "offer-fibre-1000",
        name: "Fibre 1000",
        description: "Home internet at 1 Gbit/s.",
        monthly: 5000,
        ..FIBRE
    },
    Offer {
        id: "offer-dsl-50",
        name: "DSL 50",
        category: "DSL",
        description: "Home internet over the phone line.",
        monthly: 2250,
        ..FIBRE
    },
    Offer {
        id: "offer-tv",
        name: "TV Basic",
        category: "TV",
        description: "80 channels with replay.",
        monthly: 750,
        term_months: 12,
        ..PLAN
    },
    Offer {
        id: "offer-roaming",
        name: "World Roaming Pass",
        category: "Add-ons",
        description: "5 GB outside Europe.",
        monthly: 500,
        ..PLAN
    },
    Offer {
        id: "offer-device",
        name: "Wi-Fi Mesh Kit",
        category: "Devices",
        description: "Access points for the whole home.",
        once: 10_000,
        ..PLAN
    },
];

pub(super) fn offer(id: &str) -> Option<&'static Offer> {
    OFFERS.iter().find(|offer| offer.id == id)
}

/// One of an offer's prices: its id, its `priceType` and its amount before tax.
pub(super) struct Charge {
    pub id: String,
    pub kind: &'static str,
    pub net: Decimal,
}

impl Charge {
    pub fn gross(&self) -> Decimal {
        self.net + self.net * Decimal::new(TAX_PERCENT, 2)
    }

    pub fn period(&self) -> Option<&'static str> {
        (self.kind == "recurring").then_some("month")
    }
}

impl Offer {
    pub fn charges(&self) -> impl Iterator<Item = Charge> {
        let charges = [("recurring", self.monthly), ("oneTime", self.once)]
            .into_iter()
            .filter(|(_, cents)| *cents > 0);
        charges.map(|(kind, cents)| Charge {
            id: format!("price-{}-{kind}", self.id),
            kind,
            net: Decimal::new(cents, 2),
        })
    }

    fn discount_on(&self, charge: &Charge) -> Option<(u32, u32)> {
        charge.period().and(self.discount)
    }

    pub fn render(&self, dialect: Dialect) -> Value {
        let inline = |charge: Charge| {
            let alteration = |(percent, months)| {
                json!([{"priceType": "recurring", "price": {"percentage": percent},
                        "applicationDuration": {"amount": months, "units": "month"}}])
            };
            json!({
                "id": charge.id, "name": format!("{} {}", self.name, charge.kind),
                "priceType": charge.kind,
                "recurringChargePeriod": charge.period(),
                "price": {"dutyFreeAmount": dialect.money(charge.net), "taxRate": TAX_PERCENT},
                "priceAlteration": self.discount_on(&charge).map(alteration),
            })
        };
        let prices: Vec<_> = match dialect {
            Dialect::V5 => self
                .charges()
                .map(|charge| reference("ProductOfferingPrice", &charge.id, self.name))
                .collect(),
            Dialect::V4 => self.charges().map(inline).collect(),
            Dialect::ServiceNow => {
                let zero = json!({"taxIncludedAmount": money(Decimal::ZERO, "EUR")});
                let kinds = ["recurring", "nonRecurring"];
                kinds
                    .map(|kind| json!({"priceType": kind, "price": zero}))
                    .into()
            }
        };
        let is_sold = self.status == "Launched";
        let (status, term) = match (dialect, self.term_months) {
            (Dialect::ServiceNow, months) => (
                if is_sold { "Active" } else { "Inactive" },
                json!(if months > 0 {
                    format!("{months} months")
                } else {
                    "not_applicable".into()
                }),
            ),
            (_, months) => (
                self.status,
                json!((months > 0).then(|| [term("ProductOfferingTerm", months)])),
            ),
        };
        let category = format!("cat-{}", self.category.to_lowercase());
        entity(
            "ProductOffering",
            self.id,
            json!({
                "name": self.name, "description": self.description, "version": "3.0",
                "lastUpdate": "2026-01-12T08:30:00Z", "lifecycleStatus": status,
                "status": dialect.only(Dialect::ServiceNow, if is_sold { "published" } else { "retired" }),
                "isBundle": false, "isSellable": true,
                "validFor": {"startDateTime": "2024-01-01T00:00:00Z"},
                "category": [
                    reference("Category", &category, self.category),
                ],
                "channel": [
                    reference("Channel", "channel-web", "Online shop"),
                    reference("Channel", "channel-care", "Customer care"),
                ],
                "marketSegment": [reference("MarketSegment", "segment-consumer", "Consumer")],
                "productSpecification": self.specification(),
                "productOfferingTerm": term,
                "productOfferingPrice": prices,
            }),
        )
    }

    pub fn specification(&self) -> Value {
        reference(
            "ProductSpecification",
            &self.specification_id(),
            self.category,
        )
    }

    fn specification_id(&self) -> String {
        format!("spec-{}", self.category.to_lowercase())
    }
}

/// One for each category. None has anything to choose.
pub(super) fn specifications() -> Vec<Value> {
    let categories = OFFERS.chunk_by(|a, b| a.category == b.category);
    let specification = |offer: &Offer| {
        let fields = json!({"name": offer.category, "lifecycleStatus": "Launched"});
        entity("ProductSpecification", &offer.specification_id(), fields)
    };
    categories
        .filter_map(<[_]>::first)
        .map(specification)
        .collect()
}

fn term(kind: &str, months: u32) -> Value {
    json!({"@type": kind, "name": "Minimum term", "duration": {"amount": months, "units": "month"}})
}

pub(super) fn price_list() -> Vec<Value> {
    let mut list = Vec::new();
    for (offer, charge) in OFFERS
        .iter()
        .flat_map(|offer| offer.charges().map(move |charge| (offer, charge)))
    {
        let (discount, discount_id) =
            (offer.discount_on(&charge), format!("discount-{}", offer.id));
        let link = json!([
            {
                "@type": "ProductOfferingPriceRelationship", "id": discount_id,
                "relationshipType": "discountedBy",
            },
        ]);
        list.push(entity(
            "ProductOfferingPrice",
            &charge.id,
            json!({
                "name": format!("{} {}", offer.name, charge.kind), "lifecycleStatus": "Launched",
                "priceType": charge.kind, "recurringChargePeriodType": charge.period(),
                "price": money(charge.net, "EUR"),
                "tax": [{"@type": "TaxItem", "taxCategory": "VAT", "taxRate": TAX_PERCENT}],
                "popRelationship": discount.map(|_| link),
            }),
        ));
        if let Some((percent, months)) = discount {
            let terms = json!({
                "name": "Welcome discount", "lifecycleStatus": "Launched", "priceType": "discount",
                "percentage": percent, "productOfferingTerm": [term("ProductOfferingTerm", months)],
            });
            list.push(entity("ProductOfferingPrice", &discount_id, terms));
        }
    }
    list
}

/// ServiceNow's. A line says nothing of tax or discounts, and next year's are there as drafts.
pub(super) fn price_lines() -> Vec<Value> {
    let lines = |offer: &'static Offer| {
        offer.charges().flat_map(move |charge| {
            [
                ("Active", "", charge.gross()),
                ("Draft", "-next", charge.gross() + Decimal::ONE),
            ]
            .map(|(status, suffix, amount)| {
                let fields = json!({
                    "name": "Standard price list", "lifecycleStatus": status,
                    "priceType": charge.period().map_or("one_time", |_| "recurring"),
                    "recurringChargePeriodType": charge.period().map_or("", |_| "monthly"),
                    "price": Dialect::ServiceNow.money(amount),
                    "unitOfMeasure": {"amount": 1, "units": "Each"},
                    "priceList": {"id": "list-standard", "name": "Standard price list"},
                    "productOffering": {"id": offer.id, "name": offer.name},
                    "validFor": {"startDateTime": "2024-01-01 00:00:00", "endDateTime": ""},
                });
                entity(
                    "ProductOfferingPrice",
                    &format!("{}{suffix}", charge.id),
                    fields,
                )
            })
        })
    };
    OFFERS.iter().flat_map(lines).collect()
}
