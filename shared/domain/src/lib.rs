//! The words that every other crate shares: ids, money, states, failures and configuration.
//! Nothing here does I/O.

pub mod api;
pub mod config;
pub mod dates;
pub mod exposure;
pub mod failure;
pub mod human;
pub mod id;
pub mod money;
pub mod offer;
pub mod order;
pub mod payment;
pub mod price;
pub mod refund;
pub mod states;
pub mod task;
pub mod text;
pub mod ticket;

mod deprecated;

pub use api::Api;
pub use failure::{Category, Failure};
pub use human::{Human, Origin};
pub use id::{CustomerId, Id};
pub use money::{Currency, Money};
pub use rust_decimal::Decimal;
pub use text::{Reason, UpstreamText};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// A moment, always in UTC.
pub type Time = chrono::DateTime<chrono::Utc>;
