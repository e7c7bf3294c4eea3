//! The lines on which one rank spends more time than another. Ranks may share a GPU, so this goes by process.

use std::io;

use gpu_prof_core::{Kinds, NameId, Nanos, ProcessId, Span};
use gpu_prof_strings::symbol;
use gpu_prof_trace::{Item, Launch, Phase, Query};
use rustc_hash::FxHashMap;

use crate::explain::inventory::Inventory;
use crate::explain::samples::blamed_stack;
use crate::explain::sources::Parts;

/// Within `span`, and without start-up.
pub fn excess(inventory: &Inventory<'_>, late: ProcessId, other: Option<ProcessId>, span: Span) -> io::Result<Parts> {
    let mut parts = Parts::new();
    for (process, sign) in [(Some(late), 1), (other, -1)] {
        if let Some(process) = process.filter(|_| inventory.counts_stacks) {
            parts.extend(times(inventory, process, span)?.into_iter().map(|(stack, time)| (stack, sign * time)));
        }
    }
    Ok(parts)
}

/// The host's time between its calls, and the GPU's but for communication, which is where the others wait.
fn times(inventory: &Inventory<'_>, process: ProcessId, span: Span) -> io::Result<FxHashMap<NameId, Nanos>> {
    let (mut times, mut waits_for_peers) = (FxHashMap::default(), FxHashMap::default());
    let mut add = |stack, own: Span| {
        let is_timed =
            |found: &gpu_prof_trace::Loop| found.step_at(own.start).is_some_and(|step| step.phase != Phase::Startup);
        if span.contains(own) && inventory.steps.of(process).is_none_or(is_timed) {
            *times.entry(stack).or_default() += own.duration();
        }
    };
    let query = Query { intervals: Kinds::STACK_SAMPLES, launch: Some(Launch::Innermost), ..Query::NOTHING };
    inventory.trace.sweep(&[process], query, &mut |item| {
        match item {
            Item::Sample(_, own) => add(blamed_stack(own), own.span),
            Item::Call(call, work) if call.is_launch() => {
                let mut is_communication = |name| {
                    *waits_for_peers
                        .entry(name)
                        .or_insert_with(|| symbol::is_communication(inventory.run.names.get(name)))
                };
                work.iter()
                    .filter(|own| !own.kernel().is_some_and(&mut is_communication))
                    .for_each(|own| add(call.stack, own.span));
            }
            _ => {}
        }
        Ok(())
    })?;
    Ok(times)
}
