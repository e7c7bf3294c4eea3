//! CUPTI at work in the profiled process.

mod client;
mod flushing;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use cupti_sys::*;
use gpu_prof_core::{
    ApiLayer, Collection, CopyKind, Counter, Counting, Fact, Host, MemoryCall, MemoryFunction, MemoryMeter, Nanos,
    Problem, Submitted, Tracer, Urgency, What,
};
use gpu_prof_system::guest::{Timeout, lock};
use gpu_prof_system::monotonic_now;
use rustc_hash::FxHashMap;

use crate::buffers::Buffers;
use crate::counters::{self, Listener, Measured, Measuring, Sampling};
use crate::decode::Decoder;
use crate::faults::Faults;
use crate::ffi::memory::BUFFER_BYTES;
use crate::ffi::{Call, Cupti, Driver, Status, subscriber};
use crate::graphs::Graphs;
use crate::launches::Launches;
use crate::problems;
use crate::reader::{Ends, Reader};
use crate::selection::{Selection, State, own_layers};
use crate::sharing::{Correlations, Sharing};
use crate::stacks::StackCalls;
use crate::stalls::Stalls;
use crate::waits::Waits;

/// A flush makes the launch that is being measured take 10 ms longer. So this many in a row are left out for that.
const MOST_FLUSHES_PUT_OFF: u32 = 9;
/// Flushes in a row with no sign of the canary, after which another client is taken to have the buffers.
const MOST_SILENT_FLUSHES: u32 = 3;

pub enum Notice<'a> {
    DriverReady,
    Call {
        call: Call,
        correlation: u32,
        returning: bool,
    },
    LaunchBegins {
        correlation: u32,
        name: &'a [u8],
    },
    LaunchEnds {
        has_work: bool,
    },
    GraphLaunchBegins {
        correlation: u32,
    },
    CopyBegins(CopyKind),
    CaptureBegins,
    CaptureEnds,
    NodeCreated(usize),
    Memory(MemoryCall),
    /// To stderr.
    DriverPrints(&'a [u8]),
    Error {
        status: Status,
        message: String,
        fatal: bool,
    },
}

pub struct Tracing {
    pub cupti: Arc<Cupti>,
    tracer: Tracer,
    pub driver: Driver,
    host: Arc<dyn Host>,
    selection: Selection,
    pub launches: Launches,
    pub graphs: Graphs,
    /// Of the driver, if memory is recorded.
    pub memory_calls: FxHashMap<u32, MemoryFunction>,
    /// Of the devices that have been allocated on.
    pub uuids: Mutex<FxHashMap<u32, Option<[u8; 16]>>>,
    /// Tells the whole graphs that were launched in a window, since CUPTI times the others too.
    replays: Correlations,
    stack_calls: Option<StackCalls>,
    waits: Option<Waits>,
    pub faults: Faults,
    pub sharing: Sharing,
    what: What,
    /// Only while CUPTI is sure to make a record of each launch.
    notes_launches: AtomicBool,
    /// The GPU writes its times to the host's memory, where a fault leaves them readable.
    has_times_on_host: OnceLock<bool>,
    /// The program's own profiler was turned down, and has not come back another way.
    client_is_refused: AtomicBool,
    measuring: Option<Measuring>,
    sampling: Option<Sampling>,
    pub stalls: Option<Stalls>,
    buffers: Buffers,
    /// Held while records are handed over, so that the agent hears of things in the order they happened.
    reader: Mutex<Reader>,
    /// Odd while collection is on.
    switches: AtomicU64,
    driver_ready: AtomicBool,
    /// CUPTI has used one of our buffers since the last flush.
    heard: AtomicBool,
    silent_flushes: AtomicU32,
    flushes_put_off: AtomicU32,
    /// We do not call CUPTI again on our own account.
    ended: AtomicBool,
}

impl Tracing {
    pub fn new(cupti: Cupti, driver: Driver, host: Arc<dyn Host>, what: What) -> Result<Arc<Tracing>, Problem> {
        let layout = cupti.version.layout().expect("only a CUPTI with a known layout is chosen");
        let tracer = problems::tracer(&cupti, driver.version());
        // As in a child that was forked after CUDA had started.
        if cupti.is_intercepted {
            let taken = cupti.check(CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
            taken.map_err(|status| problems::cannot_trace(&tracer, &status))?;
        }
        let cupti = Arc::new(cupti);
        let counted = |counting: Counting| match counting {
            Counting::Launches(own) => {
                Ok((Some(Measuring::new(counters::profiler_of(&cupti)?, own, None)?), None, None))
            }
            Counting::Samples(own) => Ok((None, Some(Sampling::new(counters::profiler_of(&cupti)?, own)), None)),
            Counting::Stalls(own) => Ok::<_, Problem>((None, None, Some(Stalls::new(&cupti, own, host.clone())?))),
        };
        // Without counters, the trace is still taken.
        let counted = host.counting().cloned().map(counted).transpose();
        let (measuring, sampling, stalls) = counted
            .inspect_err(|problem| host.report(Fact::Problem(problem.clone())))
            .ok()
            .flatten()
            .unwrap_or_default();
        let selection = Selection::new(&cupti, what);
        Ok(Arc::new(Tracing {
            measuring,
            sampling,
            stalls,
            tracer,
            selection,
            launches: Launches::new(&cupti),
            graphs: Graphs::default(),
            memory_calls: cupti
                .calls_of(ApiLayer::Driver)
                .filter_map(|(id, name)| Some((id, MemoryFunction::named(&name).filter(|_| what.memory)?)))
                .collect(),
            uuids: Mutex::default(),
            replays: Correlations::new(!what.whole_graphs),
            stack_calls: host.takes_stacks().then(|| StackCalls::new(&cupti, own_layers(&cupti, what))),
            waits: what.is_periodic.then(|| Waits::new(&cupti)),
            faults: Faults::new(),
            sharing: Sharing::new(layout),
            what,
            notes_launches: AtomicBool::new(false),
            has_times_on_host: OnceLock::new(),
            client_is_refused: AtomicBool::new(false),
            reader: Mutex::new(Reader::new(Decoder::new(layout, what))),
            buffers: Buffers::stocked(cupti.version.can_decline_buffers()),
            switches: AtomicU64::new(0),
            driver_ready: AtomicBool::new(false),
            heard: AtomicBool::new(false),
            silent_flushes: AtomicU32::new(0),
            flushes_put_off: AtomicU32::new(0),
            ended: AtomicBool::new(false),
            cupti,
            driver,
            host,
        }))
    }

    pub fn set_memory_meter(&self, meter: MemoryMeter) {
        self.host.set_memory_meter(meter);
    }

    /// The driver's calls that start and stop the profiler.
    pub fn profiler_calls(&self) -> Vec<u32> {
        self.selection.profiler_start.into_iter().chain(self.selection.profiler_stop).collect()
    }

    /// `subscribed` tells whether CUPTI has taken our callbacks.
    pub fn prepare(&self, subscribed: Result<(), Status>) -> Result<(), Problem> {
        let on_host = || {
            self.what.faults
                && subscriber::set_flag(&self.cupti, CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED, true)
        };
        subscribed
            .map(|()| _ = self.has_times_on_host.get_or_init(on_host))
            .and_then(|()| self.selection.prepare(&self.cupti))
            .and_then(|()| self.stalls.iter().try_for_each(|_| self.select(|state| state.keeps_gpu_work = true)))
            .map_err(|status| problems::cannot_trace(&self.tracer, &status))?;
        self.waits.iter().for_each(|waits| waits.watch(&self.cupti));
        self.host.report(Fact::Tracer(self.tracer.clone()));
        Ok(())
    }

    pub fn counts(&self) -> bool {
        self.measuring.is_some() || self.sampling.is_some() || self.stalls.is_some()
    }

    pub fn buffer_requested(&self) -> Option<usize> {
        self.heard.store(true, Relaxed);
        self.buffers.buffer_requested()
    }

    pub fn buffer_completed(&self, address: usize, used: usize) {
        self.heard.store(true, Relaxed);
        let mut reader = self.reader();
        let Some(mut in_use) = self.buffers.buffer_completed(address) else {
            return self.report(problems::client_displaced());
        };
        let used = used.min(BUFFER_BYTES);
        reader.is_closed = self.ended.load(Relaxed);
        if !reader.is_closed || self.sharing.wanted().is_some() {
            reader.read_returned(address, &in_use.buffer.returned_bytes()[..used], in_use.is_scratch, self.ends());
        }
        drop(reader);
        self.buffers.recycle(in_use.buffer, used);
        self.sharing.deliver();
    }

    #[inline(always)]
    pub fn notice(&self, notice: Notice<'_>) {
        match notice {
            Notice::DriverReady => self.driver_ready.store(true, Relaxed),
            Notice::Call { call, correlation, returning } => {
                self.selection.edges.notice(call, correlation, returning);
                if !returning {
                    self.sharing.call_begins(correlation);
                }
                self.waits.iter().for_each(|waits| waits.notice(call, returning, &*self.host));
                if let Some(calls) = &self.stack_calls {
                    match returning {
                        true => calls.leave(call, &*self.host),
                        false if self.notes_launches.load(Relaxed) => calls.enter(call, correlation, &*self.host),
                        false => {}
                    }
                }
                // The window lies between the two calls, and holds neither.
                let edge = if returning { self.selection.profiler_start } else { self.selection.profiler_stop };
                if edge.is_some_and(|id| call == (ApiLayer::Driver, id)) {
                    self.host.profiler_api(returning, monotonic_now());
                }
            }
            Notice::LaunchBegins { correlation, name } => {
                self.host.submitted(Submitted::Kernel(name), None);
                self.launch_begins(correlation, name);
            }
            Notice::CopyBegins(kind) => self.host.submitted(Submitted::Copy(kind), None),
            Notice::GraphLaunchBegins { correlation } => {
                self.host.submitted(Submitted::Graph, None);
                self.replays.call_begins(correlation);
                self.graphs.launched(correlation);
                self.launch_begins(correlation, b"");
            }
            Notice::Memory(call) => self.host.memory_call(call),
            Notice::CaptureBegins => self.host.capture_begins(),
            Notice::CaptureEnds => self.host.capture_ends(),
            Notice::NodeCreated(node) => {
                self.launches.end(false, &*self.host);
                if self.what.gpu && !self.ended.load(Relaxed) {
                    self.graphs.node_created(node, || self.host.node_created());
                }
            }
            Notice::LaunchEnds { has_work } => self.launches.end(has_work, &*self.host),
            Notice::DriverPrints(text) => self.faults.driver_prints(text).into_iter().for_each(|own| self.report(own)),
            Notice::Error { status, message, fatal } => {
                self.ended.fetch_or(fatal, Relaxed);
                self.report(problems::reported(&self.tracer, &status, &message, fatal));
            }
        }
    }

    #[inline]
    fn launch_begins(&self, correlation: u32, name: &[u8]) {
        if self.notes_launches.load(Relaxed) && !self.ended.load(Relaxed) {
            self.launches.begin(correlation.into(), name, &*self.host);
        }
    }

    fn switch(&self, on: bool) {
        if self.ended.load(Relaxed) {
            return;
        }
        // A measurement switches kernel tracing itself, so none is under way meanwhile.
        self.measuring.iter().for_each(|measuring| measuring.switch(false));
        self.sampling.iter().for_each(|sampling| sampling.switch(on));
        self.stalls.iter().for_each(|stalls| stalls.switch(on));
        self.switches.fetch_add(1, Relaxed);
        self.notes_launches.store(false, Relaxed);
        match self.select(|state| state.is_on = on) {
            Ok(()) if on && self.what.gpu => {
                self.launches.watch(&self.cupti);
                self.stack_calls.iter().for_each(|calls| calls.watch(&self.cupti));
                self.notes_launches.store(true, Relaxed);
            }
            Ok(()) => {}
            Err(status) => self.report(problems::cannot_trace(&self.tracer, &status)),
        }
        self.measuring.iter().for_each(|measuring| measuring.switch(on));
    }

    fn select(&self, change: impl FnOnce(&mut State)) -> Result<(), Status> {
        self.selection.change(&self.cupti, |state| {
            let was_shared = !state.client.is_empty();
            change(state);
            let is_shared = !state.client.is_empty();
            // Their callbacks give the correlation id at which each change takes effect.
            if is_shared && !was_shared {
                self.selection.watch_calls(&self.cupti);
            }
            if state.is_on || is_shared || state.keeps_gpu_work {
                self.sharing.ours.set(state.is_on);
            }
            self.replays.set(state.is_on || !self.what.whole_graphs);
            if state.client.has_gpu_work() && std::mem::take(&mut state.whole_graphs) {
                self.report(problems::graphs_by_node());
            }
            self.sharing.theirs.set(state.client.has_gpu_work());
        })
    }

    fn report(&self, problem: Problem) {
        self.host.report(Fact::Problem(problem));
    }

    fn reader(&self) -> MutexGuard<'_, Reader> {
        lock(&self.reader)
    }

    fn ends(&self) -> Ends<'_> {
        Ends {
            cupti: &self.cupti,
            host: &*self.host,
            faults: &self.faults,
            launches: &self.launches,
            graphs: &self.graphs,
            replays: &self.replays,
            sharing: &self.sharing,
        }
    }
}

impl Listener for Tracing {
    fn measuring(&self) -> Option<&Measuring> {
        self.measuring.as_ref()
    }

    fn context_created(&self, context: usize) {
        self.sampling.iter().for_each(|sampling| sampling.context_created(context, &*self.host));
    }

    fn describe(&self, counters: &[Counter]) {
        self.host.report(Fact::Counters(counters.to_vec()));
    }

    fn trace_kernels(&self, on: bool) {
        if let Err(status) = self.selection.switch_kernels(&self.cupti, on) {
            self.report(problems::cannot_trace(&self.tracer, &status));
        }
    }

    fn set_alarm(&self, alarm: Option<(Nanos, Problem)>) {
        self.host.report(Fact::Alarm(alarm));
    }

    fn measured(&self, Measured { ticket, work, values }: Measured, counters: &[Counter]) {
        self.host.submit(&mut ticket.measurements(work, counters, values, &*self.host));
    }

    fn problem(&self, problem: Problem) {
        self.report(problem);
    }
}

impl Collection for Tracing {
    fn resume(&self) {
        self.switch(true);
    }

    fn pause(&self) {
        self.switch(false);
    }

    fn flush(&self, urgency: Urgency) {
        let can_wait = urgency == Urgency::Routine && self.measuring.as_ref().is_some_and(Measuring::is_under_way);
        if self.ended.load(Relaxed) || can_wait && self.flushes_put_off.fetch_add(1, Relaxed) < MOST_FLUSHES_PUT_OFF {
            return;
        }
        self.flushes_put_off.store(0, Relaxed);
        self.sampling.iter().for_each(|sampling| sampling.flush(&*self.host));
        if !self.collect(urgency) {
            self.silent_flushes.store(0, Relaxed);
        } else if self.silent_flushes.fetch_add(1, Relaxed) + 1 >= MOST_SILENT_FLUSHES {
            self.ended.store(true, Relaxed);
            self.report(problems::client_took_over());
        }
        self.flush_stalls(urgency);
    }

    fn stop(&self) {
        if self.client_is_refused.load(Relaxed) {
            self.report(problems::client_refused());
        }
        let mut timeout = Timeout::from_now();
        while !self.ended.load(Relaxed) {
            self.flush(Urgency::Now);
            let in_flight = self.reader().in_flight();
            if timeout.is_over(in_flight) && self.silent_flushes.load(Relaxed) == 0 {
                return self.flush_for_the_last_time();
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// The callbacks of launches stay once they are there.
    fn hears_between_windows(&self) -> bool {
        self.what.gpu
    }

    fn stream_id(&self, handle: usize) -> Option<u32> {
        // The default stream means nothing without a context, and any other may belong to one that is not current.
        self.cupti.stream_id(0, handle).or_else(|| self.cupti.stream_id(self.driver.current_context(), handle))
    }
}
