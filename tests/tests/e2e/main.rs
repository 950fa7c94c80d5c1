//! End-to-end tests: the built functions, the template and the state machines on the emulator.
#![cfg(test)]

mod admission;
mod command;
mod connector;
mod console;
mod containment;
mod deliveries;
mod drafts;
mod earlier_refunds;
mod escalations;
mod executors;
mod findings;
mod identity;
mod isolation;
mod last_checks;
mod orders;
mod paging;
mod payloads;
mod payments;
mod product_holds;
mod profiles;
mod protocols;
mod public_bodies;
mod qualification;
mod reading;
mod recovery;
mod refund_limits;
mod refunds;
mod reports;
mod resilience;
mod stored;
mod tokens;
mod vendors;
