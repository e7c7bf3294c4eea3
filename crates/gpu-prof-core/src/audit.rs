//! Checks one process's events against each other, as they stream by.

use std::cell::Cell;
use std::io;

use rustc_hash::FxHashMap;

use crate::{Batch, CallRole, Counts, Kinds, NO_CORRELATION, NameId, Nanos, Process, Span, Stretch, TraceSource};

/// For all processes together. It is room for 450 million ids, and a chunk short of 128 MiB.
pub(crate) const MOST_PAGES: usize = 900_000;
/// How far from a launch its work is first sought.
const FIRST_REACH: Nanos = 10_000_000;

/// Grows by two bits for each correlation id, until [`Audit::compact`].
#[derive(Default)]
pub(crate) struct Audit {
    pub counts: Counts,
    pub impossible_times: u64,
    pub open_ranges: u64,
    pub first_open_range: Option<NameId>,
    /// Some of its events were skipped.
    pub is_partial: bool,
    /// There were no pages left for its launches.
    pub gave_up: bool,
    /// From the first launch that was read to the last.
    launching: Option<Span>,
    /// Its launches were checked before it was merged.
    is_settled: bool,
    launched: IdSet,
    ran: IdSet,
    /// Correlation ids at which a graph capture began (+1) or ended (-1).
    capture_edges: Vec<(u64, i32)>,
}

impl Audit {
    pub fn new(process: &Process) -> Self {
        let mut audit = Audit { is_settled: process.settled_health.is_some(), ..Audit::default() };
        process.losses.in_flight.oldest.iter().for_each(|work| audit.ran.insert(work.correlation));
        audit
    }

    /// Counts the events, and takes out those whose times cannot be true.
    pub fn check(&mut self, batch: &mut Batch, pages: &mut usize) {
        self.note_launches(batch, true, pages);
        batch.collectives.retain(|collective| collective.span.is_possible());
        let before = batch.len();
        batch.kernels.retain(|kernel| kernel.work.span.is_possible());
        batch.copies.retain(|copy| copy.work.span.is_possible());
        batch.memsets.retain(|memset| memset.work.span.is_possible());
        batch.calls.retain(|call| call.span.is_possible());
        batch.ranges.retain(|range| range.span.is_possible());
        batch.marks.retain(|mark| mark.span().is_possible());
        batch.measurements.retain(|measurement| measurement.work.span.is_possible());
        batch.samples.retain(|sample| sample.span.is_possible());
        batch.operators.retain(|operator| operator.span.is_possible());
        self.impossible_times += (before - batch.len()) as u64;
        self.counts += batch.counts();

        for range in batch.ranges.iter().filter(|range| range.open) {
            self.open_ranges += 1;
            self.first_open_range.get_or_insert(range.name);
        }
    }

    /// Without `counts_launches`, only what can account for a launch is noted.
    fn note_launches(&mut self, batch: &Batch, counts_launches: bool, pages: &mut usize) {
        if self.is_settled || self.gave_up {
            return;
        }
        let before = self.pages();
        batch.gpu_work().for_each(|work| self.ran.insert(work.correlation));
        batch.measurements.iter().for_each(|measurement| self.ran.insert(measurement.work.correlation));
        for call in batch.calls.iter().filter(|call| call.correlation != NO_CORRELATION) {
            match call.role {
                CallRole::Launch | CallRole::GraphLaunch if counts_launches && !call.failed() => {
                    self.launched.insert(call.correlation);
                    self.launching = Some(self.launching.map_or(call.span, |span| span.union(call.span)));
                }
                CallRole::BeginCapture if !call.failed() => self.capture_edges.push((call.correlation, 1)),
                CallRole::EndCapture => self.capture_edges.push((call.correlation, -1)),
                _ => {}
            }
        }
        match pages.checked_sub(self.pages() - before) {
            Some(left) => *pages = left,
            None => {
                *pages += before;
                (self.gave_up, self.ran, self.launched, self.capture_edges) =
                    (true, IdSet::default(), IdSet::default(), Vec::new());
            }
        }
    }

    fn pages(&self) -> usize {
        self.ran.pages.len() + self.launched.pages.len() + self.capture_edges.len() / 8
    }

    /// Once all its launches have been seen, only those without work need to be kept.
    pub fn compact(&mut self, pages: &mut usize) {
        let (before, mut lacking) = (self.pages(), IdSet::default());
        self.launched.without(&self.ran).for_each(|id| lacking.insert(id));
        (self.launched, self.ran) = (lacking, IdSet::default());
        *pages += before - self.pages();
    }

    /// Launches that succeeded outside any graph capture, and of which the GPU shows no trace.
    pub fn launches_without_work(&self) -> u64 {
        let captures = self.captures();
        let captured =
            |id: u64| captures.get(captures.partition_point(|&(_, end)| end < id)).is_some_and(|c| c.0 <= id);
        self.launched.without(&self.ran).filter(|&id| !captured(id)).count() as u64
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

/// The work of a launch may lie in a stretch that was skipped. Those are read ever further from the launches, until none
/// lacks its work or nothing is left.
pub(crate) fn seek_skipped_work(source: &dyn TraceSource, audits: &mut [Audit], pages: &mut usize) -> io::Result<()> {
    let (processes, mut reach) = (&source.run().processes, FIRST_REACH);
    loop {
        let near = |(audit, process): (&Audit, &Process)| {
            let lacks_work = audit.is_partial && audit.launches_without_work() > process.losses.in_flight.behind;
            let Span { start, end } = audit.launching.filter(|_| lacks_work)?;
            Some(Span::new(start.saturating_sub(reach), end.saturating_add(reach)))
        };
        let (near, is_more_left) = (Vec::from_iter(audits.iter().zip(processes).map(near)), Cell::new(false));
        if near.iter().all(Option::is_none) {
            return Ok(());
        }
        let is_wanted = |stretch: Stretch| {
            let is_near = near[stretch.process.0].map(|near| reach == Nanos::MAX || near.overlaps(stretch.span));
            is_more_left.update(|is_left| is_left || is_near == Some(false));
            is_near == Some(true)
        };
        let kinds = Kinds::GPU_WORK.and(Kinds::MEASUREMENTS).and(Kinds::CALLS);
        source.read_where(kinds, &is_wanted, &mut |process, batch| {
            audits[process.0].note_launches(batch, false, pages);
            Ok(())
        })?;
        if !is_more_left.get() {
            return Ok(());
        }
        reach = reach.saturating_mul(16);
    }
}

const WORDS_PER_PAGE: usize = 16;
const IDS_PER_PAGE: u64 = 64 * WORDS_PER_PAGE as u64;

/// A bit set in pages, since ids come in dense runs that may start anywhere.
#[derive(Default)]
struct IdSet {
    pages: Vec<[u64; WORDS_PER_PAGE]>,
    /// From a page's number to its place.
    places: FxHashMap<u64, usize>,
    /// The page of the last id, which is nearly always that of the next.
    last: Option<(u64, usize)>,
}

impl IdSet {
    #[inline]
    fn insert(&mut self, id: u64) {
        let place = match self.last {
            Some((page, place)) if page == id / IDS_PER_PAGE => place,
            _ => self.turn_to(id / IDS_PER_PAGE),
        };
        self.pages[place][(id % IDS_PER_PAGE / 64) as usize] |= 1 << (id % 64);
    }

    fn turn_to(&mut self, page: u64) -> usize {
        let place = *self.places.entry(page).or_insert(self.pages.len());
        self.pages.resize(self.places.len(), [0; WORDS_PER_PAGE]);
        self.last = Some((page, place));
        place
    }

    fn without<'a>(&'a self, other: &'a IdSet) -> impl Iterator<Item = u64> + 'a {
        self.places.iter().flat_map(|(&page, &place)| {
            let others = other.places.get(&page).map(|&place| other.pages[place]).unwrap_or_default();
            let left = self.pages[place].iter().zip(others).map(|(word, other)| word & !other).zip(0u64..);
            left.filter(|&(word, _)| word != 0).flat_map(move |(word, index)| {
                (0..64).filter(move |bit| word >> bit & 1 == 1).map(move |bit| page * IDS_PER_PAGE + index * 64 + bit)
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ApiCall, GpuWork, Kernel};

    fn missing(calls: &[(u64, CallRole, u32)], ran: &[u64]) -> u64 {
        let call =
            |&(correlation, role, result)| ApiCall { correlation, role, result: Some(result), ..Default::default() };
        let kernel =
            |&correlation| Kernel { work: GpuWork { correlation, ..Default::default() }, ..Default::default() };
        let (mut audit, mut pages) = (Audit::default(), MOST_PAGES);
        audit.check(&mut Batch { calls: calls.iter().map(call).collect(), ..Default::default() }, &mut pages);
        audit.check(&mut Batch { kernels: ran.iter().map(kernel).collect(), ..Default::default() }, &mut pages);
        audit.launches_without_work()
    }

    #[test]
    fn a_launch_needs_its_kernel_unless_it_failed() {
        let calls = [(1, CallRole::Launch, 0), (5000, CallRole::Launch, 0), (3, CallRole::Launch, 9)];
        assert_eq!(missing(&calls, &[1]), 1);
        assert_eq!(missing(&calls, &[1, 5000]), 0);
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
