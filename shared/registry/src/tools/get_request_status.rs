use super::parts::ActionStanding;
use crate::{MAX_BUDGET, Spec, Tool, schema};
use atf_domain::config::Tier;
use atf_domain::{Id, Time, UpstreamText};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub struct GetRequestStatus;

impl Tool for GetRequestStatus {
    type Input = Input;
    type Output = Output;
    const SPEC: Spec = Spec {
        name: "get_request_status",
        version: 3,
        title: "Request status",
        description: "Show where a draft, ticket or refund request stands, or without an id list \
            the customer's recent ones. `submitted` gives an `orderId` for get_order_status, or a \
            `ticketId`; `completed` gives a `refundId`. `approved` does not yet mean done. \
            `outcome_unknown`, `needs_review` and `escalated` mean that it may have gone through: \
            do not ask for it again.",
        tier: Tier::Read,
        scopes: &["requests:read"],
        for_prospects: false,
        budget: MAX_BUDGET,
        lists: &[],
        input: schema::of::<Input>,
        output: schema::of::<Output>,
    };
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Input {
    pub request_id: Option<Id>,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    #[serde(flatten)]
    pub request: Option<ActionStanding>,
    /// Without `requestId`: those that are open, and then the others, each newest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requests: Option<Vec<Request>>,
    /// The customer has more requests than are listed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_older: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub request_id: String,
    pub kind: String,
    pub status: String,
    /// It has not ended.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_open: bool,
    pub created_at: Time,
    /// The start of its summary. Ask by `requestId` for the rest.
    pub summary: UpstreamText,
    /// For a `cancelled` one: that it is the request that was withdrawn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
}

/// What one keeper of requests answers without an id.
#[derive(Debug, Serialize, Deserialize)]
pub struct Recent {
    pub requests: Vec<Request>,
    pub has_older: bool,
}

/// Draft intake and the connector both answer on this route.
pub const STATUS_ROUTE: &str = "POST /internal/status";
