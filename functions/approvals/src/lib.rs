//! From a draft to one order: intake stores it, a person decides in the console, the steps submit
//! it, and the sweeper repairs whatever a crash has left undone.

pub mod console;
pub mod intake;
pub mod submission;
pub mod sweeper;
