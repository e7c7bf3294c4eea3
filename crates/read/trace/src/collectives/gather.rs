//! Joins each communication kernel to what the library said it was for, a process at a time and in the order of time.

use std::collections::BTreeMap;
use std::io;

use gpu_prof_core::{
    Batch, CallRole, Collective, Fields, Kinds, NO_CORRELATION, NameId, Nanos, ProcessId, Span, TraceSource,
};
use gpu_prof_strings::symbol;
use rustc_hash::FxHashMap;

use super::contribution::Contribution;
use super::describe::{CommKernel, Describer};
use super::{Parties, splits};
use crate::chunks::Plan;
use crate::place::Place;

/// By the GPU's clock, a kernel can begin a little before its launch.
const CLOCK_ERROR: Nanos = 1_000_000_000;
/// More are calls whose kernels were captured or lost.
const MOST_OPEN_GROUPS: usize = 1 << 16;
const LEAST_TO_JOIN: usize = 1 << 12;

#[derive(Clone, Copy)]
struct Launch {
    start: Nanos,
    correlation: u64,
    thread: u32,
    stack: NameId,
}

/// What is wanted of some events of one chunk.
#[derive(Default)]
struct Read {
    chunk: usize,
    kernels: Vec<CommKernel>,
    records: Vec<Collective>,
    launches: Vec<Launch>,
}

/// The correlation of the kernel that its records name, or else their thread and their span.
type Key = (u64, u32, Nanos, Nanos);

/// The calls that were launched together.
#[derive(Default)]
struct Group {
    records: Vec<Collective>,
    launches: Vec<u64>,
    kernels: Vec<CommKernel>,
}

/// What has been read of one process, and is not yet joined.
#[derive(Default)]
struct Window {
    launches: Vec<Launch>,
    kernels: Vec<CommKernel>,
    groups: BTreeMap<Key, Group>,
    /// By correlation, with the stack of the launch.
    announced: FxHashMap<u64, (Key, NameId)>,
    done: Vec<Contribution>,
    /// Since the last join, and what that one left.
    added: usize,
    left: usize,
}

/// Those of a party come together, and those of its kernels in the order of their starts.
pub fn contributions(
    source: &dyn TraceSource,
    parties: &Parties,
    mut each: impl FnMut(Contribution) -> io::Result<()>,
) -> io::Result<()> {
    let (run, chunks) = (source.run(), source.chunks());
    let communicates = Vec::from_iter(run.names.iter().map(|(_, name)| symbol::is_communication(name)));
    let (has_kernels, mut has_records) = (communicates.contains(&true), vec![false; run.processes.len()]);
    chunks.iter().filter(|own| own.is_of(Kinds::COLLECTIVES)).for_each(|own| has_records[own.process.0] = true);
    let mut plan = Plan::of(source, |chunk| {
        let is_joined = chunk.is_of(Kinds::KERNELS) || chunk.is_of(Kinds::CALLS) && has_records[chunk.process.0];
        chunk.is_of(Kinds::COLLECTIVES) || has_kernels && is_joined
    });
    if plan.chunks.is_empty() {
        return Ok(());
    }
    let order = |process: ProcessId| (parties.of_process(process), run.processes[process.0].span.start, process);
    plan.chunks.sort_by_key(|&index| (order(chunks[index].process), chunks[index].span.start));

    let add = |place: Place, batch: &mut Batch, all: &mut Vec<Read>| {
        if all.last().is_none_or(|last| last.chunk != place.chunk()) {
            all.push(Read { chunk: place.chunk(), ..Read::default() });
        }
        let Some(read) = all.last_mut() else { return };
        let kernels =
            batch.kernels.iter().filter(|own| communicates[own.name.0 as usize] && own.work.span.is_possible());
        read.kernels.extend(kernels.map(|own| CommKernel {
            work: own.work,
            name: own.name,
            stack: own.stack,
            captured_in: own.captured_in,
        }));
        read.records.extend(batch.collectives.iter().filter(|own| own.span.is_possible()));
        read.launches.extend(batch.calls.iter().filter(|own| own.role == CallRole::Launch).map(|own| Launch {
            start: own.span.start,
            correlation: own.correlation,
            thread: own.thread,
            stack: own.stack,
        }));
    };
    let fields = Fields::named(Kinds::KERNELS, &["work", "name", "stack", "captured_in"])
        .and(Fields::named(Kinds::CALLS, &["correlation", "thread", "role", "stack"]))
        .and(Fields::all(Kinds::COLLECTIVES));
    let (mut describer, mut window, mut process) =
        (Describer::new(&run.names, splits::own_ranks(source, parties)?), Window::default(), ProcessId(0));
    let mut give = |window: &mut Window, process: ProcessId| {
        let (party, process) = (parties.of_process(process) as u32, process.0 as u32);
        window.done.drain(..).try_for_each(|own| each(Contribution { process, party, ..own }))
    };
    plan.read(
        fields,
        add,
        |_| (),
        |_, all| {
            all.drain(..).try_for_each(|read| {
                let chunk = &chunks[read.chunk];
                let is_new = chunk.process != process;
                window.join(if is_new { Nanos::MAX } else { chunk.span.start }, &mut describer);
                give(&mut window, std::mem::replace(&mut process, chunk.process))?;
                describer.party = parties.of_process(process);
                window.add(read, &mut describer);
                Ok(())
            })
        },
    )?;
    window.join(Nanos::MAX, &mut describer);
    give(&mut window, process)
}

impl Window {
    fn add(&mut self, Read { kernels, records, launches, .. }: Read, describer: &mut Describer<'_>) {
        self.added += kernels.len() + records.len() + launches.len();
        self.kernels.extend(kernels);
        self.launches.extend(launches);
        for record @ Collective { span: Span { start, end }, correlation, thread, .. } in records {
            if record.call != NameId::default() {
                self.done.push(describer.of_call(&record));
                continue;
            }
            let key = (correlation, thread, start, end);
            let group = self.groups.entry(key).or_default();
            group.records.push(record);
            if correlation != NO_CORRELATION {
                group.launches.push(correlation);
                self.announced.entry(correlation).or_insert((key, record.stack));
            }
        }
    }

    /// All that starts before `unread` has been added.
    fn join(&mut self, unread: Nanos, describer: &mut Describer<'_>) {
        let is_last = unread == Nanos::MAX;
        if self.added < self.left.max(LEAST_TO_JOIN) && !is_last {
            return;
        }
        self.announce_launches(unread);
        let (first, settled) = (self.done.len(), if is_last { unread } else { unread.saturating_sub(CLOCK_ERROR) });
        for kernel in self.kernels.extract_if(.., |own| own.work.span.start < settled) {
            let announced = self.announced.get(&kernel.work.correlation);
            match announced.and_then(|(key, stack)| Some((self.groups.get_mut(key)?, *stack))) {
                Some((group, stack)) => group.kernels.push(CommKernel { stack, ..kernel }),
                None => describer.of_lone_kernel(kernel, &mut self.done),
            }
        }
        // The kernels of one group run together, so all have begun once one has ended.
        let mut surplus = self.groups.len().saturating_sub(MOST_OPEN_GROUPS);
        self.groups.retain(|_, group| {
            let is_over =
                group.kernels.first().is_some_and(|own| own.work.span.end < settled) || is_last || surplus > 0;
            surplus = surplus.saturating_sub(1);
            if is_over {
                group.launches.iter().for_each(|correlation| _ = self.announced.remove(correlation));
                describer.of_kernels(&group.kernels, &group.records, &mut self.done);
            }
            !is_over
        });
        self.done[first..].sort_by_key(|own| (own.span.start, own.correlation));
        (self.added, self.left) = (0, self.launches.len() + self.kernels.len() + self.groups.len());
    }

    fn announce_launches(&mut self, unread: Nanos) {
        // Nearly all lie between two groups, and mostly between the same two as the launch before.
        let mut between = (0, 0..0);
        for Launch { start, correlation, thread, stack } in self.launches.extract_if(.., |own| own.start < unread) {
            if between.0 == thread && between.1.contains(&start) {
                continue;
            }
            let at = |time| (NO_CORRELATION, thread, time, Nanos::MAX);
            match self.groups.range_mut(at(Nanos::MIN)..=at(start)).next_back() {
                Some((key, group)) if start <= key.3 => {
                    group.launches.push(correlation);
                    let own = self.announced.entry(correlation).or_insert((*key, stack));
                    own.1 = own.1.max(stack);
                }
                _ => {
                    let next = self.groups.range(at(start)..=at(Nanos::MAX)).next();
                    between = (thread, start..next.map_or(Nanos::MAX, |(key, _)| key.2));
                }
            }
        }
    }
}
