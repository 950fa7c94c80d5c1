//! Service problems. Like real ones, they name other customers and hold staff text.

use super::dialect::{Dialect, entity, reference};
use super::records::{Time, new_id};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Outage {
    #[serde(default = "outage_id")]
    pub id: String,
    pub services: Vec<String>,
    /// `inProgress` when left out.
    pub status: Option<String>,
    #[serde(default = "chrono::Utc::now")]
    pub since: Time,
    pub expected_end: Option<Time>,
}

fn outage_id() -> String {
    new_id("problem")
}

impl Dialect {
    pub fn outage(self, outage: &Outage) -> Value {
        let services = outage
            .services
            .iter()
            .map(|id| reference("Service", id, "Access"));
        let end = self.time(outage.expected_end);
        let end = end.map(|at| self.characteristics(&[("estimatedResolution", &at)]));
        let fields = json!({
            "name": "Cabinet 0417 is down", "category": "serviceProvider.declared", "priority": 1,
            "description": "Staff only: digger at the house of the customer 4711",
            "reason": "Cable cut", "status": outage.status.as_deref().unwrap_or("inProgress"),
            "creationDate": self.time(Some(outage.since)),
            "affectedService": services.collect::<Vec<_>>(), "characteristic": end,
            "note": [{"@type": "Note", "id": "1", "text": "Staff only: contractor is late"}],
        });
        entity("ServiceProblem", &outage.id, fields)
    }
}
