//! Where each API is, and its dialect.

use super::{Auth, Endpoint, Headers, OrderBody, TicketBody, VisitRules};
use crate::order::ServiceType;
use crate::price::Span;
use crate::{Api, Failure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use strum::IntoEnumIterator;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Profile {
    #[default]
    V4,
    V5,
    Servicenow,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Version {
    #[default]
    V4,
    V5,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Apis {
    #[serde(rename = "TMF620")]
    catalog: ApiConfig,
    #[serde(rename = "TMF621", default = "ApiConfig::off")]
    tickets: ApiConfig,
    #[serde(rename = "TMF622")]
    orders: ApiConfig,
    #[serde(rename = "TMF637")]
    products: ApiConfig,
    #[serde(rename = "TMF638")]
    services: ApiConfig,
    #[serde(rename = "TMF641")]
    service_orders: ApiConfig,
    #[serde(rename = "TMF645")]
    availability: ApiConfig,
    #[serde(rename = "TMF646", default = "ApiConfig::off")]
    appointments: ApiConfig,
    #[serde(rename = "TMF656", default = "ApiConfig::off")]
    outages: ApiConfig,
    #[serde(rename = "TMF666", default = "ApiConfig::off")]
    accounts: ApiConfig,
    #[serde(rename = "TMF673", default = "ApiConfig::off")]
    addresses: ApiConfig,
    #[serde(rename = "TMF676")]
    payments: ApiConfig,
    #[serde(rename = "TMF677", default = "ApiConfig::off")]
    usage: ApiConfig,
    #[serde(rename = "TMF678", default = "ApiConfig::off")]
    bills: ApiConfig,
    #[serde(rename = "TMF679")]
    eligibility: ApiConfig,
}

impl Apis {
    pub fn get(&self, api: Api) -> &ApiConfig {
        match api {
            Api::Catalog => &self.catalog,
            Api::Orders => &self.orders,
            Api::Products => &self.products,
            Api::Services => &self.services,
            Api::ServiceOrders => &self.service_orders,
            Api::Availability => &self.availability,
            Api::Appointments => &self.appointments,
            Api::Accounts => &self.accounts,
            Api::Addresses => &self.addresses,
            Api::Payments => &self.payments,
            Api::Tickets => &self.tickets,
            Api::Outages => &self.outages,
            Api::Usage => &self.usage,
            Api::Bills => &self.bills,
            Api::Eligibility => &self.eligibility,
        }
    }

    pub(super) fn orders_mut(&mut self) -> &mut ApiConfig {
        &mut self.orders
    }

    /// Whether the operator has this API.
    pub fn has(&self, api: Api) -> bool {
        self.get(api).enabled
    }

    /// Only its account says whose a bill is.
    pub fn has_bills(&self) -> bool {
        self.has(Api::Bills) && self.has(Api::Accounts)
    }

    pub fn enabled(&self) -> impl Iterator<Item = Api> {
        Api::iter().filter(|api| self.has(*api))
    }

    /// Refuses what cannot be done without these APIs.
    pub fn require(&self, needed: &[Api]) -> Result<(), Failure> {
        let Some(api) = needed.iter().find(|api| !self.has(**api)) else {
            return Ok(());
        };
        let next = match api {
            Api::Availability | Api::Eligibility => "an order can be drafted without this check",
            Api::Appointments => "an order can be drafted without a slot",
            _ => "hand the request to a person",
        };
        Err(Failure::forbidden(format!(
            "This needs the {} system ({api}), which is not connected at this operator. Do not \
             retry; {next}.",
            api.system()
        )))
    }
}

/// One API. An empty filter name means that the API has no such filter.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ApiConfig {
    /// `false` if the operator lacks it.
    pub enabled: bool,
    /// In place of the gateway's.
    pub url: Option<Endpoint>,
    #[serde(deserialize_with = "super::any_case")]
    pub auth: Auth,
    /// Beside the gateway's, and in place of those with the same name.
    pub headers: Headers,

    #[serde(deserialize_with = "super::any_case")]
    pub profile: Option<Profile>,
    #[serde(deserialize_with = "super::any_case")]
    pub version: Version,
    /// The main collection, below the URL.
    pub path: String,
    /// TMF620's prices.
    pub price_path: String,
    /// TMF620's specifications. By default they are beside the offers.
    pub specification_path: Option<String>,
    /// TMF676's refunds.
    pub refund_path: String,
    /// TMF646's search for slots, and TMF679's for the offers that are open to a customer.
    pub search_path: String,
    /// TMF622's cancellations. By default they are beside the orders.
    pub cancel_path: Option<String>,
    /// The lines of TMF678's bills.
    pub line_path: String,
    /// Whether TMF646's slots and TMF677's usage are asked for by GET, and not by POST.
    pub search_by_get: bool,
    pub scope: String,
    /// For placing or cancelling an order, booking a visit, opening a ticket or making a refund.
    pub write_scope: String,

    pub customer_filter: String,
    /// Finds an order, an appointment or a ticket by our draft's id.
    pub external_id_filter: String,
    /// Finds the service orders, the payments or the cancellations of a product order.
    pub order_filter: String,
    /// Finds the refunds of a payment.
    pub payment_filter: String,
    /// Finds the bills of an account, or its refunds, of which some may not name their payment.
    pub account_filter: String,
    /// Finds the lines of a bill.
    pub bill_filter: String,
    /// Finds the usage or the outages of a product.
    pub product_filter: String,
    /// Finds the outages of a service.
    pub service_filter: String,
    /// Finds the outages at a place.
    pub place_filter: String,
    /// The field or the characteristic in which TMF656 gives an outage's expected end.
    pub expected_end_field: String,
    /// Finds the offers of a category, by its name.
    pub category_filter: String,
    /// Finds offers by words.
    pub text_filter: String,
    /// Finds the prices of an offer, in a catalog where they name it and it does not name them.
    pub offer_filter: String,
    /// Where a service order names its product order.
    pub order_links: Vec<OrderLink>,
    /// Sent with every list request.
    pub query: BTreeMap<String, String>,
    /// Whether to ask for fewer fields with `fields=`.
    pub fields: bool,
    pub page_size: usize,
    /// Whether only the last page of a list is shorter than `page_size`.
    #[serde(skip_serializing_if = "is_usual")]
    pub honours_page_size: bool,
    pub empty_list_is_404: bool,
    /// The upstream's own state names, each with the standard one that it means.
    pub states: BTreeMap<String, String>,
    /// What a recurring price without a period means.
    pub default_period: Option<Span>,
    /// The item action for a change of plan.
    pub change_action: String,
    /// How TMF622 wants the rest of an order.
    #[serde(skip_serializing_if = "is_usual")]
    pub body: OrderBody,
    /// How TMF621 wants a ticket.
    #[serde(skip_serializing_if = "is_usual")]
    pub ticket: TicketBody,
    /// What TMF646 can do, and how it writes times.
    #[serde(skip_serializing_if = "is_usual")]
    pub visits: VisitRules,
    /// Added to the top level of each POST. It may hold placeholders.
    pub extra: Map<String, Value>,
    /// The same for each item of an order.
    pub item_extra: Map<String, Value>,

    pub timeout_ms: u64,
    /// For a POST that places an order or moves money.
    pub write_timeout_ms: u64,
    /// The answers to such a POST that prove that it did nothing, so that it may be sent again.
    pub not_sent_statuses: Vec<u16>,
    pub retries: u32,
    /// Failed calls in a row that open the breaker, unless they are all a customer or two's.
    pub breaker_failures: u32,
    pub breaker_open_seconds: u32,
    /// Concurrent requests within one call.
    pub fan_out: usize,
    /// Concurrent requests across all instances.
    pub max_in_flight: Option<u32>,
}

fn is_usual<T: Default + PartialEq>(table: &T) -> bool {
    *table == T::default()
}

impl ApiConfig {
    fn off() -> Self {
        Self {
            enabled: false,
            ..Self::default()
        }
    }

    /// Where TMF620's specifications are, if anywhere.
    pub fn specifications(&self) -> Option<String> {
        self.or_beside(
            &self.specification_path,
            "productOffering",
            "productSpecification",
        )
    }

    /// Where TMF622's cancellations are, if anywhere.
    pub fn cancellations(&self) -> Option<String> {
        self.or_beside(&self.cancel_path, "productOrder", "cancelProductOrder")
    }

    /// The path that is given, or else that of a collection beside the main one.
    fn or_beside(&self, given: &Option<String>, main: &str, other: &str) -> Option<String> {
        let beside = || {
            let base = self.path.trim_end_matches('/').strip_suffix(main)?;
            Some(format!("{base}{other}"))
        };
        given
            .clone()
            .or_else(beside)
            .filter(|path| !path.is_empty())
    }
}

impl Default for ApiConfig {
    fn default() -> Self {
        Self {
            enabled: true,
            url: None,
            auth: Auth::Oauth,
            headers: Headers::new(),
            profile: None,
            version: Version::V4,
            path: String::new(),
            price_path: String::new(),
            specification_path: None,
            refund_path: String::new(),
            search_path: String::new(),
            cancel_path: None,
            line_path: String::new(),
            search_by_get: false,
            scope: String::new(),
            write_scope: String::new(),
            customer_filter: String::new(),
            external_id_filter: String::new(),
            order_filter: String::new(),
            payment_filter: String::new(),
            account_filter: String::new(),
            bill_filter: String::new(),
            product_filter: String::new(),
            service_filter: String::new(),
            place_filter: String::new(),
            expected_end_field: String::new(),
            category_filter: String::new(),
            text_filter: String::new(),
            offer_filter: String::new(),
            order_links: Vec::new(),
            query: BTreeMap::new(),
            fields: true,
            page_size: 100,
            honours_page_size: false,
            empty_list_is_404: false,
            states: BTreeMap::new(),
            default_period: None,
            change_action: "modify".into(),
            body: OrderBody::default(),
            ticket: TicketBody::default(),
            visits: VisitRules::default(),
            extra: Map::new(),
            item_extra: Map::new(),
            timeout_ms: 5000,
            write_timeout_ms: 20_000,
            not_sent_statuses: vec![401],
            retries: 2,
            breaker_failures: 5,
            breaker_open_seconds: 30,
            fan_out: 8,
            max_in_flight: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum OrderLink {
    ExternalId,
    ExternalReference,
    OrderRelationship,
}

/// Which party on a record is its customer.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Customers {
    pub roles: Vec<String>,
    /// Consulted only for a party that has no role.
    pub referred_types: Vec<String>,
}

impl Default for Customers {
    fn default() -> Self {
        Self {
            roles: ["customer", "owner", "user", "subscriber"]
                .map(String::from)
                .into(),
            referred_types: ["Customer", "Consumer"].map(String::from).into(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Qualification {
    /// How long a tool waits before it hands a check to the workflow.
    pub inline_seconds: u32,
    /// After this, a check that is still running is `unknown`.
    pub deadline_seconds: u32,
    /// How long a result is used, unless the upstream says less.
    pub valid_seconds: u32,
    /// The TMF633 service specification id for each kind of line. Its name when left out.
    pub service_specifications: BTreeMap<ServiceType, String>,
}

impl Default for Qualification {
    fn default() -> Self {
        Self {
            inline_seconds: 4,
            deadline_seconds: 600,
            valid_seconds: 900,
            service_specifications: BTreeMap::new(),
        }
    }
}
