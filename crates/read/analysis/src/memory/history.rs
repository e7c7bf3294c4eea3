//! What each of the user's lines held at a limited number of moments. Each is the highest of those that it stands for.

use gpu_prof_core::{Frame, NameId, Names, Nanos, Stack};
use rustc_hash::FxHashMap;

use super::gauge::{Gauge, Moment, Snapshots};
use crate::stack_times::callees;

/// The user's line, and the innermost line of a package that it has called. Under `trainer.train()`, only that tells
/// the weights from the activations.
pub fn holding_lines(stack: Stack<'_>) -> [Option<Frame<'_>>; 2] {
    [stack.user_frame(), callees(stack).first().copied()]
}

#[derive(Clone, Default, PartialEq)]
pub struct Snapshot {
    /// That of the allocation or the free after which it was so.
    pub time: Nanos,
    /// Until the next one.
    lasts: Nanos,
    pub in_use: u64,
    /// By PyTorch.
    pub reserved: u64,
    /// By the index of each line that holds anything. What was there before the trace began is missing.
    pub held: Vec<(usize, u64)>,
}

#[derive(Default)]
pub struct MemoryHistory {
    /// A stack for each distinct [`holding_lines`].
    pub lines: Vec<NameId>,
    /// The peak and the end are among them.
    pub snapshots: Vec<Snapshot>,
}

pub struct Recorder<'a> {
    names: &'a Names,
    most: usize,
    history: MemoryHistory,
    places: FxHashMap<[Option<Frame<'a>>; 2], usize>,
    /// By the number of a holder.
    line_of: Vec<usize>,
    gauges: Vec<Gauge>,
    taken: Snapshots,
    /// The highest of the last `seen` moments, which becomes a snapshot once they are `stride`.
    highest: Option<Snapshot>,
    seen: u64,
    stride: u64,
    first: Option<Nanos>,
    last: Snapshot,
}

impl<'a> Recorder<'a> {
    pub fn new(names: &'a Names, most: usize) -> Self {
        Recorder {
            names,
            most,
            history: MemoryHistory::default(),
            places: FxHashMap::default(),
            line_of: Vec::new(),
            gauges: Vec::new(),
            taken: Snapshots::default(),
            highest: None,
            seen: 0,
            stride: 1,
            first: None,
            last: Snapshot::default(),
        }
    }

    /// Holders are numbered in the order of their first change.
    pub fn change(&mut self, holder: usize, stack: NameId, before: u64, after: u64) {
        if holder == self.line_of.len() {
            let line = self.places.entry(holding_lines(self.names.stack(stack))).or_insert_with(|| {
                self.history.lines.push(stack);
                self.gauges.push(Gauge::default());
                self.gauges.len() - 1
            });
            self.line_of.push(*line);
        }
        let gauge = &mut self.gauges[self.line_of[holder]];
        gauge.set(gauge.now.saturating_add(after).saturating_sub(before), self.taken);
    }

    /// What is held now has been so from `time` on, and is so `until` then.
    pub fn observe(&mut self, time: Nanos, until: Nanos, in_use: u64, reserved: u64) {
        self.last = Snapshot { time, lasts: until.saturating_sub(time), in_use, reserved, held: Vec::new() };
        self.taken.take(Moment::End);
        let is_long = self.last.lasts > self.shortest_kept(time);
        if is_long {
            self.keep_highest();
        }
        if self.highest.as_ref().is_none_or(|highest| highest.in_use < in_use) {
            self.highest = Some(self.last.clone());
            self.taken.take(Moment::Peak);
        }
        self.seen += 1;
        if is_long || self.seen >= self.stride {
            self.keep_highest();
        }
    }

    /// A level that lasts longer is never merged, or the chart would show a spike in its place.
    fn shortest_kept(&mut self, now: Nanos) -> Nanos {
        now.saturating_sub(*self.first.get_or_insert(now)) / (self.most as Nanos / 4)
    }

    fn held_at(&self, moment: Moment) -> Vec<(usize, u64)> {
        self.gauges.iter().map(|own| own.levels(self.taken).at(moment)).enumerate().filter(|own| own.1 > 0).collect()
    }

    fn keep_highest(&mut self) {
        let Some(mut highest) = self.highest.take() else { return };
        (highest.held, self.seen) = (self.held_at(Moment::Peak), 0);
        if self.history.snapshots.len() >= self.most {
            self.thin(highest.time);
        }
        self.history.snapshots.push(highest);
    }

    /// Keeps the higher of each pair of neighbours.
    fn thin(&mut self, now: Nanos) {
        let (longest_merged, mut has_merged) = (self.shortest_kept(now), false);
        self.history.snapshots.dedup_by(|later, earlier| {
            let merges = !has_merged && earlier.lasts.max(later.lasts) <= longest_merged;
            if merges && later.in_use > earlier.in_use {
                std::mem::swap(later, earlier);
            }
            has_merged = merges;
            merges
        });
        self.stride = self.stride.saturating_mul(2);
    }

    pub fn finish(mut self) -> MemoryHistory {
        // A filter may end the moments in the middle of a stride.
        let is_last_highest = self.highest.as_ref().is_none_or(|own| *own == self.last);
        self.keep_highest();
        if !is_last_highest {
            let held = self.held_at(Moment::End);
            self.history.snapshots.push(Snapshot { held, ..self.last });
        }
        self.history
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_million_moments_keep_their_peak_their_pauses_and_their_end() {
        let names = Names::default();
        let (mut recorder, mut level, mut time) = (Recorder::new(&names, 100), 0, 0);
        for at in 0..1_000_000 {
            let (next, lasts) = match at {
                400_001 => (5000, 1),
                700_001 => (3, 500_000),
                999_999 => (7, Nanos::MAX - time),
                _ => (100 + at % 50, 1),
            };
            recorder.change(0, NameId(0), std::mem::replace(&mut level, next), next);
            recorder.observe(time, time + lasts, level, 0);
            time += lasts;
        }
        let all = recorder.finish().snapshots;
        assert!((40..=100).contains(&all.len()), "{}", all.len());
        assert!(all.is_sorted_by_key(|own| own.time) && all.iter().all(|own| own.held == [(0, own.in_use)]));
        let unusual = all.iter().filter(|own| !(100..150).contains(&own.in_use)).map(|own| (own.time, own.in_use));
        assert_eq!(Vec::from_iter(unusual), [(400_001, 5000), (700_001, 3), (1_499_998, 7)]);
    }
}
