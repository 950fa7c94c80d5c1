use crate::{Spec, Tool, schema};
use atf_domain::Id;
use atf_domain::config::Tier;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub struct RequestRefund;

impl Tool for RequestRefund {
    type Input = Input;
    type Output = Output;
    const SPEC: Spec = Spec {
        name: "request_refund",
        version: 2,
        title: "Request a refund",
        description: "Ask for money back on one paid order. Small refunds may be paid at once; \
            others wait for a supervisor, and you cannot approve them. Money has moved only when \
            `status` is `completed`. Otherwise follow it with get_request_status; never split a \
            refund or ask again in other words. It does not end a product: that is draft_order.",
        tier: Tier::Draft,
        scopes: &["refunds:request"],
        for_prospects: false,
        budget: 4096,
        lists: &[],
        input: schema::of::<Input>,
        output: schema::of::<Output>,
    };
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Input {
    /// The paid order's id.
    pub order_id: Id,
    /// Why, in a sentence. A supervisor may read it.
    #[schemars(length(max = 500), extend("x-personal" = true))]
    pub reason: String,
    /// In the payment's currency, such as "12.50". All that remains when left out.
    #[schemars(length(max = 32))]
    pub amount: Option<String>,
}

pub type Output = super::parts::Standing;

pub const CONNECTOR_ROUTE: &str = "POST /internal/refunds";
