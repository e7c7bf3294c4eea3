//! The writer's times. A simulation keeps a time of its own, which only its events tell.

use gpu_prof_core::{Batch, NO_CORRELATION, Nanos};
use gpu_prof_system::monotonic_now;

#[derive(Clone, Copy)]
pub struct Now {
    pub real: Nanos,
    pub of_trace: Nanos,
    /// When the GPU last finished anything. A trace ages by this, so that a job which stalls keeps what led up to that.
    pub of_work: Nanos,
}

pub struct Clock {
    is_simulated: bool,
    of_work: Nanos,
    pub last_correlation: Option<u64>,
}

impl Clock {
    pub fn new(started: Nanos, is_simulated: bool) -> Clock {
        Clock { is_simulated, of_work: started, last_correlation: None }
    }

    pub fn follow(&mut self, events: &Batch) {
        if let Some(end) = events.gpu_work().map(|own| own.span.end).max() {
            self.of_work = if self.is_simulated { self.of_work.max(end) } else { monotonic_now() };
            let correlations = events.gpu_work().map(|own| own.correlation).filter(|&own| own != NO_CORRELATION);
            self.last_correlation = self.last_correlation.max(correlations.max());
        }
    }

    pub fn now(&self) -> Now {
        let real = monotonic_now();
        Now { real, of_trace: if self.is_simulated { self.of_work } else { real }, of_work: self.of_work }
    }

    /// No event that is still to come is older. Those of the sources are a flush late at most.
    pub fn settled(&self, flush_interval: Nanos) -> Nanos {
        if self.is_simulated { Nanos::MIN } else { monotonic_now().saturating_sub(flush_interval.saturating_mul(2)) }
    }
}
