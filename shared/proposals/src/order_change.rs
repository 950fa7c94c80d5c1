//! A change to an order that is placed: asking for its cancellation, or moving its visit. Either is
//! sent once under the `ordering` credential, and what it makes is known by the order's id.

mod action;
mod recheck;
mod reconciliation;
mod view;

pub use action::{OrderChange, READER};
