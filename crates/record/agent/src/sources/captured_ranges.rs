//! The ranges and operators that a node of a graph is made in.
//!
//! Only those count that began within a capture. One around it, such as "warm-up" or "step 2", says nothing of the replays.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use gpu_prof_core::{Capture, Enclosing, NameId, Problem, ProblemKind};
use gpu_prof_recording::{Entry, Meta};
use gpu_prof_system::guest::lock;

use super::{nccl, xla};
use crate::queue::{Message, Queue};
use crate::source::{Output, Source};

/// A program may put a counter in its ranges' names, and a name is never freed.
const MOST_BYTES: usize = 32 << 20;
/// What a name takes beside its text, here and in the writer.
const NAME_BYTES: usize = 100;
/// More are ranges that the program never ends.
const MOST_OPEN: usize = 256;

/// With its id.
type Open = (u64, Enclosing<String>);

thread_local! {
    // With no destructor, because programs pop ranges from their own destructors, which may run after ours would.
    static OPEN: ManuallyDrop<RefCell<Vec<Open>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

#[derive(Default)]
pub struct CapturedRanges {
    bytes: AtomicUsize,
}

impl Source for CapturedRanges {
    fn captured_range_begins(&self, entry: Entry<'_>) {
        let (Entry::Begin { id, marker, .. } | Entry::Operator { id, marker }) = entry else { return };
        let [name, detail] = [marker.name, marker.domain].map(|text| String::from_utf8_lossy(text).into_owned());
        let own = Enclosing { is_operator: matches!(entry, Entry::Operator { .. }), name, detail, begins: true };
        OPEN.with(|open| {
            let mut open = open.borrow_mut();
            if open.len() < MOST_OPEN && !xla::is_operation(id) {
                open.push((id, own));
            }
        });
    }

    #[inline]
    fn range_ends(&self, id: u64) {
        OPEN.with(|open| {
            let mut open = open.borrow_mut();
            if let Some(at) = open.iter().rposition(|own| own.0 == id) {
                open.remove(at);
                if open.is_empty() {
                    open.shrink_to_fit();
                }
            }
        });
    }

    fn node_created(&self, out: Output<'_>, capture: &mut Capture) {
        let mut text = String::new();
        // XLA begins its captures within its operations, and makes most nodes with none.
        if let Some((operation, begins)) = xla::take_for_node() {
            Enclosing { is_operator: true, name: &*operation.name, detail: "", begins }.append_to(&mut text);
        }
        OPEN.with(|open| {
            for (_, Enclosing { is_operator, name, detail, begins }) in open.borrow_mut().iter_mut() {
                Enclosing { is_operator: *is_operator, name: &**name, detail, begins: std::mem::take(begins) }
                    .append_to(&mut text);
            }
        });
        nccl::describe_launch(&mut text);
        if !text.is_empty() {
            capture.captured_in = self.intern(&text, out.queue);
        }
    }
}

impl CapturedRanges {
    fn intern(&self, text: &str, queue: &Queue) -> NameId {
        let known = lock(&queue.names).find(text);
        known.unwrap_or_else(|| {
            let (bytes, before) = (text.len() + NAME_BYTES, self.bytes.fetch_add(text.len() + NAME_BYTES, Relaxed));
            if before + bytes <= MOST_BYTES {
                return lock(&queue.names).intern(text);
            }
            if before <= MOST_BYTES {
                let cause = "The program captures graphs in too many different ranges, so the later nodes have none";
                queue.send(Message::Meta(Meta::Problem(Problem::new(
                    ProblemKind::Fallback,
                    cause,
                    "Leave counters out of the ranges' names",
                ))));
            }
            NameId(0)
        })
    }
}
