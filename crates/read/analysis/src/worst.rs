//! The costliest of many intervals.

use gpu_prof_core::{Nanos, ProcessId, Span};

#[derive(Clone, Copy, Default)]
pub struct Worst {
    cost: Nanos,
    pub found: Option<(Span, ProcessId)>,
}

impl Worst {
    /// It costs its length.
    #[inline]
    pub fn of(span: Span, process: ProcessId) -> Worst {
        Worst { cost: span.duration(), found: Some((span, process)) }
    }

    /// Of equals the earliest stays, so that the order of the offers does not matter.
    #[inline]
    pub fn offer(&mut self, cost: Nanos, span: Span, process: ProcessId) {
        let is_worse = |(own, of): (Span, ProcessId)| cost > self.cost || (span.start, process) < (own.start, of);
        if cost >= self.cost && self.found.is_none_or(is_worse) {
            *self = Worst { cost, found: Some((span, process)) };
        }
    }

    #[inline]
    pub fn or(mut self, other: Worst) -> Worst {
        other.found.into_iter().for_each(|(span, process)| self.offer(other.cost, span, process));
        self
    }
}
