//! Several reports as one answer, in which nothing is out of date or counted twice.

use super::{Allowance, Quantity, Usage};
use atf_domain::{Time, UpstreamText};
use atf_platform::clock;
use std::collections::{BTreeMap, BTreeSet};

/// What a report is about. It replaces only earlier reports about the same.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Scope {
    Product,
    Account,
    /// One with which the product shares a bucket.
    AnotherProduct,
}

/// What the reports so far have given. They are read newest first.
#[derive(Default)]
pub(super) struct Reading {
    pub usage: Usage,
    pub buckets: BTreeSet<String>,
    names: BTreeSet<(Scope, Option<UpstreamText>)>,
    latest: BTreeMap<Scope, Time>,
    /// The date of the product's own figures in `usage.outside`.
    totalled: Option<Time>,
    /// What the buckets count outside themselves, which those figures cover.
    pub counted: Vec<Option<Quantity>>,
}

impl Reading {
    /// Adds those that no later report has replaced, and says whether their report is current.
    pub fn add_allowances(
        &mut self,
        scope: Scope,
        date: Option<Time>,
        mut all: Vec<Allowance>,
    ) -> bool {
        let is_later = |latest: &Time| date.is_some_and(|its| its < *latest);
        let is_behind = self.latest.values().any(is_later);
        let is_replaced = self.latest.get(&scope).is_some_and(is_later);
        if let Some(date) = date {
            self.latest.entry(scope).or_insert(date);
        }
        let is_past = |it: &Allowance| is_behind && it.until.is_some_and(|end| end <= clock::now());
        let is_over = !all.is_empty() && all.iter().all(is_past);
        let key = |it: &Allowance| (scope, it.name.clone());
        all.retain(|it| !(is_past(it) || is_replaced && self.names.contains(&key(it))));
        self.names.extend(all.iter().map(key));
        self.usage.allowances.extend(all);
        !is_replaced && !is_over
    }

    /// The same figure may be in several reports.
    pub fn add_total(&mut self, date: Option<Time>, total: Vec<Option<Quantity>>) {
        let is_older = date
            .zip(self.totalled)
            .is_some_and(|(its, latest)| its < latest);
        if !is_older && !total.iter().all(|it| self.usage.outside.contains(it)) {
            self.usage.outside.extend(total);
            self.totalled = self.totalled.or(date);
        }
    }

    pub fn finish(mut self) -> Usage {
        if self.usage.outside.is_empty() {
            self.usage.outside = self.counted;
        }
        self.usage
    }
}
