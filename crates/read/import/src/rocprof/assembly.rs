//! Turns the extracts into processes, on one time axis, with each event once.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::mem::take;
use std::path::Path;

use gpu_prof_core::{
    ApiLayer, Batch, CopyKind, Counter, Device, Fields, GpuWork, Kernel, Kinds, Measurement, Memcpy, MemoryKind,
    Memset, MetricValue, NO_CORRELATION, NameId, Nanos, Problem, ProblemKind, ProcessId, Queue, Range, Span,
    TraceSource,
};
use gpu_prof_recording::Packed;
use gpu_prof_strings::text::counted;
use gpu_prof_trace::visit;
use rustc_hash::{FxHashMap, FxHashSet};

use super::arguments::Request;
use super::listing::{Extract, Gathered, Topic};
use super::operation::{Operation, Timing, What};
use super::place::Place;
use super::process_matching::{self};
use super::reconciling;
use super::shape::Shape;
use crate::ImportError;
use crate::builder::Builder;

const FORMAT: &str = "rocprof's files";

type Requests = FxHashMap<u64, Request>;

pub fn assemble(Gathered { staged, mut extracts, machines, bytes, .. }: Gathered) -> Result<Packed, ImportError> {
    let (staged, groups) = (staged.finish(0)?, process_matching::processes(&extracts));
    let mut builder = Builder::new(Path::new(FORMAT));
    (builder.run.names, builder.run.problems) = (staged.run().names.clone(), staged.run().problems.clone());
    let mut requests = Vec::new();
    for group in &groups {
        describe(&mut builder, group.iter().map(|&at| &extracts[at]).collect(), &machines);
        // The best source goes last, and so stays.
        requests.push(group.iter().rev().flat_map(|&at| take(&mut extracts[at].requests)).collect::<Requests>());
    }
    add_host_events(&mut builder, &staged, &extracts, &groups, &requests)
        .map_err(ImportError::unreadable(Path::new(FORMAT)))?;

    let mut untimed = Vec::new();
    for (index, (group, requests)) in groups.iter().zip(requests).enumerate() {
        let (process, mut operations) = (ProcessId(index), Vec::new());
        for &at in group {
            reconciling::merge(&mut operations, take(&mut extracts[at].operations), &builder.run.names);
        }
        complete(&mut operations, &requests);
        reconciling::drop_inner_copies(&mut operations);
        untimed.push(add_work(&mut builder, process, operations));
        add_open_ranges(&mut builder, process, group.iter().map(|&at| &extracts[at]).collect());
    }

    let opened = groups.iter().flatten().flat_map(|&at| &extracts[at].open_ranges).map(|range| range.span.start);
    let origin = opened.filter(|&start| start > 0).chain(builder.span().map(|span| span.start)).min().unwrap_or(1);
    for (index, dispatches) in untimed.into_iter().enumerate() {
        add_untimed(&mut builder, ProcessId(index), dispatches, origin);
    }
    // The clock counts from when the machine started, which no file tells.
    builder.begin_at(origin, -origin);
    builder.finish(bytes)
}

fn describe(builder: &mut Builder, extracts: Vec<&Extract>, machines: &[(Place, Vec<Device>)]) {
    let pid = extracts
        .iter()
        .find_map(|extract| extract.pid)
        .or_else(|| extracts.iter().find_map(|extract| extract.place.pid()));
    let process = builder.add_process(pid.unwrap_or(0), FORMAT);
    let (process, best) = (builder.process(process), extracts[0].description.clone());
    (process.parent_pid, process.command, process.threads) = (best.parent_pid, best.command, best.threads);
    (process.rank, process.environment, process.devices) = (best.rank, best.environment, best.devices);
    process.losses.unmatched_ends = extracts.iter().map(|extract| extract.pairing.unmatched_ends).max().unwrap_or(0);
    if process.devices.is_empty() {
        let beside =
            || machines.iter().filter(|(place, _)| extracts.iter().any(|extract| extract.place.folder == place.folder));
        let own = beside().find(|(place, _)| extracts.iter().any(|extract| extract.place == *place));
        process.devices = own.or_else(|| beside().next()).map(|(_, gpus)| gpus.clone()).unwrap_or_default();
        if extracts.iter().any(|extract| extract.counts_only_gpus) {
            process.devices.iter_mut().zip(0..).for_each(|(gpu, id)| gpu.id = id);
        }
    }
}

/// Of a call or a marker that several extracts of a process have, that of the best extract is added.
fn add_host_events(
    builder: &mut Builder,
    staged: &Packed,
    extracts: &[Extract],
    groups: &[Vec<usize>],
    requests: &[Requests],
) -> std::io::Result<()> {
    // For each extract: its process, and its rank there if another extract may have the same events.
    let mut standings = vec![None; extracts.len()];
    for (process, group) in groups.iter().enumerate() {
        for (rank, &at) in group.iter().enumerate() {
            let listing = |topic: Topic| group.iter().filter(move |&&at| extracts[at].firsts[topic as usize].is_some());
            let is_shared = |topic| listing(topic).count() > 1 && listing(topic).any(|&other| other == at);
            let has_duplicate = [Topic::RuntimeCalls, Topic::DriverCalls, Topic::Markers].into_iter().any(is_shared);
            standings[at] = Some((process, has_duplicate.then_some(rank)));
        }
    }
    let (hasher, mut best) = (RandomState::new(), FxHashMap::<u64, usize>::default());
    if standings.iter().flatten().any(|(_, rank)| rank.is_some()) {
        visit(
            staged,
            Fields::all(Kinds::ALL),
            |_| true,
            |extract, batch| {
                if let Some((process, Some(rank))) = standings[extract.0] {
                    retain(batch, |identity| {
                        let known = best.entry(hasher.hash_one((process, identity))).or_insert(rank);
                        *known = rank.min(*known);
                        true
                    });
                }
            },
        )?;
    }
    visit(
        staged,
        Fields::all(Kinds::ALL),
        |_| true,
        |extract, batch| {
            let Some((process, rank)) = standings[extract.0] else { return };
            if rank.is_some() {
                retain(batch, |identity| best.get(&hasher.hash_one((process, identity))).copied() == rank);
            }
            // Old releases number the calls of HSA and of HIP each from 1.
            for call in batch.calls.iter_mut().filter(|call| call.layer == ApiLayer::Driver) {
                if requests[process].contains_key(&call.correlation) {
                    call.correlation = NO_CORRELATION;
                }
            }
            batch.ranges.drain(..).for_each(|range| builder.add_range(ProcessId(process), range));
            builder.events(ProcessId(process)).extend(batch);
        },
    )?;
    Ok(())
}

/// `keep` is given what every format tells alike of an event.
fn retain(batch: &mut Batch, mut keep: impl FnMut((Nanos, Option<Nanos>, NameId)) -> bool) {
    batch.calls.retain(|call| keep((call.span.start, Some(call.span.end), call.name)));
    batch.ranges.retain(|range| keep((range.span.start, None, range.name)));
    batch.marks.retain(|mark| keep((mark.time, None, mark.name)));
}

fn add_open_ranges(builder: &mut Builder, process: ProcessId, extracts: Vec<&Extract>) {
    let end = extracts.iter().filter_map(|extract| extract.span).map(|span| span.end).max().unwrap_or(0);
    let mut seen = FxHashMap::default();
    for (rank, extract) in extracts.iter().enumerate() {
        for &range in &extract.open_ranges {
            if *seen.entry(range).or_insert(rank) == rank {
                let span = super::operation::measured(Span::new(range.span.start, end));
                builder.add_range(process, Range { span, ..range });
            }
        }
    }
}

fn complete(operations: &mut [Operation], requests: &Requests) {
    let devices: BTreeSet<_> = operations.iter().filter_map(|operation| operation.device).collect();
    let only_device = devices.first().copied().filter(|_| devices.len() == 1);
    // Streams are numbered as they are first used, after the default one.
    let mut streams = FxHashMap::from_iter([(0, 0)]);
    for operation in operations {
        operation.device = operation.device.or(only_device);
        if let Some(request) = operation.correlation.and_then(|correlation| requests.get(&correlation)) {
            operation.complete(request);
            let next = streams.len() as u32;
            operation.stream = request.stream.map(|handle| *streams.entry(handle).or_insert(next));
        }
    }
}

/// Returns the dispatches that have counters and no times.
fn add_work(builder: &mut Builder, process: ProcessId, mut operations: Vec<Operation>) -> Vec<Operation> {
    describe_counters(builder, process, &mut operations);
    let (mut untimed, mut untold, unnamed) = (Vec::new(), 0, builder.run.names.intern("(unnamed kernel)"));
    for mut operation in operations {
        operation.name.get_or_insert(unnamed);
        if operation.timing >= Timing::Duration {
            untold += u64::from(operation.what == What::Untold);
            push(builder.events(process), &operation);
        }
        if operation.timing >= Timing::Duration && operation.span.is_possible() {
            push_counters(builder.events(process), &operation);
        } else if !operation.counters.is_empty() || operation.timing == Timing::Missing {
            untimed.push(operation);
        }
    }
    if untold > 0 {
        let cause = format!("Left out: {} of which the trace does not tell the kind", counted(untold, "GPU operation"));
        let remedy = "Those of a trace with HIP's calls are barriers";
        builder.process(process).problems.push(Problem::new(ProblemKind::Import, cause, remedy));
    }
    untimed
}

/// A column that never has a number in it is no counter.
fn describe_counters(builder: &mut Builder, process: ProcessId, operations: &mut [Operation]) {
    let mut real = FxHashSet::default();
    for &(counter, value) in operations.iter().flat_map(|operation| &operation.counters) {
        if value.is_some() && real.insert(counter) {
            let name = builder.run.names.get(counter).to_owned();
            builder.process(process).counters.push(Counter { name, ..Counter::default() });
        }
    }
    operations.iter_mut().for_each(|operation| operation.counters.retain(|(counter, _)| real.contains(counter)));
}

/// They are put a nanosecond apart, which keeps them in order and tells them from each other.
fn add_untimed(builder: &mut Builder, process: ProcessId, dispatches: Vec<Operation>, origin: Nanos) {
    if dispatches.is_empty() {
        return;
    }
    let cause = format!(
        "No times are known for {}, so only the reports of counters have them, with their order for a start",
        counted(dispatches.len() as u64, "launch")
    );
    builder.process(process).problems.push(Problem::new(ProblemKind::Import, cause, ""));
    for (dispatch, time) in dispatches.into_iter().zip(origin..) {
        push_counters(builder.events(process), &Operation { span: Span::new(time, time), ..dispatch });
    }
}

fn work(operation: &Operation) -> GpuWork {
    let (device, stream) = (operation.device.unwrap_or(0), operation.stream.or(operation.queue).unwrap_or(0));
    let (queue, correlation) = (Queue { device, stream, ..Queue::default() }, operation.correlation);
    GpuWork { span: operation.span, queue, correlation: correlation.unwrap_or(NO_CORRELATION), graph: 0 }
}

fn push(batch: &mut Batch, operation: &Operation) {
    let (work, bytes) = (work(operation), operation.bytes);
    let Shape { grid, block } = operation.shape.or(operation.flat_shape).unwrap_or_default();
    let devices = [work.queue.device, operation.destination.unwrap_or(work.queue.device)];
    let memory = MemoryKind::Unrecorded;
    let copy = |kind| Memcpy { work, bytes, kind, source: memory, destination: memory, devices, ..Memcpy::default() };
    match operation.what {
        What::Kernel => batch.kernels.push(Kernel {
            work,
            name: operation.name.unwrap_or_default(),
            grid,
            block,
            registers_per_thread: operation.registers,
            static_shared_bytes: operation.shared_bytes,
            dynamic_shared_bytes: operation.dynamic_shared_bytes,
            local_bytes_per_thread: operation.scratch_bytes,
            ..Kernel::default()
        }),
        What::Copy(kind) => batch.copies.push(copy(kind)),
        What::HsaCopy => batch.copies.push(copy(CopyKind::Unknown)),
        What::Memset => batch.memsets.push(Memset { work, bytes, value: operation.value, memory, ..Memset::default() }),
        What::Untold | What::Barrier => {}
    }
}

fn push_counters(batch: &mut Batch, operation: &Operation) {
    let (work, kernel) = (work(operation), operation.name.unwrap_or_default());
    let Shape { grid, block } = operation.shape.or(operation.flat_shape).unwrap_or_default();
    batch.measurements.extend(operation.counters.iter().map(|&(counter, value)| Measurement {
        work,
        kernel,
        grid,
        block,
        counter,
        value: value.and_then(MetricValue::new),
    }));
}
