//! Plays a scenario: one host thread, and streams that each run their work in order.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use gpu_prof_core::{
    ApiCall, Batch, CallRole, Calls, Collection, Collective, CopyKind, Counting, Device, Exchange, Fact, GpuWork,
    Holder, Host, InFlight, Kernel, LaunchCounting, Marker, Memcpy, MemoryKind, MemoryPool, Memset, NO_CORRELATION,
    NameId, Nanos, RangeStyle, Span, StackSample, Submitted, ThreadState, Tracer, Unfinished, Urgency, What, WorkKind,
};

use crate::counters;
use crate::counting::Counters;
use crate::memory::{Memory, Request};
use crate::scenario::{Operation, Step, Work};

/// What every call costs the host.
const CALL_TIME: Nanos = 4000;
const FREEING_A_SEGMENT: Nanos = 1_000_000;
const BATCH_EVENTS: usize = 8192;

pub struct Simulation {
    steps: Vec<Step>,
    host: Arc<dyn Host>,
    what: What,
    recording: AtomicBool,
    /// What the scenario has left running for ever.
    in_flight: OnceLock<InFlight>,
}

impl Simulation {
    pub fn new(steps: Vec<Step>, host: Arc<dyn Host>, what: What) -> Self {
        Simulation { steps, host, what, recording: AtomicBool::new(false), in_flight: OnceLock::new() }
    }
}

impl Collection for Simulation {
    fn resume(&self) {
        self.recording.store(true, Ordering::Relaxed);
    }

    fn pause(&self) {
        self.recording.store(false, Ordering::Relaxed);
    }

    /// Nothing is ever held back: [`Self::drive`] submits as it goes.
    fn flush(&self, _: Urgency) {
        self.in_flight.get().inspect(|&own| self.host.report(Fact::InFlight(own.clone())));
    }

    fn hears_between_windows(&self) -> bool {
        true
    }

    fn stop(&self) {}

    fn stream_id(&self, _: usize) -> Option<u32> {
        None
    }

    fn drive(&self) {
        let host = &*self.host;
        host.report(Fact::Tracer(Tracer {
            backend: crate::NAME.into(),
            library: "a simulation".into(),
            ..Tracer::default()
        }));
        let mut player = Player {
            simulation: self,
            host,
            now: host.started(),
            thread: std::process::id(),
            correlation: 0,
            noise: 1,
            stack: "",
            loading: 0,
            last_call_end: 0,
            busy_until: BTreeMap::new(),
            devices: BTreeSet::new(),
            begun: BTreeMap::new(),
            in_flight: InFlight::default(),
            batch: Batch::default(),
            counters: Counters::for_host(host),
            memory: Memory::default(),
            has_died: false,
        };
        player.play(&self.steps);
        // A simulation ends with its last event, and to give it lines must not make it longer.
        player.batch.stack_samples.retain(|sample| sample.span.end <= player.last_call_end);
        host.submit(&mut player.batch);
        player.counters.finish(host);
        self.in_flight.get_or_init(|| player.in_flight);
        self.flush(Urgency::Now);
    }
}

struct Player<'a> {
    simulation: &'a Simulation,
    host: &'a dyn Host,
    now: Nanos,
    thread: u32,
    correlation: u64,
    noise: u64,
    stack: &'a str,
    /// How long the next call takes to load a module.
    loading: Nanos,
    last_call_end: Nanos,
    /// By device and stream. `None` is for ever.
    busy_until: BTreeMap<(u32, u32), Option<Nanos>>,
    devices: BTreeSet<u32>,
    /// The collectives of each communicator.
    begun: BTreeMap<String, u64>,
    in_flight: InFlight,
    batch: Batch,
    counters: Counters,
    memory: Memory,
    /// Of a failed allocation.
    has_died: bool,
}

impl<'a> Player<'a> {
    fn play(&mut self, steps: &'a [Step]) {
        for step in steps {
            self.host.advance(self.now);
            self.memory.ledger.record(self.is_recording(), self.now);
            match step {
                _ if self.has_died => return,
                Step::Allocate(request) => self.allocate(request),
                Step::Free(name) if self.memory.free(self.now, name) => {
                    self.call("mockFree", CallRole::Allocate, self.now)
                }
                Step::Free(_) => {}
                Step::Memory(capacity) => self.memory.capacity = *capacity,
                Step::Work(work) if self.measure(work) => {}
                Step::Work(work) => {
                    self.tell_of(&work.operation);
                    match work.operation {
                        Operation::Kernel(..) | Operation::Collective { .. } => {
                            self.call("mockLaunchKernel", CallRole::Launch, self.now)
                        }
                        Operation::Copy(..) => self.call("mockMemcpyAsync", CallRole::Copy, self.now),
                        Operation::Memset(_) => self.call("mockMemsetAsync", CallRole::Memset, self.now),
                    }
                    self.run(work, None);
                    self.announce(&work.operation);
                }
                Step::Graph(nodes) => {
                    self.host.submitted(Submitted::Graph, Some(self.now));
                    self.call("mockGraphLaunch", CallRole::GraphLaunch, self.now);
                    nodes.iter().zip(0..).for_each(|(node, number)| self.run(node, Some(number)));
                    if self.is_recording() {
                        self.counters.note_graph(self.host);
                    }
                }
                Step::Sync => self.call("mockDeviceSynchronize", CallRole::Wait, self.idle_at()),
                Step::Run(run, body) if *run == self.run_number() => self.play(body),
                Step::Rank(ranks, body) if ranks.contains(&self.host.rank().unwrap_or(0)) => self.play(body),
                Step::Run(..) | Step::Rank(..) => {}
                Step::Host { time, state, holder } => {
                    self.sample(*time, *state, holder);
                    self.now = self.now.saturating_add(*time);
                }
                Step::LoadModule(time) => self.loading = self.loading.saturating_add(*time),
                Step::Stack(stack) => self.stack = stack,
                Step::Mark(name) => self.host.mark(self.marker(name)),
                Step::Drop(count) => self.host.report(Fact::Dropped(*count)),
                Step::Repeat(times, body) => _ = (0..*times).all(|_| (self.play(body), !self.has_died).1),
                Step::Range(name, body) => {
                    let token = self.host.begin_range(self.marker(name), RangeStyle::PushPop);
                    // Two ranges of a thread never begin in the same nanosecond, and readers count on that.
                    self.now = self.now.saturating_add(100);
                    self.play(body);
                    self.host.end_range(token, self.now, self.thread);
                }
                Step::Profile(body) => {
                    self.host.profiler_api(true, self.now);
                    self.play(body);
                    self.host.profiler_api(false, self.now);
                }
            }
            self.batch.allocations.extend(self.memory.ledger.events.drain(..).filter(|_| self.simulation.what.memory));
            if self.batch.len() >= BATCH_EVENTS {
                self.host.submit(&mut self.batch);
            }
        }
    }

    fn tell_of(&self, operation: &Operation) {
        let work = match operation {
            Operation::Kernel(name, _) | Operation::Collective { name, .. } => Submitted::Kernel(name.as_bytes()),
            &Operation::Copy(kind, _) => Submitted::Copy(kind),
            Operation::Memset(_) => return,
        };
        self.host.submitted(work, Some(self.now));
    }

    fn allocate(&mut self, request: &Request) {
        let (&Request { device, pool, bytes, .. }, stack) = (request, self.stack_id(self.stack));
        let holder = Holder { device, pool, stack, library: self.host.intern(request.library.as_bytes()) };
        self.meet_device(device);
        let mut address = self.memory.segment_for(request).or_else(|| self.ask_driver(request, holder));
        if address.is_none() && pool == MemoryPool::Blocks {
            let freeing = self.memory.empty_cache(self.now, device) as Nanos * FREEING_A_SEGMENT;
            self.call("mockFree", CallRole::Allocate, self.idle_at().saturating_add(freeing));
            address = self.ask_driver(request, holder);
        }
        match address {
            Some(address) => self.memory.keep(self.now, request, holder, address),
            None if pool == MemoryPool::Blocks => self.memory.ledger.fail(self.now, holder, bytes),
            None => {}
        }
        self.has_died = address.is_none() && !request.is_caught;
    }

    fn ask_driver(&mut self, request: &Request, holder: Holder) -> Option<u64> {
        if self.memory.is_over_limit(request) {
            return None;
        }
        self.call("mockMalloc", CallRole::Allocate, self.now);
        self.memory.take(self.now, request, holder)
    }

    /// As NCCL does, it tells of a collective in the call that has just launched it, and not in a graph's.
    fn announce(&mut self, operation: &Operation) {
        let &Operation::Collective { ref name, bytes, ref communicator, ranks } = operation else { return };
        let begun = self.begun.entry(communicator.clone()).or_default();
        let sequence = (Exchange::of(name) != Exchange::PointToPoint).then(|| (*begun, *begun += 1).0);
        if self.is_recording() {
            self.batch.collectives.push(Collective {
                span: Span::new(self.now - CALL_TIME, self.now),
                thread: self.thread,
                correlation: NO_CORRELATION,
                operation: self.host.intern(name.as_bytes()),
                communicator: self.host.intern(communicator.as_bytes()),
                sequence,
                bytes: Some(bytes),
                ranks,
                ..Collective::default()
            });
        }
    }

    fn idle_at(&self) -> Nanos {
        self.busy_until.values().flatten().copied().fold(self.now, Nanos::max)
    }

    fn run_number(&self) -> usize {
        match self.host.counting() {
            Some(Counting::Launches(LaunchCounting { rerun: Some(rerun), .. })) => rerun.run + 1,
            _ => 1,
        }
    }

    /// Returns whether the step is a kernel that was measured, in place of being traced.
    fn measure(&mut self, step: &Work) -> bool {
        let (Operation::Kernel(name, kernel), Some(duration), true) =
            (&step.operation, step.duration, self.is_recording())
        else {
            return false;
        };
        let Some((ticket, time)) = self.counters.choose(name, kernel, step.queue.device, duration, self.host) else {
            return false;
        };
        let span = Span::new(self.now, self.idle_at().saturating_add(time));
        self.meet_device(step.queue.device);
        self.call("mockLaunchKernel", CallRole::Launch, span.end);
        let work = GpuWork { span, queue: step.queue, correlation: self.correlation, graph: 0 };
        self.counters.measure(&ticket, work, |name| counters::value(name, &step.counters, kernel, duration), self.host);
        true
    }

    fn meet_device(&mut self, id: u32) {
        if self.devices.insert(id) {
            let memory_bytes = self.memory.capacity.size.unwrap_or(0);
            self.host.report(Fact::Device(Device {
                id,
                name: "Simulated GPU".into(),
                memory_bytes,
                ..Device::default()
            }));
        }
    }

    fn marker<'b>(&self, name: &'b str) -> Marker<'b> {
        Marker { time: self.now, thread: self.thread, domain: b"", name: name.as_bytes() }
    }

    fn is_recording(&self) -> bool {
        self.simulation.recording.load(Ordering::Relaxed)
    }

    fn stack_id(&self, stack: &str) -> NameId {
        let is_wanted = self.simulation.what.stacks && !stack.is_empty();
        if is_wanted { self.host.intern(stack.as_bytes()) } else { NameId::default() }
    }

    /// Of the `time` from now on, if the scenario says where the thread is.
    fn sample(&mut self, time: Nanos, state: ThreadState, holder: &str) {
        if self.is_recording() && self.simulation.what.stacks && !self.stack.is_empty() && time > 0 {
            self.batch.stack_samples.push(StackSample {
                span: Span::new(self.now, self.now.saturating_add(time)),
                thread: self.thread,
                state,
                stack: self.stack_id(self.stack),
                holder: if holder.is_empty() { 0 } else { self.thread + 1 },
                holder_stack: self.stack_id(holder),
            });
        }
    }

    fn call(&mut self, name: &str, role: CallRole, waits_until: Nanos) {
        let loading = std::mem::take(&mut self.loading);
        self.sample(loading, ThreadState::LoadingModule, "");
        let waits_until = waits_until.max(self.now.saturating_add(loading));
        let span = Span::new(self.now, waits_until.saturating_add(CALL_TIME));
        (self.now, self.last_call_end, self.correlation) = (span.end, span.end, self.correlation + 1);
        if self.is_recording() && self.simulation.what.calls != Calls::None {
            let (name, thread, correlation) = (self.host.intern(name.as_bytes()), self.thread, self.correlation);
            self.batch.calls.push(ApiCall {
                span,
                thread,
                correlation,
                name,
                role,
                result: Some(0),
                stack: self.stack_id(self.stack),
                ..ApiCall::default()
            });
        }
    }

    fn run(&mut self, step: &Work, node: Option<u32>) {
        let (queue, correlation, graph) = (step.queue, self.correlation, node.is_some().into());
        self.meet_device(queue.device);
        self.noise = self.noise.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let extra = ((self.noise >> 16) % (step.jitter as u64 + 1)) as Nanos;
        let busy_until = self.busy_until.entry((queue.device, queue.stream)).or_insert(Some(0));
        let start = busy_until.map(|free| free.max(self.now));
        *busy_until = start.zip(step.duration).map(|(start, time)| start.saturating_add(time).saturating_add(extra));
        let end = *busy_until;
        let work = |start, end| GpuWork { span: Span::new(start, end), queue, correlation, graph };
        if let (Operation::Kernel(_, kernel), Some(start), Some(end)) = (&step.operation, start, end) {
            let value_of = |name: &str| counters::value(name, &step.counters, kernel, end - start);
            self.counters.sample(&work(start, end), self.is_recording(), value_of, self.host);
        }
        if !self.is_recording() || !self.simulation.what.gpu {
            return;
        }

        let (kind, name) = match &step.operation {
            Operation::Kernel(name, _) => (WorkKind::Kernel, self.host.intern(name.as_bytes())),
            Operation::Collective { name, .. } => {
                (WorkKind::Kernel, self.host.intern(format!("mock_nccl_{name}").as_bytes()))
            }
            Operation::Copy(..) => (WorkKind::Copy, NameId::default()),
            Operation::Memset(_) => (WorkKind::Memset, NameId::default()),
        };
        if let (Some(start), Some(end)) = (start, end) {
            return self.add(&step.operation, name, work(start, end), node);
        }
        let stack = self.stack_id(self.stack);
        let unfinished = Unfinished { stack, ..Unfinished::new(kind, name, Some(queue), correlation) };
        match start {
            Some(_) => self.in_flight.oldest.push(unfinished),
            None => self.in_flight.push_later(unfinished),
        }
    }

    fn add(&mut self, operation: &Operation, name: NameId, work: GpuWork, node: Option<u32>) {
        let memory = |on_host| if on_host { MemoryKind::Pinned } else { MemoryKind::Device };
        match *operation {
            Operation::Kernel(_, shape) => self.batch.kernels.push(Kernel { work, name, node, ..shape }),
            Operation::Collective { .. } => self.batch.kernels.push(Kernel { work, name, node, ..Kernel::default() }),
            Operation::Copy(kind, bytes) => self.batch.copies.push(Memcpy {
                work,
                bytes: Some(bytes),
                kind,
                source: memory(kind == CopyKind::HostToDevice),
                destination: memory(kind == CopyKind::DeviceToHost),
                devices: [work.queue.device; 2],
                node,
                ..Memcpy::default()
            }),
            Operation::Memset(bytes) => self.batch.memsets.push(Memset {
                work,
                bytes: Some(bytes),
                memory: MemoryKind::Device,
                node,
                ..Memset::default()
            }),
        }
    }
}
