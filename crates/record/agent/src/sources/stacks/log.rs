//! The stacks of the latest calls, kept until the backend's records of them arrive.

use std::collections::VecDeque;

use gpu_prof_core::{NameId, Unfinished};

/// A record is two flushes late at most, and this is several seconds of the quickest Python loop. They take 4 MB.
const MOST_CALLS: usize = 1 << 19;

#[derive(Default)]
pub struct Log {
    /// In the order of their correlations, of which the low half is kept, and may wrap.
    calls: VecDeque<(u32, NameId)>,
    /// Where the last one was found. Records come nearly in order.
    cursor: usize,
    /// Work may be stuck for longer than its call is remembered.
    oldest: Vec<(u64, NameId)>,
}

fn is_before(one: u32, other: u32) -> bool {
    (one.wrapping_sub(other) as i32) < 0
}

impl Log {
    #[inline]
    pub fn add(&mut self, correlation: u64, stack: NameId) {
        if self.calls.len() == MOST_CALLS {
            self.calls.pop_front();
            self.cursor = self.cursor.saturating_sub(1);
        }
        let id = correlation as u32;
        match self.calls.back() {
            // Another thread has overtaken this one.
            Some(last) if is_before(id, last.0) => self.calls.insert(self.place_of(id), (id, stack)),
            _ => self.calls.push_back((id, stack)),
        }
    }

    /// The empty name if it is not there.
    #[inline]
    pub fn find(&mut self, correlation: u64) -> NameId {
        let id = correlation as u32;
        let is_next = self.calls.get(self.cursor + 1).is_some_and(|own| own.0 == id);
        self.cursor = if is_next { self.cursor + 1 } else { self.place_of(id) };
        self.calls.get(self.cursor).filter(|own| own.0 == id).map_or(NameId(0), |own| own.1)
    }

    pub fn complete_oldest(&mut self, oldest: &mut [Unfinished]) {
        for work in oldest.iter_mut().filter(|work| work.stack == NameId(0)) {
            let known = self.oldest.iter().find(|own| own.0 == work.correlation).map(|own| own.1);
            work.stack = known.unwrap_or_else(|| self.find(work.correlation));
        }
        self.oldest = oldest.iter().map(|work| (work.correlation, work.stack)).collect();
    }

    fn place_of(&self, id: u32) -> usize {
        self.calls.partition_point(|own| is_before(own.0, id))
    }
}
