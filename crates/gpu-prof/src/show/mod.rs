//! Results as people read them.

pub mod answer;
pub mod browser;
mod devices;
pub mod diff;
pub mod explanation;
pub mod listing;
mod sources;
mod steps;
pub mod summary;
pub mod top;
