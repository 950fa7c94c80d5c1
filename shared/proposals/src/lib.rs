//! An order draft and a connector task are both proposals: content that never changes, its digest,
//! a decision, one guarded execution and a verified outcome.
//!
//! A change is always made the same way. [`Book::update`] reads the record, lets a pure function
//! move it, and commits the record with its history entry on condition that nobody wrote first.

pub mod approval;
pub mod draft;
pub mod envelope;
pub mod grant;
pub mod history;
pub mod holds;
pub mod ledger;
pub mod task;
pub mod terms;
pub mod totals;

mod book;
mod record;
mod scheduling;

pub use atf_domain::Origin;
pub use book::{Book, Receipt, Shelf};
pub use record::{Kind, Phase, Record, Resolution, State};
pub use scheduling::{Notices, Repair};
