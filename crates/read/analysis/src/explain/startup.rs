//! Tells start-up from the steady state where there are no steps. What marks start-up is a long wait before a kernel's first launch, for
//! loading, compiling and choosing algorithms.

use gpu_prof_core::{NameId, Nanos, ProcessId, Span};
use gpu_prof_trace::{LaunchOf, Work};
use rustc_hash::FxHashSet;

/// A shorter wait is no more than a slow launch.
const SHORTEST_COLD_WAIT: Nanos = 500_000;

pub struct Startup {
    /// All before this is start-up.
    pub end: Nanos,
    /// So is the idle time in these later intervals, each from one kernel to the next.
    late: Vec<Span>,
}

impl Startup {
    pub const NONE: Startup = Startup { end: Nanos::MIN, late: Vec::new() };

    #[inline]
    pub fn is_late_after(&self, time: Nanos) -> bool {
        self.late.last().is_some_and(|own| own.end >= time)
    }

    #[inline]
    pub fn has_late(&self, idle: Span) -> bool {
        self.late.get(self.late.partition_point(|own| own.end < idle.end)).is_some_and(|own| own.contains(idle))
    }
}

/// Finds the longest beginning that was mostly such waits, and that has at most half of the launches. Work that the
/// filters leave out counts too, or every kernel of a chosen step would seem to be launched for the first time.
pub struct Finder {
    pub startup: Startup,
    first: Nanos,
    kernels: u64,
    seen: FxHashSet<(ProcessId, NameId)>,
    busy_until: Nanos,
    last_kernel: Nanos,
    /// Since the last kernel, and before first launches in all.
    waited: Nanos,
    cold: Nanos,
    launched: u64,
}

impl Finder {
    /// For a device whose work begins at `first`, and has that many kernels.
    pub fn new(first: Nanos, kernels: u64) -> Finder {
        let (startup, (seen, waited, cold, launched)) = (Startup { end: first, late: Vec::new() }, Default::default());
        Finder { startup, first, kernels, seen, busy_until: first, last_kernel: first, waited, cold, launched }
    }

    /// In the order of their starts.
    #[inline]
    pub fn add(&mut self, work: &Work, launch: Option<&LaunchOf>) {
        // Work that has been launched only waits in the queue.
        let launched = launch.map_or(work.span.start, |own| own.span.end.min(work.span.start));
        self.waited += (launched - self.busy_until).max(0);
        self.busy_until = self.busy_until.max(work.span.end);
        let Some(name) = work.kernel() else { return };
        if self.seen.insert((work.process(), name)) && self.waited >= SHORTEST_COLD_WAIT {
            self.cold += self.waited;
            self.startup.late.push(Span::new(self.last_kernel, work.span.start));
            if 2 * self.cold >= work.span.start - self.first && 2 * self.launched <= self.kernels {
                self.startup = Startup { end: work.span.start, late: Vec::new() };
            }
        }
        (self.last_kernel, self.waited, self.launched) = (work.span.start, 0, self.launched + 1);
    }
}
