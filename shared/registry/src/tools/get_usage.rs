use super::parts::PageNumber;
use crate::{MAX_BUDGET, Spec, Tool, schema};
use atf_domain::config::Tier;
use atf_domain::{Id, Money, UpstreamText, dates::Stamp, states::BucketStatus};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub struct GetUsage;

impl Tool for GetUsage {
    type Input = Input;
    type Output = Output;
    const SPEC: Spec = Spec {
        name: "get_usage",
        version: 1,
        title: "Usage",
        description: "Show what one product has used and has left of its allowances, in their own \
            units, and until when they run. An absent `remaining` is not known: it is neither \
            zero nor unlimited. An add-on has allowances of its own. For past charges, use \
            get_bills; for a line that does not work, get_service_status.",
        tier: Tier::Read,
        scopes: &["usage:read"],
        for_prospects: false,
        budget: MAX_BUDGET,
        lists: &["/allowances"],
        input: schema::of::<Input>,
        output: schema::of::<Output>,
    };
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Input {
    /// A product's id from get_customer_products.
    pub product_id: Id,
    pub page: Option<PageNumber>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    pub product_id: Id,
    pub allowances: Vec<Allowance>,
    /// What is counted outside the allowances. None listed does not prove that there is none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outside_allowances: Vec<Outside>,
    /// The operator's page on which the customer buys more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub top_up_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notice: Option<&'static str>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Allowance {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<UpstreamText>,
    /// A decimal number. On a shared allowance, it is everybody's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remaining: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<UpstreamText>,
    /// Present when `used` is in another unit than `unit`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used_unit: Option<UpstreamText>,
    /// What the operator says in place of `remaining`, such as "Unlimited".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remaining_text: Option<UpstreamText>,
    /// When it ends, and renews if it recurs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Stamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<BucketStatus>,
    /// Other people draw on it too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shared: bool,
    /// It is the customer's, and does not say which of their products it serves.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub for_account: bool,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outside {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub charge: Option<Money>,
    /// In place of `charge`, with `unit`. With neither, the amount cannot be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<UpstreamText>,
}
