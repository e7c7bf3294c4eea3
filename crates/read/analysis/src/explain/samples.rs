//! Where the threads of one process were between their calls.

use std::io;

use gpu_prof_core::{NameId, Nanos, Span, StackSample, ThreadState};
use gpu_prof_trace::{Backlog, Scratch};
use rustc_hash::FxHashMap;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::recent::RecentMap;

/// The agent takes up to this long to notice a gap, and may miss a shorter one altogether.
pub const SAMPLING_DELAY: Nanos = 2_000_000;
const MOST_PAIRS: usize = 1 << 16;

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Sample {
    pub span: Span,
    pub stack: NameId,
    state: u32,
}

impl Sample {
    pub fn state(&self) -> ThreadState {
        ThreadState::from_code(self.state.into())
    }
}

/// That of the holder, for a thread that waits for the GIL.
pub fn blamed_stack(sample: &StackSample) -> NameId {
    if sample.holder_stack == NameId(0) { sample.stack } else { sample.holder_stack }
}

pub struct Samples {
    scratch: Scratch,
    /// By thread, and whether they are of modules that were loaded in its calls.
    all: RecentMap<(u32, bool), Backlog<Sample>>,
    /// Where the last of each of those two kinds ends.
    ends: [Nanos; 2],
    /// Where a thread was last seen between two stacks of calls.
    between: FxHashMap<[NameId; 2], NameId>,
}

impl Samples {
    pub fn new(scratch: &Scratch) -> Samples {
        let (all, between) = Default::default();
        Samples { scratch: scratch.clone(), all, ends: [Nanos::MIN; 2], between }
    }

    pub fn add(&mut self, sample: &StackSample, needed_from: Nanos) -> io::Result<()> {
        let in_call = sample.state == ThreadState::LoadingModule;
        let own = self.all.get_or((sample.thread, in_call), || Backlog::new(&self.scratch, |own| own.span.end));
        let start = own.last_mut().map_or(sample.span.start, |last| last.span.end.max(sample.span.start));
        if sample.span.end <= start {
            return Ok(());
        }
        let stack = blamed_stack(sample);
        self.ends[usize::from(in_call)] = self.ends[usize::from(in_call)].max(sample.span.end);
        own.push(Sample { span: Span::new(start, sample.span.end), stack, state: sample.state as u32 }, needed_from)
    }

    /// The first of that thread that overlaps `span`.
    #[inline]
    pub fn first_in(&mut self, thread: u32, span: Span, in_call: bool) -> io::Result<Option<Sample>> {
        if self.ends[usize::from(in_call)] <= span.start {
            return Ok(None);
        }
        let Some(own) = self.all.get_mut((thread, in_call)) else { return Ok(None) };
        let index = own.first_after(span.start)?;
        Ok(own.get(index)?.filter(|own| own.span.start < span.end))
    }

    pub fn note_between(&mut self, calls: [NameId; 2], stack: NameId) {
        if self.between.len() == MOST_PAIRS {
            self.between.clear();
        }
        self.between.insert(calls, stack);
    }

    pub fn seen_between(&self, calls: [NameId; 2]) -> Option<NameId> {
        self.between.get(&calls).copied()
    }
}
