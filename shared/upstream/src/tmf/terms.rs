//! Lengths of time: billing periods, and the minimum terms of offers and products.

use crate::lenient::{Many, Period, Reading, Text, Unreadable};
use atf_domain::price::Span;
use atf_domain::{Decimal, Time, dates::Stamp};
use serde::Deserialize;

/// Folded words that say that there is no minimum term.
const NO_TERM: [&str; 7] = [
    "monthtomonth",
    "notapplicable",
    "none",
    "noterm",
    "nocommitment",
    "nocontract",
    "nominimumterm",
];

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct Quantity {
    amount: Text,
    value: Text,
    units: Text,
    unit: Text,
}

impl Quantity {
    fn amount(&self) -> &Text {
        self.amount.or(&self.value)
    }
}

impl Many<Quantity> {
    /// How many, if that is said, and of what. Words alone name a unit.
    pub fn measure(&self) -> Reading<(Option<Decimal>, &str)> {
        let (amount, units) = match self.scalar.get() {
            Some(_) if self.is_empty() => (None, &self.scalar),
            _ => match self.only()? {
                Some(one) => (one.amount().read(Text::decimal)?, one.units.or(&one.unit)),
                None => return Ok(None),
            },
        };
        match (units.read(Text::word)?.and(units.get()), amount) {
            (Some(units), _) => Ok(Some((amount, units))),
            (None, Some(_)) => Err(Unreadable),
            (None, None) => Ok(None),
        }
    }

    /// `{"amount": 24, "units": "month"}` or `"24 months"`.
    pub fn span(&self) -> Reading<Span> {
        if self.measure()?.is_none() {
            return Ok(None);
        }
        let span = match self.first() {
            Some(one) => one.amount().count().zip(one.units.or(&one.unit).get()),
            None => self.scalar.get().map(|words| (1, words)),
        };
        let span = span.and_then(|(count, words)| Span::read(count, words));
        span.map(Some).ok_or(Unreadable)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Term {
    name: Text,
    duration: Many<Quantity>,
    valid_for: Many<Period>,
}

pub(super) fn says_no_term(words: &Text) -> bool {
    words.word().is_some_and(|word| NO_TERM.contains(&&*word))
}

impl Term {
    /// `None` if it says that it binds nobody.
    fn length(&self) -> Reading<Span> {
        let measure = self.duration.measure()?;
        if says_no_term(self.duration.scalar.or(&self.name)) && self.duration.is_empty()
            || measure.is_some_and(|(amount, _)| amount == Some(Decimal::ZERO))
        {
            return Ok(None);
        }
        let span = match self.duration.is_empty() {
            // Without a duration, the name may be one: "24 months", but not "Monthly plan".
            true => (self.duration.scalar.or(&self.name).get())
                .filter(|it| self.duration.is_given() || it.contains(|c: char| c.is_ascii_digit()))
                .and_then(Span::of_term),
            false => self.duration.span()?,
        };
        span.map(Some).ok_or(Unreadable)
    }

    fn end(&self) -> Reading<Stamp> {
        let period = self.valid_for.only()?;
        period.map_or(Ok(None), |it| it.end_date_time.read(Text::stamp))
    }
}

/// The different minimum terms that are on offer. `None` stands for going without one.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Terms {
    pub lengths: Vec<Option<Span>>,
    /// These are all out of date, and no other has taken their place.
    pub lapsed: bool,
}

impl Terms {
    pub fn has(&self, length: Option<Span>) -> bool {
        self.lengths.iter().any(|known| is_same(*known, length))
    }

    pub fn add(&mut self, other: Self) {
        self.lapsed |= other.lapsed;
        for length in other.lengths {
            if !self.has(length) {
                self.lengths.push(length);
            }
        }
    }

    /// The term, unless there is none or there is a choice.
    pub fn only(&self) -> Option<Span> {
        match self.lengths[..] {
            [only] => only,
            _ => None,
        }
    }
}

pub(super) fn is_same(left: Option<Span>, right: Option<Span>) -> bool {
    left == right || left.zip(right).is_some_and(|(a, b)| a.is_as_long_as(b))
}

/// What a product's terms say.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Contract {
    pub length: Option<Span>,
    pub ends: Option<Stamp>,
    /// A term is running, or is not known to be over.
    pub binds: bool,
    /// One of them does not say when it ends.
    pub is_open_ended: bool,
}

impl Many<Term> {
    /// The terms as objects, or the whole field in words.
    fn listed(&self) -> Result<Vec<Term>, Unreadable> {
        match self.scalar.get() {
            Some(_) if self.is_empty() => Ok(vec![Term {
                duration: self.scalar.clone().into(),
                ..Term::default()
            }]),
            _ => self.whole().map(Vec::from),
        }
    }

    pub fn offered(&self, now: Time) -> Result<Terms, Unreadable> {
        let [mut current, mut lapsed] = [(); 2].map(|()| Terms::default());
        for term in self.listed()? {
            let holds = term.valid_for.holds(now)?;
            let terms = if holds { &mut current } else { &mut lapsed };
            terms.add(Terms {
                lengths: vec![term.length()?],
                lapsed: !holds,
            });
        }
        Ok(match current.lengths.is_empty() {
            true => lapsed,
            false => current,
        })
    }

    pub fn contract(&self, now: Time) -> Result<Contract, Unreadable> {
        let mut contract = Contract::default();
        for term in self.listed()? {
            let end = term.end()?;
            // A term with an end need not say how long it is.
            let length = term.length().or(end.map(|_| None).ok_or(Unreadable))?;
            contract.length = contract.length.or(length);
            contract.ends = contract.ends.max(end);
            contract.is_open_ended |= end.is_none() && length.is_some();
            contract.binds |= end.map_or(length.is_some(), |end| now < end);
        }
        Ok(contract)
    }
}
