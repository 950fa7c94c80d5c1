use crate::{MAX_BUDGET, Spec, Tool, schema};
use atf_domain::config::Tier;
use atf_domain::{Id, Reason, Time, text::Line, ticket::Kind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub struct DraftTicket;

impl Tool for DraftTicket {
    type Input = Input;
    type Output = Output;
    const SPEC: Spec = Spec {
        name: "draft_ticket",
        version: 1,
        title: "Draft a ticket",
        description: "Report a `fault`, dispute a charge, complain, or hand over to a person with \
            a summary. First ask get_service_status about a fault, and get_bills about a charge, \
            if you have them. Unless `status` is `submitted`, no ticket is open yet: the customer \
            confirms at `approvalUrl`, and you cannot. Follow it with get_request_status. \
            `already_open` names the ticket that has this matter: do not ask again in other \
            words. It moves no money: that is request_refund.",
        tier: Tier::Draft,
        scopes: &["tickets:draft"],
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
    #[schemars(extend("x-aliases" = {"dispute": "billing_dispute", "handoff": "handover"}))]
    pub kind: Kind,
    /// What happened, what was tried and what the customer wants. No card or bank details.
    #[schemars(with = "String", length(max = 2000), extend("x-personal" = true))]
    pub description: Line<2000>,
    /// Required for a fault.
    pub product_id: Option<Id>,
    /// The bill that is disputed, from get_bills.
    #[schemars(with = "Option<Id>")]
    pub bill_id: Option<Line<128>>,
    pub order_id: Option<Id>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
    /// The draft's status, or `already_open` when there is no draft.
    pub status: String,
    pub notice: String,
    #[schemars(description = atf_domain::text::UNTRUSTED)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ticket_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
}
