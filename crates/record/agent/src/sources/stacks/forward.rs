//! The stacks of the latest forward operators, by their sequence numbers.

use std::sync::{Arc, Weak};

use gpu_prof_core::NameId;
use gpu_prof_python::Thread;
use rustc_hash::FxHashMap;

use super::threads::Shared;

/// So many operators later, a number is forgotten.
const SEQUENCES: u64 = 1 << 17;

struct Operator {
    sequence: u64,
    stack: NameId,
    thread: Weak<Shared>,
}

/// Operators that make no node have the number of the next one, so the last with a number is the one that made its node.
#[derive(Default)]
pub struct Forward(FxHashMap<u64, Operator>);

impl Forward {
    pub fn add(&mut self, sequence: u64, stack: NameId, thread: &Arc<Shared>) {
        self.0.insert(sequence % SEQUENCES, Operator { sequence, stack, thread: Arc::downgrade(thread) });
    }

    /// Each thread counts for itself. So an operator counts only if it is of the thread that called `backward()`, or of one that
    /// has ended, as DataParallel's have.
    pub fn find(&self, sequence: u64, caller: Option<Thread>) -> Option<NameId> {
        let own = self.0.get(&(sequence % SEQUENCES)).filter(|own| own.sequence == sequence)?;
        own.thread.upgrade().is_none_or(|thread| thread.python() == caller).then_some(own.stack)
    }
}
