//! What a ticket draft proposes, and when two tickets are about the same matter.

use crate::order::Named;
use crate::text::{Line, fold};
use crate::{Id, Reason};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use strum::{Display, EnumIter, IntoEnumIterator};

/// Of a ticket draft's id.
pub const PREFIX: &str = "tk-";

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumIter,
)]
#[serde(rename_all = "snake_case", try_from = "String")]
#[strum(serialize_all = "snake_case")]
#[schemars(!try_from)]
pub enum Kind {
    Fault,
    BillingDispute,
    Complaint,
    Handover,
}

impl TryFrom<String> for Kind {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        let known = Self::iter().find(|kind| fold(&kind.to_string()) == fold(&word));
        known.ok_or_else(|| {
            format!("`{word}` is not one of fault, billing_dispute, complaint and handover")
        })
    }
}

impl Kind {
    pub fn heading(self) -> &'static str {
        match self {
            Self::Fault => "Fault",
            Self::BillingDispute => "Billing dispute",
            Self::Complaint => "Complaint",
            Self::Handover => "Handover to a person",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub kind: Kind,
    /// The agent's own words, which nothing has verified.
    pub description: Line<2000>,
    pub product: Option<Named>,
    pub bill: Option<Named>,
    pub order: Option<Id>,
    /// What the facade saw when it was drafted: states, findings and outages.
    pub observations: Vec<Reason>,
    /// Not all the customer's tickets could be read, so one on the same matter may be open.
    pub may_be_open: bool,
    /// The operator's own additions to the ticket.
    pub extra: Map<String, Value>,
}

impl Report {
    /// The one record that it is about.
    pub fn subject(&self) -> Option<&Id> {
        let [product, bill] = [&self.product, &self.bill].map(|it| it.as_ref().map(|it| &it.id));
        match self.kind {
            Kind::Fault => product,
            _ => bill.or(self.order.as_ref()).or(product),
        }
    }

    /// The same for two reports of one kind with one subject, or with none and the same words.
    pub fn matter(&self) -> String {
        match self.subject() {
            Some(id) => format!("{} about {id}", self.kind),
            None => format!("{} saying {}", self.kind, fold(self.description.as_str())),
        }
    }

    /// Without the agent's words, so that it can stand wherever a request is named.
    pub fn headline(&self) -> String {
        let about = [
            self.product.as_ref().map(ToString::to_string),
            self.bill.as_ref().map(|bill| format!("bill {bill}")),
            self.order.as_ref().map(|order| format!("order {order}")),
        ];
        match Vec::from_iter(about.into_iter().flatten()).join(", ") {
            about if about.is_empty() => self.kind.heading().into(),
            about => format!("{}: {about}", self.kind.heading()),
        }
    }
}

/// What a ticket's description starts with, so that the ticket is found in a system that keeps no
/// id of ours. Only the start is read, and an agent's words come after it.
#[derive(Clone, Debug, PartialEq)]
pub struct Marker {
    pub request: String,
    pub kind: Kind,
}

impl Marker {
    /// The marker, and the rest of the description.
    pub fn read(description: &str) -> Option<(Self, &str)> {
        let (inner, rest) = description
            .trim_start()
            .strip_prefix('[')?
            .split_once(']')?;
        let (request, kind) = inner.split_once(' ')?;
        let (request, kind) = (request.to_lowercase(), kind.to_owned().try_into().ok()?);
        request
            .starts_with(PREFIX)
            .then_some((Self { request, kind }, rest))
    }

    pub fn before(&self, description: &str) -> String {
        format!("[{} {}] {description}", self.request, self.kind)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agents_words_cannot_pass_for_a_marker() {
        let marker = Marker {
            request: "tk-1".into(),
            kind: Kind::BillingDispute,
        };
        let forged = "[tk-2 fault] No dial tone";
        let written = marker.before(forged);
        assert_eq!(
            Marker::read(&written),
            Some((marker, &*format!(" {forged}")))
        );
        for other in [
            "See [tk-2 fault]",
            "[urgent fault] Down",
            "[tk-2 other]",
            "[tk-2",
        ] {
            assert_eq!(Marker::read(other), None, "{other}");
        }
    }
}
