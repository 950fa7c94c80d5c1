//! Fetching the catalog's prices that others refer to.

use super::{CatalogPrices, MAX_DEPTH, RawPrice, Reader};
use crate::lenient::Text;
use crate::listing::{Listing, Read, Resource};
use crate::lookup::{FEW, Lookup};
use crate::session::Session;
use crate::transport::Target;
use atf_domain::{Api, Failure, Id};
use atf_platform::clock;
use futures::future::try_join_all;
use std::cell::RefCell;
use std::collections::BTreeSet;

/// Up to this many prices are fetched by their ids, in each round.
const MAX_BY_ID: usize = 200;
const MAX_OTHERS: usize = 2000;

impl Resource for RawPrice {
    const FIELDS: &str = "";

    fn id(&self) -> &Text {
        &self.id
    }
}

impl RawPrice {
    /// The prices without which one that an offer lists cannot be read.
    pub fn needs(&self) -> Vec<Id> {
        let itself = self.id.id().filter(|_| self.is_reference());
        let related = self.pop_relationship.iter().filter(|_| !self.is_discount());
        let related = related.filter_map(|link| link.id.id());
        let parts = self.bundled_pop_relationship.ids();
        itself.into_iter().chain(related).chain(parts).collect()
    }
}

impl Session<'_> {
    pub(in crate::tmf) fn price_reader<'a>(
        &'a self,
        api: Api,
        catalog: &'a CatalogPrices,
    ) -> Reader<'a> {
        Reader {
            catalog,
            default_period: self.settings(api).default_period,
            rules: &self.config().catalog,
            now: clock::now(),
        }
    }

    fn price_list(&self) -> Target<'_> {
        Target {
            path: &self.settings(Api::Catalog).price_path,
            ..self.target(Api::Catalog)
        }
    }

    /// The lines of the price lists that name this offer, or without one all of them.
    pub(in crate::tmf) async fn price_lines(
        &self,
        offer: Option<&str>,
    ) -> Result<Listing<RawPrice>, Failure> {
        let (filter, mut target) = (&self.settings(Api::Catalog).offer_filter, self.price_list());
        target
            .query
            .extend(offer.map(|id| (filter.as_str(), id.to_owned())));
        self.list(target, |line: RawPrice| match line.product_offering.id() {
            Some(named) => Read::when(offer.is_none_or(|id| id == named.as_str()), || Some(line)),
            None => Read::BROKEN,
        })
        .await
    }

    /// These prices and those that they need, as far as the catalog has them. For many of a small
    /// catalog's, its price list is read first.
    pub(in crate::tmf) async fn catalog_prices(
        &self,
        mut wanted: BTreeSet<Id>,
        is_small: bool,
    ) -> Result<CatalogPrices, Failure> {
        let mut catalog = CatalogPrices::new();
        let target = self.price_list();
        if target.path.is_empty() {
            return Ok(catalog);
        }
        let keyed = |price: RawPrice| Some((price.id.id()?, Box::new(price)));
        if is_small && wanted.len() > FEW {
            // The others may be those that these need in turn.
            let others = RefCell::new(CatalogPrices::new());
            let read = |price| match keyed(price) {
                Some(price) if wanted.contains(&price.0) => Read::Keep(price),
                other => {
                    let has_room = others.borrow().len() < MAX_OTHERS;
                    others.borrow_mut().extend(other.filter(|_| has_room));
                    Read::Skip
                }
            };
            let listed = self.scan(wanted.len(), target.clone(), read).await?;
            catalog.extend(listed.records.into_iter().chain(others.take()));
        }
        let mut asked = BTreeSet::new();
        for _ in 0..MAX_DEPTH {
            let missing = wanted.iter().filter(|id| !catalog.contains_key(id));
            let new = missing.filter(|id| asked.insert((*id).clone()));
            let new: Vec<_> = new.take(MAX_BY_ID).collect();
            let fetches = new.into_iter().map(|id| self.look_up(target.clone(), id));
            let fetched = try_join_all(fetches).await?;
            catalog.extend(
                fetched
                    .into_iter()
                    .filter_map(Lookup::found)
                    .filter_map(keyed),
            );
            let found = wanted.iter().filter_map(|id| catalog.get(id));
            let needed: Vec<_> = found.flat_map(|it| it.needs()).collect();
            wanted.extend(needed);
        }
        Ok(catalog)
    }
}
