//! What an order says that it costs.

use super::{Items, RawOrder};
use crate::lenient::Text;
use crate::session::Session;
use crate::tmf::inventory::identity::HAS_PART;
use crate::tmf::prices::CatalogPrices;
use atf_domain::price::{self, Price};
use atf_domain::states::ItemAction;
use atf_domain::{Api, text::fold};
use serde::Deserialize;
use std::collections::BTreeSet;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ItemLink {
    id: Text,
    relationship_type: Text,
}

impl Session<'_> {
    /// The ids of the items that name another as their part, and of those parts.
    fn bundled<'a>(&self, items: &'a Items) -> BTreeSet<&'a str> {
        let ours = fold(&self.settings(Api::Orders).body.has_part);
        let is_part = |link: &&ItemLink| {
            let kind = link.relationship_type.word();
            kind.is_some_and(|kind| kind == ours || HAS_PART.contains(&&*kind))
        };
        let mut ids = BTreeSet::new();
        for (item, _) in &items.all {
            for link in item.product_order_item_relationship.iter().filter(is_part) {
                ids.extend(item.id.get().into_iter().chain(link.id.get()));
            }
        }
        ids
    }

    /// The order's own totals, or else the sums of its items' prices.
    pub(super) fn amounts(&self, order: &RawOrder, items: &Items) -> Option<Vec<Price>> {
        let (catalog, states) = (CatalogPrices::new(), &self.settings(Api::Orders).states);
        let read = |list| self.price_reader(Api::Orders, &catalog).stated(list).ok();
        if order.order_total_price.is_given() {
            return Some(price::totals(
                read(&order.order_total_price)?.iter().map(|it| (it, 1)),
            ));
        }
        let (mut due, bundled) = (Vec::new(), self.bundled(items));
        for (item, _) in &items.all {
            let (prices, count) = match item.item_total_price.is_given() {
                true => (read(&item.item_total_price)?, 1),
                false => (
                    read(&item.item_price)?,
                    item.quantity.read(Text::count).ok()?.unwrap_or(1),
                ),
            };
            let has_parts = item.product_order_item.is_given() || item.order_item.is_given();
            // A bundle's item may have its price on its parts, and a part on its bundle.
            let is_bundled = has_parts || item.id.get().is_some_and(|id| bundled.contains(id));
            match item.action.term(states) {
                ItemAction::Remove | ItemAction::NoChange => {}
                ItemAction::Add if prices.is_empty() && !is_bundled => return None,
                // Its total may or may not have theirs in it.
                _ if has_parts && item.item_total_price.is_given() => return None,
                _ => due.extend(prices.into_iter().map(|price| (price, count))),
            }
        }
        let totals = price::totals(due.iter().map(|(price, count)| (price, *count)));
        Some(totals).filter(|it| !(it.is_empty() || items.any_unreadable))
    }
}
