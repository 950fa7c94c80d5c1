//! How a purchase changes the customer's regular bill, once discounts are applied.

use super::{Line, Purchase, distinct};
use crate::price::{Charge, Price, Span, Tax};
use crate::{Decimal, Money};
use std::collections::BTreeSet;

const UNKNOWN: &str = "How the regular bill changes is not known";

impl Purchase {
    /// In sentences, one for each billing period.
    pub fn bill_change(&self) -> Vec<String> {
        let ending = || self.lines.iter().filter(|line| line.ends_prices());
        let unpriced =
            |line: &&Line| line.partly_priced || line.product.iter().any(|it| it.prices.is_empty());
        if let Some(product) = ending().find(unpriced).and_then(|it| it.product.as_ref()) {
            let name = product.label();
            return vec![format!(
                "{UNKNOWN}: the present price of {name} is not known."
            )];
        }
        let recurs = |price: &&Price| price.charge == Charge::Recurring;
        let old = ending().flat_map(|line| &line.product);
        let old: Vec<_> = old.flat_map(|it| &it.prices).filter(recurs).collect();
        let new: Vec<_> = self.new_prices().filter(|(it, _)| recurs(it)).collect();

        let all = || old.iter().copied().chain(new.iter().map(|(it, _)| *it));
        let bases = all().map(|it| (it.price.currency(), it.payable().1));
        if distinct(bases).len() > 1 || all().any(|price| price.per.is_none()) {
            return vec![format!("{UNKNOWN}: the prices are not stated alike.")];
        }
        let mut sentences = Vec::new();
        for per in distinct(all().filter_map(|price| price.per)) {
            sentences.extend(change(per, &old, &new));
        }
        let mut discounts = old.iter().flat_map(|price| &price.discounts);
        if discounts.any(|it| it.periods.is_some()) {
            sentences.push("That leaves out any present discount that is to end.".into());
        }
        sentences
    }
}

/// The sentence for the prices of one billing period, which share their currency and tax.
fn change(per: Span, old: &[&Price], new: &[(&Price, u32)]) -> Option<String> {
    let old = || old.iter().copied().filter(|it| it.per == Some(per));
    let new = || new.iter().filter(|(it, _)| it.per == Some(per));
    let (sample, tax) = old().chain(new().map(|(it, _)| *it)).next()?.payable();
    let before: Decimal = old().map(|price| price.discounted(u32::MAX)).sum();
    let difference = |bill| {
        let each = new().map(|(price, count)| price.discounted(bill) * Decimal::from(*count));
        movement(sample.with(each.sum::<Decimal>() - before))
    };
    let discounts = new().flat_map(|(price, _)| &price.discounts);
    let ends: BTreeSet<u32> = discounts.filter_map(|it| it.periods).collect();
    let mut phases = Vec::new();
    for end in &ends {
        phases.push(match (phases.is_empty(), end) {
            (true, 1) => format!("{} on the first bill", difference(1)),
            (true, _) => format!("{} for the first {end} bills", difference(*end)),
            (false, _) => format!("{} up to bill {end}", difference(*end)),
        });
    }
    let lasting = difference(u32::MAX);
    phases.push(match ends.is_empty() {
        true => lasting,
        false => format!("and after that {lasting}, compared with today"),
    });
    let bill = match Span::read(1, "month") == Some(per) {
        true => "The monthly bill".to_owned(),
        false => format!("The bill for each {per}"),
    };
    let basis = if tax == Tax::Excluded {
        ", before tax"
    } else {
        ""
    };
    Some(format!("{bill} {}{basis}.", phases.join(", ")))
}

fn movement(by: Money) -> String {
    let size = by.with(by.amount().abs());
    match by.amount().cmp(&Decimal::ZERO) {
        std::cmp::Ordering::Greater => format!("rises by {size}"),
        std::cmp::Ordering::Less => format!("falls by {size}"),
        std::cmp::Ordering::Equal => "stays the same".into(),
    }
}
