//! Types that more than one tool takes or gives.

use atf_domain::states::{
    AppointmentStatus, OperatingStatus, ProductStatus, ServiceState, TicketStatus,
};
use atf_domain::{Id, UpstreamText, dates, ticket};
use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[schemars(description = "Only after an `overBudget` result: the page to read.")]
pub struct PageNumber(#[schemars(range(min = 1, max = 9999))] pub usize);

/// A day, in any spelling that has one meaning.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Day(pub NaiveDate);

impl TryFrom<String> for Day {
    type Error = dates::DateError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        dates::parse_day(&text).map(Self)
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ProductState {
    pub id: Id,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<UpstreamText>,
    pub status: ProductStatus,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Service {
    pub id: Id,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<UpstreamText>,
    pub state: ServiceState,
    pub operating_status: OperatingStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Finding {
    pub code: &'static str,
    pub severity: Severity,
    /// What was observed. It never says which system is right.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Done,
    InProgress,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Check<V> {
    pub check_id: Id,
    pub status: CheckStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<V>,
    /// What the verdict means, and what to do next.
    pub explanation: &'static str,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<UpstreamText>,
    /// What is on offer instead.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub alternatives: Vec<Alternative>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub valid_until: Option<atf_domain::Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_seconds: Option<u32>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Alternative {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<UpstreamText>,
}

/// One of the customer's trouble tickets.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ticket {
    pub id: Id,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<UpstreamText>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<ticket::Kind>,
    /// `pending` waits for information, and `resolved` can be opened again.
    pub status: TicketStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub product_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opened: Option<NaiveDate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_resolution: Option<NaiveDate>,
}

/// A technician's booked visit.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Visit {
    /// Absent when the time cannot be told for certain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<dates::Stamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<dates::Stamp>,
    pub state: AppointmentStatus,
    /// Given if it is known to be for this order, or for that ticket.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ticket_id: Option<Id>,
}

/// Where a request stands.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Standing {
    pub request_id: String,
    pub status: String,
    /// What the status means, and what to tell the customer.
    pub notice: String,
    #[schemars(description = atf_domain::text::UNTRUSTED)]
    pub summary: String,
    /// Where a person decides. The link grants nothing by itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<atf_domain::Time>,
    /// The order that a submitted draft became, or that it was about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refund_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ticket_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amount: Option<atf_domain::Money>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<atf_domain::Reason>,
}

/// Where a request stands, with what came of it if it is an action of the operator's own.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ActionStanding {
    #[serde(flatten)]
    pub standing: Standing,
    /// The number of what a completed action has made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(description = atf_domain::text::UNTRUSTED)]
    pub result: Option<serde_json::Map<String, serde_json::Value>>,
}
