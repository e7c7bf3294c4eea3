//! The answer. Its fields are the keys of `explain --format json`, which scripts match on.

use std::fmt;

use gpu_prof_core::{Nanos, ProcessId};
use gpu_prof_strings::{symbol, text, units};
use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Explanation {
    /// The commonest kind first. There are none where nothing repeats.
    pub steps: Vec<StepTime>,
    pub devices: Vec<DeviceTime>,
    /// The one that matters most first.
    pub findings: Vec<Finding>,
    /// The longest kernel of each device first.
    pub rooflines: Vec<Roofline>,
    /// It needs steps, and the shapes of operators.
    pub flop_utilization: Option<FlopUtilization>,
    /// For each process on each device, the largest first.
    pub memory: Vec<PeakMemory>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub energy: Option<Energy>,
    /// Under `--keep` and `--every`, of the process that has most steps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub whole_run: Option<WholeRun>,
    pub notes: Vec<String>,
}

/// As the agent has counted them, traced or not.
#[derive(Clone, Debug, Serialize)]
pub struct WholeRun {
    pub steps: u64,
    pub ns: Nanos,
    pub longest_ns: Nanos,
}

#[derive(Clone, Debug, Serialize)]
pub struct ThreadPlace {
    /// As in "thread 4711 (python)".
    pub thread: String,
    /// The innermost first, each as in "train.py:12 in step".
    pub frames: Vec<String>,
    /// The index of the user's line among them.
    pub user_frame: usize,
}

/// Of the devices whose state was sampled, together.
#[derive(Clone, Debug, Serialize)]
pub struct Energy {
    /// In as much of their spans as was sampled.
    pub joules: f64,
    pub watts: f64,
    /// For a typical one of the commonest kind.
    pub joules_per_step: Option<f64>,
    pub devices: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct PeakMemory {
    pub device: String,
    /// PyTorch's blocks, and what the driver gave to anything else in the process.
    pub bytes: u64,
    /// By PyTorch, at that moment.
    pub reserved_bytes: Option<u64>,
    pub size_bytes: Option<u64>,
}

/// Of the matrix products, convolutions and attention in the typical steps, for one GPU.
#[derive(Clone, Debug, Serialize)]
pub struct FlopUtilization {
    pub flop_per_step: f64,
    pub flop_per_second: f64,
    /// The model FLOP utilization, from 0 to 1, where the peaks are known.
    pub share: Option<f64>,
    /// Otherwise more than 5% of the time of such kernels is in operators whose shapes do not tell their work.
    pub is_complete: bool,
}

/// The steps of one kind. Counts are those of the process that has most, and times leave start-up out.
#[derive(Clone, Debug, Serialize)]
pub struct StepTime {
    pub kind: String,
    /// The first range that names one. Without it, they were found from what repeats.
    pub range: Option<String>,
    pub processes: usize,
    pub count: u64,
    pub startup: u64,
    pub slow: u64,
    pub median_ns: Option<Nanos>,
    pub p95_ns: Option<Nanos>,
    pub max_ns: Option<Nanos>,
    /// The share of a typical step in which the GPU works for it.
    pub gpu_busy: Option<f64>,
}

/// Compute, exposed communication and exposed copies add up to `busy_ns`, and that and `idle_ns` to `span_ns`.
#[derive(Clone, Debug, Serialize)]
pub struct DeviceTime {
    pub name: String,
    pub extent: Extent,
    pub start_ns: Nanos,
    pub span_ns: Nanos,
    pub busy_ns: Nanos,
    /// Kernels and memsets.
    pub compute_ns: Nanos,
    pub exposed_communication_ns: Nanos,
    pub exposed_copy_ns: Nanos,
    pub idle_ns: Nanos,
    /// These four add up to the span too. Findings leave out the first and the last.
    pub startup_ns: Nanos,
    pub steady_ns: Nanos,
    pub slow_steps_ns: Nanos,
    pub after_steps_ns: Nanos,
    /// Of the steady state, the longest first. Work that overlaps counts twice.
    pub classes: Vec<ClassTime>,
    /// The longest first.
    pub idle: Vec<IdleTime>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ClassTime {
    pub class: &'static str,
    pub ns: Nanos,
}

/// What a device's span takes in, besides its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Extent {
    Work,
    /// The instances of `--range`.
    Range,
    /// Those of `--steps`.
    Steps,
    /// The time between `--from` and `--to`.
    Times,
    /// Those of `--every`, without the time between them.
    Windows,
}

#[derive(Clone, Debug, Serialize)]
pub struct IdleTime {
    pub cause: Cause,
    pub label: &'static str,
    pub ns: Nanos,
    /// After start-up.
    pub steady_ns: Nanos,
    /// The few innermost ranges that the host spent most of `ns` in.
    pub ranges: Vec<RangeTime>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RangeTime {
    pub name: String,
    pub ns: Nanos,
}

/// What the thread that gave a device its next work was doing while the device was idle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Launching,
    Synchronizing,
    Allocating,
    Copying,
    Elsewhere,
    /// The work had been launched, and waited for its turn.
    Queued,
    Measuring,
    LeftOut,
    Unknown,
    Communicating,
}

impl Cause {
    pub(super) const ALL: [Cause; 10] = {
        use Cause::*;
        [Launching, Synchronizing, Allocating, Copying, Elsewhere, Queued, Measuring, LeftOut, Unknown, Communicating]
    };

    pub(super) fn label(self) -> &'static str {
        match self {
            Cause::Launching => "host launching",
            Cause::Synchronizing => "host in a synchronize",
            Cause::Allocating => "host allocating or freeing",
            Cause::Copying => "host copying",
            Cause::Elsewhere => "host busy elsewhere",
            Cause::Queued => "work queued, not yet begun",
            Cause::Measuring => "measuring counters",
            Cause::LeftOut => "filtered out, or not recorded",
            Cause::Unknown => "launch not traced",
            Cause::Communicating => "host in MPI or gloo",
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    /// An estimate of what fixing it would save. Those of two findings can overlap.
    pub at_stake_ns: Nanos,
    /// Of the device's typical and slow steps, from 0 to 1.
    pub share: f64,
    /// What it is ranked by.
    #[serde(skip)]
    pub(super) weight: Nanos,
    pub title: String,
    /// The full name of the kernel, the range or the rank.
    pub subject: Option<String>,
    /// The framework's operator that has most to do with it.
    pub operator: Option<String>,
    pub device: String,
    pub evidence: String,
    /// The largest first.
    pub sources: Vec<Source>,
    /// The longest first.
    pub gaps: Vec<Gap>,
    pub instance: Option<Instance>,
    pub remedy: String,
    /// Only in a finding on memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<MemoryFacts>,
    /// Only in a finding on stalls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stall: Option<StallFacts>,
    /// Only in a hang. Python's, as it was noticed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub threads: Vec<ThreadPlace>,
    /// Only in a hang. The GPU went on after it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_over: bool,
}

impl Finding {
    /// It tells how the run came to a bad end.
    pub fn is_fatal(&self) -> bool {
        matches!(self.kind, FindingKind::GpuFault | FindingKind::Crash | FindingKind::CollectiveMismatch)
            || self.kind == FindingKind::Hang && !self.is_over
            || matches!(self.memory, Some(MemoryFacts::Failure { was_caught: false, .. }))
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum MemoryFacts {
    Failure {
        cause: MemoryCause,
        request_bytes: u64,
        /// The line that made the request.
        request: Option<Source>,
        /// The program got past it.
        was_caught: bool,
    },
    Growth {
        bytes_per_step: f64,
        /// It needs the size of the device.
        runs_out_at_step: Option<u64>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MemoryCause {
    /// Tensors, or other allocations of the process.
    Live,
    /// It alone is more than the device has.
    Request,
    Fragmentation,
    OtherProcess,
    Limit,
}

#[derive(Clone, Debug, Serialize)]
pub struct StallFacts {
    pub cause: StallCause,
    /// The commonest, as the vendor calls it.
    pub reason: String,
    /// The cause's, of the kernel's `samples`.
    pub share: f64,
    pub samples: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StallCause {
    ScatteredReads,
    GlobalReads,
    ScatteredWrites,
    GlobalWrites,
    BankConflicts,
    SharedMemory,
    Barrier,
    Atomics,
    Spills,
    DoublePrecision,
    SpecialFunctions,
    Fence,
    InstructionFetch,
    Branches,
}

/// A line of the user's that a finding is about.
#[derive(Clone, Debug, Serialize)]
pub struct Source {
    pub file: String,
    /// It is 0 for native code with no debug information, whose `file` is its binary.
    pub line: u32,
    pub function: String,
    /// Of the finding, from 0 to 1.
    pub share: f64,
    /// The deepest line of a package that it has called, if one has a third of its share.
    pub via: Option<String>,
    /// What the line says, if its file is on this machine and has not changed.
    pub text: Option<String>,
}

/// A time in which the device was idle.
#[derive(Clone, Debug, Serialize)]
pub struct Gap {
    pub start_ns: Nanos,
    pub ns: Nanos,
    pub step: Option<u64>,
    pub range: Option<String>,
    pub operator: Option<String>,
    /// The work that ended it.
    pub next: Option<String>,
    /// The one that the device waited for.
    #[serde(skip)]
    pub(super) process: ProcessId,
}

/// Where a finding is at its worst.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Instance {
    pub what: InstanceKind,
    pub start_ns: Nanos,
    pub ns: Nanos,
    pub step: Option<u64>,
    /// An index into the processes of `info`.
    pub process: usize,
    pub pid: u32,
    pub rank: Option<u32>,
    /// As that process numbers it.
    pub device: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum InstanceKind {
    /// The device was idle.
    Gap,
    /// A kernel, a copy or a memset.
    Work,
    Step,
    /// The other ranks waited for this one.
    Delay,
    Call,
    Moment,
    Interval,
}

impl fmt::Display for Gap {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} at {}", units::duration(self.ns as f64), units::duration(self.start_ns as f64))?;
        self.step.map_or(Ok(()), |step| write!(out, ", step {step}"))?;
        let within = self.operator.as_ref().or(self.range.as_ref());
        within.map_or(Ok(()), |name| write!(out, ", in \"{}\"", text::fit(name, 32)))?;
        self.next.as_ref().map_or(Ok(()), |name| write!(out, ", before {}", symbol::shorten(name, 34)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    LaunchBound,
    HostBound,
    TinyKernels,
    Synchronization,
    PageableCopies,
    SmallCopies,
    Allocation,
    SmallGrid,
    OccupancyRegisters,
    OccupancySharedMemory,
    LateRank,
    MemoryBound,
    ComputeBound,
    DataLoading,
    Compilation,
    GarbageCollection,
    GilContention,
    SlowSteps,
    DominantKernel,
    CopyBound,
    CommunicationBound,
    Idle,
    Startup,
    AfterSteps,
    GpuFault,
    Crash,
    SlowOperator,
    OutOfMemory,
    MemoryGrowth,
    Throttling,
    Hang,
    Stall,
    CollectiveMismatch,
}

impl FindingKind {
    /// Otherwise `at_stake_ns` is 0.
    pub fn is_about_time(self) -> bool {
        use FindingKind::*;
        !matches!(self, GpuFault | Crash | OutOfMemory | MemoryGrowth | Hang | CollectiveMismatch)
    }

    /// Otherwise `at_stake_ns` is the time that something takes, of which nothing says how much can be saved.
    pub fn has_a_saving(self) -> bool {
        use FindingKind::*;
        self.is_about_time()
            && !matches!(self, DominantKernel | CopyBound | CommunicationBound | Idle | Startup | AfterSteps | Stall)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Roofline {
    pub kernel: String,
    pub device: String,
    pub bound: Bound,
    /// Of the roof that binds it, from 0 to about 1.
    pub share: f64,
    pub total_ns: Nanos,
    pub flop_per_byte: Option<f64>,
    pub flop_per_second: Option<f64>,
    /// For its own mix of precisions.
    pub roof_flop_per_second: Option<f64>,
    pub roof_bytes_per_second: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    Memory,
    Compute,
}
