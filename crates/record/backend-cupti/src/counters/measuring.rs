//! Measures chosen launches from inside their calls, for the agent and for the library alike.
//!
//! A replay saves and restores the whole device, so one launch is measured at a time, and a gate holds the others back.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Mutex;
use std::time::Duration;

use gpu_prof_core::{
    ApiLayer, CallRole, Counter, CounterUsage, GpuWork, LaunchCounting, Nanos, Problem, ProblemKind, Queue, Span,
    call_verb,
};
use gpu_prof_metrics::{Chooser, Launch, Schedule, Ticket, Turn, Verdict};
use gpu_prof_strings::{symbol, units};
use gpu_prof_system::guest::lock;
use gpu_prof_system::monotonic_now;
use rustc_hash::FxHashMap;

use super::catalogue::{MetricSet, NvidiaCatalogue};
use super::failures::{explain, failed, suits_driver};
use super::graphs::{GraphCall, Graphs, Need, Replay, graph_under_way};
use crate::ffi::{Driver, Node, Profiler, RangeProfiler};
use crate::gate::Gate;

/// The counters slow every launch while they are held, and take 0.2 s to get again. So they are given back after this
/// many launches in a row that were not measured.
const LAUNCHES_BEFORE_RELEASE: u32 = 1000;

/// The driver's calls that measuring has to hear of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Watched {
    Launch {
        has_config: bool,
        per_thread: bool,
    },
    /// In a way of CUDA's first years.
    OtherLaunch,
    Graph(GraphCall),
    BeginCapture,
    EndCapture,
}

pub struct Call<'a> {
    pub watched: Watched,
    pub context: usize,
    pub correlation: u64,
    pub kernel: Option<Kernel<'a>>,
}

pub struct Kernel<'a> {
    pub name: &'a [u8],
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub stream: usize,
}

#[derive(Clone, Debug)]
pub struct Measured {
    pub ticket: Ticket,
    pub work: GpuWork,
    /// One for each counter.
    pub values: Vec<Option<f64>>,
}

/// Whoever has subscribed to CUPTI's callbacks.
pub trait Listener: Send + Sync {
    fn measuring(&self) -> Option<&Measuring>;

    fn context_created(&self, _context: usize) {}

    fn context_ends(&self, context: usize) {
        if let Some(measuring) = self.measuring() {
            measuring.release(Some(context));
            measuring.graphs.context_ends();
        }
    }

    /// Once for each device, before its first values.
    fn describe(&self, _counters: &[Counter]) {}

    /// A measured kernel must not be traced. CUPTI would never finish its record, and hold back every buffer from
    /// then on. Tracing also adds instructions, which a single pass would count.
    fn trace_kernels(&self, _on: bool) {}

    /// As [`gpu_prof_core::Fact::Alarm`].
    fn set_alarm(&self, _alarm: Option<(Nanos, Problem)>) {}

    fn measured(&self, launch: Measured, counters: &[Counter]);

    fn problem(&self, problem: Problem);
}

pub struct Measuring {
    pub profiler: Profiler,
    driver: Driver,
    counting: LaunchCounting,
    only_device: Option<u32>,
    watched: FxHashMap<u32, Watched>,
    pub graphs: Graphs,
    gate: Gate<Choice>,
    /// Only for the thread that has shut the gate.
    hardware: Mutex<Hardware>,
}

struct Choice {
    chooser: Chooser,
    is_on: bool,
    /// Counters cannot be read, and that has been said.
    has_failed: bool,
    has_noted_others: bool,
    /// To wait for the device while any thread captures a graph would spoil the capture.
    captures: usize,
    /// Counts down while the counters are held.
    launches_to_release: Option<u32>,
    /// The last context, with the ids of its device and itself.
    known_context: Option<(usize, [u32; 2])>,
}

impl Choice {
    #[inline]
    fn is_time_to_release(&mut self, call: &Call<'_>) -> bool {
        let counts = call.kernel.is_some() && self.captures == 0;
        let is_over = |left: &mut u32| {
            *left -= u32::from(counts);
            *left == 0
        };
        self.launches_to_release.take_if(is_over).is_some()
    }
}

#[derive(Default)]
struct Hardware {
    schedules: BTreeMap<u32, Schedule<MetricSet>>,
    /// One at a time, since two contexts cannot both have a device's counters.
    ranges: Option<RangeProfiler>,
    current: Option<(Ticket, GpuWork, Turn)>,
}

#[derive(Clone, Copy, Default)]
enum Role {
    /// The callbacks were turned on in the middle of the call.
    #[default]
    Unseen,
    Passing,
    Measured,
}

thread_local!(static ROLE: Cell<Role> = const { Cell::new(Role::Unseen) });

impl Measuring {
    /// It begins switched off.
    pub fn new(profiler: Profiler, counting: LaunchCounting, only_device: Option<u32>) -> Result<Measuring, Problem> {
        let named = profiler.cupti.calls_of(ApiLayer::Driver);
        let watched = named.filter_map(|(id, name)| Some((id, watched(&name)?))).collect();
        let chooser = Chooser::new(&counting)?;
        let choice = Choice {
            chooser,
            is_on: false,
            has_failed: false,
            has_noted_others: false,
            captures: 0,
            launches_to_release: None,
            known_context: None,
        };
        let (gate, hardware) = (Gate::new(choice), Mutex::default());
        Ok(Measuring {
            profiler,
            driver: Driver::load()?,
            counting,
            only_device,
            watched,
            graphs: Graphs::new(),
            gate,
            hardware,
        })
    }

    pub fn calls(&self) -> impl Iterator<Item = u32> {
        self.watched.keys().copied()
    }

    #[inline]
    pub fn watched(&self, call: u32) -> Option<Watched> {
        self.watched.get(&call).copied()
    }

    /// When this returns, no launch is being measured, unless one hangs.
    pub fn switch(&self, on: bool) {
        self.gate.arrive(self.timeout()).shared.is_on = on;
    }

    pub fn is_under_way(&self) -> bool {
        self.gate.is_shut()
    }

    /// Gives the counters back, if they are held for that context, or for any.
    pub fn release(&self, context: Option<usize>) {
        // Another context may get its address.
        self.gate.peek().shared.known_context = None;
        lock(&self.hardware).ranges.take_if(|ranges| context.is_none_or(|context| context == ranges.context));
    }

    fn overdue(&self, ticket: &Ticket) -> Problem {
        let (kernel, timeout) = (symbol::shorten(&ticket.kernel, 60), units::duration(self.counting.timeout as f64));
        failed(
            format!(
                "Measuring {kernel} has taken over {timeout}. It runs alone, so if it waits for another kernel it hangs"
            ),
            "Leave it out with --kernels, or for one that is only slow, raise --replay-timeout",
        )
    }

    fn timeout(&self) -> Duration {
        Duration::from_nanos(self.counting.timeout as u64)
    }

    /// It comes before [`Self::enter`], since the launches of the nodes pass the gate themselves.
    pub fn before_replay(&self, replay: Replay, listener: &dyn Listener) {
        let is_on = |choice: &Choice| choice.is_on && !choice.has_failed && choice.captures == 0;
        if graph_under_way() != 0 || !is_on(&self.gate.peek().shared) || self.driver.is_capturing(replay.stream) {
            return;
        }
        let device = self.profiler.ids_of(replay.context).map(|[device, _]| device);
        let Some(device) = device.filter(|&own| self.only_device.is_none_or(|only| only == own)) else { return };
        let need = |node: &Node<'_>| {
            let launch = node.kernel.map(|(kernel, grid, block)| Launch { kernel, device, grid, block });
            match launch.and_then(|own| self.gate.peek().shared.chooser.would_measure(&own)) {
                None => Need::None,
                Some(0) => Need::First,
                Some(_) => Need::More,
            }
        };
        self.graphs.launch_begins(replay, need).unwrap_or_else(|problem| listener.problem(problem));
    }

    #[inline]
    pub fn enter(&self, call: &Call<'_>, listener: &dyn Listener) {
        let mut state = self.gate.arrive(self.timeout());
        let (verdict, queue) = self.choose(call, &mut state.shared);
        ROLE.set(Role::Passing);
        match verdict {
            Verdict::Pass if state.shared.is_time_to_release(call) => {
                if self.gate.shut(state) {
                    self.release(None);
                    self.gate.open_and_pass();
                }
            }
            Verdict::Pass => self.gate.pass(state),
            Verdict::Note(problem) => {
                self.gate.pass(state);
                listener.problem(problem);
            }
            Verdict::Measure(ticket) => {
                let began = monotonic_now();
                state.shared.launches_to_release = Some(LAUNCHES_BEFORE_RELEASE);
                if self.gate.shut(state) {
                    let work = GpuWork {
                        span: Span::new(began, began),
                        queue,
                        correlation: call.correlation,
                        graph: graph_under_way(),
                    };
                    self.measure(call, ticket, work, listener);
                } else {
                    listener.problem(not_measured(&ticket, "another thread's launch was under way all the while"));
                }
            }
        }
    }

    #[inline]
    fn choose(&self, call: &Call<'_>, choice: &mut Choice) -> (Verdict, Queue) {
        choice.captures += usize::from(call.watched == Watched::BeginCapture);
        let is_on = choice.is_on && !choice.has_failed;
        if is_on && call.watched == Watched::OtherLaunch && !std::mem::replace(&mut choice.has_noted_others, true) {
            let cause = "Not measured: the kernels that are launched by cuLaunchGrid, or on several devices at once";
            return (Verdict::Note(Problem::new(ProblemKind::NotMeasured, cause, "")), Queue::default());
        }
        let kernel = call.kernel.as_ref().filter(|_| is_on && choice.captures == 0);
        if kernel.is_some() && choice.known_context.is_none_or(|(known, _)| known != call.context) {
            choice.known_context = self.profiler.ids_of(call.context).map(|ids| (call.context, ids));
        }
        let placed = kernel.zip(choice.known_context.map(|(_, ids)| ids));
        match placed.filter(|&(_, [device, _])| self.only_device.is_none_or(|only| only == device)) {
            Some((&Kernel { name, grid, block, .. }, [device, context])) => {
                let verdict = choice.chooser.choose(&Launch { kernel: name, device, grid, block });
                (verdict, Queue { device, context, ..Queue::default() })
            }
            None => (Verdict::Pass, Queue::default()),
        }
    }

    /// The gate is shut.
    #[cold]
    fn measure(&self, call: &Call<'_>, ticket: Ticket, mut work: GpuWork, listener: &dyn Listener) {
        let stream = call.kernel.as_ref().map_or(0, |kernel| kernel.stream);
        // A capture may have begun before the callbacks did.
        if self.driver.is_capturing(stream) {
            return self.gate.open_and_pass();
        }
        work.queue.stream = self.profiler.cupti.stream_id(call.context, stream).unwrap_or_default();
        listener.set_alarm(Some((work.span.start.saturating_add(self.counting.timeout), self.overdue(&ticket))));
        let mut hardware = lock(&self.hardware);
        match self.start(&mut hardware, call.context, &ticket, listener) {
            Ok(turn) => {
                listener.trace_kernels(false);
                hardware.current = Some((ticket, work, turn));
                ROLE.set(Role::Measured);
            }
            Err(problem) => {
                listener.set_alarm(None);
                self.give_up(&mut hardware, problem, listener);
                self.gate.open_and_pass();
            }
        }
    }

    fn start(
        &self,
        hardware: &mut Hardware,
        context: usize,
        ticket: &Ticket,
        listener: &dyn Listener,
    ) -> Result<Turn, Problem> {
        let schedule = match hardware.schedules.entry(ticket.device) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let catalogue = NvidiaCatalogue::of_device(&self.profiler, ticket.device, CounterUsage::Launches)?;
                let schedule = new.insert(Schedule::new(&self.counting, &catalogue, |natives| catalogue.set(natives))?);
                listener.describe(&schedule.resolved.counters);
                schedule.resolved.warnings.iter().for_each(|warning| listener.problem(warning.clone()));
                schedule
            }
        };
        let (set, turn) = (schedule.set(), schedule.turn(ticket));
        let kept = hardware.ranges.take().filter(|ranges| ranges.context == context);
        let ranges = kept.map_or_else(|| RangeProfiler::enable(&self.profiler, context, &set.config, &set.names), Ok);
        let started = ranges.and_then(|ranges| hardware.ranges.insert(ranges).start(&turn));
        started.map(|()| turn).map_err(|status| explain(&self.profiler.cupti, "starting them", &status))
    }

    #[inline]
    pub fn leave(&self, watched: Watched, has_failed: bool, listener: &dyn Listener) {
        match ROLE.take() {
            Role::Unseen => {}
            Role::Passing => {
                let choice = &mut self.gate.passed().shared;
                let has_ended = watched == Watched::EndCapture || watched == Watched::BeginCapture && has_failed;
                choice.captures = choice.captures.saturating_sub(has_ended.into());
            }
            Role::Measured => {
                self.finish(&mut lock(&self.hardware), has_failed, listener);
                listener.set_alarm(None);
                drop(self.gate.open());
            }
        }
    }

    #[cold]
    fn finish(&self, hardware: &mut Hardware, has_failed: bool, listener: &dyn Listener) {
        let Some((ticket, mut work, turn)) = hardware.current.take() else { return };
        let (schedule, stopped) =
            (&hardware.schedules[&ticket.device], hardware.ranges.as_mut().map(RangeProfiler::stop));
        let values = match stopped.transpose().map(Option::flatten) {
            // The program has its error, and nothing ran.
            _ if has_failed => Ok(None),
            Ok(Some(raw)) => schedule.values(&ticket, raw).map(Some),
            Ok(None) => suits_driver(&self.profiler.cupti, self.driver.version()).map(|()| {
                listener.problem(not_measured(&ticket, "CUPTI saw no kernel for the launch, or several"));
                None
            }),
            Err(status) => Err(explain(
                &self.profiler.cupti,
                &format!("measuring {}", symbol::shorten(&ticket.kernel, 60)),
                &status,
            )),
        };
        if turn != Turn::Whole {
            hardware.ranges = None;
        }
        listener.trace_kernels(true);
        if !has_failed {
            let counters = &schedule.resolved.counters;
            let values = values.clone().ok().flatten().unwrap_or_else(|| vec![None; counters.len()]);
            work.span.end = monotonic_now();
            listener.measured(Measured { ticket, work, values }, counters);
        }
        if let Err(problem) = values {
            self.give_up(hardware, problem, listener);
        }
    }

    fn give_up(&self, hardware: &mut Hardware, problem: Problem, listener: &dyn Listener) {
        hardware.ranges = None;
        listener.problem(problem);
        self.gate.peek().shared.has_failed = true;
    }
}

fn watched(call: &str) -> Option<Watched> {
    let launch = |has_config| Watched::Launch { has_config, per_thread: call.ends_with("_ptsz") };
    match (CallRole::of_call(call), call_verb(call)) {
        (_, "LaunchKernel" | "LaunchCooperativeKernel") => Some(launch(false)),
        (_, "LaunchKernelEx") => Some(launch(true)),
        (CallRole::Launch, _) => Some(Watched::OtherLaunch),
        (CallRole::BeginCapture, _) => Some(Watched::BeginCapture),
        (CallRole::EndCapture, _) => Some(Watched::EndCapture),
        _ => GraphCall::named(call).map(Watched::Graph),
    }
}

fn not_measured(ticket: &Ticket, why: &str) -> Problem {
    Problem::new(
        ProblemKind::NotMeasured,
        format!("Not measured: a launch of {}, because {why}", symbol::shorten(&ticket.kernel, 60)),
        "",
    )
}
