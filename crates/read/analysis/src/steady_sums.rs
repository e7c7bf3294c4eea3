//! Adds up the events of the typical steps, and all those of a process that has none.

use std::sync::Arc;

use gpu_prof_core::{Batch, Fields, Kinds, NO_CORRELATION, Span};
use gpu_prof_trace::{Events, Fold, Loop, Phase, Step, Steps};

use crate::summaries::Summaries;

pub struct SteadySums {
    steps: Arc<Steps>,
    /// For each process that has a typical step, by its index.
    is_steady: Arc<[bool]>,
    pub summaries: Summaries,
    /// Of all the GPU's work, in any step or none.
    pub gpu_time: u128,
    passing: Batch,
}

/// Neighbouring events are mostly of one step, so each of these tests remembers the last.
struct Test<'a> {
    found: &'a Loop,
    ids: std::ops::RangeInclusive<u64>,
    is_typical: bool,
}

fn is_typical(step: Option<&Step>) -> bool {
    step.is_some_and(|step| step.phase == Phase::Typical)
}

impl Test<'_> {
    #[inline]
    fn passes(&mut self, correlation: u64, span: Span) -> bool {
        if correlation == NO_CORRELATION {
            return is_typical(self.found.step_at(span.start));
        }
        if !self.ids.contains(&correlation) {
            let step = self.found.step_of(correlation);
            (self.ids, self.is_typical) =
                (correlation..=step.map_or(correlation, |own| own.last_correlation), is_typical(step));
        }
        self.is_typical
    }
}

/// A range that lasts through other steps too is not of the steady state.
fn has_range(found: &Loop, span: Span) -> bool {
    let end = |step: &Step| step.range_end.unwrap_or(step.span.end);
    let (first, last) = (
        found.steps.partition_point(|step| end(step) <= span.start),
        found.steps.partition_point(|step| end(step) < span.end),
    );
    let begins_within = first > 0 || span.start >= found.host_start();
    begins_within
        && last <= first + 1
        && is_typical(found.steps.get(first))
        && is_typical(found.steps.get(last.max(first)))
}

impl SteadySums {
    pub fn of(steps: Arc<Steps>, processes: usize) -> SteadySums {
        let has_typical = |own: &Loop| own.steps.iter().any(|step| is_typical(Some(step)));
        let is_steady =
            (0..processes).map(|index| steps.of(gpu_prof_core::ProcessId(index)).is_some_and(has_typical)).collect();
        SteadySums {
            steps,
            is_steady,
            summaries: Summaries::of(Summaries::KINDS),
            gpu_time: 0,
            passing: Batch::default(),
        }
    }

    pub fn has_steps(&self) -> bool {
        self.is_steady.contains(&true)
    }
}

impl Fold for SteadySums {
    fn fields(&self) -> Fields {
        self.summaries.fields().and(Fields::named(Summaries::KINDS, &["correlation"]))
    }

    fn kinds(&self) -> Kinds {
        Summaries::KINDS
    }

    fn empty(&self) -> Self {
        let (steps, is_steady) = (self.steps.clone(), self.is_steady.clone());
        SteadySums { steps, is_steady, summaries: self.summaries.empty(), gpu_time: 0, passing: Batch::default() }
    }

    fn add(&mut self, events: Events<'_>) {
        let (all, passing, process) = (events.selected, &mut self.passing, events.chunk.process);
        self.gpu_time += all.gpu_work().map(|work| work.span.duration() as u128).sum::<u128>();
        let Some(found) = self.steps.of(process).filter(|_| self.is_steady[process.0]) else {
            return self.summaries.add(events);
        };
        let mut test = Test { found, ids: NO_CORRELATION..=NO_CORRELATION, is_typical: false };
        passing.clear();
        passing.kernels.extend(all.kernels.iter().filter(|own| test.passes(own.work.correlation, own.work.span)));
        passing.copies.extend(all.copies.iter().filter(|own| test.passes(own.work.correlation, own.work.span)));
        passing.memsets.extend(all.memsets.iter().filter(|own| test.passes(own.work.correlation, own.work.span)));
        passing.calls.extend(all.calls.iter().filter(|own| test.passes(own.correlation, own.span)));
        passing.ranges.extend(all.ranges.iter().filter(|own| has_range(found, own.span)));
        self.summaries.add(Events { selected: passing, ..events });
    }

    fn merge(&mut self, other: Self) {
        self.summaries.merge(other.summaries);
        self.gpu_time += other.gpu_time;
    }
}
