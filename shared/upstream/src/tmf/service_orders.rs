//! TMF641: the service orders behind a product order. They seldom name a customer, so each is
//! owned through its link to an owned order or service.

use super::inventory::{Service, ServiceLinks};
use super::orders::Order;
use crate::lenient::{Many, Ref, Text};
use crate::listing::{Listing, Read, Resource};
use crate::party::{Owned, Party};
use crate::session::Session;
use atf_domain::{Api, Failure, Id, Time, config::OrderLink, states::OrderState};
use futures::future::LocalBoxFuture;
use serde::Deserialize;

#[derive(Clone, Debug)]
pub struct ServiceOrder {
    pub id: Id,
    pub state: OrderState,
    pub completed: Option<Time>,
    pub services: Vec<Id>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RawServiceOrder {
    id: Text,
    state: Text,
    completion_date: Text,
    completion_date_time: Text,
    external_id: Many<Ref>,
    external_reference: Many<Ref>,
    order_relationship: Many<Ref>,
    related_party: Many<Party>,
    service_order_item: Many<RawItem>,
    order_item: Many<RawItem>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawItem {
    service: Many<Ref>,
    service_order_item: Many<RawItem>,
    order_item: Many<RawItem>,
}

/// The services of these items, and of those nested in them.
fn services(lists: [&Many<RawItem>; 2]) -> Vec<Id> {
    let of_item = |item: &RawItem| {
        let nested = services([&item.service_order_item, &item.order_item]);
        [item.service.ids(), nested].concat()
    };
    lists
        .iter()
        .flat_map(|items| items.iter())
        .flat_map(of_item)
        .collect()
}

impl Resource for RawServiceOrder {
    const FIELDS: &str = "";

    fn id(&self) -> &Text {
        &self.id
    }
}

impl RawServiceOrder {
    fn names(&self, order: &Id, places: &[OrderLink]) -> bool {
        places.iter().any(|place| {
            let links = match place {
                OrderLink::ExternalId => &self.external_id,
                OrderLink::ExternalReference => &self.external_reference,
                OrderLink::OrderRelationship => &self.order_relationship,
            };
            let values = links.iter().flat_map(|link| [&link.id, &link.name]);
            values
                .chain([&links.scalar])
                .any(|value| value.get() == Some(order.as_str()))
        })
    }
}

impl ServiceLinks {
    pub fn of_service_order(&mut self, service_order: &Owned<ServiceOrder>) {
        self.ids.extend(service_order.services.iter().cloned());
    }
}

impl Session<'_> {
    pub fn service_orders_of<'a>(
        &'a self,
        order: &'a Owned<Order>,
    ) -> LocalBoxFuture<'a, Result<Listing<Owned<ServiceOrder>>, Failure>> {
        Box::pin(async move {
            let settings = self.settings(Api::ServiceOrders);
            let target = self.filtered(
                Api::ServiceOrders,
                &settings.order_filter,
                order.id.as_str(),
            );
            self.list(target, |raw: RawServiceOrder| {
                self.read_service_order(&raw, raw.names(&order.id, &settings.order_links))
            })
            .await
        })
    }

    /// The fallback where no service order names the product order: those that its services name.
    pub async fn service_orders_behind(
        &self,
        services: &[&Owned<Service>],
    ) -> Result<Listing<Owned<ServiceOrder>>, Failure> {
        let ids = services
            .iter()
            .flat_map(|service| service.service_orders.clone())
            .collect();
        self.by_ids(Api::ServiceOrders, &ids, |raw| {
            self.read_service_order(&raw, true)
        })
        .await
    }

    fn read_service_order(&self, raw: &RawServiceOrder, linked: bool) -> Read<Owned<ServiceOrder>> {
        if !linked {
            return Read::Skip;
        }
        self.if_not_foreign(&raw.related_party, || {
            Some(ServiceOrder {
                id: raw.id.id()?,
                state: raw.state.term(&self.settings(Api::ServiceOrders).states),
                completed: raw.completion_date.or(&raw.completion_date_time).time(),
                services: services([&raw.service_order_item, &raw.order_item]),
            })
        })
    }
}
