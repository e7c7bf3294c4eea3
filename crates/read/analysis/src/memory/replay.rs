//! Goes through the allocations of a process in their order. The filters choose the moments, and take no event out.

use std::collections::BTreeMap;
use std::io;

use gpu_prof_core::{Allocation, Fields, Holder, Kinds, MemoryAction, MemoryPool, NameId, Nanos, ProcessId, Span};
use gpu_prof_trace::{Loop, Selection, Trace};
use rustc_hash::FxHashMap;

use super::gauge::{Gauge, Levels, Moment, Snapshots};
use super::growth::{Lows, Parts};
use super::history::Recorder;
use super::usage::{DeviceMemory, Failure, Growth, Holding, PoolUse};

const POOLS: usize = MemoryPool::OtherProcesses as usize + 1;

/// Whether its bytes count as in use.
fn is_held(pool: MemoryPool) -> bool {
    matches!(pool, MemoryPool::Blocks | MemoryPool::Device | MemoryPool::Managed | MemoryPool::Pinned)
}

#[derive(Clone, Copy)]
struct Scope<'a> {
    selection: &'a Selection,
    is_partial: bool,
    process: ProcessId,
    found: Option<&'a Loop>,
    parts: Option<Parts>,
}

impl Scope<'_> {
    #[inline]
    fn has(&self, start: Nanos, end: Nanos) -> bool {
        !self.is_partial || self.selection.spans(self.process, Span::new(start, end))
    }
}

#[derive(Default)]
struct Held {
    holder: Holder,
    gauge: Gauge,
    blocks: u64,
    /// Of its bytes, and of its blocks.
    lows: [Lows; 2],
    allocations: u64,
    allocated_bytes: u64,
}

/// A gauge, and the most that it was at any chosen time.
#[derive(Clone, Copy, Default)]
struct Total(Gauge, u64);

#[derive(Default)]
struct Replay<'a> {
    snapshots: Snapshots,
    held: Vec<Held>,
    places: FxHashMap<(MemoryPool, NameId, NameId), usize>,
    /// As the events give them. They are right even where some events are missing.
    pools: [Option<Total>; POOLS],
    libraries: BTreeMap<(MemoryPool, NameId), Total>,
    in_use: Gauge,
    /// `None` until a moment has passed the filters.
    peak: Option<u64>,
    late_peak: u64,
    last: Option<Allocation>,
    failure: Option<Failure>,
    /// The driver has refused PyTorch a segment for the block that it is now looking for.
    is_retrying: bool,
    retries: Vec<u64>,
    recorder: Option<Recorder<'a>>,
}

pub fn of(
    trace: &Trace,
    process: ProcessId,
    found: Option<&Loop>,
    moments: Option<usize>,
) -> io::Result<Vec<DeviceMemory>> {
    let selection = trace.selection();
    let parts = found.and_then(|own| Parts::of(own, |step| selection.has_step(process, step)));
    let scope = Scope { selection, is_partial: selection.is_partial(), process, found, parts };
    let mut replays = BTreeMap::<Option<u32>, Replay<'_>>::new();
    let new = || Replay { recorder: moments.map(|most| Recorder::new(&trace.run().names, most)), ..Replay::default() };
    trace.as_stored(process, Fields::all(Kinds::ALLOCATIONS), |batch| {
        for same in batch.allocations.chunk_by(|one, next| one.place() == next.place()) {
            if same[0].place().is_none_or(|device| selection.has_device(device)) {
                let replay = replays.entry(same[0].place()).or_insert_with(new);
                same.iter().for_each(|event| replay.add(event, &scope));
            }
        }
    })?;
    Ok(replays.into_iter().filter_map(|(device, own)| own.finish(device, &scope)).collect())
}

impl Replay<'_> {
    #[inline]
    fn add(&mut self, event: &Allocation, scope: &Scope<'_>) {
        let is_restating = |own: &Allocation| own.action == MemoryAction::Hold && own.time == event.time;
        if !(is_restating(event) && self.last.as_ref().is_some_and(is_restating)) {
            self.observe(event.time, scope);
        }
        self.last = Some(*event);
        let &Allocation { pool, total, action, .. } = event;
        match &mut self.pools[pool as usize] {
            Some(Total(gauge, _)) => gauge.set(total, self.snapshots),
            none if pool >= MemoryPool::Driver => *none = Some(Total(Gauge::all_along(total), total)),
            none => none.insert(Total::default()).0.set(total, self.snapshots),
        }
        if is_held(pool) {
            let of = |pool: MemoryPool| self.pools[pool as usize].map_or(0, |own| own.0.now);
            let totals = [MemoryPool::Blocks, MemoryPool::Device, MemoryPool::Managed, MemoryPool::Pinned].map(of);
            self.in_use.set(totals.into_iter().fold(0, u64::saturating_add), self.snapshots);
        }
        match action {
            MemoryAction::Fail => self.fail(event, scope),
            _ if is_held(pool) => self.hold(event, scope),
            _ => {}
        }
    }

    /// What is held has been so since the last event, and is so `until` then.
    #[inline]
    fn observe(&mut self, until: Nanos, scope: &Scope<'_>) {
        let Some(since) = self.last.map(|own| own.time).filter(|&since| scope.has(since, until.max(since))) else {
            return;
        };
        if self.peak < Some(self.in_use.now) {
            self.peak = Some(self.in_use.now);
            self.snapshots.take(Moment::Peak);
        }
        self.snapshots.take(Moment::End);
        if let Some(recorder) = &mut self.recorder {
            let reserved = self.pools[MemoryPool::Reserved as usize].map_or(0, |own| own.0.now);
            recorder.observe(since, until, self.in_use.now, reserved);
        }
        for Total(gauge, most) in self.pools.iter_mut().flatten().chain(self.libraries.values_mut()) {
            *most = gauge.now.max(*most);
        }
        if scope.parts.is_some_and(|parts| Parts::is_last(parts.at(since))) {
            self.late_peak = self.late_peak.max(self.in_use.now);
        }
    }

    #[inline]
    fn hold(
        &mut self,
        &Allocation { time, bytes, device, pool, action, stack, library, .. }: &Allocation,
        scope: &Scope<'_>,
    ) {
        let at = *self.places.entry((pool, stack, library)).or_insert_with(|| {
            self.held.push(Held { holder: Holder { device, pool, stack, library }, ..Held::default() });
            self.held.len() - 1
        });
        let own = &mut self.held[at];
        let before = [own.gauge.now, own.blocks];
        let after = match action {
            MemoryAction::Allocate => [before[0].saturating_add(bytes), before[1] + 1],
            MemoryAction::Free => [before[0].saturating_sub(bytes), before[1].saturating_sub(1)],
            _ => [bytes, before[1]],
        };
        own.gauge.set(after[0], self.snapshots);
        own.blocks = after[1];
        if let Some(recorder) = &mut self.recorder {
            recorder.change(at, stack, before[0], after[0]);
        }
        if let Some(part) = scope.parts.map(|parts| parts.at(time)) {
            (0..2).for_each(|at| own.lows[at].note(part, before[at], after[at]));
        }
        if pool != MemoryPool::Blocks {
            let Total(gauge, _) = self.libraries.entry((pool, library)).or_default();
            gauge.set(gauge.now.saturating_add(after[0]).saturating_sub(before[0]), self.snapshots);
        }
        if action != MemoryAction::Allocate {
            return;
        }
        if scope.has(time, time) {
            (own.allocations, own.allocated_bytes) = (own.allocations + 1, own.allocated_bytes.saturating_add(bytes));
        }
        self.failure.iter_mut().for_each(|own| own.later_allocations += 1);
        // A retry waits for the GPU, so by now the host is no longer ahead of its step.
        if pool == MemoryPool::Blocks && std::mem::take(&mut self.is_retrying) {
            let step = scope.found.and_then(|own| own.step_at(time)).map(|own| own.number);
            self.retries.extend(step.filter(|own| self.retries.last() != Some(own)));
        }
    }

    #[cold]
    fn fail(&mut self, &request: &Allocation, scope: &Scope<'_>) {
        if request.pool == MemoryPool::Reserved {
            return self.is_retrying = true;
        }
        let driver_refused = request.pool != MemoryPool::Blocks || std::mem::take(&mut self.is_retrying);
        if scope.has(request.time, request.time) {
            let count = self.failure.map_or(1, |own| own.count + 1);
            self.failure = Some(Failure { request, driver_refused, count, later_allocations: 0 });
            self.snapshots.take(Moment::Failure);
        }
    }

    fn finish(mut self, device: Option<u32>, scope: &Scope<'_>) -> Option<DeviceMemory> {
        self.observe(Nanos::MAX, scope);
        self.peak?;
        let (snapshots, mut net_change) = (self.snapshots, 0.0);
        let holding = |own: &Held| {
            let change = |at: usize, last| scope.parts.map_or((0.0, false), |parts| own.lows[at].change(last, &parts));
            let ((rate, is_steady), (_, gains_blocks)) = (change(0, own.gauge.now), change(1, own.blocks));
            net_change += rate;
            let (&Held { holder, allocations, allocated_bytes, .. }, levels) = (own, own.gauge.levels(snapshots));
            Holding {
                holder,
                levels,
                allocations,
                allocated_bytes,
                bytes_per_step: is_steady.then_some(rate),
                gains_blocks,
            }
        };
        let mut holdings = Vec::from_iter(self.held.iter().map(holding));
        let pool_use = |((pool, library), Total(gauge, most)): (_, Total)| PoolUse {
            pool,
            library,
            levels: gauge.levels(snapshots),
            most,
        };
        let mut pools = Vec::from_iter(std::mem::take(&mut self.libraries).into_iter().map(pool_use));
        for (pool, total) in
            (0..).map(MemoryPool::from_code).zip(self.pools).filter_map(|(pool, total)| Some((pool, total?)))
        {
            // It was there before the trace began.
            let known = holdings
                .iter()
                .filter(|own| own.holder.pool == pool)
                .fold(Levels::default(), |sum, own| sum.plus(own.levels));
            let levels = total.0.levels(snapshots).less(known);
            if is_held(pool) && levels != Levels::default() {
                let holder = Holder { pool, ..Holder::default() };
                holdings.push(Holding {
                    holder,
                    levels,
                    allocations: 0,
                    allocated_bytes: 0,
                    bytes_per_step: None,
                    gains_blocks: false,
                });
            }
            if pool == MemoryPool::Blocks || !is_held(pool) {
                pools.push(pool_use(((pool, NameId(0)), total)));
            }
        }
        // Otherwise one line gains what another loses.
        let rate = holdings.iter().filter_map(|own| own.bytes_per_step).sum::<f64>();
        let growth = scope
            .parts
            .filter(|_| rate > 0.0 && 2.0 * net_change >= rate)
            .map(|Parts { first_step, last_step, .. }| Growth { first_step, last_step, late_peak: self.late_peak });
        let (in_use, Replay { failure, retries, recorder, .. }) = (self.in_use.levels(snapshots), self);
        let history = recorder.map(Recorder::finish).unwrap_or_default();
        Some(DeviceMemory {
            process: scope.process,
            device,
            holdings,
            pools,
            in_use,
            failure,
            growth,
            retries,
            history,
        })
    }
}
