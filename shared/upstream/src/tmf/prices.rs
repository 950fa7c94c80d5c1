//! One price, in all the shapes of TMF620 and TMF637. Whatever in it bears on the cost is
//! understood, or else is an obstacle: a guess would end up on an approval page.

mod discounts;
mod entry;
mod fetch;
mod in_force;
mod list;
mod of_offer;
mod of_product;
mod restrictions;
mod tariff;
#[cfg(test)]
mod tests;

pub(super) use of_offer::{Basis, Due, Pricing, Settings};
pub(super) use restrictions::Outlets;
pub(super) use tariff::{Plan, Tariff};

use super::amounts::{Amount, Taxed};
use super::characteristics::RawCharacteristic;
use super::obstacle::{Label, Obstacle};
use super::terms::{Quantity, Term};
use crate::lenient::{Many, Opaque, Period, Reading, Ref, Text, Unreadable};
use atf_domain::config::Catalog;
use atf_domain::price::{Charge, Price, Span, Tax};
use atf_domain::{Decimal, Id, Time, UpstreamText, text::fold};
use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Charge(Charge),
    /// Recurring if it states a period, and otherwise paid once.
    ByPeriod,
    Discount,
}

/// Folded words for `priceType`.
const PRICE_TYPES: [(&str, Kind); 6] = [
    (
        "recurring reccurring recurringcharge recurringfee recurringprepaid recurringpostpaid rc \
         mrc monthly monthlyfee subscription periodic rental rent lease instalment installment",
        Kind::Charge(Charge::Recurring),
    ),
    (
        "onetime oneoff nonrecurring onetimecharge onetimefee oneshot nrc otc once upfront deposit \
         setup setupfee activation activationfee installation installationfee",
        Kind::Charge(Charge::OneOff),
    ),
    (
        "usage usagebased usagecharge payperuse payasyougo peruse metered",
        Kind::Charge(Charge::Usage),
    ),
    (
        "penalty earlytermination earlyterminationfee earlyterminationcharge terminationfee \
         cancellationfee exitfee etf",
        Kind::Charge(Charge::Penalty),
    ),
    ("fee prepaid postpaid", Kind::ByPeriod),
    (
        "discount alteration recurringdiscount onetimediscount",
        Kind::Discount,
    ),
];
/// Those that come on top of an offer's main price, and so are never an alternative to it.
const ON_TOP: &str = "fee rental rent lease deposit setup setupfee activation activationfee \
    installation installationfee";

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
pub(super) type CatalogPrices = BTreeMap<Id, Box<RawPrice>>;

/// What prices are read against.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub catalog: &'a CatalogPrices,
    pub default_period: Option<Span>,
    pub rules: &'a Catalog,
    pub now: Time,
}

impl Reader<'_> {
    fn tax_of(self, amount: &Taxed) -> Tax {
        match amount.tax {
            Tax::Unstated if self.rules.prices_include_tax => Tax::Included,
            stated => stated,
        }
    }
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
    /// In a price list's line.
    pub product_offering: Many<Ref>,
    pub price_list: Many<Ref>,
    pop_relationship: Many<Relationship>,
    bundled_pop_relationship: Many<Ref>,

    prod_spec_char_value_use: Many<RawCharacteristic>,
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
        let on_sale = || self.lifecycle_status.is_one_of(&reader.rules.on_sale);
        match self.lifecycle_status.read(Text::word)? {
            Some(word) if among(NOT_IN_FORCE, &word) && !on_sale() => Ok(false),
            Some(word) if !among(IN_FORCE, &word) && !on_sale() => Err(Unreadable),
            _ => self.valid_for.holds(reader.now),
        }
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

    /// `priceType`, folded. Empty if there is none.
    fn type_word(&self) -> String {
        self.price_type.word().unwrap_or_default()
    }

    fn kind(&self) -> Result<Option<Kind>, Obstacle> {
        let known = |word: String| {
            let found = PRICE_TYPES.iter().find(|(words, _)| among(words, &word));
            let unknown =
                || Obstacle::PriceType(Label::new(self.price_type.get().unwrap_or_default()));
            found.map(|(_, kind)| *kind).ok_or_else(unknown)
        };
        self.price_type.read(Text::word)?.map(known).transpose()
    }

    /// What it is charged as. `None` for a discount, and where it does not say.
    fn charged_as(&self) -> Result<Option<Charge>, Obstacle> {
        Ok(match (self.kind()?, self.period()) {
            (Some(Kind::Charge(Charge::OneOff)), Ok(Some(_))) => {
                return Err(Obstacle::OnceAndRecurring);
            }
            (Some(Kind::Charge(charge)), _) => Some(charge),
            (None | Some(Kind::ByPeriod), Ok(Some(_))) => Some(Charge::Recurring),
            (Some(Kind::ByPeriod), Ok(None)) => Some(Charge::OneOff),
            _ => None,
        })
    }

    /// By its type, or by being a charge below zero.
    fn is_discount(&self) -> bool {
        let is_negative = |it: Taxed| it.money.amount() < Decimal::ZERO;
        self.kind() == Ok(Some(Kind::Discount))
            || self
                .charged_as()
                .is_ok_and(|it| it.is_some_and(Charge::is_fixed))
                && self.amount().is_ok_and(|it| it.is_some_and(is_negative))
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

    /// What it is charged for.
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

    /// The billing period that it states, or that its type or the operator implies.
    fn per(&self, reader: Reader) -> Reading<Span> {
        let implied = match self.type_word().as_str() {
            "mrc" | "monthly" | "monthlyfee" => Span::read(1, "month"),
            _ => reader.default_period,
        };
        Ok(self.period()?.or(implied))
    }

    /// The price without its discounts. A fixed one that has a `unit` is due for each of those.
    fn charge(&self, reader: Reader) -> Result<Price, Obstacle> {
        let charge = self.charged_as()?.ok_or(Unreadable)?;
        let per = match charge {
            Charge::Recurring => self.per(reader)?,
            Charge::Penalty => self.period()?,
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
            Charge::Penalty if !self.is_flat(per)? => return Err(Obstacle::PerUnit),
            Charge::Penalty => self.name.text().filter(|_| self.type_word() == "penalty"),
            _ if self.is_flat(per)? => None,
            _ => self.unit()?,
        };
        Ok(Price {
            charge,
            price: amount.money,
            per,
            unit,
            tax: reader.tax_of(&amount),
            tax_rate: amount.rate,
            with_tax: amount.with_tax,
            discounts: Vec::new(),
            id: None,
        })
    }
}
