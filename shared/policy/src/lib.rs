//! An operator's own rules, in Cedar. Nothing here does I/O.
//!
//! Every policy is a `forbid`, so what none of them objects to is left as scopes and limits have it.

mod checking;
mod evaluation;
mod guards;
mod parsing;
mod schema;
#[cfg(test)]
mod tests;

pub use checking::check;
pub use evaluation::Cedar;
pub use parsing::Problem;
pub use schema::schema;
