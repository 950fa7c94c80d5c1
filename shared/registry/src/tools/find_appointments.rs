use super::parts::Day;
use crate::{MAX_BUDGET, Spec, Tool, schema};
use atf_domain::config::Tier;
use atf_domain::{Id, dates::Stamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub struct FindAppointments;

impl Tool for FindAppointments {
    type Input = Input;
    type Output = Output;
    const SPEC: Spec = Spec {
        name: "find_appointments",
        version: 2,
        title: "Find appointments",
        description: "List free slots for a technician's visit. Nothing is reserved: give the \
            customer's `slotId` to draft_order for a new line, or to draft_order_change for an \
            open order.",
        tier: Tier::Qualify,
        scopes: &["appointments:find"],
        for_prospects: true,
        budget: MAX_BUDGET,
        lists: &[],
        input: schema::of::<Input>,
        output: schema::of::<Output>,
    };
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Input {
    /// For a new line.
    pub availability_check_id: Option<Id>,
    pub order_id: Option<Id>,
    /// The first day, as YYYY-MM-DD.
    #[schemars(with = "Option<String>", length(max = 40))]
    pub from: Option<Day>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Output {
    /// The earliest first.
    pub slots: Vec<Slot>,
    /// Which days these are from, and how to see later ones.
    pub notice: String,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Slot {
    pub slot_id: Id,
    pub start: Stamp,
    pub end: Stamp,
}
