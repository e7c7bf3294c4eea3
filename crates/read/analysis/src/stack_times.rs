//! The GPU's time and the host's waits, by the stack behind them. Lines, modules and flame graphs all add these up.

use std::borrow::Cow;

use gpu_prof_core::{Frame, NameForm, NameId, Names, Nanos, Stack};
use gpu_prof_trace::Trace;
use rustc_hash::FxHashMap;

use crate::naming::{Name, Naming};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Times {
    /// Of the kernels, copies and memsets that were launched there. Work that overlaps counts twice.
    pub gpu: Nanos,
    pub operations: u64,
    /// The host waited there for the GPU.
    pub wait: Nanos,
    /// The GPU waited while the host was there.
    pub idle: Nanos,
}

impl Times {
    #[inline]
    pub fn add(&mut self, other: Times) {
        let Times { gpu, operations, wait, idle } = *self;
        *self = Times {
            gpu: gpu + other.gpu,
            operations: operations + other.operations,
            wait: wait + other.wait,
            idle: idle + other.idle,
        };
    }

    /// The part of the GPU's timeline that it accounts for.
    pub fn of_device(self) -> Nanos {
        self.gpu + self.idle
    }
}

/// By a stack, which may be the empty one, and for the GPU's work by its name too.
#[derive(Clone, Default)]
pub struct StackTimes(pub(crate) FxHashMap<(NameId, Option<Name>), Times>);

impl StackTimes {
    /// In an order that depends only on their texts. Each has the name of its work, unless it is a wait or idle time.
    pub fn each<'a>(&self, trace: &'a Trace) -> Vec<(Stack<'a>, Option<Cow<'a, str>>, Times)> {
        let (run, mut known) = (trace.run(), FxHashMap::default());
        let naming = Naming { run, form: NameForm::Demangled };
        let mut spelled = |name| known.entry(name).or_insert_with(|| naming.full(name)).clone();
        let mut all = Vec::from_iter(
            self.0.iter().map(|(&(stack, name), &own)| (run.names.stack(stack), name.map(&mut spelled), own)),
        );
        all.sort_by(|one, other| (one.0.0, &one.1).cmp(&(other.0.0, &other.1)));
        all
    }

    pub(crate) fn add(&mut self, stack: NameId, work: Option<Name>, times: Times) {
        self.0.entry((stack, work)).or_default().add(times);
    }

    pub(crate) fn by_stack(&self) -> FxHashMap<NameId, Times> {
        let mut sums = FxHashMap::<_, Times>::default();
        self.0.iter().for_each(|(&(stack, _), &own)| sums.entry(stack).or_default().add(own));
        sums
    }

    /// By the user's line, those with most of the GPU's timeline first. What has no line comes last.
    pub fn by_line<'a>(&self, names: &'a Names) -> Vec<(Option<Frame<'a>>, Times)> {
        let mut sums = FxHashMap::<_, Times>::default();
        self.by_stack()
            .into_iter()
            .for_each(|(stack, own)| sums.entry(names.stack(stack).user_frame()).or_default().add(own));
        let mut lines = Vec::from_iter(sums);
        lines.sort_by_key(|&(line, own)| (line.is_none(), -own.of_device(), -own.wait, line));
        lines
    }
}

/// Those of each part of a run.
#[derive(Default)]
pub struct StagedTimes {
    pub steady: StackTimes,
    pub slow_steps: StackTimes,
    /// Start-up, and what follows the last step.
    pub rest: StackTimes,
}

impl StagedTimes {
    pub fn whole(&self) -> StackTimes {
        merged(&[&self.steady, &self.slow_steps, &self.rest])
    }

    pub fn after_startup(&self) -> StackTimes {
        merged(&[&self.steady, &self.slow_steps])
    }
}

fn merged(parts: &[&StackTimes]) -> StackTimes {
    let mut all = StackTimes::default();
    parts.iter().flat_map(|own| &own.0).for_each(|(&(stack, work), &own)| all.add(stack, work, own));
    all
}

pub fn has_stacks(names: &Names) -> bool {
    names.iter().any(|(_, text)| Stack::is_one(text))
}

/// The frames of packages that the user's line has called, the innermost first. PyTorch's own only pass a call on.
pub fn callees(stack: Stack<'_>) -> Vec<Frame<'_>> {
    let line = stack.user_frame();
    let inside = stack.frames().take_while(|&frame| Some(frame) != line);
    let is_of_package = |frame: &Frame<'_>| frame.path_in_packages().is_some_and(|path| !path.starts_with("torch/"));
    inside.filter(|frame| frame.line != 0 && is_of_package(frame)).collect()
}
