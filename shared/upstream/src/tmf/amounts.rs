//! Sums of money and their tax, in exact decimals.

use crate::lenient::{Many, Reading, Text, Unreadable, has_twins};
use atf_domain::price::Tax;
use atf_domain::{Decimal, Money};
use rust_decimal::RoundingStrategy;
use serde::Deserialize;

/// Plain money (`unit`, `value`), a price that holds such amounts, or a tax.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Amount {
    unit: Text,
    units: Text,
    value: Text,
    tax_included_amount: Many<Amount>,
    pub duty_free_amount: Many<Amount>,
    tax_amount: Many<Amount>,
    tax_category: Text,
    tax_rate: Text,
    pub percentage: Text,
}

impl Many<Amount> {
    pub fn stated(&self) -> Reading<Money> {
        let Some(amount) = self.only()? else {
            return Ok(None);
        };
        let currency = amount.unit.or(&amount.units).get();
        amount
            .value
            .read(|value| Some(Money::new(value.decimal()?, currency?.parse().ok()?)))
    }

    /// For a caller to whom no amount is as bad as an unreadable one.
    pub fn money(&self) -> Option<Money> {
        self.stated().ok()?
    }
}

impl Amount {
    fn rate(&self) -> Reading<Decimal> {
        let possible = Decimal::ZERO..=Decimal::ONE_HUNDRED;
        self.tax_rate
            .read(|rate| rate.decimal().filter(|rate| possible.contains(rate)))
    }

    /// The size of this tax.
    fn on(&self, net: Money) -> Reading<Decimal> {
        let rate = self.rate()?;
        // A zero beside a rate is a field that the server does not use.
        let stated = self.tax_amount.stated()?;
        if let Some(stated) = stated.filter(|it| rate.is_none() || !it.amount().is_zero()) {
            let size = stated.amount_in(net.currency());
            return size
                .filter(|it| *it >= Decimal::ZERO)
                .map(Some)
                .ok_or(Unreadable);
        }
        Ok(rate.map(|rate| {
            (net.amount() * rate / Decimal::ONE_HUNDRED).round_dp_with_strategy(
                net.amount().scale(),
                RoundingStrategy::MidpointAwayFromZero,
            )
        }))
    }
}

/// An amount, and what is said of its tax.
pub(super) struct Taxed {
    pub money: Money,
    pub tax: Tax,
    pub rate: Option<Decimal>,
    /// Given when `money` excludes a tax whose size is known.
    pub with_tax: Option<Money>,
}

impl Taxed {
    /// From a price's `price` and `tax`.
    pub fn read(price: &Many<Amount>, taxes: &Many<Amount>) -> Reading<Self> {
        let Some(inner) = price.only()? else {
            return Ok(None);
        };
        let gross = inner.tax_included_amount.stated()?;
        let net = inner.duty_free_amount.stated()?;
        // Some servers fill the amount that they do not use with zero.
        let unused =
            |gross: &Money| gross.amount().is_zero() && net.is_some_and(|net| net != *gross);
        let plain = |money, tax, rate| Self {
            money,
            tax,
            rate,
            with_tax: None,
        };
        Ok(Some(match (gross.filter(|it| !unused(it)), net) {
            (Some(gross), _) => plain(gross, Tax::Included, inner.rate()?),
            (None, Some(net)) if !taxes.is_given() => Self::net(net, std::slice::from_ref(inner))?,
            (None, net) => match (net.or(price.stated()?), taxes.whole()?) {
                (None, _) => return Ok(None),
                (Some(money), []) => plain(money, Tax::Unstated, None),
                (Some(money), taxes) => Self::net(money, taxes)?,
            },
        }))
    }

    fn net(money: Money, taxes: &[Amount]) -> Result<Self, Unreadable> {
        if has_twins(taxes) {
            return Err(Unreadable);
        }
        let mut added = Some(Decimal::ZERO);
        for tax in taxes {
            added = added.zip(tax.on(money)?).map(|(sum, size)| sum + size);
        }
        Ok(Self {
            money,
            tax: Tax::Excluded,
            rate: match taxes {
                [only] => only.rate()?,
                _ => None,
            },
            with_tax: added.map(|added| money.with(money.amount() + added)),
        })
    }
}
