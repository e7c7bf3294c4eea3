//! Notices that the GPU finishes nothing, though it has work.
//!
//! In a window the backend tells what is in flight. Between the windows of `--every`, the only sign is a thread that stays in a call.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use gpu_prof_core::{Batch, CallRole, Hang, HungWork, InFlight, Nanos, Stack, Unfinished};
use gpu_prof_recording::Meta;
use gpu_prof_system::guest::lock;

use crate::problems::say;
use crate::queue::{Message, Queue};

/// A longer wait between two checks means that the process was stopped, and does not count.
const LONGEST_TICK: Nanos = 1_000_000_000;
const MOST_THREADS_SAID: usize = 8;

pub struct Hangs {
    after: Nanos,
    longest_tick: Nanos,
    /// Those that have begun, and those that have ended.
    calls: [AtomicU64; 2],
    state: Mutex<State>,
}

/// The first four hold what has been heard since the last check.
#[derive(Default)]
struct State {
    oldest: Vec<Unfinished>,
    behind: u64,
    has_finished: bool,
    /// A host that can go on launching has a queue that is being emptied, perhaps beside a kernel that is meant to stay.
    has_launched: bool,
    calls: [u64; 2],
    last_check: Nanos,
    quiet_since: Nanos,
    current: Option<Hang>,
}

impl Hangs {
    pub fn new(after: Nanos, flush_interval: Nanos) -> Hangs {
        let (calls, state) = Default::default();
        Hangs { after, longest_tick: flush_interval.saturating_add(LONGEST_TICK), calls, state }
    }

    #[inline]
    pub fn call(&self, begins: bool) {
        self.calls[usize::from(!begins)].fetch_add(1, Relaxed);
    }

    pub fn events(&self, batch: &Batch) {
        let launches = batch.calls.iter().any(|own| matches!(own.role, CallRole::Launch | CallRole::GraphLaunch));
        let mut state = lock(&self.state);
        state.has_finished |= batch.gpu_work().next().is_some() || !batch.measurements.is_empty();
        state.has_launched |= launches;
    }

    pub fn in_flight(&self, in_flight: &InFlight) {
        // What a fault has left will never finish, and is reported as that.
        let oldest = in_flight.oldest.iter().filter(|_| in_flight.after_fault.is_unknown());
        let mut state = lock(&self.state);
        (state.oldest, state.behind) = (oldest.copied().collect(), in_flight.behind);
    }

    /// It follows each flush of the backend. `describe` adds what the sources know.
    pub fn check(&self, now: Nanos, queue: &Queue, describe: impl FnOnce(&mut Hang)) {
        let mut state = lock(&self.state);
        let (calls, oldest) = (self.calls.each_ref().map(|own| own.load(Relaxed)), std::mem::take(&mut state.oldest));
        let has_called = std::mem::replace(&mut state.calls, calls) != calls;
        let is_pending = !oldest.is_empty() || calls[0] > calls[1];
        let has_moved = std::mem::take(&mut state.has_finished) || !is_pending || has_called && oldest.is_empty();
        let tick = now - std::mem::replace(&mut state.last_check, now);
        state.quiet_since += (tick - self.longest_tick).max(0);
        if std::mem::take(&mut state.has_launched) || has_moved || has_called {
            state.quiet_since = now;
        }
        if let Some(hang) = state.current.take_if(|_| has_moved) {
            drop(state);
            tell_of_end(hang, now, queue);
        } else if state.current.is_none() && now - state.quiet_since >= self.after {
            let (start, behind) = (state.quiet_since, state.behind);
            drop(state);
            let work = describe_work(&oldest, queue);
            let mut hang =
                Hang { start, duration: now - start, work, is_untraced: oldest.is_empty(), behind, ..Hang::default() };
            describe(&mut hang);
            tell(&hang, queue);
            lock(&self.state).current = Some(hang);
        }
    }
}

fn describe_work(oldest: &[Unfinished], queue: &Queue) -> Vec<HungWork> {
    let names = lock(&queue.names);
    oldest.iter().map(|own| HungWork { title: own.title(&names), stack: names.get(own.stack).to_owned() }).collect()
}

/// In the job's log, which is where its user looks first.
pub fn tell(hang: &Hang, queue: &Queue) {
    say(&format_args!("{}.", hang.sentence()));
    let places = hang.threads.iter().filter_map(|own| Some((own, Stack(&own.stack).user_frame()?)));
    for (thread, frame) in places.take(MOST_THREADS_SAID) {
        say(&format_args!("  {} is at {} in {}", thread.title(), frame.short_place(), frame.function));
    }
    queue.send(Message::Meta(Meta::Hang(hang.clone())));
}

pub fn tell_of_end(hang: Hang, now: Nanos, queue: &Queue) {
    let hang = Hang { duration: now - hang.start, is_over: true, ..hang };
    say(&format_args!("{}. It has gone on.", hang.sentence()));
    queue.send(Message::Meta(Meta::Hang(hang)));
}
