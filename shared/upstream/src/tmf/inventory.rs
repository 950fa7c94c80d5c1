//! TMF637 and TMF638: the customer's products, and the services that realize them.

pub(super) mod identity;

use super::addresses::RawAddress;
use super::prices::RawPrice;
use super::terms::Term;
use crate::lenient::{Many, Ref, Text};
use crate::listing::{Listing, Read, Resource};
use crate::party::{Owned, Party};
use crate::session::Session;
use atf_domain::order::{Characteristic, Named, Priced};
use atf_domain::price::{Charge, Price};
use atf_domain::states::{OperatingStatus, ProductStatus, ServiceState};
use atf_domain::{Api, Failure, Id, UpstreamText, dates::Stamp};
use atf_platform::clock;
use futures::future::LocalBoxFuture;
use identity::{RawCharacteristic, Relationship};
use serde::Deserialize;
use std::collections::BTreeSet;

#[derive(Clone, Debug)]
pub struct Product {
    /// Without prices until `Session::price` has read them, and if they cannot be read.
    pub priced: Priced,
    /// Its prices or its minimum term could not be read, or not all of them.
    pub is_partial: bool,
    /// A minimum term is running, or is not known to be over.
    pub is_bound: bool,
    /// When the last of its own and its parts' terms ends, if each says so.
    pub free_from: Option<Stamp>,
    /// The operator keeps it from the customer.
    pub is_hidden: bool,
    pub status: ProductStatus,
    /// The name of its specification.
    pub kind: Option<UpstreamText>,
    pub specification: Option<Id>,
    pub offer: Option<Id>,
    /// For each of its parts, the offer that it is on.
    pub parts: Vec<Option<Id>>,
    /// It names products of their own as its parts.
    pub links_to_parts: bool,
    pub characteristics: Vec<Characteristic>,
    pub phone_number: Option<UpstreamText>,
    pub address: Option<UpstreamText>,
    /// The ids of its places.
    pub places: Vec<Id>,
    pub account: Option<Named>,
    /// The product that it is an add-on to.
    pub line: Option<Id>,
    pub started: Option<Stamp>,
    pub term_ends: Option<Stamp>,
    pub ended: Option<Stamp>,
    pub services: Vec<Id>,
    /// Whether it names a service that `services` lacks, since the reference cannot be read.
    pub has_unread_service: bool,
    /// The orders that have touched it.
    pub orders: Vec<Id>,
    /// Its own prices, and then those of each part.
    price_lists: Vec<Many<RawPrice>>,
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
    is_customer_visible: Text,
    start_date: Text,
    termination_date: Text,
    related_party: Many<Party>,
    product_offering: Many<Ref>,
    product_specification: Many<Ref>,
    product_price: Many<RawPrice>,
    product_term: Many<Term>,
    realizing_service: Many<Ref>,
    product_order_item: Many<OrderLink>,
    product_characteristic: Many<RawCharacteristic>,
    product_relationship: Many<Relationship>,
    place: Many<RawAddress>,
    billing_account: Many<Ref>,
    /// The parts of a bundle.
    product: Many<RawProduct>,
}

impl RawProduct {
    /// A part that is only named says nothing of its price or its term.
    fn is_reference(&self) -> bool {
        !(self.status.is_given() || self.product_price.is_given() || self.product.is_given())
    }
}

impl Resource for RawProduct {
    const FIELDS: &str = "id,name,status,startDate,terminationDate,relatedParty,productOffering,\
        productSpecification,productPrice,productTerm,realizingService,productOrderItem,product,\
        isCustomerVisible,productCharacteristic,productRelationship,place,billingAccount";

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
pub struct ServiceLinks {
    pub(crate) ids: BTreeSet<Id>,
    has_unread: bool,
}

impl ServiceLinks {
    pub fn of_product(&mut self, product: &Owned<Product>) {
        self.ids.extend(product.services.iter().cloned());
        self.has_unread |= product.has_unread_service;
    }
}

/// A bundle's prices from its own and its parts', and whether that is all. `None` stands for
/// unreadable. Where both cost something, nothing says whether one includes the other.
fn combined(own: Option<Vec<Price>>, parts: Option<Vec<Price>>) -> (Vec<Price>, bool) {
    let is_due = |it: &Price| it.charge != Charge::Penalty && !it.price.amount().is_zero();
    let costs = |prices: &[Price]| prices.iter().any(is_due);
    match (own, parts) {
        (Some(own), parts) if costs(&own) => (own, parts.is_some_and(|parts| !costs(&parts))),
        (Some(own), Some(parts)) if parts.is_empty() => (own, true),
        (Some(_), Some(parts)) => (parts, true),
        _ => (Vec::new(), false),
    }
}

impl Session<'_> {
    /// Those that the customer may see, with their prices.
    pub fn products(&self) -> LocalBoxFuture<'_, Result<Vec<Owned<Product>>, Failure>> {
        Box::pin(async move {
            let mut products = self.all_products().await?.records;
            products.retain(|product| !product.is_hidden);
            self.price(&mut products).await;
            Ok(products)
        })
    }

    /// All the customer's, the hidden ones too.
    pub async fn all_products(&self) -> Result<Listing<Owned<Product>>, Failure> {
        self.list_own(Api::Products, |raw| self.read_product(&raw))
            .await
    }

    /// Those of these that exist and are the customer's, the hidden ones too. The ids come from
    /// the customer's own records.
    pub fn products_by_id<'a>(
        &'a self,
        ids: &'a BTreeSet<Id>,
    ) -> LocalBoxFuture<'a, Result<Listing<Owned<Product>>, Failure>> {
        Box::pin(async move {
            self.by_ids(Api::Products, ids, |raw| self.read_product(&raw))
                .await
        })
    }

    /// Those of these that the customer has and may see. The ids come from the conversation.
    pub async fn requested_products(
        &self,
        ids: &BTreeSet<Id>,
    ) -> Result<Vec<Owned<Product>>, Failure> {
        let read = |raw| match self.read_product(&raw).discreet() {
            Read::Keep(product) if product.is_hidden => Read::Skip,
            read => read,
        };
        let listing = self.by_ids(Api::Products, ids, read).await?;
        listing.whole(Api::Products, "products")
    }

    /// Reads their prices, from the catalog where they only refer to it.
    pub async fn price(&self, products: &mut [Owned<Product>]) {
        let lists = products.iter().flat_map(|it| &it.price_lists);
        let prices = lists.flat_map(|list| list.iter());
        let catalog = self.catalog_prices(prices.filter_map(RawPrice::catalog_id).collect(), true);
        let catalog = self
            .tolerate(Api::Catalog, catalog.await)
            .unwrap_or_default();
        let reader = self.price_reader(Api::Products, &catalog);
        for Owned(product) in products {
            let mut lists = product.price_lists.iter().map(|it| reader.product(it).ok());
            let own = lists.next().flatten();
            let parts = lists.collect::<Option<Vec<_>>>().map(|all| all.concat());
            let (prices, is_whole) = combined(own, parts);
            product.priced.prices = prices;
            product.is_partial |= !is_whole;
        }
    }

    pub fn services<'a>(
        &'a self,
        links: &'a ServiceLinks,
    ) -> LocalBoxFuture<'a, Result<Listing<Owned<Service>>, Failure>> {
        Box::pin(async move {
            let read = |raw: RawService| {
                self.if_not_foreign(&raw.related_party, || self.read_service(&raw))
            };
            let mut listing = self.by_ids(Api::Services, &links.ids, read).await?;
            if links.has_unread {
                listing.take(Read::BROKEN);
                self.mark_incomplete();
            }
            Ok(listing)
        })
    }

    fn read_product(&self, raw: &RawProduct) -> Read<Owned<Product>> {
        self.if_owned(&raw.related_party, || {
            let mut parts = Vec::new();
            let is_whole = self.add_parts(raw, &mut parts);
            let contract = raw.product_term.contract(clock::now()).ok();
            let contracts = parts
                .iter()
                .map(|it| it.product_term.contract(clock::now()).ok());
            let contracts: Option<Vec<_>> = contracts.collect::<Option<_>>().filter(|_| is_whole);
            let links = raw.product_order_item.iter();
            Some(Product {
                priced: Priced {
                    id: raw.id.id()?,
                    name: raw.name.text().or_else(|| raw.product_offering.name()),
                    prices: Vec::new(),
                    term: contract.and_then(|it| it.length),
                },
                is_partial: contract.is_none() || !is_whole,
                is_bound: (contracts.as_ref()).is_none_or(|all| all.iter().any(|it| it.binds)),
                free_from: contracts
                    .filter(|all| all.iter().all(|it| !it.is_open_ended))
                    .and_then(|all| all.iter().filter_map(|it| it.ends).max()),
                is_hidden: raw.is_customer_visible.read(Text::flag).ok()? == Some(false),
                status: raw.status.term(&self.settings(Api::Products).states),
                kind: raw.product_specification.name(),
                specification: raw.product_specification.id(),
                offer: raw.product_offering.id(),
                parts: (parts.iter().skip(1).map(|it| it.product_offering.id())).collect(),
                links_to_parts: raw.links_to_parts(),
                characteristics: raw.characteristics(),
                phone_number: parts.iter().find_map(|it| it.phone_number()),
                address: parts.iter().find_map(|it| it.place.first()?.words()),
                places: (parts.iter().flat_map(|it| it.place.iter()))
                    .filter_map(RawAddress::id)
                    .collect(),
                account: raw.account(),
                line: raw.line(&self.settings(Api::Orders).body.relies_on),
                started: raw.start_date.stamp(),
                term_ends: contract.and_then(|it| it.ends),
                ended: raw.termination_date.stamp(),
                services: parts
                    .iter()
                    .flat_map(|part| part.realizing_service.ids())
                    .collect(),
                has_unread_service: (parts.iter().map(|part| &part.realizing_service))
                    .any(|all| all.whole().is_err() || all.ids().len() < all.len()),
                orders: links
                    .filter_map(|to| to.product_order_id.or(&to.order_id).id())
                    .collect(),
                price_lists: parts.iter().map(|it| it.product_price.clone()).collect(),
            })
        })
    }

    /// Adds a product, and whatever is bundled in it and has not ended. `false` if some of that
    /// cannot be read.
    fn add_parts<'a>(&self, raw: &'a RawProduct, parts: &mut Vec<&'a RawProduct>) -> bool {
        let states = &self.settings(Api::Products).states;
        let mut is_whole = raw.product.whole().is_ok();
        parts.push(raw);
        for part in raw.product.iter() {
            let is_repeated = part.id.is_given() && parts.iter().any(|it| it.id == part.id);
            let status: ProductStatus = part.status.term(states);
            match self.if_not_foreign(&part.related_party, || Some(())) {
                _ if is_repeated || status.has_ended() => {}
                Read::Keep(_) => is_whole &= self.add_parts(part, parts) && !part.is_reference(),
                Read::Skip => {}
                Read::Withheld(_) => is_whole = false,
            }
        }
        is_whole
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
