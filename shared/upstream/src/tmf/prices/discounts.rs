//! A price that lowers another: by how much, and for how long.

use super::RawPrice;
use atf_domain::price::{Charge, Discount, Price, Span, Tax};
use atf_domain::{Decimal, Money, Time};
use rust_decimal::RoundingStrategy;

impl RawPrice {
    /// Adds this discount to a price if it is current. `None` if it cannot be read, or is of a kind
    /// that `Discount` cannot tell truly, such as a surcharge or one that starts later.
    pub(super) fn lower(&self, price: &mut Price, now: Time) -> Option<()> {
        if self.is_current(now)? {
            let known = self.price_type.get().is_none() || self.kind().is_some();
            let at_once = self
                .application_offset
                .count()
                .is_none_or(|bills| bills == 0);
            price
                .discounts
                .push(self.discount(price).filter(|_| known && at_once)?);
        }
        Some(())
    }

    fn discount(&self, on: &Price) -> Option<Discount> {
        let periods = self.bills(on.per)?;
        let (percent, off) = match self.percent().map(|percent| percent.abs()) {
            Some(percent) if percent > Decimal::ONE_HUNDRED => return None,
            Some(percent) => (Some(percent), None),
            None => (None, Some(self.off(on)?)),
        };
        Some(Discount {
            percent,
            off,
            periods,
        })
    }

    /// For how many bills a discount lasts: `Some(None)` if it states no end.
    fn bills(&self, per: Option<Span>) -> Option<Option<u32>> {
        let (lasting, unit) = (
            &self.application_duration,
            self.unit_of_measure.scalar.get(),
        );
        let count = lasting.scalar.count();
        let span = match (lasting.first(), count, lasting.scalar.get()) {
            (Some(quantity), ..) => Some(quantity.span()?),
            (None, Some(count @ 1..), _) => match unit.and_then(|unit| Span::read(count, unit)) {
                None => return Some(Some(count)),
                span => span,
            },
            (None, None, Some(words)) => Some(Span::read(1, words)?),
            _ => self.product_offering_term.span(),
        };
        match span.zip(per) {
            _ if self.is_once() => Some(per.map(|_| 1)),
            Some((span, per)) => span.bills(per).map(Some),
            None => Some(None),
        }
    }

    fn is_once(&self) -> bool {
        self.kind() == Some(Some(Charge::OneOff)) || self.type_word() == "onetimediscount"
    }

    /// A discount's amount, with tax or without as the price that it lowers is.
    fn off(&self, on: &Price) -> Option<Money> {
        let (stated, tax, rate, with_tax) = self.amount()?;
        let factor = || Some(Decimal::ONE + rate.or(on.tax_rate)? / Decimal::ONE_HUNDRED);
        let rounded = |amount: Decimal| {
            let decimals = stated.currency().decimals();
            stated.with(
                amount.round_dp_with_strategy(decimals, RoundingStrategy::MidpointAwayFromZero),
            )
        };
        let off = match (tax, on.tax) {
            (Tax::Excluded, Tax::Included) => {
                with_tax.or_else(|| stated.amount().checked_mul(factor()?).map(rounded))?
            }
            (Tax::Included, Tax::Excluded) => {
                let net = self
                    .price
                    .first()?
                    .duty_free_amount
                    .money()
                    .filter(|net| !net.amount().is_zero());
                net.or_else(|| stated.amount().checked_div(factor()?).map(rounded))?
            }
            _ => stated,
        };
        Some(off.with(off.amount_in(on.price.currency())?.abs()))
    }

    /// For a discount that stands beside the prices: whether it is on the recurring one.
    pub(super) fn recurs(&self) -> bool {
        let period = self
            .recurring_charge_period
            .or(&self.recurring_charge_period_type);
        let lasts = self.bills(Span::read(1, "month")) != Some(None) && !self.is_once();
        period.get().is_some() || self.type_word().starts_with("recurring") || lasts
    }
}
