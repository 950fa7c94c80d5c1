//! Findings: where an order is stuck, or the systems disagree. This file lays the four systems'
//! records side by side, one strand for each item; `rules` is the table that reads them.

mod rules;

use atf_domain::states::{ItemAction, OrderState, ServiceState};
use atf_domain::{Api, Id, Time};
use atf_platform::clock::{self, seconds};
use atf_registry::tools::parts::{self, Finding, ProductState};
use atf_upstream::tmf::inventory::{Product, Service};
use atf_upstream::tmf::orders::{Item, Order};
use atf_upstream::tmf::service_orders::ServiceOrder;
use atf_upstream::{Listing, Owned, Session};
use std::collections::{BTreeMap, BTreeSet};

/// What one system answered, by id.
pub struct Seen<T> {
    pub records: BTreeMap<Id, Owned<T>>,
    /// Only then does an absent record mean anything.
    complete: bool,
}

impl<T> Seen<T> {
    pub fn new(listing: Option<Listing<Owned<T>>>, id: impl Fn(&T) -> &Id) -> Self {
        let complete = listing
            .as_ref()
            .is_some_and(|listing| listing.gap.is_none());
        let records = listing.into_iter().flat_map(|listing| listing.records);
        Self {
            records: records
                .map(|record| (id(&record).clone(), record))
                .collect(),
            complete,
        }
    }
}

pub struct View {
    pub order: Option<Owned<Order>>,
    pub service_orders: Seen<ServiceOrder>,
    pub services: Seen<Service>,
    pub products: Seen<Product>,
}

/// One item or product, and what hangs from it. A source that failed leaves its part empty.
struct Strand<'a> {
    item: Option<&'a Item>,
    product: Option<&'a Product>,
    /// The item names a product that inventory does not have.
    product_missing: bool,
    services: Vec<&'a Service>,
    /// Those of its services that no other product in use relies on.
    own_services: Vec<&'a Service>,
    service_orders: Vec<&'a ServiceOrder>,
    /// Every service and service order was read.
    whole: bool,
    /// A later order has touched the product, so today's inventory says nothing about this one.
    superseded: bool,
    /// Nothing changed within the grace time.
    settled: bool,
}

struct Facts<'a> {
    now: Time,
    view: &'a View,
    order: Option<&'a Order>,
    strands: Vec<Strand<'a>>,
    failed: BTreeSet<Api>,
    incomplete: bool,
}

impl View {
    pub async fn findings(&self, upstream: &Session<'_>, grace_seconds: u32) -> Vec<Finding> {
        let now = clock::now();
        let mut strands = self.strands(now - seconds(grace_seconds));
        // A service may serve several products. Which others is asked only where it matters.
        if strands.iter().any(Strand::has_leftover_service) {
            let all = upstream.tolerate(Api::Products, upstream.all_products().await);
            let all = all.filter(|all| all.gap.is_none()).map(|all| all.records);
            for strand in &mut strands {
                strand.keep_own_services(all.as_deref());
            }
        }
        let provenance = upstream.provenance();
        let (failed, incomplete) = (provenance.failed, provenance.incomplete);
        let order = self.order.as_deref();
        rules::apply(&Facts {
            now,
            view: self,
            order,
            strands,
            failed,
            incomplete,
        })
    }

    fn strands(&self, settled_before: Time) -> Vec<Strand<'_>> {
        let mut behind: BTreeMap<&Id, Vec<&ServiceOrder>> = BTreeMap::new();
        for service_order in self.service_orders.records.values() {
            for service in &service_order.services {
                behind.entry(service).or_default().push(service_order);
            }
        }
        let strand = |item, product| self.strand(item, product, &behind, settled_before);
        match &self.order {
            Some(order) => order
                .items
                .iter()
                .map(|i| strand(Some(i), i.product.as_ref()))
                .collect(),
            None => self
                .products
                .records
                .keys()
                .map(|id| strand(None, Some(id)))
                .collect(),
        }
    }

    fn strand<'a>(
        &'a self,
        item: Option<&'a Item>,
        product_id: Option<&Id>,
        behind: &BTreeMap<&Id, Vec<&'a ServiceOrder>>,
        settled_before: Time,
    ) -> Strand<'a> {
        let order = self.order.as_deref();
        let product = product_id
            .and_then(|id| self.products.records.get(id))
            .map(|p| &**p);
        let mut linked: BTreeSet<&Id> = item.iter().flat_map(|item| &item.services).collect();
        linked.extend(product.iter().flat_map(|product| &product.services));
        let mut service_orders: Vec<&ServiceOrder> = match order.map(|order| order.items.len()) {
            Some(1) => self
                .service_orders
                .records
                .values()
                .map(|found| &**found)
                .collect(),
            _ => linked
                .iter()
                .filter_map(|id| behind.get(id))
                .flatten()
                .copied()
                .collect(),
        };
        service_orders.sort_by_key(|found| &found.id);
        service_orders.dedup_by_key(|found| &found.id);
        if linked.is_empty() {
            linked.extend(service_orders.iter().flat_map(|found| &found.services));
        }
        let services: Vec<&Service> = linked
            .iter()
            .filter_map(|id| self.services.records.get(*id))
            .map(|s| &**s)
            .collect();
        let changes = [
            order.and_then(|order| order.completed.or(order.placed.map(Into::into))),
            product.and_then(|product| product.started.map(Into::into)),
            product.and_then(|product| product.ended.map(Into::into)),
        ];
        let changes = changes
            .into_iter()
            .chain(service_orders.iter().map(|found| found.completed));
        let just_changed = settled_before..=clock::now();
        Strand {
            item,
            product,
            product_missing: product_id.is_some() && product.is_none() && self.products.complete,
            whole: self.service_orders.complete && services.len() == linked.len(),
            superseded: order
                .zip(item)
                .zip(product)
                .is_some_and(|((o, i), p)| superseded(o, i, p)),
            settled: !changes.flatten().any(|time| just_changed.contains(&time)),
            own_services: services.clone(),
            services,
            service_orders,
        }
    }

    pub fn service_states(&self) -> Vec<parts::Service> {
        let state = |service: &Owned<Service>| parts::Service {
            id: service.id.clone(),
            name: service.name.clone(),
            state: service.state,
            operating_status: service.operating,
        };
        self.services.records.values().map(state).collect()
    }
}

pub fn product_state(product: &Owned<Product>) -> ProductState {
    let (id, name) = (product.priced.id.clone(), product.priced.name.clone());
    ProductState {
        id,
        name,
        status: product.status,
    }
}

/// Any other order is later than the one that added a product. Otherwise the list's order tells.
fn superseded(order: &Order, item: &Item, product: &Product) -> bool {
    let mut named = product.orders.iter();
    (item.action == ItemAction::Add || named.any(|id| *id == order.id))
        && named.any(|id| *id != order.id)
}

impl Strand<'_> {
    fn item_is(&self, action: ItemAction, state: impl Fn(OrderState) -> bool) -> bool {
        self.item
            .is_some_and(|item| item.action == action && state(item.state))
    }

    fn has_leftover_service(&self) -> bool {
        let unwanted = self
            .product
            .is_some_and(|product| product.status.has_ended())
            || self.item_is(ItemAction::Add, rules::unsuccessful)
            || self.item_is(ItemAction::Remove, |state| state == OrderState::Completed);
        unwanted
            && self
                .services
                .iter()
                .any(|service| service.state != ServiceState::Terminated)
    }

    fn keep_own_services(&mut self, all: Option<&[Owned<Product>]>) {
        let own = self.product.map(|product| &product.priced.id);
        let relies = |other: &Owned<Product>, service: &Service| {
            Some(&other.priced.id) != own
                && !other.status.has_ended()
                && other.services.contains(&service.id)
        };
        self.own_services
            .retain(|s| all.is_some_and(|all| !all.iter().any(|other| relies(other, s))));
    }
}
