//! What changed between two runs, and whether that is more than noise. `docs/diff.md` has the rules.

mod change;
mod compare;
mod functions;
mod gaps;
mod memory;
mod noise;
mod profile;
mod side;
mod stalls;
mod steps;
mod surroundings;
mod table;

use std::io;

pub use change::{Change, ChangeKind, Verdict};
use gpu_prof_core::Health;
use gpu_prof_trace::{FoundBy, Trace};
use noise::{Drift, Sample};
use profile::{Key, Profile};
use side::Side;
use steps::RunSteps;

use crate::analysis::{Analysis, Extras};
use crate::stack_times::has_stacks;

/// A slower row that accounts for less of the GPU's time than this fails nothing.
const LEAST_SHARE_TO_FAIL: f64 = 0.001;
/// Steps that were found from what repeats are of different loops if their launches disagree with their count by more.
const MOST_DISAGREEMENT: f64 = 1.75;

#[derive(Debug)]
pub struct Diff {
    /// How many times as long as the base the new side is.
    pub scale: f64,
    /// The range whose instances tell that. Without one, the steps or else the kernels' launches do.
    pub per: Option<String>,
    pub has_steps: bool,
    /// What the base's GPU work would take at the new side's length.
    pub base_gpu_ns: f64,
    /// The same whatever the filters, and the same for the base's loop. Small changes are small beside these.
    whole_gpu_ns: f64,
    whole_loop_ns: f64,
    /// Both sides do the same things, so what is launched more often is a change. Two stretches of time need not.
    has_like_counts: bool,
    /// Steps, then gaps, then times with the largest impact first, then counters, functions, memory and stalls.
    pub rows: Vec<Change>,
    pub notes: Vec<String>,
    /// Of each run of each side.
    pub health: [Vec<Health>; 2],
}

impl Diff {
    /// Each side has one run or more. `per` names the range that is a step, and the inner error says why it cannot be that
    /// one. `asked` is the change that matters, as a share.
    pub fn between(sides: [&[Trace]; 2], per: Option<&str>, asked: Option<f64>) -> io::Result<Result<Diff, String>> {
        let [base, new] = side::read(sides, per)?;
        let (filter, mut notes) = (sides[0][0].selection().filter(), Vec::new());
        let counts = [&base, &new].map(|own| own.steps.iter().map(RunSteps::count).sum::<u64>());
        let by_steps = Some(counts[1] as f64 / counts[0] as f64).filter(|_| !counts.contains(&0));
        let by_launches = ratio_of_launches(&base.profile, &new.profile);
        let are_named = base.steps.iter().chain(&new.steps).all(|own| matches!(own.found_by, FoundBy::Range(..)));
        let agrees = |&scale: &f64| are_named || (scale / by_launches).max(by_launches / scale) < MOST_DISAGREEMENT;
        let is_whole = filter.kernels.is_none() && filter.devices.is_empty();
        if is_whole && by_steps.is_some_and(|own| !agrees(&own)) {
            notes.push("The steps of the two sides are not alike, and were not compared. --per names the range that is a step.".to_owned());
        }
        let by_steps = by_steps.filter(|own| agrees(own) && (are_named || per.is_none()));
        let (range, scale) = match (by_steps, per) {
            (Some(scale), _) => (base.steps.first().and_then(|own| own.found_by.range()).map(str::to_owned), scale),
            (None, Some(range)) => match ratio_of_instances(&base.profile, &new.profile, range) {
                Ok(scale) => (Some(range.to_owned()), scale),
                Err(why) => return Ok(Err(why)),
            },
            (None, None) => chief_loop(&base.profile, &new.profile).unwrap_or((None, by_launches)),
        };

        // What is done once keeps its count, and what belongs to the loop scales. Anything between is as expected.
        let fixed = sides[1].len() as f64 / sides[0].len() as f64;
        let has_like_counts =
            filter.from.or(filter.to).is_none() && (base.lacks_startup || base.steps.is_empty() || !filter.is_set());
        let expected = if has_like_counts { [fixed.min(scale), fixed.max(scale)] } else { [0.0, f32::MAX.into()] };
        let drift = drift(&base.profile, &new.profile);
        let all = compare_all(&base.profile, &new.profile, expected, drift);

        let on_gpu = all.iter().filter(|own| own.time.kind.is_gpu_work());
        let base_gpu_ns = on_gpu.fold(0.0, |sum, own| sum + own.base_total);
        let judged = all.iter().filter(|own| own.time.kind == ChangeKind::Range && own.time.change.is_some());
        let longest_range = judged.map(|own| own.base_total).fold(0.0, f64::max);
        let [loop_ns, loop_gpu_ns] = [0, 1].map(|at| scale * base.steps.iter().map(|own| own.times()[at]).sum::<f64>());
        let unfiltered = if base.lacks_startup { loop_gpu_ns } else { scale * base.profile.all_gpu_ns };

        let mut rows =
            by_steps.filter(|_| is_whole).map_or(Vec::new(), |_| steps::compare([&base.steps, &new.steps], drift));
        let idle = rows.iter().filter(|own| own.kind == ChangeKind::Idle && own.verdict.is_change());
        let idle = idle.filter_map(|own| own.impact_ns).sum::<f64>() / counts[1].max(1) as f64;
        let (has_gaps, by_step) = (idle != 0.0 && per.is_none(), !rows.is_empty() && per.is_none());
        let has_functions = has_like_counts && sides.iter().copied().flatten().all(|own| has_stacks(&own.run().names));
        let (mut gaps, mut functions) = (gaps::Gaps::default(), functions::Functions::default());
        for (side, runs) in sides.into_iter().enumerate().filter(|_| has_gaps || has_functions) {
            for trace in runs {
                let analysis = Analysis::of(trace, &[], Extras { explanation: true, ..Extras::default() })?;
                let (run, length) =
                    ((trace, analysis.details()), if by_step { counts[side] as f64 } else { [1.0 / scale, 1.0][side] });
                gaps.add(side, run, length);
                functions.add(side, run, length, by_step);
            }
        }
        rows.extend(if has_gaps { gaps::compare(gaps, counts, idle) } else { Vec::new() });
        let (times, counters): (Vec<_>, Vec<_>) = all.into_iter().map(|own| (own.time, own.counters)).unzip();
        rows.extend(times.into_iter().chain(counters.into_iter().flatten()));
        let cannot_tell = |own: &&mut Change| {
            own.verdict == Verdict::Same && asked.zip(own.noise).is_some_and(|(asked, noise)| noise > asked)
        };
        rows.iter_mut().filter(cannot_tell).for_each(|own| own.verdict = Verdict::Unsure);
        if has_functions {
            rows.extend(functions.compare(&rows, if by_step { counts } else { [1, 1] }));
        }

        rows.extend(memory::compare(sides)?);
        rows.extend(stalls::compare(sides)?);

        let devices = [&base, &new].map(|own| own.profile.devices.join(", "));
        let differ = devices[0] != devices[1] && !devices.contains(&String::new());
        notes.extend(differ.then(|| format!("The runs had different GPUs: {}.", devices.join(", and then "))));
        Ok(Ok(Diff {
            scale,
            per: range,
            has_steps: by_steps.is_some(),
            base_gpu_ns,
            whole_gpu_ns: if filter.is_set() { base_gpu_ns.max(unfiltered) } else { base_gpu_ns },
            whole_loop_ns: longest_range.max(loop_ns),
            has_like_counts,
            rows,
            notes,
            health: [base, new].map(|own: Side| own.health),
        }))
    }

    /// The rows that are really slower, by more than that share of their own time.
    pub fn slower_by(&self, share: f64) -> impl Iterator<Item = &Change> {
        // A host that runs ahead of its GPU can lose time for nothing, so a range must cost that share of the whole.
        let least = move |kind| match kind {
            ChangeKind::Range => share * self.whole_gpu_ns.max(self.whole_loop_ns),
            ChangeKind::Step => LEAST_SHARE_TO_FAIL * self.whole_loop_ns,
            // Short copies differ widely between runs.
            ChangeKind::Copy => 10.0 * LEAST_SHARE_TO_FAIL * self.whole_gpu_ns,
            _ => LEAST_SHARE_TO_FAIL * self.whole_gpu_ns,
        };
        let slower = self.rows.iter().filter(move |own| own.verdict == Verdict::Slower && own.change > Some(share));
        slower.filter(move |own| own.impact_ns >= Some(least(own.kind)))
    }

    /// The row on memory, if the peak is really higher by more than that share.
    pub fn more_memory_by(&self, share: f64) -> Option<&Change> {
        self.rows
            .iter()
            .find(|own| own.kind == ChangeKind::Memory && own.verdict == Verdict::Higher && own.change > Some(share))
    }

    /// What the rows of those kinds add to the GPU's time, as a share of it. That takes in the ones that appeared and
    /// went, and leaves noise out.
    pub fn gpu_change(&self, counts: impl Fn(ChangeKind) -> bool) -> Option<f64> {
        let changed = self.rows.iter().filter(|own| own.verdict.is_change() && counts(own.kind));
        let changed = changed.filter(|own| self.has_like_counts || own.change.is_some());
        let impact = changed.filter_map(|own| own.impact_ns).fold(0.0, |sum, own| sum + own);
        (self.base_gpu_ns > 0.0).then(|| impact / self.base_gpu_ns)
    }

    /// The same, if that is more than `share` of all the GPU's time, whatever the filters choose of it.
    pub fn gpu_slower_by(&self, share: f64, counts: impl Fn(ChangeKind) -> bool) -> Option<f64> {
        self.gpu_change(counts).filter(|change| change * self.base_gpu_ns > share * self.whole_gpu_ns)
    }
}

/// The changes first, and of those the largest.
fn compare_all(base: &Profile, new: &Profile, expected: compare::Expected, drift: Drift) -> Vec<compare::Compared> {
    let mut keys = Vec::from_iter(base.timings.keys().chain(new.timings.keys()));
    // Where only one run has them, none has appeared or gone.
    let is_operator = |key: &Key| matches!(key, Key::Operator(_));
    let both_have_operators = [base, new].iter().all(|own| own.timings.keys().any(is_operator));
    keys.retain(|key| both_have_operators || !is_operator(key));
    keys.sort();
    keys.dedup();
    let compared = |key| compare::of(key, base.timings.get(key), new.timings.get(key), expected, drift);
    let mut all = Vec::from_iter(keys.into_iter().map(compared));
    let weight = |own: &Change| (own.verdict.is_change(), own.impact_ns.unwrap_or(0.0).abs() as u128);
    all.sort_by_key(|own| std::cmp::Reverse(weight(&own.time)));
    all
}

fn drift(base: &Profile, new: &Profile) -> Drift {
    let both = base
        .launches
        .iter()
        .filter_map(|(name, before)| Some([before.statistics()?, new.launches.get(name)?.statistics()?]));
    let commonest = both.max_by_key(|[before, after]| before.count.min(after.count));
    let host_speed = commonest.and_then(|[before, after]| {
        noise::share(after.median.to_f64() - before.median.to_f64(), before.median.to_f64())
    });
    let mut shares = [0.0; 4];
    for own in base.gpu_work() {
        shares[own.clock as usize] +=
            Sample::of_durations(&own.pooled()).map_or(0.0, |each| each.typical * each.count as f64);
    }
    let whole = shares.iter().sum::<f64>().max(1.0);
    Drift { host_speed: host_speed.unwrap_or(0.0), shares: shares.map(|own| own / whole) }
}

fn ratio_of_instances(base: &Profile, new: &Profile, range: &str) -> Result<f64, String> {
    let count = |profile: &Profile, which: &str| {
        let ranges = || {
            profile.timings.iter().filter_map(|(key, own)| match key {
                Key::Range(name) => Some((&**name, own.count)),
                _ => None,
            })
        };
        let is_named = |(key, _): &(&str, u64)| {
            let in_domain =
                |(domain, name): (&str, &str)| gpu_prof_core::names_range(range, domain.as_bytes(), name.as_bytes());
            key.split_once(':').is_some_and(in_domain)
        };
        let exact = ranges().find(|&(key, _)| key == range).map(|(_, count)| count);
        let count = exact.or_else(|| ranges().filter(is_named).map(|(_, count)| count).reduce(u64::saturating_add));
        count.map(|count| count as f64).ok_or_else(|| {
            let hint = gpu_prof_trace::hint_for_range(range, &Vec::from_iter(ranges().map(|(key, _)| key)));
            format!("the {which} run has no range \"{range}\". {hint}")
        })
    };
    let before = count(base, "base")?;
    Ok(count(new, "new")? / before)
}

/// Of the ranges that both runs repeat, the one that the base spent longest in.
fn chief_loop(base: &Profile, new: &Profile) -> Option<(Option<String>, f64)> {
    let repeated = base.timings.iter().filter_map(|(key, before)| {
        let (Key::Range(name), after) = (key, new.timings.get(key)?) else { return None };
        let time = before.pooled().statistics().filter(|_| before.count.min(after.count) > 1)?.total;
        Some((time, name, after.count as f64 / before.count as f64))
    });
    repeated.max_by_key(|&(time, ..)| time).map(|(_, name, scale)| (Some(name.clone()), scale))
}

/// The median ratio of the kernels that both have, each counting as often as it is launched.
fn ratio_of_launches(base: &Profile, new: &Profile) -> f64 {
    let both = base.timings.iter().filter(|(key, _)| !matches!(key, Key::Operator(_)));
    let both = both.filter_map(|(key, before)| Some((before.count, new.timings.get(key)?.count)));
    let both = both.filter(|&(before, after)| before.min(after) > 0);
    let mut ratios = Vec::from_iter(both.map(|(before, after)| (after as f64 / before as f64, before.min(after))));
    ratios.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (half, mut passed) = (ratios.iter().map(|&(_, weight)| weight).sum::<u64>() / 2, 0);
    ratios.into_iter().find(|&(_, weight)| (passed += weight, passed > half).1).map_or(1.0, |(ratio, _)| ratio)
}
