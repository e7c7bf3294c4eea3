//! Finds which calls each step's range has made.

use std::sync::Arc;

use gpu_prof_core::{Chunk, Fields, Kinds, NO_CORRELATION, Nanos, ProcessId, Span};

use crate::filter::Selection;
use crate::fold::{Events, Fold};

/// It is a fold, so that it can share the scan of the calls with another.
#[derive(Default)]
pub struct CallLimits {
    /// For each process, the times between its steps, or none.
    times: Arc<[Vec<Nanos>]>,
    /// For calls that began between the same two times: their process, the index of the later time, and their ids' span.
    found: Vec<(ProcessId, usize, [u64; 2])>,
}

impl CallLimits {
    pub(super) fn at(times: Vec<Vec<Nanos>>) -> CallLimits {
        CallLimits { times: times.into(), found: Vec::new() }
    }

    /// For each time of each process, an id above those of the calls that had begun by then, and not above any later one.
    pub(super) fn finish(self) -> Vec<Vec<u64>> {
        let mut all = Vec::from_iter(self.times.iter().map(|own| (NO_CORRELATION, vec![0; own.len() + 1])));
        for (process, at, [low, high]) in self.found {
            let (lowest, limits) = &mut all[process.0];
            (*lowest, limits[at]) = (low.min(*lowest), limits[at].max(high + 1));
        }
        let rising = |(mut least, mut limits): (u64, Vec<u64>)| {
            limits.pop();
            limits.iter_mut().for_each(|own| (least, *own) = (least.max(*own), least.max(*own)));
            limits
        };
        all.into_iter().map(rising).collect()
    }
}

impl Fold for CallLimits {
    fn fields(&self) -> Fields {
        Fields::named(Kinds::CALLS, &["correlation"])
    }

    fn needs(&self, chunk: &Chunk, _: &Selection) -> bool {
        chunk.is_of(Kinds::CALLS) && self.times.get(chunk.process.0).is_some_and(|own| !own.is_empty())
    }

    fn empty(&self) -> Self {
        CallLimits { times: self.times.clone(), found: Vec::new() }
    }

    fn add(&mut self, Events { chunk, all, .. }: Events<'_>) {
        let Some(times) = self.times.get(chunk.process.0).filter(|own| !own.is_empty()) else { return };
        let mut calls = &all.calls[..];
        while let Some(first) = calls.first() {
            let at = times.partition_point(|&time| time < first.span.start);
            let before = at.checked_sub(1).map_or(Nanos::MIN, |at| times[at]);
            let (between, mut ids, mut count) =
                (Span::new(before, times.get(at).copied().unwrap_or(Nanos::MAX)), [NO_CORRELATION, 0], 0);
            for call in calls.iter().take_while(|own| between.start < own.span.start && own.span.start <= between.end) {
                let known = if call.correlation == NO_CORRELATION { 0 } else { call.correlation };
                (ids, count) = ([ids[0].min(call.correlation), ids[1].max(known)], count + 1);
            }
            calls = &calls[count.max(1)..];
            match self.found.last_mut().filter(|last| (last.0, last.1) == (chunk.process, at)) {
                Some((.., last)) => *last = [last[0].min(ids[0]), last[1].max(ids[1])],
                None => self.found.push((chunk.process, at, ids)),
            }
        }
    }

    fn merge(&mut self, mut other: Self) {
        self.found.append(&mut other.found);
    }
}
