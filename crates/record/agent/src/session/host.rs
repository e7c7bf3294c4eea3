//! What a session does for its backend.

use std::sync::atomic::Ordering::Relaxed;

use gpu_prof_core::{
    Batch, Capture, Counting, Fact, Gate, Host, Marker, MemoryCall, MemoryMeter, NameId, Nanos, RangeStyle, RangeToken,
    Submitted,
};
use gpu_prof_recording::{Entry, Meta};
use gpu_prof_system::guest::lock;

use super::Session;
use crate::queue::Message;
use crate::ranges::OpenRange;

impl Host for Session {
    fn counting(&self) -> Option<&Counting> {
        self.counting.as_ref()
    }

    fn rank(&self) -> Option<u32> {
        self.rank
    }

    fn stop_first_at_exit(&self) {
        (self.stop_gpu_at_exit)();
    }

    fn started(&self) -> Nanos {
        self.started
    }

    fn intern(&self, name: &[u8]) -> NameId {
        lock(&self.queue.names).intern_bytes(name)
    }

    fn submit(&self, batch: &mut Batch) {
        self.sources.iter().for_each(|source| source.complete_events(&self.queue, batch));
        self.hangs.events(batch);
        self.queue.send(Message::Events(std::mem::replace(batch, self.queue.spare_batch())));
    }

    fn report(&self, fact: Fact) {
        match fact {
            Fact::Tracer(tracer) => {
                self.queue.send(Message::Meta(Meta::Tracer(tracer)));
                self.sources.iter().for_each(|source| source.gpu_opened(self.output()));
            }
            Fact::Device(device) => {
                self.sources.iter().for_each(|source| source.device_described(&device));
                self.queue.send(Message::Meta(Meta::Device(device)));
            }
            Fact::Label(label) => self.queue.send(Message::Meta(Meta::Label(label))),
            Fact::Counters(counters) => self.queue.send(Message::Meta(Meta::Counters { counters })),
            Fact::SourceFile { path, hash } => self.queue.send(Message::Meta(Meta::SourceFile { path, hash })),
            Fact::InFlight(mut in_flight) => {
                self.sources.iter().for_each(|source| source.complete_in_flight(&self.queue, &mut in_flight));
                self.hangs.in_flight(&in_flight);
                self.in_flight.store(in_flight.count() as u32, Relaxed);
                self.queue.send(Message::InFlight(in_flight));
            }
            Fact::Problem(problem) => self.add_problem(problem),
            Fact::Alarm(alarm) => self.queue.send(Message::Alarm(alarm)),
            Fact::Dropped(count) => _ = self.queue.dropped.fetch_add(count, Relaxed),
            Fact::DroppedUnknown => self.queue.dropped_unknown.store(true, Relaxed),
        }
    }

    fn takes_stacks(&self) -> bool {
        self.sources.iter().any(|source| source.hears_calls())
    }

    #[inline]
    fn call_begins(&self, correlation: u64) {
        self.sources.iter().for_each(|source| source.call_begins(self.output(), correlation));
    }

    #[inline]
    fn call_ends(&self, has_loaded_module: bool) {
        self.sources.iter().for_each(|source| source.call_ends(self.output(), has_loaded_module));
    }

    #[inline]
    fn launching(&self, correlation: u64, name: &[u8]) {
        self.sources.iter().for_each(|source| source.launching(self.output(), correlation, name));
    }

    #[inline]
    fn submitted(&self, work: Submitted<'_>, time: Option<Nanos>) {
        if let Some(at) = self.submissions_source {
            self.sources[at].submitted(self.output(), work, time);
        }
    }

    #[inline]
    fn may_wait(&self, begins: bool) {
        self.hangs.call(begins);
    }

    fn cancel_launch(&self, correlation: u64) {
        self.sources.iter().for_each(|source| source.launch_cancelled(correlation));
    }

    fn capture_begins(&self) {
        self.captures.fetch_add(1, Relaxed);
        self.sources.iter().for_each(|source| source.capture_begins(self.output()));
    }

    fn capture_ends(&self) {
        _ = self.captures.try_update(Relaxed, Relaxed, |count| count.checked_sub(1));
        self.sources.iter().for_each(|source| source.capture_ends());
    }

    fn node_created(&self) -> Capture {
        let mut capture = Capture::default();
        self.sources.iter().for_each(|source| source.node_created(self.output(), &mut capture));
        capture
    }

    fn memory_call(&self, call: MemoryCall) {
        self.sources.iter().for_each(|source| source.memory_call(self.output(), call, &|| self.stack_here()));
    }

    fn set_memory_meter(&self, meter: MemoryMeter) {
        _ = self.memory_meter.set(meter);
    }

    fn profiler_api(&self, on: bool, time: Nanos) {
        self.tell_gate(time, |gate| gate.profiler_api(on));
    }

    fn advance(&self, time: Nanos) {
        self.tell_gate(time, |_| ());
    }

    #[inline]
    fn begin_range(&self, marker: Marker<'_>, style: RangeStyle) -> RangeToken {
        self.begin_range_with(marker, style, &())
    }

    #[inline]
    fn end_range(&self, token: RangeToken, time: Nanos, thread: u32) {
        if token == RangeToken::UNMATCHED && self.what.markers && self.windows.is_open() {
            self.queue.append(Entry::End { id: 0, time, thread });
        }
        let Some(OpenRange { id, opened_a_window, is_recorded }) = self.ranges.range(token) else { return };
        self.sources.iter().for_each(|source| source.range_ends(id));
        if is_recorded {
            self.queue.append(Entry::End { id, time, thread });
        }
        if opened_a_window {
            self.tell_gate(time, Gate::trigger_ended);
        }
    }

    #[inline]
    fn mark(&self, marker: Marker<'_>) {
        self.sources.iter().for_each(|source| source.marked(self.output(), marker));
    }
}
