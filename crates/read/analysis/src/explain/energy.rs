//! What the GPUs used: in all, and in each step.

use std::collections::BTreeMap;

use gpu_prof_core::{Nanos, ProcessId};
use gpu_prof_trace::{Phase, Step};
use rustc_hash::FxHashMap;

use super::device::Accounts;
use super::explanation::{Energy, StepTime};
use super::inventory::Inventory;

/// For each step of each process, the joules of all the GPUs that it gives work to.
pub fn of_steps(inventory: &Inventory<'_>) -> FxHashMap<ProcessId, Vec<Option<f64>>> {
    let mut all = FxHashMap::<_, Vec<Option<f64>>>::default();
    if inventory.gpus.iter().all(|gpu| gpu.state.watts.pieces().is_empty()) {
        return all;
    }
    for gpu in &inventory.gpus {
        for (process, found) in gpu.users.keys().filter_map(|&own| Some((own, inventory.steps.of(own)?))) {
            let sums = all.entry(process).or_insert_with(|| vec![Some(0.0); found.steps.len()]);
            for (sum, step) in sums.iter_mut().zip(&found.steps) {
                *sum = sum.zip(gpu.state.joules(step.span)).map(|(sum, own)| sum + own);
            }
        }
    }
    all
}

#[derive(Default)]
struct Used {
    joules: f64,
    time: Nanos,
    /// In the first run that has steps.
    per_step: Option<f64>,
}

/// Each GPU counts once, however many processes or runs share it. `steps` has the commonest kind first.
pub fn of<'a>(
    inventory: &Inventory<'_>,
    accounts: impl Iterator<Item = &'a Accounts>,
    steps: &[StepTime],
) -> Option<Energy> {
    let mut by_gpu = BTreeMap::<usize, Used>::new();
    for (gpu, accounts) in inventory.gpus.iter().zip(accounts) {
        let (time @ 1.., sum) = gpu.state.watts.integral(accounts.scope.span) else { continue };
        let per_step = inventory.loop_of(gpu).zip(steps.first()).and_then(|((process, found), commonest)| {
            let is_typical = |step: &&Step| {
                step.phase == Phase::Typical
                    && found.kinds[step.kind].name == commonest.kind
                    && inventory.selection.has_step(process, step)
            };
            let known =
                found.steps.iter().filter(is_typical).filter_map(|own| Some((gpu.state.joules(own.span)?, own.count)));
            known.reduce(|all, own| (all.0 + own.0, all.1 + own.1)).map(|(joules, count)| joules / count as f64)
        });
        let own = by_gpu.entry(gpu.number).or_default();
        *own = Used { joules: own.joules + sum / 1e9, time: own.time + time, per_step: own.per_step.or(per_step) };
    }
    (!by_gpu.is_empty()).then(|| Energy {
        joules: by_gpu.values().map(|own| own.joules).sum(),
        watts: by_gpu.values().map(|own| own.joules * 1e9 / own.time as f64).sum(),
        joules_per_step: by_gpu.values().map(|own| own.per_step).sum(),
        devices: by_gpu.len() as u64,
    })
}
