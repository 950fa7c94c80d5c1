//! Which lines of two bills are the same charge: those of one product and one name.

use super::charges::{Amount, Charge, Charges, sum};
use atf_domain::states::LineKind;
use atf_domain::{Id, text::fold};
use chrono::Month;
use std::collections::BTreeMap;

/// One charge's lines on this bill and on the one before. Either may have none.
#[derive(Default)]
pub(super) struct Pair<'a> {
    pub now: Vec<&'a Charge>,
    pub before: Vec<&'a Charge>,
}

pub(super) fn total(lines: &[&Charge]) -> Option<Amount> {
    sum(lines.iter().map(|it| it.amount))
}

impl Charge {
    /// Its name is without the month or the numbers that change from bill to bill.
    pub(super) fn key(&self) -> (Option<&Id>, String) {
        let name = self.name.as_ref().map_or("", |it| it.as_str());
        let words = name.split(|c: char| !c.is_alphabetic());
        let lasting = words
            .filter(|word| word.parse::<Month>().is_err())
            .map(fold);
        (self.product.as_ref().map(|it| &it.id), lasting.collect())
    }
}

pub(super) fn pairs<'a>(
    now: &'a Charges,
    before: &'a Charges,
    kinds: &[LineKind],
) -> Vec<Pair<'a>> {
    let mut by_name: BTreeMap<_, Pair> = BTreeMap::new();
    let of_kinds =
        |charges: &'a Charges| charges.lines.iter().filter(|it| kinds.contains(&it.kind));
    of_kinds(now).for_each(|it| by_name.entry(it.key()).or_default().now.push(it));
    of_kinds(before).for_each(|it| by_name.entry(it.key()).or_default().before.push(it));

    // What is left over on both bills was renamed, if it is one product's or costs the same.
    let (mut pairs, mut renamed) = (Vec::new(), BTreeMap::<_, Pair>::new());
    for ((product, name), pair) in by_name {
        if !pair.now.is_empty() && !pair.before.is_empty() {
            pairs.push(pair);
            continue;
        }
        let cost = total(&pair.now)
            .or(total(&pair.before))
            .map_or(name, |it| it.to_string());
        let rest = renamed.entry(product.ok_or(cost)).or_default();
        rest.now.extend(pair.now);
        rest.before.extend(pair.before);
    }
    pairs.extend(renamed.into_values());
    pairs
}
