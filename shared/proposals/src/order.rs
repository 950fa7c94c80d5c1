//! An order: drafted by an agent, approved by a person, and posted once to order management.

mod action;
mod content;
mod holds;
mod products;
mod recheck;
mod reconciliation;
mod view;

pub use action::READER;
pub use content::{Order, Submission};
pub use holds::Hold;
