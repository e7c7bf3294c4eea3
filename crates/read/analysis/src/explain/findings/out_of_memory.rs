//! An allocation that failed: who asked, who held the memory, and why there was none.

use gpu_prof_core::{Ending, MemoryPool, Nanos, Run, Span};
use gpu_prof_strings::text::{self, counted};
use gpu_prof_trace::{Loop, Step};

use super::{Candidate, Lines, NAME_COLUMNS, also_on, memory_growth, size, time};
use crate::explain::inventory::Inventory;
use crate::explain::{Finding, FindingKind, Instance, InstanceKind, MemoryCause, MemoryFacts, sources};
use crate::memory::{DeviceMemory, Failure, Moment};

/// A program that is on its way out still makes a few, to print or to save.
const MOST_LAST_ALLOCATIONS: u64 = 64;
/// The GPU goes on for up to this long with steps that the host had launched before.
const LONGEST_QUEUE: Nanos = 5_000_000_000;
/// Less than one part in so many is not why the memory ran out.
const LEAST_PART: u64 = 10;

/// The bytes at the moment of the failure.
struct State {
    request: u64,
    allocated: u64,
    /// Reserved by PyTorch, and in no tensor.
    unused: u64,
    direct: u64,
    driver: u64,
    others: u64,
    size: Option<u64>,
}

impl State {
    fn of(run: &Run, memory: &DeviceMemory, failure: &Failure) -> State {
        let of = |pool| memory.pool(pool).at(Moment::Failure);
        let (allocated, reserved) = (of(MemoryPool::Blocks), of(MemoryPool::Reserved));
        State {
            request: failure.request.bytes,
            allocated,
            unused: reserved.saturating_sub(allocated),
            direct: of(MemoryPool::Device).saturating_add(of(MemoryPool::Pinned)),
            driver: of(MemoryPool::Driver),
            others: of(MemoryPool::OtherProcesses),
            size: memory.size(run),
        }
    }

    /// It takes the driver's own share to know it.
    fn free(&self) -> Option<u64> {
        let taken = [self.allocated, self.unused, self.direct, self.driver, self.others];
        self.size.filter(|_| self.driver > 0).map(|size| taken.into_iter().fold(size, u64::saturating_sub))
    }

    fn cause(&self, pytorch_refused: bool, is_growing: bool) -> MemoryCause {
        let (size, free) = (self.size.unwrap_or(u64::MAX), self.free().unwrap_or(0));
        let is_limited = pytorch_refused || free.saturating_sub(self.request) > size / LEAST_PART;
        let lacking = self.request.saturating_sub(if is_limited { 0 } else { free });
        let is_enough = |bytes: u64, of: u64| bytes > 0 && bytes >= lacking.max(of / LEAST_PART);
        match () {
            _ if self.request > size => MemoryCause::Request,
            _ if is_enough(self.unused, self.allocated.saturating_add(self.unused)) => MemoryCause::Fragmentation,
            _ if is_limited => MemoryCause::Limit,
            _ if is_enough(self.others, size) && !is_growing => MemoryCause::OtherProcess,
            _ => MemoryCause::Live,
        }
    }

    fn in_words(&self, run: &Run, memory: &DeviceMemory) -> String {
        let direct = memory.pools.iter().filter(|own| matches!(own.pool, MemoryPool::Device | MemoryPool::Pinned));
        let chief = direct.max_by_key(|own| own.levels.at(Moment::Failure));
        let by =
            chief.filter(|own| own.levels.at(Moment::Failure) > self.direct / 2).map(|own| run.names.get(own.library));
        let by = by.filter(|own| !own.is_empty()).map(|own| format!(" (chiefly by {})", text::fit(own, NAME_COLUMNS)));
        let how = match memory.device {
            None => "pinned",
            Some(_) if self.allocated > 0 => "allocated outside PyTorch",
            Some(_) => "allocated",
        };
        let parts = [
            (self.allocated, "in live tensors".to_owned()),
            (self.unused, "reserved by PyTorch but unused".to_owned()),
            (self.direct, format!("{how}{}", by.unwrap_or_default())),
            (self.driver, "in the driver's context and code".to_owned()),
            (self.others, "held by other processes".to_owned()),
            (self.free().unwrap_or(0), "free".to_owned()),
        ];
        let mut parts = Vec::from_iter(
            parts.iter().filter(|own| own.0 > 0).map(|(bytes, what)| format!("{} {what}", size(*bytes))),
        );
        let Some(last) = parts.pop() else { return "Nothing was allocated then.".to_owned() };
        let all = if parts.is_empty() { last } else { format!("{} and {last}", parts.join(", ")) };
        self.size.map_or_else(
            || format!("There were {all}."),
            |own| format!("Of the GPU's {}, there were {all}.", size(own)),
        )
    }
}

fn was_caught(inventory: &Inventory<'_>, memory: &DeviceMemory, failure: &Failure) -> bool {
    let is_later = |step: &Step| step.range_end.unwrap_or(step.span.start - LONGEST_QUEUE) > failure.request.time;
    let starts_later = |found: &Loop| found.steps.iter().rev().nth(1).is_some_and(is_later);
    inventory.run.processes[memory.process.0].ending == Ending::Exited { status: 0 }
        || failure.later_allocations > MOST_LAST_ALLOCATIONS
        || inventory.steps.of(memory.process).is_some_and(starts_later)
}

/// Of the first process that died of it, or else of the first that got past it.
pub fn of(inventory: &Inventory<'_>, all: &[DeviceMemory]) -> Option<Finding> {
    let failed = Vec::from_iter(
        all.iter().filter_map(|own| own.failure.map(|failure| (was_caught(inventory, own, &failure), own, failure))),
    );
    let &(was_caught, memory, failure) = failed.iter().min_by_key(|own| (own.0, own.2.request.time))?;
    let (run, request) = (inventory.run, failure.request);
    let (process, state) = (&run.processes[memory.process.0], State::of(run, memory, &failure));
    // Another profiler's trace does not have the driver's refusals.
    let pytorch_refused = !failure.driver_refused && process.imported_from.is_none();
    let is_growing = memory_growth::is_found(inventory, memory);
    let cause = state.cause(pytorch_refused, is_growing);

    let line = run.names.stack(request.stack).user_frame().map(|own| text::fit(&own.short_place(), NAME_COLUMNS));
    let asked = match line {
        Some(line) => format!("{line} asked for {}", size(request.bytes)),
        None => format!("a request for {} failed", size(request.bytes)),
    };
    let why = match cause {
        MemoryCause::Live if memory.device.is_none() => "and no more could be pinned".to_owned(),
        MemoryCause::Live if state.allocated > state.direct => {
            format!("and live tensors held {}", size(state.allocated))
        }
        MemoryCause::Live => format!("and live allocations held {}", size(state.direct)),
        MemoryCause::Request => "which is more than the GPU has".to_owned(),
        MemoryCause::Fragmentation => format!("and {} was lost to fragmentation", size(state.unused)),
        MemoryCause::OtherProcess => format!("and another process held {}", size(state.others)),
        MemoryCause::Limit => "and met a limit, though the GPU had room".to_owned(),
    };
    let whose =
        process.rank.filter(|_| run.processes.len() > 1).map(|rank| format!(" on rank {rank}")).unwrap_or_default();
    let title =
        format!("Out of memory{whose}{}: {asked}, {why}", if was_caught { ", which the program got past" } else { "" });

    let step = inventory.steps.of(memory.process).and_then(|found| match found.step_at(request.time - 1) {
        Some(step) => Some(format!(", in step {}", step.number)),
        None => (request.time >= found.span().end).then(|| format!(", after step {}", found.count() - 1)),
    });
    let mut evidence = format!("That was at {}{}. ", time(request.time), step.unwrap_or_default());
    evidence += &state.in_words(run, memory);
    evidence.extend(
        (failure.count > 1).then(|| format!(" It is the last of {}.", counted(failure.count, "failed request"))),
    );
    let others = failed.iter().filter(|own| own.0 == was_caught).count() - 1;
    evidence.extend(also_on(others));

    let part = |bytes: u64| bytes.min(1 << 48) as Nanos;
    let held = memory.holdings.iter().map(|own| (own.holder.stack, part(own.levels.at(Moment::Failure))));
    let lines = Lines::Stacks(held.chain([(request.stack, part(request.bytes))]).collect(), 0);
    let remedy = match cause {
        MemoryCause::Live | MemoryCause::Limit if is_growing => {
            "Stop the growth from step to step, which has a finding of its own.".to_owned()
        }
        _ => remedy(cause, &state, pytorch_refused, was_caught),
    };
    let moment = Span::new(request.time, request.time);
    let instance = Some(Instance::new(InstanceKind::Moment, moment, memory.process, memory.device));
    let candidate =
        Candidate { lines, instance, ..Candidate::new(FindingKind::OutOfMemory, 0, title, evidence, remedy) };
    let mut finding = candidate.finding(&run.names, &memory.title(run), 0);
    finding.evidence.extend((!finding.sources.is_empty()).then_some(" These lines held the memory or asked for it."));
    let (request_bytes, request) = (request.bytes, sources::of(&run.names, vec![(request.stack, 1)], 0).pop());
    Some(Finding { memory: Some(MemoryFacts::Failure { cause, request_bytes, request, was_caught }), ..finding })
}

fn remedy(cause: MemoryCause, state: &State, pytorch_refused: bool, was_caught: bool) -> String {
    let remedy = match cause {
        MemoryCause::Live if state.allocated > state.direct => {
            "Use a smaller batch with gradient accumulation, checkpoint the activations, or use a 16-bit type. Run evaluation \
             under torch.no_grad(), and keep loss.item() in place of the loss."
        }
        MemoryCause::Live => "Free what these lines no longer need, or work in smaller pieces.",
        MemoryCause::Request => {
            "Check the sizes at that line, since a wrong broadcast does this. Otherwise work in smaller pieces."
        }
        MemoryCause::Fragmentation => {
            "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or keep the sizes of tensors the same from step to step."
        }
        MemoryCause::OtherProcess => "nvidia-smi lists the processes. End the other one, or give each its own GPU.",
        MemoryCause::Limit if pytorch_refused => {
            "Raise torch.cuda.set_per_process_memory_fraction(), or use less memory."
        }
        MemoryCause::Limit => "Look for a limit of MPS, or of the scheduler or container that shares the GPU out.",
    };
    let lead = "Nothing is wrong if the program tries sizes on purpose, as cuDNN's benchmark does. ";
    format!("{}{remedy}", if was_caught { lead } else { "" })
}
