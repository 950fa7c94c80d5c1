//! The tools: what each is called, says, takes, gives and requires. Admission, MCP, function
//! calling, OpenAPI and the manual are all derived from here.

pub mod arguments;
pub mod catalogue;
pub mod envelope;
pub mod intake;
pub mod intents;
pub mod schema;
pub mod tools;

mod deprecated;
mod spec;

pub use catalogue::Entry;
pub use spec::{MAX_BUDGET, Spec, Tool};
pub use tools::{TOOLS, find};
