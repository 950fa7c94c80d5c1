//! What an order says beside its lines.

use super::Named;
use crate::config::Config;
use crate::{Api, Currency, UpstreamText, dates::Stamp};
use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::fmt;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    /// The billing account.
    pub account: Option<Named>,
    pub contact: Option<Contact>,
    /// Without one, the order starts as soon as it can.
    pub start: Option<NaiveDate>,
    pub visit: Option<Window>,
    /// The catalog's, for an order that has no price.
    pub currency: Option<Currency>,
    pub posting: Posting,
}

/// Whom the operator tells of the order's progress. It comes from the billing account, so that no
/// agent can redirect it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contact {
    pub name: Option<UpstreamText>,
    pub email: Option<UpstreamText>,
    pub phone: Option<UpstreamText>,
}

impl Contact {
    pub fn address(&self) -> Option<&UpstreamText> {
        self.email.as_ref().or(self.phone.as_ref())
    }
}

/// When a technician comes, in the zone that the operator gave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Window {
    pub start: Stamp,
    pub end: Stamp,
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let end = self.end.with_timezone(self.start.offset());
        let until = match end.date_naive() == self.start.date_naive() {
            true => end.format("%H:%M (UTC%:z)"),
            false => end.format("%Y-%m-%d %H:%M (UTC%:z)"),
        };
        write!(f, "{} to {until}", self.start.format("%Y-%m-%d %H:%M"))
    }
}

/// The operator's own additions to the order. They are kept with the draft, so that its digest
/// covers them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Posting {
    pub channel: Option<String>,
    pub extra: Map<String, Value>,
    pub item_extra: Map<String, Value>,
    /// For the booking.
    pub visit_extra: Map<String, Value>,
}

impl Posting {
    pub fn of(config: &Config) -> Self {
        let orders = config.apis.get(Api::Orders);
        Self {
            channel: config.orders.channel.clone(),
            extra: orders.extra.clone(),
            item_extra: orders.item_extra.clone(),
            visit_extra: config.apis.get(Api::Appointments).extra.clone(),
        }
    }
}
