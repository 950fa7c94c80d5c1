//! What an order draft proposes.

mod bill;
mod change;
mod cost;
mod details;
mod line;
mod summary;
#[cfg(test)]
mod tests;

pub use change::{Change, Request as ChangeRequest, VISIT_STAYS};
pub use details::{Contact, Details, Posting, Window};
pub use line::{Characteristic, Chosen, Exit, Line, Move, Named, Note, Source, TermAfterMove};

use crate::price::{Price, Span};
use crate::states::ProductStatus;
use crate::{Currency, Id, UpstreamText};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fmt;
use strum::{Display, IntoStaticStr};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    Add,
    Change,
    Remove,
    Suspend,
    Resume,
    Move,
}

impl Action {
    /// Whether the customer gets an offer by it.
    pub fn takes_offer(self) -> bool {
        matches!(self, Self::Add | Self::Change)
    }

    /// Whether a product in this status can be its subject. A line under notice still works, so a
    /// lost phone on it must be stopped.
    pub fn applies_to(self, status: ProductStatus) -> bool {
        status.is_in_use() || (self == Self::Suspend && status == ProductStatus::PendingTerminate)
    }

    /// Whether it switches a product off or on, and leaves all else as it is.
    pub fn sets_status(self) -> bool {
        matches!(self, Self::Suspend | Self::Resume)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Address {
    pub street: String,
    pub house_number: String,
    pub postal_code: String,
    pub city: String,
    /// The flat, or another part of the building.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// Address management's id for it, once that has validated it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<Id>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit_id: Option<Id>,
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}, ", self.street, self.house_number)?;
        self.unit.iter().try_for_each(|it| write!(f, "{it}, "))?;
        write!(f, "{} {}", self.postal_code, self.city)
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ServiceType {
    Fibre,
    Dsl,
}

/// A kind of line at an address.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Installation {
    pub address: Address,
    pub service_type: ServiceType,
}

/// An offer or a product, as its owning system described it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Priced {
    pub id: Id,
    pub name: Option<UpstreamText>,
    pub prices: Vec<Price>,
    pub term: Option<Span>,
}

impl Priced {
    pub fn label(&self) -> &str {
        self.name
            .as_ref()
            .map_or(self.id.as_str(), UpstreamText::as_str)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Purchase {
    /// A bundle's parts follow it.
    pub lines: Vec<Line>,
    pub installation: Option<Installation>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unchecked: BTreeSet<Unchecked>,
    /// Format 1 has none, and its lines have neither choices nor parts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<Details>,
}

/// A check that was not made, because the operator lacks its API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
pub enum Unchecked {
    #[strum(
        to_string = "Eligibility was not checked: offer qualification (TMF679) is not connected."
    )]
    Eligibility,
    #[strum(
        to_string = "Availability was not checked, and the order names no address: service \
        qualification (TMF645) is not connected."
    )]
    Availability,
}

impl Purchase {
    pub fn offers(&self) -> impl Iterator<Item = &Priced> {
        self.lines.iter().filter_map(|line| line.offer.as_ref())
    }

    /// The customer's products that it acts on.
    pub fn given_up(&self) -> impl Iterator<Item = &Priced> {
        self.lines.iter().filter_map(|line| line.product.as_ref())
    }

    /// The visit that is booked before the order is placed.
    pub fn visit(&self) -> Option<Window> {
        self.details.as_ref()?.visit
    }

    /// The first line's that has a price, or else the one that the draft found.
    pub fn currency(&self) -> Option<Currency> {
        let mut prices = (self.offers().chain(self.given_up())).flat_map(|it| &it.prices);
        let stated = prices.next().map(|price| price.price.currency());
        stated.or(self.details.as_ref().and_then(|it| it.currency))
    }
}

fn distinct<T: PartialEq>(all: impl Iterator<Item = T>) -> Vec<T> {
    let mut distinct = Vec::new();
    for one in all {
        if !distinct.contains(&one) {
            distinct.push(one);
        }
    }
    distinct
}

/// Where a draft stands. These are never TMF622's names: a draft is not an order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DraftStatus {
    AwaitingApproval,
    Approved,
    Submitting,
    Submitted,
    Rejected,
    Expired,
    Stale,
    Failed,
    OutcomeUnknown,
    NeedsReview,
    Cancelled,
}
