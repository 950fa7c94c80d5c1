//! How the operator's catalog is to be read.

use crate::order::ServiceType;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Catalog {
    pub cache_seconds: u32,
    /// The values of `lifecycleStatus` that mean "on sale".
    pub on_sale: Vec<String>,
    /// Categories whose offers need a line at an address, each with the kind of line.
    pub installed_categories: BTreeMap<String, ServiceType>,
    /// Categories whose offers are ordered for one of the customer's lines.
    pub add_on_categories: Vec<String>,
    #[serde(deserialize_with = "super::any_case")]
    pub bundle_price: BundlePrice,
    /// Whether an amount that says nothing of tax includes it.
    pub prices_include_tax: bool,
    /// The id of the price list in force, where prices are kept in several.
    pub price_list: Option<String>,
    /// Ids of the policies, constraints and algorithms that are known to leave a price as it is.
    pub harmless_rules: Vec<String>,
    /// Whether TMF679 is asked which offers are open to the customer alone.
    pub personal_offers: bool,
}

impl Default for Catalog {
    fn default() -> Self {
        Self {
            cache_seconds: 60,
            on_sale: ["Active", "Launched"].map(String::from).into(),
            installed_categories: BTreeMap::new(),
            add_on_categories: Vec::new(),
            bundle_price: BundlePrice::Adds,
            prices_include_tax: false,
            price_list: None,
            harmless_rules: Vec::new(),
            personal_offers: false,
        }
    }
}

/// How a bundle's own price stands to those of its fixed parts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BundlePrice {
    Adds,
    Includes,
}
