//! The numbers that nsys's tables refer to processes, threads, strings, domains and metrics by.

use std::collections::{BTreeMap, BTreeSet};

use gpu_prof_core::{FIRST_MADE_UP_ID, NameForm, NameId, Names, ProcessId, Queue, Run};
use gpu_prof_import::nvidia_formats::nsys::ID_BITS;
use rustc_hash::{FxHashMap, FxHashSet};

const ID_MASK: i64 = (1 << ID_BITS) - 1;

/// They are handed out as events need them, and their tables are written at the end.
#[derive(Default)]
pub struct Ids {
    global_pids: Vec<i64>,
    pub threads: FxHashMap<(ProcessId, u32), i64>,
    taken: FxHashSet<i64>,
    /// Only those that are used, and not in the run's order.
    pub strings: Names,
    kernels: FxHashMap<NameId, [Option<i64>; 3]>,
    /// The number of each, and the thread that used it first.
    pub domains: BTreeMap<(ProcessId, NameId), (i64, i64)>,
    /// By process, device, context and stream.
    pub streams: BTreeSet<(ProcessId, u32, u32, u32)>,
    /// By process, device and counter.
    pub metrics: BTreeMap<(ProcessId, u32, NameId), i64>,
    /// Each is also its own number.
    pub stacks: FxHashSet<NameId>,
    /// Of the start/end ranges so far.
    pub range_count: i64,
}

impl Ids {
    /// nsys's reports tell processes apart by their pids alone, so one whose pid is taken gets another.
    pub fn of(run: &Run) -> Ids {
        let (mut taken, mut made_up) = (FxHashSet::default(), i64::from(FIRST_MADE_UP_ID)..);
        let global_pid = |pid: i64| {
            let pid = [pid].into_iter().chain(&mut made_up).find(|&pid| taken.insert(pid)).unwrap_or_default();
            (1 << ID_BITS | pid) << ID_BITS
        };
        let pids = run.processes.iter().map(|process| i64::from(process.pid) & ID_MASK);
        Ids { global_pids: pids.map(global_pid).collect(), ..Ids::default() }
    }

    pub fn process(&self, process: ProcessId) -> Option<i64> {
        Some(self.global_pids[process.0])
    }

    pub fn machine_and_pid(&self, process: ProcessId) -> [Option<i64>; 2] {
        [2, 1].map(|place| Some(self.global_pids[process.0] >> (place * ID_BITS) & ID_MASK))
    }

    /// A thread id that is too wide is cut, and counted up from there if it is then another thread's.
    #[inline]
    pub fn thread(&mut self, process: ProcessId, thread: u32) -> i64 {
        *self.threads.entry((process, thread)).or_insert_with(|| {
            let mut candidates = (i64::from(thread)..).map(|id| self.global_pids[process.0] | id & ID_MASK);
            candidates.find(|&id| self.taken.insert(id)).unwrap_or_default()
        })
    }

    #[inline]
    pub fn string(&mut self, text: &str) -> Option<i64> {
        Some(self.strings.intern(text).0.into())
    }

    /// Demangled, short and mangled.
    #[inline]
    pub fn kernel(&mut self, names: &Names, kernel: NameId) -> [Option<i64>; 3] {
        let forms = [NameForm::Demangled, NameForm::Base, NameForm::Mangled];
        let intern = |form| Some(self.strings.intern(&names.kernel(kernel, form)).0.into());
        *self.kernels.entry(kernel).or_insert_with(|| forms.map(intern))
    }

    /// The default domain is 0.
    pub fn domain(&mut self, process: ProcessId, domain: NameId, thread: i64) -> Option<i64> {
        let next = self.domains.len() as i64 + 1;
        Some(if domain == NameId::default() {
            0
        } else {
            self.domains.entry((process, domain)).or_insert((next, thread)).0
        })
    }

    #[inline]
    pub fn note_stream(&mut self, process: ProcessId, queue: Queue) {
        self.streams.insert((process, queue.device, queue.context, queue.stream));
    }

    pub fn metric(&mut self, process: ProcessId, device: u32, counter: NameId) -> Option<i64> {
        let next = self.metrics.len() as i64;
        Some(*self.metrics.entry((process, device, counter)).or_insert(next))
    }
}
