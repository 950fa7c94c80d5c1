//! One allowance and its counters. A counter's user is never read: on a shared bucket it is
//! somebody else.

use crate::lenient::{Many, Period, Ref, Text};
use crate::party::Party;
use atf_domain::states::BucketStatus;
use atf_domain::{Decimal, Id, UpstreamText, dates::Stamp, text::fold};
use serde::Deserialize;
use std::collections::BTreeMap;

/// In the billing system's own units.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantity {
    pub amount: Decimal,
    pub unit: Option<UpstreamText>,
}

/// What is `None` is not known. Nothing says that an allowance is unlimited but `words`.
#[derive(Clone, Debug, Default)]
pub struct Allowance {
    pub name: Option<UpstreamText>,
    pub used: Option<Quantity>,
    pub remaining: Option<Quantity>,
    /// What the system says in place of a remainder.
    pub words: Option<UpstreamText>,
    pub until: Option<Stamp>,
    pub status: Option<BucketStatus>,
    pub is_shared: bool,
    /// It names no product, and is the customer's.
    pub is_for_account: bool,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct RawQuantity {
    amount: Text,
    units: Text,
}

impl Many<RawQuantity> {
    /// The schema's default amount of 1 is not applied. Some servers send a bare number.
    fn read(&self) -> Option<Quantity> {
        let (amount, unit) = match self.only() {
            Ok(only) => (&only?.amount, only?.units.text()),
            Err(_) if self.is_empty() => (&self.scalar, None),
            Err(_) => return None,
        };
        Some(Quantity {
            amount: amount.decimal()?,
            unit,
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Counter {
    counter_type: Text,
    level: Text,
    value: Many<RawQuantity>,
    value_name: Text,
}

impl Counter {
    fn is(&self, kind: &str) -> bool {
        self.counter_type.word().as_deref() == Some(kind)
    }

    fn is_global(&self) -> bool {
        self.level.word().is_none_or(|level| level == "global")
    }
}

/// The one figure for everybody. Details by user or device count the same usage again, so they are
/// added up only where there is no such figure, and where they are of one level and one unit.
fn total<'a>(counters: impl Iterator<Item = &'a Counter>) -> Option<Quantity> {
    let (global, details): (Vec<_>, Vec<_>) = counters.partition(|it| it.is_global());
    if let [first, others @ ..] = &global[..] {
        return first
            .value
            .read()
            .filter(|_| others.iter().all(|it| it.value == first.value));
    }
    let (first, mut sum) = (details.first()?, Decimal::ZERO);
    let unit = first.value.read()?.unit;
    let folded = |unit: &Option<UpstreamText>| unit.as_ref().map(|it| fold(it.as_str()));
    for counter in &details {
        let part = counter
            .value
            .read()
            .filter(|it| folded(&it.unit) == folded(&unit));
        sum += part
            .filter(|_| counter.level.word() == first.level.word())?
            .amount;
    }
    Some(Quantity {
        amount: sum.normalize(),
        unit,
    })
}

/// One entry for each unit in which something is counted outside the allowances.
fn outside<'a>(counters: impl Iterator<Item = &'a Counter>) -> Vec<Option<Quantity>> {
    let mut by_unit: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for counter in counters {
        let unit = counter.value.read().and_then(|it| it.unit);
        by_unit.entry(unit).or_default().push(counter);
    }
    by_unit
        .into_values()
        .map(|all| total(all.into_iter()))
        .collect()
}

/// A product or a phone number, with what is counted for it outside any bucket.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Subject {
    id: Text,
    consumption_summary: Many<Counter>,
    out_of_bucket_counter: Many<Counter>,
}

impl Subject {
    pub fn is(&self, id: &Id) -> bool {
        self.id.get() == Some(id.as_str())
    }

    pub fn outside(&self) -> Vec<Option<Quantity>> {
        let summaries = self
            .consumption_summary
            .iter()
            .filter(|it| it.is("outofbucket"));
        outside(summaries.chain(self.out_of_bucket_counter.iter()))
    }

    /// Such as unlimited calls, which have words and no figure.
    pub fn stated(&self) -> impl Iterator<Item = Allowance> {
        let counters = self.consumption_summary.iter();
        let in_words = counters.filter(|it| it.is_global() && !it.value.is_given());
        in_words
            .filter(|it| !it.is("outofbucket"))
            .filter_map(|counter| {
                Some(Allowance {
                    name: counter.counter_type.text(),
                    words: Some(counter.value_name.text()?),
                    ..Allowance::default()
                })
            })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct RawBucket {
    id: Text,
    name: Text,
    usage_type: Text,
    status: Text,
    is_shared: Text,
    remaining_value: Many<RawQuantity>,
    remaining_value_name: Text,
    valid_for: Many<Period>,
    /// The earlier v4 has the three fields above in here.
    bucket_balance: Many<RawBucket>,
    bucket_counter: Many<Counter>,
    pub product: Many<Subject>,
    pub party_account: Many<Ref>,
    pub related_party: Many<Party>,
}

impl RawBucket {
    pub fn id(&self) -> Option<&str> {
        self.id.get()
    }

    pub fn allowance(&self, is_for_account: bool, states: &BTreeMap<String, String>) -> Allowance {
        let balance = match &self.bucket_balance[..] {
            [only] => only,
            _ => self,
        };
        let counters = |kind| self.bucket_counter.iter().filter(move |it| it.is(kind));
        // One user's remainder is a cap of theirs, and says nothing of the bucket's.
        let counted = || total(counters("remaining").filter(|it| it.is_global()));
        let remaining = balance.remaining_value.read().or_else(counted);
        Allowance {
            name: self.name.or(&self.usage_type).text(),
            used: total(counters("used")),
            words: balance
                .remaining_value_name
                .text()
                .filter(|_| remaining.is_none()),
            remaining,
            until: (balance.valid_for.only().ok().flatten())
                .and_then(|it| it.end_date_time.stamp()),
            status: self.status.is_given().then(|| self.status.term(states)),
            is_shared: self.is_shared.flag() == Some(true),
            is_for_account,
        }
    }

    pub fn outside(&self) -> Vec<Option<Quantity>> {
        outside(self.bucket_counter.iter().filter(|it| it.is("outofbucket")))
    }
}
