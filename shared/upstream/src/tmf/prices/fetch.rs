//! Fetching the catalog's prices that others refer to.

use super::{CatalogPrices, MAX_DEPTH, RawPrice};
use crate::lenient::Text;
use crate::listing::{Read, Resource};
use crate::lookup::Lookup;
use crate::session::Session;
use crate::transport::Target;
use atf_domain::{Api, Failure, Id};
use futures::future::try_join_all;
use std::collections::BTreeSet;

/// For more prices than this, the price list is read first.
const FEW: usize = 8;
const MAX_BY_ID: usize = 48;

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
    /// These prices and those that they need, as far as the catalog has them.
    pub(in crate::tmf) async fn catalog_prices(
        &self,
        mut wanted: BTreeSet<Id>,
    ) -> Result<CatalogPrices, Failure> {
        let mut catalog = CatalogPrices::new();
        let path = &self.settings(Api::Catalog).price_path;
        let target = Target {
            path,
            ..self.target(Api::Catalog)
        };
        if path.is_empty() {
            return Ok(catalog);
        }
        let keyed = |price: RawPrice| Some((price.id.id()?, price));
        if wanted.len() > FEW {
            let read = |price| keyed(price).map_or(Read::Skip, Read::Keep);
            catalog.extend(self.list(target.clone(), read).await?.records);
        }
        for _ in 0..MAX_DEPTH {
            let missing = wanted.iter().filter(|id| !catalog.contains_key(id));
            let fetches = missing
                .take(MAX_BY_ID)
                .map(|id| self.look_up(target.clone(), id));
            let fetched = try_join_all(fetches).await?;
            catalog.extend(
                fetched
                    .into_iter()
                    .filter_map(Lookup::found)
                    .filter_map(keyed),
            );
            let found = wanted.iter().filter_map(|id| catalog.get(id));
            wanted = found.flat_map(RawPrice::needs).collect();
        }
        Ok(catalog)
    }
}
