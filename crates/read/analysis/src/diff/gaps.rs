//! Where in a step the GPU's idle time has changed.

use std::collections::BTreeMap;

use gpu_prof_core::NameForm;
use gpu_prof_trace::Trace;

use super::change::{Change, ChangeKind, Verdict};
use super::noise;
use crate::explain::Details;
use crate::naming::Naming;

const MOST_ROWS: usize = 5;
/// Of the change in idle time.
const LEAST_SHARE: f64 = 0.1;

/// The idle time of a step on both sides, by the work that ends it.
#[derive(Default)]
pub struct Gaps(BTreeMap<String, [f64; 2]>);

impl Gaps {
    pub fn add(&mut self, side: usize, (trace, details): (&Trace, &Details), steps: f64) {
        let naming = Naming { run: trace.run(), form: NameForm::Demangled };
        for (&name, &idle) in &details.idle_before {
            self.0.entry(format!("before {}", naming.short(name, 120))).or_default()[side] += idle as f64 / steps;
        }
    }
}

/// Those that have most of `change`, which is in nanoseconds for a step.
pub fn compare(Gaps(gaps): Gaps, steps: [u64; 2], change: f64) -> Vec<Change> {
    let mut gaps =
        Vec::from_iter(gaps.into_iter().filter(|(_, [before, after])| (after - before) / change >= LEAST_SHARE));
    gaps.sort_by_key(|(_, [before, after])| -(after - before).abs() as i64);
    let row = |(name, [before, after]): (String, [f64; 2])| Change {
        kind: ChangeKind::Gap,
        name,
        counter: None,
        verdict: if after > before { Verdict::Slower } else { Verdict::Faster },
        impact_ns: Some((after - before) * steps[1] as f64),
        change: noise::share(after - before, before),
        noise: None,
        base: Some(before),
        new: Some(after),
        unit: "ns".to_owned(),
        base_count: steps[0],
        new_count: steps[1],
    };
    gaps.into_iter().take(MOST_ROWS).map(row).collect()
}
