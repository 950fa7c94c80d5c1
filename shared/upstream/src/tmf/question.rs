//! What a qualification asks, and which API answers it.

use atf_domain::order::Installation;
use atf_domain::{Api, Id};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Question {
    Availability(Installation),
    Eligibility(Id),
}

impl Question {
    pub fn api(&self) -> Api {
        match self {
            Self::Availability(_) => Api::Availability,
            Self::Eligibility(_) => Api::Eligibility,
        }
    }
}
