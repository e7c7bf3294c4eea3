//! The `.gpuprof` format. `docs/format.md` gives its bytes.
//!
//! A recording is a folder with one append-only part for each process, in one or more segments.
//! Nothing has to be closed: a part that is cut
//! or damaged yields every whole chunk, and says what is missing. Markers pass through a [`Journal`], a mapped file,
//! so that even the last one outlives a SIGKILL. A [`Packed`] recording is a whole run in one file, in the same chunks.

mod chunk;
mod columns;
mod error;
pub mod folder;
mod golomb;
mod identity;
mod journal;
mod lease;
pub mod liveness;
pub mod magic;
mod meta;
mod missing;
mod names;
mod packed;
mod part;
mod process;
mod ranges;
mod reader;
mod ring;
mod rows;
mod segment;
mod stored;
mod switch;
mod varint;
mod writer;

pub use error::OpenError;
pub use identity::{job_size, rank, rank_variable, stored_variables};
pub use journal::{Entry, Journal, PendingLaunches, Room, pack_values};
pub use lease::{Claim, Lease};
pub use meta::{Checkpoint, Header, Meta, OpenRange, Role, Symbols, WindowEdge};
pub use names::NameTable;
pub use packed::{PackWriter, Packed, Spool};
pub use part::{header_of, was_killed_with_gpu};
pub use process::LocalProcess;
pub use ranges::RangeTracker;
pub use reader::Recording;
pub use ring::{Cause, Ring, Save, Space};
pub use segment::SegmentPath;
pub use switch::Switch;
pub use writer::PartWriter;
