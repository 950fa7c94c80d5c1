//! What is said of each tool.

use crate::{envelope, schema, tools::NEEDS};
use atf_domain::{Api, config::Tier};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

/// No result is larger, in bytes of JSON.
pub const MAX_BUDGET: usize = 8 * 1024;

pub trait Tool {
    type Input: DeserializeOwned;
    type Output: Serialize;
    const SPEC: Spec;
}

#[derive(Debug)]
pub struct Spec {
    pub name: &'static str,
    /// Raised with every change to the description or a schema.
    pub version: u32,
    pub title: &'static str,
    pub description: &'static str,
    pub tier: Tier,
    pub scopes: &'static [&'static str],
    /// Whether a user who is not yet a customer may be served.
    pub for_prospects: bool,
    pub budget: usize,
    /// JSON pointers to the result's lists that may outgrow the budget.
    pub lists: &'static [&'static str],
    pub input: fn() -> Value,
    pub output: fn() -> Value,
}

impl Spec {
    pub fn binary(&self) -> String {
        format!("tool-{}", self.name.replace('_', "-"))
    }

    pub fn route(&self) -> String {
        format!("POST /tools/{}", self.name)
    }

    /// The APIs without which it leaves the catalogue.
    pub fn needs(&self) -> &'static [Api] {
        let listed = NEEDS.into_iter().find(|(name, _)| *name == self.name);
        listed.map_or(&[], |(_, apis)| apis)
    }

    /// The input schema as callers see it.
    pub fn input_schema(&self) -> Value {
        schema::published((self.input)())
    }

    pub fn output_schema(&self) -> Value {
        envelope::schema((self.output)(), self.lists)
    }
}
