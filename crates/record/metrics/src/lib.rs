//! All that is the same about hardware counters on every vendor's GPUs.
//!
//! [`resolve`] turns people's names into formulas over a chip's native counters, and [`groups`] spreads those over the
//! runs of a program. Inside the program a [`Chooser`] picks the launches, and a [`Schedule`] says what to read for each
//! and works out the values. A backend only reads the hardware.

mod chooser;
mod formula;
pub mod ledger;
mod listing;
mod plain;
mod planning;
mod resolving;
mod schedule;
mod vocabulary;

pub use chooser::{Chooser, Launch, LaunchFilter, Ticket, Verdict};
pub use formula::check as check_formula;
pub use listing::{Listed, list, sets};
pub use plain::PlainSet;
pub use planning::groups;
pub use resolving::{NameError, Resolved, check_names, resolve, resolve_for_one_pass};
pub use schedule::{Schedule, Turn};
pub use vocabulary::{Origin, natives, nvprof_events};
