//! The model FLOP utilization: how long the arithmetic of the typical steps would take at the GPU's peaks, over their time.

use gpu_prof_core::NameId;
use gpu_prof_trace::Phase;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::explanation::FlopUtilization;
use super::inventory::Inventory;
use crate::arithmetic::{Arithmetic, Estimate};
use crate::naming::Name;
use crate::operators::OperatorTimes;

const MOST_UNCOUNTED: f64 = 0.05;

pub fn of(
    inventory: &Inventory<'_>,
    operators: &OperatorTimes,
    arithmetic: &Arithmetic<'_>,
    estimates: &FxHashMap<(NameId, NameId), Estimate>,
) -> Option<FlopUtilization> {
    let selection = inventory.selection;
    // A part of a step's work says nothing of the whole step's time.
    if selection.chooses_kernels() || selection.filter().range.is_some() {
        return None;
    }
    let counted = estimates.iter().filter(|own| !own.1.is_elementwise).sorted_by_key(|own| own.0);
    let steady = counted.map(|(key, own)| (own, operators.sums[key].steady_calls)).filter(|own| own.1 > 0);
    let all = steady.map(|(own, calls)| own.times(calls)).reduce(Estimate::and)?;

    let (mut steps, mut nanos) = (0, 0i128);
    for &(process, _) in &operators.devices {
        let own = inventory.steps.of(process).into_iter().flat_map(|own| &own.steps);
        for step in own.filter(|step| step.phase == Phase::Typical && selection.has_step(process, step)) {
            (steps, nanos) = (steps + step.count, nanos + i128::from(step.span.duration()));
        }
    }
    let (mut is_main, mut times) = (FxHashMap::default(), [0, 0]);
    for (key, (name, own)) in operators.sums.iter().flat_map(|(key, sum)| sum.work.iter().map(move |own| (key, own))) {
        if let &Name::Kernel(kernel, _) = name
            && *is_main.entry(kernel).or_insert_with(|| arithmetic.is_main(kernel))
        {
            times[usize::from(estimates.contains_key(key))] += own.0;
        }
    }
    let seconds = Some(nanos as f64 / 1e9).filter(|&own| own > 0.0)?;
    Some(FlopUtilization {
        flop_per_step: all.flop / steps as f64,
        flop_per_second: all.flop / seconds,
        share: all.compute_seconds.map(|own| own / seconds),
        is_complete: times[0] as f64 <= MOST_UNCOUNTED * (times[0] + times[1]) as f64,
    })
}
