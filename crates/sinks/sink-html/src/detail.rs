//! The intervals in which no event is merged into a summary, and their budget.

use gpu_prof_core::{Nanos, ProcessId, Span};
use serde_json::{Value, json};

use crate::block::NO_INTERVAL;

const MOST_EVENTS: usize = 350_000;
/// One that has more keeps its beginning, and leaves room for the others.
const MOST_EVENTS_OF_ONE: usize = 150_000;

/// Intervals are numbered from the most wanted, and given up from the last.
#[derive(Default)]
pub struct Detail {
    intervals: Vec<Interval>,
    processes: Vec<OfProcess>,
    /// Those with a lower number are still kept.
    pub kept: u32,
    pub events: usize,
}

struct Interval {
    process: ProcessId,
    span: Span,
    events: usize,
}

#[derive(Clone, Default)]
struct OfProcess {
    numbers: Vec<u32>,
    /// It lies between intervals. Events come by time, so it answers for nearly all.
    between: Option<Span>,
}

impl Detail {
    pub fn new(wanted: &[(ProcessId, Span)]) -> Detail {
        let mut processes = vec![OfProcess::default(); wanted.iter().map(|own| own.0.0 + 1).max().unwrap_or(0)];
        wanted.iter().zip(0..).for_each(|(own, number)| processes[own.0.0].numbers.push(number));
        let intervals = wanted.iter().map(|&(process, span)| Interval { process, span, events: 0 }).collect();
        Detail { intervals, processes, kept: wanted.len() as u32, events: 0 }
    }

    /// The first that `span` touches.
    #[inline]
    pub fn interval_of(&mut self, process: ProcessId, span: Span) -> u32 {
        match self.processes.get(process.0) {
            Some(own) if !own.between.is_some_and(|between| between.contains(span)) => self.search(process, span),
            _ => NO_INTERVAL,
        }
    }

    fn search(&mut self, process: ProcessId, span: Span) -> u32 {
        let (own, mut between) = (&mut self.processes[process.0], Span::new(Nanos::MIN, Nanos::MAX));
        for &number in own.numbers.iter().take_while(|&&number| number < self.kept) {
            match self.intervals[number as usize].span {
                Span { end, .. } if end < span.start => between.start = between.start.max(end + 1),
                Span { start, .. } if start > span.end => between.end = between.end.min(start - 1),
                _ => return number,
            }
        }
        own.between = Some(between);
        NO_INTERVAL
    }

    /// Counts an event that starts at `time` and is kept for that interval.
    pub fn count(&mut self, number: u32, time: Nanos) {
        let own = &mut self.intervals[number as usize];
        (own.events, self.events) = (own.events + 1, self.events + 1);
        if own.events == MOST_EVENTS_OF_ONE {
            own.span.end = own.span.end.min(time);
        }
        if self.events > MOST_EVENTS {
            self.give_up_one();
        }
    }

    /// The last that has any event.
    pub fn give_up_one(&mut self) {
        let last = self.intervals[..self.kept as usize].iter().rposition(|own| own.events > 0);
        self.events -= last.map_or(0, |last| self.intervals[last].events);
        self.kept = last.unwrap_or(0) as u32;
    }

    pub fn describe(&self) -> Vec<Value> {
        let kept = self.intervals[..self.kept as usize].iter().filter(|own| own.span.start < own.span.end);
        kept.map(|own| json!({ "process": own.process.0, "start": own.span.start, "end": own.span.end })).collect()
    }
}
