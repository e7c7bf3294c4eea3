//! Something that went wrong, with its cause and its remedy.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Something that went wrong, in words for a person: the cause, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub kind: ProblemKind,
    pub cause: String,
    /// Empty where there is nothing to do.
    #[serde(default)]
    pub remedy: String,
}

impl Problem {
    pub fn new(kind: ProblemKind, cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Problem { kind, cause: cause.into(), remedy: remedy.into() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.", self.cause)?;
        if self.remedy.is_empty() { Ok(()) } else { write!(out, " {}.", self.remedy) }
    }
}

impl std::error::Error for Problem {}

/// In the order that they are shown: what explains the rest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    /// No driver, or no vendor library that works with it.
    GpuUnavailable,
    /// Another profiler is in the same process.
    Conflict,
    WriteFailed,
    /// The GPU is traced in a way that leaves something out.
    Fallback,
    /// The vendor's library reported an error of its own.
    TracerError,
    /// Counters were asked for, and could not be read.
    CountersFailed,
    GpuFault,
    /// The GPU has work and finishes none.
    Hang,
    UnfinishedWork,
    Damaged,
    /// A file that might be a trace, or a part of one, was not read.
    LeftOut,
    /// The job had ranks or processes of which there is no trace.
    MissingRanks,
    Incomplete,
    DroppedRecords,
    LaunchesWithoutWork,
    ImpossibleTimestamps,
    /// One of the counters that were asked for does not exist on the chip.
    CounterUnavailable,
    /// Some launches or stretches of time have no counters.
    NotMeasured,
    /// Native frames could not be given their lines.
    NoLines,
    NoWindow,
    Empty,
    /// A filter matched nothing.
    NoMatch,
    StillRunning,
    RepeatedRank,
    RepeatedProcess,
    /// Another profiler's trace holds something that gpu-prof has no place for, or holds it oddly.
    Import,
    /// The same collective could not be found on every rank.
    UnmatchedCollectives,
    OpenRanges,
    UnmatchedEnds,
    #[serde(other)]
    Other,
}
