//! The earlier names and places of public types. Each is exported where it was.

pub use crate::refund::{terms, totals};
pub use atf_domain::Origin;
pub use atf_engine::{Kind, Phase, Receipt, Record, Repair, Resolution, State, history};

#[deprecated = "use `atf_engine::Repository`"]
pub type Book = atf_engine::Repository;

#[deprecated = "use `atf_engine::Filter`"]
pub type Shelf<'a> = atf_engine::Filter<'a>;

#[deprecated = "use `order::Order`"]
pub type Draft = crate::order::Order;

#[deprecated = "use `grant::Permission`"]
pub type Power = crate::grant::Permission;

pub mod holds {
    pub use crate::order::Hold;
}

pub mod ledger {
    pub use crate::refund::ledger::*;
    pub use crate::task::accounts::*;
    pub use atf_engine::Held;
}

pub mod approval {
    #[deprecated = "use `atf_engine::Choice`"]
    pub type Verdict<'a> = atf_engine::Choice<'a>;
}
