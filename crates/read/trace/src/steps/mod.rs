//! The steps of each process's loop: from its ranges where it names them, and otherwise from what it launches again and
//! again. They are found whatever the filters, so that a step keeps its number. `docs/steps.md` has the rules.

mod cutting;
mod kinds;
mod loops;
mod named;
mod phases;
mod repetition;
mod tally;

use std::io;
use std::sync::Arc;

use gpu_prof_core::{Kinds, ProcessId};
use gpu_prof_system::guest::lock;
use named::{Named, StepNames};
use tally::Tallied;

use crate::step::{Loop, Phase, Steps};
use crate::trace::Trace;

/// For each process, and for all together. Past that, neighbouring steps are held as one.
const MOST_STEPS: [usize; 2] = [1 << 17, 1 << 21];

impl Trace {
    /// Of the processes that pass the filters.
    pub fn steps(&self) -> io::Result<Arc<Steps>> {
        let mut known = lock(&self.steps);
        let found = known.take().map_or_else(|| self.steps_by(None).map(Arc::new), Ok)?;
        Ok(known.insert(found).clone())
    }

    /// `range` is the one that is a step, if the user has named it.
    pub fn steps_by(&self, range: Option<&str>) -> io::Result<Steps> {
        let trace = &self.of_whole_processes()?;
        let (undistorted, _) = &trace.undistorted()?;
        let working = trace.processes().into_iter().filter(|&own| trace.count_in(own, Kinds::GPU_WORK) > 0);
        let (processes, names) = (Vec::from_iter(working.map(|own| [own])), StepNames::new(trace.run(), range));
        let most = MOST_STEPS[0].min(MOST_STEPS[1] / processes.len().max(1)).max(64);
        let find = |trace: &Trace, &[process]: &[ProcessId; 1]| {
            let named = Named::find(trace, process, &names, most)?;
            let tallied = match named.map(|own| own.tally(trace, process)).transpose()?.flatten() {
                None => cutting::by_repetition(trace, process, most)?,
                some => some,
            };
            Ok(tallied.map(|own| judged(undistorted, process, own)))
        };
        let mut loops = Vec::from_iter(trace.run().processes.iter().map(|_| None));
        trace.each_group("Finding the steps", &processes, find, |[process], own| {
            loops[process.0] = own;
            Ok(())
        })?;
        Ok(Steps { loops })
    }
}

fn judged(trace: &Trace, process: ProcessId, tallied: Tallied) -> Loop {
    let mut found = kinds::assign(&trace.run().names, tallied);
    let windows = &trace.run().processes[process.0].windows;
    for step in &mut found.steps {
        let window = windows.partition_point(|window| window.end <= step.span.start);
        let spans_windows = windows.get(window + 1).is_some_and(|next| next.start < step.span.end)
            || window > 0 && windows.get(window).is_some_and(|own| step.span.start < own.start);
        if spans_windows || !trace.selection().is_undistorted(process, step.span) {
            step.phase = Phase::Interrupted;
        }
    }
    phases::assign(&mut found);
    found
}
