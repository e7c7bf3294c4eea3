//! One module for each command.

pub mod annotate;
pub mod counters;
pub mod demo;
pub mod diff;
pub mod doctor;
pub mod dump;
pub mod env;
pub mod explain;
pub mod export;
pub mod info;
pub mod merge;
pub mod query;
pub mod run;
pub mod stats;
pub mod top;
pub mod view;
pub mod window;
