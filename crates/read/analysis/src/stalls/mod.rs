//! The samples of `run --stalls`: where each kernel's warps were, and why they were not moving on.

mod listing;
mod place;
mod reasons;
mod sums;

pub use listing::{KernelListing, ListedFile, ListedLine, NO_LINES_REMEDY, note_on_addresses};
pub use place::{Place, Sum, lines_of};
pub use reasons::meaning;
pub use sums::{KernelStalls, Site, Stalls, largest};
