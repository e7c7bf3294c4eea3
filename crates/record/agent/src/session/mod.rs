//! The recording of one process. A forked child gets one of its own, and shares no lock with its parent's.

mod host;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, OnceLock};

use crossbeam_channel::Receiver;
use gpu_prof_core::{
    AgentSettings, Backend, Counting, Fact, Gate, Host, LaunchCounting, Marker, MemoryMeter, NameId, Nanos, Problem,
    ProblemKind, RangeStyle, RangeToken, Start, What, WindowPlan,
};
use gpu_prof_python::{AllocatorEvent, GlooEvent};
use gpu_prof_recording::{Entry, Header, Journal, Meta, PartWriter, Switch, rank};
use gpu_prof_system::guest::lock;
use gpu_prof_system::wall_now;

use crate::comm_state::CommWatch;
use crate::hangs::Hangs;
use crate::problems::Problems;
use crate::queue::{Message, Queue};
use crate::ranges::{OpenRange, Ranges};
use crate::requests::{Request, Requests};
use crate::source::{Claim, Output, Payload, Pop, Source};
use crate::windows::Windows;

pub struct Session {
    pub pid: u32,
    pub flush_interval: Nanos,
    pub queue: Queue,
    pub sources: Vec<Box<dyn Source>>,
    pub windows: Windows,
    pub requests: Requests,
    pub ranges: Ranges,
    /// How much of the GPU's work had not finished at the last flush.
    pub in_flight: AtomicU32,
    /// The name of the backend that is attached, and what [`Backend::gives_way`] gave.
    backend: Mutex<Option<(&'static str, Option<Problem>)>>,
    rank: Option<u32>,
    what: What,
    counting: Option<Counting>,
    plan: WindowPlan,
    /// Under `--start manual`.
    pub switch: Option<PathBuf>,
    started: Nanos,
    /// While a simulation plays, windows go by its time.
    ignores_clock: AtomicBool,
    /// How many are under way.
    captures: AtomicU32,
    hears_between_windows: AtomicBool,
    hangs: Hangs,
    comm_watch: Mutex<CommWatch>,
    problems: Problems,
    /// What the sources cannot record. It is told only of a process that comes to use a GPU.
    unavailable: Vec<Problem>,
    stop_gpu_at_exit: fn(),
    hear_allocator: fn(usize) -> bool,
    memory_meter: OnceLock<MemoryMeter>,
    /// An index into `sources`, which spares each block a call of all the others.
    allocators_source: Option<usize>,
    /// The same for each launch.
    submissions_source: Option<usize>,
}

/// It is given the path of the part, and also tells what it cannot record.
type MakeSources = fn(&AgentSettings, &Path) -> (Vec<Box<dyn Source>>, Vec<Problem>);

/// What a session is given by the code that starts it.
pub struct Setup {
    /// It differs between a process and its parent, and is never 0.
    pub generation: u8,
    /// A simulated backend is about to be attached in this process.
    pub simulated: bool,
    pub sources: MakeSources,
    pub stop_gpu_at_exit: fn(),
    /// See [`Output::hear_allocator`].
    pub hear_allocator: fn(usize) -> bool,
}

impl Session {
    /// Also returns what the writer needs. No thread is started.
    pub fn new(
        settings: &AgentSettings,
        recording: &Path,
        Setup { generation, simulated, sources, stop_gpu_at_exit, hear_allocator }: Setup,
    ) -> io::Result<(Arc<Session>, PartWriter, Receiver<Message>)> {
        let header = Header {
            backend: settings.backend.clone(),
            simulated,
            traces_gpu: settings.what.gpu,
            window_rule: settings.window.describe(),
            flush_interval: settings.flush_interval,
            is_ring: settings.keep.is_some(),
            ..Header::for_this_process(&settings.job)
        };
        let (started, counting) =
            (header.started, settings.counting.clone().map(|counting| for_process(counting, &header)));
        // Another host's clock, or a simulation's, has nothing to do with that of the launch.
        let launched = settings.launched.as_ref().filter(|launch| !simulated && launch.boot_id == header.boot_id);
        // A simulation must have the same windows on every run.
        let wall_offset = if simulated { -started } else { header.started_wall - started };
        let gate = Gate::new(settings.window.clone(), launched.map_or(started, |launch| launch.time), wall_offset);
        let (rank, part) = (rank(&header.environment), PartWriter::create(recording, header)?);
        let (queue, messages) = Queue::new(Journal::beside(part.path())?);
        let (sources, unavailable) = sources(settings, part.path());
        let session = Arc::new(Session {
            allocators_source: sources.iter().position(|source| source.hears_allocator()),
            submissions_source: sources.iter().position(|source| source.hears_submissions()),
            pid: std::process::id(),
            flush_interval: settings.flush_interval,
            queue,
            sources,
            windows: Windows::new(gate),
            requests: Requests::default(),
            ranges: Ranges::new(generation),
            in_flight: AtomicU32::new(0),
            backend: Mutex::default(),
            rank,
            what: settings.what,
            counting,
            plan: settings.window.clone(),
            switch: (settings.window.start == Start::Manual).then(|| Switch::path(recording, &settings.job)),
            started,
            ignores_clock: AtomicBool::new(simulated),
            captures: AtomicU32::new(0),
            hears_between_windows: AtomicBool::new(false),
            hangs: Hangs::new(settings.hang_after, settings.flush_interval),
            comm_watch: Mutex::new(CommWatch::new(settings.hang_after, settings.flush_interval)),
            problems: Problems::default(),
            unavailable,
            stop_gpu_at_exit,
            hear_allocator,
            memory_meter: OnceLock::new(),
        });
        session.follow_switch(started);
        session.advance(started);
        Ok((session, part, messages))
    }

    /// Returns whether the backend is now at work. A process has one at a time, since two would give the same ids to
    /// different things.
    pub fn attach(self: &Arc<Self>, backend: &dyn Backend) -> bool {
        let other = lock(&self.backend).clone().filter(|&(name, _)| name != backend.name());
        match backend.gives_way() {
            Some(problem) if other.is_some() => {
                self.add_problem(problem);
                return false;
            }
            // Its runtime may have been started again.
            Some(_) => self.stop_collection(),
            None => {}
        }
        let collection = match backend.attach(self.clone(), self.what) {
            Ok(collection) => collection,
            Err(problem) => {
                self.report(Fact::Problem(problem));
                // So that the reason is there even if the program dies at once.
                self.requests.ask(Request::Flush);
                return false;
            }
        };
        if let Some((_, Some(problem))) = other {
            self.add_problem(problem);
            self.stop_collection();
        }
        *lock(&self.backend) = Some((backend.name(), backend.gives_way()));
        self.unavailable.iter().for_each(|problem| self.add_problem(problem.clone()));
        self.hears_between_windows.store(collection.hears_between_windows(), Relaxed);
        self.windows.attach(collection.clone());
        collection.drive();
        self.queue.send(Message::Drain);
        if self.ignores_clock.swap(false, Relaxed) {
            self.requests.ask(Request::Flush);
        }
        true
    }

    fn stop_collection(&self) {
        if let Some(collection) = self.windows.collection() {
            self.windows.detach();
            collection.stop();
        }
    }

    pub fn check_for_hang(&self, now: Nanos) {
        self.hangs.check(now, &self.queue, |hang| {
            hang.threads = self.sources.iter().flat_map(|own| own.thread_stacks()).collect();
            self.sources.iter().for_each(|own| own.complete_hang(&self.queue, hang));
        });
    }

    pub fn check_communicators(&self, now: Nanos, is_ending: bool) {
        lock(&self.comm_watch).check(&self.sources, &self.queue, now, is_ending);
    }

    pub fn pause(&self, paused: bool, time: Nanos) {
        self.tell_gate(time, |gate| gate.pause(paused));
    }

    /// Returns when a window next opens or closes by the clock alone.
    pub fn follow_clock(&self, now: Nanos) -> Option<Nanos> {
        if self.ignores_clock.load(Relaxed) {
            return None;
        }
        self.follow_switch(now);
        self.advance(now);
        self.windows.next_deadline()
    }

    fn follow_switch(&self, now: Nanos) {
        let Some(path) = &self.switch else { return };
        // It is opened anew each time, which makes a network file system look for changes.
        let until = match Switch::to_read(path).map(|switch| switch.open_until()) {
            Ok(Some(Switch::OPEN)) => Nanos::MAX,
            Ok(Some(until)) => now.saturating_add(until.saturating_sub(wall_now())),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                let cause = format!("`gpu-prof start` is not honoured, because of {}: {error}", path.display());
                self.add_problem(Problem::new(
                    ProblemKind::NoWindow,
                    cause,
                    "Record in a folder of the job's own user",
                ));
                Nanos::MIN
            }
            Ok(None) | Err(_) => return,
        };
        self.tell_gate(now, |gate| gate.ask_until(until));
    }

    fn tell_gate<T: Default>(&self, time: Nanos, tell: impl FnOnce(&mut Gate) -> T) -> T {
        self.windows.update(time, tell, |edge| {
            self.queue.send(Message::Meta(Meta::Window(edge)));
            if edge.open {
                self.sources.iter().for_each(|source| source.window_opened(self.output()));
            }
            // The first window starts the duration, which the collector must then wake for.
            if self.plan.duration.is_some() {
                self.requests.wake();
            }
        })
    }

    #[inline]
    pub fn output(&self) -> Output<'_> {
        Output {
            queue: &self.queue,
            is_in_window: self.windows.is_open(),
            is_capturing: self.captures.load(Relaxed) > 0,
            hears_between_windows: self.hears_between_windows.load(Relaxed),
            memory_meter: &self.memory_meter,
            hear_allocator: self.hear_allocator,
        }
    }

    fn stack_here(&self) -> NameId {
        self.sources.iter().rev().find_map(|source| source.stack_here(&self.queue)).unwrap_or_default()
    }

    #[inline]
    pub fn allocator_event(&self, event: AllocatorEvent, device: u32) {
        if let Some(at) = self.allocators_source {
            self.sources[at].allocator_event(self.output(), event, device, &|| self.stack_here());
        }
    }

    pub fn gloo_event(&self, event: GlooEvent<'_>) {
        self.sources.iter().for_each(|source| source.gloo_event(self.output(), event, &|| self.stack_here()));
    }

    /// A range is recorded, with its true end, if it begins inside a window.
    #[inline]
    pub fn begin_range_with(&self, marker: Marker<'_>, style: RangeStyle, payload: &dyn Payload) -> RangeToken {
        let id = self.ranges.next_id();
        let entry = match self.sources.iter().find_map(|source| source.claim_range(id, style, marker, payload)) {
            Some(Claim::Recorded(entry)) => Some(entry),
            Some(Claim::LeftOut) | None => None,
        };
        let Marker { time, domain, name, .. } = entry.and_then(Entry::marker).unwrap_or(marker);
        let opened_a_window =
            self.plan.is_trigger(domain, name) && self.tell_gate(time, |gate| gate.trigger_began(time));
        let out = self.output();
        let is_recorded = entry.is_some_and(|entry| out.is_in_window && self.queue.append(entry));
        if let Some(entry) = entry.filter(|_| out.is_capturing && style == RangeStyle::PushPop) {
            self.sources.iter().for_each(|source| source.captured_range_begins(entry));
        }
        self.sources.iter().for_each(|source| source.range_begins(out, marker));
        self.ranges.token(OpenRange { id, opened_a_window, is_recorded })
    }

    /// It follows [`Host::begin_range`].
    #[inline]
    pub fn pushed(&self, marker: Marker<'_>, level: i32, payload: &dyn Payload) {
        if !marker.domain.is_empty() {
            self.sources.iter().for_each(|source| source.pushed(marker, level, payload));
        }
    }

    /// It comes before [`Host::end_range`], which may close the window.
    #[inline]
    pub fn popped(&self, pop: Pop<'_>, payload: &dyn Payload) {
        if !pop.domain.is_empty() {
            self.sources.iter().for_each(|source| source.popped(self.output(), pop, payload));
        }
    }

    fn add_problem(&self, problem: Problem) {
        if self.problems.add(&problem) {
            self.queue.send(Message::Meta(Meta::Problem(problem)));
            self.queue.send(Message::Drain);
        }
    }
}

/// Pids differ from run to run, so a process is known again by its rank, its program and the devices that it sees.
fn for_process(mut counting: Counting, header: &Header) -> Counting {
    if let Counting::Launches(LaunchCounting { rerun: Some(rerun), .. }) = &mut counting {
        let devices = header.environment.iter().filter(|(name, _)| name.ends_with("VISIBLE_DEVICES"));
        rerun.process = format!("{:?}", (rank(&header.environment), header.command.first(), Vec::from_iter(devices)));
    }
    counting
}
