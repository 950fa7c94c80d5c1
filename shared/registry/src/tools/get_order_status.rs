use super::parts::{Finding, PageNumber, ProductState, Service, Visit};
use crate::{MAX_BUDGET, Spec, Tool, schema};
use atf_domain::config::Tier;
use atf_domain::price::Price;
use atf_domain::states::{ItemAction, OrderState};
use atf_domain::{Id, UpstreamText};
use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub struct GetOrderStatus;

impl Tool for GetOrderStatus {
    type Input = Input;
    type Output = Output;
    const SPEC: Spec = Spec {
        name: "get_order_status",
        version: 3,
        title: "Order status",
        description: "Show where one order stands: its items and visits, and the service orders, \
            services and products behind it, with findings where it is stuck or the systems \
            disagree. To find an order, use list_orders; for a draft or refund, \
            get_request_status. `completed` does not prove that the service works. Pass on \
            findings without guessing which system is right.",
        tier: Tier::Read,
        scopes: &["orders:read"],
        for_prospects: false,
        budget: MAX_BUDGET,
        lists: &[
            "/findings",
            "/order/items",
            "/serviceOrders",
            "/services",
            "/products",
            "/visits",
        ],
        input: schema::of::<Input>,
        output: schema::of::<Output>,
    };
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Input {
    /// An order's id, from list_orders or from the customer.
    pub order_id: Id,
    pub page: Option<PageNumber>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    pub order_id: Id,
    pub order: Order,
    pub service_orders: Vec<ServiceOrder>,
    pub services: Vec<Service>,
    pub products: Vec<ProductState>,
    pub findings: Vec<Finding>,
    /// Absent when they are not known. One without `orderId` may be for other work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub visits: Option<Vec<Visit>>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    pub state: OrderState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<NaiveDate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_completion: Option<NaiveDate>,
    /// Its one-off and recurring sums, before discounts. Absent unless the order states them all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amounts: Option<Vec<Price>>,
    pub items: Vec<Item>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    pub id: Id,
    pub action: ItemAction,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<UpstreamText>,
    pub state: OrderState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub product_id: Option<Id>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServiceOrder {
    pub id: Id,
    pub state: OrderState,
}
