//! What a reader is tried against, and how its answer is judged.

use atf_upstream::Session;
use fastrand::Rng;
use serde_json::Value;

/// Valid replies, and what they truly say.
pub(super) trait Scenario {
    /// The fields without which a record is not valid, as the ends of their paths.
    const REQUIRED: &[&str];

    /// The scenario, and its records by collection.
    fn new(rng: &mut Rng) -> (Self, Value)
    where
        Self: Sized;

    /// Whether the facade's answer is the right one or a more cautious one. `Err` if it is neither.
    async fn judge(&self, session: &Session<'_>) -> Result<Judged, String>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Judged {
    Right,
    Cautious,
}
