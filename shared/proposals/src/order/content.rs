//! What an order draft stores.

use atf_domain::{Id, order::Purchase};
use atf_engine::Context;
use atf_upstream::tmf::orders::Approved;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub purchase: Purchase,
    #[serde(skip)]
    pub submission: Submission,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Submission {
    pub order_id: Option<Id>,
    /// The upstream's ids of the checks that the recheck is waiting for, by what they ask.
    pub checks: BTreeMap<String, Id>,
}

pub(super) fn approved<'a>(cx: &'a Context, purchase: &'a Purchase) -> Approved<'a> {
    Approved {
        draft: &cx.request.id,
        origin: &cx.request.origin,
        approved_at: cx.request.approved_at(),
        purchase,
    }
}
