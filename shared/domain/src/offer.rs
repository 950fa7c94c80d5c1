//! What can be chosen in an offer, as an agent is told it.

use crate::price::Price;
use crate::{Id, UpstreamText};
use schemars::JsonSchema;
use serde::Serialize;
use std::ops::Not;

/// What something costs, or why it cannot be had.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cost {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub prices: Vec<Price>,
    /// The prices are the lowest, and other choices may raise them.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub from: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_orderable: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Choice {
    pub name: UpstreamText,
    /// It has no default, so the customer must be asked.
    pub required: bool,
    #[serde(rename = "default", skip_serializing_if = "Option::is_none")]
    pub default_value: Option<UpstreamText>,
    pub values: Vec<ChoiceValue>,
    /// How many further values there are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub more_values: Option<usize>,
    /// What it takes beside `values`: text, text with a pattern, or a number in a range.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub takes: Option<UpstreamText>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ChoiceValue {
    pub value: UpstreamText,
    /// The offer's own prices with this value. Absent where the choice does not affect them.
    #[serde(flatten)]
    pub cost: Cost,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Part {
    pub offer_id: Id,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<UpstreamText>,
    pub min: u32,
    pub max: u32,
    /// How many a draft has unless it says otherwise.
    pub default_quantity: u32,
    /// The innermost of `groups` that it counts toward.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<UpstreamText>,
    /// The names of its own choices. find_offers with its `offerId` has their values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<UpstreamText>,
    /// What one adds to the bundle's price.
    #[serde(flatten)]
    pub cost: Cost,
}

/// Parts of which a number must be taken, counted together.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Group {
    pub name: UpstreamText,
    pub min: u32,
    pub max: u32,
}
