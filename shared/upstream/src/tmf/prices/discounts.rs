//! A price that lowers another: by how much, and for how long.

use super::{ON_TOP, Obstacle, RawPrice, among};
use crate::lenient::{Text, Unreadable};
use crate::tmf::amounts::Taxed;
use atf_domain::price::{Charge, Discount, Price, Span, Tax};
use atf_domain::{Decimal, Money, Time, text::fold};
use rust_decimal::RoundingStrategy;

/// Folded units in which a discount's length is a number of bills.
const BILLS: &str = "bill billingcycle billingperiod cycle period";

impl RawPrice {
    /// What this takes off a price. A surcharge, or a discount that starts later, is an obstacle:
    /// `Discount` cannot tell it truly.
    pub(super) fn discount(&self, on: &Price, now: Time) -> Result<Discount, Obstacle> {
        let starts_later = self.application_offset.read(Text::count)? > Some(0);
        let other_period = self
            .period()?
            .is_some_and(|own| on.per.is_none_or(|per| !own.is_as_long_as(per)));
        let nested = !self.alterations()?.is_empty() || self.bundled_pop_relationship.is_given();
        // As an alteration, a fee or a rental is a surcharge.
        let adds = among(ON_TOP, &self.type_word()) && !self.is_discount()
            || matches!(self.charged_as(), Ok(Some(Charge::Penalty)));
        if self.kind().is_err() || adds || starts_later || other_period || nested {
            return Err(Obstacle::Alteration);
        }
        let amount = self.amount()?;
        let (percent, off) = match (self.percent()?.map(|percent| percent.abs()), amount) {
            (None, amount) => (None, self.off(amount.ok_or(Unreadable)?, on)),
            (Some(_), Some(amount)) if !amount.money.amount().is_zero() => (None, None),
            (percent, _) => (percent.filter(|it| *it <= Decimal::ONE_HUNDRED), None),
        };
        if percent.is_none() && off.is_none() {
            return Err(Obstacle::Alteration);
        }
        Ok(Discount {
            percent,
            off,
            periods: self.bills(on, now)?,
        })
    }

    /// For how many bills it lasts. `None` if it states no end.
    fn bills(&self, on: &Price, now: Time) -> Result<Option<u32>, Obstacle> {
        let lasting = &self.application_duration;
        let terms = self.product_offering_term.offered(now)?;
        let span = match lasting.scalar.count().filter(|_| lasting.is_empty()) {
            Some(count @ 1..) => match self.unit_of_measure.measure()? {
                Some((_, unit)) if !among(BILLS, fold(unit).trim_end_matches('s')) => {
                    Some(Span::read(count, unit).ok_or(Obstacle::Alteration)?)
                }
                _ if terms.lengths.is_empty() => return Ok(Some(count)),
                _ => return Err(Obstacle::Alteration),
            },
            Some(0) => None,
            None => lasting.span()?,
        };
        // Beside a length of its own, a term is a commitment that comes with the discount.
        let states_both = lasting.is_given() && !terms.lengths.is_empty() && span != terms.only();
        match span.or(terms.only()) {
            _ if states_both => Err(Obstacle::Alteration),
            _ if on.charge == Charge::OneOff => Ok(None),
            _ if self.is_once() => Ok(Some(1)),
            Some(span) => {
                let bills = on.per.and_then(|per| span.bills(per));
                bills.map(Some).ok_or(Obstacle::Alteration)
            }
            None if terms.lengths.len() > 1 => Err(Obstacle::Alteration),
            None => Ok(None),
        }
    }

    fn is_once(&self) -> bool {
        self.charged_as() == Ok(Some(Charge::OneOff)) || self.type_word() == "onetimediscount"
    }

    /// A discount's amount, with tax or without as the price that it lowers is.
    fn off(&self, stated: Taxed, on: &Price) -> Option<Money> {
        let Taxed {
            money,
            tax,
            rate,
            with_tax,
        } = stated;
        let factor = || Some(Decimal::ONE + rate.or(on.tax_rate)? / Decimal::ONE_HUNDRED);
        let rounded = |amount: Decimal| {
            let decimals = money.currency().decimals();
            money.with(
                amount.round_dp_with_strategy(decimals, RoundingStrategy::MidpointAwayFromZero),
            )
        };
        let off = match (tax, on.tax) {
            (Tax::Excluded, Tax::Included) => {
                with_tax.or_else(|| money.amount().checked_mul(factor()?).map(rounded))?
            }
            (Tax::Included, Tax::Excluded) => {
                let net = self.price.first()?.duty_free_amount.money();
                net.filter(|net| !net.amount().is_zero())
                    .or_else(|| money.amount().checked_div(factor()?).map(rounded))?
            }
            _ => money,
        };
        Some(off.with(off.amount_in(on.price.currency())?.abs()))
    }

    /// For a discount that stands beside the prices: whether it is on a recurring one.
    pub(super) fn recurs(&self) -> Result<bool, Unreadable> {
        let lasts = self.application_duration.is_given() || self.product_offering_term.is_given();
        Ok(self.period()?.is_some()
            || self.type_word().starts_with("recurring")
            || self.charged_as() == Ok(Some(Charge::Recurring))
            || lasts && !self.is_once())
    }
}
