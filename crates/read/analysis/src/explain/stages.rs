//! Which stage of the run a moment belongs to, and what each stage's time went into.

use gpu_prof_core::{Nanos, Span};
use gpu_prof_trace::{Loop, Phase};

use super::explanation::Cause;
use super::fault::Fault;
use super::startup::Startup;
use super::subject::Subject;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Startup,
    /// The typical steps or, where there are no steps, all after start-up.
    Steady,
    Slow,
    /// What follows the last step.
    After,
}

/// Something that the time of a step goes into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Compute,
    Communication,
    Copies,
    /// Idle, with its work queued or its launch unknown.
    Waiting,
    /// What a slow step has more of compute, because of a lower clock.
    Throttling,
    Idle(Fault),
}

pub type Uses = [Nanos; 5 + Fault::ALL.len()];

impl Use {
    #[inline]
    pub fn of(work: &Subject) -> Use {
        match work {
            Subject::Kernel(_) | Subject::Memset => Use::Compute,
            Subject::Communication(_) => Use::Communication,
            Subject::Copy(_) => Use::Copies,
        }
    }

    pub fn all() -> impl Iterator<Item = Use> {
        let plain = [Use::Compute, Use::Communication, Use::Copies, Use::Waiting, Use::Throttling];
        plain.into_iter().chain(Fault::ALL.map(Use::Idle))
    }

    #[inline]
    pub fn index(self) -> usize {
        match self {
            Use::Compute => 0,
            Use::Communication => 1,
            Use::Copies => 2,
            Use::Waiting => 3,
            Use::Throttling => 4,
            Use::Idle(fault) => 5 + fault as usize,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Use::Compute => "more kernel time",
            Use::Communication => "communication",
            Use::Copies => "copies",
            Use::Waiting => "GPU idle",
            Use::Throttling => "throttling",
            Use::Idle(Fault::Launches) => Cause::Launching.label(),
            Use::Idle(Fault::HostWork) => Cause::Elsewhere.label(),
            Use::Idle(Fault::Synchronization) => Cause::Synchronizing.label(),
            Use::Idle(Fault::Allocation) => Cause::Allocating.label(),
            Use::Idle(Fault::PageableCopy | Fault::SmallCopy) => Cause::Copying.label(),
            Use::Idle(Fault::DataLoading) => "data loading",
            Use::Idle(Fault::Compilation) => "compilation",
            Use::Idle(Fault::GarbageCollection) => "garbage collection",
            Use::Idle(Fault::Gil) => "waiting for the GIL",
            Use::Idle(Fault::Communication) => Cause::Communicating.label(),
        }
    }
}

pub struct Stages<'a> {
    found: Option<&'a Loop>,
    /// It has no time where there are steps.
    pub startup: Startup,
    after: Stage,
    /// Where the last moment that was asked about lies, and the index of its uses.
    current: (Span, Stage, usize),
    /// The step of that moment, or the next.
    index: usize,
    /// Of the typical steps of each kind, of time that is not asked about again, and then of each slow step.
    uses: Vec<Uses>,
    /// The indices of the slow steps.
    slow: Vec<usize>,
}

impl<'a> Stages<'a> {
    /// `after` is the stage of what follows the last step.
    pub fn new(found: Option<&'a Loop>, startup: Startup, after: Stage) -> Self {
        let steps = found.iter().flat_map(|own| &own.steps).enumerate();
        let slow = Vec::from_iter(steps.filter(|(_, step)| step.phase.is_slow()).map(|(index, _)| index));
        let uses = vec![Uses::default(); found.map_or(0, |own| own.kinds.len()) + 1 + slow.len()];
        Stages { found, startup, after, current: (Span::default(), Stage::Startup, 0), index: 0, uses, slow }
    }

    /// With the time until which that holds.
    #[inline]
    pub fn at(&mut self, time: Nanos) -> (Stage, Nanos) {
        if time < self.current.0.start || self.current.0.end <= time {
            self.current = self.look_up(time);
        }
        (self.current.1, self.current.0.end)
    }

    #[cold]
    fn look_up(&mut self, time: Nanos) -> (Span, Stage, usize) {
        let Some(found @ Loop { steps, kinds, .. }) = self.found else {
            return match self.startup.end {
                end if time < end => (Span::new(Nanos::MIN, end), Stage::Startup, 0),
                end => (Span::new(end, Nanos::MAX), Stage::Steady, 0),
            };
        };
        let is_next = steps.get(self.index + 1).is_some_and(|next| next.span.start <= time && time < next.span.end);
        self.index = if is_next { self.index + 1 } else { steps.partition_point(|step| step.span.end <= time) };
        let (index, rest) = (self.index, kinds.len());
        match steps.get(index) {
            None => (Span::new(found.span().end, Nanos::MAX), self.after, rest),
            Some(step) if time < step.span.start => (Span::new(Nanos::MIN, step.span.start), Stage::Startup, rest),
            Some(step) => match step.phase {
                Phase::Startup => (step.span, Stage::Startup, rest),
                Phase::Typical => (step.span, Stage::Steady, step.kind),
                Phase::Interrupted => (step.span, Stage::Steady, rest),
                Phase::Pause | Phase::Drift => {
                    (step.span, Stage::Slow, rest + 1 + self.slow.partition_point(|&own| own < index))
                }
            },
        }
    }

    /// To the step of the last moment that was asked about.
    #[inline]
    pub fn add(&mut self, into: Use, time: Nanos) {
        self.uses[self.current.2][into.index()] += time;
    }

    /// Another process's work on a shared device can begin in one step and last through the next.
    #[inline]
    pub fn spread(&mut self, into: Use, mut span: Span) {
        while span.start < span.end {
            let until = self.at(span.start).1.min(span.end);
            self.add(into, until - std::mem::replace(&mut span.start, until));
        }
    }

    /// How much of `span` each stage has.
    pub fn lengths(&mut self, span: Span) -> [Nanos; 4] {
        let (mut lengths, mut now) = ([0; 4], span.start);
        while now < span.end {
            let (stage, until) = self.at(now);
            lengths[stage as usize] += until.min(span.end) - std::mem::replace(&mut now, until);
        }
        lengths
    }

    /// For each slow step, its index and what it has beyond a typical step of its kind. `typical` counts those that were
    /// gone through.
    pub fn excesses(&self, typical: &[u64]) -> impl Iterator<Item = (usize, Uses)> {
        let slow = self.slow.iter().zip(&self.uses[self.uses.len() - self.slow.len()..]);
        slow.filter_map(move |(&index, own)| {
            let step = &self.found?.steps[index];
            let usual = |at: usize| self.uses[step.kind][at] / typical[step.kind].max(1) as Nanos * step.count as Nanos;
            Some((index, std::array::from_fn(|at| own[at] - usual(at))))
        })
    }
}

/// The largest of them. The cause is unknown if none has any time.
pub fn chief(uses: &Uses) -> (Use, Nanos) {
    Use::all().zip(*uses).filter(|&(_, time)| time > 0).max_by_key(|&(_, time)| time).unwrap_or((Use::Waiting, 0))
}
