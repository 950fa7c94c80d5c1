//! Which tickets need a person, and where ticket systems differ in the body that they take.

use crate::ticket::Kind;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tickets {
    /// The kinds that are opened without their user's confirmation.
    pub automatic: BTreeSet<Kind>,
    /// How many of those one customer gets in 24 hours.
    pub per_customer: usize,
}

impl Default for Tickets {
    fn default() -> Self {
        Self {
            automatic: BTreeSet::new(),
            per_customer: 3,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TicketBody {
    pub types: BTreeMap<Kind, String>,
    pub severities: BTreeMap<Kind, String>,
    /// The `@referredType` of each thing that a ticket names. Empty leaves it to the ticket's note.
    pub customer_type: String,
    pub product_type: String,
    pub bill_type: String,
    pub order_type: String,
}
