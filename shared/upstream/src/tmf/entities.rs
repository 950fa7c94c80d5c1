//! `relatedEntity`: the records that a ticket, an outage or a visit is about.

use crate::lenient::{Many, Text};
use atf_domain::Id;
use serde::Deserialize;

/// Flat in v4, wrapped in v5.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Entity {
    id: Text,
    #[serde(rename = "@referredType")]
    referred_type: Text,
    entity: Many<Entity>,
    place: Many<Entity>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sort {
    Product,
    Service,
    Bill,
    Order,
    Ticket,
    WorkOrder,
}

const INVENTORY: &str = "productinventory";

/// By the folded `@referredType`.
const SORTS: [(&str, Sort); 11] = [
    ("product", Sort::Product),
    (INVENTORY, Sort::Product),
    ("service", Sort::Service),
    ("customerfacingservice", Sort::Service),
    ("cmdbciservice", Sort::Service),
    ("customerbill", Sort::Bill),
    ("bill", Sort::Bill),
    ("productorder", Sort::Order),
    ("order", Sort::Order),
    ("troubleticket", Sort::Ticket),
    ("workorder", Sort::WorkOrder),
];

/// Each id, with what sort of record it is if that is stated and known.
#[derive(Clone, Debug, Default)]
pub struct Related(Vec<(Id, Option<Sort>)>);

impl Related {
    pub(super) fn read(entities: &Many<Entity>) -> Self {
        let all = || {
            entities
                .iter()
                .map(|it| it.entity.first().or(it.place.first()).unwrap_or(it))
        };
        // Beside a `product_inventory`, ServiceNow's `product` is a model in its catalog.
        let has_inventory = all().any(|it| it.referred_type.word().as_deref() == Some(INVENTORY));
        let read = |entity: &Entity| {
            let word = entity
                .referred_type
                .word()
                .filter(|it| !(has_inventory && it == "product"));
            let sort = SORTS
                .iter()
                .find(|(name, _)| Some(*name) == word.as_deref());
            Some((entity.id.id()?, sort.map(|(_, sort)| *sort)))
        };
        Self(all().filter_map(read).collect())
    }

    /// An id of no known sort counts as any.
    pub fn names(&self, sort: Sort, id: &Id) -> bool {
        (self.0.iter()).any(|(own, stated)| own == id && stated.is_none_or(|it| it == sort))
    }

    pub fn ids(&self) -> impl Iterator<Item = &Id> {
        self.0.iter().map(|(id, _)| id)
    }

    /// The first that is stated to be of this sort.
    pub fn first(&self, sort: Sort) -> Option<&Id> {
        let found = self.0.iter().find(|(_, stated)| *stated == Some(sort));
        found.map(|(id, _)| id)
    }
}
