//! One operator's configuration. `parse` reads the TOML file, lays it over the named profiles and
//! presets and checks it; functions load the result, already resolved, as JSON.

mod apis;
mod catalog;
mod connector;
mod console;
mod gateway;
mod identity;
mod links;
mod order_body;
mod parse;
pub mod placeholders;
mod policy;
mod proposals;
mod rules;
#[cfg(test)]
mod tests;
mod tickets;
mod visits;

pub use apis::*;
pub use catalog::*;
pub use connector::*;
pub use console::Console;
pub use gateway::*;
pub use identity::*;
pub use links::{Links, Template};
pub use order_body::OrderBody;
pub use parse::{ConfigError, parse};
pub use policy::{Policy, PolicyMode};
pub use proposals::*;
pub use tickets::{TicketBody, Tickets};
pub use visits::VisitRules;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};
use std::collections::BTreeMap;
use url::Url;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The dialect of every API that does not name its own.
    #[serde(default, deserialize_with = "any_case")]
    pub profile: Profile,
    #[serde(default)]
    pub urls: Urls,
    pub issuers: Vec<Issuer>,
    pub agents: BTreeMap<String, Agent>,
    pub gateway: Gateway,
    #[serde(default)]
    pub apis: Apis,
    #[serde(default)]
    pub customers: Customers,
    #[serde(default)]
    pub catalog: Catalog,
    #[serde(default)]
    pub qualification: Qualification,
    #[serde(default)]
    pub quotas: Quotas,
    pub console: Console,
    #[serde(default)]
    pub orders: Orders,
    #[serde(default)]
    pub refunds: Refunds,
    #[serde(default)]
    pub tickets: Tickets,
    #[serde(default)]
    pub links: Links,
    #[serde(default)]
    pub connector: Connector,
    #[serde(default)]
    pub policy: Policy,
    #[serde(default)]
    pub events: Events,
    #[serde(default)]
    pub operations: Operations,
}

impl Config {
    /// The roles that decide some kind of request.
    pub fn approver_roles(&self) -> impl Iterator<Item = &str> {
        let approvers = self.orders.approvers.iter().chain(&self.refunds.approvers);
        let of_routes = self.connector.actions().flat_map(|(_, it)| &it.approvers);
        approvers.chain(of_routes).map(|it| it.role.as_str())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Events {
    /// Whether events name the customer, the user and the case.
    pub identify: bool,
}

/// Where the outside world reaches this stack. `atf config apply` fills in what is left out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Urls {
    pub agent: Option<Endpoint>,
    pub console: Option<Endpoint>,
    /// Browser origins that may call the Agent API.
    pub allowed_origins: Vec<Endpoint>,
}

impl Urls {
    pub fn agent(&self, path: &str) -> String {
        format!("{}{path}", self.agent.as_ref().map_or("", Endpoint::as_str))
    }

    pub fn console(&self, path: &str) -> String {
        format!(
            "{}{path}",
            self.console.as_ref().map_or("", Endpoint::as_str)
        )
    }

    pub fn request_page(&self, id: &str) -> String {
        self.console(&format!("/requests/{id}"))
    }
}

/// Calls a minute.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Quotas {
    pub per_session: u32,
    /// For each agent and tool.
    pub per_tool: u32,
    pub per_agent: u32,
    /// For all of one customer's sessions, with any agent.
    pub per_customer: Option<u32>,
    /// Replaces `per_tool` for the tools named.
    pub tools: BTreeMap<String, u32>,
}

impl Default for Quotas {
    fn default() -> Self {
        Self {
            per_session: 120,
            per_tool: 6000,
            per_agent: 12_000,
            per_customer: None,
            tools: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Operations {
    /// How long a function trusts the configuration, switches and breakers that it has read.
    pub refresh_seconds: u32,
    /// Arguments whose values are kept out of audit records, beside a customer's own words.
    pub redact: Vec<String>,
}

impl Default for Operations {
    fn default() -> Self {
        let redact = [
            "street",
            "houseNumber",
            "postalCode",
            "city",
            "query",
            "reason",
        ];
        Self {
            refresh_seconds: 4,
            redact: redact.map(String::from).into(),
        }
    }
}

/// Reads one of a setting's choices in any letter case, as in `auth = "OAuth"`.
fn any_case<'de, D: Deserializer<'de>, T: DeserializeOwned>(given: D) -> Result<T, D::Error> {
    let choice = Option::<String>::deserialize(given)?.map(|it| it.trim().to_lowercase());
    serde_json::from_value(choice.into()).map_err(D::Error::custom)
}

/// An https URL without credentials. Plain http is allowed on loopback alone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Endpoint(Url);

impl Endpoint {
    /// Without a trailing slash, ready to take a path.
    pub fn as_str(&self) -> &str {
        self.0.as_str().trim_end_matches('/')
    }

    pub fn url(&self) -> &Url {
        &self.0
    }

    pub fn origin(&self) -> String {
        self.0.origin().ascii_serialization()
    }
}

impl TryFrom<String> for Endpoint {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let url = Url::parse(text.trim())
            .map_err(|error| format!("`{text}` is not a URL ({error}); write https://host/path"))?;
        let loopback = match url.host() {
            Some(url::Host::Ipv4(address)) => address.is_loopback(),
            Some(url::Host::Ipv6(address)) => address.is_loopback(),
            Some(url::Host::Domain(name)) => name == "localhost",
            None => false,
        };
        if !url.username().is_empty() || url.password().is_some() {
            Err("a URL must not hold credentials; store them with `atf secret set`".into())
        } else if url.scheme() == "https" || (url.scheme() == "http" && loopback) {
            Ok(Self(url))
        } else {
            Err(format!(
                "`{text}` must use https; plain http is for loopback only"
            ))
        }
    }
}

impl From<Endpoint> for String {
    fn from(endpoint: Endpoint) -> Self {
        endpoint.0.into()
    }
}
