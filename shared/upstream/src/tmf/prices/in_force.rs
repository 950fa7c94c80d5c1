//! Which of an offer's prices are in force for this sale, and whether they are all of its cost.

use super::entry::Entry;
use super::list::distinct;
use super::{Obstacle, RawPrice, Tariff};
use crate::tmf::obstacle::require;
use atf_domain::price::Charge::{OneOff, Recurring};

#[derive(Clone, Default)]
pub(super) struct InForce<'a> {
    pub entries: Vec<Entry<'a>>,
    /// Charges that are out of date, or for another channel or market.
    dropped: Vec<Entry<'a>>,
    pub has_lapsed_plan: bool,
}

impl InForce<'_> {
    /// Whether a recurring price for every choice is gone, so that the rest may be surcharges.
    pub fn lacks_base(&self) -> bool {
        let is_base = |it: &Entry| it.main_charge() == Some(Recurring) && it.is_unconditional();
        self.dropped.iter().any(is_base) && !self.entries.iter().any(is_base)
    }

    pub fn add(&mut self, other: &Self) {
        self.entries.extend(other.entries.iter().cloned());
        self.dropped.extend(other.dropped.iter().cloned());
        self.has_lapsed_plan |= other.has_lapsed_plan;
    }
}

impl<'a> Tariff<'a> {
    pub(super) fn gather(
        &self,
        listed: &'a RawPrice,
        into: &mut InForce<'a>,
    ) -> Result<(), Obstacle> {
        for entry in Entry::new(listed).resolve(self.reader)? {
            if entry.is_current(self.reader)?
                && entry.open_limits(self.outlets, self.reader).is_some()
            {
                into.entries.push(entry);
            } else if !entry.price.is_discount() {
                into.dropped.push(entry);
            }
        }
        Ok(())
    }

    /// Each price once, and without those that another names as its discount.
    pub(super) fn charges(&self, all: InForce<'a>) -> Result<Vec<Entry<'a>>, Obstacle> {
        let once = distinct(all.entries.iter().map(|entry| entry.price))?;
        let entry_of = |price| all.entries.iter().find(|it| it.price == price).cloned();
        let mut entries: Vec<_> = once.into_iter().filter_map(entry_of).collect();
        // A link that cannot be followed is an obstacle once its price is due.
        let charges = entries.iter().filter(|it| !it.price.is_discount());
        let related = charges.flat_map(|it| it.related(self.reader).unwrap_or_default());
        let related: Vec<_> = related.collect();
        entries.retain(|it| related.iter().all(|other| other.id != it.price.id));

        let recurs = entries.iter().any(|it| it.charge() == Some(Recurring));
        let is_whole = (recurs || !all.has_lapsed_plan)
            && (all.dropped.iter()).all(|old| is_dispensable(old, &entries));
        require(is_whole, Obstacle::LapsedPrice)?;
        promote_rental(&mut entries);
        Ok(entries)
    }
}

/// Whether the offer has a price without this one. A rental beside a plan's price
/// does not take its place.
fn is_dispensable(old: &Entry, rest: &[Entry]) -> bool {
    let recurs = |it: &Entry| it.charge() == Some(Recurring);
    let replaces = |new: &Entry| new.main_charge() == old.main_charge();
    match (old.main_charge(), old.charge()) {
        (Some(OneOff), _) => rest.iter().any(|it| replaces(it) || recurs(it)),
        (Some(_), _) => rest.iter().any(replaces),
        (None, Some(Recurring) | None) => rest.iter().any(recurs),
        (None, Some(_)) => true,
    }
}

/// Without a main recurring price, the rentals are that, or else the recurring fees.
fn promote_rental(entries: &mut [Entry]) {
    let recurring = entries.iter().filter(|it| it.charge() == Some(Recurring));
    let first =
        recurring.min_by_key(|it| (it.main_charge().is_none(), it.price.type_word() == "fee"));
    let kind = first
        .filter(|it| it.main_charge().is_none())
        .map(|it| it.price.type_word());
    for entry in entries {
        entry.leads = entry.charge() == Some(Recurring) && kind == Some(entry.price.type_word());
    }
}
