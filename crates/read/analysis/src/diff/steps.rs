//! The time of a step, its idle time and its slow steps, on both sides.

use std::collections::BTreeMap;

use gpu_prof_core::Nanos;
use gpu_prof_trace::{FoundBy, Selection, Step, Steps};

use super::change::{Change, ChangeKind, Verdict};
use super::noise::{self, Drift, Sample};

type Measure = fn(&Step) -> Nanos;

/// What is compared of each step.
const MEASURES: [(ChangeKind, &str, Measure); 2] =
    [(ChangeKind::Step, "time", Step::duration), (ChangeKind::Idle, "GPU idle", idle)];

fn idle(step: &Step) -> Nanos {
    (step.span.duration() - step.gpu_time).max(0) / step.count as Nanos
}

/// The steps of one kind in one run, after start-up.
#[derive(Default)]
struct OfKind {
    /// Those that pass the filters, and all.
    chosen: Vec<Step>,
    all: Vec<Step>,
    processes: usize,
}

pub struct RunSteps {
    kinds: BTreeMap<String, OfKind>,
    pub found_by: FoundBy,
}

impl RunSteps {
    /// `None` if it has no step after start-up.
    pub fn of(steps: &Steps, selection: &Selection) -> Option<RunSteps> {
        let mut kinds = BTreeMap::<String, OfKind>::new();
        for (process, found) in steps.iter() {
            for (index, kind) in found.kinds.iter().enumerate() {
                let timed = || found.steps.iter().filter(|step| step.kind == index && step.phase.is_timed());
                if timed().next().is_some() {
                    let own = kinds.entry(kind.name.clone()).or_default();
                    own.chosen.extend(timed().filter(|step| selection.has_step(process, step)));
                    own.all.extend(timed());
                    own.processes += 1;
                }
            }
        }
        let found_by = steps.iter().next()?.1.found_by.clone();
        (!kinds.is_empty()).then_some(RunSteps { kinds, found_by })
    }

    /// Those that pass the filters, in all processes.
    pub fn count(&self) -> u64 {
        self.kinds.values().flat_map(|own| &own.chosen).map(|step| step.count).sum()
    }

    /// Whatever the filters: that of the steps, and that of their GPU work.
    pub fn times(&self) -> [f64; 2] {
        let all = self.kinds.values().flat_map(|own| &own.all);
        all.fold([0.0; 2], |[whole, busy], step| [whole + step.span.duration() as f64, busy + step.gpu_time as f64])
    }

    fn has_one_kind(&self) -> bool {
        self.kinds.len() == 1
    }
}

pub fn compare(sides: [&[RunSteps]; 2], drift: Drift) -> Vec<Change> {
    // A change of the kernels can change what the only kind is called.
    let has_one_kind = sides.iter().copied().flatten().all(RunSteps::has_one_kind);
    let mut names = Vec::from_iter(&sides[1][0].kinds);
    names.sort_by_key(|(_, own)| std::cmp::Reverse(own.chosen.len()));
    let mut rows = Vec::new();
    for (name, _) in names {
        let of_side = |runs| {
            let own =
                |run: &'_ RunSteps| if has_one_kind { run.kinds.keys().next().cloned() } else { Some(name.clone()) };
            let kinds = <[RunSteps]>::iter(runs).filter_map(|run| run.kinds.get(&own(run)?));
            Vec::from_iter(kinds.filter(|own| !own.chosen.is_empty()))
        };
        let runs = sides.map(of_side);
        if runs.iter().all(|own| !own.is_empty()) {
            rows.extend(of_kind(if name == "step" { name.clone() } else { format!("{name} step") }, &runs, drift));
        }
    }
    rows
}

fn of_kind(name: String, runs: &[Vec<&OfKind>; 2], drift: Drift) -> Vec<Change> {
    let samples = |of: Measure| {
        let of_steps = |steps: &[Step]| Sample::of_values(&Vec::from_iter(steps.iter().map(|step| of(step) as f64)));
        // The ranks of a job keep pace with each other, and a few steps tell less of their spread than all do.
        let sample = |own: &&OfKind| {
            let count = (own.chosen.len() / own.processes).max(1) as u64;
            Some(of_steps(&own.chosen)?.with_spread_of(of_steps(&own.all)?, count))
        };
        runs.each_ref().map(|side| Vec::from_iter(side.iter().filter_map(sample)))
    };
    let mean = |side: &[Sample]| side.iter().map(|own| own.typical).sum::<f64>() / side.len() as f64;
    let [times, idle_times] = MEASURES.map(|(.., of)| samples(of));
    let step = mean(&times[0]);
    let idle_share =
        [0, 1].map(|side| mean(&idle_times[side]) / mean(&times[side]).max(1.0)).into_iter().fold(0.0, f64::max);
    let counts =
        runs.each_ref().map(|side| side.iter().flat_map(|own| &own.chosen).map(|step| step.count).sum::<u64>());
    let row = |kind, what: &str, [before, after]: [f64; 2], noise: f64| Change {
        kind,
        name: format!("{name}: {what}"),
        counter: None,
        verdict: match noise.is_finite() {
            true => noise::verdict(after - before, noise, [Verdict::Slower, Verdict::Faster]),
            false => Verdict::Unsure,
        },
        impact_ns: Some((after - before) * counts[1] as f64),
        change: noise::share(after - before, step),
        noise: noise::share(noise, step).filter(|own| own.is_finite()),
        base: Some(before),
        new: Some(after),
        unit: "ns".to_owned(),
        base_count: counts[0],
        new_count: counts[1],
    };
    let compared = |((kind, what, _), [base, new]): (&(ChangeKind, &str, _), [Vec<Sample>; 2])| {
        let typical = [mean(&base), mean(&new)];
        row(
            *kind,
            what,
            typical,
            noise::of_steps([&base, &new], step, drift.of_steps(idle_share, typical[1] > typical[0])),
        )
    };
    let mut rows = Vec::from_iter(MEASURES.iter().zip([times, idle_times]).map(compared));

    // The typical time leaves a few pauses out. They come by chance, so only several of them tell a change.
    let pauses = |side: usize, power| {
        let steps = runs[side].iter().flat_map(|own| own.chosen.iter().map(|step| (step, own.processes as f64)));
        let pauses = steps.filter(|(step, _)| step.phase == gpu_prof_trace::Phase::Pause);
        pauses
            .map(|(step, ranks)| (step.excess as f64 / counts[side] as f64).powi(power) * ranks.powi(power - 1))
            .sum::<f64>()
    };
    let excess = [0, 1].map(|side| pauses(side, 1));
    let noise = noise::of_pauses(pauses(0, 2) + pauses(1, 2), excess[0], step);
    rows.extend((excess != [0.0; 2]).then(|| row(ChangeKind::Step, "pauses", excess, noise)));
    rows
}
