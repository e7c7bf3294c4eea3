//! Starts a program under the agent and watches it to its end. It prints nothing: [`Launcher::tell`] is told instead.

mod agent;
pub mod backends;
mod child;
pub mod counting;
mod deaths;
mod destination;
mod earlier;
mod failures;
pub mod job;
mod launcher;
mod mpi;
pub(crate) mod outcome;
mod prepare;
pub mod program;
mod runs;
pub mod signals;
mod torch;

pub use destination::DEMO_PROGRAM;
pub use failures::failures;
pub use launcher::{Launcher, Message};
pub use outcome::Outcome;
pub use prepare::{LaunchedBy, Prepared};
