//! The steps of each process, for the chart of the first screen and the heat map of the ranks.

use gpu_prof_analysis::StepFacts;
use gpu_prof_core::ProcessId;
use gpu_prof_strings::text::grouped;
use gpu_prof_trace::{Step, Steps, Trace};
use serde_json::{Value, json};

use crate::budget::{first_within, shortfall};

const MOST_BYTES: usize = 2_000_000;
/// Of all processes together, and the least and the most that one gets of that.
const MOST_STEPS: u64 = 20_000;
const OF_A_PROCESS: [u64; 2] = [16, 4000];

pub fn describe(trace: &Trace, steps: &Steps, facts: impl Fn(ProcessId, &Step) -> StepFacts) -> Value {
    let loops = steps.iter().map(|(process, found)| {
        let chosen = found.steps.iter().filter(|step| trace.selection().has_step(process, step));
        (process, &found.kinds, Vec::from_iter(chosen))
    });
    let mut loops = Vec::from_iter(loops.filter(|own| !own.2.is_empty()));
    loops.sort_by_key(|own| trace.run().processes[own.0.0].rank.unwrap_or(u32::MAX));
    let room = (MOST_STEPS / loops.len().max(1) as u64).clamp(OF_A_PROCESS[0], OF_A_PROCESS[1]);
    let longest = loops.iter().map(|(.., own)| own[own.len() - 1].last_number().saturating_sub(own[0].number) + 1);
    let stride = longest.max().unwrap_or(1).div_ceil(room);

    let described = loops.iter().map(|&(process, kinds, ref own)| {
        let groups = own.chunk_by(|one, next| one.number / stride == next.number / stride);
        let slowest = groups.filter_map(|same| {
            same.iter().max_by_key(|own| (own.phase.is_slow(), own.phase.is_timed(), own.duration()))
        });
        let row = |step: &&Step| {
            let StepFacts { slow_because, waits } = facts(process, step);
            let Step { number, count, span, gpu_time, phase, .. } = **step;
            let (kind, [waiting, late]) = (step.kind, waits.map_or([None; 2], |own| own.map(Some)));
            json!([
                number,
                count,
                span.start,
                span.duration(),
                gpu_time,
                kind,
                phase.label(),
                slow_because,
                waiting,
                late
            ])
        };
        json!({
            "process": process.0,
            "title": trace.run().processes[process.0].title(),
            "kinds": Vec::from_iter(kinds.iter().map(|kind| &kind.name)),
            "steps": Vec::from_iter(slowest.map(row)),
        })
    });
    let shown = first_within(MOST_BYTES, described);
    let notes = [
        (stride > 1).then(|| format!("Of every {} steps, only the slowest is drawn.", grouped(stride))),
        shortfall(shown.len(), loops.len(), "processes"),
    ];
    let notes = notes.into_iter().flatten().map(|note| note + " `gpu-prof stats -r steps` has them all.");
    json!({ "loops": shown, "stride": stride, "notes": Vec::from_iter(notes) })
}
