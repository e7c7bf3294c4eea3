//! The steps of each process's loop: from its ranges where it names them, and otherwise from what it launches again and
//! again. They are found whatever the filters, so that a step keeps its number. `docs/reports.md` has the rules.

mod cutting;
mod kinds;
mod limits;
mod named;
mod phases;
mod tally;

use std::io;
use std::sync::Arc;

use gpu_prof_core::{Kinds, Process, ProcessId};
use gpu_prof_system::guest::lock;
pub use limits::CallLimits;
use named::{Named, StepNames};
use tally::Tallied;

use crate::step::{Loop, Phase, Steps};
use crate::trace::Trace;

/// For each process, and for all together. Past that, neighbouring steps are held as one.
const MOST_STEPS: [usize; 2] = [1 << 17, 1 << 21];
/// Past so many, steps are also held as one until each has so many operations, or they would cost more than their work.
const MANY_STEPS: (usize, u64) = (1 << 14, 64);

/// The ranges that are steps, before it is known what they have launched.
pub struct StepSearch {
    processes: Vec<[ProcessId; 1]>,
    named: Vec<Option<Named>>,
}

impl Trace {
    /// Of the processes that pass the filters.
    pub fn steps(&self) -> io::Result<Arc<Steps>> {
        self.known_steps().map_or_else(|| self.steps_by(None).map(|found| self.keep_steps(found)), Ok)
    }

    pub fn known_steps(&self) -> Option<Arc<Steps>> {
        lock(&self.steps).clone()
    }

    fn keep_steps(&self, found: Steps) -> Arc<Steps> {
        lock(&self.steps).insert(found.into()).clone()
    }

    /// `range` is the one that is a step, if the user has named it.
    pub fn steps_by(&self, range: Option<&str>) -> io::Result<Steps> {
        let (search, limits) = self.search_ranges(range)?;
        let (limits, _) = self.of_whole_processes()?.fold(limits, Kinds::NONE)?;
        self.search_work(search, limits)
    }

    /// The first half of [`Self::steps`], for a caller that has a scan of the calls to share with the fold.
    pub fn begin_steps(&self) -> io::Result<(StepSearch, CallLimits)> {
        self.search_ranges(None)
    }

    pub fn finish_steps(&self, search: StepSearch, limits: CallLimits) -> io::Result<Arc<Steps>> {
        self.search_work(search, limits).map(|found| self.keep_steps(found))
    }

    fn most_steps(&self, process: ProcessId, processes: usize) -> usize {
        let worth = MANY_STEPS.0.max((self.count_in(process, Kinds::GPU_WORK) / MANY_STEPS.1) as usize);
        worth.min(MOST_STEPS[0]).min(MOST_STEPS[1] / processes).max(64)
    }

    fn search_ranges(&self, range: Option<&str>) -> io::Result<(StepSearch, CallLimits)> {
        let (trace, names) = (self.of_whole_processes()?, StepNames::new(self.run(), range));
        let working = trace.processes().into_iter().filter(|&own| trace.count_in(own, Kinds::GPU_WORK) > 0);
        let (processes, mut named) = (Vec::from_iter(working.map(|own| [own])), vec![None; self.run().processes.len()]);
        let find = |trace: &Trace, &[own]: &[ProcessId; 1]| {
            Named::find(trace, own, &names, trace.most_steps(own, processes.len()))
        };
        trace.each_group("Looking for ranges that are steps", &processes, find, |[process], own| {
            named[process.0] = own;
            Ok(())
        })?;
        let limits =
            CallLimits::at(named.iter().map(|own| own.as_ref().map(Named::ends).unwrap_or_default()).collect());
        Ok((StepSearch { processes, named }, limits))
    }

    fn search_work(&self, StepSearch { processes, named }: StepSearch, limits: CallLimits) -> io::Result<Steps> {
        let (trace, limits) = (self.of_whole_processes()?, limits.finish());
        let (undistorted, _) = &trace.undistorted()?;
        let find = |trace: &Trace, &[process]: &[ProcessId; 1]| {
            let by_ranges = named[process.0].clone().map(|own| own.tally(trace, process, &limits[process.0]));
            let tallied = match by_ranges.transpose()?.flatten() {
                None => cutting::by_repetition(trace, process, trace.most_steps(process, processes.len()))?,
                some => some,
            };
            Ok(tallied.map(|own| judged(undistorted, process, own)))
        };
        let mut loops = Vec::from_iter(named.iter().map(|_| None));
        trace.each_group("Finding the steps", &processes, find, |[process], own| {
            loops[process.0] = own;
            Ok(())
        })?;
        Ok(Steps { loops })
    }
}

fn judged(trace: &Trace, process: ProcessId, mut tallied: Tallied) -> Loop {
    let Process { windows, lacks_beginning, window_rule, history, span, .. } = &trace.run().processes[process.0];
    if history.is_some() && window_rule.is_some() {
        tallied.join_across(windows, span.end);
    }
    let mut found = kinds::assign(&trace.run().names, tallied);
    for step in &mut found.steps {
        let window = windows.partition_point(|window| window.end <= step.span.start);
        let spans_windows = windows.get(window + 1).is_some_and(|next| next.start < step.span.end)
            || (window > 0 || *lacks_beginning) && windows.get(window).is_some_and(|own| step.span.start < own.start);
        if spans_windows || !trace.selection().is_undistorted(process, step.span) {
            step.phase = Phase::Interrupted;
        }
    }
    phases::assign(&mut found);
    found
}
