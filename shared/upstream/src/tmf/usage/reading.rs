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

impl Scope {
    /// That of one allowance in such a report.
    fn of(self, allowance: &Allowance) -> Self {
        if allowance.is_for_account {
            Self::Account
        } else {
            self
        }
    }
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
    pub counted: BTreeMap<Scope, Vec<Option<Quantity>>>,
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
            for scope in all.iter().map(|it| scope.of(it)).chain([scope]) {
                self.latest.entry(scope).or_insert(date);
            }
        }
        let is_past = |it: &Allowance| is_behind && it.until.is_some_and(|end| end <= clock::now());
        let is_over = scope != Scope::Product && !all.is_empty() && all.iter().all(is_past);
        let is_known = |it: &Allowance| self.names.contains(&(scope.of(it), it.name.clone()));
        all.retain(|it| !(is_past(it) || is_replaced && is_known(it)));
        self.keep(scope, all);
        !is_replaced && !is_over
    }

    pub fn keep(&mut self, scope: Scope, all: impl IntoIterator<Item = Allowance>) {
        for allowance in all {
            self.names
                .insert((scope.of(&allowance), allowance.name.clone()));
            self.usage.allowances.push(allowance);
        }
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
        // The account's figures take in its other lines.
        if self.counted.contains_key(&Scope::Product) {
            self.counted.remove(&Scope::Account);
        }
        if self.usage.outside.is_empty() {
            self.usage.outside = self.counted.into_values().flatten().collect();
        }
        self.usage
    }
}
