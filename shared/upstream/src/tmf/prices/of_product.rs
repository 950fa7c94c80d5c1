//! What a product or an order costs. A customer has all these charges: none is an alternative.

use super::list::current;
use super::{Obstacle, RawPrice, Reader};
use crate::lenient::{Many, Unreadable};
use crate::tmf::obstacle::require;
use atf_domain::Id;
use atf_domain::price::Price;

impl RawPrice {
    /// The catalog's price that stands in for a product's own.
    pub fn catalog_id(&self) -> Option<Id> {
        let reference = self.product_offering_price.only().ok()?;
        reference.filter(|_| self.is_reference())?.id.id()
    }
}

impl Reader<'_> {
    /// A price for each seat says nothing of what a product with an unknown number of them costs.
    pub fn product(self, listed: &Many<RawPrice>) -> Result<Vec<Price>, Obstacle> {
        let prices = self.stated(listed)?;
        let is_flat = |price: &Price| price.unit.is_none() || !price.charge.is_fixed();
        require(prices.iter().all(is_flat), Obstacle::PerUnit)?;
        Ok(prices)
    }

    /// A catalog's price counts even if it is no longer sold. Its discounts do not: they may have
    /// run out for this customer.
    pub fn stated(self, listed: &Many<RawPrice>) -> Result<Vec<Price>, Obstacle> {
        let (mut prices, mut ids, mut beside) = (Vec::new(), Vec::new(), Vec::new());
        for own in current(listed.whole()?, self)? {
            let stated = match own.catalog_id() {
                Some(id) => self.catalog.get(&id).ok_or(Unreadable)?,
                None => own,
            };
            if stated.is_discount() {
                beside.push(stated);
                continue;
            }
            if stated.bundled_pop_relationship.is_given() {
                return Err(Obstacle::Relationship);
            }
            let mut price = stated.charge(self)?;
            for alteration in current(own.alterations()?, self)? {
                price.discounts.push(alteration.discount(&price, self.now)?);
            }
            prices.push(price);
            ids.push(&stated.id);
        }
        for discount in beside {
            let at = discount.target(&Vec::from_iter(&prices), &ids)?;
            let price = at
                .and_then(|at| prices.get_mut(at))
                .ok_or(Obstacle::Alteration)?;
            price.discounts.push(discount.discount(price, self.now)?);
        }
        Ok(prices)
    }
}
