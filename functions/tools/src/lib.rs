//! What the tools share. Each tool is a Lambda that admits a call, runs the handler in its binary
//! and shapes the result.

pub mod billing;
pub mod care;
pub mod checks;
pub mod findings;
pub mod keepers;
pub mod shape;
pub mod slots;
pub mod words;

mod addresses;
mod call;
mod deprecated;
mod serve;
mod tools;

pub use call::Call;
pub use checks::Check;
#[allow(deprecated)]
pub use deprecated::{Handler, serve};
pub use serve::{serve_poller, serve_tool};
