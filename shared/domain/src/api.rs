//! The TM Forum APIs that the facade speaks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumIter,
)]
pub enum Api {
    #[serde(rename = "TMF620", alias = "tmf620")]
    #[strum(to_string = "TMF620")]
    Catalog,
    #[serde(rename = "TMF621", alias = "tmf621")]
    #[strum(to_string = "TMF621")]
    Tickets,
    #[serde(rename = "TMF622", alias = "tmf622")]
    #[strum(to_string = "TMF622")]
    Orders,
    #[serde(rename = "TMF637", alias = "tmf637")]
    #[strum(to_string = "TMF637")]
    Products,
    #[serde(rename = "TMF638", alias = "tmf638")]
    #[strum(to_string = "TMF638")]
    Services,
    #[serde(rename = "TMF641", alias = "tmf641")]
    #[strum(to_string = "TMF641")]
    ServiceOrders,
    #[serde(rename = "TMF645", alias = "tmf645")]
    #[strum(to_string = "TMF645")]
    Availability,
    #[serde(rename = "TMF646", alias = "tmf646")]
    #[strum(to_string = "TMF646")]
    Appointments,
    #[serde(rename = "TMF656", alias = "tmf656")]
    #[strum(to_string = "TMF656")]
    Outages,
    #[serde(rename = "TMF666", alias = "tmf666")]
    #[strum(to_string = "TMF666")]
    Accounts,
    #[serde(rename = "TMF673", alias = "tmf673")]
    #[strum(to_string = "TMF673")]
    Addresses,
    #[serde(rename = "TMF676", alias = "tmf676")]
    #[strum(to_string = "TMF676")]
    Payments,
    #[serde(rename = "TMF677", alias = "tmf677")]
    #[strum(to_string = "TMF677")]
    Usage,
    #[serde(rename = "TMF678", alias = "tmf678")]
    #[strum(to_string = "TMF678")]
    Bills,
    #[serde(rename = "TMF679", alias = "tmf679")]
    #[strum(to_string = "TMF679")]
    Eligibility,
}

impl Api {
    /// Whether it is off unless the configuration names it.
    pub fn is_opt_in(self) -> bool {
        use Api::{Accounts, Addresses, Appointments, Bills, Outages, Tickets, Usage};
        matches!(
            self,
            Appointments | Accounts | Addresses | Tickets | Outages | Usage | Bills
        )
    }

    /// What a message to a model or a person calls the system behind this API.
    pub fn system(self) -> &'static str {
        match self {
            Self::Catalog => "product catalog",
            Self::Orders => "order management",
            Self::Products => "product inventory",
            Self::Services => "service inventory",
            Self::ServiceOrders => "service ordering",
            Self::Availability => "service qualification",
            Self::Appointments => "appointment",
            Self::Accounts => "account management",
            Self::Addresses => "address validation",
            Self::Payments => "payment gateway",
            Self::Tickets => "trouble ticket",
            Self::Outages => "service problem",
            Self::Usage => "usage",
            Self::Bills => "billing",
            Self::Eligibility => "offer qualification",
        }
    }
}
