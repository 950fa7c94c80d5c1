use super::parts::{Day, PageNumber};
use crate::{MAX_BUDGET, Spec, Tool, schema};
use atf_domain::config::Tier;
use atf_domain::{Id, UpstreamText, price::Price, states::OrderState};
use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub struct ListOrders;

impl Tool for ListOrders {
    type Input = Input;
    type Output = Output;
    const SPEC: Spec = Spec {
        name: "list_orders",
        version: 2,
        title: "The customer's orders",
        description: "List this customer's orders, newest first. For the details of one, or why \
            it is late, use get_order_status. Drafts that wait for approval are not orders and \
            are not listed: ask get_request_status. `closed` includes failed and cancelled \
            orders; one whose state is unknown counts as open.",
        tier: Tier::Read,
        scopes: &["orders:read"],
        for_prospects: false,
        budget: MAX_BUDGET,
        lists: &["/orders"],
        input: schema::of::<Input>,
        output: schema::of::<Output>,
    };
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Input {
    pub state: Option<Openness>,
    /// The first order date to include, as YYYY-MM-DD.
    #[schemars(with = "Option<String>", length(max = 40))]
    pub from: Option<Day>,
    /// The last order date to include, as YYYY-MM-DD.
    #[schemars(with = "Option<String>", length(max = 40))]
    pub to: Option<Day>,
    pub page: Option<PageNumber>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Openness {
    Open,
    Closed,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    pub orders: Vec<Order>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    pub id: Id,
    pub state: OrderState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<NaiveDate>,
    /// Its one-off and recurring sums, before discounts. Absent unless the order states them all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amounts: Option<Vec<Price>>,
    /// The first few things that were ordered.
    pub items: Vec<UpstreamText>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub more_items: Option<usize>,
}
