//! An action of the operator's own: a route with `effect = true`. The connector drafts it, a person
//! approves it, and its executor is sent it once. A look-up route, if there is one, says what became
//! of it.

mod action;
mod amount;
mod content;
mod lookup;
mod outcome;
mod terms;
#[cfg(test)]
mod tests;
mod view;

pub use action::READER;
pub(crate) use amount::Amount;
pub use content::CustomAction;
