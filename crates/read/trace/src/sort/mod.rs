//! Holds more records than memory does, in temporary files that have no name.

mod backlog;
mod blocks;
mod scratch;
mod sorter;
mod spool;

pub use backlog::Backlog;
pub use scratch::Scratch;
pub use sorter::{Record, Sorter, sort_nearly_sorted};
pub use spool::Spool;
