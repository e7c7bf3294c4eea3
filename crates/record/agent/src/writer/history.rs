//! Adds up the whole run, whose trace will not all be there.

use std::cmp::Reverse;
use std::sync::Mutex;

use gpu_prof_core::{Batch, GpuWork, History, NameId, Names, Nanos, SlowStep, WorkTotal};
use gpu_prof_loops::{Sign, StepTracker};
use gpu_prof_system::guest::lock;
use rustc_hash::FxHashMap;

const MOST_KERNELS: usize = 100;

/// A count and a time.
#[derive(Clone, Copy, Default)]
struct Sum(u64, Nanos);

impl Sum {
    fn add(&mut self, work: &GpuWork) {
        if work.span.is_possible() {
            *self = self.plus(Sum(1, work.span.duration()));
        }
    }

    fn plus(self, other: Sum) -> Sum {
        Sum(self.0 + other.0, self.1.saturating_add(other.1))
    }
}

#[derive(Default)]
pub struct HistoryLog {
    pub steps: StepTracker,
    last_in_window: Option<Nanos>,
    kernels: FxHashMap<NameId, Sum>,
    copies: Sum,
    memsets: Sum,
}

impl HistoryLog {
    /// Their names are the process's.
    pub fn add_events(&mut self, events: &Batch) {
        events.kernels.iter().for_each(|own| self.kernels.entry(own.name).or_default().add(&own.work));
        events.copies.iter().for_each(|own| self.copies.add(&own.work));
        events.memsets.iter().for_each(|own| self.memsets.add(&own.work));
    }

    /// Returns the slow steps of which the trace has anything.
    pub fn add_signs(&mut self, signs: &[(Sign, Nanos, bool)], names: &Mutex<Names>) -> Vec<SlowStep> {
        let add = |&(sign, time, is_in_window): &(Sign, Nanos, bool)| {
            self.last_in_window = if is_in_window { Some(time) } else { self.last_in_window };
            self.steps.add(sign, time, names).filter(|step| self.last_in_window >= Some(step.span.start))
        };
        signs.iter().filter_map(add).collect()
    }

    pub fn history(&self, names: &Mutex<Names>) -> History {
        let mut kernels = Vec::from_iter(self.kernels.iter().map(|(&name, &sum)| (name, sum)));
        kernels.sort_unstable_by_key(|&(name, sum)| (Reverse(sum.1), name));
        let rest = kernels.iter().skip(MOST_KERNELS).fold(Sum::default(), |rest, own| rest.plus(own.1));
        let names = lock(names);
        let named = kernels.iter().take(MOST_KERNELS).map(|&(name, sum)| (names.get(name), sum));
        let all = named.chain([("[other kernels]", rest), ("[copies]", self.copies), ("[memsets]", self.memsets)]);
        let total = |(name, Sum(count, time)): (&str, Sum)| WorkTotal { name: name.to_owned(), count, time };
        let mut totals = Vec::from_iter(all.filter(|own| own.1.0 > 0).map(total));
        totals.sort_by_key(|own| Reverse(own.time));
        History { steps: self.steps.times().clone(), totals }
    }
}
