//! One price, in all the shapes of TMF620 and TMF637. Whatever in it bears on the cost is
//! understood, or else is an obstacle: a guess would end up on an approval page.

mod discounts;
mod fetch;
mod list;
mod of_offer;
mod of_product;
#[cfg(test)]
mod tests;

pub(super) use of_offer::Pricing;

use super::amounts::{Amount, Taxed};
use super::characteristics::Characteristic;
use super::obstacle::{Label, Obstacle};
use super::terms::{Quantity, Term};
use crate::lenient::{Many, Opaque, Period, Reading, Ref, Text, Unreadable};
use atf_domain::price::{Charge, Price, Span};
use atf_domain::{Decimal, Id, Time, UpstreamText, text::fold};
use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Charge(Charge),
    Discount,
}

/// Folded words for `priceType`.
const PRICE_TYPES: [(&str, Kind); 4] = [
    (
        "recurring reccurring recurringcharge rc mrc monthly",
        Kind::Charge(Charge::Recurring),
    ),
    (
        "onetime oneoff nonrecurring onetimecharge nrc once upfront",
        Kind::Charge(Charge::OneOff),
    ),
    ("usage usagebased", Kind::Charge(Charge::Usage)),
    (
        "discount alteration recurringdiscount onetimediscount",
        Kind::Discount,
    ),
];

/// Folded words for a price's `lifecycleStatus`, beside those of `catalog.on_sale`.
const IN_FORCE: &str = "active launched published released live";
const NOT_IN_FORCE: &str = "draft instudy indesign intest rejected inactive retired obsolete";
/// Folded units that stand for the product itself.
const ONE_PRODUCT: &str = "each ea unit item piece subscription";

fn among(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

/// A price, the prices bundled in it, and their discounts.
const MAX_DEPTH: usize = 3;

/// The catalog's prices that others refer to.
pub(super) type CatalogPrices = BTreeMap<Id, RawPrice>;

/// What prices are read against.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub catalog: &'a CatalogPrices,
    pub default_period: Option<Span>,
    pub on_sale: &'a [String],
    pub now: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Relationship {
    id: Text,
    relationship_type: Text,
    valid_for: Many<Period>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct RawPrice {
    id: Text,
    name: Text,
    lifecycle_status: Text,
    valid_for: Many<Period>,
    price_type: Text,
    price: Many<Amount>,
    percentage: Text,
    tax: Many<Amount>,
    /// Words, or in a v5 product a quantity.
    recurring_charge_period: Many<Quantity>,
    recurring_charge_period_type: Many<Quantity>,
    recurring_charge_period_length: Text,
    /// Words, or in the catalog a quantity.
    unit_of_measure: Many<Quantity>,
    product_offering_term: Many<Term>,

    price_alteration: Many<RawPrice>,
    product_price_alteration: Many<RawPrice>,
    /// A number of bills, or in the v4 catalog a quantity.
    application_duration: Many<Quantity>,
    application_offset: Text,

    /// In a product: the catalog's price that it stems from.
    product_offering_price: Many<Ref>,
    pop_relationship: Many<Relationship>,
    bundled_pop_relationship: Many<Ref>,

    prod_spec_char_value_use: Many<Characteristic>,
    place: Opaque,
    channel: Opaque,
    market_segment: Opaque,
    constraint: Opaque,
    policy: Opaque,
    pricing_logic_algorithm: Opaque,
}

impl RawPrice {
    /// Whether it says nothing of an amount, whatever its `@type` claims.
    fn is_reference(&self) -> bool {
        matches!((self.amount(), self.percent()), (Ok(None), Ok(None)))
            && !self.bundled_pop_relationship.is_given()
    }

    pub fn is_anonymous(&self) -> bool {
        !self.id.or(&self.name).is_given()
    }

    fn is_current(&self, reader: Reader) -> Result<bool, Unreadable> {
        let on_sale = || self.lifecycle_status.is_one_of(reader.on_sale);
        match self.lifecycle_status.read(Text::word)? {
            Some(word) if among(NOT_IN_FORCE, &word) && !on_sale() => Ok(false),
            Some(word) if !among(IN_FORCE, &word) && !on_sale() => Err(Unreadable),
            _ => self.valid_for.holds(reader.now),
        }
    }

    /// All but its characteristics that limits where it applies, or may change its amount.
    fn restrictions(&self) -> [Option<&serde_json::Value>; 6] {
        [
            &self.place,
            &self.channel,
            &self.market_segment,
            &self.constraint,
            &self.policy,
            &self.pricing_logic_algorithm,
        ]
        .map(Opaque::given)
    }

    fn alterations(&self) -> Result<Vec<&Self>, Unreadable> {
        let of_product = self.product_price_alteration.whole()?;
        Ok(self
            .price_alteration
            .whole()?
            .iter()
            .chain(of_product)
            .collect())
    }

    fn is_restricted(&self) -> bool {
        self.restrictions().iter().any(Option::is_some)
    }

    /// `priceType`, folded. Empty if there is none.
    fn type_word(&self) -> String {
        self.price_type.word().unwrap_or_default()
    }

    fn kind(&self) -> Result<Option<Kind>, Obstacle> {
        let known = |word: String| {
            let found = PRICE_TYPES.iter().find(|(words, _)| among(words, &word));
            let unknown = || Obstacle::PriceType(Label::new(&self.price_type));
            found.map(|(_, kind)| *kind).ok_or_else(unknown)
        };
        self.price_type.read(Text::word)?.map(known).transpose()
    }

    fn is_discount(&self) -> bool {
        self.kind() == Ok(Some(Kind::Discount))
    }

    fn percent(&self) -> Reading<Decimal> {
        let inner = self.price.only()?.map(|price| &price.percentage);
        let mut percent = None;
        for given in inner.into_iter().chain([&self.percentage]) {
            percent = percent.or(given.read(Text::decimal)?.filter(|it| !it.is_zero()));
        }
        Ok(percent)
    }

    fn amount(&self) -> Reading<Taxed> {
        Taxed::read(&self.price, &self.tax)
    }

    /// The billing period that it states.
    fn period(&self) -> Reading<Span> {
        let spans = [
            self.recurring_charge_period.span()?,
            self.recurring_charge_period_type.span()?,
        ];
        let length = self.recurring_charge_period_length.read(Text::count)?;
        let span = match spans {
            [Some(one), Some(other)] if one != other => return Err(Unreadable),
            [one, other] => one.or(other),
        };
        match (span, length) {
            (_, None | Some(0 | 1)) => Ok(span),
            (Some(span), Some(count)) if span.count == 1 => Ok(Some(Span { count, ..span })),
            // "quarterly" with a length of 3 could mean three months or nine.
            _ => Err(Unreadable),
        }
    }

    /// What a usage price is charged for.
    fn unit(&self) -> Reading<UpstreamText> {
        Ok(match self.unit_of_measure.measure()? {
            Some((Some(amount), units)) if amount != Decimal::ONE => {
                UpstreamText::new(&format!("{amount} {units}"))
            }
            measure => measure.and_then(|(_, units)| UpstreamText::new(units)),
        })
    }

    /// Whether it is the price of the whole product, and not of each seat or gigabyte.
    fn is_flat(&self, per: Option<Span>) -> Result<bool, Unreadable> {
        let Some((amount, units)) = self.unit_of_measure.measure()? else {
            return Ok(true);
        };
        let is_one = amount.is_none_or(|amount| amount == Decimal::ONE);
        let span = self.unit_of_measure.span().unwrap_or(Span::read(1, units));
        Ok(
            is_one && among(ONE_PRODUCT, fold(units).trim_end_matches('s'))
                || span.zip(per).is_some_and(|(a, b)| a.is_as_long_as(b)),
        )
    }

    /// The price without its discounts.
    fn charge(&self, reader: Reader) -> Result<Price, Obstacle> {
        let stated = self.period();
        let charge = match (self.kind()?, stated) {
            (Some(Kind::Charge(Charge::OneOff)), Ok(Some(_))) => {
                return Err(Obstacle::OnceAndRecurring);
            }
            (Some(Kind::Charge(charge)), _) => charge,
            (None, Ok(Some(_))) => Charge::Recurring,
            _ => return Err(Obstacle::PRICE),
        };
        let implied = match self.type_word().as_str() {
            "mrc" | "monthly" => Span::read(1, "month"),
            _ => reader.default_period,
        };
        let per = match charge {
            Charge::Recurring => stated?.or(implied),
            Charge::OneOff | Charge::Usage => None,
        };
        let amount = self.amount()?.ok_or(Unreadable)?;
        if amount.money.amount() < Decimal::ZERO {
            return Err(Obstacle::Negative);
        }
        if self.percent()?.is_some() {
            return Err(Obstacle::Alteration);
        }
        let unit = match charge {
            Charge::Usage => self.unit()?,
            _ if self.is_flat(per)? => None,
            _ => return Err(Obstacle::PerUnit),
        };
        Ok(Price {
            charge,
            price: amount.money,
            per,
            unit,
            tax: amount.tax,
            tax_rate: amount.rate,
            with_tax: amount.with_tax,
            discounts: Vec::new(),
        })
    }
}
