//! What a drafting tool hands to draft intake.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub const INTAKE_ROUTE: &str = "POST /internal/drafts";

#[derive(Debug, Serialize, Deserialize)]
pub struct Proposal {
    /// Names the kind of request, and the scopes that it takes.
    #[serde(default = "first_tool")]
    pub tool: String,
    /// Stands for the normalized arguments.
    pub fingerprint: String,
    /// It is to go without a person, if its kind can. The step that sends it has the last word.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub automatic: bool,
    /// Without any, intake only looks for the draft that the same call made before.
    #[serde(flatten)]
    pub content: Map<String, Value>,
}

/// The one tool that may not name itself, while a stack is being updated.
fn first_tool() -> String {
    "draft_order".into()
}
