#[allow(deprecated)]
pub use crate::deprecated::EligibilityVerdict as Verdict;

use super::parts::Check;
use crate::{MAX_BUDGET, Spec, Tool, schema};
use atf_domain::Id;
use atf_domain::config::Tier;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub struct CheckEligibility;

impl Tool for CheckEligibility {
    type Input = Input;
    type Output = Output;
    const SPEC: Spec = Spec {
        name: "check_eligibility",
        version: 1,
        title: "Check eligibility",
        description: "Ask whether this customer may buy one offer. Whether a line reaches an \
            address is check_availability. On `in_progress`, repeat the same call after \
            `retryAfterSeconds`. `eligible_with_conditions` means that this offer is NOT open to \
            them, only the alternatives. `unknown` is not a no. Nothing is reserved.",
        tier: Tier::Qualify,
        scopes: &["qualification:check"],
        for_prospects: true,
        budget: MAX_BUDGET,
        lists: &[],
        input: schema::of::<Input>,
        output: schema::of::<Output>,
    };
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Input {
    /// An offer's id from find_offers.
    pub offer_id: Id,
}

pub type Output = Check<Eligibility>;

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Eligibility {
    Eligible,
    EligibleWithConditions,
    NotEligible,
    Unknown,
}
