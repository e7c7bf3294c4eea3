//! Where each device's time went, and what to do about it. `docs/explain.md` has the rules and their reasons.

mod alone;
mod architectures;
mod by_stack;
mod census;
mod comm_calls;
mod device;
mod energy;
mod explanation;
mod fault;
mod findings;
mod host;
mod idle;
mod instances;
mod inventory;
mod ledger;
mod occupancy;
mod operators;
mod outer_call;
mod roofline;
mod samples;
mod scope;
mod sources;
mod spent;
mod split;
mod stages;
mod startup;
mod step_times;
mod subject;
mod sweep;
mod tally;
mod throttling;
mod utilization;
mod waits;

use std::collections::BTreeMap;
use std::io;

pub use census::Census;
use device::Accounts;
pub use explanation::*;
use gpu_prof_core::{Health, Kinds, MemoryPool, Nanos, Problem, ProcessId, Run};
use gpu_prof_trace::Trace;
use inventory::{Gpu, Group, Inventory};
use rustc_hash::FxHashMap;
use stages::Stage;

use crate::memory::{DeviceMemory, Moment};
use crate::naming::Name;
use crate::operators::OperatorTimes;
use crate::stack_times::StagedTimes;
use crate::stalls::Stalls;

/// Those that it is made from.
pub const KINDS: Kinds = Kinds::GPU_WORK
    .and(Kinds::CALLS)
    .and(Kinds::RANGES)
    .and(Kinds::MEASUREMENTS)
    .and(Kinds::STACK_SAMPLES)
    .and(Kinds::COMM_CALLS);

/// What reports and comparisons take from going through the devices' time.
#[derive(Default)]
pub struct Details {
    /// By the number of a slow step.
    pub slow_because: FxHashMap<(ProcessId, u64), &'static str>,
    /// In the typical and the slow steps, by the work that ended it.
    pub idle_before: FxHashMap<Name, Nanos>,
    pub stacks: StagedTimes,
    /// By the index of a step.
    pub joules: FxHashMap<ProcessId, Vec<Option<f64>>>,
}

impl Details {
    fn add(&mut self, inventory: &Inventory<'_>, gpu: &Gpu, accounts: &Accounts) {
        if let Some((process, found)) = inventory.loop_of(gpu) {
            let because = |&(index, ref excess): &(usize, _)| {
                ((process, found.steps[index].number), stages::chief(excess).0.label())
            };
            self.slow_because.extend(accounts.slow_steps.iter().map(because));
        }
        for (&tag, own) in accounts.steady.uses.iter().chain(&accounts.slow.uses) {
            *self.idle_before.entry(inventory.subject(tag).name()).or_default() += own.idle_before;
        }
        for stage in [Stage::Startup, Stage::Steady, Stage::Slow, Stage::After] {
            let (own, sums) = (
                &accounts.by_stack[stage as usize],
                match stage {
                    Stage::Steady => &mut self.stacks.steady,
                    Stage::Slow => &mut self.stacks.slow_steps,
                    Stage::Startup | Stage::After => &mut self.stacks.rest,
                },
            );
            own.work
                .iter()
                .for_each(|(&(stack, tag), &times)| sums.add(stack, Some(inventory.subject(tag).name()), times));
            own.host.entries().iter().for_each(|&(stack, times)| sums.add(stack, None, times));
        }
    }
}

pub fn of(
    trace: &Trace,
    census: Census<'_>,
    (operators, memory, stalls): (&OperatorTimes, &[DeviceMemory], &Stalls),
    health: &Health,
    needs_stacks: bool,
) -> io::Result<(Explanation, Details)> {
    let steps = trace.steps()?;
    let (inventory, mut accounts) = (&Inventory::new(trace, census, &steps, needs_stacks)?, BTreeMap::new());
    let sweep = |trace: &Trace, group: &Group| sweep::accounts(trace, inventory, group);
    trace.each_group("Going through each device's time", &inventory.groups(), sweep, |group, own| {
        accounts.extend(group.gpus.iter().copied().zip(own));
        Ok(())
    })?;

    let findings::OfJob { late: mut found, stuck, mismatch, unmatched } = findings::of_job(inventory)?;
    let (mut explanation, mut details, mut lacks_a_roof) = (Explanation::default(), Details::default(), false);
    for (gpu, accounts) in inventory.gpus.iter().zip(accounts.values()) {
        let rooflines = roofline::of(inventory, gpu, &accounts.steady);
        found.extend(findings::of_device(inventory, gpu, accounts, &rooflines, memory));
        details.add(inventory, gpu, accounts);
        lacks_a_roof |= rooflines.iter().any(|placed| placed.lacks_a_roof);
        explanation.devices.extend(split::of(inventory, gpu, accounts));
        explanation.rooflines.extend(rooflines.into_iter().map(|placed| placed.roofline));
    }
    let arithmetic = operators.arithmetic(trace.run());
    let estimates = operators.estimates(&arithmetic);
    found.extend(findings::below_their_roofs(inventory, accounts.values(), operators, &estimates));
    explanation.flop_utilization = utilization::of(inventory, operators, &arithmetic, &estimates);
    explanation.steps = step_times::of(&steps, trace.selection());
    explanation.whole_run = step_times::of_whole_run(trace);
    explanation.energy = energy::of(inventory, accounts.values(), &explanation.steps);
    details.joules = energy::of_steps(inventory);
    explanation.findings = findings::in_order(inventory, health, memory, [mismatch, stuck], findings::ranked(found))?;
    findings::add_stalls(&mut explanation.findings, stalls, trace.run());
    let devices = Vec::from_iter(inventory.gpus.iter().zip(accounts.values()));
    explanation.findings.iter_mut().for_each(|own| instances::complete(inventory, &devices, own));
    explanation.memory =
        memory.iter().filter(|own| own.device.is_some()).map(|own| peak_of(trace.run(), own)).collect();
    explanation.notes = notes(inventory, &explanation, unmatched, lacks_a_roof);
    explanation.name_operators(trace.run(), operators);
    Ok((explanation, details))
}

fn peak_of(run: &Run, memory: &DeviceMemory) -> PeakMemory {
    let reserved_bytes = Some(memory.pool(MemoryPool::Reserved).at(Moment::Peak)).filter(|&bytes| bytes > 0);
    PeakMemory { device: memory.title(run), bytes: memory.peak(), reserved_bytes, size_bytes: memory.size(run) }
}

/// What could not be looked for, lest a lack of findings be taken for a lack of faults.
fn notes(
    inventory: &Inventory<'_>,
    explanation: &Explanation,
    unmatched: Option<Problem>,
    lacks_a_roof: bool,
) -> Vec<String> {
    let working = || inventory.gpus.iter().filter(|gpu| gpu.used.selected.is_some());
    let has_kernels = inventory.subjects.iter().any(|subject| subject.kernel().is_some());
    let has_grids = inventory.subjects.iter().filter_map(|subject| subject.kernel()).any(|kernel| kernel.grid[0] > 0);
    let notes = [
        (inventory.gpus.is_empty(), "There is no GPU work to explain."),
        (
            working().next().is_some() && inventory.steps.iter().next().is_none(),
            "No steps were found: nothing repeats as a loop does, and no range is named like a step.",
        ),
        (
            working().any(|gpu| !gpu.has_calls),
            "The trace has no API calls, so it does not tell what the host did while the GPU was idle.",
        ),
        (
            has_kernels && (!has_grids || working().any(|gpu| gpu.device.multiprocessors == 0)),
            "The trace lacks the kernels' grids or the device's size, so grids and occupancy were not checked.",
        ),
        (
            explanation.rooflines.is_empty() && inventory.gpus.iter().any(|gpu| !gpu.measurements.is_empty()),
            "These counters do not place a kernel on the roofline. `--counters roofline` does.",
        ),
        (
            lacks_a_roof,
            "The peak of this chip's plain arithmetic is not known, so a kernel may be nearer to a roof than is shown. \
             Add sm_throughput, or on AMD valu_busy, to --counters.",
        ),
    ];
    let unmatched = unmatched.map(|problem| problem.to_string());
    notes.into_iter().filter(|&(applies, _)| applies).map(|(_, note)| note.to_owned()).chain(unmatched).collect()
}
