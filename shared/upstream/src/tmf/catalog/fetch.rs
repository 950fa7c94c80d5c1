//! Reading offers, and then all that they refer to.

use super::Catalog;
use super::offer::{RawOffer, RawSpecification};
use super::parts::MAX_DEPTH;
use crate::lenient::{Many, Ref};
use crate::listing::Read;
use crate::lookup::{FEW, Lookup};
use crate::session::Session;
use crate::tmf::obstacle::Obstacle;
use crate::tmf::prices::RawPrice;
use crate::transport::Target;
use atf_domain::{Api, Category, Failure, Id};
use atf_platform::clock;
use futures::future::{join_all, try_join_all};
use std::collections::BTreeSet;

/// Of parts on each level, and of specifications.
const MAX_BY_ID: usize = 64;

/// What the offers are read for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// A draft, or an offer's detail: what cannot be had fails the read.
    Exact,
    /// A list, from a catalog that is small enough to read whole or from one that is not.
    SmallList,
    LargeList,
}

impl Session<'_> {
    /// Those of these offers that exist, as they are now. A draft never rests on the cache.
    pub async fn catalog(&self, ids: &BTreeSet<Id>) -> Result<Catalog, Failure> {
        let fetches = ids
            .iter()
            .map(|id| self.by_id(self.target(Api::Catalog), id));
        let offers = try_join_all(fetches).await?.into_iter().flatten().collect();
        let mut catalog = self.complete(offers, Purpose::Exact).await?;
        let verdicts = ids.iter().map(|id| self.is_in_market(&catalog, id));
        let verdicts = ids.iter().zip(try_join_all(verdicts).await?);
        catalog.excluded = verdicts.filter(|it| !it.1).map(|it| it.0.clone()).collect();
        Ok(catalog)
    }

    /// An offer that TMF679 names for the customer is theirs in any market segment.
    async fn is_in_market(&self, catalog: &Catalog, id: &Id) -> Result<bool, Failure> {
        let Some(offer) = catalog.offers.get(id) else {
            return Ok(true);
        };
        let (channel, segment) = offer.market_fit(&catalog.market);
        let is_listed = match (channel, segment) {
            (Some(false), _) => return Ok(false),
            (_, Some(false)) => false,
            (Some(true), Some(true)) if !catalog.market.has_other => true,
            _ => {
                let same = |it: Ref| Read::when(it.id.get() == Some(id.as_str()), || Some(()));
                let listed =
                    self.list_up_to(1, self.filtered(Api::Catalog, "id", id.as_str()), same);
                !listed.await?.whole(Api::Catalog, "offers")?.is_empty()
            }
        };
        Ok(is_listed || self.personal_offers().await?.contains(id))
    }

    pub(super) async fn complete(
        &self,
        offers: Vec<RawOffer>,
        purpose: Purpose,
    ) -> Result<Catalog, Failure> {
        let mut catalog = Catalog::new(offers, self.snapshot.config.clone(), clock::now());
        let mut asked = BTreeSet::new();
        for _ in 0..MAX_DEPTH {
            let parts = catalog.offers.values().flat_map(RawOffer::part_ids);
            let new =
                parts.filter(|id| !catalog.offers.contains_key(id) && asked.insert(id.clone()));
            let new: Vec<_> = new.take(MAX_BY_ID).collect();
            let fetches = new
                .iter()
                .map(|id| self.look_up(self.target(Api::Catalog), id));
            let fetched = try_join_all(fetches).await?;
            for (id, part) in new.iter().cloned().zip(fetched) {
                match part {
                    Lookup::Found(part) => drop(catalog.offers.insert(id, part)),
                    Lookup::Missing => {}
                    Lookup::Evaded => drop(catalog.offers.insert(id, RawOffer::unread())),
                }
            }
        }
        self.read_price_lists(&mut catalog, purpose).await?;

        let offers = || catalog.offers.values();
        let prices = offers().flat_map(|offer| offer.product_offering_price.iter());
        let prices = prices.flat_map(RawPrice::needs).collect();
        let named = offers()
            .filter_map(|offer| offer.specification().ok()?)
            .collect();
        let (prices, specifications) = futures::try_join!(
            self.catalog_prices(prices, purpose != Purpose::LargeList),
            self.specifications(&named, purpose)
        )?;
        let keyed = |it: RawSpecification| Some((it.id.id()?, it));
        catalog.specifications = specifications.into_iter().filter_map(keyed).collect();
        catalog.prices = prices;
        Ok(catalog)
    }

    /// Where prices name their offers, an offer's lines take the place of the prices that it lists.
    async fn read_price_lists(
        &self,
        catalog: &mut Catalog,
        purpose: Purpose,
    ) -> Result<(), Failure> {
        let settings = self.settings(Api::Catalog);
        if settings.offer_filter.is_empty() || settings.price_path.is_empty() {
            return Ok(());
        }
        let filters: Vec<_> = match purpose == Purpose::SmallList && catalog.offers.len() > FEW {
            true => vec![None],
            false => catalog
                .offers
                .values()
                .flat_map(RawOffer::ids)
                .map(Some)
                .collect(),
        };
        let listings = try_join_all(filters.into_iter().map(|id| self.price_lines(id))).await?;
        let is_whole = listings.iter().all(|listing| listing.gap.is_none());
        let configured = self.config().catalog.price_list.as_deref();
        let list_of = |line: &RawPrice| line.price_list.id().map(|id| id.to_string());
        let mut lines: Vec<_> = listings.into_iter().flat_map(|it| it.records).collect();
        lines.retain(|line| configured.is_none() || list_of(line).as_deref() == configured);
        for offer in catalog.offers.values_mut() {
            let is_its = |line: &mut RawPrice| {
                let named = line.product_offering.id();
                named.is_some_and(|named| offer.ids().any(|id| id == named.as_str()))
            };
            let own: Vec<_> = lines.extract_if(.., is_its).collect();
            if !is_whole {
                offer.unpriced = Some(Obstacle::PRICE);
            } else if BTreeSet::from_iter(own.iter().map(list_of)).len() > 1 {
                offer.unpriced = Some(Obstacle::PriceLists);
            } else if !own.is_empty() {
                offer.product_offering_price = Many::of(own);
            }
        }
        Ok(())
    }

    /// Those that the gateway serves. Many serve offers alone, and that must not stop sales. An
    /// outage is not that, and fails an exact read.
    async fn specifications(
        &self,
        ids: &BTreeSet<Id>,
        purpose: Purpose,
    ) -> Result<Vec<RawSpecification>, Failure> {
        let Some(path) = &self.settings(Api::Catalog).specifications() else {
            return Ok(Vec::new());
        };
        let target = Target {
            path,
            ..self.target(Api::Catalog)
        };
        let answers = if purpose == Purpose::SmallList && ids.len() > FEW {
            let wanted = |it: RawSpecification| {
                Read::when(it.id.id().is_some_and(|id| ids.contains(&id)), || Some(it))
            };
            vec![
                self.list_up_to(ids.len(), target, wanted)
                    .await
                    .map(|it| it.records),
            ]
        } else {
            let each = async |id| self.by_id(target.clone(), id).await.map(Vec::from_iter);
            join_all(ids.iter().take(MAX_BY_ID).map(each)).await
        };
        let mut found = Vec::new();
        for answer in answers {
            match answer {
                Ok(some) => found.extend(some),
                Err(failure) => {
                    let is_absent = failure.category == Category::UpstreamError
                        && !self.has_failed(Api::Catalog);
                    if purpose == Purpose::Exact && !is_absent {
                        return Err(failure);
                    }
                    self.trace.note("specificationFailure", failure.cause());
                }
            }
        }
        Ok(found)
    }
}
