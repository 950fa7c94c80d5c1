use crate::{MAX_BUDGET, Spec, Tool, schema};
use atf_domain::Id;
use atf_domain::config::Tier;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub struct WithdrawRequest;

impl Tool for WithdrawRequest {
    type Input = Input;
    type Output = Output;
    const SPEC: Spec = Spec {
        name: "withdraw_request",
        version: 1,
        title: "Withdraw a request",
        description: "End a draft or a refund request that has not been sent; `status` is then \
            `cancelled`. It cancels no placed order: that is draft_order_change.",
        tier: Tier::Draft,
        scopes: &["requests:withdraw"],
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
    pub request_id: Id,
}

pub type Output = super::parts::Standing;

/// Draft intake and the connector both answer on this route.
pub const WITHDRAWAL_ROUTE: &str = "POST /internal/withdrawal";
