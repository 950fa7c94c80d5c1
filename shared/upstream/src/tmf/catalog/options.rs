//! All that can be chosen in one offer, and what each combination costs.

use super::Offer;
use super::parts::Parts;
use crate::tmf::characteristics::{Characteristic, Setting};
use crate::tmf::obstacle::{Obstacle, require};
use crate::tmf::prices::{Basis, Outlets, Pricing, Tariff};
use crate::tmf::terms::Terms;
use atf_domain::Decimal;
use atf_domain::price::{Charge, Price, Span};
use std::collections::BTreeSet;

pub(super) const PLAN: &str = "plan";
pub(super) const TERM: &str = "term";
/// How many combinations are priced in the search for the lowest price.
const MAX_COMBINATIONS: usize = 512;

pub(super) struct Options<'a> {
    pub tariff: Tariff<'a>,
    pub characteristics: Vec<Characteristic>,
    /// The keys of those that a price depends on.
    pub priced: Vec<String>,
    pub parts: Parts,
    /// It has a specification that was not read, and that may ask for choices.
    pub is_unchecked: bool,
    pub has_unread_term: bool,
}

impl<'a> Offer<'a> {
    pub(super) fn options(self) -> Result<Options<'a>, Obstacle> {
        let (raw, catalog) = (self.raw, self.catalog);
        raw.unpriced.clone().map_or(Ok(()), Err)?;
        let parts = raw
            .parts()
            .map_err(|_| Obstacle::Unreadable("list of parts"))?;
        let terms = raw.product_offering_term.offered(catalog.now);
        let outlets = Outlets {
            place: &raw.place,
            channel: (&raw.channel, catalog.channel.as_ref()),
            segment: (&raw.market_segment, catalog.market.segment.as_ref()),
        };
        let own = (terms.clone().unwrap_or_default(), !parts.all.is_empty());
        let tariff = Tariff::read(&raw.product_offering_price, own, outlets, catalog.reader())?;

        let specification = self
            .specification()
            .and_then(|id| catalog.specifications.get(&id));
        let lists = specification
            .map(|it| &it.product_spec_characteristic)
            .into_iter();
        let lists = lists.chain([
            &raw.prod_spec_char_value_use,
            &raw.product_offering_characteristic,
        ]);
        let stated = lists
            .map(|list| list.read(catalog.now))
            .collect::<Result<Vec<_>, _>>();
        let stated = stated.map_err(|_| Obstacle::CHARACTERISTICS)?.concat();
        let mut options = Options {
            is_unchecked: specification.is_none() && raw.specification() != Ok(None),
            has_unread_term: terms.is_err(),
            characteristics: Vec::new(),
            priced: Vec::new(),
            tariff,
            parts,
        };
        for one in stated.iter().cloned() {
            match options.characteristics.iter_mut().find(|it| it.is(&one)) {
                Some(defined) => defined.narrow(one),
                None => options.characteristics.push(one),
            }
        }
        options.add_priced(&stated)?;
        options.check_names()?;
        Ok(options)
    }
}

impl Options<'_> {
    /// Notes the characteristics that prices depend on, and adds those that only prices name.
    fn add_priced(&mut self, stated: &[Characteristic]) -> Result<(), Obstacle> {
        let conditions = self.tariff.conditions()?;
        for condition in &conditions {
            let is_stated = stated.iter().any(|it| it.is(condition));
            match self.characteristics.iter_mut().find(|it| it.is(condition)) {
                Some(_) if is_stated => {}
                Some(known) => known.widen(condition),
                None => self.characteristics.push(condition.as_option()),
            }
        }
        let mut has_base = !self.tariff.lacks_base;
        for characteristic in &mut self.characteristics {
            let own: Vec<_> = conditions
                .iter()
                .filter(|it| it.is(characteristic))
                .collect();
            let is_counted = self.tariff.counts(characteristic);
            if own.is_empty() && !is_counted {
                continue;
            }
            if is_counted || self.tariff.needs(characteristic) {
                characteristic.least = characteristic.least.max(Some(1));
            }
            // A price for a value that nothing defines may be for one that is spelled otherwise.
            let is_priced = |value: &Setting| own.iter().any(|it| it.admits(value));
            let is_known = |value: &Setting| {
                let mut sources = stated.iter().filter(|it| it.is(characteristic));
                !characteristic.is_limited() || sources.any(|it| it.admits(value))
            };
            let samples = characteristic.samples();
            let is_covered = !characteristic.has_blank && samples.iter().all(is_priced);
            has_base |= is_covered && samples.len() > 1;
            let is_clear = is_covered || own.iter().flat_map(|it| &it.values).all(is_known);
            let is_settled = characteristic.is_choice() || characteristic.fixed().is_some();
            require(is_clear && is_settled, Obstacle::Conditional)?;
            self.priced.push(characteristic.key());
        }
        require(has_base, Obstacle::LapsedPrice)
    }

    fn check_names(&self) -> Result<(), Obstacle> {
        let has = |key: &str| self.choices().any(|it| it.key() == key);
        let is_taken =
            has(PLAN) && self.tariff.plans.len() > 1 || has(TERM) && self.terms().len() > 1;
        require(
            !is_taken,
            Obstacle::Unsupported("two choices under one name"),
        )?;
        let names = self.tariff.plans.iter().map(|plan| &plan.name);
        let is_distinct = BTreeSet::from_iter(names).len() == self.tariff.plans.len();
        require(
            is_distinct,
            Obstacle::Unsupported("a choice between plans of one name"),
        )?;
        let is_single = self.choices().all(|it| it.least <= Some(1));
        require(
            is_single,
            Obstacle::Unsupported("several values for one characteristic"),
        )
    }

    /// The characteristics in which a customer has a say.
    pub fn choices(&self) -> impl Iterator<Item = &Characteristic> {
        self.characteristics.iter().filter(|it| it.is_choice())
    }

    /// Those of any plan.
    pub fn terms(&self) -> Vec<Option<Span>> {
        let mut all = Terms::default();
        for plan in &self.tariff.plans {
            let lengths = self.tariff.terms_of(plan).unwrap_or_default();
            all.add(Terms {
                lengths,
                lapsed: false,
            });
        }
        all.lengths
    }

    /// The combinations of all that bears on the price, with `pinned` at one value.
    pub fn combinations(
        &self,
        pinned: Option<(&Characteristic, &Setting)>,
    ) -> Result<Vec<Basis<'_>>, Obstacle> {
        self.combinations_of(&|_| true, pinned)
    }

    /// The same, for the plans and terms that `keeps` takes.
    pub fn combinations_of(
        &self,
        keeps: &dyn Fn(&Basis) -> bool,
        pinned: Option<(&Characteristic, &Setting)>,
    ) -> Result<Vec<Basis<'_>>, Obstacle> {
        let (mut all, mut obstacle) = (Vec::new(), None);
        for plan in &self.tariff.plans {
            match self.tariff.terms_of(plan) {
                Ok(terms) => all.extend(terms.into_iter().map(|term| Basis {
                    plan,
                    term,
                    settings: Vec::new(),
                })),
                Err(why) => obstacle = Some(why),
            }
        }
        all.retain(keeps);
        for characteristic in self
            .characteristics
            .iter()
            .filter(|it| self.priced.contains(&it.key()))
        {
            let pinned = pinned
                .filter(|(it, _)| it.is(characteristic))
                .map(|(_, value)| value);
            let values: Vec<_> = match pinned.or(characteristic.fixed()) {
                Some(only) => vec![Some(only.clone())],
                None => {
                    let is_optional =
                        !characteristic.is_required() && characteristic.default.is_none();
                    let samples = characteristic.samples().into_iter().map(Some);
                    is_optional
                        .then_some(None)
                        .into_iter()
                        .chain(samples)
                        .collect()
                }
            };
            let each = all.iter().flat_map(|basis: &Basis| {
                values.iter().map(move |value| {
                    let mut basis = basis.clone();
                    basis
                        .settings
                        .extend(value.clone().map(|it| (characteristic, it)));
                    basis
                })
            });
            all = each.take(MAX_COMBINATIONS).collect();
        }
        obstacle.filter(|_| all.is_empty()).map_or(Ok(all), Err)
    }

    /// The cheapest of these that can be priced, and whether another costs something else.
    pub fn cheapest<'b>(
        &'b self,
        among: Vec<Basis<'b>>,
    ) -> Result<(Basis<'b>, Pricing, bool), Obstacle> {
        let (mut priced, mut obstacle) = (Vec::new(), None);
        for basis in among {
            match self.tariff.price(&basis) {
                Ok(pricing) => priced.push((basis, pricing)),
                Err(why) => obstacle = obstacle.or(Some(why)),
            }
        }
        let prices =
            |pricing: &Pricing| Vec::from_iter(pricing.dues.iter().map(|it| it.price.without_id()));
        let lowest = priced
            .iter()
            .min_by_key(|(_, it)| weight(it.dues.iter().map(|it| (&it.price, 1))));
        let has_unpriced = obstacle.is_some();
        let (basis, pricing) = lowest
            .cloned()
            .ok_or(obstacle.unwrap_or(Obstacle::NoPrice))?;
        let varies = has_unpriced
            || priced
                .iter()
                .any(|(_, other)| prices(other) != prices(&pricing))
            || self
                .choices()
                .any(|it| it.takes().is_some() && self.priced.contains(&it.key()));
        Ok((basis, pricing, varies))
    }
}

/// Orders prices by what recurs, for each day, and then by what is paid once.
pub(super) fn weight<'a>(prices: impl Iterator<Item = (&'a Price, u32)>) -> [Decimal; 2] {
    let [mut daily, mut once] = [Decimal::ZERO; 2];
    for (price, quantity) in prices {
        let amount = price.payable().0.amount().saturating_mul(quantity.into());
        match (price.charge, price.per) {
            (Charge::Recurring, Some(per)) => daily += amount / Decimal::from(per.days()),
            (charge, _) if charge.is_fixed() => once += amount,
            _ => {}
        }
    }
    [daily, once]
}
