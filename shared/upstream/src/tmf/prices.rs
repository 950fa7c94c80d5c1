//! Prices in all the shapes of TMF620 and TMF637, in exact decimals. What cannot be read is
//! `None`: a guess would end up on an approval page.

mod discounts;
mod list;
#[cfg(test)]
mod tests;

pub(crate) use list::{PriceBook, current};

use crate::lenient::{Many, Period, Ref, Text};
use atf_domain::price::{Charge, Price, Span, Tax};
use atf_domain::{Decimal, Id, Money, Time, UpstreamText, dates::Stamp, text::fold};
use rust_decimal::RoundingStrategy;
use serde::Deserialize;

/// Folded words for `priceType`. `None` marks a price that lowers another.
const PRICE_TYPES: [(&[&str], Option<Charge>); 4] = [
    (
        &[
            "recurring",
            "reccurring",
            "recurringcharge",
            "rc",
            "mrc",
            "monthly",
        ],
        Some(Charge::Recurring),
    ),
    (
        &[
            "onetime",
            "oneoff",
            "nonrecurring",
            "onetimecharge",
            "nrc",
            "once",
            "upfront",
        ],
        Some(Charge::OneOff),
    ),
    (&["usage", "usagebased"], Some(Charge::Usage)),
    (
        &[
            "discount",
            "alteration",
            "recurringdiscount",
            "onetimediscount",
        ],
        None,
    ),
];

/// Folded words for the `lifecycleStatus` of a price that is not charged. Any other word counts:
/// leaving a price out would understate the cost.
const NOT_IN_FORCE: [&str; 7] = [
    "instudy", "indesign", "intest", "rejected", "inactive", "retired", "obsolete",
];

/// Plain money (`unit`, `value`), or a price that holds such amounts.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Amount {
    unit: Text,
    units: Text,
    value: Text,
    tax_included_amount: Many<Amount>,
    duty_free_amount: Many<Amount>,
    tax_amount: Many<Amount>,
    tax_rate: Text,
    percentage: Text,
}

impl Many<Amount> {
    pub fn money(&self) -> Option<Money> {
        let amount = self.first()?;
        let currency = amount.unit.or(&amount.units).get()?.parse().ok()?;
        Some(Money::new(amount.value.decimal()?, currency))
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Term {
    duration: Many<Quantity>,
    valid_for: Many<Period>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Quantity {
    amount: Text,
    units: Text,
}

impl Quantity {
    fn span(&self) -> Option<Span> {
        Span::read(self.amount.count()?, self.units.get()?)
    }
}

impl Many<Term> {
    pub fn span(&self) -> Option<Span> {
        let mut durations = self.iter().flat_map(|term| term.duration.iter());
        durations.find_map(Quantity::span)
    }

    pub fn end(&self) -> Option<Stamp> {
        self.iter()
            .filter_map(|term| term.valid_for.first()?.end_date_time.stamp())
            .max()
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Relationship {
    id: Text,
    relationship_type: Text,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RawPrice {
    pub id: Text,
    lifecycle_status: Text,
    price_type: Text,
    price: Many<Amount>,
    percentage: Text,
    tax: Many<Amount>,
    recurring_charge_period: Text,
    recurring_charge_period_type: Text,
    recurring_charge_period_length: Text,
    price_alteration: Many<RawPrice>,
    product_price_alteration: Many<RawPrice>,
    /// A number of bills, or in the v4 catalog a quantity.
    application_duration: Many<Quantity>,
    application_offset: Text,
    /// Words, or in the catalog a quantity.
    unit_of_measure: Many<Quantity>,
    pub product_offering_term: Many<Term>,
    pop_relationship: Many<Relationship>,
    bundled_pop_relationship: Many<Ref>,
    valid_for: Many<Period>,
}

impl RawPrice {
    /// A bare reference, whatever its `@type` claims.
    pub fn is_reference(&self) -> bool {
        self.price.is_empty() && self.percent().is_none() && self.bundled().is_empty()
    }

    /// Whether it applies now, or `None` if that cannot be read.
    fn is_current(&self, now: Time) -> Option<bool> {
        let status = self.lifecycle_status.get().map(fold).unwrap_or_default();
        Some(!NOT_IN_FORCE.contains(&status.as_str()) && self.valid_for.holds(now)?)
    }

    /// The prices that this one consists of, if it has no amount of its own.
    pub fn bundled(&self) -> Vec<Id> {
        let own = self
            .amount()
            .is_some_and(|(money, ..)| !money.amount().is_zero());
        if own {
            Vec::new()
        } else {
            self.bundled_pop_relationship.ids()
        }
    }

    pub fn discounted_by(&self) -> Vec<Id> {
        let lowers = |link: &&Relationship| {
            link.relationship_type.get().map(fold).as_deref() == Some("discountedby")
        };
        self.pop_relationship
            .iter()
            .filter(lowers)
            .filter_map(|link| link.id.id())
            .collect()
    }

    /// `priceType`, folded. Empty if there is none.
    fn type_word(&self) -> String {
        self.price_type.get().map(fold).unwrap_or_default()
    }

    fn kind(&self) -> Option<Option<Charge>> {
        let word = self.type_word();
        PRICE_TYPES
            .iter()
            .find(|(words, _)| words.contains(&word.as_str()))
            .map(|(_, kind)| *kind)
    }

    pub fn is_discount(&self) -> bool {
        self.kind() == Some(None)
    }

    fn percent(&self) -> Option<Decimal> {
        let inner = self
            .price
            .first()
            .and_then(|price| price.percentage.decimal());
        inner
            .or(self.percentage.decimal())
            .filter(|percent| !percent.is_zero())
    }

    /// The amount, whether it includes tax, the rate, and the amount with tax if that is another.
    fn amount(&self) -> Option<(Money, Tax, Option<Decimal>, Option<Money>)> {
        let inner = self.price.first()?;
        let (gross, net) = (
            inner.tax_included_amount.money(),
            inner.duty_free_amount.money(),
        );
        // Some servers fill the amount that they do not use with zero.
        let unused =
            |gross: &Money| gross.amount().is_zero() && net.is_some_and(|net| net != *gross);
        if let Some(gross) = gross.filter(|gross| !unused(gross)) {
            return Some((gross, Tax::Included, inner.tax_rate.decimal(), None));
        }
        let (net, taxes) = match net {
            Some(net) => (net, &*self.price),
            None if self.tax.is_empty() => {
                return Some((self.price.money()?, Tax::Unstated, None, None));
            }
            None => (self.price.money()?, &*self.tax),
        };
        let rate = |tax: &Amount| {
            tax.tax_rate
                .decimal()
                .filter(|r| (0.into()..=Decimal::ONE_HUNDRED).contains(r))
        };
        let size = |tax: &Amount| match tax.tax_amount.money() {
            Some(stated) => stated.amount_in(net.currency()),
            None => Some(
                (net.amount().checked_mul(rate(tax)?)? / Decimal::ONE_HUNDRED)
                    .round_dp_with_strategy(
                        net.amount().scale(),
                        RoundingStrategy::MidpointAwayFromZero,
                    ),
            ),
        };
        let added: Option<Decimal> = taxes.iter().map(size).sum();
        let only_rate = taxes.first().filter(|_| taxes.len() == 1).and_then(rate);
        Some((
            net,
            Tax::Excluded,
            only_rate,
            added.map(|added| net.with(net.amount() + added)),
        ))
    }

    fn unit(&self) -> Option<UpstreamText> {
        let Some(quantity) = self.unit_of_measure.first() else {
            return self.unit_of_measure.scalar.text();
        };
        match quantity
            .amount
            .decimal()
            .filter(|amount| *amount != Decimal::ONE)
        {
            Some(amount) => UpstreamText::new(&format!(
                "{amount} {}",
                quantity.units.get().unwrap_or("units")
            )),
            None => quantity.units.text(),
        }
    }

    fn charge(&self, default_period: Option<Span>, now: Time) -> Option<Price> {
        let words = self
            .recurring_charge_period
            .or(&self.recurring_charge_period_type)
            .get();
        let length = self
            .recurring_charge_period_length
            .count()
            .filter(|length| *length > 0);
        // "quarterly" with a length of 3 could mean three months or nine.
        let stated = words
            .and_then(|words| Span::read(length.unwrap_or(1), words))
            .filter(|span| length.is_none_or(|length| length == 1 || length == span.count));
        let charge = match self.price_type.get() {
            Some(_) => self.kind()??,
            None => stated.map(|_| Charge::Recurring)?,
        };
        let implied = match self.type_word().as_str() {
            "mrc" | "monthly" => Span::read(1, "month"),
            _ => default_period,
        };
        let per = if words.is_some() { stated } else { implied };
        let (price, tax, tax_rate, with_tax) = self.amount()?;
        let alterations = self
            .price_alteration
            .iter()
            .chain(self.product_price_alteration.iter());
        let mut read = Price {
            charge,
            price,
            per: per.filter(|_| charge == Charge::Recurring),
            unit: self.unit().filter(|_| charge == Charge::Usage),
            tax,
            tax_rate,
            with_tax,
            discounts: Vec::new(),
        };
        for alteration in alterations {
            alteration.lower(&mut read, now)?;
        }
        (price.amount() >= Decimal::ZERO).then_some(read)
    }
}
