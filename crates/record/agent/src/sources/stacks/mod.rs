//! The stack of each GPU call, taken on the thread that makes it, and samples of those threads while none makes any.

mod all_threads;
mod backward;
mod caller;
mod captures;
mod forward;
mod inductor;
mod known;
mod log;
mod process;
mod sampler;
mod source_files;
mod table;
mod threads;

use std::cell::Cell;
use std::sync::{Arc, Mutex, OnceLock};

use caller::Caller;
use gpu_prof_core::{
    Batch, Capture, InFlight, Marker, NameId, Nanos, Operators, Problem, ProblemKind, Span, StackSample, ThreadStack,
    ThreadState, Urgency, What,
};
use gpu_prof_python::{Frames, Interpreter};
use gpu_prof_system::guest::lock;
use gpu_prof_system::monotonic_now;
use known::{Interner, Pair};
use process::Process;
use sampler::Sampler;

use super::xla;
use crate::queue::Queue;
use crate::source::{Output, Source};

thread_local! {
    static OF_THIS_CALL: Cell<NameId> = const { Cell::new(NameId(0)) };
}

/// The stack of the call that this thread is in.
#[inline]
pub fn of_this_call() -> NameId {
    OF_THIS_CALL.get()
}

pub struct Stacks {
    process: Process,
    log: Mutex<log::Log>,
    captures: Mutex<captures::Captures>,
    sampler: Sampler,
    /// The thread that opened the GPU. Before the first window, it may be the only one that is known.
    opener: OnceLock<Arc<threads::Shared>>,
}

impl Stacks {
    /// `None` where there is no stack to take, so that it costs nothing there.
    pub fn new(what: What) -> (Option<Stacks>, Option<Problem>) {
        let (python, unreadable) = match what.stacks.then(Interpreter::find).flatten().transpose() {
            Ok(python) => (python, None),
            Err(why) => {
                let cause = format!("No Python lines are recorded, since {why}");
                (None, Some(Problem::new(ProblemKind::Fallback, cause, "Use an ordinary build of CPython 3.9 to 3.14")))
            }
        };
        let stacks = (python.is_some() || what.native_stacks).then(|| {
            let (log, captures, forward, threads, sampler) = Default::default();
            let interner = Interner::new(what.operators != Operators::None);
            Stacks {
                process: Process { python, has_native: what.native_stacks, interner, forward, threads },
                log,
                captures,
                sampler,
                opener: OnceLock::new(),
            }
        });
        (stacks, unreadable)
    }

    /// Puts the stack of its launch outside that of each piece of work that has one, which is that of its capture.
    fn add_replays<'a>(&self, work: impl Iterator<Item = (u64, &'a mut NameId)>, queue: &Queue) {
        let mut last = None;
        for (correlation, stack) in work.filter(|own| *own.1 != NameId(0)) {
            last.take_if(|&mut (own, _)| own != correlation);
            let &mut (_, replay) = last.get_or_insert_with(|| (correlation, lock(&self.log).find(correlation)));
            *stack = self.process.interner.of_pair(Pair::Replay, [*stack, replay], queue);
        }
    }
}

impl Source for Stacks {
    fn range_begins(&self, out: Output<'_>, marker: Marker<'_>) {
        if self.process.interner.has_operators && out.matters() && marker.domain.is_empty() {
            Caller::with(&self.process, |caller| caller.range_begins(&self.process, out.queue, marker.name));
        }
    }

    fn gpu_opened(&self, _: Output<'_>) {
        if let Some(python) = &self.process.python {
            let own = self.opener.get_or_init(|| self.process.threads.add_this_one());
            own.set_python(python.own_frames(&mut Frames::default()));
        }
    }

    fn capture_begins(&self, out: Output<'_>) {
        Caller::with(&self.process, |caller| {
            let stack = caller.stack_of_call(&self.process, out.queue);
            lock(&self.captures).begin(caller.shared.id, stack);
        });
    }

    fn capture_ends(&self) {
        Caller::with(&self.process, |caller| lock(&self.captures).end(caller.shared.id));
    }

    fn node_created(&self, Output { queue, .. }: Output<'_>, capture: &mut Capture) {
        let interner = &self.process.interner;
        let own = |caller: &mut Caller| {
            let (stack, began) =
                (caller.stack_of_call(&self.process, queue), lock(&self.captures).stack_for(caller.shared.id));
            began.map_or(stack, |began| interner.of_pair(Pair::Inside, [stack, began], queue))
        };
        capture.stack = match xla::operation() {
            Some(operation) => interner.with_inner(&operation.frames, NameId(0), queue),
            None => Caller::with(&self.process, own).unwrap_or_default(),
        };
    }

    #[inline]
    fn stack_here(&self, queue: &Queue) -> Option<NameId> {
        Caller::with(&self.process, |caller| caller.stack_of_call(&self.process, queue))
    }

    fn hears_calls(&self) -> bool {
        true
    }

    fn call_begins(&self, out: Output<'_>, correlation: u64) {
        let stack = Caller::with(&self.process, |caller| {
            let now = monotonic_now();
            caller.shared.enter(now);
            self.sampler.note_call(now);
            let stack = caller.stack_of_call(&self.process, out.queue);
            xla::operation().map_or(stack, |own| self.process.interner.with_inner(&own.frames, stack, out.queue))
        });
        OF_THIS_CALL.set(stack.unwrap_or_default());
        if let Some(stack) = stack.filter(|&own| own != NameId(0)) {
            lock(&self.log).add(correlation, stack);
        }
    }

    fn call_ends(&self, _: Output<'_>, has_loaded_module: bool) {
        let stack = OF_THIS_CALL.take();
        Caller::with(&self.process, |caller| {
            let now = monotonic_now();
            let (began, thread) = (caller.shared.leave(now), caller.shared.id);
            self.sampler.note_call(now);
            if has_loaded_module && began != 0 {
                let (span, state) = (Span::new(began, now), ThreadState::LoadingModule);
                self.sampler.add(StackSample { span, thread, state, stack, ..StackSample::default() });
            }
        });
    }

    /// Like a GPU call, it has its own event, so its thread is not sampled in it.
    fn comm_call_begins(&self, queue: &Queue, time: Nanos) -> NameId {
        let stack = Caller::with(&self.process, |caller| {
            caller.shared.enter(time);
            self.sampler.note_call(time);
            caller.stack_of_call(&self.process, queue)
        });
        stack.unwrap_or_default()
    }

    fn comm_call_ends(&self, time: Nanos) {
        Caller::with(&self.process, |caller| caller.shared.leave(time));
        self.sampler.note_call(time);
    }

    fn complete_events(&self, queue: &Queue, events: &mut Batch) {
        // In pieces, so that no launch waits long for the lock.
        for calls in events.calls.chunks_mut(256) {
            let mut log = lock(&self.log);
            calls
                .iter_mut()
                .filter(|call| call.stack == NameId(0))
                .for_each(|call| call.stack = log.find(call.correlation));
        }
        let kernels = events.kernels.iter_mut().map(|own| (own.work.correlation, &mut own.stack));
        let copies = events.copies.iter_mut().map(|own| (own.work.correlation, &mut own.stack));
        let memsets = events.memsets.iter_mut().map(|own| (own.work.correlation, &mut own.stack));
        self.add_replays(kernels.chain(copies).chain(memsets), queue);
    }

    fn complete_in_flight(&self, queue: &Queue, in_flight: &mut InFlight) {
        let nodes = in_flight.oldest.iter_mut().chain(&mut in_flight.later).filter(|work| work.is_in_graph);
        self.add_replays(nodes.map(|work| (work.correlation, &mut work.stack)), queue);
        lock(&self.log).complete_oldest(&mut in_flight.oldest);
        for later in in_flight.later.chunks_mut(256) {
            let mut log = lock(&self.log);
            later
                .iter_mut()
                .filter(|work| work.stack == NameId(0))
                .for_each(|work| work.stack = log.find(work.correlation));
        }
    }

    fn thread_stacks(&self) -> Vec<ThreadStack> {
        all_threads::stacks(&self.process)
    }

    fn thread_name(&self) -> Option<&'static str> {
        self.process.python.as_ref().map(|_| "gpu-prof sample")
    }

    fn work<'a>(&self, out: &dyn Fn() -> Output<'a>) {
        let Process { python, threads, interner, .. } = &self.process;
        python.iter().for_each(|python| self.sampler.take_a_turn(python, (threads, &interner.table), out));
    }

    fn flush(&self, out: Output<'_>, urgency: Urgency) {
        self.sampler.flush(out.queue, urgency);
        let files = lock(&self.process.interner.table).take_new_files();
        source_files::describe(files, out.queue);
    }
}
