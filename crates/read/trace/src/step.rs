//! The loop of each process, and its steps.

use gpu_prof_core::{Kinds, Nanos, ProcessId, Span};

#[derive(Default)]
pub struct Steps {
    pub(crate) loops: Vec<Option<Loop>>,
}

impl Steps {
    /// The kinds of event that they are found from.
    pub const KINDS: Kinds = Kinds::GPU_WORK.and(Kinds::CALLS).and(Kinds::RANGES);

    pub fn of(&self, process: ProcessId) -> Option<&Loop> {
        self.loops.get(process.0)?.as_ref()
    }

    pub fn iter(&self) -> impl Iterator<Item = (ProcessId, &Loop)> {
        self.loops.iter().enumerate().filter_map(|(index, own)| Some((ProcessId(index), own.as_ref()?)))
    }
}

pub struct Loop {
    /// At least one. Each begins where the one before it ends.
    pub steps: Vec<Step>,
    /// The commonest first.
    pub kinds: Vec<StepKind>,
    pub found_by: FoundBy,
    /// The lowest of the first step's.
    pub first_correlation: u64,
}

#[derive(Clone)]
pub enum FoundBy {
    /// With the name of the first, and when it began.
    Range(String, Nanos),
    Repetition,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Step {
    pub number: u64,
    /// How many it stands for, which is 1 unless there are too many to hold.
    pub count: u64,
    /// It ends when its GPU work has, and its range if it has one.
    pub span: Span,
    pub range_end: Option<Nanos>,
    /// An index into [`Loop::kinds`].
    pub kind: usize,
    pub phase: Phase,
    /// Kernels, copies and memsets.
    pub operations: u64,
    /// With overlaps counted once.
    pub gpu_time: Nanos,
    /// Its calls are those up to this one, after those of the step before.
    pub last_correlation: u64,
    /// What a slow one takes beyond a typical one.
    pub excess: Nanos,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    Startup,
    #[default]
    Typical,
    /// It is slower than the steps around it.
    Pause,
    /// It comes after the steps have become slower for good.
    Drift,
    /// Recording was off or counters were measured during it, so its time tells nothing.
    Interrupted,
}

#[derive(Clone, Default)]
pub struct StepKind {
    pub name: String,
    /// The time of a typical one.
    pub typical: Nanos,
    pub drift: Option<Drift>,
}

#[derive(Clone, Copy)]
pub struct Drift {
    pub from: u64,
    /// The time of a step at the end.
    pub to: Nanos,
    pub is_gradual: bool,
}

impl FoundBy {
    pub fn range(&self) -> Option<&str> {
        if let FoundBy::Range(name, _) = self { Some(name) } else { None }
    }
}

impl Phase {
    pub fn is_slow(self) -> bool {
        matches!(self, Phase::Pause | Phase::Drift)
    }

    /// It counts towards the time of a step.
    pub fn is_timed(self) -> bool {
        self == Phase::Typical || self.is_slow()
    }

    pub fn label(self) -> &'static str {
        match self {
            Phase::Startup => "start-up",
            Phase::Typical => "typical",
            Phase::Pause => "pause",
            Phase::Drift => "drift",
            Phase::Interrupted => "interrupted",
        }
    }
}

impl Step {
    /// Of each step that it stands for.
    pub fn duration(&self) -> Nanos {
        self.span.duration() / self.count as Nanos
    }

    pub fn last_number(&self) -> u64 {
        self.number + self.count - 1
    }
}

impl Loop {
    pub fn span(&self) -> Span {
        self.steps[0].span.union(self.steps[self.steps.len() - 1].span)
    }

    /// When its first range began, or else its first work.
    pub fn host_start(&self) -> Nanos {
        if let FoundBy::Range(_, start) = self.found_by { start } else { self.steps[0].span.start }
    }

    pub fn count(&self) -> u64 {
        self.steps[self.steps.len() - 1].last_number() + 1
    }

    /// The step that made the call with that id.
    #[inline]
    pub fn step_of(&self, correlation: u64) -> Option<&Step> {
        let index = self.steps.partition_point(|step| step.last_correlation < correlation);
        self.steps.get(index).filter(|_| correlation >= self.first_correlation)
    }

    #[inline]
    pub fn step_at(&self, time: Nanos) -> Option<&Step> {
        self.steps.get(self.steps.partition_point(|step| step.span.end <= time)).filter(|step| step.span.start <= time)
    }
}
