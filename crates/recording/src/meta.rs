//! Everything in a part that is not an event. It is JSON, so that fields can be added without a new format version.

use std::collections::BTreeMap;

use gpu_prof_core::{
    CommState, Counter, Device, Ending, Hang, History, InFlight, Label, NameId, Nanos, Problem, Progress, RangeStyle,
    Thread, Tracer,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "snake_case")]
pub enum Meta {
    Header(Header),
    Checkpoint(Checkpoint),
    Tracer(Tracer),
    Device(Device),
    Label(Label),
    Thread {
        id: u32,
        thread: Thread,
    },
    Problem(Problem),
    Counters {
        counters: Vec<Counter>,
    },
    Window(WindowEdge),
    /// See [`gpu_prof_core::Process::source_files`].
    SourceFile {
        path: String,
        hash: u64,
    },
    /// For ids in the file of pending launches, those of the same names in this segment.
    LaunchNames {
        names: Vec<(NameId, NameId)>,
    },
    /// It follows the header of every segment but the first, with what the earlier ones said that still holds.
    Resumed {
        segment: u32,
        facts: Vec<Meta>,
        /// When it was begun.
        #[serde(default)]
        time: Option<Nanos>,
        /// The highest of the GPU work in earlier segments.
        #[serde(default)]
        last_correlation: Option<u64>,
    },
    /// It replaces the one before.
    History(History),
    /// It replaces one with the same start.
    Hang(Hang),
    /// It replaces the one before. One with no communicators says that the process has gone on.
    CommState(CommState),
    /// This segment is the last of a save, and `Continued` follows.
    Saved,
    /// The part goes on in the next segment.
    Continued,
    /// A launcher started its program.
    Launched {
        pid: u32,
        time: Nanos,
    },
    /// A launcher saw a process end: its program, or an orphan of it.
    Reaped {
        pid: u32,
        time: Nanos,
        ending: Ending,
    },
    /// What a launcher found in the folder when its program had ended.
    Contents {
        /// The names of the parts that the job's processes had written: those of its host, if the job has other runs.
        parts: Vec<String>,
        /// Whether all runs of the job record in this folder. `None` if the job is this one run.
        is_for_all_ranks: Option<bool>,
    },
    Symbols(Symbols),
    #[serde(other)]
    Unknown,
}

/// What a launcher found in one binary for the addresses of native stacks, when its program had ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Symbols {
    /// This and `build` are those of a [`gpu_prof_core::Address`].
    pub binary: String,
    pub build: String,
    /// For an offset, as in `0x1a2b`, the text of its frames. Their functions are mangled.
    pub frames: BTreeMap<String, String>,
    /// See [`gpu_prof_core::Process::source_files`].
    pub source_files: BTreeMap<String, u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Written by the agent, about its process.
    #[default]
    Process,
    /// Written by `gpu-prof`, about the program that it runs.
    Launcher,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Header {
    pub role: Role,
    pub job: String,
    pub host: String,
    /// Parts with the same boot id share a monotonic clock.
    pub boot_id: String,
    pub pid: u32,
    pub parent_pid: u32,
    #[serde(with = "gpu_prof_strings::secrets::command")]
    pub command: Vec<String>,
    pub environment: BTreeMap<String, String>,
    /// The same moment on the monotonic clock and on the wall clock.
    pub started: Nanos,
    pub started_wall: Nanos,
    pub backend: Option<String>,
    pub simulated: bool,
    pub traces_gpu: bool,
    pub window_rule: Option<String>,
    pub flush_interval: Nanos,
    /// Its oldest segments are deleted as it goes.
    #[serde(skip_serializing_if = "is_default")]
    pub is_ring: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct WindowEdge {
    pub time: Nanos,
    pub open: bool,
}

/// The state of a process after the chunks before it. Counts are totals; the lists of ranges are changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkpoint {
    pub time: Nanos,
    /// `Running`, unless the agent saw the end coming.
    pub ending: Ending,
    /// The journal is in the part up to here.
    #[serde(skip_serializing_if = "is_default")]
    pub journal_position: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub opened: Vec<OpenRange>,
    /// Ranges that an earlier checkpoint listed as opened.
    #[serde(skip_serializing_if = "is_default")]
    pub closed: Vec<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub in_flight: InFlight,
    /// `in_flight.later` follows on this many of those that the checkpoints before have named.
    #[serde(skip_serializing_if = "is_default")]
    pub later_kept: usize,
    #[serde(skip_serializing_if = "is_default")]
    pub dropped: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub dropped_unknown: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub unmatched_ends: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub progress: Option<Progress>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenRange {
    pub id: u64,
    pub start: Nanos,
    pub thread: u32,
    pub domain: NameId,
    pub name: NameId,
    pub style: RangeStyle,
    /// Its domain is then its shapes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_operator: bool,
}
