//! What the catalog and the inventory say of some items.

use crate::Item;
use atf_domain::order::{Action, Line, ServiceType};
use atf_domain::{Api, Currency, Failure, Id};
use atf_upstream::tmf::catalog::{Catalog, Offer};
use atf_upstream::tmf::inventory::Product;
use atf_upstream::{Listing, Owned, Session};
use chrono::NaiveDate;
use std::collections::BTreeSet;

pub struct Facts {
    pub(crate) catalog: Catalog,
    /// The offers that are given up. They may be long gone, and a draft can do without them.
    former: Option<Catalog>,
    /// Those that the items name.
    pub(crate) products: Vec<Owned<Product>>,
    pub(crate) inventory: Inventory,
    pub(crate) today: NaiveDate,
    pub(crate) move_restarts_term: Option<bool>,
}

/// All the customer's products.
pub(crate) enum Inventory {
    /// Nothing hangs on it, or the operator has none.
    NotAsked,
    Read(Listing<Owned<Product>>),
    Failed(Failure),
}

impl Inventory {
    async fn read(upstream: &Session<'_>, is_needed: bool) -> Self {
        match is_needed && upstream.snapshot().config.apis.has(Api::Products) {
            true => upstream
                .all_products()
                .await
                .map_or_else(Self::Failed, Self::Read),
            false => Self::NotAsked,
        }
    }
}

impl Facts {
    /// The ids of the products that the items name.
    pub fn products_in(items: &[Item]) -> BTreeSet<Id> {
        let named = items.iter().flat_map(|it| [&it.product, &it.for_product]);
        named.flatten().cloned().collect()
    }

    /// For a new draft. The ids come from the conversation.
    pub async fn read(
        upstream: &Session<'_>,
        items: &[Item],
        today: NaiveDate,
    ) -> Result<Self, Failure> {
        let mut products = upstream
            .requested_products(&Self::products_in(items))
            .await?;
        upstream.price(&mut products).await;
        let mut facts = Self::about(upstream, items, products, today).await?;
        if matches!(facts.inventory, Inventory::NotAsked) {
            let adds = items.iter().any(|it| it.action == Action::Add);
            let has_add_on = facts.products.iter().any(|it| it.line.is_some());
            facts.inventory = Inventory::read(upstream, adds || has_add_on).await;
        }
        Ok(facts)
    }

    /// For products that have been read, with their prices.
    pub async fn about(
        upstream: &Session<'_>,
        items: &[Item],
        products: Vec<Owned<Product>>,
        today: NaiveDate,
    ) -> Result<Self, Failure> {
        let present = |item: &Item| {
            let product = products
                .iter()
                .find(|it| Some(&it.priced.id) == item.product.as_ref());
            product?.offer.clone()
        };
        // A move needs its offer too, which says what kind of line it is.
        let gets = (items.iter()).filter(|it| it.action.takes_offer() || it.action == Action::Move);
        let wanted: BTreeSet<_> = gets
            .filter_map(|it| it.offer.clone().or(present(it)))
            .collect();
        let former = items
            .iter()
            .filter_map(present)
            .filter(|id| !wanted.contains(id))
            .collect();
        let (catalog, former) =
            futures::join!(upstream.catalog(&wanted), upstream.catalog(&former));
        let catalog = catalog?;
        Ok(Self {
            inventory: Inventory::read(upstream, catalog.has_dependencies()).await,
            catalog,
            former: former.ok(),
            products,
            today,
            move_restarts_term: upstream.snapshot().config.orders.move_restarts_term,
        })
    }

    pub fn offer(&self, id: &Id) -> Option<Offer<'_>> {
        self.catalog.offer(id)
    }

    /// The offers for which the customer must be eligible. A part that is not sold alone goes with
    /// its bundle.
    pub fn to_qualify(&self, lines: &[Line]) -> BTreeSet<Id> {
        let new = lines.iter().filter(|line| !line.keeps_offer);
        let ids = new.filter_map(|line| Some((&line.offer.as_ref()?.id, line.part_of.is_some())));
        let goes_along = |id| {
            self.offer(id)
                .is_some_and(|it| it.is_sold_alone() == Ok(false))
        };
        let ids = ids.filter(|(id, is_part)| !(*is_part && goes_along(id)));
        ids.map(|(id, _)| id.clone()).collect()
    }

    pub(crate) fn offer_of(&self, product: &Product) -> Option<Offer<'_>> {
        let id = product.offer.as_ref()?;
        self.offer(id).or_else(|| self.former.as_ref()?.offer(id))
    }

    /// One that an item names, or that the inventory lists.
    pub(crate) fn product(&self, id: &Id) -> Option<&Product> {
        let mut all = self.products.iter().chain(self.listed());
        all.find(|product| product.priced.id == *id).map(|it| &**it)
    }

    pub(crate) fn listed(&self) -> &[Owned<Product>] {
        match &self.inventory {
            Inventory::Read(listing) => &listing.records,
            Inventory::NotAsked | Inventory::Failed(_) => &[],
        }
    }

    /// The kind of line that a product's offer has, or that one of its parts has.
    pub(crate) fn line_of(&self, product: &Product) -> Option<ServiceType> {
        self.offer_of(product)?.overview().needs_line
    }

    /// The currency of the products' prices or of their offers', for an order that has no price.
    pub fn currency(&self) -> Option<Currency> {
        self.products.iter().find_map(|product| {
            let listed = || {
                self.offer_of(product)?
                    .overview()
                    .priced
                    .prices
                    .into_iter()
                    .next()
            };
            let price = product.priced.prices.first().cloned().or_else(listed)?;
            Some(price.price.currency())
        })
    }
}
