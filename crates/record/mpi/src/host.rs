//! What the agent does for the recorder.

use gpu_prof_core::{Batch, NameId, Nanos, Problem};

pub trait Host: Sync {
    /// It is false in a forked child, which is no rank and must not touch its parent's locks.
    fn is_own_process(&self) -> bool;

    fn is_in_window(&self) -> bool;

    fn intern(&self, name: &str) -> NameId;

    /// Returns the thread's stack, or the empty name where none is taken.
    fn call_begins(&self, time: Nanos) -> NameId;

    fn call_ends(&self, time: Nanos);

    /// An empty batch, to be filled next.
    fn spare_batch(&self) -> Batch;

    fn submit(&self, events: Batch);

    fn report(&self, problem: Problem);

    /// Returns once all that is known has been written.
    fn flush(&self);
}
