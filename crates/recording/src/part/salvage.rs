//! What a process that died left outside its part: markers in its journal, and its last launches.

use std::fs::File;

use gpu_prof_core::{Batch, ChunkRead, Fields, Kinds, NameId, Names, Unfinished, WorkKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Part, damage};
use crate::Entry;
use crate::journal::{Leftover, pending_launches_beside};
use crate::names::lost_name;
use crate::rows::Decoder;

impl Part {
    /// Takes from the journal what never reached the part.
    pub(super) fn salvage(&mut self, names: &mut Names) {
        let Some(leftover) = Leftover::beside(&self.path, self.checkpoint.journal_position) else { return };
        self.has_journal = leftover.has_ring;
        self.stopped_early = leftover.failure.is_some();
        self.problems.extend(leftover.failure);
        // A live process overwrites its journal under the reader.
        if self.is_live {
            return;
        }
        let mut entries = leftover.entries.as_slice();
        while let Some(entry) = Entry::take(&mut entries) {
            if let Entry::Name { id, text } = entry {
                self.launch_names.insert(id, names.intern_bytes(text));
            }
            self.ranges.apply(entry, |name| names.intern_bytes(name), &mut self.loose);
        }
        if leftover.has_gap || !entries.is_empty() {
            self.problems.push(damage(&self.path, "does not match its journal, so markers may be missing"));
        }
    }

    /// Gives `each` the events of all chunks but that many.
    fn read_after(&self, mut skipped: usize, names: &mut Names, mut each: impl FnMut(&Batch)) {
        let (mut batch, mut decoder) = (Batch::default(), Decoder::default());
        for segment in &self.segments {
            let chunks = segment.event_chunks.get(skipped..).unwrap_or_default();
            skipped = skipped.saturating_sub(segment.event_chunks.len());
            let Some(file) = chunks.first().and_then(|_| File::open(&segment.path).ok()) else { continue };
            for chunk in chunks {
                decoder.decode(
                    chunk,
                    &file,
                    &segment.rebase(names),
                    ChunkRead { index: 0, fields: Fields::all(Kinds::ALL), at_once: usize::MAX },
                    &mut batch,
                    &mut |_| (),
                );
                each(&batch);
            }
        }
    }

    /// Adds to the work in flight what a dead process had launched, and no checkpoint names.
    pub(super) fn add_last_launches(&mut self, names: &mut Names) {
        // After a failed write, launches are no longer crossed off.
        if self.is_live || self.stopped_early || self.is_continued {
            return;
        }
        let mut launches = FxHashMap::from_iter(pending_launches_beside(&self.path));
        if launches.is_empty() {
            return;
        }
        // The process may have died between its last write and crossing off what that held.
        self.read_after(self.checkpointed[0], names, |batch| {
            let measured = batch.measurements.iter().map(|measurement| &measurement.work);
            batch.gpu_work().chain(measured).for_each(|work| _ = launches.remove(&work.correlation));
        });
        let (in_flight, lost_name) = (&mut self.checkpoint.in_flight, lost_name(names));
        in_flight.oldest.iter().chain(&in_flight.later).for_each(|work| _ = launches.remove(&work.correlation));
        in_flight.later.extend(launches.into_iter().map(|(correlation, [id, stack])| {
            let (kind, name) = match id {
                NameId(0) => (WorkKind::Graph, id),
                _ => (WorkKind::Kernel, *self.launch_names.get(&id).unwrap_or(&lost_name)),
            };
            let stack = self.launch_names.get(&stack).copied().unwrap_or_default();
            Unfinished { stack, ..Unfinished::new(kind, name, None, correlation) }
        }));
        in_flight.later.sort_by_key(|work| work.correlation);
        in_flight.behind = in_flight.behind.max(in_flight.later.len() as u64);
    }

    /// A checkpoint vouches for the chunks before it. Where none does, a chunk may hold the final record of something
    /// that is also provisional or in the journal, and that must not count twice.
    pub(super) fn drop_superseded(&mut self, names: &mut Names) {
        if self.loose.is_empty() && self.checkpoint.in_flight.oldest.is_empty() {
            return;
        }
        let vouched = if self.is_damaged { 0 } else { self.checkpointed[1] };
        let mut ranges: FxHashSet<_> = self.loose.ranges.iter().map(|range| (range.span.start, range.thread)).collect();
        let mut marks: FxHashSet<_> = self.loose.marks.iter().map(|mark| (mark.time, mark.thread)).collect();
        let unfinished = &self.checkpoint.in_flight;
        let mut in_flight: FxHashSet<_> =
            unfinished.oldest.iter().chain(&unfinished.later).map(|own| own.correlation).collect();
        let mut collectives: FxHashSet<_> = self.loose.collectives.iter().map(|own| (own.span, own.thread)).collect();
        let mut operators: FxHashSet<_> = self.loose.operators.iter().map(|own| (own.span.start, own.thread)).collect();
        self.read_after(vouched, names, |batch| {
            batch.ranges.iter().for_each(|range| _ = ranges.remove(&(range.span.start, range.thread)));
            batch.marks.iter().for_each(|mark| _ = marks.remove(&(mark.time, mark.thread)));
            batch.collectives.iter().for_each(|own| _ = collectives.remove(&(own.span, own.thread)));
            batch.operators.iter().for_each(|own| _ = operators.remove(&(own.span.start, own.thread)));
            batch.gpu_work().for_each(|work| _ = in_flight.remove(&work.correlation));
        });
        let unfinished = &mut self.checkpoint.in_flight;
        let named = unfinished.later.len();
        unfinished.oldest.retain(|work| in_flight.contains(&work.correlation));
        unfinished.later.retain(|work| in_flight.contains(&work.correlation));
        unfinished.behind = unfinished.behind.saturating_sub((named - unfinished.later.len()) as u64);
        self.loose.operators.retain(|own| operators.contains(&(own.span.start, own.thread)));
        self.loose.collectives.retain(|own| collectives.contains(&(own.span, own.thread)));
        self.loose.ranges.retain(|range| ranges.contains(&(range.span.start, range.thread)));
        self.loose.marks.retain(|mark| marks.contains(&(mark.time, mark.thread)));
    }
}
