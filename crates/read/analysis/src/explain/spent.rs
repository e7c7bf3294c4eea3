//! Idle time, and the ranges that the host spent it in.

use gpu_prof_core::Nanos;
use rustc_hash::FxHashMap;

use super::explanation::Cause;
use super::host::RangeName;

#[derive(Clone, Default)]
pub struct Spent {
    pub time: Nanos,
    /// Nearly always that of the next piece too. Its time is added to the map only when it is not.
    last: Option<(RangeName, Nanos)>,
    by_range: FxHashMap<RangeName, Nanos>,
}

impl Spent {
    #[inline(always)]
    pub fn add(&mut self, time: Nanos, ranges: &[(RangeName, Nanos)]) {
        self.time += time;
        for &(range, own) in ranges {
            match &mut self.last {
                Some((last, sum)) if *last == range => *sum += own.min(time),
                _ => self.turn_to(Some((range, own.min(time)))),
            }
        }
    }

    #[cold]
    fn turn_to(&mut self, next: Option<(RangeName, Nanos)>) {
        if let Some((range, time)) = std::mem::replace(&mut self.last, next) {
            *self.by_range.entry(range).or_default() += time;
        }
    }

    /// The longest first.
    pub fn ranges(&self) -> Vec<(RangeName, Nanos)> {
        let mut all = self.clone();
        all.turn_to(None);
        let mut ranges = Vec::from_iter(all.by_range);
        ranges.sort_unstable_by_key(|&(range, time)| (-time, range));
        ranges
    }
}

/// By cause: all of it, and the part after start-up.
pub type IdleByCause = [(Spent, Nanos); Cause::ALL.len()];
