//! Getting the records out of CUPTI: at each interval, and for the last time.

use std::sync::atomic::Ordering::Relaxed;

use gpu_prof_core::{AfterFault, Fact, Urgency};

use super::Tracing;
use crate::problems;
use crate::reader::Reader;

/// With this many buffers held back, the running kernels' times are given up to get the rest.
const MOST_HELD: usize = 256;

impl Tracing {
    /// Makes a traced call, flushes, and reads what CUPTI holds back. Returns whether the call's record went astray,
    /// which is the only sign that a client which never subscribed has registered buffers in place of ours.
    pub(super) fn collect(&self, urgency: Urgency) -> bool {
        self.reader().decoder.own_thread = rustix::thread::gettid().as_raw_nonzero().get() as u32;
        let switches = self.switches.load(Relaxed);
        let send_canary = switches % 2 == 1 && self.selection.traces_canary() && self.driver_ready.load(Relaxed);
        // A routine flush does not read the newest buffer, where the canary may be. So buffers that came and went since the last count too.
        self.heard.fetch_and(urgency == Urgency::Routine, Relaxed);
        if send_canary {
            self.driver.version();
        }
        let (mut held, mut grown) = (0, 0);
        // A fault may have come after CUPTI took its times in this flush. Only the next one shows what had finished.
        for _ in 0..2 {
            let had_faulted = self.has_faulted(&self.reader());
            self.flush_cupti(false);
            let (now_held, now_grown) = self.read_held(urgency == Urgency::Now || had_faulted);
            (held, grown) = (now_held, grown + now_grown);
            let mut reader = self.reader();
            reader.after_fault = self.after_fault(had_faulted, AfterFault::OldestUnfinished);
            reader.report_in_flight(self.ends());
            if had_faulted == self.has_faulted(&reader) {
                break;
            }
        }
        if held >= MOST_HELD {
            self.report(problems::held_too_long());
            self.flush_cupti(true);
        }
        self.graphs.flushed(self.reader().in_flight().oldest.iter().map(|work| work.correlation));
        self.sharing.deliver();
        !self.heard.swap(false, Relaxed) && send_canary && grown == 0 && self.switches.load(Relaxed) == switches
    }

    /// Returns how many buffers CUPTI holds back, and how many of them have gained records. One that was handed out since the
    /// last flush is likely to come back before the next, and then costs no copying. So it is read only with `all`.
    pub(super) fn read_held(&self, all: bool) -> (usize, usize) {
        let mut reader = self.reader();
        reader.is_closed = self.ended.load(Relaxed);
        let held = self.buffers.end_round(all);
        (held.len(), held.iter().filter(|&&address| reader.read_in_place(address, self.ends())).count())
    }

    /// What a flush proves, if the fault was known before it began.
    fn after_fault(&self, had_faulted: bool, at_best: AfterFault) -> AfterFault {
        match self.has_times_on_host.get() {
            _ if !had_faulted => AfterFault::Unknown,
            Some(true) => at_best,
            _ => AfterFault::TimesLost,
        }
    }

    fn has_faulted(&self, reader: &Reader) -> bool {
        reader.has_faulted || self.faults.has_asserted()
    }

    pub(super) fn flush_cupti(&self, forced: bool) {
        if let Err(status) = self.cupti.flush(forced) {
            self.report(problems::reported(&self.tracer, &status, "a flush failed, so records may be missing", false));
        }
        match self.cupti.dropped_records() {
            Ok(0) => {}
            Ok(count) => {
                self.host.report(Fact::Dropped(count));
                self.sharing.count_dropped(count);
            }
            Err(_) => self.host.report(Fact::DroppedUnknown),
        }
    }

    pub(super) fn flush_stalls(&self, urgency: Urgency) {
        self.stalls.iter().for_each(|stalls| stalls.flush(urgency, self.has_work_in_flight(), &|| self.is_idle()));
    }

    fn has_work_in_flight(&self) -> bool {
        self.reader().in_flight().count() > 0
    }

    fn is_idle(&self) -> bool {
        self.collect(Urgency::Now);
        !self.has_work_in_flight()
    }

    pub(super) fn flush_for_the_last_time(&self) {
        self.stalls.iter().for_each(|stalls| stalls.stop(&|| self.is_idle()));
        self.sampling.iter().for_each(|sampling| sampling.stop(&*self.host));
        self.flush_cupti(false);
        let mut reader = self.reader();
        (reader.abandoning, reader.after_fault) =
            (true, self.after_fault(self.has_faulted(&reader), AfterFault::AllUnfinished));
        drop(reader);
        self.flush_cupti(true);
        let mut reader = self.reader();
        reader.abandoning = false;
        reader.report_in_flight(self.ends());
        self.ended.store(true, Relaxed);
    }
}
