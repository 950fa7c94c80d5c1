//! An order: drafted by an agent, approved by a person, and posted once to order management. If it
//! has a visit, booking that is its first step.

mod action;
mod booking;
mod content;
mod facts;
mod products;
mod recheck;
mod reconciliation;
mod standing;
mod view;

pub use crate::hold::Hold;
pub use action::READER;
pub use content::{Order, Submission};
