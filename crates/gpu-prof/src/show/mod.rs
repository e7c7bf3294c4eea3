//! Results as people read them.

pub mod browser;
mod devices;
pub mod diff;
pub mod explanation;
mod steps;
pub mod summary;
