//! Puts the findings on how a run ended and on its memory around those on its time.

use std::io;

use gpu_prof_core::Health;

use super::{crash, hang, memory_growth, out_of_memory};
use crate::explain::inventory::Inventory;
use crate::explain::{Finding, FindingKind};
use crate::memory::DeviceMemory;

pub fn in_order(
    inventory: &Inventory<'_>,
    health: &Health,
    memory: &[DeviceMemory],
    [mismatch, stuck_ranks]: [Option<Finding>; 2],
    on_time: Vec<Finding>,
) -> io::Result<Vec<Finding>> {
    let (mut failure, mut growth) = (out_of_memory::of(inventory, memory), memory_growth::of(inventory, memory));
    let (fatal, urgent) = (failure.take_if(|own| own.is_fatal()), growth.take_if(|own| own.0));
    // A crash tells only that the cause is not known.
    let ending = crash::bad_ending(inventory, health)?.filter(|own| fatal.is_none() || own.kind != FindingKind::Crash);
    let mut hang = stuck_ranks.or_else(|| hang::of(inventory));
    // What ends a job that hangs is its user, or a watchdog.
    let ending = hang
        .take_if(|own| own.is_fatal() && ending.as_ref().is_none_or(|own| own.kind != FindingKind::GpuFault))
        .or(ending);
    let first = [fatal, mismatch, ending, urgent.map(|own| own.1)].into_iter().flatten();
    Ok(first.chain(on_time).chain(hang).chain(failure).chain(growth.map(|own| own.1)).collect())
}
