//! One client for each API. Each reads v4, v5 and vendors' dialects into one small type.

pub mod accounts;
pub mod addresses;
pub mod appointments;
pub mod bills;
pub mod catalog;
pub mod entities;
pub mod inventory;
pub mod orders;
pub mod outages;
pub mod payments;
pub mod probe;
pub mod qualification;
pub mod refunds;
pub mod service_orders;
pub mod tickets;
pub mod usage;

mod amounts;
mod characteristics;
mod market;
mod obstacle;
mod prices;
mod question;
mod requests;
mod tasks;
mod terms;
