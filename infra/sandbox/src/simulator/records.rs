//! The operator's records, in no dialect. States are spelled as in v4.

use super::adjustments::Adjustment;
use super::cancellations::Cancellation;
use super::catalog::Offer;
use super::collections::Kind;
use super::outages::Outage;
use super::tickets::Ticket;
use chrono::{DateTime, Utc};
use serde_json::Value;
use std::collections::BTreeSet;

pub(super) type Time = DateTime<Utc>;

#[derive(Default)]
pub(super) struct Records {
    /// It plays a hard operator.
    pub is_strict: bool,
    pub orders: Vec<Order>,
    /// The orders that a reset has cancelled. They are found by id, and are in no list.
    pub undone: Vec<Order>,
    pub products: Vec<Product>,
    pub services: Vec<Service>,
    pub service_orders: Vec<ServiceOrder>,
    pub checks: Vec<Check>,
    pub cancellations: Vec<Cancellation>,
    pub tickets: Vec<Ticket>,
    pub outages: Vec<Outage>,
    pub adjustments: Vec<Adjustment>,
    /// The ids of the addresses that have been validated.
    pub addresses: BTreeSet<String>,
    /// TMF646 and TMF676 have no v5, so these are kept as v4 serves them.
    pub appointments: Vec<Value>,
    pub payments: Vec<Value>,
    pub refunds: Vec<Value>,
}

pub(super) struct Order {
    pub id: String,
    pub customer: String,
    pub external_id: Option<String>,
    pub state: &'static str,
    pub placed: Time,
    pub completed: Option<Time>,
    pub items: Vec<Item>,
    /// Whether it moves on to completion by itself.
    pub in_flow: bool,
}

pub(super) struct Item {
    pub action: &'static str,
    pub state: &'static str,
    pub offer: Option<&'static Offer>,
    pub product: Option<String>,
    pub quantity: u64,
    /// As it was ordered. `null` stands for the offer's usual prices and nothing more.
    pub posted: Value,
}

pub(super) struct Product {
    pub id: String,
    pub customer: String,
    pub offer: &'static Offer,
    pub status: &'static str,
    pub started: Option<Time>,
    pub ended: Option<Time>,
    pub service: Option<String>,
    pub orders: Vec<String>,
    /// The items that made it what it is, the earliest first.
    pub posted: Vec<Value>,
}

pub(super) struct Service {
    pub id: String,
    pub customer: String,
    pub name: &'static str,
    pub state: &'static str,
    pub service_order: String,
}

pub(super) struct ServiceOrder {
    pub id: String,
    pub order: String,
    pub state: &'static str,
    pub service: String,
    pub completed: Option<Time>,
}

pub(super) struct Check {
    pub id: String,
    pub kind: Kind,
    pub ready_at: Time,
    pub running: Value,
    pub done: Value,
}

impl Check {
    pub fn now(&self) -> Value {
        if Utc::now() < self.ready_at {
            &self.running
        } else {
            &self.done
        }
        .clone()
    }
}

/// Random, because the facade's own ledger outlives a reset of the simulator.
pub(super) fn new_id(prefix: &str) -> String {
    format!(
        "{prefix}-{}",
        100_000_000 + uuid::Uuid::new_v4().as_u128() % 900_000_000
    )
}

/// Digits that are always the same for the same text.
pub(super) fn digits_of(text: &str) -> u32 {
    let hash = text.bytes().fold(7_u32, |hash, byte| {
        hash.wrapping_mul(31).wrapping_add(byte.into())
    });
    hash % 10_000_000
}
