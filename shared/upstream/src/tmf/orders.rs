//! TMF622: reading the customer's orders, placing or cancelling one, and finding one whose reply
//! was lost.

mod amounts;
mod cancellation;
mod order;
mod resemblance;

pub use super::requests::Approved;
pub use cancellation::Cancellation;
pub use order::{Item, Order};
pub use resemblance::Resemblance;
pub(super) use resemblance::{carries, names_another};

use super::inventory::ServiceLinks;
use super::prices::RawPrice;
use super::requests;
use crate::body;
use crate::delivery::{Delivery, Prepared};
use crate::lenient::{Many, Ref, Text};
use crate::links::{Link, Links};
use crate::listing::{Listing, Read, Resource};
use crate::party::{Owned, Party};
use crate::session::Session;
use atf_domain::{Api, Failure, Id};
use atf_platform::control::Switch;
use atf_platform::{secrets::Secret, store::Claimed};
use futures::future::LocalBoxFuture;
use serde::Deserialize;

pub(super) fn external_ids(given: &Many<Ref>) -> Vec<String> {
    let ids = given.iter().map(|id| &id.id).chain([&given.scalar]);
    ids.filter_map(Text::get).map(str::to_owned).collect()
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RawOrder {
    id: Text,
    state: Text,
    order_date: Text,
    creation_date: Text,
    expected_completion_date: Text,
    completion_date: Text,
    external_id: Many<Ref>,
    related_party: Many<Party>,
    payment: Links,
    order_total_price: Many<RawPrice>,
    product_order_item: Many<RawItem>,
    order_item: Many<RawItem>,
}

impl Resource for RawOrder {
    // The date's name differs by version, and a strict server refuses a field that it lacks.
    const FIELDS: &str = "";

    fn id(&self) -> &Text {
        &self.id
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawItem {
    id: Text,
    action: Text,
    state: Text,
    product_offering: Many<Ref>,
    product: Many<ItemProduct>,
    quantity: Text,
    item_price: Many<RawPrice>,
    item_total_price: Many<RawPrice>,
    product_order_item_relationship: Many<amounts::ItemLink>,
    payment: Links,
    appointment: Links,
    product_order_item: Many<RawItem>,
    order_item: Many<RawItem>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ItemProduct {
    id: Text,
    name: Text,
    is_customer_visible: Text,
    product_specification: Many<Ref>,
    realizing_service: Many<Ref>,
}

/// An order's items at every depth.
#[derive(Default)]
struct Items<'a> {
    /// Each with whether the customer may see it.
    all: Vec<(&'a RawItem, bool)>,
    any_unreadable: bool,
}

impl<'a> Items<'a> {
    fn add(&mut self, lists: [&'a Many<RawItem>; 2], parent_is_visible: bool) {
        for list in lists {
            self.any_unreadable |= list.whole().is_err();
            for item in list.iter() {
                let flags = item.product.iter().map(|it| &it.is_customer_visible);
                let flags: Vec<_> = flags.map(|flag| flag.read(Text::flag)).collect();
                self.any_unreadable |= flags.iter().any(Result::is_err);
                let visible = parent_is_visible
                    && flags
                        .iter()
                        .all(|flag| matches!(flag, Ok(None | Some(true))));
                self.all.push((item, visible));
                self.add([&item.product_order_item, &item.order_item], visible);
            }
        }
    }
}

impl ServiceLinks {
    pub fn of_order(&mut self, order: &Owned<Order>) {
        self.ids.extend(
            order
                .items
                .iter()
                .flat_map(|item| item.services.iter().cloned()),
        );
    }
}

impl Session<'_> {
    pub fn orders(&self) -> LocalBoxFuture<'_, Result<Listing<Owned<Order>>, Failure>> {
        Box::pin(async move {
            self.list_own(Api::Orders, |raw| self.read_order(&raw))
                .await
        })
    }

    /// Another customer's order is as missing as one that does not exist.
    pub fn order<'a>(
        &'a self,
        id: &'a Id,
    ) -> LocalBoxFuture<'a, Result<Option<Owned<Order>>, Failure>> {
        Box::pin(async move {
            self.requested(Api::Orders, id, "orders", |raw| self.read_order(&raw))
                .await
        })
    }

    /// One that was the customer's when it was last read. A gap if that can no longer be told.
    pub async fn known_order(&self, id: &Id) -> Result<Listing<Owned<Order>>, Failure> {
        let ids = [id.clone()].into();
        self.by_ids(Api::Orders, &ids, |raw| self.read_order(&raw))
            .await
    }

    /// The customer's orders that carry this draft's id. One that carries it and does not name the
    /// customer is a gap.
    pub async fn orders_from(&self, draft: &str) -> Result<Listing<Owned<Order>>, Failure> {
        self.list(self.of_draft(Api::Orders, draft)?, |raw: RawOrder| {
            let wanted = carries(&external_ids(&raw.external_id), draft);
            Read::when(wanted, || self.read_order(&raw).kept())
        })
        .await
    }

    pub async fn prepare_order(&self) -> Result<Prepared, Failure> {
        self.prepare(Api::Orders, Secret::Ordering).await
    }

    /// Places the order, and gives its id.
    pub async fn place_order(
        &self,
        prepared: Prepared,
        claimed: Claimed,
        approved: Approved<'_>,
        appointment: Option<&Id>,
    ) -> Delivery<Id> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Receipt {
            id: Text,
            order_id: Text,
            external_id: Many<Ref>,
            related_party: Many<Party>,
        }

        let (body, target) = (
            requests::order(self.config(), approved, appointment),
            self.target(Api::Orders),
        );
        let posted = self.post_once(prepared, claimed, Switch::Submissions, target, &body);
        posted.await.read(|body| {
            let receipt: Receipt = body::receipt(body)?;
            let ids = external_ids(&receipt.external_id);
            let is_anothers =
                self.may_be_foreign(&receipt.related_party) || names_another(&ids, approved.draft);
            receipt
                .id
                .or(&receipt.order_id)
                .id()
                .filter(|_| !is_anothers)
        })
    }

    fn read_order(&self, raw: &RawOrder) -> Read<Owned<Order>> {
        let states = &self.settings(Api::Orders).states;
        self.if_owned(&raw.related_party, || {
            let mut items = Items::default();
            items.add([&raw.product_order_item, &raw.order_item], true);
            let item = |index: usize, raw: &RawItem| {
                let product = raw.product.first();
                let named =
                    || product.and_then(|p| p.name.text().or(p.product_specification.name()));
                Some(Item {
                    id: raw
                        .id
                        .id()
                        .or_else(|| format!("item-{}", index + 1).parse().ok())?,
                    action: raw.action.term(states),
                    state: raw.state.term(states),
                    name: raw
                        .product_offering
                        .name()
                        .or_else(named)
                        .or_else(|| raw.product_offering.first()?.id.text()),
                    offer: raw.product_offering.id(),
                    product: product.and_then(|product| product.id.id()),
                    services: product
                        .map(|p| p.realizing_service.ids())
                        .unwrap_or_default(),
                })
            };
            let placed = raw.order_date.or(&raw.creation_date);
            let payments = items.all.iter().map(|(item, _)| &item.payment);
            let those = |wanted: bool| {
                let all = items.all.iter().enumerate();
                all.filter(|(_, (_, visible))| *visible == wanted)
                    .filter_map(|(index, (raw, _))| item(index, raw))
                    .collect()
            };
            Some(Order {
                id: raw.id.id()?,
                state: raw.state.term(states),
                placed: placed.stamp(),
                made: placed.moment(),
                completed_by: raw.completion_date.moment().map(|moment| moment.latest),
                expected: raw.expected_completion_date.stamp(),
                completed: raw.completion_date.time(),
                items: those(true),
                hidden: those(false),
                is_whole: !items.any_unreadable,
                amounts: self.amounts(raw, &items),
                payments: payments
                    .chain([&raw.payment])
                    .flat_map(|links| links.iter())
                    .filter_map(Link::id)
                    .collect(),
                appointments: (items
                    .all
                    .iter()
                    .flat_map(|(item, _)| item.appointment.iter()))
                .filter_map(Link::id)
                .collect(),
                external_ids: external_ids(&raw.external_id),
            })
        })
    }
}
