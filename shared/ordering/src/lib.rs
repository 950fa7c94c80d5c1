//! From what a customer asks for to the content of an order. The drafting tool builds a draft with
//! this, and the order step builds it again to see that it still holds.

pub mod placed;

mod account;
mod add_ons;
mod facts;
mod item;
mod keeping;
mod lines;
mod refusal;

pub use account::{billing, only_suspends};
pub use facts::Facts;
pub use item::Item;
pub use refusal::Refusal;
