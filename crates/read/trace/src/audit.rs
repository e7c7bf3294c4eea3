//! Checks one process's events against each other, as they stream by.

use std::io;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use gpu_prof_core::{
    ApiCall, Batch, CallRole, Counts, Fields, Kinds, NO_CORRELATION, NameId, Nanos, Process, Run, Span, TraceSource,
};
use gpu_prof_system::guest::lock;

use crate::chunks::Plan;
use crate::id_set::IdSet;

/// For all processes together. It is room for 450 million ids, and a chunk short of 128 MiB.
const MOST_PAGES: usize = 450_000;
const LAUNCHED: usize = 0;
const RAN: usize = 1;
/// How far from a launch its work is first sought.
const FIRST_REACH: Nanos = 10_000_000;

const LAUNCHING: Kinds = Kinds::GPU_WORK.and(Kinds::MEASUREMENTS).and(Kinds::CALLS);
const ROLES: u64 = 1 << CallRole::Launch as u32
    | 1 << CallRole::GraphLaunch as u32
    | 1 << CallRole::BeginCapture as u32
    | 1 << CallRole::EndCapture as u32;
const LAUNCH_FIELDS: &[&str] = &["correlation", "role", "result"];

/// Grows by two bits for each correlation id, until [`Audit::compact`].
#[derive(Default)]
pub struct Audit {
    pub counts: Counts,
    pub impossible_times: u64,
    pub open_ranges: u64,
    /// With the index of its chunk.
    pub first_open_range: Option<(usize, NameId)>,
    /// Some of its events were skipped.
    pub is_partial: bool,
    /// There were no pages left for its launches.
    pub gave_up: bool,
    /// From the first launch that was read to the last.
    launching: Option<Span>,
    /// Its launches are not read with their work, or were checked before it was merged.
    skips_launches: bool,
    chunks_left: usize,
    /// Those that were launched, and those that ran.
    ids: IdSet<2>,
    /// Correlation ids at which a graph capture began (+1) or ended (-1).
    capture_edges: Vec<(u64, i32)>,
    /// The body of a conditional node has no correlation, and may be all that a graph's launch gives.
    work_without_launch: u64,
    graph_launches: u64,
    /// See [`gpu_prof_core::Losses::deleted_up_to`].
    deleted_up_to: Option<u64>,
}

/// Whether those kinds show a launch that has no work.
pub fn checks_launches(run: &Run, kinds: Kinds) -> bool {
    let has_counters = run.has_hardware_counters();
    let launched = if has_counters { Kinds::GPU_WORK.and(Kinds::MEASUREMENTS) } else { Kinds::GPU_WORK };
    kinds.includes(launched.and(Kinds::CALLS))
}

/// Without the samples of a GPU's own state, which are there whatever the program does.
pub fn counts_of(batch: &Batch, run: &Run) -> Counts {
    Counts { samples: batch.hardware_samples(&run.names).count() as u64, ..batch.counts() }
}

/// The audits of all processes, for any number of threads.
pub struct Auditor<'a> {
    source: &'a dyn TraceSource,
    kinds: Kinds,
    audits: Vec<Mutex<Audit>>,
    pages: AtomicUsize,
    /// They are empty, and keep their memory from one chunk to the next.
    spare: Mutex<Vec<IdSet<2>>>,
}

impl<'a> Auditor<'a> {
    /// `plan` has the chunks that it will be given, and `skipped` the processes that have others of those kinds.
    pub fn new(source: &'a dyn TraceSource, kinds: Kinds, plan: &Plan<'_>, skipped: &[bool]) -> Self {
        let (run, checks) = (source.run(), checks_launches(source.run(), kinds));
        let audit = |(process, &is_partial)| Audit { is_partial, ..Audit::new(process, checks) };
        let mut audits = Vec::from_iter(run.processes.iter().zip(skipped).map(audit));
        plan.chunks.iter().for_each(|&index| audits[source.chunks()[index].process.0].chunks_left += 1);
        Auditor {
            source,
            kinds,
            audits: audits.into_iter().map(Mutex::new).collect(),
            pages: MOST_PAGES.into(),
            spare: Mutex::default(),
        }
    }

    pub fn fields(&self) -> Fields {
        let of_launches = Fields::named(LAUNCHING.common(self.kinds), LAUNCH_FIELDS);
        let of_ranges = Fields::named(Kinds::RANGES.common(self.kinds), &["open", "name"]);
        let of_samples = Fields::named(Kinds::SAMPLES.common(self.kinds), &["counter"]);
        let is_checked = self.audits.iter().any(|audit| !lock(audit).skips_launches);
        let of_launches = if is_checked { of_launches } else { Fields::NONE };
        Fields::named(self.kinds, &[]).and(of_ranges).and(of_samples).and(of_launches)
    }

    /// For the chunk with that index alone, so that the threads which read one process do not wait for each other.
    pub fn begin_chunk(&self, index: usize) -> Audit {
        let ids = lock(&self.spare).pop().unwrap_or_default();
        let all = lock(&self.audits[self.source.chunks()[index].process.0]);
        Audit { skips_launches: all.skips_launches || all.gave_up, is_partial: all.is_partial, ids, ..Audit::default() }
    }

    /// Counts some events of that chunk, and takes out those whose times cannot be true.
    pub fn check(&self, index: usize, batch: &mut Batch, audit: &mut Audit) {
        let chunk = &self.source.chunks()[index];
        audit.note_launches(batch, true);
        let impossible = batch.lists_mut()[chunk.kind.id as usize].retain_possible();
        audit.impossible_times += if chunk.is_of(Kinds::COLLECTIVES) { 0 } else { impossible as u64 };
        audit.counts += counts_of(batch, self.source.run());
        for range in batch.ranges.iter().filter(|range| range.open) {
            audit.open_ranges += 1;
            audit.first_open_range.get_or_insert((index, range.name));
        }
    }

    pub fn end_chunk(&self, index: usize, mut of_chunk: Audit) {
        let mut audit = lock(&self.audits[self.source.chunks()[index].process.0]);
        audit.merge(&of_chunk, &self.pages);
        audit.chunks_left -= 1;
        if audit.chunks_left == 0 {
            audit.compact(&self.pages);
        }
        of_chunk.ids.clear();
        lock(&self.spare).push(of_chunk.ids);
    }

    pub fn finish(self) -> io::Result<Vec<Audit>> {
        let mut audits = Vec::from_iter(self.audits.iter().map(|audit| std::mem::take(&mut *lock(audit))));
        seek_skipped_work(self.source, &mut audits, &self.pages)?;
        Ok(audits)
    }
}

impl Audit {
    fn new(process: &Process, checks_launches: bool) -> Self {
        let skips_launches = process.settled_health.is_some() || !checks_launches;
        let mut audit = Audit { skips_launches, deleted_up_to: process.losses.deleted_up_to, ..Audit::default() };
        process.losses.in_flight.oldest.iter().for_each(|work| audit.ids.insert_in(RAN, work.correlation));
        audit
    }

    /// Without `counts_launches`, only what can account for a launch is noted.
    fn note_launches(&mut self, batch: &Batch, counts_launches: bool) {
        if self.skips_launches {
            return;
        }
        for work in batch.gpu_work() {
            self.ids.insert_in(RAN, work.correlation);
            self.work_without_launch += u64::from(work.correlation == NO_CORRELATION);
        }
        batch.measurements.iter().for_each(|measurement| self.ids.insert_in(RAN, measurement.work.correlation));
        for calls in batch.calls.chunks(64) {
            // With no branch, since a processor cannot predict which calls matter.
            let mut rows = calls.iter().rev().fold(0u64, |rows, call| rows << 1 | ROLES >> call.role as u32 & 1);
            while let Some(call) = calls.get(rows.trailing_zeros() as usize) {
                self.note_call(call, counts_launches);
                rows &= rows - 1;
            }
        }
    }

    #[inline]
    fn note_call(&mut self, call: &ApiCall, counts_launches: bool) {
        match call.role {
            _ if call.correlation == NO_CORRELATION => {}
            CallRole::Launch | CallRole::GraphLaunch if counts_launches && !call.failed() => {
                self.ids.insert_in(LAUNCHED, call.correlation);
                self.graph_launches += u64::from(call.role == CallRole::GraphLaunch);
                if self.is_partial {
                    self.launching = Some(self.launching.map_or(call.span, |span| span.union(call.span)));
                }
            }
            CallRole::BeginCapture if !call.failed() => self.capture_edges.push((call.correlation, 1)),
            CallRole::EndCapture => self.capture_edges.push((call.correlation, -1)),
            _ => {}
        }
    }

    fn merge(&mut self, other: &Audit, pages: &AtomicUsize) {
        self.counts += other.counts;
        self.impossible_times += other.impossible_times;
        self.open_ranges += other.open_ranges;
        self.work_without_launch += other.work_without_launch;
        self.graph_launches += other.graph_launches;
        self.first_open_range = self.first_open_range.into_iter().chain(other.first_open_range).min_by_key(|own| own.0);
        self.launching = self.launching.into_iter().chain(other.launching).reduce(Span::union);
        if self.gave_up {
            return;
        }
        let before = self.pages();
        self.ids.merge(&other.ids);
        self.capture_edges.extend(&other.capture_edges);
        let added = self.pages() - before;
        if pages.try_update(Relaxed, Relaxed, |left| left.checked_sub(added)).is_err() {
            pages.fetch_add(before, Relaxed);
            (self.gave_up, self.ids, self.capture_edges) = (true, IdSet::default(), Vec::new());
        }
    }

    fn pages(&self) -> usize {
        self.ids.pages() + self.capture_edges.len() / 16
    }

    /// Once all its launches have been seen, only those without work need to be kept.
    fn compact(&mut self, pages: &AtomicUsize) {
        let (before, mut lacking) = (self.pages(), IdSet::default());
        self.ids.difference(LAUNCHED, RAN).for_each(|id| lacking.insert_in(LAUNCHED, id));
        self.ids = lacking;
        pages.fetch_add(before - self.pages(), Relaxed);
    }

    /// Launches that succeeded outside any graph capture, and of which the GPU shows no trace.
    pub fn launches_without_work(&self) -> u64 {
        let captures = self.captures();
        let captured =
            |id: u64| captures.get(captures.partition_point(|&(_, end)| end < id)).is_some_and(|c| c.0 <= id);
        let missing =
            self.ids.difference(LAUNCHED, RAN).filter(|&id| Some(id) > self.deleted_up_to && !captured(id)).count()
                as u64;
        missing.saturating_sub(self.work_without_launch.min(self.graph_launches))
    }

    /// Sorted, disjoint spans of correlation ids. A window can cut off either edge of a capture.
    fn captures(&self) -> Vec<(u64, u64)> {
        let mut edges = self.capture_edges.clone();
        edges.sort_unstable();
        edges.dedup();
        let (mut captures, mut depth, mut start) = (Vec::new(), 0, 0);
        for (id, step) in edges {
            if depth == 0 && step > 0 {
                start = id;
            }
            depth = (depth + step).max(0);
            if depth == 0 {
                captures.push((start, id));
                start = id;
            }
        }
        if depth > 0 {
            captures.push((start, u64::MAX));
        }
        captures
    }
}

/// The work of a launch may lie in a chunk that was skipped, and so may the call that began its capture. Those are read
/// ever further from the launches, until none lacks its work or nothing is left.
fn seek_skipped_work(source: &dyn TraceSource, audits: &mut [Audit], pages: &AtomicUsize) -> io::Result<()> {
    let (processes, mut reach) = (&source.run().processes, FIRST_REACH);
    loop {
        let mut is_more_left = false;
        for kinds in [Kinds::GPU_WORK.and(Kinds::MEASUREMENTS), Kinds::CALLS] {
            let near = |(audit, process): (&Audit, &Process)| {
                let lacks_work = audit.is_partial && audit.launches_without_work() > process.losses.in_flight.behind;
                let Span { start, end } = audit.launching.filter(|_| lacks_work)?;
                Some(Span::new(start.saturating_sub(reach), end.saturating_add(reach)))
            };
            let near = Vec::from_iter(audits.iter().zip(processes).map(near));
            let plan = Plan::of(source, |chunk| {
                let near = near[chunk.process.0].filter(|_| chunk.is_of(kinds));
                let is_near = near.map(|near| reach == Nanos::MAX || near.overlaps(chunk.span));
                is_more_left |= is_near == Some(false);
                is_near == Some(true)
            });
            plan.read_batches(
                Fields::named(kinds, LAUNCH_FIELDS),
                |_, _| (),
                |chunk, batch| {
                    let mut found = Audit::default();
                    found.note_launches(batch, false);
                    audits[chunk.process.0].merge(&found, pages);
                    Ok(())
                },
            )?;
        }
        if !is_more_left {
            return Ok(());
        }
        reach = reach.saturating_mul(16);
    }
}

#[cfg(test)]
mod tests {
    use gpu_prof_core::{ApiCall, GpuWork, Kernel};

    use super::*;

    fn missing(calls: &[(u64, CallRole, u32)], ran: &[u64]) -> u64 {
        let call =
            |&(correlation, role, result)| ApiCall { correlation, role, result: Some(result), ..Default::default() };
        let kernel =
            |&correlation| Kernel { work: GpuWork { correlation, ..Default::default() }, ..Default::default() };
        let mut audit = Audit::default();
        audit.note_launches(&Batch { calls: calls.iter().map(call).collect(), ..Default::default() }, true);
        audit.note_launches(&Batch { kernels: ran.iter().map(kernel).collect(), ..Default::default() }, true);
        audit.launches_without_work()
    }

    #[test]
    fn a_launch_needs_its_kernel_unless_it_failed() {
        let calls = [(1, CallRole::Launch, 0), (5000, CallRole::Launch, 0), (3, CallRole::Launch, 9)];
        assert_eq!(missing(&calls, &[1]), 1);
        assert_eq!(missing(&calls, &[1, 5000]), 0);
    }

    #[test]
    fn work_with_no_correlation_accounts_for_the_launch_of_a_graph_and_for_no_other() {
        let [of_graph, of_kernel] = [CallRole::GraphLaunch, CallRole::Launch].map(|role| [(1, role, 0), (2, role, 0)]);
        assert_eq!([of_graph, of_kernel].map(|calls| missing(&calls, &[NO_CORRELATION])), [1, 2]);
    }

    #[test]
    fn captured_launches_are_not_missed() {
        use CallRole::{BeginCapture, EndCapture, Launch};
        let whole = [(1, Launch, 0), (2, BeginCapture, 0), (3, Launch, 0), (4, EndCapture, 0), (5, Launch, 0)];
        assert_eq!(missing(&whole, &[]), 2);
        assert_eq!(missing(&whole[2..], &[]), 1);
        assert_eq!(missing(&whole[..3], &[]), 1);
    }
}
