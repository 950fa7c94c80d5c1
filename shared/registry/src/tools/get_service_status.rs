use super::parts::{Finding, PageNumber, ProductState, Service, Ticket, Visit};
use crate::{MAX_BUDGET, Spec, Tool, schema};
use atf_domain::config::Tier;
use atf_domain::{Id, dates::Stamp, states::TicketStatus};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub struct GetServiceStatus;

impl Tool for GetServiceStatus {
    type Input = Input;
    type Output = Output;
    const SPEC: Spec = Spec {
        name: "get_service_status",
        version: 2,
        title: "Service status",
        description: "Say whether the services behind one product work, with known outages and \
            the customer's tickets and visits. For the progress of an order, use \
            get_order_status. Product and service states come from different systems and may \
            disagree: pass on the findings and do not pick a side. `unknown` is not a fault, and \
            some products have no service.",
        tier: Tier::Read,
        scopes: &["services:read"],
        for_prospects: false,
        budget: MAX_BUDGET,
        lists: &["/findings", "/services", "/outages", "/tickets", "/visits"],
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
    pub product: ProductState,
    pub services: Vec<Service>,
    pub findings: Vec<Finding>,
    /// Those that are known to affect it. Absent, like the next two, when that is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outages: Option<Vec<Outage>>,
    /// The customer's that are not closed, about any product.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tickets: Option<Vec<Ticket>>,
    /// The customer's that are not in the past.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub visits: Option<Vec<Visit>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notice: Option<&'static str>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outage {
    pub state: TicketStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Stamp>,
    /// The operator's estimate, as a time or only a day. Without one, promise no time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_end: Option<String>,
}
