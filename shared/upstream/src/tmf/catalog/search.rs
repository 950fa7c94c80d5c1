//! Searching the catalog. A small one is read whole and kept for a while. A large one is matched
//! page by page, and only its first matches are priced, so memory does not grow with it.

use super::cache::Cached;
use super::fetch::Purpose;
use super::offer::RawOffer;
use super::{Heading, Overview};
use crate::listing::{Gap, Read};
use crate::session::Session;
use crate::tmf::market::Market;
use atf_domain::{Api, Failure, Id, UpstreamText};
use atf_platform::clock::{self, seconds};
use futures::future::LocalBoxFuture;
use std::cell::RefCell;
use std::collections::BTreeSet;

/// A catalog with more offers than this is large.
const SMALL: usize = 2000;
const MAX_FROM_LARGE: usize = 50;
const MAX_PERSONAL: usize = 24;
const MAX_CATEGORIES: usize = 50;

pub struct Search<'a> {
    pub matches: &'a dyn Fn(&Heading) -> bool,
    /// For the API's own filters, if it has them.
    pub category: Option<&'a str>,
    pub text: Option<&'a str>,
}

#[derive(Default)]
pub struct Found {
    pub offers: Vec<Overview>,
    /// Those that TMF679 names for this customer, and the catalog's list does not have.
    pub personal: Vec<Overview>,
    /// How many more of those it names, which were not searched.
    pub more_personal: usize,
    /// How many further offers match.
    pub more: usize,
    /// Some of those that there are.
    pub categories: BTreeSet<UpstreamText>,
    /// Why not all of the catalog was searched, and how many offers were.
    pub gap: Option<(Gap, usize)>,
}

/// What is kept while the pages go by.
#[derive(Default)]
struct Scan {
    seen: usize,
    is_large: bool,
    /// Each with whether it matches.
    kept: Vec<(RawOffer, bool)>,
    matches: usize,
    categories: BTreeSet<UpstreamText>,
}

impl Scan {
    fn note(&mut self, heading: &Heading) {
        let room = MAX_CATEGORIES.saturating_sub(self.categories.len());
        self.categories
            .extend(heading.categories.iter().take(room).cloned());
    }

    fn add(&mut self, offer: RawOffer, search: &Search, keeps_all: bool) {
        let heading = offer.heading();
        let matches = (search.matches)(&heading);
        self.note(&heading);
        self.seen += 1;
        self.matches += usize::from(matches);
        self.kept
            .extend((matches || keeps_all).then_some((offer, matches)));
        self.is_large |= self.seen > SMALL;
        if self.is_large {
            self.kept.retain(|(_, matches)| *matches);
            self.kept.truncate(MAX_FROM_LARGE);
        }
    }
}

impl Session<'_> {
    /// It may answer from a cache. Provenance gives its true age.
    pub fn search_offers<'a>(
        &'a self,
        search: &'a Search<'_>,
    ) -> LocalBoxFuture<'a, Result<Found, Failure>> {
        Box::pin(async move {
            let named = self.tolerate(Api::Eligibility, self.personal_offers().await);
            let unlisted = RefCell::new(named.cloned().unwrap_or_default());
            let is_listed = |id: &Id| {
                unlisted.borrow_mut().remove(id);
            };
            let settings = self.settings(Api::Catalog);
            let filters = [
                (&settings.category_filter, search.category),
                (&settings.text_filter, search.text),
            ];
            let filters = filters.into_iter().filter(|(name, _)| !name.is_empty());
            let filters: Vec<_> = filters
                .filter_map(|(name, value)| Some((name.as_str(), value?.to_owned())))
                .collect();

            let mut found = self.cached_offers(search, &is_listed);
            let is_uncached = found.is_none();
            // A server's filter wants an exact spelling, so finding nothing with it proves nothing.
            if is_uncached && !filters.is_empty() {
                let narrowed = self.scan_offers(search, filters, &is_listed).await?;
                found = Some(narrowed).filter(|it| !it.offers.is_empty());
            }
            let is_narrowed = is_uncached && found.is_some();
            let mut found = match found {
                Some(found) => found,
                None => self.scan_offers(search, Vec::new(), &is_listed).await?,
            };
            let saw_all = !is_narrowed && found.gap.is_none();
            self.add_unlisted(&mut found, unlisted.take(), search, saw_all)
                .await?;
            if found.more + found.more_personal > 0 || found.gap.is_some() {
                self.mark_incomplete();
            }
            Ok(found)
        })
    }

    /// The configuration and the customer that a catalog is read for: a gateway may tailor it.
    fn cache_scope(&self) -> (u64, Option<String>) {
        let customer = self.customer.as_ref().map(ToString::to_string);
        (self.snapshot.config_number, customer)
    }

    fn cached_offers(&self, search: &Search, is_listed: &dyn Fn(&Id)) -> Option<Found> {
        let oldest = clock::now() - seconds(self.config().catalog.cache_seconds);
        let cached = self.upstream.catalog.find(&self.cache_scope(), oldest)?;
        self.cite(Api::Catalog, cached.read_at);
        let mut scan = Scan::default();
        for offer in cached.offers.iter() {
            scan.note(&offer.heading);
            is_listed(&offer.priced.id);
        }
        let matching = cached
            .offers
            .iter()
            .filter(|it| (search.matches)(&it.heading));
        Some(Found {
            offers: matching.cloned().collect(),
            categories: scan.categories,
            gap: cached.gap.map(|gap| (gap, cached.offers.len())),
            ..Found::default()
        })
    }

    async fn scan_offers(
        &self,
        search: &Search<'_>,
        filters: Vec<(&str, String)>,
        is_listed: &dyn Fn(&Id),
    ) -> Result<Found, Failure> {
        let keeps_all = filters.is_empty() && self.config().catalog.cache_seconds > 0;
        let (market, read_at) = (Market::of(self.config()), clock::now());
        let scan = RefCell::new(Scan {
            // What a filter leaves says nothing of the size of the whole.
            is_large: !filters.is_empty(),
            ..Scan::default()
        });
        let mut target = self.target(Api::Catalog);
        target.query = filters;
        let listing = self.scan(usize::MAX, target, |offer: RawOffer| {
            let Some(id) = offer.id.id() else {
                return Read::<()>::BROKEN;
            };
            if offer.is_listed(self.config()) && !offer.is_for_other(&market) {
                is_listed(&id);
                scan.borrow_mut().add(offer, search, keeps_all);
            }
            Read::Skip
        });
        let (gap, scan) = (listing.await?.gap, scan.take());

        let is_small = !scan.is_large;
        let (kept, matches): (Vec<_>, Vec<_>) = scan.kept.into_iter().unzip();
        let ids: Vec<_> = kept.iter().filter_map(|offer| offer.id.id()).collect();
        let purpose = if is_small {
            Purpose::SmallList
        } else {
            Purpose::LargeList
        };
        let catalog = self.complete(kept, purpose).await?;
        let all = ids
            .iter()
            .filter_map(|id| catalog.offer(id))
            .map(|it| it.overview());
        let all: Vec<_> = all.collect();
        drop(catalog);
        let offers = all.iter().zip(matches).filter(|(_, matches)| *matches);
        let offers: Vec<_> = offers.map(|(offer, _)| offer.clone()).collect();
        if keeps_all && is_small && self.provenance().failed.is_empty() {
            self.upstream.catalog.keep(Cached {
                scope: self.cache_scope(),
                read_at,
                gap,
                offers: all.into(),
            });
        }
        Ok(Found {
            more: scan.matches - offers.len(),
            offers,
            categories: scan.categories,
            gap: gap.map(|gap| (gap, scan.seen)),
            ..Found::default()
        })
    }

    /// Unless the search `saw_all` of the list, only an offer's market shows that it is not on it.
    async fn add_unlisted(
        &self,
        found: &mut Found,
        ids: BTreeSet<Id>,
        search: &Search<'_>,
        saw_all: bool,
    ) -> Result<(), Failure> {
        found.more_personal = ids.len().saturating_sub(MAX_PERSONAL);
        let ids = ids.into_iter().take(MAX_PERSONAL).collect();
        let catalog = self.catalog(&ids).await?;
        let offers = ids.iter().filter_map(|id| catalog.offer(id));
        for offer in offers.filter(|it| it.is_public() && (search.matches)(&it.raw.heading())) {
            match saw_all || offer.is_for_other_market() {
                true => found.personal.push(offer.overview()),
                false => found.offers.push(offer.overview()),
            }
        }
        Ok(())
    }
}
