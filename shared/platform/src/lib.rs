//! What every function stands on: the Lambda loop with its audit record, the configuration, and
//! the AWS services behind small interfaces.

pub mod aws;
pub mod clock;
pub mod control;
pub mod crypto;
pub mod events;
pub mod https;
pub mod message;
pub mod secrets;
pub mod serve;
pub mod store;
pub mod trace;
pub mod workflow;

mod gateway_event;
mod invoke;
mod lock;
mod platform;
mod snapshot;

pub use invoke::NotSent;
pub use lock::locked;
pub use message::{Request, RequestExt, Response, ResponseExt};
pub use platform::{Platform, Table};
pub use snapshot::Snapshot;
pub use trace::{Metric, Trace};
