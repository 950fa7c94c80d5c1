//! What the price lists of offers and of products have in common.

use super::{Obstacle, RawPrice, Reader};
use crate::lenient::Text;
use crate::tmf::obstacle::require;
use atf_domain::price::{Charge, Price};

/// Each price once. Two that are the same, and have no id to show it, may or may not both be due.
pub(super) fn distinct<'a>(
    prices: impl IntoIterator<Item = &'a RawPrice>,
) -> Result<Vec<&'a RawPrice>, Obstacle> {
    let mut distinct: Vec<&RawPrice> = Vec::new();
    for price in prices {
        let named = price.id.is_given();
        let is_twin = |other: &&&RawPrice| **other == price || named && other.id == price.id;
        match distinct.iter().find(is_twin) {
            None => distinct.push(price),
            Some(twin) if named && *twin == price => {}
            Some(_) => return Err(Obstacle::Repeated),
        }
    }
    Ok(distinct)
}

/// Those of a list that apply now.
pub(super) fn current<'a>(
    listed: impl IntoIterator<Item = &'a RawPrice>,
    reader: Reader,
) -> Result<Vec<&'a RawPrice>, Obstacle> {
    let mut current = Vec::new();
    for price in listed {
        if price.is_current(reader)? {
            current.push(price);
        }
    }
    distinct(current)
}

impl RawPrice {
    /// For a discount that stands beside the prices: the position of the one that it lowers, if it
    /// fits any. `ids` are theirs.
    pub(super) fn target(
        &self,
        prices: &[&Price],
        ids: &[&Text],
    ) -> Result<Option<usize>, Obstacle> {
        let is_named =
            |id: &Text| id.is_given() && self.pop_relationship.iter().any(|link| link.id == *id);
        let kind = match self.recurs()? {
            true => Charge::Recurring,
            false => Charge::OneOff,
        };
        // A sum with no period is taken off once, for all that it says.
        let is_share = self.percent()?.is_some();
        let takes_any = is_share
            && prices
                .iter()
                .filter(|it| it.charge != Charge::Penalty)
                .count()
                == 1;
        let fits = |(price, id): &(&&Price, &&Text)| match self.pop_relationship.is_given() {
            true => is_named(id),
            false => takes_any && price.charge != Charge::Penalty || price.charge == kind,
        };
        let candidates = prices.iter().zip(ids).enumerate();
        let candidates: Vec<_> = candidates.filter(|(_, it)| fits(it)).collect();
        // A sum comes off the bill whichever price it is set against. A share does not.
        require(candidates.len() < 2 || !is_share, Obstacle::Alteration)?;
        let largest = candidates
            .iter()
            .max_by_key(|(_, (it, _))| it.price.amount());
        Ok(largest.map(|(at, _)| *at))
    }
}
