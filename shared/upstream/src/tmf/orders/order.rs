//! One order and its items, whatever dialect they came in.

use crate::party::Owned;
use atf_domain::dates::{Moment, Stamp};
use atf_domain::price::Price;
use atf_domain::states::{ItemAction, OrderState};
use atf_domain::{Id, Time, UpstreamText};
use std::collections::BTreeSet;

#[derive(Clone, Debug)]
pub struct Order {
    pub id: Id,
    pub state: OrderState,
    pub placed: Option<Stamp>,
    pub expected: Option<Stamp>,
    pub completed: Option<Time>,
    /// Nested items follow their parent.
    pub items: Vec<Item>,
    /// Whether all the items that it lists could be read.
    pub is_whole: bool,
    /// Its one-off and recurring sums, before discounts. `None` unless it states them all.
    pub amounts: Option<Vec<Price>>,
    /// Those that the operator keeps from the customer.
    pub(super) hidden: Vec<Item>,
    /// The payments that the order itself names.
    pub payments: Vec<Id>,
    /// The visits that its items name.
    pub appointments: BTreeSet<Id>,
    /// The latest that it can have been completed.
    pub completed_by: Option<Time>,
    pub(super) made: Option<Moment>,
    pub(super) external_ids: Vec<String>,
}

impl Order {
    /// Those of all its items. `None` if that is not known of one.
    pub fn offers(&self) -> Option<BTreeSet<Id>> {
        let items = self.items.iter().chain(&self.hidden);
        let named: Option<BTreeSet<_>> = items.map(|item| item.offer.clone()).collect();
        named.filter(|all| self.is_whole && !all.is_empty())
    }
}

impl Owned<Order> {
    /// Hides the items that are about this product.
    pub fn hide(&mut self, product: &Id) {
        let order = &mut self.0;
        let about = |item: &mut Item| item.product.as_ref() == Some(product);
        order.hidden.extend(order.items.extract_if(.., about));
    }
}

#[derive(Clone, Debug)]
pub struct Item {
    pub id: Id,
    pub action: ItemAction,
    pub state: OrderState,
    pub name: Option<UpstreamText>,
    pub offer: Option<Id>,
    pub product: Option<Id>,
    pub services: Vec<Id>,
}
