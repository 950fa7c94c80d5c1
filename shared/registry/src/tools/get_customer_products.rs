use super::parts::PageNumber;
use crate::{MAX_BUDGET, Spec, Tool, schema};
use atf_domain::config::Tier;
use atf_domain::{Id, UpstreamText, price::Price, states::ProductStatus};
use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub struct GetCustomerProducts;

impl Tool for GetCustomerProducts {
    type Input = Input;
    type Output = Output;
    const SPEC: Spec = Spec {
        name: "get_customer_products",
        version: 3,
        title: "The customer's products",
        description: "List the plans and add-ons that this customer has or had, with status, price \
            and dates. For what can be bought, use find_offers. `active` is the status of the \
            contract and does not mean that the line works: ask get_service_status. A product \
            that was just ordered may not be listed yet: ask list_orders.",
        tier: Tier::Read,
        scopes: &["products:read"],
        for_prospects: false,
        budget: MAX_BUDGET,
        lists: &["/products"],
        input: schema::of::<Input>,
        output: schema::of::<Output>,
    };
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Input {
    /// Only products with this status.
    #[schemars(extend("x-aliases" = {"canceled": "cancelled"}))]
    pub status: Option<ProductStatus>,
    /// Only products whose type or name has these words, such as "mobile".
    #[schemars(length(max = 120))]
    pub product_type: Option<String>,
    pub page: Option<PageNumber>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    pub products: Vec<Product>,
    /// When `productType` matched nothing: the types that this customer has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub product_types: Vec<UpstreamText>,
    /// What could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Product {
    pub id: Id,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<UpstreamText>,
    pub status: ProductStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phone_number: Option<UpstreamText>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<UpstreamText>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub billing_account_id: Option<Id>,
    /// The line that it is an add-on to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub for_product_id: Option<Id>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub prices: Vec<Price>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_date: Option<NaiveDate>,
    /// The end of the minimum term.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub term_ends: Option<NaiveDate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_date: Option<NaiveDate>,
}
