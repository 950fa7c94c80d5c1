//! An offer's prices, sorted into the plans and terms among which a customer chooses.

use super::entry::Entry;
use super::in_force::InForce;
use super::list::distinct;
use super::of_offer::all_equal;
use super::{Obstacle, Outlets, RawPrice, Reader};
use crate::lenient::{Many, Text, Unreadable};
use crate::tmf::characteristics::{Characteristic, loosely};
use crate::tmf::obstacle::require;
use crate::tmf::terms::Terms;
use atf_domain::price::{Charge, Span};
use atf_domain::{Decimal, UpstreamText};

pub(in crate::tmf) struct Tariff<'a> {
    pub(super) reader: Reader<'a>,
    pub(super) outlets: Outlets<'a>,
    /// The offer's own.
    pub(super) terms: Terms,
    pub(super) is_bundle: bool,
    /// Its prices hold only if they cover every value of a characteristic.
    pub lacks_base: bool,
    /// At least one. An offer without plans has one without a name.
    pub plans: Vec<Plan<'a>>,
}

/// Prices that are due together: a bundle of prices, or those for one billing period.
pub(in crate::tmf) struct Plan<'a> {
    pub name: Option<UpstreamText>,
    /// The catalog's bundle of prices.
    pub(super) id: Option<&'a Text>,
    pub(super) period: Option<Span>,
    /// One plan that cannot be read leaves the others on sale.
    pub(super) entries: Result<Vec<Entry<'a>>, Obstacle>,
}

impl Plan<'_> {
    pub fn is_called(&self, words: &str) -> bool {
        let names = [
            self.name.as_ref().map(UpstreamText::as_str),
            self.id.and_then(Text::get),
        ];
        let is_named = |name: &str| {
            [words, &format!("{words} plan")]
                .map(loosely)
                .contains(&loosely(name))
        };
        let periods = self.period.zip(Span::read(1, words));
        names.into_iter().flatten().any(is_named)
            || periods.is_some_and(|(own, named)| own.is_as_long_as(named))
    }
}

fn is_main_recurring(entry: &&Entry) -> bool {
    entry.main_charge() == Some(Charge::Recurring)
}

impl<'a> Tariff<'a> {
    pub fn read(
        listed: &'a Many<RawPrice>,
        (terms, is_bundle): (Terms, bool),
        outlets: Outlets<'a>,
        reader: Reader<'a>,
    ) -> Result<Self, Obstacle> {
        let mut tariff = Self {
            reader,
            outlets,
            terms,
            is_bundle,
            lacks_base: false,
            plans: Vec::new(),
        };
        let (mut loose, mut plans) = (InForce::default(), Vec::new());
        for price in listed.whole()? {
            let head = match price.is_reference() {
                true => reader.find(&price.id).ok_or(Unreadable)?,
                false => price,
            };
            let is_here = Entry::new(head).open_limits(outlets, reader).is_some();
            if !head.bundled_pop_relationship.is_given() {
                tariff.gather(price, &mut loose)?;
            } else if !(price.is_current(reader)? && head.is_current(reader)?) {
                loose.has_lapsed_plan = true;
            } else if is_here && !plans.iter().any(|(_, known)| *known == head) {
                plans.push((price, head));
            }
        }
        distinct(plans.iter().map(|(_, head)| *head))?;
        if plans.is_empty() {
            tariff.lacks_base = loose.lacks_base();
            tariff.plans = tariff.by_period(tariff.charges(loose)?)?;
            return Ok(tariff);
        }
        // Beside a plan, a plain recurring price may be another plan, or may be due with it.
        for entry in loose.entries.iter().filter(is_main_recurring) {
            require(
                !entry.conditions(reader)?.is_empty(),
                Obstacle::Alternatives,
            )?;
        }
        for (listed, head) in plans {
            let mut own = InForce::default();
            let entries = tariff.gather(listed, &mut own).and_then(|()| {
                own.add(&loose);
                tariff.lacks_base |= own.lacks_base();
                tariff.charges(own)
            });
            tariff.plans.push(Plan {
                name: head.name.or(&listed.name).or(&head.id).text(),
                id: Some(&head.id),
                period: None,
                entries,
            });
        }
        Ok(tariff)
    }

    /// One plan, or one for each billing period if nothing else tells those prices apart.
    fn by_period(&self, entries: Vec<Entry<'a>>) -> Result<Vec<Plan<'a>>, Obstacle> {
        let reader = self.reader;
        let per = |entry: &Entry| entry.price.per(reader).ok().flatten();
        let main: Vec<_> = entries.iter().filter(is_main_recurring).collect();
        let (mut periods, mut paired) = (Vec::new(), Vec::new());
        for (one, other) in main.iter().flat_map(|a| main.iter().map(move |b| (*a, *b))) {
            let Some((own, _)) = per(one).zip(per(other)).filter(|(a, b)| a != b) else {
                continue;
            };
            if (one.conditions(reader), one.terms(reader))
                == (other.conditions(reader), other.terms(reader))
            {
                require(self.are_alike(one, other)?, Obstacle::Alternatives)?;
                periods.extend(Some(own).filter(|it| !periods.contains(it)));
                paired.push(one.price);
            }
        }
        let plan = |period: Option<Span>| {
            let is_due = |it: &&Entry| {
                let stated = it
                    .price
                    .period()
                    .ok()
                    .flatten()
                    .filter(|_| it.price.is_discount());
                // A surcharge with one period only is due under each plan, or bars it.
                let own = if paired.contains(&it.price) {
                    per(it)
                } else {
                    stated
                };
                period.is_none() || own.is_none() || own == period
            };
            let own = main
                .iter()
                .filter(|it| paired.contains(&it.price) && per(it) == period);
            let name = match own.collect::<Vec<_>>()[..] {
                [only] => only.price.name.text(),
                _ => None,
            };
            Plan {
                name: period.and_then(|per| name.or(UpstreamText::new(&format!("per {per}")))),
                id: None,
                period,
                entries: Ok(entries.iter().filter(is_due).cloned().collect()),
            }
        };
        Ok(match periods.is_empty() {
            true => vec![plan(None)],
            false => periods.into_iter().map(Some).map(plan).collect(),
        })
    }

    /// Whether two prices for different periods can be for the same thing. A small yearly charge
    /// beside a monthly one is more likely due with it.
    fn are_alike(&self, one: &Entry, other: &Entry) -> Result<bool, Obstacle> {
        let daily = |entry: &Entry| {
            let price = entry.price.charge(self.reader)?;
            let days = price.per.ok_or(Obstacle::NoPeriod)?.days();
            Ok::<_, Obstacle>(price.price.amount() / Decimal::from(days))
        };
        Ok(daily(one)? <= daily(other)? * Decimal::TWO)
    }

    /// The minimum terms that a plan is sold with. `None` stands for going without one.
    pub fn terms_of(&self, plan: &Plan) -> Result<Vec<Option<Span>>, Obstacle> {
        let (mut stated, mut recurring, mut has_untermed) =
            (Terms::default(), Terms::default(), false);
        for entry in plan.entries.as_ref().map_err(Clone::clone)? {
            let (terms, charge) = (entry.terms(self.reader), entry.price.charged_as());
            if entry.price.is_discount() || charge == Ok(Some(Charge::Penalty)) {
                continue;
            }
            let terms = terms?;
            if is_main_recurring(&entry) {
                has_untermed |= terms.lengths.is_empty();
                recurring.add(terms.clone());
            }
            stated.add(terms);
        }
        let has_own = !self.terms.lengths.is_empty();
        let mut terms = match (has_own, recurring.lengths.is_empty()) {
            (true, _) => self.terms.lengths.clone(),
            (false, false) => recurring.lengths.clone(),
            (false, true) => stated.lengths.clone(),
        };
        if !recurring.lengths.is_empty() {
            terms.retain(|term| recurring.has(*term) || has_untermed && term.is_none());
        }
        // A price's term that the offer does not have may bind all the same.
        let agree = stated.lengths.is_empty() || terms.iter().any(|term| stated.has(*term));
        require(agree, Obstacle::Alternatives)?;
        Ok(if terms.is_empty() { vec![None] } else { terms })
    }

    /// Every price of every plan that can be read, and every discount on one.
    fn entries(&self) -> impl Iterator<Item = Entry<'a>> {
        let all = self
            .plans
            .iter()
            .flat_map(|plan| plan.entries.iter().flatten());
        all.flat_map(|it| {
            [
                vec![it.clone()],
                it.discounts(self.reader).unwrap_or_default(),
            ]
            .concat()
        })
    }

    /// What its prices ask of characteristics.
    pub fn conditions(&self) -> Result<Vec<Characteristic>, Unreadable> {
        let lists = self.entries().map(|entry| entry.conditions(self.reader));
        Ok(lists.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// Whether one-off charges differ by this characteristic with no base beneath them, as a
    /// handset's do beside a plan. A value without one has no price, unless it is the default.
    pub(super) fn is_paid_once_by(&self, plan: &Plan, of: &Characteristic) -> bool {
        let entries = plan.entries.iter().flatten();
        let once: Vec<_> = entries
            .filter(|it| it.charge() == Some(Charge::OneOff))
            .collect();
        let is_base = |it: &&Entry| it.main_charge().is_some() && it.is_unconditional();
        let conditions = once
            .iter()
            .filter_map(|it| it.condition_on(of, self.reader));
        !(once.iter().any(is_base) || all_equal(conditions))
    }

    /// Whether a main price is missing without a value for this characteristic.
    pub fn needs(&self, characteristic: &Characteristic) -> bool {
        let asks = |entry: &Entry| entry.condition_on(characteristic, self.reader).is_some();
        let all: Vec<_> = self
            .entries()
            .filter(|it| !it.price.is_discount())
            .collect();
        let main = |charge| Vec::from_iter(all.iter().filter(|it| it.main_charge() == charge));
        let mut main = [Some(Charge::Recurring), Some(Charge::OneOff), None]
            .map(main)
            .into_iter();
        let main = main.find(|it| !it.is_empty()).unwrap_or_default();
        !main.is_empty() && main.into_iter().all(asks)
            || (self.plans.iter()).any(|plan| self.is_paid_once_by(plan, characteristic))
    }

    /// Whether what recurs depends on one of these characteristics.
    pub fn recurs_by(&self, keys: &[String], all: &[Characteristic]) -> bool {
        let changed = || all.iter().filter(|it| keys.contains(&it.key()));
        self.entries().any(|entry| {
            let mut own = entry.conditions(self.reader).into_iter().flatten();
            let is_once =
                matches!(entry.price.charged_as(), Ok(Some(it)) if it != Charge::Recurring);
            let depends = own.any(|it| keys.contains(&it.key()))
                || changed().any(|it| entry.price.is_counted_by(it));
            depends && !is_once
        })
    }

    /// Whether a price is for each unit of this characteristic.
    pub fn counts(&self, characteristic: &Characteristic) -> bool {
        self.entries().any(|entry| {
            let price = entry.price.charge(self.reader);
            price.is_ok_and(|it| it.charge.is_fixed() && it.unit.is_some())
                && entry.price.is_counted_by(characteristic)
        })
    }
}
