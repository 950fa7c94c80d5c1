use crate::{MAX_BUDGET, Spec, Tool, schema};
use atf_domain::config::Tier;
use atf_domain::{Id, Reason};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub struct DraftOrderChange;

impl Tool for DraftOrderChange {
    type Input = Input;
    type Output = Output;
    const SPEC: Spec = Spec {
        name: "draft_order_change",
        version: 1,
        title: "Draft a change to an order",
        description: "Propose cancelling an open order, or moving its visit. This changes NOTHING \
            until a person approves at `approvalUrl`; follow it with get_request_status. \
            `submitted` does not mean cancelled: say so only when get_order_status does. For a \
            draft that is not ordered yet, use withdraw_request; to end a product, draft_order.",
        tier: Tier::Draft,
        scopes: &["orders:change"],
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
    pub order_id: Id,
    pub action: Action,
    /// Why, in a sentence.
    #[schemars(with = "Option<String>", length(max = 500), extend("x-personal" = true))]
    pub reason: Option<Reason>,
    /// To reschedule: from find_appointments for this `orderId`.
    pub slot_id: Option<Id>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Cancel,
    Reschedule,
}

pub type Output = super::parts::Standing;
