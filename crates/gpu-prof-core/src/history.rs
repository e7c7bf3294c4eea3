//! The whole run of a process in little space, where its trace covers only a part of it.

use serde::{Deserialize, Serialize};

use crate::{Nanos, Span};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    pub steps: StepTimes,
    /// Of all the GPU work that was ever traced, the largest first.
    pub totals: Vec<WorkTotal>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkTotal {
    /// A kernel's, as the linker knows it, or words in brackets for other work.
    pub name: String,
    pub count: u64,
    pub time: Nanos,
}

/// As the host saw them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct StepTimes {
    /// Neighbours are merged as the run grows.
    pub intervals: Vec<StepInterval>,
    /// The longest of the slow ones, in their order.
    pub slow: Vec<SlowStep>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct StepInterval {
    pub first: u64,
    pub count: u64,
    pub start: Nanos,
    pub total: Nanos,
    pub longest: Nanos,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SlowStep {
    pub number: u64,
    pub span: Span,
    /// The mean of the steps before it.
    pub typical: Nanos,
}

/// How far a process has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub steps: u64,
    /// The mean of the latest.
    pub step_time: Nanos,
}

impl StepTimes {
    const MOST_INTERVALS: usize = 256;
    const MOST_SLOW: usize = 64;

    pub fn count(&self) -> u64 {
        self.intervals.last().map_or(0, |last| last.first.saturating_add(last.count))
    }

    pub fn add(&mut self, span: Span) {
        let (first, time) = (self.count(), span.duration());
        let step = StepInterval { first, count: 1, start: span.start, total: time, longest: time };
        // The first has the width that all are filled to.
        let width = self.intervals.first().map_or(1, |own| own.count);
        match self.intervals.last_mut() {
            Some(last) if last.count < width => last.merge(&step),
            _ => self.intervals.push(step),
        }
        if self.intervals.len() > Self::MOST_INTERVALS {
            self.intervals.dedup_by(|later, own| (own.count == width).then(|| own.merge(later)).is_some());
        }
    }

    pub fn add_slow(&mut self, step: SlowStep) {
        self.slow.push(step);
        let shortest = (0..self.slow.len()).min_by_key(|&at| self.slow[at].span.duration());
        shortest.filter(|_| self.slow.len() > Self::MOST_SLOW).map(|at| self.slow.remove(at));
    }

    pub fn shift(&mut self, shift: Nanos) {
        self.intervals.iter_mut().for_each(|own| own.start = own.start.saturating_add(shift));
        self.slow.iter_mut().for_each(|own| own.span = own.span.shifted(shift));
    }
}

impl StepInterval {
    fn merge(&mut self, later: &StepInterval) {
        self.count += later.count;
        (self.total, self.longest) = (self.total.saturating_add(later.total), self.longest.max(later.longest));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_steps_takes_bounded_room_and_keeps_its_sum_and_its_longest() {
        let mut times = StepTimes::default();
        (0..100_001).for_each(|step| times.add(Span::new(100 * step, 100 * step + if step == 777 { 90 } else { 10 })));
        assert_eq!((times.count(), times.intervals.len()), (100_001, 196));
        assert_eq!(times.intervals.iter().map(|own| own.total).sum::<Nanos>(), 1_000_090);
        assert_eq!(
            times.intervals[1],
            StepInterval { first: 512, count: 512, start: 51_200, total: 5200, longest: 90 }
        );
    }
}
