//! TMF620: offers, with their prices and specifications.

pub(crate) mod cache;
mod offer;
#[cfg(test)]
mod tests;

pub use super::obstacle::{Choice, Label, Obstacle};
pub use offer::Offer;

use super::prices::{CatalogPrices, RawPrice, Reader};
use crate::listing::Read;
use crate::session::Session;
use crate::transport::Target;
use atf_domain::{Api, Category, Failure, Id};
use atf_platform::clock::{self, seconds};
use cache::Cached;
use futures::future::try_join_all;
use offer::{RawOffer, RawSpecification, Specification};
use std::collections::BTreeSet;
use std::sync::Arc;

impl Session<'_> {
    /// Every offer, from a cache that is a few seconds old at most. Provenance gives its true age.
    /// Specifications are not read, so a draft may still meet a choice that is not told of here.
    pub async fn offers(&self) -> Result<Arc<[Offer]>, Failure> {
        let scope = (
            self.snapshot.config_number,
            self.customer.as_ref().map(ToString::to_string),
        );
        let read_at = clock::now();
        let oldest = read_at - seconds(self.config().catalog.cache_seconds);
        if let Some(cached) = self.upstream.catalog.find(&scope, oldest) {
            self.cite(Api::Catalog, cached.read_at);
            if !cached.complete {
                self.mark_incomplete();
            }
            return Ok(cached.offers);
        }
        let readable = |raw: RawOffer| Read::when(true, || raw.id.id().map(|_| raw));
        let listing = self.list(self.target(Api::Catalog), readable).await?;
        let prices = self.prices_of(&listing.records).await?;
        let reader = self.price_reader(Api::Catalog, &prices);
        let read = |raw: &RawOffer| raw.read(self.config(), reader, Specification::NotNeeded);
        let offers: Arc<[Offer]> = listing.records.iter().filter_map(read).collect();
        if self.provenance().failed.is_empty() {
            self.upstream.catalog.keep(Cached {
                scope,
                read_at,
                complete: listing.gap.is_none(),
                offers: offers.clone(),
            });
        }
        Ok(offers)
    }

    /// Those of these offers that exist, as they are now. A draft never rests on the cache.
    pub async fn offers_by_id(&self, ids: &BTreeSet<Id>) -> Result<Vec<Offer>, Failure> {
        let fetches = ids
            .iter()
            .map(|id| self.by_id(self.target(Api::Catalog), id));
        let offers: Vec<RawOffer> = try_join_all(fetches).await?.into_iter().flatten().collect();
        let named: BTreeSet<Id> = offers
            .iter()
            .filter_map(|offer| offer.specification().ok()?)
            .collect();
        let specifications = try_join_all(named.iter().map(|id| self.specification(id)));
        let (prices, specifications) = futures::try_join!(self.prices_of(&offers), specifications)?;
        let read = |raw: &RawOffer| {
            let mut found = specifications.iter().flatten();
            let specification = match raw.specification() {
                Ok(None) => Specification::NotNeeded,
                named => found
                    .find(|found| named == Ok(found.id.id()))
                    .map_or(Specification::Unavailable, Specification::Read),
            };
            let reader = self.price_reader(Api::Catalog, &prices);
            raw.read(self.config(), reader, specification)
        };
        Ok(offers.iter().filter_map(read).collect())
    }

    async fn prices_of(&self, offers: &[RawOffer]) -> Result<CatalogPrices, Failure> {
        let listed = offers.iter().filter(|offer| offer.is_listed(self.config()));
        let prices = listed.flat_map(|offer| offer.product_offering_price.iter());
        self.catalog_prices(prices.flat_map(RawPrice::needs).collect())
            .await
    }

    pub(super) fn price_reader<'a>(&'a self, api: Api, catalog: &'a CatalogPrices) -> Reader<'a> {
        Reader {
            catalog,
            default_period: self.settings(api).default_period,
            on_sale: &self.config().catalog.on_sale,
            now: clock::now(),
        }
    }

    /// `None` unless the gateway serves it. Many serve offers alone, and that must not stop sales.
    /// An outage is not that, and fails the read.
    async fn specification(&self, id: &Id) -> Result<Option<RawSpecification>, Failure> {
        let Some(path) = &self.settings(Api::Catalog).specifications() else {
            return Ok(None);
        };
        let target = Target {
            path,
            ..self.target(Api::Catalog)
        };
        match self.by_id(target, id).await {
            Err(failure)
                if failure.category == Category::UpstreamError
                    && !self.has_failed(Api::Catalog) =>
            {
                self.trace.note("specificationFailure", failure.cause());
                Ok(None)
            }
            answered => answered,
        }
    }
}
