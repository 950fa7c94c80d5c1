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
    let of_kinds = |charges: &'a Charges| {
        charges
            .lines
            .iter()
            .filter(|it| kinds.contains(&it.kind))
            .collect()
    };
    let mut rest = Pair {
        now: of_kinds(now),
        before: of_kinds(before),
    };
    let mut pairs = rest.take_matched(|it| (it.key().0, it.name.as_ref()));
    pairs.extend(rest.take_matched(Charge::key));
    // What is left on both bills was renamed, if it is one product's or costs the same.
    let cost = |it: &Charge| it.amount.map_or(it.key().1, |amount| amount.to_string());
    pairs.extend(rest.take_matched(|it| (it.kind, it.key().0.ok_or_else(|| cost(it)))));
    pairs.extend(rest.grouped(Charge::key));
    pairs
}

impl<'a> Pair<'a> {
    fn grouped<K: Ord>(self, key: impl Fn(&'a Charge) -> K) -> impl Iterator<Item = Self> {
        let mut groups: BTreeMap<K, Self> = BTreeMap::new();
        self.now
            .into_iter()
            .for_each(|it| groups.entry(key(it)).or_default().now.push(it));
        self.before
            .into_iter()
            .for_each(|it| groups.entry(key(it)).or_default().before.push(it));
        groups.into_values()
    }

    /// Takes out the lines whose key is on both bills.
    fn take_matched<K: Ord>(&mut self, key: impl Fn(&'a Charge) -> K) -> Vec<Self> {
        let groups = std::mem::take(self).grouped(key);
        let (matched, left): (Vec<_>, Vec<_>) =
            groups.partition(|it| !it.now.is_empty() && !it.before.is_empty());
        for pair in left {
            self.now.extend(pair.now);
            self.before.extend(pair.before);
        }
        matched
    }
}
