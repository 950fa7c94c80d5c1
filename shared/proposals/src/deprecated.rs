//! The earlier names and places of public types. Each is exported where it was.

pub use crate::refund::{terms, totals};
pub use atf_domain::Origin;
pub use atf_engine::{Kind, Phase, Receipt, Record, Repair, Resolution, State, history};

#[deprecated = "use `atf_engine::Repository`"]
pub type Book<K> = <K as Unused>::Beside<atf_engine::Repository>;

#[deprecated = "use `atf_engine::Filter`"]
pub type Shelf<'a, K> = <K as Unused>::Beside<atf_engine::Filter<'a>>;

/// Lets an alias keep a type parameter that its type has lost.
#[doc(hidden)]
pub trait Unused {
    type Beside<T>;
}

impl<K> Unused for K {
    type Beside<T> = T;
}

#[deprecated = "use `order::Order`"]
pub type Draft = crate::order::Order;

#[deprecated = "use `grant::Permission`"]
pub type Power = crate::grant::Permission;

/// For `draft` and `task`, which still exist.
pub(crate) mod moved {
    pub use crate::order::Submission;
    pub use crate::refund::{Reservation, terms::Terms};
}

pub mod holds {
    pub use crate::order::Hold;
}

pub mod ledger {
    pub use crate::refund::ledger::*;
    pub use crate::task::accounts::*;
    pub use atf_engine::Held;
}

pub mod approval {
    pub use atf_engine::Decision;

    #[deprecated = "use `atf_engine::Choice`"]
    pub type Verdict<'a> = atf_engine::Choice<'a>;
}
