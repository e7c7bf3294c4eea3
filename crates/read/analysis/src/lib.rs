//! Events in, tables out. An [`Analysis`] reads what its [`Request`]s need in as few scans as it can, and has the
//! [`Rows`] of each. Those are written for a terminal or, with nsys's columns, as CSV or JSON.
//!
//! It neither sorts nor joins events: it asks the read layer to.

mod analysis;
mod arithmetic;
mod by_name;
mod communication;
mod context;
mod coverage;
mod diff;
mod distribution;
mod explain;
mod gpu_state;
mod graph_nodes;
mod memory;
mod naming;
mod number;
mod operator_sweep;
mod operators;
mod overview;
mod recent;
mod reports;
mod request;
mod source_text;
mod stack_times;
mod stalls;
mod steady_sums;
mod summaries;
mod table;
mod worst;
mod write;

pub use analysis::{Analysis, Extras, StepFacts};
pub use diff::{Change, ChangeKind, Diff, Verdict};
pub use distribution::{Distribution, Statistics};
pub use explain::{
    Bound, Cause, ClassTime, DeviceTime, Energy, Explanation, Extent, Finding, FindingKind, FlopUtilization, Gap,
    IdleTime, Instance, InstanceKind, MemoryCause, MemoryFacts, PeakMemory, RangeTime, Roofline, Source, StallCause,
    StallFacts, StepTime, ThreadPlace, WholeRun,
};
pub use memory::{DeviceMemory, MemoryHistory, holding_lines, live_at_peak};
pub use number::Number;
pub use overview::Overview;
pub use reports::Report;
pub use request::Request;
pub use source_text::SourceText;
pub use stack_times::{StackTimes, Times};
pub use stalls::{KernelListing, ListedFile, ListedLine, note_on_addresses};
pub use table::{Rows, Table};
pub use write::{concerns, terminal_lines, write_csv, write_json, write_terminal};
