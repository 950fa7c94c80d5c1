//! What a purchase costs, and what an approver's limit must cover.

use super::{Action, Line, Move, Purchase, TermAfterMove, distinct};
use crate::exposure::Exposure;
use crate::price::{self, Charge, Price, Span, Tax};
use crate::{Currency, Decimal, Money};
use std::collections::BTreeMap;

impl Line {
    pub fn exit_charge(&self) -> Option<&Price> {
        self.exit.as_ref()?.charge.as_ref()
    }

    /// Whether giving up its product may cost something that no system has stated.
    fn may_cost_to_leave(&self) -> bool {
        let has_term = self.product.as_ref().is_some_and(|it| it.term.is_some());
        (self.action == Action::Remove || self.bound.unwrap_or(has_term))
            && self.ends_prices()
            && self.exit_charge().is_none()
    }
}

impl Purchase {
    /// Every new price, with how many times it is due.
    pub(super) fn new_prices(&self) -> impl Iterator<Item = (&Price, u32)> {
        let lines = self.lines.iter();
        lines.flat_map(|line| line.prices().iter().map(|price| (price, line.quantity)))
    }

    /// What the new offers cost, before discounts.
    pub fn totals(&self) -> Vec<Price> {
        price::totals(self.new_prices())
    }

    /// What the new offers cost in a month, before discounts, in whatever currency they have. `None`
    /// if a recurring price has no period.
    pub fn monthly(&self) -> Option<Decimal> {
        let recurring = self
            .new_prices()
            .filter(|(it, _)| it.charge == Charge::Recurring);
        let each = recurring.map(|(price, quantity)| {
            let amount = price.payable().0.amount().saturating_mul(quantity.into());
            amount.checked_div(price.per?.months())
        });
        each.sum()
    }

    /// What they cost once.
    pub fn one_off(&self) -> Decimal {
        let totals = self
            .totals()
            .into_iter()
            .filter(|it| it.charge == Charge::OneOff);
        totals.map(|it| it.price.amount()).sum()
    }

    /// In months, the longest minimum term that it begins. `None` if a move may begin any.
    pub fn longest_term(&self) -> Option<Decimal> {
        let begun = |line: &Line| match line.moving.as_ref().map(|it| it.term) {
            Some(TermAfterMove::Unknown) => None,
            Some(TermAfterMove::Restarts(length)) => length.map(Span::months),
            Some(TermAfterMove::Continues(_)) => Some(Decimal::ZERO),
            None => {
                let term = line
                    .offer
                    .as_ref()
                    .filter(|_| !line.keeps_offer)
                    .and_then(|it| it.term);
                Some(term.map_or(Decimal::ZERO, Span::months))
            }
        };
        self.lines.iter().try_fold(Decimal::ZERO, |longest, line| {
            Some(longest.max(begun(line)?))
        })
    }

    /// The different prices for usage, which are in no total.
    pub fn usage(&self) -> Vec<Price> {
        self.rates(Charge::Usage)
    }

    pub(super) fn rates(&self, charge: Charge) -> Vec<Price> {
        let prices = self.new_prices().map(|(price, _)| price.without_id());
        distinct(prices.filter(|price| price.charge == charge))
    }

    pub fn exposure(&self) -> Exposure {
        let new = self.new_prices().map(|(price, _)| price);
        let exits = self.lines.iter().filter_map(Line::exit_charge);
        let mut due = new.filter(|it| it.charge.is_fixed()).chain(exits);
        let reasons = [
            (
                self.lines.iter().any(Line::may_cost_to_leave),
                "Any charge for ending a product is not known.",
            ),
            (
                self.lines.iter().any(|line| line.action == Action::Move),
                "Any charge for moving is not known.",
            ),
            (
                !self.usage().is_empty(),
                "Usage charges have no upper bound.",
            ),
            (
                due.any(|price| price.payable().1 == Tax::Excluded),
                "Tax is added at a rate that is not known.",
            ),
        ];
        Exposure {
            known: self.commitment(),
            currencies: (self.given_up().flat_map(|product| &product.prices))
                .map(|price| price.price.currency())
                .collect(),
            unknown: reasons
                .into_iter()
                .find_map(|(holds, why)| holds.then_some(why)),
        }
    }

    /// A part is kept for as long as its bundle is.
    fn term_of(&self, line: &Line) -> Option<Span> {
        let bundles = std::iter::successors(Some(line), |it| self.lines.get(it.part_of?));
        let terms = (bundles.take(self.lines.len())).filter_map(|it| it.offer.as_ref()?.term);
        // New prices for the same offer run to the end of its present term, at most all of it.
        let present = line.product.as_ref().filter(|_| line.keeps_offer);
        terms
            .chain(present.and_then(|it| it.term))
            .max_by_key(|term| term.days())
    }

    /// One-off charges, recurring ones for every bill of the minimum term, and exit charges. Usage
    /// counts as nothing, in its currency.
    fn commitment(&self) -> Vec<Money> {
        let mut sums: BTreeMap<Currency, Decimal> = BTreeMap::new();
        let mut add = |price: &Price, times: u64| {
            let (each, _) = price.payable();
            let sum = sums.entry(each.currency()).or_default();
            *sum = sum.saturating_add(each.amount().saturating_mul(times.into()));
        };
        for line in &self.lines {
            for price in line.prices() {
                let bills = match self.term_of(line).zip(price.per) {
                    _ if !price.charge.is_fixed() => 0,
                    Some((term, per)) => term.days().div_ceil(per.days()),
                    None => 1,
                };
                add(price, bills.saturating_mul(line.quantity.into()));
            }
            // A term that starts anew commits the customer to the product's present prices.
            let anew = line.moving.as_ref().and_then(Move::new_term);
            for price in line.product.iter().flat_map(|product| &product.prices) {
                if let Some((term, per)) = anew.zip(price.per) {
                    add(price, term.days().div_ceil(per.days()));
                }
            }
            line.exit_charge().into_iter().for_each(|it| add(it, 1));
        }
        sums.into_iter()
            .map(|(currency, sum)| Money::new(sum, currency))
            .collect()
    }
}
