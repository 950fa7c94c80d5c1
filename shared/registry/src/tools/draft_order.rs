pub use crate::intake::{INTAKE_ROUTE, Proposal};

use super::parts::Day;
use crate::{MAX_BUDGET, Spec, Tool, schema};
use atf_domain::config::Tier;
use atf_domain::{Id, Time, order::Action};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub struct DraftOrder;

impl Tool for DraftOrder {
    type Input = Input;
    type Output = Output;
    const SPEC: Spec = Spec {
        name: "draft_order",
        version: 3,
        title: "Draft an order",
        description: "Propose adding, changing, removing, suspending (a lost phone), resuming or \
            moving products. This orders NOTHING: a person must approve the draft at \
            `approvalUrl`, and you cannot. Show the summary and the link, then follow it with \
            get_request_status. Repeating the call returns the same draft. On `in_progress` there \
            is no draft yet: repeat the call after `retryAfterSeconds`. For money back, use \
            request_refund.",
        tier: Tier::Draft,
        scopes: &["orders:draft"],
        for_prospects: false,
        budget: MAX_BUDGET,
        lists: &[],
        input: schema::of::<Input>,
        output: schema::of::<Output>,
    };
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Input {
    #[schemars(length(min = 1, max = 20))]
    pub items: Vec<Item>,
    /// The `checkId` from check_availability, for a new line or a move.
    pub availability_check_id: Option<Id>,
    /// From find_appointments.
    pub slot_id: Option<Id>,
    /// Only if an error asks for it, or the customer names one.
    pub billing_account_id: Option<Id>,
    /// As YYYY-MM-DD. At once when left out.
    #[schemars(with = "Option<String>", length(max = 40))]
    pub start_date: Option<Day>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Item {
    pub action: Action,
    /// The offer to get. Leave it out to change only `choices`.
    pub offer_id: Option<Id>,
    /// The customer's product, for every action but add.
    pub product_id: Option<Id>,
    /// For add. 1 when left out.
    #[schemars(range(min = 1, max = 99))]
    pub quantity: Option<u32>,
    /// The line that an add-on is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub for_product_id: Option<Id>,
    /// As find_offers lists them for the `offerId`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 30))]
    pub choices: Vec<Choice>,
    /// A bundle's optional or chosen parts. Quantity 0 declines a default.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 20))]
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    #[schemars(length(max = 120))]
    pub name: String,
    #[schemars(length(max = 120), extend("x-personal" = true, "x-any-scalar" = true))]
    pub value: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Part {
    pub offer_id: Id,
    #[schemars(range(min = 0, max = 99))]
    pub quantity: Option<u32>,
    #[serde(default)]
    #[schemars(length(max = 30))]
    pub choices: Vec<Choice>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
    /// The draft's status, or `in_progress` while there is no draft yet.
    pub status: String,
    pub notice: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(description = atf_domain::text::UNTRUSTED)]
    pub summary: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_seconds: Option<u32>,
}
