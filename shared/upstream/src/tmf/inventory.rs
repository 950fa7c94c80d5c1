//! TMF637 and TMF638: the customer's products, and the services that realize them.

use super::prices::{self, PriceBook, RawPrice, Term};
use crate::Session;
use crate::lenient::{Many, Ref, Text};
use crate::listing::{Listing, Read, Resource};
use crate::party::{Owned, Party};
use atf_domain::order::Priced;
use atf_domain::states::{OperatingStatus, ProductStatus, ServiceState};
use atf_domain::{Api, Failure, Id, UpstreamText, dates::Stamp};
use atf_platform::clock;
use serde::Deserialize;
use std::collections::BTreeSet;

#[derive(Clone, Debug)]
pub struct Product {
    pub priced: Priced,
    pub status: ProductStatus,
    /// The name of its specification.
    pub kind: Option<UpstreamText>,
    pub offer: Option<Id>,
    pub started: Option<Stamp>,
    pub term_ends: Option<Stamp>,
    pub ended: Option<Stamp>,
    pub services: Vec<Id>,
    /// The orders that have touched it.
    pub orders: Vec<Id>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct OrderLink {
    product_order_id: Text,
    order_id: Text,
    service_order_id: Text,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RawProduct {
    id: Text,
    name: Text,
    status: Text,
    start_date: Text,
    termination_date: Text,
    related_party: Many<Party>,
    product_offering: Many<Ref>,
    product_specification: Many<Ref>,
    product_price: Many<RawPrice>,
    product_term: Many<Term>,
    realizing_service: Many<Ref>,
    product_order_item: Many<OrderLink>,
    /// The parts of a bundle.
    product: Many<RawProduct>,
}

impl Resource for RawProduct {
    const FIELDS: &str = "id,name,status,startDate,terminationDate,relatedParty,productOffering,\
        productSpecification,productPrice,productTerm,realizingService,productOrderItem,product";

    fn id(&self) -> &Text {
        &self.id
    }
}

#[derive(Clone, Debug)]
pub struct Service {
    pub id: Id,
    pub name: Option<UpstreamText>,
    pub state: ServiceState,
    pub operating: OperatingStatus,
    pub service_orders: Vec<Id>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RawService {
    id: Text,
    name: Text,
    state: Text,
    operating_status: Text,
    has_started: Text,
    is_service_enabled: Text,
    related_party: Many<Party>,
    service_order_item: Many<OrderLink>,
}

impl Resource for RawService {
    // `operatingStatus` is v5's alone, and a strict v4 server would refuse to be asked for it.
    const FIELDS: &str = "";

    fn id(&self) -> &Text {
        &self.id
    }
}

/// Ids of services that owned records point to. A service need not name its customer, so this is
/// the only way to ask for one.
#[derive(Default)]
pub struct ServiceLinks(pub(crate) BTreeSet<Id>);

impl ServiceLinks {
    pub fn of_product(&mut self, product: &Owned<Product>) {
        self.0.extend(product.services.iter().cloned());
    }
}

impl Session<'_> {
    pub async fn products(&self) -> Result<Vec<Owned<Product>>, Failure> {
        let listing = self.list(self.of_customer(Api::Products)?, |raw| {
            self.read_product(raw)
        });
        Ok(listing.await?.records)
    }

    /// Those of these products that exist and are the customer's.
    pub async fn products_by_id(
        &self,
        ids: &BTreeSet<Id>,
    ) -> Result<Listing<Owned<Product>>, Failure> {
        self.by_ids(Api::Products, ids, |raw| self.read_product(raw))
            .await
    }

    pub async fn services(&self, links: &ServiceLinks) -> Result<Listing<Owned<Service>>, Failure> {
        self.by_ids(Api::Services, &links.0, |raw: RawService| {
            Read::when(!self.is_foreign(&raw.related_party), || {
                self.read_service(&raw).map(Owned)
            })
        })
        .await
    }

    fn read_product(&self, raw: RawProduct) -> Read<Owned<Product>> {
        let settings = self.settings(Api::Products);
        Read::when(self.owns(&raw.related_party), || {
            let parts = self.parts(&raw);
            let priced = if raw.product_price.is_empty() {
                &parts[..]
            } else {
                &[&raw]
            };
            let (book, now) = (PriceBook::new(), clock::now());
            let read = |part: &&RawProduct| {
                Some(prices::current(&part.product_price, &book, settings.default_period, now)?.0)
            };
            let prices: Option<Vec<_>> = priced.iter().map(read).collect();
            let links = raw.product_order_item.iter();
            Some(Owned(Product {
                priced: Priced {
                    id: raw.id.id()?,
                    name: raw.name.text().or_else(|| raw.product_offering.name()),
                    prices: prices.unwrap_or_default().concat(),
                    term: raw.product_term.span(),
                },
                status: raw.status.term(&settings.states),
                kind: raw.product_specification.name(),
                offer: raw.product_offering.id(),
                started: raw.start_date.stamp(),
                term_ends: raw.product_term.end(),
                ended: raw.termination_date.stamp(),
                services: parts
                    .iter()
                    .flat_map(|part| part.realizing_service.ids())
                    .collect(),
                orders: links
                    .filter_map(|to| to.product_order_id.or(&to.order_id).id())
                    .collect(),
            }))
        })
    }

    /// A product, and whatever is bundled in it and has not ended.
    fn parts<'a>(&self, raw: &'a RawProduct) -> Vec<&'a RawProduct> {
        let states = &self.settings(Api::Products).states;
        let counts = |part: &&RawProduct| {
            !self.is_foreign(&part.related_party)
                && !part.status.term::<ProductStatus>(states).has_ended()
        };
        let inner = raw
            .product
            .iter()
            .filter(counts)
            .flat_map(|part| self.parts(part));
        [raw].into_iter().chain(inner).collect()
    }

    fn read_service(&self, raw: &RawService) -> Option<Service> {
        let states = &self.settings(Api::Services).states;
        let flags = (raw.has_started.flag(), raw.is_service_enabled.flag());
        let links = raw.service_order_item.iter();
        Some(Service {
            id: raw.id.id()?,
            name: raw.name.text(),
            state: raw.state.term(states),
            operating: match (raw.operating_status.get(), flags) {
                (Some(_), _) => raw.operating_status.term(states),
                (None, (Some(true), Some(true))) => OperatingStatus::Running,
                (None, (Some(true), Some(false))) => OperatingStatus::Failed,
                (None, (Some(false), _)) => OperatingStatus::Pending,
                (None, _) => OperatingStatus::Unknown,
            },
            service_orders: links.filter_map(|to| to.service_order_id.id()).collect(),
        })
    }
}
