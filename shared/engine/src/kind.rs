//! What all requests of one kind have in common.

use crate::Status;
use atf_domain::config::{ApproverRole, Config};
use atf_platform::control::Switch;
use atf_platform::crypto::random_id;
use atf_platform::workflow::Machine;
use atf_platform::{Metric, Table};
use serde_json::Value;
use strum::IntoEnumIterator;

pub struct Kind {
    /// In events and in the console.
    pub name: &'static str,
    /// Of its ids.
    pub prefix: &'static str,
    /// The field in which tools and the console give the id of what a request has made.
    pub reference: &'static str,
    /// Whether stored content is of this kind, where kinds share a prefix.
    pub recognizes: fn(&Value) -> bool,
    /// The tool whose scopes it takes to propose one.
    pub tool: &'static str,
    pub table: Table,
    /// Whose step sends it, and so with which role and secrets.
    pub workflow: Machine,
    /// Stops it from being sent.
    pub switch: Switch<'static>,
    /// Counted when one goes to an operator.
    pub alarm: Metric,
    pub status_name: fn(Status) -> &'static str,
    pub rules: fn(&Config) -> Rules<'_>,
    /// For a kind whose tools are configured. `rules` then govern only what is left of a tool that
    /// has been removed.
    pub per_tool: Option<PerTool>,
}

pub struct PerTool {
    /// The field of the content that names a request's tool.
    pub field: &'static str,
    pub rules: fn(&Config) -> Vec<(&str, Rules<'_>)>,
}

/// The settings that govern a kind.
pub struct Rules<'a> {
    /// The roles that decide. `None` when the request's own user does.
    pub approvers: Option<&'a [ApproverRole]>,
    /// Whether one that nobody was asked about is approved by passing its recheck.
    pub automatic: bool,
    /// Whether its user may see it and withdraw it, although another person decides.
    pub is_shown_to_user: bool,
    pub expiry_seconds: u32,
    pub approval_seconds: u32,
    /// How long an outcome is looked for before a person is asked.
    pub reconcile_seconds: u32,
}

impl Rules<'_> {
    /// Whether a request's own user sees it, as whoever decides it must.
    pub fn admits_user(&self) -> bool {
        self.is_shown_to_user || self.approvers.is_none()
    }
}

impl Kind {
    /// The rules of each of its tools. There is always one.
    pub fn all_rules<'a>(&self, config: &'a Config) -> Vec<Rules<'a>> {
        let of_tools = self.per_tool.iter().flat_map(|it| (it.rules)(config));
        let mut all: Vec<_> = of_tools.map(|(_, rules)| rules).collect();
        if all.is_empty() {
            all.push((self.rules)(config));
        }
        all
    }

    pub fn new_id(&self) -> String {
        format!("{}{}", self.prefix, random_id())
    }

    pub fn owns(&self, id: &str) -> bool {
        let random = id.strip_prefix(self.prefix).unwrap_or_default();
        (1..=32).contains(&random.len()) && random.bytes().all(|b| b.is_ascii_hexdigit())
    }

    pub fn status(&self, name: &str) -> Option<Status> {
        Status::iter().find(|status| (self.status_name)(*status) == name)
    }
}
