//! Where events come from.

use crate::{Batch, Fields, Kind, Kinds, Problem, ProcessId, Run, Span};

/// Events of one kind that are stored together, as far as is known without reading them.
#[derive(Clone, Copy, Debug)]
pub struct Chunk {
    pub process: ProcessId,
    pub kind: &'static Kind,
    /// It covers all of them that have possible times.
    pub span: Span,
    pub events: u64,
}

impl Chunk {
    pub fn is_of(&self, kinds: Kinds) -> bool {
        kinds.includes(self.kind.as_set())
    }
}

/// What a reader is asked for.
#[derive(Clone, Copy)]
pub struct ChunkRead {
    pub index: usize,
    pub fields: Fields,
    /// The events are handed over once they are this many, and at the chunk's end.
    pub at_once: usize,
}

/// Fills the batch with the events of a chunk, and calls back each time that it has. A chunk whose checksum is
/// wrong has none. One that is malformed despite its checksum ends early, and counts as lost.
pub type ChunkReader<'a> = Box<dyn FnMut(ChunkRead, &mut Batch, &mut dyn FnMut(&mut Batch)) + 'a>;

/// A recording, or anything else that can pass for one. Only the read layer asks it for events.
pub trait TraceSource: Send + Sync {
    fn run(&self) -> &Run;

    /// The size of its files.
    fn bytes(&self) -> u64;

    /// By process, and then as they are stored.
    fn chunks(&self) -> &[Chunk];

    /// For one thread.
    fn reader(&self) -> ChunkReader<'_>;

    /// What all its readers have met so far.
    fn damage(&self) -> Vec<Problem>;

    /// How many events of those kinds there are, give or take damage.
    fn count(&self, kinds: Kinds) -> u64 {
        self.chunks().iter().filter(|chunk| chunk.is_of(kinds)).map(|chunk| chunk.events).sum()
    }
}
