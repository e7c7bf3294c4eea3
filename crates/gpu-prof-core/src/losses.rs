//! What a process did that its events do not show.

use gpu_prof_strings::symbol;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{NameId, Names, Nanos, Queue};

/// What is known to be missing from a process's events.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Losses {
    pub dropped: u64,
    /// The vendor's count of dropped records could not be read, so `dropped` is a lower bound.
    pub dropped_unknown: bool,
    /// Pops and ends that had no range to close.
    pub unmatched_ends: u64,
    pub in_flight: InFlight,
    /// After an abrupt end, GPU records this recent may be missing.
    pub flush_interval: Nanos,
    /// Markers outlive an abrupt end, up to the last one.
    pub markers_are_durable: bool,
    /// The agent saw the end coming, and wrote all it had.
    pub flushed_at_end: bool,
    /// The end of the last event that was written, where writing then failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped_at: Option<Nanos>,
    /// The work of launches up to this correlation may be in segments that are gone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deleted_up_to: Option<u64>,
}

impl Losses {
    /// Moves it to another run's time axis and table of names.
    pub fn rebase(&mut self, shift: Nanos, rename: impl Fn(NameId) -> NameId) {
        self.stopped_at = self.stopped_at.map(|time| time.saturating_add(shift));
        self.in_flight.rename(rename);
    }
}

/// GPU work that was launched and has no times yet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct InFlight {
    /// The oldest such work of each context: what the rest is waiting for.
    pub oldest: Vec<Unfinished>,
    /// How much more there is. It is queued, or has run and is held back by the vendor's library.
    pub behind: u64,
    /// As much of that as is known by name, in the order of its launch.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub later: Vec<Unfinished>,
    #[serde(skip_serializing_if = "AfterFault::is_unknown")]
    pub after_fault: AfterFault,
    /// The function in which a device-side assert failed, as the driver named it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asserted_in: Option<String>,
}

/// What the lack of times proves, once the GPU has faulted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AfterFault {
    /// The oldest work of each context had not finished. Work on other streams may have.
    OldestUnfinished,
    AllUnfinished,
    /// The fault may have taken the times of finished work with it.
    TimesLost,
    /// No fault was seen, or the recording does not tell. It proves as little.
    #[default]
    #[serde(other)]
    Unknown,
}

impl AfterFault {
    pub fn is_unknown(&self) -> bool {
        *self == AfterFault::Unknown
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unfinished {
    pub kind: WorkKind,
    /// Empty unless it is a kernel.
    pub name: NameId,
    /// `None` where only the launch is known.
    pub queue: Option<Queue>,
    pub correlation: u64,
    /// It may start before the kernel ahead of it on its stream has ended, as a programmatic dependent launch does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub overlaps: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_in_graph: bool,
    /// A call that waited for it succeeded, so only its times are missing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_finished: bool,
    /// That of its launch.
    #[serde(default, skip_serializing_if = "is_none")]
    pub stack: NameId,
}

fn is_none(name: &NameId) -> bool {
    *name == NameId::default()
}

impl Unfinished {
    pub fn new(kind: WorkKind, name: NameId, queue: Option<Queue>, correlation: u64) -> Self {
        let (overlaps, is_in_graph, has_finished, stack) = Default::default();
        Unfinished { kind, name, queue, correlation, overlaps, is_in_graph, has_finished, stack }
    }

    /// As in "kernel gemm", or "a copy".
    pub fn title(&self, names: &Names) -> String {
        match self.kind {
            WorkKind::Kernel => format!("kernel {}", symbol::shorten(names.get(self.name), 60)),
            WorkKind::Copy => "a copy".to_owned(),
            WorkKind::Memset => "a memset".to_owned(),
            WorkKind::Graph => "a graph".to_owned(),
        }
    }

    /// As in " at train.py:12", or nothing.
    pub fn line(&self, names: &Names) -> String {
        names.stack(self.stack).user_frame().map(|frame| format!(" at {}", frame.short_place())).unwrap_or_default()
    }

    /// As in " (device 0, stream 7)", or nothing.
    pub fn place(&self) -> String {
        self.queue.map(|queue| format!(" (device {}, stream {})", queue.device, queue.stream)).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkKind {
    Kernel,
    Copy,
    Memset,
    /// The launch of a graph, whose nodes are not known.
    Graph,
}

impl InFlight {
    /// A backend names no more than this behind the oldest.
    pub const MOST_LATER: usize = 1 << 14;

    pub fn push_later(&mut self, work: Unfinished) {
        self.behind += 1;
        if self.later.len() < Self::MOST_LATER {
            self.later.push(work);
        }
    }

    pub fn count(&self) -> u64 {
        self.behind.saturating_add(self.oldest.len() as u64)
    }

    pub fn unnamed(&self) -> u64 {
        self.behind.saturating_sub(self.later.len() as u64)
    }

    pub fn rename(&mut self, mut rename: impl FnMut(NameId) -> NameId) {
        for work in self.oldest.iter_mut().chain(&mut self.later) {
            (work.name, work.stack) = (rename(work.name), rename(work.stack));
        }
    }

    /// All that is known by name in the order of its launch, each with whether it can be the cause of a fault.
    pub fn listed(&self, names: &Names) -> Vec<(Unfinished, bool)> {
        let mut listed = Vec::from_iter(self.oldest.iter().chain(&self.later).map(|&work| (work, !work.has_finished)));
        listed.sort_by_key(|(work, _)| work.correlation);
        let is_surely_unfinished = |queue| match self.after_fault {
            AfterFault::TimesLost | AfterFault::Unknown => false,
            AfterFault::OldestUnfinished => self.oldest.iter().any(|work| work.queue == Some(queue)),
            AfterFault::AllUnfinished => true,
        };
        // For each stream, whether the last work met on it may have started.
        let mut has_started = FxHashMap::default();
        for (work, may_have_started) in &mut listed {
            if let Some(queue) = work.queue.filter(|&queue| !work.has_finished && is_surely_unfinished(queue)) {
                *may_have_started = has_started.get(&queue).is_none_or(|&before| before && work.overlaps);
                has_started.insert(queue, *may_have_started);
            }
        }
        self.narrow_to_assert(&mut listed, names);
        listed
    }

    /// The function may be one that kernels call, such as a lambda's `operator()`. It then rules none out.
    fn narrow_to_assert(&self, listed: &mut [(Unfinished, bool)], names: &Names) {
        let Some(function) = &self.asserted_in else { return };
        let function = symbol::base_name(function.split(" [with ").next().unwrap_or_default());
        let mut known = FxHashMap::default();
        let mut is_it = |name| *known.entry(name).or_insert_with(|| symbol::base_name(names.get(name)) == function);
        if listed.iter().any(|&(work, is_suspect)| is_suspect && is_it(work.name)) {
            listed.iter_mut().for_each(|(work, is_suspect)| *is_suspect &= is_it(work.name));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each is a stream, and whether it overlaps the one before.
    fn suspects(after_fault: AfterFault, launched: &[(u32, bool)]) -> Vec<u64> {
        let mut all = launched.iter().zip(0..).map(|(&(stream, overlaps), correlation)| Unfinished {
            overlaps,
            ..Unfinished::new(WorkKind::Kernel, NameId(1), Some(Queue { stream, ..Queue::default() }), correlation)
        });
        let mut in_flight = InFlight { oldest: Vec::from_iter(all.next()), after_fault, ..InFlight::default() };
        all.for_each(|work| in_flight.push_later(work));
        in_flight.listed(&Names::default()).into_iter().filter(|own| own.1).map(|own| own.0.correlation).collect()
    }

    #[test]
    fn only_work_that_may_have_started_can_have_faulted() {
        let two_streams = [(7, false), (7, false), (8, false), (8, false), (7, true)];
        assert_eq!(suspects(AfterFault::AllUnfinished, &two_streams), [0, 2]);
        assert_eq!(suspects(AfterFault::OldestUnfinished, &two_streams), [0, 2, 3]);
        assert_eq!(suspects(AfterFault::TimesLost, &two_streams), [0, 1, 2, 3, 4]);
        assert_eq!(suspects(AfterFault::AllUnfinished, &[(7, true), (7, true), (7, false), (7, true)]), [0, 1]);
    }
}
