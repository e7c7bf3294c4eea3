//! What held the memory of each device: at its peak, at the end, and when it ran out. `docs/memory.md` has the rules.

mod gauge;
mod growth;
mod history;
mod replay;
mod usage;

use std::io;

pub use gauge::{Levels, Moment};
use gpu_prof_core::{Kinds, Names, ProcessId, Stack};
use gpu_prof_trace::{Steps, Trace};
pub use history::{MemoryHistory, holding_lines};
pub use usage::*;

const MOST_HISTORIES: usize = 64;

impl DeviceMemory {
    /// Those that pass the filters, with the largest peak first and hosts last. Growth is looked for only in `steps`.
    /// The first few have a history of about that many `moments`, if any.
    pub fn of(trace: &Trace, steps: &Steps, moments: Option<usize>) -> io::Result<Vec<DeviceMemory>> {
        let has_some = |&process: &ProcessId| trace.count_in(process, Kinds::ALLOCATIONS) > 0;
        let (processes, mut all) =
            (Vec::from_iter(trace.processes().into_iter().filter(has_some).map(|own| [own])), Vec::new());
        let replay =
            |trace: &Trace, &[process]: &[ProcessId; 1]| replay::of(trace, process, steps.of(process), moments);
        let rank = |all: &mut Vec<DeviceMemory>| {
            all.sort_by_key(|own| (own.device.is_none(), std::cmp::Reverse(own.peak())));
            all.iter_mut().skip(MOST_HISTORIES).for_each(|own| own.history = MemoryHistory::default());
            all.len()
        };
        let mut ranked = 0;
        trace.each_group("Going through the allocations", &processes, replay, |_, own| {
            all.extend(own);
            if moments.is_some() && all.len() > ranked + MOST_HISTORIES {
                ranked = rank(&mut all);
            }
            Ok(())
        })?;
        rank(&mut all);
        Ok(all)
    }
}

/// The bytes that each stack held at its device's peak, in an order that depends only on their texts.
pub fn live_at_peak(trace: &Trace) -> io::Result<Vec<(Stack<'_>, u64)>> {
    Ok(at_peak(&trace.run().names, &DeviceMemory::of(trace, &Steps::default(), None)?))
}

pub fn at_peak<'a>(names: &'a Names, all: &[DeviceMemory]) -> Vec<(Stack<'a>, u64)> {
    let mut sums = std::collections::BTreeMap::<&str, u64>::new();
    for own in all.iter().filter(|own| own.device.is_some()).flat_map(|own| &own.holdings) {
        let sum = sums.entry(names.get(own.holder.stack)).or_default();
        *sum = sum.saturating_add(own.levels.at(Moment::Peak));
    }
    sums.into_iter().filter(|own| own.1 > 0).map(|(text, bytes)| (Stack(text), bytes)).collect()
}
