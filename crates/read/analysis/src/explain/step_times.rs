//! The time of a step of each kind, over all processes.

use std::collections::BTreeMap;

use gpu_prof_core::{Nanos, ProcessId};
use gpu_prof_trace::{Phase, Selection, Step, Steps, Trace};

use super::explanation::{StepTime, WholeRun};

/// The commonest kind first.
pub fn of(steps: &Steps, selection: &Selection) -> Vec<StepTime> {
    let mut kinds = BTreeMap::<&str, Vec<(ProcessId, &Step)>>::new();
    for (process, found) in steps.iter() {
        let chosen = found.steps.iter().filter(|step| selection.has_step(process, step));
        chosen.for_each(|step| kinds.entry(&found.kinds[step.kind].name).or_default().push((process, step)));
    }
    let of_kind = |(kind, all): (&str, Vec<(ProcessId, &Step)>)| {
        let by_process = || all.chunk_by(|one, next| one.0 == next.0);
        let most = |holds: fn(Phase) -> bool| {
            let count = |own: &[(_, &Step)]| own.iter().filter(|own| holds(own.1.phase)).map(|own| own.1.count).sum();
            by_process().map(count).max().unwrap_or(0)
        };
        let mut times = Vec::from_iter(all.iter().filter(|own| own.1.phase.is_timed()).map(|own| own.1.duration()));
        times.sort_unstable();
        let at = |percent: usize| times.get((times.len() * percent).div_ceil(100).checked_sub(1)?).copied();
        let typical = all.iter().filter(|own| own.1.phase == Phase::Typical);
        let [busy, whole] = typical.fold([0.0; 2], |[busy, whole], (_, step)| {
            [busy + step.gpu_time as f64, whole + step.span.duration() as f64]
        });
        StepTime {
            kind: kind.to_owned(),
            range: steps.of(all[0].0).and_then(|own| own.found_by.range()).map(str::to_owned),
            processes: by_process().count(),
            count: most(|_| true),
            startup: most(|phase| phase == Phase::Startup),
            slow: most(Phase::is_slow),
            median_ns: at(50).map(|lower: Nanos| lower.midpoint(times[times.len() / 2])),
            p95_ns: at(95),
            max_ns: at(100),
            gpu_busy: (whole > 0.0).then(|| (busy / whole).min(1.0)),
        }
    };
    let mut all = Vec::from_iter(kinds.into_iter().map(of_kind));
    all.sort_by_key(|own| std::cmp::Reverse(own.count));
    all
}

pub fn of_whole_run(trace: &Trace) -> Option<WholeRun> {
    let histories = trace.processes().into_iter().filter_map(|id| trace.run().processes[id.0].history.as_ref());
    let steps = histories.map(|own| &own.steps).max_by_key(|own| own.count())?;
    let ns = steps.intervals.iter().map(|own| own.total).fold(0, Nanos::saturating_add);
    Some(WholeRun { steps: steps.count(), ns, longest_ns: steps.intervals.iter().map(|own| own.longest).max()? })
}
