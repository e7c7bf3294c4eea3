//! Finds the steps of a program's loop in what it launches, and in the names of its ranges. The read layer does so for a whole
//! trace, and the agent as a job runs. `docs/reports.md` has the rules.

mod markers;
mod range_names;
mod repetition;
mod slow;
mod token;
mod tracker;

pub use markers::markers;
pub use range_names::{Author, Role, role_of};
pub use repetition::{DOWNLOAD, Marker};
pub use token::Token;
pub use tracker::{Sign, StepTracker};
