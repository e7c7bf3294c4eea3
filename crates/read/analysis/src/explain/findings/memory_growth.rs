//! Memory that rises from step to step.

use gpu_prof_core::{MemoryPool, Nanos, Span};
use gpu_prof_strings::text::grouped;
use gpu_prof_strings::units;

use super::{Candidate, Lines, also_on, size};
use crate::explain::inventory::Inventory;
use crate::explain::{Finding, FindingKind, Instance, InstanceKind, MemoryFacts};
use crate::memory::{DeviceMemory, Growth, Holding, Moment};

/// What fills the GPU within so many steps matters more than speed does.
const SOON: f64 = 100_000.0;
/// A cache of keys and values grows by design. That is told only if the GPU would not last so many times as long as the run.
const LEAST_RESERVE: f64 = 10.0;

struct Leak<'a> {
    memory: &'a DeviceMemory,
    growth: &'a Growth,
    /// Each with the bytes that it gains in a step.
    holdings: Vec<(&'a Holding, f64)>,
    bytes_per_step: f64,
    steps_left: Option<f64>,
}

fn leak<'a>(inventory: &Inventory<'_>, memory: &'a DeviceMemory) -> Option<Leak<'a>> {
    let (run, growth) = (inventory.run, memory.growth.as_ref()?);
    let mut holdings = Vec::from_iter(memory.holdings.iter().filter_map(|own| Some((own, own.bytes_per_step?))));
    let taken = [MemoryPool::Driver, MemoryPool::OtherProcesses].map(|pool| memory.pool(pool).at(Moment::End));
    let room =
        memory.size(run).map(|size| taken.into_iter().fold(size.saturating_sub(growth.late_peak), u64::saturating_sub));
    let rate = |holdings: &[(&Holding, f64)]| holdings.iter().map(|own| own.1).sum::<f64>();
    let steps_left = room.map(|room| room as f64 / rate(&holdings));
    // A loop that generates keeps its tokens and its cache on purpose. One that trains has no cause to keep anything.
    let trains = memory.holdings.iter().any(|own| run.names.stack(own.holder.stack).is_backward());
    let runs_out_in = |steps: f64| steps_left.is_some_and(|left| left <= steps);
    holdings.retain(|(own, _)| {
        let limit = if own.gains_blocks { SOON } else { LEAST_RESERVE * (growth.last_step + 1) as f64 };
        trains || own.gains_blocks && own.holder.pool != MemoryPool::Blocks || runs_out_in(limit)
    });
    (!holdings.is_empty()).then(|| Leak { memory, growth, bytes_per_step: rate(&holdings), holdings, steps_left })
}

pub fn is_found(inventory: &Inventory<'_>, memory: &DeviceMemory) -> bool {
    leak(inventory, memory).is_some()
}

/// Of the device where it is fastest, with whether it is urgent.
pub fn of(inventory: &Inventory<'_>, all: &[DeviceMemory]) -> Option<(bool, Finding)> {
    let leaks = Vec::from_iter(all.iter().filter_map(|own| leak(inventory, own)));
    let &Leak { memory, growth, ref holdings, bytes_per_step, steps_left } =
        leaks.iter().max_by(|one, other| one.bytes_per_step.total_cmp(&other.bytes_per_step))?;
    let runs_out_at_step = steps_left.map(|left| growth.last_step.saturating_add(1).saturating_add(left as u64));
    let is_urgent = steps_left.is_some_and(|left| left <= SOON);

    let what = if memory.device.is_some() { "Memory" } else { "Pinned memory" };
    let mut title = format!("{what} grows by {} a step", units::bytes(bytes_per_step));
    let has_run_out = memory.failure.is_some();
    title.extend(
        runs_out_at_step
            .filter(|_| is_urgent && !has_run_out)
            .map(|step| format!(", and will run out at about step {}", grouped(step))),
    );
    let kept = holdings.iter().map(|own| own.0.levels.at(Moment::End)).fold(0, u64::saturating_add);
    let mut evidence =
        format!("It rose steadily in steps {} to {}", grouped(growth.first_step), grouped(growth.last_step));
    evidence += &if kept > 0 { format!(", and {} of it was live at the end.", size(kept)) } else { ".".to_owned() };
    evidence.extend(
        runs_out_at_step
            .filter(|_| !is_urgent)
            .map(|step| format!(" At that rate the GPU is full only at step {}.", grouped(step))),
    );
    let others = leaks.len() - 1;
    evidence.extend(also_on(others));

    let remedy = match holdings.iter().any(|own| own.0.holder.pool == MemoryPool::Blocks) {
        true => {
            "Find what keeps the tensors that these lines make, such as a list or a running sum. Keep loss.item() in place of \
            a loss, which holds on to its graph, evaluate under torch.no_grad(), and move other results to the CPU."
        }
        false if holdings.iter().all(|own| own.0.holder.stack.0 == 0) => {
            "Free in each step what it allocates. `gpu-prof run --trace native-stacks` gives the lines of C, C++ and Rust."
        }
        false => "Free in each step what these lines allocate, or allocate once before the loop.",
    };
    let parts = holdings.iter().map(|(own, rate)| (own.holder.stack, rate.ceil().min(1e14) as Nanos));
    let candidate = Candidate::new(FindingKind::MemoryGrowth, 0, title, evidence, remedy.to_owned());
    let steps = inventory.steps.of(memory.process).into_iter().flat_map(|found| &found.steps);
    let rising = steps.filter(|step| (growth.first_step..=growth.last_step).contains(&step.number));
    let span = rising.map(|step| step.span).reduce(Span::union);
    let instance = span.map(|span| Instance::new(InstanceKind::Interval, span, memory.process, memory.device));
    let finding = Candidate { lines: Lines::Stacks(parts.collect(), 0), instance, ..candidate }.finding(
        &inventory.run.names,
        &memory.title(inventory.run),
        0,
    );
    Some((is_urgent, Finding { memory: Some(MemoryFacts::Growth { bytes_per_step, runs_out_at_step }), ..finding }))
}
