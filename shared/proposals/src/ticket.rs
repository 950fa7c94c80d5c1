//! A trouble ticket: drafted by an agent, confirmed by its user unless the operator lets it go by
//! itself, and posted once under the `ticketing` credential.

mod action;
mod holds;
mod recheck;
mod reconciliation;
mod view;

pub use action::{READER, Ticket};
