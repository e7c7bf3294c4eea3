//! Pairs the journal's begins and ends into ranges: in the agent as it runs, and in the reader after a kill.

use gpu_prof_core::{Batch, Collective, Mark, NameId, Nanos, Operator, Range, Span};
use rustc_hash::FxHashMap;

use crate::Entry;
use crate::journal::unpack_values;
use crate::meta::OpenRange;

/// Grows with the number of ranges that are open at once.
#[derive(Default)]
pub struct RangeTracker {
    /// Opened since the last [`Self::take_changes`].
    fresh: FxHashMap<u64, OpenRange>,
    announced: FxHashMap<u64, OpenRange>,
    closed: Vec<u64>,
    pub unmatched_ends: u64,
}

impl RangeTracker {
    pub fn apply(&mut self, entry: Entry<'_>, mut intern: impl FnMut(&[u8]) -> NameId, batch: &mut Batch) {
        match entry {
            Entry::Begin { id, marker, .. } | Entry::Operator { id, marker } => {
                let (domain, name) = (intern(marker.domain), intern(marker.name));
                let style = if let Entry::Begin { style, .. } = entry { Some(style) } else { None };
                let (start, thread, is_operator) = (marker.time, marker.thread, style.is_none());
                self.fresh.insert(
                    id,
                    OpenRange { id, start, thread, domain, name, style: style.unwrap_or_default(), is_operator },
                );
            }
            Entry::End { id, time, thread } => {
                match self.fresh.remove(&id).or_else(|| self.announced.remove(&id).inspect(|_| self.closed.push(id))) {
                    Some(range) => range.add_to(batch, Some((time, thread))),
                    None => self.unmatched_ends += 1,
                }
            }
            Entry::Name { .. } => {}
            Entry::Mark(marker) => {
                let (domain, name) = (intern(marker.domain), intern(marker.name));
                batch.marks.push(Mark { time: marker.time, thread: marker.thread, domain, name });
            }
            Entry::Collective { start, end, thread, operation, values } => {
                let own = unpack_values(values)
                    .collective(&String::from_utf8_lossy(operation), |name| intern(name.as_bytes()));
                batch.collectives.push(Collective { span: Span::new(start, end), thread, ..own });
            }
        }
    }

    pub fn any_open(&self) -> bool {
        !self.fresh.is_empty() || !self.announced.is_empty()
    }

    /// For a checkpoint: the ranges that are newly open, and those of earlier checkpoints that no longer are.
    pub fn take_changes(&mut self) -> (Vec<OpenRange>, Vec<u64>) {
        let opened = self.fresh.values().copied().collect();
        self.announced.extend(self.fresh.drain());
        (opened, std::mem::take(&mut self.closed))
    }

    /// Those that checkpoints have named.
    pub fn announced(&self) -> impl Iterator<Item = OpenRange> {
        self.announced.values().copied()
    }

    pub fn rename(&mut self, mut rename: impl FnMut(NameId) -> NameId) {
        for range in self.fresh.values_mut().chain(self.announced.values_mut()) {
            (range.domain, range.name) = (rename(range.domain), rename(range.name));
        }
    }

    /// Follows what [`Self::take_changes`] gave in the agent.
    pub(crate) fn follow(&mut self, opened: impl Iterator<Item = OpenRange>, closed: &[u64]) {
        self.announced.extend(opened.map(|range| (range.id, range)));
        for id in closed {
            self.announced.remove(id);
        }
    }

    /// Adds those that never ended, oldest first, as yet without a length.
    pub(crate) fn add_open(self, batch: &mut Batch) {
        let mut open: Vec<_> = self.announced.into_values().chain(self.fresh.into_values()).collect();
        open.sort_unstable_by_key(|range| (range.start, range.id));
        open.iter().for_each(|range| range.add_to(batch, None));
    }
}

impl OpenRange {
    /// With the time and the thread of its end, if it has one.
    fn add_to(&self, batch: &mut Batch, end: Option<(Nanos, u32)>) {
        let &OpenRange { start, thread, domain, name, style, is_operator, .. } = self;
        let (span, end_thread) =
            end.map_or((Span::new(start, start), thread), |(end, own)| (Span::new(start, end), own));
        if is_operator {
            batch.operators.push(Operator { span, thread, name, shapes: domain });
        } else {
            batch.ranges.push(Range { span, thread, end_thread, domain, name, style, open: end.is_none() });
        }
    }
}
