//! Finds when the host was in the steps that `--steps` names.

use std::io;

use gpu_prof_core::{Fields, Kinds, Problem, ProblemKind, ProcessId, Span, TraceSource};
use rustc_hash::FxHashMap;

use super::instances::Instances;
use super::numbers::Numbers;
use crate::chunks::visit;
use crate::step::{FoundBy, Loop, Step, Steps};

pub fn missing(steps: &Steps, wanted: &[Numbers]) -> Option<Problem> {
    let most = steps.iter().map(|(_, own)| own.count()).max().unwrap_or(0);
    let missing = wanted.iter().find(|own| own.first >= most)?;
    let remedy = match most.checked_sub(1) {
        Some(last) => format!("Its steps are numbered from 0 to {last}"),
        None => "Nothing in it repeats. --range, --from and --to choose a part of any trace".to_owned(),
    };
    Some(Problem::new(ProblemKind::NoMatch, format!("The trace has no step {missing}"), remedy))
}

/// For each process.
pub fn instances(
    source: &dyn TraceSource,
    steps: &Steps,
    is_chosen: impl Fn(&Step) -> bool,
) -> io::Result<Vec<Instances>> {
    // Each run of steps, with the step before it.
    let runs = |found: &'_ Loop| {
        let mut before = None;
        let runs = found.steps.chunk_by(|one, next| is_chosen(one) == is_chosen(next)).map(|run| run[run.len() - 1]);
        Vec::from_iter(runs.map(|last| (before.replace(last), last)).filter(|(_, last)| is_chosen(last)))
    };

    let mut calls = FxHashMap::<(ProcessId, u64), Option<Span>>::default();
    for (process, found) in steps.iter().filter(|(_, own)| matches!(own.found_by, FoundBy::Repetition)) {
        let edges = runs(found).into_iter().flat_map(|(before, last)| before.into_iter().chain([last]));
        calls.extend(
            edges.map(|step| step.last_correlation).chain([found.first_correlation]).map(|id| ((process, id), None)),
        );
    }
    let has_any = !calls.is_empty();
    visit(
        source,
        Fields::named(Kinds::CALLS, &["correlation"]),
        |_| has_any,
        |process, batch| {
            for call in batch.calls.iter().filter(|call| call.span.is_possible()) {
                if let Some(known) = calls.get_mut(&(process, call.correlation)) {
                    *known = Some(known.map_or(call.span, |known| known.union(call.span)));
                }
            }
        },
    )?;

    let mut all = vec![Default::default(); source.run().processes.len()];
    for (process, found) in steps.iter() {
        // Without calls, work goes by when it ran.
        let call = |id| calls.get(&(process, id)).copied().flatten();
        let end =
            |step: Step| step.range_end.or(call(step.last_correlation).map(|own| own.end)).unwrap_or(step.span.end);
        let start = match found.found_by {
            FoundBy::Range(_, start) => start,
            FoundBy::Repetition => call(found.first_correlation).unwrap_or(found.span()).start,
        };
        let count = |&(before, last): &(Option<Step>, Step)| {
            last.last_number() + 1 - before.map_or(0, |own| own.last_number() + 1)
        };
        let runs = runs(found);
        let spans = runs.iter().map(|&(before, last)| Span::new(before.map_or(start, end), end(last)));
        all[process.0] = Instances::new(
            spans.filter(|own| own.is_possible()).collect(),
            runs.iter().map(count).sum::<u64>() as usize,
        );
    }
    Ok(all)
}
