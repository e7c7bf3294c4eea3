//! The description of a run: everything about it but its events.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{CommState, Counter, Hang, History, Losses, NameId, Names, Nanos, Problem, ProblemKind, Progress, Span};

/// Every output of a run for which [`Run::is_simulated`] holds carries this.
pub const SIMULATED_NOTICE: &str = "SIMULATED: the mock backend made these figures up. No GPU was measured.";

/// For an export in which no two processes or threads may have the same id. It is above every pid of Linux.
pub const FIRST_MADE_UP_ID: u32 = 5_000_000;

#[derive(Clone, Debug, Default)]
pub struct Run {
    /// The wall clock at time 0, in nanoseconds since 1970, or 0 if the trace does not tell.
    pub wall_origin: Nanos,
    /// What was launched: one program, or one for each rank of a job.
    pub programs: Vec<Program>,
    /// The processes that were traced, in the order they began.
    pub processes: Vec<Process>,
    pub names: Names,
    /// What went wrong that belongs to no one process.
    pub problems: Vec<Problem>,
}

impl Run {
    pub fn is_simulated(&self) -> bool {
        self.processes.iter().any(|process| process.simulated)
    }

    /// A number for the process that no other of its job has, even if that is read on another host.
    pub fn key_of(&self, process: &Process) -> u64 {
        let shift = process.clock.unwrap_or_default().shift_ns;
        let began = self.wall_origin.wrapping_add(process.span.start).wrapping_sub(shift);
        let made_up = || process_key(&format!("{}/{:?}", process.host, process.rank), process.pid, began);
        if process.key == 0 { made_up() } else { process.key }
    }
}

/// It has 53 bits, so that a reader of JSON keeps it exact.
pub fn process_key(place: &str, pid: u32, began: Nanos) -> u64 {
    gpu_prof_strings::text::stable_hash(&format!("{place}/{pid}/{began}")) & ((1 << 53) - 1)
}

/// An index into [`Run::processes`]. Pids will not do: hosts share them, and `exec` keeps them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ProcessId(pub usize);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Program {
    #[serde(with = "gpu_prof_strings::secrets::command")]
    pub command: Vec<String>,
    pub job: String,
    pub host: String,
    pub pid: u32,
    pub rank: Option<u32>,
    pub backend: Option<String>,
    pub span: Span,
    pub ending: Ending,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Process {
    pub pid: u32,
    pub parent_pid: u32,
    pub host: String,
    pub rank: Option<u32>,
    #[serde(with = "gpu_prof_strings::secrets::command")]
    pub command: Vec<String>,
    /// Only rank, job id and visible devices. The rest of an environment may hold secrets.
    pub environment: BTreeMap<String, String>,
    /// The vendor library that traced the GPU, if the process came to use one.
    pub tracer: Option<Tracer>,
    /// The kind of trace that it was read from, if another profiler made that.
    pub imported_from: Option<String>,
    pub simulated: bool,
    /// GPU work was among the things to be traced.
    pub traces_gpu: bool,
    /// From the moment tracing began to the last sign of life.
    pub span: Span,
    pub ending: Ending,
    pub devices: Vec<Device>,
    pub labels: Vec<Label>,
    pub threads: BTreeMap<u32, Thread>,
    /// The user's files in its stacks, each with the `stable_hash` of the text that it ran. Only a file that still has that
    /// hash may be quoted.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub source_files: BTreeMap<String, u64>,
    /// Those that its measurements and samples name, in the order they were asked for.
    pub counters: Vec<Counter>,
    /// What `--start` and its companions asked for, in words, unless it was the whole run.
    pub window_rule: Option<String>,
    /// The intervals that were recorded.
    pub windows: Vec<Span>,
    /// It is running, and its last window is open.
    #[serde(skip)]
    pub is_recording: bool,
    /// What came before its span was recorded too, and then deleted under `--keep`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lacks_beginning: bool,
    /// This is what the flight recorder saved of it, and it ran on.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_saved: bool,
    /// This and the next are kept under `--keep` and `--every`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<History>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hangs: Vec<Hang>,
    /// Unless it was still communicating when it was last seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comm_state: Option<CommState>,
    /// Stands for it whatever it is read with, or 0 if the trace has none. See [`Run::key_of`].
    #[serde(skip_serializing_if = "is_zero")]
    pub key: u64,
    /// Only in a run with several clocks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clock: Option<Clock>,
    #[serde(skip)]
    pub losses: Losses,
    #[serde(skip)]
    pub problems: Vec<Problem>,
    /// Its warnings and their counts as `merge` found them, before a filter or a check took any event out.
    #[serde(skip)]
    pub settled_health: Option<Vec<(Option<u64>, Problem)>>,
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

/// How a process's clock was lined up with that of the first rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Clock {
    /// Added to the time that its wall clock gave for its start.
    pub shift_ns: Nanos,
    /// How much more is added by its end, since the two clocks run at different rates.
    pub drift_ns: Nanos,
    /// How far off it can still be. `None` where no collective links the two, and only the wall clocks place it.
    pub uncertainty_ns: Option<Nanos>,
    /// How many gave the shift.
    pub collectives: u64,
}

impl Clock {
    /// At its start or at its end, and whichever way.
    pub fn largest_shift(self) -> Nanos {
        self.shift_ns.saturating_abs().max(self.shift_ns.saturating_add(self.drift_ns).saturating_abs())
    }
}

/// What the operating system knew of a thread.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Thread {
    pub name: String,
    /// 20 for an ordinary one.
    pub priority: Option<i32>,
}

impl Process {
    /// As in "rank 3", or "process 4711".
    pub fn title(&self) -> String {
        self.rank.map_or_else(|| format!("process {}", self.pid), |rank| format!("rank {rank}"))
    }

    /// The program's own name for the thread, or else the operating system's.
    pub fn thread_name(&self, id: u32) -> Option<&str> {
        self.label(LabelTarget::Thread(id)).or_else(|| Some(&self.threads.get(&id)?.name))
    }

    pub fn counter(&self, name: &str) -> Option<&Counter> {
        self.counters.iter().find(|counter| counter.name == name)
    }

    /// Empty where it has none, or the trace does not tell.
    pub fn unit_of(&self, counter: &str) -> &str {
        self.counter(counter).map_or("", |counter| &counter.unit)
    }

    pub fn device(&self, id: u32) -> Option<&Device> {
        self.devices.iter().find(|device| device.id == id)
    }

    /// As in "GPU 0: NVIDIA H100". The program's own name for it follows in parentheses, where it gave one.
    pub fn device_title(&self, id: u32) -> String {
        let model = self.device(id).map(|device| device.name.as_str()).filter(|model| !model.is_empty());
        let label = self.label(LabelTarget::Device(id)).filter(|&label| !label.is_empty() && Some(label) != model);
        match (model, label) {
            (Some(model), Some(label)) => format!("GPU {id}: {model} ({label})"),
            (Some(name), None) | (None, Some(name)) => format!("GPU {id}: {name}"),
            (None, None) => format!("GPU {id}"),
        }
    }

    /// The file name of its program, or nothing where the trace does not tell.
    pub fn program_name(&self) -> &str {
        self.command.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default()
    }

    /// Moves it to another run's time axis and table of names.
    pub fn rebase(&mut self, shift: Nanos, rename: impl Fn(NameId) -> NameId) {
        self.windows.iter_mut().chain([&mut self.span]).for_each(|span| *span = span.shifted(shift));
        self.losses.rebase(shift, rename);
        self.history.iter_mut().for_each(|own| own.steps.shift(shift));
        self.hangs.iter_mut().for_each(|own| own.start = own.start.saturating_add(shift));
        self.comm_state.iter_mut().for_each(|own| own.since = own.since.saturating_add(shift));
    }

    /// The one that it was in when it was last seen.
    pub fn hang(&self) -> Option<&Hang> {
        self.hangs.last().filter(|own| !own.is_over)
    }

    pub fn has_faulted(&self) -> bool {
        let settled = self.settled_health.iter().flatten().map(|(_, problem)| problem);
        self.problems.iter().chain(settled).any(|problem| problem.kind == ProblemKind::GpuFault)
    }

    /// The last name that the program gave to `target`.
    pub fn label(&self, target: LabelTarget) -> Option<&str> {
        self.labels.iter().rev().find(|label| label.target == target).map(|label| label.name.as_str())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "how", rename_all = "snake_case")]
pub enum Ending {
    #[default]
    Running,
    Exited {
        status: i32,
    },
    Signalled {
        signal: i32,
    },
    /// It went on as another program, with the same pid.
    Exec,
    /// It is gone and nobody saw how: a signal, most likely.
    Vanished,
    /// Another profiler traced it, and did not say.
    Unknown,
}

impl fmt::Display for Ending {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Ending::Running => write!(out, "is still running"),
            Ending::Exited { status } => write!(out, "exited with status {status}"),
            Ending::Signalled { signal } => match signal_name(signal) {
                Some(name) => write!(out, "was killed by {name}"),
                None => write!(out, "was killed by signal {signal}"),
            },
            Ending::Exec => write!(out, "called exec"),
            Ending::Vanished => write!(out, "was killed or crashed"),
            Ending::Unknown => write!(out, "has no recorded ending"),
        }
    }
}

fn signal_name(signal: i32) -> Option<&'static str> {
    const FROM_ONE: [&str; 15] = [
        "SIGHUP", "SIGINT", "SIGQUIT", "SIGILL", "SIGTRAP", "SIGABRT", "SIGBUS", "SIGFPE", "SIGKILL", "SIGUSR1",
        "SIGSEGV", "SIGUSR2", "SIGPIPE", "SIGALRM", "SIGTERM",
    ];
    FROM_ONE.get(usize::try_from(signal).ok()?.checked_sub(1)?).copied()
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tracer {
    pub backend: String,
    /// Such as "CUPTI 13.0".
    pub library: String,
    pub path: String,
    /// Such as "CUDA 13.0".
    pub driver: String,
}

impl fmt::Display for Tracer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.library)?;
        if !self.path.is_empty() {
            write!(out, " ({})", self.path)?;
        }
        if !self.driver.is_empty() {
            write!(out, " on a driver for {}", self.driver)?;
        }
        Ok(())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Device {
    pub id: u32,
    pub name: String,
    pub uuid: String,
    /// Such as "sm_90".
    pub architecture: String,
    pub memory_bytes: u64,
    pub memory_bytes_per_second: u64,
    pub l2_cache_bytes: u32,
    pub clock_khz: u32,
    pub multiprocessors: u32,
    pub threads_per_warp: u32,
    pub max_warps_per_multiprocessor: u32,
    pub max_blocks_per_multiprocessor: u32,
    pub registers_per_multiprocessor: u32,
    pub shared_bytes_per_multiprocessor: u32,
    pub max_threads_per_block: u32,
}

impl Device {
    /// 90 for `sm_90`.
    pub fn compute_capability(&self) -> Option<u32> {
        self.architecture.strip_prefix("sm_")?.parse().ok()
    }
}

/// A name that the program gave to a thread, a stream or a device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    #[serde(flatten)]
    pub target: LabelTarget,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LabelTarget {
    Thread(u32),
    Stream(u32),
    Device(u32),
}

impl LabelTarget {
    /// What it is, and its id.
    pub fn parts(self) -> (&'static str, u32) {
        match self {
            LabelTarget::Thread(id) => ("thread", id),
            LabelTarget::Stream(id) => ("stream", id),
            LabelTarget::Device(id) => ("device", id),
        }
    }
}

impl fmt::Display for LabelTarget {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (noun, id) = self.parts();
        write!(out, "{noun} {id}")
    }
}
