//! The newest chunks of one process, as a trace of their own.

use std::cmp::Reverse;
use std::sync::Arc;

use gpu_prof_core::{Chunk, ChunkRead, ChunkReader, Kinds, Nanos, Problem, Run, Span, TraceSource};

/// Long enough for a few steps of a large model.
const LONGEST: Nanos = 60_000_000_000;
const KINDS: [Kinds; 6] =
    [Kinds::KERNELS, Kinds::COPIES, Kinds::MEMSETS, Kinds::CALLS, Kinds::RANGES, Kinds::STACK_SAMPLES];

pub struct Tail {
    source: Arc<dyn TraceSource>,
    chunks: Vec<Chunk>,
    /// For each chunk, its index in the source.
    origins: Vec<usize>,
    /// It lies in one window, ends with the newest GPU work, and lacks none of its events.
    pub span: Span,
    /// The source has earlier GPU work.
    pub is_cut: bool,
}

/// From the first GPU work to the end of the last.
pub fn span_of_work(source: &dyn TraceSource) -> Option<Span> {
    let work = source.chunks().iter().filter(|own| own.is_of(Kinds::GPU_WORK) && own.span.is_possible());
    work.map(|own| own.span).reduce(Span::union)
}

impl Tail {
    /// Of each kind it has whole chunks until those make `most_events`. `None` if the source has no GPU work.
    pub fn of(source: Arc<dyn TraceSource>, most_events: u64) -> Option<Tail> {
        let work = span_of_work(&*source)?;
        let process = source.run().processes.first()?;
        // A segment says again that a window is open, which is no opening.
        let mut windows = process.windows.iter().skip(process.losses.deleted_up_to.is_some().into());
        let opened = windows.rfind(|own| own.start < work.end).map_or(Nanos::MIN, |own| own.start);
        let earliest = work.start.max(opened).max(work.end - LONGEST);

        let mut kept = Vec::from_iter(source.chunks().iter().copied().enumerate().filter(|(_, own)| {
            let is_read = KINDS.iter().any(|&kinds| own.is_of(kinds));
            is_read && own.span.is_possible() && own.span.start <= work.end && own.span.end >= earliest
        }));
        kept.sort_by_key(|(_, own)| Reverse(own.span.end));
        let (mut events, mut start) = ([0; KINDS.len()], earliest);
        kept.retain(|(_, own)| {
            let so_far = KINDS.iter().position(|&kinds| own.is_of(kinds)).map(|at| &mut events[at]);
            let has_room = so_far.filter(|count| **count < most_events).map(|count| *count += own.events).is_some();
            if !has_room && own.span.end < work.end {
                start = start.max(own.span.end);
            }
            has_room
        });
        // Calls and ranges come before the work that they launch.
        kept.retain(|(_, own)| own.span.end >= start || !own.is_of(Kinds::GPU_WORK));
        kept.sort_by_key(|&(index, _)| index);
        let (origins, chunks) = kept.into_iter().unzip();
        let span = Span::new(start, work.end);
        Some(Tail { source, chunks, origins, span, is_cut: start > work.start })
    }
}

impl TraceSource for Tail {
    fn run(&self) -> &Run {
        self.source.run()
    }

    fn bytes(&self) -> u64 {
        self.source.bytes()
    }

    fn chunks(&self) -> &[Chunk] {
        &self.chunks
    }

    fn reader(&self) -> ChunkReader<'_> {
        let mut read = self.source.reader();
        Box::new(move |asked, batch, each| read(ChunkRead { index: self.origins[asked.index], ..asked }, batch, each))
    }

    fn damage(&self) -> Vec<Problem> {
        self.source.damage()
    }
}
