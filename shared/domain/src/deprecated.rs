//! The earlier names of public types. Each is exported where it was.

#[deprecated = "use `Qualification`"]
pub type Verdict = crate::states::Qualification;
