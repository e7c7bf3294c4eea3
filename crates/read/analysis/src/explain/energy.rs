//! What the GPUs used: in all, and in each step.

use gpu_prof_core::ProcessId;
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

/// Each GPU counts once, however many processes share it. `steps` has the commonest kind first.
pub fn of<'a>(
    inventory: &Inventory<'_>,
    accounts: impl Iterator<Item = &'a Accounts>,
    steps: &[StepTime],
) -> Option<Energy> {
    let mut energy = Energy { joules: 0.0, watts: 0.0, joules_per_step: Some(0.0), devices: 0 };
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
        energy.joules_per_step = energy.joules_per_step.zip(per_step).map(|(all, own)| all + own);
        energy.joules += sum / 1e9;
        energy.watts += sum / time as f64;
        energy.devices += 1;
    }
    (energy.devices > 0).then_some(energy)
}
