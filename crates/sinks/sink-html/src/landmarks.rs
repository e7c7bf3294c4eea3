//! The intervals that a reader goes to first: each finding's instance, a typical step and the slowest steps.

use gpu_prof_analysis::{Finding, InstanceKind};
use gpu_prof_core::{Nanos, ProcessId, Span};
use gpu_prof_trace::{Loop, Phase, Step, Steps, Trace};
use serde_json::{Value, json};

const SLOWEST_STEPS: usize = 3;
/// The page shows an instance among its neighbours, as far as four times its length within these.
const MARGIN: [Nanos; 2] = [500_000, 10_000_000];

#[derive(Default)]
pub struct Landmarks {
    /// What keeps all its events in a large trace, the most wanted first.
    pub detailed: Vec<(ProcessId, Span)>,
    /// For the page's menu.
    pub steps: Vec<Value>,
}

impl Landmarks {
    pub fn of(trace: &Trace, steps: &Steps, findings: &[Finding]) -> Landmarks {
        let is_shown = |process, step: &Step| trace.selection().has_step(process, step);
        let typical = steps.iter().filter_map(|(id, found)| Some((id, typical(found, |step| is_shown(id, step))?)));
        let (mut typical, slowest) = (Vec::from_iter(typical), slowest(steps, is_shown));
        typical.sort_by_key(|own| trace.run().processes[own.0.0].rank.unwrap_or(u32::MAX));
        let chosen = Vec::from_iter(typical.iter().take(1).chain(&slowest).copied());

        let instances = findings.iter().filter_map(|own| own.instance);
        let (long, short): (Vec<_>, Vec<_>) = instances.partition(|own| own.what == InstanceKind::Interval);
        let [long, short] = [long, short]
            .map(|all| Vec::from_iter(all.iter().map(|own| (ProcessId(own.process), with_margin(own.span())))));
        let step_around =
            |&(id, span): &(_, Span)| Some((id, steps.of(id)?.step_at(span.start + span.duration() / 2)?.span));
        let of_step = |&(id, step): &(ProcessId, &Step)| (id, step.span);
        let own = Vec::from_iter(short.iter().copied().chain(chosen.iter().map(of_step)));

        let mut detailed = own.clone();
        detailed.extend(short.iter().filter_map(step_around));
        // What the other ranks did meanwhile.
        let processes = trace.processes();
        let on_others =
            |(id, span)| processes.iter().filter(move |&&other| other != id).map(move |&other| (other, span));
        detailed.extend(own.into_iter().flat_map(on_others));
        detailed.extend(typical.iter().skip(1).map(of_step).chain(long));

        let describe = |(id, step): (ProcessId, &Step)| {
            let (Span { start, end }, rank) = (step.span, trace.run().processes[id.0].rank);
            json!({
                "isTypical": typical.first().is_some_and(|own| std::ptr::eq(own.1, step)),
                "number": step.number, "count": step.count, "start": start, "end": end, "process": id.0, "rank": rank,
            })
        };
        let is_first = |&(at, own): &(usize, &(_, &Step))| at == 0 || own.1.number != chosen[0].1.number;
        let listed = chosen.iter().enumerate().filter(is_first).map(|(_, &own)| own);
        Landmarks { detailed, steps: listed.map(describe).collect() }
    }
}

fn with_margin(span: Span) -> Span {
    let margin = span.duration().saturating_mul(4).clamp(MARGIN[0], MARGIN[1]);
    Span::new(span.start.saturating_sub(margin), span.end.saturating_add(margin))
}

/// Of the commonest kind, the one nearest to the typical time.
fn typical(found: &Loop, is_shown: impl Fn(&Step) -> bool) -> Option<&Step> {
    let all = found.steps.iter().filter(|step| step.phase == Phase::Typical && is_shown(step));
    all.min_by_key(|step| (step.kind, step.duration().abs_diff(found.kinds[step.kind].typical)))
}

/// After start-up, the longest first, and each on the process where it took longest.
fn slowest(steps: &Steps, is_shown: impl Fn(ProcessId, &Step) -> bool) -> Vec<(ProcessId, &Step)> {
    let mut slowest = Vec::<(ProcessId, &Step)>::new();
    while slowest.len() < SLOWEST_STEPS {
        let all = steps.iter().flat_map(|(id, found)| found.steps.iter().map(move |step| (id, step)));
        let is_new = |step: &Step| slowest.iter().all(|own| own.1.number != step.number);
        let left = all.filter(|&(id, step)| step.phase.is_timed() && is_new(step) && is_shown(id, step));
        let Some(next) = left.min_by_key(|own| -own.1.duration()) else { break };
        slowest.push(next);
    }
    slowest
}
