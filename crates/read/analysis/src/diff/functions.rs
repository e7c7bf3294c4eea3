//! Which of the user's functions a change lies in. Lines move with every edit, and functions do not.

use std::collections::BTreeMap;

use gpu_prof_core::Frame;
use gpu_prof_trace::Trace;

use super::change::{Change, ChangeKind, Verdict};
use super::noise;
use crate::explain::Details;

/// Of the time that is compared. A function with less has no row, and a smaller change is none.
const LEAST_SHARE: f64 = 0.005;

/// By the name of a function: its GPU time and its idle time, each for both sides.
#[derive(Default)]
pub struct Functions(BTreeMap<String, [[f64; 2]; 2]>);

impl Functions {
    /// `length` is that of its side: in steps if `by_step`, and otherwise beside the new side's.
    pub fn add(&mut self, side: usize, (trace, details): (&Trace, &Details), length: f64, by_step: bool) {
        let times = if by_step { details.stacks.after_startup() } else { details.stacks.whole() };
        for (line, own) in times.by_line(&trace.run().names) {
            // Two checkouts have the same files in different folders.
            let Some(name) = line.map(|own| format!("{} ({})", own.function, Frame { line: 0, ..own }.short_place()))
            else {
                continue;
            };
            let [gpu, idle] = self.0.entry(name).or_default();
            gpu[side] += own.gpu as f64 / length;
            idle[side] += if by_step { own.idle as f64 / length } else { 0.0 };
        }
    }

    /// They have no samples of their own, so their noise is that of `others`: the rows of the steps and of the GPU's work.
    pub fn compare(self, others: &[Change], counts: [u64; 2]) -> Vec<Change> {
        let work = others.iter().filter(|own| own.kind.is_gpu_work());
        let weighed = work.filter_map(|own| Some((own.noise?, own.base? * own.base_count as f64)));
        let (noisy, all) = weighed.fold((0.0, 0.0), |sum, (noise, time)| (sum.0 + noise * time, sum.1 + time));
        let steps = Vec::from_iter(others.iter().filter(|own| own.kind == ChangeKind::Step));
        let step = steps.iter().filter_map(|own| own.base).fold(0.0, f64::max);
        let step_noise = steps.iter().map(|own| own.noise.unwrap_or(f64::INFINITY) * step).fold(0.0, f64::max);
        let least = LEAST_SHARE * self.0.values().flatten().map(|[before, after]| before.max(*after)).sum::<f64>();

        let row = |name: String, [before, after]: [f64; 2], noise: f64| Change {
            kind: ChangeKind::Function,
            name,
            counter: None,
            verdict: match noise.is_finite() {
                true => noise::verdict(after - before, noise.max(least), [Verdict::Slower, Verdict::Faster]),
                false => Verdict::Unsure,
            },
            impact_ns: Some((after - before) * counts[1] as f64),
            change: noise::share(after - before, before),
            noise: noise::share(noise.max(least), before).filter(|own| own.is_finite()),
            base: Some(before),
            new: Some(after),
            unit: "ns".to_owned(),
            base_count: counts[0],
            new_count: counts[1],
        };
        let mut rows = Vec::new();
        for (name, [gpu, idle]) in self.0 {
            let gpu_noise = if all > 0.0 { gpu[0] * noisy / all } else { f64::INFINITY };
            rows.extend([
                row(format!("{name}: GPU time"), gpu, gpu_noise),
                row(format!("{name}: GPU idle"), idle, step_noise),
            ]);
        }
        rows.retain(|own| own.base > Some(least) || own.new > Some(least));
        rows.sort_by_key(|own| (!own.verdict.is_change(), -own.impact_ns.unwrap_or(0.0).abs() as i64));
        rows
    }
}
