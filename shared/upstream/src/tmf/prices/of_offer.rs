//! What an offer costs. Its prices are added up only if nothing marks them as alternatives.

use super::list::{current, distinct};
use super::{MAX_DEPTH, Obstacle, RawPrice, Reader, among};
use crate::lenient::{Many, Text, Unreadable};
use crate::tmf::characteristics::Characteristic;
use crate::tmf::obstacle::Choice;
use crate::tmf::terms::Terms;
use atf_domain::price::{Charge, Price};

/// Folded types of relationship that do not say which of two prices is the discount, or that it is
/// one. `discountedBy` says both.
const ALTERATIONS: &str = "discount discounts hasdiscount alteredby alteration pricealteration";

#[derive(Debug, Default)]
pub(in crate::tmf) struct Pricing {
    pub prices: Vec<Price>,
    /// Those that the prices state.
    pub terms: Terms,
    /// The values for which the prices hold.
    pub characteristics: Vec<Characteristic>,
    /// The prices are all that the catalog has, but need not be this customer's.
    pub conditional: bool,
}

/// A price, after the references and plans through which the offer lists it.
#[derive(Clone)]
struct Entry<'a> {
    through: Vec<&'a RawPrice>,
    price: &'a RawPrice,
}

impl<'a> Entry<'a> {
    fn layers(&self) -> impl Iterator<Item = &'a RawPrice> + '_ {
        self.through.iter().copied().chain([self.price])
    }

    fn plan(&self) -> Option<&'a RawPrice> {
        self.layers()
            .find(|layer| layer.bundled_pop_relationship.is_given())
    }

    /// The prices that this stands for, which is itself unless it is a reference or a plan.
    fn resolve(self, reader: Reader<'a>) -> Result<Vec<Self>, Obstacle> {
        let Self { price, mut through } = self;
        let is_plan = price.bundled_pop_relationship.is_given();
        let ids: Vec<_> = match price.bundled_pop_relationship.whole()? {
            _ if price.is_reference() => vec![&price.id],
            [] => return Ok(vec![Self { price, through }]),
            parts => parts.iter().map(|part| &part.id).collect(),
        };
        let has_amount = price
            .amount()?
            .is_some_and(|own| !own.money.amount().is_zero());
        let altered = !price.alterations()?.is_empty() || price.pop_relationship.is_given();
        if is_plan && (has_amount || altered || price.percent()?.is_some()) {
            return Err(Obstacle::Relationship);
        }
        through.push(price);
        let mut entries = Vec::new();
        for id in ids {
            let price = reader.find(id).filter(|_| through.len() <= MAX_DEPTH);
            let (price, through) = (price.ok_or(Unreadable)?, through.clone());
            entries.extend(Self { price, through }.resolve(reader)?);
        }
        Ok(entries)
    }

    fn is_current(&self, reader: Reader) -> Result<bool, Unreadable> {
        self.layers()
            .try_fold(true, |all, layer| Ok(all && layer.is_current(reader)?))
    }

    fn terms(&self, reader: Reader) -> Result<Terms, Obstacle> {
        let mut terms = Terms::default();
        for layer in self.layers() {
            let stated = layer.product_offering_term.offered(reader.now);
            terms.add(stated.map_err(|_| Obstacle::TERM)?);
        }
        Ok(terms)
    }

    fn characteristics(&self) -> Result<Vec<Characteristic>, Unreadable> {
        let lists = self.layers().map(|it| it.prod_spec_char_value_use.whole());
        Ok(lists.collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn restrictions(&self) -> Vec<[Option<&'a serde_json::Value>; 6]> {
        let restricted = self.layers().filter(|layer| layer.is_restricted());
        restricted.map(RawPrice::restrictions).collect()
    }

    /// The prices that it names as its discounts, whether or not they are in force.
    fn related(&self, reader: Reader<'a>) -> Result<Vec<&'a RawPrice>, Obstacle> {
        let mut related = Vec::new();
        for layer in self.layers() {
            for link in layer.pop_relationship.whole()? {
                if !link.valid_for.holds(reader.now)? {
                    continue;
                }
                let word = link.relationship_type.word().unwrap_or_default();
                let is_plain = word == "discountedby";
                if !(is_plain || among(ALTERATIONS, &word)) || link.id == self.price.id {
                    return Err(Obstacle::Relationship);
                }
                let other = reader.find(&link.id).ok_or(Unreadable)?;
                if !is_plain && !other.is_discount() {
                    return Err(Obstacle::Relationship);
                }
                related.push(other);
            }
        }
        Ok(related)
    }
}

impl<'a> Reader<'a> {
    pub(super) fn find(self, id: &Text) -> Option<&'a RawPrice> {
        self.catalog.get(&id.id()?)
    }

    pub fn offer(self, listed: &'a Many<RawPrice>) -> Result<Pricing, Obstacle> {
        let (entries, lapsed) = self.entries(listed)?;
        let (beside, mut charges): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|it| it.price.is_discount());
        let related = charges.iter().map(|charge| charge.related(self));
        let related = related.collect::<Result<Vec<_>, _>>()?.concat();
        let stands_alone = |it: &Entry| related.iter().all(|other| other.id != it.price.id);
        charges.retain(stands_alone);

        let prices = charges.iter().map(|entry| entry.price.charge(self));
        let mut prices = prices.collect::<Result<Vec<_>, _>>()?;
        if lapsed && prices.iter().all(|it| it.charge != Charge::Recurring) {
            return Err(Obstacle::LapsedPrice);
        }
        let mut pricing = self.without_alternatives(&charges, &prices)?;

        let ids: Vec<_> = charges.iter().map(|entry| &entry.price.id).collect();
        let mut aimed = Vec::new();
        for discount in beside.iter().filter(|it| stands_alone(it)) {
            aimed.push((discount.price.target(&prices, &ids)?, discount));
        }
        for (at, (charge, price)) in charges.iter().zip(&mut prices).enumerate() {
            let mut discounts = self.discounts_of(charge)?;
            let own = aimed.iter().filter(|(target, _)| *target == at);
            discounts.extend(own.map(|(_, discount)| (*discount).clone()));
            for discount in discounts {
                pricing.conditional |= holds_with(&discount, charge)?;
                let read = discount.price.discount(price, self.now)?;
                price.discounts.push(read);
            }
        }
        Ok(Pricing { prices, ..pricing })
    }

    /// Those in force, and whether a recurring one is not.
    fn entries(self, listed: &'a Many<RawPrice>) -> Result<(Vec<Entry<'a>>, bool), Obstacle> {
        let (mut entries, mut lapsed) = (Vec::<Entry>::new(), false);
        for price in listed.whole()? {
            let through = Vec::new();
            for entry in (Entry { price, through }).resolve(self)? {
                if entry.is_current(self)? {
                    entries.push(entry);
                } else if !entry.price.is_discount() {
                    let charge = entry.price.charge(self).map(|it| it.charge);
                    lapsed |= !matches!(charge, Ok(Charge::OneOff | Charge::Usage));
                }
            }
        }
        // Plans may share a price, so they are told apart before anything is counted once.
        let plans = distinct(entries.iter().filter_map(Entry::plan))?.len();
        let is_loose = |it: &Entry| {
            let charge = it.price.charge(self);
            it.plan().is_none() && charge.is_ok_and(|it| it.charge == Charge::Recurring)
        };
        if plans > 1 || plans == 1 && entries.iter().any(is_loose) {
            return Err(Choice::Plan.into());
        }
        let once = distinct(entries.iter().map(|entry| entry.price))?;
        let entry_of = |price| entries.iter().find(|entry| entry.price == price).cloned();
        Ok((once.into_iter().filter_map(entry_of).collect(), lapsed))
    }

    /// What all the charges share. Where they differ, a customer pays only some of them.
    fn without_alternatives(
        self,
        charges: &[Entry],
        prices: &[Price],
    ) -> Result<Pricing, Obstacle> {
        let Some((first, first_price)) = charges.first().zip(prices.first()) else {
            return Err(Obstacle::PRICE);
        };
        let mut pricing = Pricing {
            characteristics: first.characteristics()?,
            conditional: !first.restrictions().is_empty(),
            ..Pricing::default()
        };
        let mut seen: Vec<(&Price, Terms)> = Vec::new();
        for (entry, price) in charges.iter().zip(prices) {
            let (own, shared) = (entry.characteristics()?, &pricing.characteristics);
            let mut all = own.iter().chain(shared);
            if let Some(odd) = all.find(|it| !own.contains(it) || !shared.contains(it)) {
                return Err(odd.choice());
            }
            if entry.price.place.given() != first.price.place.given() {
                return Err(Choice::Place.into());
            }
            if entry.restrictions() != first.restrictions() {
                return Err(Obstacle::Conditional);
            }
            if price.price.currency() != first_price.price.currency() {
                return Err(Choice::Currency.into());
            }
            let terms = entry.terms(self)?;
            pricing.terms.add(terms.clone());
            for (other, theirs) in seen.iter().filter(|(it, _)| it.charge == price.charge) {
                if other.per != price.per {
                    return Err(Choice::Period.into());
                }
                if theirs.lengths.is_empty() != terms.lengths.is_empty() {
                    pricing.terms.add(Terms::without_any());
                }
            }
            seen.push((price, terms));
        }
        match pricing.terms.lengths.len() > 1 && charges.len() > 1 {
            true => Err(Choice::Term(pricing.terms.lengths).into()),
            false => Ok(pricing),
        }
    }

    /// Those that a charge holds or names.
    fn discounts_of(self, charge: &Entry<'a>) -> Result<Vec<Entry<'a>>, Obstacle> {
        let mut all = charge.related(self)?;
        for layer in charge.layers() {
            all.extend(layer.alterations()?);
        }
        let entry = |price| Entry {
            price,
            through: Vec::new(),
        };
        Ok(current(all, self)?.into_iter().map(entry).collect())
    }
}

/// Fails unless a discount holds wherever its charge does. `true` if it is tied to a further price,
/// which may be a condition.
fn holds_with(discount: &Entry, charge: &Entry) -> Result<bool, Obstacle> {
    let values = charge.characteristics()?;
    let own = discount.characteristics()?;
    if let Some(odd) = own.iter().find(|it| !values.contains(it)) {
        return Err(odd.choice());
    }
    let shared = charge.price.restrictions();
    let is_shared = |own: &[Option<_>; 6]| {
        let mut pairs = own.iter().zip(&shared);
        pairs.all(|(own, shared)| own.is_none() || own == shared)
    };
    if !discount.restrictions().iter().all(is_shared) {
        return Err(Obstacle::Conditional);
    }
    let mut links = discount.price.pop_relationship.whole()?.iter();
    Ok(links.any(|link| link.id != charge.price.id))
}
