//! What the four systems answered about an order, or about a customer's products.

use atf_domain::Id;
use atf_registry::tools::parts::{self, ProductState};
use atf_upstream::tmf::inventory::{Product, Service};
use atf_upstream::tmf::orders::Order;
use atf_upstream::tmf::service_orders::ServiceOrder;
use atf_upstream::{Listing, Owned};
use std::collections::BTreeMap;

/// What one system answered, by id.
pub struct Seen<T> {
    pub records: BTreeMap<Id, Owned<T>>,
    /// Only then does an absent record mean anything.
    pub(super) complete: bool,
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
    /// The order's visits for which a technician may still come.
    pub visits_ahead: Vec<Id>,
}

impl View {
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
