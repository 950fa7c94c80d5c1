//! An operator's own rules over what agents propose.

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    #[serde(deserialize_with = "super::any_case")]
    pub mode: PolicyMode,
    /// The policies' text. Only the functions that evaluate them, and `atf`, can read it.
    pub cedar: String,
    /// The claims of the user's token that are kept with each request, for the policies.
    pub claims: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PolicyMode {
    #[default]
    Enforce,
    /// What would have been refused is only audited.
    Log,
}
