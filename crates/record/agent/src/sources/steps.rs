//! Notes when the program launches what, in a window or not, for the writer to time its steps by.

use std::hash::BuildHasher;
use std::sync::Mutex;

use gpu_prof_core::{Batch, Hang, HungWork, Marker, NameId, Nanos, Submitted, Unfinished, Urgency, WorkKind};
use gpu_prof_loops::{Author, Sign, Token, role_of};
use gpu_prof_system::guest::lock;
use gpu_prof_system::monotonic_now;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::queue::{Message, Queue};
use crate::source::{Output, Source};

const MOST_WAITING: usize = 1 << 13;
/// A program may put a counter in the names of its ranges.
const MOST_RANGE_NAMES: usize = 1 << 12;

#[derive(Default)]
pub struct Steps(Mutex<State>);

/// The maps go by the hash of a name, which spares each launch the comparison of a long one.
#[derive(Default)]
struct State {
    waiting: Vec<(Sign, Nanos, bool)>,
    kernels: FxHashMap<u64, NameId>,
    ranges: FxHashMap<u64, Option<NameId>>,
    last_launch: Option<Token>,
    has_had_window: bool,
}

impl State {
    #[inline]
    fn add(&mut self, sign: Sign, time: Nanos, out: Output<'_>) {
        self.waiting.push((sign, time, out.is_in_window));
        if self.waiting.len() >= MOST_WAITING {
            self.send(out.queue);
        }
    }

    /// Under the lock, so that they keep their order.
    fn send(&mut self, queue: &Queue) {
        if !self.waiting.is_empty() {
            queue.send(Message::Signs(self.waiting.drain(..).collect()));
        }
    }
}

/// The same id for all ranges that count as one loop's steps.
fn kind_of_step(name: &[u8]) -> Option<NameId> {
    let role = role_of(&String::from_utf8_lossy(name))?;
    match role.author {
        Author::Program => Some(NameId(FxBuildHasher.hash_one(role.label) as u32)),
        // It names only the few steps that it records.
        Author::Profiler => None,
        Author::Authority => Some(NameId(0)),
    }
}

impl Source for Steps {
    fn range_begins(&self, out: Output<'_>, marker: Marker<'_>) {
        let mut state = lock(&self.0);
        if state.ranges.len() >= MOST_RANGE_NAMES {
            state.ranges.clear();
        }
        let kind =
            *state.ranges.entry(FxBuildHasher.hash_one(marker.name)).or_insert_with(|| kind_of_step(marker.name));
        kind.into_iter().for_each(|kind| state.add(Sign::Range(kind), marker.time, out));
    }

    fn hears_submissions(&self) -> bool {
        true
    }

    fn submitted(&self, out: Output<'_>, work: Submitted<'_>, time: Option<Nanos>) {
        if out.is_capturing {
            return;
        }
        let mut state = lock(&self.0);
        let token = match work {
            Submitted::Kernel(name) => {
                let known = state.kernels.entry(FxBuildHasher.hash_one(name));
                Token::of_kernel(*known.or_insert_with(|| lock(&out.queue.names).intern_bytes(name)))
            }
            Submitted::Graph => Token::GRAPH,
            Submitted::Copy(kind) => Token::of_copy(kind),
        };
        if !matches!(work, Submitted::Copy(_)) {
            state.last_launch = Some(token);
        }
        state.add(Sign::Launch(token), time.unwrap_or_else(monotonic_now), out);
    }

    /// The first takes the vendor's library a while.
    fn window_opened(&self, out: Output<'_>) {
        let mut state = lock(&self.0);
        if !std::mem::replace(&mut state.has_had_window, true) || !out.hears_between_windows {
            state.add(Sign::Interruption, 0, Output { is_in_window: false, ..out });
        }
    }

    /// A simulation runs ahead of the flushes.
    fn complete_events(&self, queue: &Queue, _: &mut Batch) {
        lock(&self.0).send(queue);
    }

    fn complete_hang(&self, queue: &Queue, hang: &mut Hang) {
        let last = lock(&self.0).last_launch.filter(|_| hang.is_untraced);
        hang.work.extend(last.map(|token| {
            let (kind, name) = token.kernel().map_or((WorkKind::Graph, NameId(0)), |name| (WorkKind::Kernel, name));
            HungWork { title: Unfinished::new(kind, name, None, 0).title(&lock(&queue.names)), stack: String::new() }
        }));
    }

    fn flush(&self, out: Output<'_>, _: Urgency) {
        lock(&self.0).send(out.queue);
    }
}
