//! Clocks, threads and limits. It knows nothing of GPUs or of traces.

mod clock;
pub mod guest;
pub mod limits;
pub mod memory;
pub mod parallel;
mod progress;
mod source_file;

pub use clock::{monotonic_now, wall_now};
pub use guest::panic_message;
pub use progress::Progress;
pub use source_file::{read_source, read_source_from_before_start, without_detours};
