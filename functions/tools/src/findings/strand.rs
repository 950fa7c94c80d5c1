//! The four systems' records side by side, one strand for each item or product.

use super::view::View;
use atf_domain::states::{ItemAction, OrderState, ServiceState};
use atf_domain::{Id, Time};
use atf_platform::clock;
use atf_upstream::Owned;
use atf_upstream::tmf::inventory::{Product, Service};
use atf_upstream::tmf::orders::{Item, Order};
use atf_upstream::tmf::service_orders::ServiceOrder;
use std::collections::{BTreeMap, BTreeSet};

/// One item or product, and what hangs from it. A source that failed leaves its part empty.
pub(super) struct Strand<'a> {
    pub item: Option<&'a Item>,
    pub product: Option<&'a Product>,
    /// The item names a product that inventory does not have.
    pub product_missing: bool,
    pub services: Vec<&'a Service>,
    /// Those of its services that no other product in use relies on.
    pub own_services: Vec<&'a Service>,
    pub service_orders: Vec<&'a ServiceOrder>,
    /// Every service and service order was read.
    pub whole: bool,
    /// A later order has touched the product, so today's inventory says nothing about this one.
    pub superseded: bool,
    /// Nothing changed within the grace time.
    pub settled: bool,
}

impl View {
    pub(super) fn strands(&self, settled_before: Time) -> Vec<Strand<'_>> {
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
            whole: self.service_orders.complete
                && services.len() == linked.len()
                && !product.is_some_and(|it| it.has_unread_service),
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
}

/// Any other order is later than the one that added a product. Otherwise the list's order tells.
fn superseded(order: &Order, item: &Item, product: &Product) -> bool {
    let mut named = product.orders.iter();
    (item.action == ItemAction::Add || named.any(|id| *id == order.id))
        && named.any(|id| *id != order.id)
}

impl Strand<'_> {
    pub fn item_is(&self, action: ItemAction, state: impl Fn(OrderState) -> bool) -> bool {
        self.item
            .is_some_and(|item| item.action == action && state(item.state))
    }

    pub fn has_leftover_service(&self) -> bool {
        let unwanted = self
            .product
            .is_some_and(|product| product.status.has_ended())
            || self.item_is(ItemAction::Add, OrderState::is_unsuccessful)
            || self.item_is(ItemAction::Remove, |state| state == OrderState::Completed);
        unwanted
            && self
                .services
                .iter()
                .any(|service| service.state != ServiceState::Terminated)
    }

    pub fn keep_own_services(&mut self, all: Option<&[Owned<Product>]>) {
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
