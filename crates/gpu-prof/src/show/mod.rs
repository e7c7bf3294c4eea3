//! Results as people read them.

pub mod browser;
mod devices;
pub mod diff;
pub mod explanation;
mod sources;
mod steps;
pub mod summary;
pub mod top;
