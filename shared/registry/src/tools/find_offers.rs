use super::parts::PageNumber;
use crate::{MAX_BUDGET, Spec, Tool, schema};
use atf_domain::config::Tier;
use atf_domain::offer::{Choice, Group, Part};
use atf_domain::price::{Price, Span};
use atf_domain::{Id, UpstreamText};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::ops::Not;

pub struct FindOffers;

impl Tool for FindOffers {
    type Input = Input;
    type Output = Output;
    const SPEC: Spec = Spec {
        name: "find_offers",
        version: 3,
        title: "Find offers",
        description: "Search the catalog for plans and add-ons, with their prices and minimum \
            term. For what the customer already has, use get_customer_products. A listed offer \
            may still not be open to this customer or address: ask check_eligibility and \
            check_availability, if you have them. Prices are before discounts, and with `from` \
            the lowest. Never quote a price for an offer that has none.",
        tier: Tier::Read,
        scopes: &["catalog:read"],
        for_prospects: true,
        budget: MAX_BUDGET,
        lists: &["/offers"],
        input: schema::of::<Input>,
        output: schema::of::<Output>,
    };
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Input {
    /// A few words that must all occur in the offer, such as "fibre 500".
    #[schemars(length(max = 100))]
    pub query: Option<String>,
    /// A category name, such as "mobile".
    #[schemars(length(max = 120))]
    pub category: Option<String>,
    /// Shows one offer, with its choices and parts.
    pub offer_id: Option<Id>,
    pub page: Option<PageNumber>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    pub offers: Vec<Offer>,
    /// When nothing matched: the categories that there are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub categories: Vec<UpstreamText>,
    /// What is left out, and how to see it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Offer {
    pub id: Id,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<UpstreamText>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub category: Option<UpstreamText>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<UpstreamText>,
    /// Its fixed parts and characteristics, such as its allowance.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub includes: Vec<UpstreamText>,
    /// With those of the parts that it must have.
    pub prices: Vec<Price>,
    /// A bundle's prices, added up.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub totals: Vec<Price>,
    /// The prices are the lowest, and other choices may raise them.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub from: bool,
    /// The minimum term.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub term: Option<Span>,
    /// The minimum terms to choose from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub terms: Vec<UpstreamText>,
    /// Ask for it by `offerId` to see what can be chosen.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub has_choices: bool,
    /// It is ordered for one of the customer's lines.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub add_on: bool,
    /// It is not sold without these offers, in the same draft or as the customer's products.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<Id>,
    /// It is on offer to this customer, and not to everybody.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub personal: bool,
    /// Ordering it takes a check_availability for this kind of line, if you have that tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs_line: Option<atf_domain::order::ServiceType>,
    /// Present when it cannot be ordered, and says why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_orderable: Option<String>,
    /// Only with `offerId`, as are `parts` and `groups`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<Choice>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Part>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<Group>,
}
