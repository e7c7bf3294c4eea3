//! The seam between a vendor and everything else.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use crate::{
    Batch, Capture, Catalogue, CopyKind, Counter, CounterUsage, Counting, Device, InFlight, Label, MemoryCall,
    MemoryMeter, NameId, Nanos, Problem, ProblemKind, RangeStyle, Tracer, What,
};

/// One way to trace a GPU. `gpu-prof` asks it about the machine and how to inject it; the agent attaches it.
pub trait Backend {
    /// As in `--backend`.
    fn name(&self) -> &'static str;

    /// Whose short names of counters apply, as in `config/counters/VENDOR.toml`.
    fn vendor(&self) -> &'static str;

    fn capabilities(&self) -> Capabilities;

    /// Whether the vendor's driver is there, even if it cannot be used.
    fn is_installed(&self) -> bool {
        self.detect().is_ok()
    }

    /// Whether this machine has the vendor's driver. It is asked before every run, so it must be quick.
    fn detect(&self) -> Result<(), Problem>;

    /// Whether the options it was given make sense. An error stops the run before it starts.
    fn validate(&self) -> Result<(), Problem> {
        Ok(())
    }

    /// What the user should know before the program starts, if the trace will hold less than it could.
    fn notice(&self) -> Option<Notice> {
        None
    }

    /// A thorough look at devices and libraries, for `doctor`.
    fn diagnose(&self) -> Vec<Check>;

    /// The variables that make a process load `agent` and attach this backend.
    fn injection(&self, agent: &Path) -> Vec<Injection>;

    /// What to report if another backend attaches in the same process, for one that then gives way.
    fn gives_way(&self) -> Option<Problem> {
        None
    }

    /// Sets up inside the profiled process. Collection begins paused.
    fn attach(&self, host: Arc<dyn Host>, what: What) -> Result<Arc<dyn Collection>, Problem>;

    /// The counters of `chip`, or without one of this machine's first GPU.
    fn catalogue(&self, chip: Option<&str>, usage: CounterUsage) -> Result<Box<dyn Catalogue>, Problem>;

    /// Why program counters cannot be sampled here, if that is sure before the program starts. To ask the GPU takes
    /// its counters for a moment.
    fn check_pc_sampling(&self, _asks_the_gpu: bool) -> Result<(), Problem> {
        let cause = format!("The backend {} has no PC sampling, which --stalls needs", self.name());
        let remedy = "Leave it out: only NVIDIA's GPUs have it. `--counters overview` tells what limits a kernel";
        Err(Problem::new(ProblemKind::CountersFailed, cause, remedy))
    }

    /// The program that `gpu-prof demo` profiles.
    fn run_demo(&self) -> Result<(), Problem>;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capabilities {
    /// Its events are made up. Such a backend is never chosen unasked.
    pub simulated: bool,
    /// It can run a kernel again for each pass of counters. Otherwise the program is run again.
    pub replays_kernels: bool,
    /// It can read counters over time.
    pub samples: bool,
    /// It can time the replay of a graph as one event.
    pub whole_graphs: bool,
}

#[derive(Clone, Debug)]
pub enum Notice {
    /// The machine is as it should be, and has less to offer.
    Remark(String),
    Warning(Problem),
}

/// One line of `doctor`: what was found, or what is missing.
#[derive(Clone, Debug)]
pub struct Check {
    pub subject: &'static str,
    pub outcome: Result<String, Problem>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Injection {
    Set(&'static str, OsString),
    /// Added to a colon-separated list, after what the user has there.
    Append(&'static str, OsString),
    /// The same, for a list with spaces between its entries.
    AppendWord(&'static str, OsString),
    /// Before what the variable has, with a colon between.
    Prepend(&'static str, OsString),
}

/// A backend at work in a process. Any thread may pause and resume; only one flushes.
pub trait Collection: Send + Sync {
    /// Work launched from now on is recorded.
    fn resume(&self);

    /// Work launched from now on is not recorded. What was launched before still arrives.
    fn pause(&self);

    /// Submits all that has finished, and reports what has not.
    fn flush(&self, urgency: Urgency);

    /// Flushes for the last time. Nothing is submitted afterwards.
    fn stop(&self);

    /// The id that events give to the stream with this vendor handle.
    fn stream_id(&self, handle: usize) -> Option<u32>;

    /// Whether [`Host::submitted`] is told of work outside windows too.
    fn hears_between_windows(&self) -> bool {
        false
    }

    /// Called once, after the first window has had its chance to open. A real GPU is driven by the program instead.
    fn drive(&self) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Urgency {
    /// Another flush follows soon, so what is costly to get now may wait for it.
    Routine,
    /// The process may be gone in a moment.
    Now,
}

/// What the agent does for a backend.
pub trait Host: Send + Sync {
    /// When tracing began in this process, on the monotonic clock that events use.
    fn started(&self) -> Nanos;

    fn intern(&self, name: &[u8]) -> NameId;

    fn counting(&self) -> Option<&Counting> {
        None
    }

    /// That of the process in its job.
    fn rank(&self) -> Option<u32> {
        None
    }

    /// Has the backend stopped at exit before the libraries that were loaded up to now are torn down.
    fn stop_first_at_exit(&self) {}

    /// Takes the events, and leaves an empty batch to fill next. It waits a bounded time for room; events that get
    /// none are counted as dropped.
    fn submit(&self, batch: &mut Batch);

    fn report(&self, fact: Fact);

    /// Whether [`Host::call_begins`] is of any use. Otherwise a backend can spare the callbacks that it takes.
    fn takes_stacks(&self) -> bool {
        false
    }

    /// This thread begins a call that launches, copies, allocates or waits, in a window. The calls and the unfinished work
    /// of that correlation get its stack as they are submitted. It comes before [`Host::launching`].
    fn call_begins(&self, _correlation: u64) {}

    /// It follows [`Host::call_begins`] on that thread. `has_loaded_module` says that the call loaded or compiled GPU code.
    fn call_ends(&self, _has_loaded_module: bool) {}

    /// A kernel is being launched, or with the empty name a graph. If the process dies before that work is submitted,
    /// the recording still names it.
    fn launching(&self, correlation: u64, name: &[u8]);

    /// That launch failed or was captured, so no work comes of it.
    fn cancel_launch(&self, correlation: u64);

    /// This thread gives the GPU work, in a window or not. Steps are timed by it. A simulation also says when.
    fn submitted(&self, _work: Submitted<'_>, _time: Option<Nanos>) {}

    /// Under `--every`, this thread begins or ends a call that may wait for the GPU. The calls of a thread do not nest.
    fn may_wait(&self, _begins: bool) {}

    /// This thread has begun to capture a graph, in a window or not.
    fn capture_begins(&self) {}

    fn capture_ends(&self) {}

    /// This thread makes a node of a graph. The node's work is to be submitted with the result.
    fn node_created(&self) -> Capture {
        Capture::default()
    }

    /// This thread makes that call, in a window or not. One that frees is told before the driver has it, and the others after.
    fn memory_call(&self, _call: MemoryCall) {}

    /// Gives the agent a way to ask what the processes hold of a device.
    fn set_memory_meter(&self, _meter: MemoryMeter) {}

    /// The program called the vendor's profiler start (`true`) or stop.
    fn profiler_api(&self, on: bool, time: Nanos);

    /// Lets timed windows open and close, for a backend that runs ahead of the clock.
    fn advance(&self, time: Nanos);

    fn begin_range(&self, marker: Marker<'_>, style: RangeStyle) -> RangeToken;

    fn end_range(&self, token: RangeToken, time: Nanos, thread: u32);

    fn mark(&self, marker: Marker<'_>);
}

/// What a backend learns besides events.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fact {
    Tracer(Tracer),
    Device(Device),
    Label(Label),
    Problem(Problem),
    /// A problem to be reported at that time, unless another alarm, or none, is set before. It is for calls that may never
    /// return, during which a flush would wait as well.
    Alarm(Option<(Nanos, Problem)>),
    /// Those that measurements or samples will name.
    Counters(Vec<Counter>),
    /// See [`crate::Process::source_files`].
    SourceFile {
        path: String,
        hash: u64,
    },
    /// Replaces the last such report. Work submitted after it is no longer in flight.
    InFlight(InFlight),
    /// This many more records were dropped.
    Dropped(u64),
    /// The vendor could not say how many records it dropped.
    DroppedUnknown,
}

#[derive(Clone, Copy, Debug)]
pub enum Submitted<'a> {
    Kernel(&'a [u8]),
    Graph,
    Copy(CopyKind),
}

#[derive(Clone, Copy, Debug)]
pub struct Marker<'a> {
    pub time: Nanos,
    pub thread: u32,
    pub domain: &'a [u8],
    pub name: &'a [u8],
}

/// Stands for a range until it ends. Only the host knows what the bits mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RangeToken(pub u64);

impl RangeToken {
    /// Ending this reports an end that had no range to close.
    pub const UNMATCHED: RangeToken = RangeToken(0);
}
