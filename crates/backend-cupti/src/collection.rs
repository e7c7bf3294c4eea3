//! CUPTI at work in the profiled process.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use gpu_prof_core::guest::{Patience, lock};
use gpu_prof_core::{
    ApiLayer, Collection, Counter, Counting, Fact, Host, Nanos, Problem, Tracer, Urgency, What, monotonic_now,
};

use crate::buffers::Buffers;
use crate::counters::{self, Listener, Measured, Measuring, Sampling};
use crate::decode::Decoder;
use crate::edges::Edges;
use crate::ffi::memory::BUFFER_BYTES;
use crate::ffi::{Cupti, Driver, Status, callbacks};
use crate::problems;
use crate::reader::{Ends, Reader};
use crate::selection::{Call, Selection};

/// With this many buffers held back, the running kernels' times are given up to get the rest.
const MOST_HELD: usize = 256;
/// A flush makes the launch that is being measured take 10 ms longer. So this many in a row are left out for that.
const MOST_FLUSHES_PUT_OFF: u32 = 9;
/// Flushes in a row with no sign of the canary, after which another client is taken to have the buffers.
const MOST_SILENT_FLUSHES: u32 = 3;

pub enum Notice {
    DriverReady,
    Call { call: Call, returning: bool },
    Error { status: Status, message: String, fatal: bool },
    RivalRefused,
    RivalTakesOver,
}

pub struct Tracing {
    pub cupti: Arc<Cupti>,
    tracer: Tracer,
    driver: Driver,
    host: Arc<dyn Host>,
    selection: Selection,
    edges: Edges,
    measuring: Option<Measuring>,
    sampling: Option<Sampling>,
    buffers: Buffers,
    /// Held while records are handed over, so that the agent hears of things in the order they happened.
    reader: Mutex<Reader>,
    /// Odd while collection is on.
    switches: AtomicU64,
    driver_ready: AtomicBool,
    /// CUPTI has used one of our buffers since the canary was last sent.
    heard: AtomicBool,
    silent_flushes: AtomicU32,
    flushes_put_off: AtomicU32,
    /// CUPTI is not to be called again.
    ended: AtomicBool,
}

impl Tracing {
    pub fn start(cupti: Cupti, driver: Driver, host: Arc<dyn Host>, what: What) -> Result<Arc<Tracing>, Problem> {
        let layout = cupti.version.layout().expect("only a CUPTI with a known layout is chosen");
        let cupti = Arc::new(cupti);
        let counted = |counting: Counting| match (counting, counters::profiler_of(&cupti)?) {
            (Counting::Launches(own), profiler) => Ok((Some(Measuring::new(profiler, own, None)?), None)),
            (Counting::Samples(own), profiler) => Ok::<_, Problem>((None, Some(Sampling::new(profiler, own)))),
        };
        // Without counters, the trace is still taken.
        let counted = host.counting().cloned().map(counted).transpose();
        let (measuring, sampling) = counted
            .inspect_err(|problem| host.report(Fact::Problem(problem.clone())))
            .ok()
            .flatten()
            .unwrap_or_default();
        let selection = Selection::new(&cupti, what);
        let tracing = Arc::new(Tracing {
            measuring,
            sampling,
            tracer: problems::tracer(&cupti, driver.version()),
            edges: Edges::new(&selection.submitting_calls),
            selection,
            reader: Mutex::new(Reader::new(Decoder::new(layout, what.calls))),
            buffers: Buffers::stocked(),
            switches: AtomicU64::new(0),
            driver_ready: AtomicBool::new(false),
            heard: AtomicBool::new(false),
            silent_flushes: AtomicU32::new(0),
            flushes_put_off: AtomicU32::new(0),
            ended: AtomicBool::new(false),
            cupti,
            driver,
            host,
        });
        let Tracing { cupti, selection, .. } = &*tracing;
        let profiler_calls: Vec<_> = selection.profiler_start.into_iter().chain(selection.profiler_stop).collect();
        callbacks::subscribe(&tracing, &profiler_calls)
            .and_then(|()| callbacks::register(cupti))
            .and_then(|()| selection.prepare(cupti))
            .map_err(|status| problems::cannot_trace(&tracing.tracer, &status))?;
        callbacks::watch_for_rivals(cupti);
        tracing.host.report(Fact::Tracer(tracing.tracer.clone()));
        Ok(tracing)
    }

    pub fn counts(&self) -> bool {
        self.measuring.is_some() || self.sampling.is_some()
    }

    pub fn lend(&self) -> Option<usize> {
        self.heard.store(true, Relaxed);
        self.buffers.lend()
    }

    pub fn take_back(&self, address: usize, used: usize) {
        self.heard.store(true, Relaxed);
        let mut reader = self.reader();
        let Some(mut buffer) = self.buffers.take_back(address) else { return self.report(problems::rival_displaced()) };
        let used = used.min(BUFFER_BYTES);
        if !self.ended.load(Relaxed) {
            reader.read_returned(address, &buffer.returned_bytes()[..used], self.ends());
        }
        drop(reader);
        self.buffers.recycle(buffer, used);
    }

    pub fn notice(&self, notice: Notice) {
        match notice {
            Notice::DriverReady => self.driver_ready.store(true, Relaxed),
            Notice::Call { call, returning } => {
                self.edges.notice(call, returning);
                // The window lies between the two calls, and holds neither.
                let edge = if returning { self.selection.profiler_start } else { self.selection.profiler_stop };
                if edge.is_some_and(|id| call == (ApiLayer::Driver, id)) {
                    self.host.profiler_api(returning, monotonic_now());
                }
            }
            Notice::Error { status, message, fatal } => {
                self.ended.fetch_or(fatal, Relaxed);
                self.report(problems::reported(&self.tracer, &status, &message, fatal));
            }
            Notice::RivalRefused => self.report(problems::rival_refused()),
            Notice::RivalTakesOver if !self.ended.load(Relaxed) => {
                self.flush_for_the_last_time();
                self.report(problems::rival_took_over());
            }
            Notice::RivalTakesOver => {}
        }
    }

    fn switch(&self, on: bool) {
        if self.ended.load(Relaxed) {
            return;
        }
        // A measurement switches kernel tracing itself, so none is under way meanwhile.
        self.measuring.iter().for_each(|measuring| measuring.switch(false));
        self.sampling.iter().for_each(|sampling| sampling.switch(on));
        self.switches.fetch_add(1, Relaxed);
        let watch = || callbacks::watch(&self.cupti, self.selection.calls_to_watch());
        if let Err(status) = self.edges.cross(on, watch, || self.selection.switch(&self.cupti, on)) {
            self.report(problems::cannot_trace(&self.tracer, &status));
        }
        self.measuring.iter().for_each(|measuring| measuring.switch(on));
    }

    /// Makes a traced call, flushes, and reads what CUPTI holds back. Returns whether the call's record went astray,
    /// which is the only sign that a client which never subscribed has registered buffers in place of ours.
    fn collect(&self, urgency: Urgency) -> bool {
        self.reader().decoder.own_thread = rustix::thread::gettid().as_raw_nonzero().get() as u32;
        let switches = self.switches.load(Relaxed);
        let send_canary = switches % 2 == 1 && self.selection.traces_canary() && self.driver_ready.load(Relaxed);
        self.heard.store(false, Relaxed);
        if send_canary {
            self.driver.version();
        }
        self.flush_cupti(false);

        let mut reader = self.reader();
        // A buffer lent since the last flush is likely to come back before the next, and then costs no copying.
        let held = self.buffers.end_round(urgency == Urgency::Now);
        let grown = held.iter().filter(|&&address| reader.read_in_place(address, self.ends())).count();
        reader.report_in_flight(&*self.host);
        drop(reader);
        if held.len() >= MOST_HELD {
            self.report(problems::held_too_long());
            self.flush_cupti(true);
        }
        send_canary && grown == 0 && !self.heard.load(Relaxed) && self.switches.load(Relaxed) == switches
    }

    fn flush_cupti(&self, forced: bool) {
        if let Err(status) = self.cupti.flush(forced) {
            self.report(problems::reported(&self.tracer, &status, "a flush failed, so records may be missing", false));
        }
        match self.cupti.dropped_records() {
            Ok(0) => {}
            Ok(count) => self.host.report(Fact::Dropped(count)),
            Err(_) => self.host.report(Fact::DroppedUnknown),
        }
    }

    fn flush_for_the_last_time(&self) {
        self.sampling.iter().for_each(|sampling| sampling.stop(&*self.host));
        self.flush_cupti(false);
        self.reader().abandoning = true;
        self.flush_cupti(true);
        self.reader().report_in_flight(&*self.host);
        self.ended.store(true, Relaxed);
    }

    fn report(&self, problem: Problem) {
        self.host.report(Fact::Problem(problem));
    }

    fn reader(&self) -> MutexGuard<'_, Reader> {
        lock(&self.reader)
    }

    fn ends(&self) -> Ends<'_> {
        Ends { cupti: &self.cupti, host: &*self.host }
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
        if let Err(status) = self.selection.switch_kernels(&self.cupti, on && self.switches.load(Relaxed) % 2 == 1) {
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
            self.report(problems::rival_took_over());
        }
    }

    fn stop(&self) {
        let mut patience = Patience::from_now();
        while !self.ended.load(Relaxed) {
            self.flush(Urgency::Now);
            let in_flight = self.reader().in_flight();
            if patience.is_over(in_flight) && self.silent_flushes.load(Relaxed) == 0 {
                return self.flush_for_the_last_time();
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    fn stream_id(&self, handle: usize) -> Option<u32> {
        // The default stream means nothing without a context, and any other may belong to one that is not current.
        self.cupti.stream_id(0, handle).or_else(|| self.cupti.stream_id(self.driver.current_context(), handle))
    }
}
