#[allow(deprecated)]
pub use crate::deprecated::AvailabilityVerdict as Verdict;

use super::parts::Check;
use crate::{Spec, Tool, schema};
use atf_domain::UpstreamText;
use atf_domain::config::Tier;
use atf_domain::order::ServiceType;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub struct CheckAvailability;

impl Tool for CheckAvailability {
    type Input = Input;
    type Output = Output;
    const SPEC: Spec = Spec {
        name: "check_availability",
        version: 2,
        title: "Check an address",
        description: "Ask whether a fibre or DSL line can be provided at an address. Whether this \
            customer may buy an offer is check_eligibility. On `in_progress`, repeat the same \
            call after `retryAfterSeconds`. `available_with_conditions` means that the line asked \
            for is NOT on offer, only the alternatives. `unknown` is not a no. Nothing is \
            reserved. Give `checkId` to draft_order.",
        tier: Tier::Qualify,
        scopes: &["qualification:check"],
        for_prospects: true,
        budget: crate::MAX_BUDGET,
        lists: &[],
        input: schema::of::<Input>,
        output: schema::of::<Output>,
    };
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Input {
    /// The street's name, without the number.
    #[schemars(length(max = 100), extend("x-personal" = true))]
    pub street: String,
    /// Such as "12" or "12a".
    #[schemars(length(max = 20), extend("x-personal" = true))]
    pub house_number: String,
    /// As a string, with any leading zero.
    #[schemars(length(max = 16), extend("x-leading-zeros" = true, "x-personal" = true))]
    pub postal_code: String,
    #[schemars(length(max = 100), extend("x-personal" = true))]
    pub city: String,
    /// The flat, if `addresses` lists any.
    #[schemars(length(max = 120), extend("x-personal" = true))]
    pub unit: Option<String>,
    #[schemars(extend("x-aliases" = {"fiber": "fibre"}))]
    pub service_type: ServiceType,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Output {
    #[serde(flatten)]
    pub check: Check<Availability>,
    /// The address that was checked, as the operator spells it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<UpstreamText>,
    /// When the address was not recognized: those that may have been meant.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub addresses: Vec<Address>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Address {
    pub street: UpstreamText,
    pub house_number: UpstreamText,
    pub postal_code: UpstreamText,
    pub city: UpstreamText,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<UpstreamText>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Availability {
    Available,
    AvailableWithConditions,
    NotAvailable,
    Unknown,
}
