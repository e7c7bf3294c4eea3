//! A source with its filters, and what has been learnt of it so far.

use std::io;
use std::ops::Range as Indices;
use std::sync::{Arc, Mutex, OnceLock};

use gpu_prof_core::{Batch, Chunk, Kinds, NO_CORRELATION, Problem, ProcessId, Run, TraceSource};
use gpu_prof_system::guest::lock;
use gpu_prof_system::{Progress, parallel};

use crate::collectives::Collectives;
use crate::filter::{Filter, Selection};
use crate::rearranged::Rearranged;
use crate::sort::Scratch;
use crate::step::Steps;

/// Whether the times of different hosts are to be compared. To line their clocks up takes a scan of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clocks {
    LinedUp,
    /// They are lined up even so if the filter names a time.
    AsRecorded,
}

/// The least correlation in a chunk.
#[derive(Clone, Copy)]
pub(crate) struct FirstCorrelation(pub u64);

impl FirstCorrelation {
    pub const NONE: FirstCorrelation = FirstCorrelation(NO_CORRELATION);

    pub fn add(&mut self, batch: &Batch) {
        self.0 = batch.gpu_work().fold(self.0, |least, work| least.min(work.correlation));
        self.0 = batch.calls.iter().fold(self.0, |least, call| least.min(call.correlation));
    }
}

/// A clone shares all that has been learnt.
#[derive(Clone)]
pub struct Trace {
    source: Arc<dyn TraceSource>,
    selection: Arc<Selection>,
    scratch: Scratch,
    /// Makes something to watch one scan with.
    watcher: fn() -> Box<dyn Progress>,
    /// The most that one of its scans keeps busy.
    pub(crate) threads: usize,
    /// For each chunk.
    pub(crate) correlations: Arc<[OnceLock<FirstCorrelation>]>,
    collectives: Arc<Mutex<Option<Arc<Collectives>>>>,
    pub(crate) steps: Arc<Mutex<Option<Arc<Steps>>>>,
}

impl Trace {
    pub fn new(mut source: Arc<dyn TraceSource>, filter: Filter, clocks: Clocks) -> io::Result<Trace> {
        let mut collectives = None;
        if (clocks == Clocks::LinedUp || filter.from.or(filter.to).is_some())
            && Collectives::may_move(source.run())
            && let Some(clocks) = collectives.insert(Arc::new(Collectives::of(&*source, &Scratch::default())?)).clocks()
        {
            source = Arc::new(Rearranged::lined_up(source, clocks));
        }
        let of_ranks = filter.select_ranks(&*source)?;
        let whole = Trace { collectives: Arc::new(collectives.into()), ..Trace::selected(source, of_ranks) };
        let steps = if filter.steps.is_empty() { Arc::default() } else { whole.steps()? };
        Ok(Trace { selection: filter.select(whole.source(), &steps)?.into(), ..whole })
    }

    /// With no filter but that on ranks.
    pub(crate) fn of_whole_processes(&self) -> io::Result<Trace> {
        Ok(Trace { selection: self.selection.filter().select_ranks(self.source())?.into(), ..self.clone() })
    }

    fn selected(source: Arc<dyn TraceSource>, selection: Selection) -> Trace {
        Trace {
            correlations: source.chunks().iter().map(|_| OnceLock::new()).collect(),
            source,
            selection: selection.into(),
            scratch: Scratch::default(),
            watcher: || Box::new(()),
            threads: parallel::cores(),
            collectives: Arc::default(),
            steps: Arc::default(),
        }
    }

    /// With the same filters and the same time axis.
    pub fn with_only(&self, keeps: impl Fn(ProcessId) -> bool) -> Trace {
        let source = Arc::new(Rearranged::with_only(self.source.clone(), |id, _| keeps(id)));
        let (scratch, watcher) = (self.scratch.clone(), self.watcher);
        Trace { scratch, watcher, ..Trace::selected(source, self.selection.of_processes(keeps)) }
    }

    /// Without the calls and ranges that were under way while a launch was measured. Also returns how many launches were.
    pub fn undistorted(&self) -> io::Result<(Trace, u64)> {
        let mut trace = self.clone();
        if self.count(Kinds::MEASUREMENTS) == 0 {
            return Ok((trace, 0));
        }
        let measured = Arc::make_mut(&mut trace.selection).leave_out_distorted(&*self.source)?;
        Ok((trace, measured))
    }

    pub fn without_startup(&self, steps: &Steps) -> io::Result<Trace> {
        let mut trace = self.clone();
        Arc::make_mut(&mut trace.selection).leave_out_startup(&*self.source, steps)?;
        Ok(trace)
    }

    pub fn watched_by(self, watcher: fn() -> Box<dyn Progress>) -> Trace {
        Trace { watcher, ..self }
    }

    /// For scans that run beside other work, which has the progress bar to itself.
    pub fn in_background(&self) -> Trace {
        Trace { watcher: || Box::new(()), ..self.clone() }
    }

    pub fn with_scratch(self, scratch: Scratch) -> Trace {
        Trace { scratch, ..self }
    }

    /// For a filter of the caller's own that names something which is not in the trace.
    pub fn add_problem(&mut self, problem: Problem) {
        Arc::make_mut(&mut self.selection).problems.push(problem);
    }

    pub fn run(&self) -> &Run {
        self.source.run()
    }

    pub fn source(&self) -> &dyn TraceSource {
        &*self.source
    }

    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    pub fn scratch(&self) -> &Scratch {
        &self.scratch
    }

    /// Before any filter.
    pub fn count(&self, kinds: Kinds) -> u64 {
        self.source.count(kinds)
    }

    /// Before any filter.
    pub fn count_in(&self, process: ProcessId, kinds: Kinds) -> u64 {
        self.chunks_of(process).filter(|(_, chunk)| chunk.is_of(kinds)).map(|(_, chunk)| chunk.events).sum()
    }

    /// Those that pass the filters.
    pub fn processes(&self) -> Vec<ProcessId> {
        (0..self.run().processes.len()).map(ProcessId).filter(|&id| self.selection.has_process(id)).collect()
    }

    /// Of the whole trace, since a filter would upset their order.
    pub fn collectives(&self) -> io::Result<Arc<Collectives>> {
        let mut known = lock(&self.collectives);
        let matched = known.take().map_or_else(|| Collectives::of(&*self.source, &self.scratch).map(Arc::new), Ok)?;
        Ok(known.insert(matched).clone())
    }

    /// Has `work` read each group of processes, on all cores, and gives `take` the results in order. `work` is given a
    /// trace that starts threads of its own only for a group that would otherwise leave cores idle.
    pub fn each_group<Group: AsRef<[ProcessId]> + Sync, Done: Send>(
        &self,
        doing: &str,
        groups: &[Group],
        work: impl Fn(&Trace, &Group) -> io::Result<Done> + Sync,
        mut take: impl FnMut(&Group, Done) -> io::Result<()>,
    ) -> io::Result<()> {
        let events = |group: &Group| group.as_ref().iter().map(|&own| self.count_in(own, Kinds::ALL)).sum::<u64>();
        let total = groups.iter().map(events).sum();
        let progress = self.watch(doing, if groups.len() > 1 { total } else { 0 });
        let read = |group: &Group, (): &mut ()| {
            let is_one_of_many = events(group) <= total.div_ceil(self.threads as u64) * 5 / 4;
            let threads = if is_one_of_many { 1 } else { self.threads };
            work(&Trace { threads, watcher: || Box::new(()), ..self.clone() }, group)
        };
        parallel::in_order(
            groups,
            groups.len().min(self.threads),
            || (),
            read,
            |group, done| {
                progress.advance(events(group));
                take(group, done?)
            },
        )
    }

    pub(crate) fn watch(&self, doing: &str, total: u64) -> Box<dyn Progress> {
        let progress = (self.watcher)();
        progress.begin(doing, total);
        progress
    }

    pub(crate) fn chunks_of(&self, process: ProcessId) -> impl Iterator<Item = (usize, &Chunk)> {
        let chunks = self.source.chunks();
        let own: Indices<usize> =
            chunks.partition_point(|own| own.process < process)..chunks.partition_point(|own| own.process <= process);
        own.clone().zip(&chunks[own])
    }
}
