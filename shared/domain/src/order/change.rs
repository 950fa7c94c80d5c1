//! What a draft proposes for an order that is placed already.

use super::Window;
use crate::{Id, Reason, UpstreamText};
use serde::{Deserialize, Serialize};

pub const VISIT_STAYS: &str = "Its visit stays booked until the operator cancels that too.";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub order: Id,
    /// What was ordered.
    pub items: Vec<UpstreamText>,
    /// The order names a visit.
    pub has_visit: bool,
    /// The agent's own words, which nothing has verified.
    pub reason: Option<Reason>,
    pub request: Request,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Request {
    Cancel,
    Reschedule {
        appointment: Id,
        from: Window,
        to: Window,
        /// Nothing ties the appointment to the order, but it is the only one that can be its.
        is_presumed: bool,
    },
}

impl Change {
    pub fn summary(&self) -> String {
        let items = self.items.iter().map(ToString::to_string).collect();
        let order = match crate::text::first_few(items, ", ") {
            items if items.is_empty() => format!("order {}", self.order),
            items => format!("order {} ({items})", self.order),
        };
        match &self.request {
            Request::Cancel if self.has_visit => {
                format!("Ask to cancel the whole of {order}. {VISIT_STAYS}")
            }
            Request::Cancel => format!("Ask to cancel the whole of {order}."),
            Request::Reschedule { from, to, .. } => {
                format!("Move the visit for {order}. Now: {from}. Then: {to}.")
            }
        }
    }
}
