//! Goes through the operators of a process, and gives each its work: what was launched in it, and what was captured in it.

use std::sync::Arc;

use gpu_prof_core::{CallRole, CapturedIn, Kinds, NameId, Nanos, Operator, ProcessId, Span};
use gpu_prof_strings::xla_name;
use gpu_prof_trace::{Call, Captured, CapturedRange, Item, Launch, Phase, Query, Steps, Trace, Work};
use rustc_hash::FxHashMap;

use crate::arithmetic::{Formula, follows_convolutions};
use crate::operators::OperatorTimes;

pub const QUERY: Query<'static> =
    Query { intervals: Kinds::OPERATORS, launch: Some(Launch::Shortest), other_calls: is_counted, ..Query::NOTHING };

fn is_counted(role: CallRole) -> bool {
    matches!(role, CallRole::Wait | CallRole::Copy | CallRole::Allocate)
}

/// Whether it has some, as events or in its graphs.
pub fn has_operators(trace: &Trace) -> bool {
    let is_captured = |(_, text)| CapturedIn::is_one(text) && CapturedIn(text).operator().is_some();
    trace.count(Kinds::OPERATORS) > 0 || trace.run().names.iter().any(is_captured)
}

/// An operator that the sweep is in.
struct Open {
    operator: Operator,
    /// With whether it began in a typical step.
    own: Option<(u64, bool)>,
    total: u128,
}

/// The operators that the sweep is in, on one thread. An operator that calls itself has its time only in the outermost call.
#[derive(Default)]
struct Stack {
    open: Vec<Open>,
    /// How many of them have each name, and each name with its shapes.
    counts: FxHashMap<(NameId, Option<NameId>), u32>,
    /// The last that lay in no other.
    outermost: Option<Operator>,
    /// The shapes of the last, until another operator has taken its result.
    convolution: Option<NameId>,
}

impl Stack {
    fn push(&mut self, operator: Operator) {
        [None, Some(operator.shapes)]
            .into_iter()
            .for_each(|shapes| *self.counts.entry((operator.name, shapes)).or_default() += 1);
        self.open.push(Open { operator, own: None, total: 0 });
    }

    /// Also tells whether it lay in one of its name, and in one of its name and shapes.
    fn pop_if(&mut self, is_over: impl FnOnce(&Operator) -> bool) -> Option<(Open, [bool; 2])> {
        let last = self.open.pop_if(|last| is_over(&last.operator))?;
        let is_inner = [None, Some(last.operator.shapes)].map(|shapes| {
            let count = self.counts.entry((last.operator.name, shapes)).or_insert(1);
            *count -= 1;
            *count > 0
        });
        Some((last, is_inner))
    }
}

impl OperatorTimes {
    pub fn of(trace: &Trace) -> std::io::Result<OperatorTimes> {
        let (mut times, mut processes) = (OperatorTimes::default(), Vec::new());
        if has_operators(trace) {
            processes.extend(trace.processes().into_iter().map(|own| [own]));
        }
        let sweep = |trace: &Trace, &[process]: &[ProcessId; 1]| {
            let mut sweep = OperatorSweep::new(trace, process);
            trace.sweep(&[process], QUERY, &mut |item| {
                sweep.add(&item);
                Ok(())
            })?;
            Ok(sweep.finish())
        };
        trace.each_group("Finding each operator's work", &processes, sweep, |_, own| {
            times.merge(own);
            Ok(())
        })?;
        Ok(times)
    }
}

/// What the sweep has to know of an operator's name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Convolution,
    FollowsConvolutions,
    /// XLA names its operations again whenever it updates a graph, which runs none of them.
    OfXla,
    Other,
}

/// Of one process.
pub struct OperatorSweep<'a> {
    trace: &'a Trace,
    process: ProcessId,
    steps: Arc<Steps>,
    times: OperatorTimes,
    threads: FxHashMap<u32, Stack>,
    captured: Captured,
    roles: FxHashMap<NameId, Role>,
}

impl<'a> OperatorSweep<'a> {
    /// No call is in a typical step unless the steps have been found by now.
    pub fn new(trace: &'a Trace, process: ProcessId) -> Self {
        let (steps, (times, threads, roles)) = (trace.known_steps().unwrap_or_default(), Default::default());
        OperatorSweep { trace, process, steps, times, threads, captured: Captured::of_operators(), roles }
    }

    pub fn add(&mut self, item: &Item<'_>) {
        match *item {
            Item::Operator(_, &operator) => {
                self.with_stack(operator.thread, |own, stack| own.add_operator(stack, operator))
            }
            Item::Call(call, work) => self.with_stack(call.thread, |own, stack| own.add_call(stack, call, work)),
            Item::Orphan(work) => self.add_launch(&mut Stack::default(), None, std::slice::from_ref(work)),
            Item::Range(..) | Item::Sample(..) | Item::CommCall(..) | Item::Work(..) => {}
        }
    }

    pub fn finish(mut self) -> OperatorTimes {
        std::mem::take(&mut self.threads).values_mut().for_each(|stack| self.close_before(stack, None));
        self.times
    }

    #[inline]
    fn with_stack(&mut self, thread: u32, action: impl FnOnce(&mut Self, &mut Stack)) {
        let mut threads = std::mem::take(&mut self.threads);
        action(self, threads.entry(thread).or_default());
        self.threads = threads;
    }

    fn role(&mut self, name: NameId) -> Role {
        *self.roles.entry(name).or_insert_with(|| match self.trace.run().names.get(name) {
            text if Formula::of(text) == Some(Formula::Convolution) => Role::Convolution,
            text if follows_convolutions(text) => Role::FollowsConvolutions,
            text if xla_name::parts_of(text).is_some() => Role::OfXla,
            _ => Role::Other,
        })
    }

    fn is_selected(&self, span: Span) -> bool {
        self.trace.selection().has_host_event(self.process, span)
    }

    fn is_steady(&self, time: Nanos) -> bool {
        let step = self.steps.of(self.process).and_then(|own| own.step_at(time));
        step.is_some_and(|own| own.phase == Phase::Typical && self.trace.selection().has_step(self.process, own))
    }

    /// Closes the operators that do not hold `next`.
    fn close_before(&mut self, stack: &mut Stack, next: Option<Span>) {
        let holds_next = |own: &Operator| next.is_some_and(|span| own.span.contains(span));
        while let Some((Open { operator, own, total }, is_inner)) = stack.pop_if(|last| !holds_next(last)) {
            stack.open.last_mut().into_iter().for_each(|parent| parent.total += total);
            if total > 0 || self.is_selected(operator.span) && self.role(operator.name) != Role::OfXla {
                let sum = self.times.sums.entry((operator.name, operator.shapes)).or_default();
                sum.add_call((operator.span.duration() as u128, total), own, is_inner);
            }
        }
    }

    fn follow_convolutions(&mut self, stack: &mut Stack, name: NameId, shapes: NameId) {
        match (shapes != NameId(0)).then(|| self.role(name)) {
            Some(Role::Convolution) => stack.convolution = Some(shapes),
            // A batch norm first adds one to its count.
            Some(Role::FollowsConvolutions) if !self.trace.run().names.get(shapes).starts_with("[[]") => {
                self.times.followers.extend(stack.convolution.take().map(|own| [own, shapes]))
            }
            _ => {}
        }
    }

    fn add_operator(&mut self, stack: &mut Stack, operator: Operator) {
        self.close_before(stack, Some(operator.span));
        stack.push(operator);
        self.follow_convolutions(stack, operator.name, operator.shapes);
        // The ranges of `record_function` come among the operators, and only operators have a namespace.
        let is_inner = stack.outermost.is_some_and(|outer| outer.span.contains(operator.span));
        if !is_inner && self.trace.run().names.get(operator.name).contains("::") {
            stack.outermost = Some(operator);
        }
    }

    fn add_call(&mut self, stack: &mut Stack, call: &Call, work: &[Work]) {
        if is_counted(call.role()) && self.is_selected(call.span) {
            let around = stack.outermost.filter(|own| own.span.contains(call.span));
            *self.times.calls.entry((call.role(), around.map(|own| own.name).unwrap_or_default())).or_default() += 1;
        }
        if call.is_launch() {
            self.close_before(stack, Some(call.span));
            self.add_launch(stack, Some(call.stack), work);
        }
    }

    /// `launch` is the stack of its call, if it has one.
    fn add_launch(&mut self, stack: &mut Stack, launch: Option<NameId>, work: &[Work]) {
        if !self.captured.divide(&self.trace.run().names, work) {
            return self.add_own_work(stack, launch, work);
        }
        let captured = std::mem::take(&mut self.captured);
        for (at, CapturedRange { range, gpu_time, own, parent, .. }) in captured.instances.iter().enumerate() {
            self.follow_convolutions(stack, range.name, range.detail);
            let is_steady = own.first().is_some_and(|first| self.is_steady(first.span.start));
            let steady = is_steady.then(|| launch.unwrap_or_default());
            own.iter().for_each(|work| self.times.add_work((range.name, range.detail), work, steady));
            let is_inner = [None, Some(range.detail)].map(|shapes| {
                let is_alike = |other: &CapturedRange| {
                    other.range.name == range.name && shapes.is_none_or(|own| own == other.range.detail)
                };
                stack.counts.get(&(range.name, shapes)).is_some_and(|&count| count > 0)
                    || captured.lineage(at).skip(1).any(|own| is_alike(own.1))
            });
            let own_time = own.iter().map(|work| work.span.duration() as u64).reduce(u64::saturating_add);
            let sum = self.times.sums.entry((range.name, range.detail)).or_default();
            // Work with no launch comes a piece at a time, and only the first of each is a call.
            let is_call = launch.is_some() || range.begins;
            sum.add_call((0, *gpu_time), own_time.filter(|_| is_call).map(|time| (time, is_steady)), is_inner);
            sum.calls -= u64::from(!is_call);
            stack.open.last_mut().filter(|_| parent.is_none()).into_iter().for_each(|outer| outer.total += gpu_time);
        }
        self.add_own_work(stack, launch, &captured.rest);
        self.captured = captured;
    }

    fn add_own_work(&mut self, stack: &mut Stack, launch: Option<NameId>, work: &[Work]) {
        let key = stack.open.last().map(|own| (own.operator.name, own.operator.shapes)).unwrap_or_default();
        for work in work {
            let time = work.span.duration() as u64;
            let is_steady = match stack.open.last_mut() {
                Some(Open { own, total, .. }) => {
                    let own = own.get_or_insert_with(|| (0, self.is_steady(work.span.start)));
                    (own.0, *total) = (own.0.saturating_add(time), *total + u128::from(time));
                    own.1
                }
                None => self.is_steady(work.span.start),
            };
            self.times.add_work(key, work, is_steady.then(|| launch.unwrap_or_default()));
        }
    }
}
