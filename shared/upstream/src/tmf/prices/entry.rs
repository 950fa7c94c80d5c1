//! One of an offer's prices, with the conditions under which it is due.

use super::list::current;
use super::{MAX_DEPTH, ON_TOP, Obstacle, RawPrice, Reader, among};
use crate::lenient::{Text, Unreadable};
use crate::tmf::characteristics::Characteristic;
use crate::tmf::terms::Terms;
use atf_domain::price::Charge;

/// Folded types of relationship that do not say which of two prices is the discount, or that it is
/// one. `discountedBy` says both.
const ALTERATIONS: &str = "discount discounts hasdiscount alteredby alteration pricealteration";

/// A price, after the references and plans through which the offer lists it.
#[derive(Clone)]
pub(super) struct Entry<'a> {
    through: Vec<&'a RawPrice>,
    pub price: &'a RawPrice,
    /// It is the main price whatever its type, as a rental is where nothing else recurs.
    pub leads: bool,
}

impl<'a> Entry<'a> {
    pub fn new(price: &'a RawPrice) -> Self {
        Self {
            through: Vec::new(),
            price,
            leads: false,
        }
    }

    /// What it is charged as, unless it comes on top of the offer's main price.
    pub fn main_charge(&self) -> Option<Charge> {
        let is_main = self.leads || !among(ON_TOP, &self.price.type_word());
        self.charge().filter(|it| is_main && it.is_fixed())
    }

    /// `None` for a discount, and for a type that is not understood.
    pub fn charge(&self) -> Option<Charge> {
        let charge = self.price.charged_as().ok().flatten();
        charge.filter(|_| !self.price.is_discount())
    }

    pub fn layers(&self) -> impl Iterator<Item = &'a RawPrice> + '_ {
        self.through.iter().copied().chain([self.price])
    }

    /// The prices that this stands for, which is itself unless it is a reference or a plan.
    pub fn resolve(self, reader: Reader<'a>) -> Result<Vec<Self>, Obstacle> {
        let price = self.price;
        let is_plan = price.bundled_pop_relationship.is_given();
        let ids: Vec<_> = match price.bundled_pop_relationship.whole()? {
            _ if price.is_reference() => vec![&price.id],
            [] => return Ok(vec![self]),
            parts => parts.iter().map(|part| &part.id).collect(),
        };
        let has_amount = price
            .amount()?
            .is_some_and(|own| !own.money.amount().is_zero());
        let altered = !price.alterations()?.is_empty() || price.pop_relationship.is_given();
        if is_plan && (has_amount || altered || price.percent()?.is_some()) {
            return Err(Obstacle::Relationship);
        }
        let through = Vec::from_iter(self.layers());
        let mut entries = Vec::new();
        for id in ids {
            let price = reader.find(id).filter(|_| through.len() <= MAX_DEPTH);
            let mut entry = Self::new(price.ok_or(Unreadable)?);
            entry.through.clone_from(&through);
            entries.extend(entry.resolve(reader)?);
        }
        Ok(entries)
    }

    pub fn is_current(&self, reader: Reader) -> Result<bool, Unreadable> {
        (self.layers()).try_fold(!self.has_lapsed_condition(reader), |all, layer| {
            Ok(all && layer.is_current(reader)?)
        })
    }

    /// It does not become due for every value once its own is out of date.
    fn has_lapsed_condition(&self, reader: Reader) -> bool {
        (self.layers()).any(|it| it.prod_spec_char_value_use.has_lapsed(reader.now))
    }

    pub fn terms(&self, reader: Reader) -> Result<Terms, Obstacle> {
        let mut terms = Terms::default();
        for layer in self.layers() {
            let stated = layer.product_offering_term.offered(reader.now);
            terms.add(stated.map_err(|_| Obstacle::TERM)?);
        }
        Ok(terms)
    }

    /// The values of characteristics for which it holds.
    pub fn conditions(&self, reader: Reader) -> Result<Vec<Characteristic>, Unreadable> {
        let lists = self
            .layers()
            .map(|it| it.prod_spec_char_value_use.read(reader.now));
        Ok(lists.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// Its condition on this characteristic, if it has one that can be read.
    pub fn condition_on(&self, of: &Characteristic, reader: Reader) -> Option<Characteristic> {
        self.conditions(reader)
            .ok()?
            .into_iter()
            .find(|it| it.is(of))
    }

    pub fn is_unconditional(&self) -> bool {
        (self.layers()).all(|it| !it.prod_spec_char_value_use.is_given())
    }

    /// Those in force that it holds or names.
    pub fn discounts(&self, reader: Reader<'a>) -> Result<Vec<Self>, Obstacle> {
        let mut all = self.related(reader)?;
        for layer in self.layers() {
            all.extend(layer.alterations()?);
        }
        let all = current(all, reader)?.into_iter().map(Self::new);
        Ok(all.filter(|it| !it.has_lapsed_condition(reader)).collect())
    }

    /// The prices that it names as its discounts, whether or not they are in force.
    pub fn related(&self, reader: Reader<'a>) -> Result<Vec<&'a RawPrice>, Obstacle> {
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
        self.catalog.get(&id.id()?).map(Box::as_ref)
    }
}
