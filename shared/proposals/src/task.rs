//! What refunds, questions and custom actions share: all are tasks that the connector hands to an executor.

pub mod accounts;

mod content;
mod dispatch;
mod reports;
mod status;

pub use crate::deprecated::moved::{Reservation, Terms};
pub use content::{Dispatch, Report, Task};
pub(crate) use dispatch::{Authority, message, prepare, read};
pub use reports::Delegated;
pub use status::TaskStatus;
