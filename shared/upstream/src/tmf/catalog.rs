//! TMF620: offers and their prices.

use super::prices::{self, PriceBook, RawPrice, Term};
use crate::Session;
use crate::lenient::{Many, Period, Ref, Text};
use crate::listing::{Read, Resource};
use crate::lookup::Lookup;
use crate::transport::Target;
use atf_domain::order::{Priced, ServiceType};
use atf_domain::price::Charge;
use atf_domain::{Api, Failure, Id, Time, UpstreamText, text::fold};
use atf_platform::clock::{self, seconds};
use atf_platform::control::locked;
use futures::future::try_join_all;
use serde::Deserialize;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

/// For more referenced prices than this, the price list is read first.
const FEW_PRICES: usize = 8;
const MAX_PRICES_BY_ID: usize = 48;
/// A price, the prices bundled in it, and their discounts.
const MAX_DEPTH: usize = 3;

const UNREADABLE_PERIOD: &str = "Its period of sale cannot be read.";
const UNREADABLE_PRICE: &str = "Its price cannot be read from the catalog.";
/// The obstacles that say nothing about the offer itself.
pub const UNREADABLE: [&str; 2] = [UNREADABLE_PERIOD, UNREADABLE_PRICE];

#[derive(Clone, Debug)]
pub struct Offer {
    pub priced: Priced,
    pub categories: Vec<UpstreamText>,
    /// Name, description and categories, for matching. It is never shown.
    pub searchable: String,
    pub needs_line: Option<ServiceType>,
    /// Whether the catalog lists it as on sale at all.
    pub listed: bool,
    /// Why it cannot be drafted.
    pub obstacle: Option<&'static str>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RawOffer {
    id: Text,
    name: Text,
    description: Text,
    lifecycle_status: Text,
    is_sellable: Text,
    valid_for: Many<Period>,
    category: Many<Ref>,
    product_offering_price: Many<RawPrice>,
    product_offering_term: Many<Term>,
}

impl Resource for RawOffer {
    const FIELDS: &str = "id,name,description,lifecycleStatus,isSellable,validFor,category,\
        productOfferingPrice,productOfferingTerm";

    fn id(&self) -> &Text {
        &self.id
    }
}

impl Resource for RawPrice {
    const FIELDS: &str = "";

    fn id(&self) -> &Text {
        &self.id
    }
}

struct Cached {
    /// The configuration and the customer that it was read for: a gateway may tailor a catalog.
    scope: (u64, Option<String>),
    read_at: Time,
    complete: bool,
    offers: Arc<[Offer]>,
}

#[derive(Default)]
pub(crate) struct Cache(Mutex<Vec<Cached>>);

const MAX_CACHED_OFFERS: usize = 4000;
const MAX_CACHED_CATALOGS: usize = 64;

impl Session<'_> {
    /// Every offer, from a cache that is a few seconds old at most. Provenance gives its true age.
    pub async fn offers(&self) -> Result<Arc<[Offer]>, Failure> {
        let scope = (
            self.snapshot.config_number,
            self.customer.as_ref().map(ToString::to_string),
        );
        let read_at = clock::now();
        let oldest = read_at - seconds(self.config().catalog.cache_seconds);
        {
            let mut cache = locked(&self.upstream.catalog.0);
            cache.retain(|cached| cached.read_at > oldest);
            if let Some(cached) = cache.iter().find(|cached| cached.scope == scope) {
                self.cite(Api::Catalog, cached.read_at);
                if !cached.complete {
                    self.mark_incomplete();
                }
                return Ok(cached.offers.clone());
            }
        }
        let readable = |raw: RawOffer| Read::when(true, || raw.id.id().map(|_| raw));
        let listing = self.list(self.target(Api::Catalog), readable).await?;
        let offers: Arc<[Offer]> = self.priced(listing.records).await?.into();
        if self.provenance().failed.is_empty() {
            let mut cache = locked(&self.upstream.catalog.0);
            let held: usize = cache.iter().map(|cached| cached.offers.len()).sum();
            if held + offers.len() > MAX_CACHED_OFFERS || cache.len() >= MAX_CACHED_CATALOGS {
                cache.clear();
            }
            cache.push(Cached {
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
        self.priced(try_join_all(fetches).await?.into_iter().flatten().collect())
            .await
    }

    async fn priced(&self, offers: Vec<RawOffer>) -> Result<Vec<Offer>, Failure> {
        let listed = offers.iter().filter(|offer| self.is_listed(offer));
        let book = self.price_book(listed.flat_map(|offer| offer.product_offering_price.iter()));
        let book = book.await?;
        Ok(offers
            .iter()
            .filter_map(|offer| self.offer(offer, &book))
            .collect())
    }

    /// The prices that these refer to, directly or through one another.
    async fn price_book<'p>(
        &self,
        prices: impl Iterator<Item = &'p RawPrice>,
    ) -> Result<PriceBook, Failure> {
        let links = |price: &RawPrice| [price.bundled(), price.discounted_by()].concat();
        let mut wanted: BTreeSet<Id> = prices
            .flat_map(|price| match price.is_reference() {
                true => price.id.id().into_iter().collect(),
                false => links(price),
            })
            .collect();
        let mut book = PriceBook::new();
        let path = &self.settings(Api::Catalog).price_path;
        let target = Target {
            path,
            ..self.target(Api::Catalog)
        };
        if path.is_empty() {
            return Ok(book);
        }
        if wanted.len() > FEW_PRICES {
            let keyed = |price: RawPrice| {
                price
                    .id
                    .id()
                    .map_or(Read::Skip, |id| Read::Keep((id, price)))
            };
            book.extend(self.list(target.clone(), keyed).await?.records);
        }
        for _ in 0..MAX_DEPTH {
            let missing = wanted
                .iter()
                .filter(|id| !book.contains_key(id))
                .take(MAX_PRICES_BY_ID);
            let fetched =
                try_join_all(missing.map(|id| self.look_up::<RawPrice>(target.clone(), id)));
            let fetched = fetched.await?.into_iter().filter_map(Lookup::found);
            book.extend(fetched.filter_map(|price| Some((price.id.id()?, price))));
            wanted = wanted
                .iter()
                .filter_map(|id| book.get(id))
                .flat_map(links)
                .collect();
        }
        Ok(book)
    }

    fn is_listed(&self, raw: &RawOffer) -> bool {
        let on_sale = &self.config().catalog.on_sale;
        let status = raw.lifecycle_status.get().map(fold);
        status.is_none_or(|status| on_sale.iter().any(|word| fold(word) == status))
    }

    fn offer(&self, raw: &RawOffer, book: &PriceBook) -> Option<Offer> {
        let now = clock::now();
        let period = self.settings(Api::Catalog).default_period;
        let read = prices::current(&raw.product_offering_price, book, period, now);
        let (prices, price_term) = read.unwrap_or_default();
        let (listed, in_period) = (self.is_listed(raw), raw.valid_for.holds(now));
        let obstacles = [
            (!listed, "It is not on sale."),
            (
                raw.is_sellable.flag() == Some(false),
                "It is sold only as part of a bundle.",
            ),
            (
                in_period == Some(false),
                "It is outside its period of sale.",
            ),
            (in_period.is_none(), UNREADABLE_PERIOD),
            (prices.is_empty(), UNREADABLE_PRICE),
            (
                prices
                    .iter()
                    .any(|price| price.charge == Charge::Recurring && price.per.is_none()),
                "The catalog does not say how often it is billed.",
            ),
        ];
        let names = || {
            raw.category
                .iter()
                .flat_map(|c| [c.name.get(), c.id.get()])
                .flatten()
        };
        let installed = &self.config().catalog.installed_categories;
        let line = installed
            .iter()
            .find(|(category, _)| names().any(|n| fold(n) == fold(category)));
        let words = [raw.name.get(), raw.description.get(), raw.id.get()]
            .into_iter()
            .flatten();
        Some(Offer {
            priced: Priced {
                id: raw.id.id()?,
                name: raw.name.text(),
                prices,
                term: raw.product_offering_term.span().or(price_term),
            },
            categories: raw
                .category
                .iter()
                .filter_map(|c| c.name.or(&c.id).text())
                .collect(),
            searchable: words
                .chain(names())
                .flat_map(|text| text.chars().take(500).chain([' ']))
                .collect(),
            needs_line: line.map(|(_, line)| *line),
            listed,
            obstacle: obstacles
                .into_iter()
                .find_map(|(holds, why)| holds.then_some(why)),
        })
    }
}
