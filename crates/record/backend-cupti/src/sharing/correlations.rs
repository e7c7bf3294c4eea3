//! Tells by correlation id which records were asked for. GPU work belongs to whoever was tracing at its launch, whenever it
//! runs, and the id is all that its record says of that moment.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use gpu_prof_system::guest::lock;

/// No record waits to be read through this many changes, even where each step is a window.
const MOST_CHANGES: usize = 1 << 14;

#[derive(Clone, Debug)]
pub struct CorrelationFilter {
    at_first: bool,
    /// Oldest first: from that id on, whether records pass.
    changes: VecDeque<(u32, bool)>,
}

impl CorrelationFilter {
    pub fn new(passes: bool) -> Self {
        CorrelationFilter { at_first: passes, changes: VecDeque::new() }
    }

    /// Ids have 32 bits, and wrap.
    #[inline]
    pub fn passes(&self, id: u32) -> bool {
        let passed = self.changes.partition_point(|(from, _)| id.wrapping_sub(*from) as i32 >= 0);
        passed.checked_sub(1).map_or(self.at_first, |last| self.changes[last].1)
    }

    fn at_last(&self) -> bool {
        self.changes.back().map_or(self.at_first, |own| own.1)
    }

    /// Before the ids can come round to them again.
    fn forget_old(&mut self, newest: u32) {
        while let Some(&(from, passes)) = self.changes.front()
            && (self.changes.len() > MOST_CHANGES || newest.wrapping_sub(from) as i32 > 1 << 30)
        {
            self.changes.pop_front();
            self.at_first = passes;
        }
    }
}

/// CUPTI cannot be asked for the next id, so a change takes that of the next call to begin.
pub struct Correlations {
    filter: Mutex<CorrelationFilter>,
    is_changing: AtomicBool,
}

impl Correlations {
    pub fn new(passes: bool) -> Self {
        Correlations { filter: Mutex::new(CorrelationFilter::new(passes)), is_changing: AtomicBool::new(false) }
    }

    pub fn set(&self, passes: bool) {
        let filter = lock(&self.filter);
        self.is_changing.store(filter.at_last() != passes, Relaxed);
    }

    #[inline]
    pub fn call_begins(&self, id: u32) {
        if self.is_changing.load(Relaxed) {
            let mut filter = lock(&self.filter);
            // A call that was held up has an old id, and the changes must stay in order.
            let is_in_order = filter.changes.back().is_none_or(|(from, _)| id.wrapping_sub(*from) as i32 >= 0);
            if is_in_order && self.is_changing.swap(false, Relaxed) {
                let passes = !filter.at_last();
                filter.changes.push_back((id, passes));
            }
        }
    }

    /// For records that exist by now. `newest` is an id that was met lately.
    pub fn filter(&self, newest: u32) -> CorrelationFilter {
        let mut filter = lock(&self.filter);
        filter.forget_old(newest);
        filter.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_begins_with_the_next_call_and_holds_when_the_ids_wrap() {
        let correlations = Correlations::new(true);
        for (passes, next) in [(false, u32::MAX - 9), (false, u32::MAX - 5), (true, 10)] {
            correlations.set(passes);
            correlations.call_begins(next);
        }
        let filter = correlations.filter(10);
        assert_eq!([u32::MAX - 10, u32::MAX - 9, 9, 10].map(|id| filter.passes(id)), [true, false, false, true]);
        assert!(correlations.filter(3 << 29).passes(5), "the second time round");
    }
}
