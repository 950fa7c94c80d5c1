//! TMF620: offers, with their prices, specifications and parts.

mod bundle;
pub(crate) mod cache;
mod choosing;
mod detail;
mod fetch;
mod offer;
mod options;
mod owned;
mod parts;
mod search;
#[cfg(test)]
pub(super) mod tests;

pub use super::obstacle::{Label, Obstacle};
pub use bundle::Selection;
pub use choosing::{Answer, Problem};
pub use detail::{Detail, Overview};
pub use offer::{Heading, Offer};
pub use search::{Found, Search};

use super::market::{Filter, Market};
use super::prices::{CatalogPrices, Reader};
use atf_domain::config::Config;
use atf_domain::{Api, Id, Time};
use offer::{RawOffer, RawSpecification};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// Some offers and all that they refer to, as they were at one moment. Nothing here does I/O.
pub struct Catalog {
    offers: BTreeMap<Id, RawOffer>,
    prices: CatalogPrices,
    specifications: BTreeMap<Id, RawSpecification>,
    /// The offers that the configured channel or market leaves out.
    excluded: BTreeSet<Id>,
    market: Market,
    /// The channel whose prices hold.
    channel: Option<Filter>,
    config: Arc<Config>,
    now: Time,
}

impl Catalog {
    fn new(offers: impl IntoIterator<Item = RawOffer>, config: Arc<Config>, now: Time) -> Self {
        let keyed = |offer: RawOffer| Some((offer.id.id()?, offer));
        let market = Market::of(&config);
        let ordering = config.orders.channel.as_ref();
        Self {
            offers: offers.into_iter().filter_map(keyed).collect(),
            prices: CatalogPrices::new(),
            specifications: BTreeMap::new(),
            excluded: BTreeSet::new(),
            channel: (ordering.map(|id| Filter::new("id", id))).or(market.channel.clone()),
            market,
            config,
            now,
        }
    }

    pub fn offer(&self, id: &Id) -> Option<Offer<'_>> {
        let (id, raw) = self.offers.get_key_value(id)?;
        Some(Offer {
            id,
            raw,
            catalog: self,
        })
    }

    /// Whether one of its offers cannot be had without another.
    pub fn has_dependencies(&self) -> bool {
        let mut offers = self.offers.keys().filter_map(|id| self.offer(id));
        offers.any(|offer| offer.depends_on().is_ok_and(|all| !all.is_empty()))
    }

    fn reader(&self) -> Reader<'_> {
        Reader {
            catalog: &self.prices,
            default_period: self.config.apis.get(Api::Catalog).default_period,
            rules: &self.config.catalog,
            now: self.now,
        }
    }
}
