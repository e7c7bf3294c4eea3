//! What every other crate of gpu-prof speaks: events, their health, and the traits at the seams.
//!
//! A [`Backend`] translates one vendor's records into [`Batch`]es and hands them to its [`Host`], the agent. A
//! [`TraceSource`] gives them back later, and the read layer checks them on their way to a [`TraceSink`].
//! This crate opens no file, and calls no vendor's API.

mod backend;
mod batch;
mod communication;
mod counters;
mod event;
mod field;
mod gpu_metrics;
mod graph;
mod hang;
mod health;
mod history;
mod kind;
mod losses;
mod memory;
mod names;
mod problem;
pub mod ranks;
mod role;
mod run;
mod settings;
mod sink;
mod source;
mod span;
mod stack;
mod window;

pub use backend::*;
pub use batch::*;
pub use communication::*;
pub use counters::*;
pub use event::*;
pub use field::*;
pub use gpu_metrics::*;
pub use graph::*;
pub use hang::*;
pub use health::*;
pub use history::*;
pub use kind::*;
pub use losses::*;
pub use memory::*;
pub use names::*;
pub use problem::*;
pub use role::*;
pub use run::*;
pub use settings::*;
pub use sink::*;
pub use source::*;
pub use span::*;
pub use stack::*;
pub use window::*;
