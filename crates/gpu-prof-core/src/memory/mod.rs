//! The allocations of a process: the driver's calls that make them, and the ledger that turns those into events.

mod calls;
mod ledger;

pub use calls::*;
pub use ledger::*;
