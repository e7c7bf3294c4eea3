//! The last few seconds of a running job. A [`Watcher`] takes [`Snapshot`]s of a recording while that is written, at a
//! cost that does not grow with it. `docs/flight-recorder.md` has the rules.

mod follower;
mod gauges;
mod listing;
mod pace;
pub mod prometheus;
mod snapshot;
mod status;
mod tail;
mod traced;
mod watcher;

pub use gauges::Gauges;
pub use listing::Scope;
pub use pace::paced;
pub use snapshot::{JobState, Rank, Snapshot};
pub use status::{State, Status};
pub use traced::{Kernel, Line, Traced};
pub use watcher::Watcher;
