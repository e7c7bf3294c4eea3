//! Samples the threads that make GPU calls, while none of them makes any. A program that keeps its GPU busy is never sampled.

use std::cmp::Reverse;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use gpu_prof_core::{Batch, Frame, NameId, Nanos, Origin, Span, Stack, StackSample, ThreadState, Urgency};
use gpu_prof_python::{Codes, Frames, Interpreter};
use gpu_prof_system::guest::lock;
use gpu_prof_system::monotonic_now;
use rustc_hash::FxHashMap;

use super::known::{backward_text, each_frame, is_rooted, remember};
use super::table::{Purpose, Table};
use super::threads::{Shared, Threads};
use crate::queue::{Message, Queue};
use crate::source::Output;

const SHORTEST_GAP: Nanos = 250_000;
const SHORTEST_PERIOD: Nanos = 1_000_000;
const LONGEST_PERIOD: Nanos = 100_000_000;
/// The period grows with a gap, to this share of it, so that a long gap costs little and is known as well as a short one.
const SAMPLES_TO_DOUBLE: Nanos = 32;
/// Those that made a call last.
const MOST_THREADS: usize = 8;
/// A sample that goes on is written after this long, and then each time that the gap has doubled.
const FIRST_CUT: Nanos = 1_000_000_000;
const MOST_WAITING: usize = 4096;

/// What `gap_end` holds until a call ends the gap. With the second, that call also wakes the sampler.
const IN_GAP: Nanos = 0;
const IN_LONG_GAP: Nanos = -1;

#[derive(Default)]
pub struct Sampler {
    thread: OnceLock<std::thread::Thread>,
    gap_end: AtomicI64,
    samples: Mutex<Samples>,
    /// Only the sampler's own thread takes this.
    reader: Mutex<Reader>,
}

#[derive(Default)]
struct Samples {
    /// The last call before the gap.
    gap_start: Nanos,
    /// When the threads were last looked at.
    last_look: Nanos,
    /// At most one of each thread. Each ends when it was last seen.
    open: Vec<StackSample>,
    closed: Vec<StackSample>,
}

#[derive(Default)]
struct Reader {
    codes: Codes,
    frames: Frames,
    /// By the frames' hash, and the stack that their thread has borrowed.
    known: FxHashMap<(u64, NameId), (NameId, bool)>,
}

impl Sampler {
    /// A call begins or ends.
    #[inline]
    pub fn note_call(&self, now: Nanos) {
        if self.gap_end.load(Relaxed) <= IN_GAP && self.gap_end.swap(now, Relaxed) == IN_LONG_GAP {
            self.thread.get().inspect(|thread| thread.unpark());
        }
    }

    pub fn add(&self, sample: StackSample) {
        lock(&self.samples).closed.push(sample);
    }

    pub fn take_a_turn<'a>(
        &self,
        python: &Interpreter,
        shared: (&Threads, &Mutex<Table>),
        out: &dyn Fn() -> Output<'a>,
    ) {
        self.thread.get_or_init(std::thread::current);
        let (mut threads, table, Output { queue, is_in_window, .. }) = (shared.0.living(), shared.1, out());
        // The thread that made it may have ended.
        let known = lock(&self.samples).gap_start.max(self.gap_end.load(Relaxed));
        let last_call = |threads: &[Arc<Shared>]| threads.iter().map(|own| own.last_call()).fold(known, Nanos::max);
        let (gap_start, now) = (last_call(&threads), monotonic_now());
        let period = ((now - gap_start) / SAMPLES_TO_DOUBLE).clamp(SHORTEST_PERIOD, LONGEST_PERIOD);
        let is_gap = now - gap_start >= SHORTEST_GAP;
        let mut samples = lock(&self.samples);
        if samples.gap_start != gap_start || !is_in_window {
            samples.close_all(Some(self.gap_end.load(Relaxed)).filter(|&end| end > 0 && is_in_window));
            samples.gap_start = gap_start;
        }
        drop(samples);
        if is_gap {
            self.gap_end.store(if period > SHORTEST_PERIOD { IN_LONG_GAP } else { IN_GAP }, Relaxed);
        }
        if is_gap && is_in_window {
            threads.sort_by_cached_key(|own| Reverse(own.last_call()));
            let idle = threads.iter().filter(|own| own.last_call() != 0 && !own.is_in_call()).take(MOST_THREADS);
            let seen = Vec::from_iter(idle.filter_map(|own| lock(&self.reader).sample(python, own, (table, queue))));
            // Otherwise they may show what came after the gap.
            if last_call(&threads) == gap_start {
                lock(&self.samples).follow(seen, now, period);
            }
        }
        if lock(&self.samples).closed.len() >= MOST_WAITING {
            self.flush(queue, Urgency::Routine);
        }
        // A call may have come before `gap_end` was set, and so not have woken us.
        let period = if last_call(&threads) == gap_start { period } else { SHORTEST_PERIOD };
        drop(threads);
        std::thread::park_timeout(Duration::from_nanos(period as u64));
    }

    pub fn flush(&self, queue: &Queue, urgency: Urgency) {
        let mut samples = lock(&self.samples);
        let Samples { gap_start, open, closed, .. } = &mut *samples;
        for sample in open {
            let is_due = sample.span.duration() >= FIRST_CUT.max(sample.span.start - *gap_start);
            if is_due || urgency == Urgency::Now && sample.span.duration() > 0 {
                closed.push(*sample);
                sample.span.start = sample.span.end;
            }
        }
        let stack_samples = std::mem::take(closed);
        drop(samples);
        if !stack_samples.is_empty() {
            queue.send(Message::Events(Batch { stack_samples, ..Batch::default() }));
        }
    }
}

impl Samples {
    /// Between two samples that differ, the change is taken to be halfway.
    fn follow(&mut self, mut seen: Vec<StackSample>, now: Nanos, period: Nanos) {
        let mut before = std::mem::take(&mut self.open);
        for sample in &mut seen {
            let last = before.iter().position(|own| own.thread == sample.thread).map(|at| before.swap_remove(at));
            let start = match last {
                Some(last) if StackSample { span: last.span, ..*sample } == last => last.span.start,
                Some(last) => self.close(last, last.span.end.midpoint(now)),
                None if self.last_look > self.gap_start => self.last_look.midpoint(now).max(now - 2 * period),
                None => self.gap_start.max(now - 2 * period),
            };
            sample.span = Span::new(start, now);
        }
        before.into_iter().for_each(|last| _ = self.close(last, last.span.end.midpoint(now)));
        (self.open, self.last_look) = (seen, now);
    }

    fn close_all(&mut self, gap_end: Option<Nanos>) {
        for last in std::mem::take(&mut self.open) {
            let latest =
                last.span.end + 2 * ((last.span.end - self.gap_start) / SAMPLES_TO_DOUBLE).max(SHORTEST_PERIOD);
            self.close(last, gap_end.unwrap_or(0).clamp(last.span.end, latest));
        }
    }

    fn close(&mut self, sample: StackSample, end: Nanos) -> Nanos {
        self.closed.extend(
            (end > sample.span.start).then_some(StackSample { span: Span::new(sample.span.start, end), ..sample }),
        );
        end
    }
}

impl Reader {
    /// Without its span.
    fn sample(&mut self, python: &Interpreter, own: &Shared, to: (&Mutex<Table>, &Queue)) -> Option<StackSample> {
        // A thread of a library may have given its state back, and another thread been given that address.
        let thread = own.python().filter(|&thread| python.id_of(thread) == Some(own.id))?;
        let holder = python.gil_holder(thread);
        let awaited = holder.filter(|&holder| holder != thread && python.waits_for_gil(own.id));
        let state = match (holder == Some(thread) || awaited.is_some()) && python.is_collecting(thread) {
            true => ThreadState::CollectingGarbage,
            false if awaited.is_some() => ThreadState::WaitingForGil,
            false => ThreadState::Running,
        };
        python.frames_of(thread, &mut self.frames);
        if self.frames.list.is_empty() && state == ThreadState::Running {
            return None;
        }
        let (stack, is_rooted) = self.stack(python, own.borrowed(), to)?;
        // A generator that yields during the walk has no caller any more, which cuts the stack short.
        if !is_rooted && !self.frames.list.is_empty() && own.is_rooted.load(Relaxed) {
            return None;
        }
        let mut sample = StackSample { thread: own.id, state, stack, ..StackSample::default() };
        if let Some(holder) = awaited {
            python.frames_of(holder, &mut self.frames);
            (sample.holder, sample.holder_stack) = (python.id_of(holder)?, self.stack(python, NameId(0), to)?.0);
        }
        Some(sample)
    }

    /// With whether its frames are rooted.
    fn stack(
        &mut self,
        python: &Interpreter,
        borrowed: NameId,
        (table, queue): (&Mutex<Table>, &Queue),
    ) -> Option<(NameId, bool)> {
        let key = (self.frames.hash(), borrowed);
        if let Some(&known) = self.known.get(&key) {
            return Some(known);
        }
        let mut text = String::new();
        each_frame((python, &mut self.codes), &self.frames, |_, frame, _| frame.append_to(&mut text))?;
        let is_rooted = is_rooted(Stack(&text));
        if borrowed != NameId(0) && !is_rooted {
            text = backward_text(&text, lock(&queue.names).get(borrowed));
        }
        let id = lock(table).intern(&without_internals(Stack(&text)), Purpose::Sample, queue);
        Some(remember(&mut self.known, key, (id, is_rooted)))
    }
}

/// A compiler or an import has another stack in each sample, hundreds of frames deep, and none of that is the user's to change.
fn without_internals(stack: Stack<'_>) -> String {
    let frames = Vec::from_iter(stack.frames());
    let in_libraries = frames.iter().position(|frame| frame.origin() == Origin::User).unwrap_or(frames.len());
    let import = || frames[..in_libraries].iter().rposition(|&frame| Frame::is_import(frame));
    let first = frames.iter().rposition(|frame| frame.compiler().is_some()).or_else(import).unwrap_or(0);
    Stack::text_of(frames[first..].iter().copied())
}
