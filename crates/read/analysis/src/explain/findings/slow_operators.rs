//! Operators that take far longer than their shapes need.

use gpu_prof_core::{NameId, Nanos};
use gpu_prof_strings::{text, units};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Candidate, Lines, NAME_COLUMNS, percent, time};
use crate::arithmetic::{DataType, Estimate};
use crate::explain::device::Accounts;
use crate::explain::inventory::Inventory;
use crate::explain::{Finding, FindingKind, Instance, InstanceKind};
use crate::operators::{OperatorTimes, Sum};

/// Of the nearer roof. Libraries reach the second for most shapes that are large enough.
const FAR_BELOW: f64 = 0.25;
const REACHABLE: f64 = 0.6;
/// A shorter call is bound by the start of its kernel, and not by a roof.
const SHORTEST_CALL: Nanos = 20_000;

/// The calls of an operator with the same shapes.
struct Slow<'a> {
    shapes: NameId,
    sum: &'a Sum,
    estimate: Estimate,
    /// These are of the typical steps.
    time: Nanos,
    share: f64,
    saving: Nanos,
}

/// One for each operator. Its times are the mean over the devices.
pub fn below_their_roofs<'a>(
    inventory: &Inventory<'_>,
    accounts: impl Iterator<Item = &'a Accounts>,
    operators: &OperatorTimes,
    estimates: &FxHashMap<(NameId, NameId), Estimate>,
) -> Vec<Finding> {
    let (names, devices) = (&inventory.run.names, inventory.gpus.len().max(1) as Nanos);
    let [typical, whole] = accounts.fold([0; 2], |[typical, whole], own| {
        [typical + own.steady.time / devices, whole + (own.steady.time + own.slow.time) / devices]
    });
    let slow = |(&(name, shapes), &estimate): (_, &Estimate)| {
        let sum = &operators.sums[&(name, shapes)];
        let time = sum.steady.values().copied().fold(0, Nanos::saturating_add);
        let least = estimate.compute_seconds?.max(estimate.memory_seconds?) * 1e9 * sum.steady_calls as f64;
        let (share, saving) = (least / time as f64, (time - (least / REACHABLE) as Nanos) / devices);
        let is_long = sum.steady_calls > 0 && time / sum.steady_calls as Nanos >= SHORTEST_CALL;
        (is_long && share < FAR_BELOW).then_some((name, Slow { shapes, sum, estimate, time, share, saving }))
    };
    let device = inventory.gpus.iter().exactly_one().map_or("", |gpu| &gpu.name);
    let finding = |(name, all): (NameId, Vec<Slow<'_>>)| {
        let worst = all.iter().max_by_key(|own| (own.saving, names.get(own.shapes)))?;
        let saving = all.iter().map(|own| own.saving).fold(0, Nanos::saturating_add);
        let title = format!("Far below the GPU's limit: {}", text::fit(names.get(name), NAME_COLUMNS));
        let others = (all.len() > 1)
            .then(|| format!(" It is as slow for {}.", text::counted(all.len() as u64 - 1, "other shape")));
        let evidence = evidence(worst, names.get(worst.shapes)) + &others.unwrap_or_default();
        let lines = Lines::Stacks(all.iter().flat_map(|own| own.sum.steady.clone()).collect(), 0);
        let own = Candidate::new(FindingKind::SlowOperator, saving, title, evidence, remedy(worst.estimate).to_owned());
        let (longest, on) = worst.sum.longest;
        let instance = longest.found.map(|(span, process)| Instance::new(InstanceKind::Work, span, process, Some(on)));
        let own = Some(Candidate { lines, instance, subject: Some(names.get(name).to_owned()), ..own })
            .filter(|own| own.matters_in(typical))?;
        Some(Finding { operator: Some(names.get(name).to_owned()), ..own.finding(names, device, whole) })
    };
    estimates.iter().filter_map(slow).into_group_map().into_iter().filter_map(finding).collect()
}

fn evidence(&Slow { sum, estimate, time: nanos, share, .. }: &Slow<'_>, shapes: &str) -> String {
    let (each, shapes) = (nanos / sum.steady_calls as Nanos, text::fit(&shapes.replace(", []", ""), 80));
    let (rate, roof) = match estimate.compute_seconds > estimate.memory_seconds {
        true => (
            units::flop(estimate.flop * 1e9 / each as f64),
            format!("the peak in {}", estimate.of_type.map_or("", DataType::label)),
        ),
        false => {
            (units::bytes(estimate.bytes.unwrap_or(0.0) * 1e9 / each as f64), "the bandwidth of memory".to_owned())
        }
    };
    format!("With the shapes {shapes}, a call takes {}. That is {rate}/s, or {} of {roof}.", time(each), percent(share))
}

fn remedy(estimate: Estimate) -> &'static str {
    match estimate.of_type {
        _ if estimate.is_elementwise => {
            "Its tensors may be transposed or strided. Keep them contiguous, or let torch.compile fuse it with its neighbours."
        }
        Some(DataType::Fp32 | DataType::Fp64) => {
            "Use autocast or TF32, so that it runs on tensor cores, and give it larger inputs."
        }
        _ if estimate.is_attention => {
            "Give it a larger batch, and heads of 64 or 128. A mask or dropout can rule out the fastest kernels: use is_causal \
             where it does, and compare the backends with torch.nn.attention.sdpa_kernel."
        }
        _ => {
            "Pad each dimension to a multiple of 8, or better 64, and join small calls into one. For convolutions, try channels_last \
             and cudnn.benchmark."
        }
    }
}
