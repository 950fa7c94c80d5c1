//! The earlier names of public types. Each is exported where it was.

use crate::tools::{check_availability::Availability, check_eligibility::Eligibility};

#[deprecated = "use `Availability`"]
pub type AvailabilityVerdict = Availability;

#[deprecated = "use `Eligibility`"]
pub type EligibilityVerdict = Eligibility;
