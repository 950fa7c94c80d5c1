//! Where appointment systems differ from TMF646.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct VisitRules {
    /// It books only for work that it knows already, so the facade can only move a visit.
    pub moves_only: bool,
    /// It takes times as `2030-01-31 09:00:00`, without a zone.
    pub plain_times: bool,
    /// A time without a zone is UTC. Otherwise such a time is unknown.
    pub times_are_utc: bool,
}
