//! What an offer costs once its plan, term and characteristics are chosen. Only the prices that are
//! then due must be understood.

use super::entry::Entry;
use super::{Obstacle, Plan, RawPrice, Tariff, among};
use crate::lenient::Unreadable;
use crate::tmf::characteristics::{Characteristic, Setting};
use crate::tmf::obstacle::require;
use atf_domain::price::{Charge, Price, Span};
use atf_domain::{Decimal, text::fold};

/// Folded units that an item's `quantity` can count.
const COUNTABLE: &str = "seat user licence license line device sim port site person connection";

/// What has been chosen.
#[derive(Clone)]
pub(in crate::tmf) struct Basis<'a> {
    pub plan: &'a Plan<'a>,
    pub term: Option<Span>,
    pub settings: Settings<'a>,
}

pub(in crate::tmf) type Settings<'a> = Vec<(&'a Characteristic, Setting)>;

#[derive(Clone, Debug, PartialEq)]
pub(in crate::tmf) struct Due {
    pub price: Price,
    /// It does not come on top of another.
    pub is_main: bool,
    /// The keys of the choices that it depends on.
    pub varies_by: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub(in crate::tmf) struct Pricing {
    pub dues: Vec<Due>,
    /// The prices are all that the catalog has, but need not be this customer's.
    pub conditional: bool,
    pub has_unread_penalty: bool,
    pub has_lapsed_term: bool,
}

impl RawPrice {
    /// Whether the characteristic is the number of this price's units: `Seats` for a `seat`.
    pub(super) fn is_counted_by(&self, characteristic: &Characteristic) -> bool {
        let singular = |words: &str| fold(words).trim_end_matches('s').to_owned();
        let Ok(Some((_, unit))) = self.unit_of_measure.measure() else {
            return false;
        };
        let name = singular(&characteristic.name);
        let name = name
            .trim_start_matches("numberof")
            .trim_end_matches("count");
        name == singular(unit)
            || characteristic.unit.as_deref().map(singular) == Some(singular(unit))
    }
}

impl Basis<'_> {
    fn meets(&self, condition: &Characteristic) -> bool {
        let mut own = self.settings.iter().filter(|(it, _)| it.is(condition));
        own.any(|(_, setting)| condition.admits(setting))
    }
}

impl<'a> Tariff<'a> {
    pub fn price(&self, basis: &Basis<'a>) -> Result<Pricing, Obstacle> {
        let all = basis.plan.entries.as_ref().map_err(Clone::clone)?;
        let (beside, charges): (Vec<_>, Vec<_>) = all.iter().partition(|it| it.price.is_discount());
        let (mut pricing, mut due) = (Pricing::default(), Vec::new());
        for entry in self.select(&charges, basis)? {
            match self.due(entry, basis, &mut pricing.conditional) {
                Err(_) if entry.price.charged_as() == Ok(Some(Charge::Penalty)) => {
                    pricing.has_unread_penalty = true;
                }
                read => {
                    pricing.dues.push(read?);
                    pricing.has_lapsed_term |= entry.terms(self.reader)?.lapsed;
                    due.push(entry);
                }
            }
        }
        for discount in beside {
            if self.holds(discount, basis)? {
                self.subtract(discount, &due, &charges, &mut pricing)?;
            }
        }
        pricing.has_lapsed_term |= self.terms.lapsed;
        self.check_together(&due, basis, &mut pricing)?;
        Ok(pricing)
    }

    /// Those of the charges that are due.
    fn select<'e>(
        &self,
        charges: &[&'e Entry<'a>],
        basis: &Basis,
    ) -> Result<Vec<&'e Entry<'a>>, Obstacle> {
        let mut due = Vec::new();
        for entry in charges {
            if self.fits_term(entry, charges, basis)? && self.fits_values(entry, basis)? {
                due.push(*entry);
            }
        }
        let has = |all: &[&Entry], charge| all.iter().any(|it| it.main_charge() == Some(charge));
        let main = [Charge::Recurring, Charge::OneOff]
            .into_iter()
            .find(|it| has(charges, *it));
        require(main.is_none_or(|main| has(&due, main)), Obstacle::NoPrice)?;
        for (of, setting) in &basis.settings {
            let is_for_it = |it: &&Entry| {
                it.charge() == Some(Charge::OneOff) && it.condition_on(of, self.reader).is_some()
            };
            let is_priced = of.default.as_ref() == Some(setting) || due.iter().any(is_for_it);
            require(
                is_priced || !self.is_paid_once_by(basis.plan, of),
                Obstacle::NoPrice,
            )?;
        }
        Ok(due)
    }

    fn fits_values(&self, entry: &Entry, basis: &Basis) -> Result<bool, Obstacle> {
        let mut fits = true;
        for condition in entry.conditions(self.reader)? {
            match condition.is_limited() {
                true => fits &= basis.meets(&condition),
                false => require(entry.price.is_counted_by(&condition), Obstacle::Conditional)?,
            }
        }
        Ok(fits)
    }

    /// A main price without a term, beside one of its kind with a term, is either due with that or
    /// is the price for going without. Only the offer's own terms can tell which.
    fn fits_term(
        &self,
        entry: &Entry,
        charges: &[&Entry],
        basis: &Basis,
    ) -> Result<bool, Obstacle> {
        let own = entry.terms(self.reader)?;
        if !own.lengths.is_empty() {
            return Ok(own.has(basis.term));
        }
        let mut has_rival = false;
        for other in charges.iter().filter(|it| it.main_charge().is_some()) {
            has_rival |= other.main_charge() == entry.main_charge()
                && !other.terms(self.reader)?.lengths.is_empty();
        }
        match self.terms.lengths[..] {
            _ if !has_rival || basis.plan.id.is_some() => Ok(true),
            [Some(_)] => Ok(true),
            _ if self.terms.has(None) => Ok(basis.term.is_none()),
            _ => Err(Obstacle::Alternatives),
        }
    }

    /// Whether a discount is for these choices. Its term is how long it lasts, but where a customer
    /// can choose that term it is also taken for its condition.
    fn holds(&self, discount: &Entry, basis: &Basis) -> Result<bool, Obstacle> {
        let own = discount
            .price
            .product_offering_term
            .offered(self.reader.now)?;
        let mut offered = (self.plans.iter()).flat_map(|it| self.terms_of(it).unwrap_or_default());
        let is_for_another = !own.has(basis.term) && offered.any(|it| own.has(it));
        Ok(discount.open_limits(self.outlets, self.reader).is_some()
            && !is_for_another
            && self.fits_values(discount, basis)?)
    }

    fn due(
        &self,
        entry: &Entry<'a>,
        basis: &Basis,
        conditional: &mut bool,
    ) -> Result<Due, Obstacle> {
        let conditions = entry.conditions(self.reader)?;
        let mut due = Due {
            price: entry.price.charge(self.reader)?,
            is_main: entry.main_charge().is_some(),
            varies_by: conditions.iter().map(Characteristic::key).collect(),
        };
        due.price.id = entry.price.id.id();
        for discount in entry.discounts(self.reader)? {
            if self.holds(&discount, basis)? {
                *conditional |= self.lower(&mut due, entry, &discount)?;
            }
        }
        if due.price.charge.is_fixed() && due.price.unit.is_some() {
            count_units(&mut due, entry.price, basis)?;
        }
        for (fixed, _) in basis.settings.iter().filter(|(it, _)| it.fixed().is_some()) {
            due.varies_by.retain(|key| *key != fixed.key());
        }
        Ok(due)
    }

    /// Fails unless the discount holds wherever its charge does. `true` if it is tied to a further
    /// price, which may be a condition.
    fn lower(&self, due: &mut Due, charge: &Entry, discount: &Entry) -> Result<bool, Obstacle> {
        let open = |entry: &Entry<'_>| {
            let limits = entry
                .open_limits(self.outlets, self.reader)
                .unwrap_or_default();
            Vec::from_iter(limits.into_iter().cloned())
        };
        let shared = open(charge);
        require(
            open(discount).iter().all(|it| shared.contains(it)),
            Obstacle::Conditional,
        )?;
        let conditions = discount.conditions(self.reader)?;
        due.varies_by
            .extend(conditions.iter().map(Characteristic::key));
        let read = discount.price.discount(&due.price, self.reader.now)?;
        due.price.discounts.push(read);
        let mut links = discount.price.pop_relationship.whole()?.iter();
        Ok(links.any(|link| link.id != charge.price.id && !self.reader.is_harmless(&link.id)))
    }

    /// Sets a discount that stands beside the prices against one of those that are `due`.
    fn subtract(
        &self,
        discount: &Entry,
        due: &[&Entry],
        charges: &[&Entry],
        pricing: &mut Pricing,
    ) -> Result<(), Obstacle> {
        let (raw, links) = (discount.price, &discount.price.pop_relationship);
        let prices: Vec<_> = pricing.dues.iter().map(|it| &it.price).collect();
        let target = raw.target(&prices, &Vec::from_iter(due.iter().map(|it| &it.price.id)))?;
        if let Some((lowered, charge)) =
            target.and_then(|at| pricing.dues.get_mut(at).zip(due.get(at)))
        {
            pricing.conditional |= self.lower(lowered, charge, discount)?;
            return Ok(());
        }
        // It is for a price that was not chosen.
        if links
            .iter()
            .any(|link| charges.iter().any(|it| it.price.id == link.id))
        {
            return Ok(());
        }
        // A bundle's sum comes off what its parts cost, so a price of nothing carries it.
        require(
            self.is_bundle && !links.is_given() && raw.percent()?.is_none(),
            Obstacle::Alteration,
        )?;
        let (amount, recurs) = (raw.amount()?.ok_or(Unreadable)?, raw.recurs()?);
        let nothing = amount.money.with(Decimal::ZERO);
        let price = Price {
            charge: if recurs {
                Charge::Recurring
            } else {
                Charge::OneOff
            },
            price: nothing,
            per: raw.per(self.reader)?.filter(|_| recurs),
            unit: None,
            tax: self.reader.tax_of(&amount),
            tax_rate: amount.rate,
            with_tax: amount.rate.and(amount.with_tax).map(|_| nothing),
            discounts: Vec::new(),
            id: None,
        };
        let mut carrier = Due {
            price,
            is_main: false,
            varies_by: Vec::new(),
        };
        self.lower(&mut carrier, discount, discount)?;
        pricing.conditional |= discount.open_limits(self.outlets, self.reader) != Some(Vec::new());
        pricing.dues.push(carrier);
        Ok(())
    }

    /// Fails if something marks the prices as alternatives after all.
    fn check_together(
        &self,
        due: &[&Entry],
        basis: &Basis,
        pricing: &mut Pricing,
    ) -> Result<(), Obstacle> {
        let open = due
            .iter()
            .map(|it| it.open_limits(self.outlets, self.reader));
        let open: Vec<_> = open.flatten().collect();
        require(all_equal(&open), Obstacle::Conditional)?;
        pricing.conditional |= open.iter().any(|limits| !limits.is_empty());

        let prices = || pricing.dues.iter().map(|it| &it.price);
        require(
            all_equal(prices().map(|it| it.price.currency())),
            Obstacle::Currencies,
        )?;
        let main = due.iter().zip(prices());
        let main = main.filter(|(it, _)| it.main_charge() == Some(Charge::Recurring));
        let periods = main.map(|(_, price)| price.per);
        let is_one_period = all_equal(periods.chain(basis.plan.period.map(Some)));
        require(
            is_one_period || basis.plan.id.is_some(),
            Obstacle::Alternatives,
        )?;
        // An item's quantity multiplies all its prices, so all must be for the same unit.
        let fixed = prices().filter(|it| it.charge.is_fixed());
        require(all_equal(fixed.map(|it| &it.unit)), Obstacle::PerUnit)
    }
}

pub(super) fn all_equal<T: PartialEq>(all: impl IntoIterator<Item = T>) -> bool {
    let mut all = all.into_iter();
    all.next()
        .is_none_or(|first| all.all(|other| other == first))
}

/// A price for each unit is multiplied by the characteristic that counts them. Without one, it
/// stays the price of one, if an item's `quantity` can count them.
fn count_units(due: &mut Due, raw: &RawPrice, basis: &Basis) -> Result<(), Obstacle> {
    let (size, unit) = raw.unit_of_measure.measure()?.ok_or(Unreadable)?;
    let size = size.unwrap_or(Decimal::ONE);
    let counters = basis
        .settings
        .iter()
        .filter(|(it, _)| raw.is_counted_by(it));
    let (counter, setting) = match counters.collect::<Vec<_>>()[..] {
        [only] => only,
        [] if size == Decimal::ONE && among(COUNTABLE, fold(unit).trim_end_matches('s')) => {
            return Ok(());
        }
        _ => return Err(Obstacle::PerUnit),
    };
    let count = setting.number().and_then(|number| number.checked_div(size));
    let count = count
        .filter(|it| it.is_integer())
        .and_then(|it| u32::try_from(it).ok());
    let (count, price) = (
        Decimal::from(count.ok_or(Obstacle::PerUnit)?),
        &mut due.price,
    );
    // A sum off may be for each unit, or for all.
    require(
        price.discounts.iter().all(|it| it.off.is_none()),
        Obstacle::Alteration,
    )?;
    price.price = price.price.with(price.price.amount() * count);
    price.with_tax = price.with_tax.map(|it| it.with(it.amount() * count));
    price.unit = None;
    due.varies_by.push(counter.key());
    Ok(())
}
