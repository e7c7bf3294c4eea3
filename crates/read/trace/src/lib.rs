//! The read layer. Every report, finding and sink gets its events from a [`Trace`], and nothing above it filters, sorts
//! or joins them.
//!
//! | To get | Call | Threads |
//! |---|---|---|
//! | Sums, in any order | [`Trace::fold`] | Each adds up chunks, and their folds are merged. |
//! | Batches as they are stored | [`Trace::replay`] | They decode, and one thread feeds the sink. |
//! | One process's events, unfiltered | [`Trace::as_stored`] | The same. |
//! | Rows in the order of time | [`Trace::ordered`] | They decode, and one thread sorts. |
//! | Work joined to its launch, among ranges | [`Trace::sweep`] | The same, and [`Trace::each_group`] shares out the processes. |
//! | The steps of each process's loop | [`Trace::steps`] | They share out the processes. |
//! | Whole events, in an order of your own | [`Trace::each_event`], [`Trace::each_launch`], [`EventSorter`] | They decode, and one thread sorts. |
//!
//! Memory is bounded. The index tells when each chunk begins and ends, and a trace is nearly in order, so only a window
//! of it is held. Where that window grows too large, it goes to a temporary file.

mod audit;
mod captured;
mod chunks;
mod collectives;
mod combined;
mod filter;
mod fold;
mod health;
mod id_set;
mod join;
mod nesting;
mod offset;
mod ordered;
mod place;
mod rearranged;
mod records;
mod replay;
mod sort;
mod step;
mod steps;
mod sweep;
mod trace;
mod unfinished;
mod whole;

pub use captured::{Captured, CapturedRange};
pub use chunks::visit;
pub use collectives::{Bandwidth, Collectives, Contribution, Joint, Parties, Unmatched};
pub use combined::Combined;
pub use filter::{Filter, Numbers, Selection, hint_for_range, join_touching};
pub use fold::{Checked, Collected, Events, Fold};
pub use join::{Correlated, Join, Launch};
pub use nesting::{InRange, Open, OpenRanges, Opening};
pub use place::Place;
pub use rearranged::Rearranged;
pub use records::{Call, Timed, Work, WorkQuery};
pub use replay::replay;
pub use sort::{Backlog, Record, Scratch, Sorter};
pub use step::{Drift, FoundBy, Loop, Phase, Step, StepKind, Steps};
pub use steps::{CallLimits, StepSearch};
pub use sweep::{Item, LaunchOf, Query};
pub use trace::{Clocks, Trace};
pub use whole::{EventSorter, SortKey};
