//! A question that one agent puts to another. It has no effect, and so no approval, ledger or
//! review: it is not an action.

mod content;
mod step;

pub use content::{KIND, Question, READER, delegated, delegated_mut};
pub use step::advance;
