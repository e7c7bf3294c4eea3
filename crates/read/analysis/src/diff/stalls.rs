//! The time of one launch of a kernel, split by why its warps stall. Shares alone would hide that all of it has shrunk.

use std::collections::BTreeMap;
use std::io;

use gpu_prof_core::NameForm;
use gpu_prof_trace::Trace;

use super::change::{Change, ChangeKind, Verdict};
use super::noise::{share, verdict};
use crate::stalls::Stalls;

const LEAST_SAMPLES: u64 = 200;
/// Of a launch. A reason with less on both sides has no row.
const LEAST_SHARE: f64 = 0.02;
/// Of a launch. The warps of one sample wait for the same things, so counts vary by more than chance alone would have it.
const LEAST_NOISE: f64 = 0.03;

#[derive(Default)]
struct Kernel {
    gpu_ns: f64,
    launches: u64,
    samples: u64,
    reasons: BTreeMap<String, u64>,
}

impl Kernel {
    fn launch_ns(&self) -> f64 {
        self.gpu_ns / self.launches as f64
    }

    /// Its nanoseconds of a launch, three standard errors of those, and its samples.
    fn part(&self, reason: &str) -> (f64, f64, u64) {
        let samples = self.reasons.get(reason).copied().unwrap_or(0);
        let share = samples as f64 / self.samples as f64;
        (
            share * self.launch_ns(),
            3.0 * (share * (1.0 - share) / self.samples as f64).sqrt() * self.launch_ns(),
            samples,
        )
    }
}

fn read(runs: &[Trace]) -> io::Result<BTreeMap<String, Kernel>> {
    let mut kernels = BTreeMap::<String, Kernel>::new();
    for trace in runs {
        let names = &trace.run().names;
        for own in Stalls::of(trace)?.kernels {
            let sum = kernels.entry(names.kernel(own.name, NameForm::Demangled).into_owned()).or_default();
            (sum.gpu_ns, sum.launches) = (sum.gpu_ns + own.gpu_ns as f64, sum.launches + own.launches);
            sum.samples = sum.samples.saturating_add(own.samples);
            for (reason, samples) in own.reasons() {
                let sum = sum.reasons.entry(names.get(reason).to_owned()).or_default();
                *sum = sum.saturating_add(samples);
            }
        }
    }
    kernels.retain(|_, own| own.samples >= LEAST_SAMPLES && own.launches > 0);
    Ok(kernels)
}

/// For the kernels that both sides have sampled. The changes come first, and of those the largest in all.
pub fn compare([base, new]: [&[Trace]; 2]) -> io::Result<Vec<Change>> {
    let (base, new, mut rows) = (read(base)?, read(new)?, Vec::new());
    for (name, before, after) in base.iter().filter_map(|(name, own)| Some((name, own, new.get(name)?))) {
        let launch_ns = before.launch_ns().max(after.launch_ns());
        for reason in before.reasons.keys().chain(after.reasons.keys().filter(|own| !before.reasons.contains_key(*own)))
        {
            let [(was, error, base_count), (is, new_error, new_count)] = [before, after].map(|own| own.part(reason));
            if was < LEAST_SHARE * before.launch_ns() && is < LEAST_SHARE * after.launch_ns() {
                continue;
            }
            let noise = error.hypot(new_error) + LEAST_NOISE * launch_ns;
            let change = Change {
                kind: ChangeKind::Stall,
                name: name.clone(),
                counter: Some(reason.clone()),
                verdict: verdict(is - was, noise, [Verdict::Higher, Verdict::Lower]),
                impact_ns: None,
                change: share(is - was, before.launch_ns()),
                noise: share(noise, before.launch_ns()),
                base: Some(was),
                new: Some(is),
                unit: "ns".to_owned(),
                base_count,
                new_count,
            };
            let weight = if change.verdict.is_change() { (is - was).abs() } else { is };
            rows.push((weight * after.launches as f64, change));
        }
    }
    rows.sort_by(|a, b| b.1.verdict.is_change().cmp(&a.1.verdict.is_change()).then(b.0.total_cmp(&a.0)));
    Ok(rows.into_iter().map(|own| own.1).collect())
}
