//! What each of a framework's operators had the GPU do. Work belongs to the innermost operator around its launch, as in
//! PyTorch's own tables.

use gpu_prof_core::{CallRole, Kinds, NameId, Operator, ProcessId, Span};
use gpu_prof_trace::{Call, Item, Launch, Query, Trace, Work};
use rustc_hash::FxHashMap;

use crate::distribution::Distribution;
use crate::naming::{Name, Naming, Synonyms};

pub const QUERY: Query<'static> =
    Query { intervals: Kinds::OPERATORS, launch: Some(Launch::Shortest), other_calls: is_counted, ..Query::NOTHING };

fn is_counted(role: CallRole) -> bool {
    matches!(role, CallRole::Wait | CallRole::Copy | CallRole::Allocate)
}

#[derive(Clone, Default)]
pub struct Sum {
    pub calls: u64,
    pub cpu_time: u128,
    /// With that of the operators in it.
    pub total_gpu_time: u128,
    /// The part of those two that lies in a call of the same operator with other shapes.
    in_other_shapes: (u128, u128),
    /// Of each call that launched work itself.
    pub own_gpu_times: Distribution,
    /// Its own kernels and transfers, each with its time and its count.
    pub work: FxHashMap<Name, (u128, u64)>,
}

impl Sum {
    pub fn gpu_time(&self) -> u128 {
        self.work.values().map(|&(time, _)| time).sum()
    }

    fn merge(&mut self, other: &Sum) {
        self.calls += other.calls;
        self.cpu_time += other.cpu_time;
        self.total_gpu_time += other.total_gpu_time;
        self.in_other_shapes.0 += other.in_other_shapes.0;
        self.in_other_shapes.1 += other.in_other_shapes.1;
        self.own_gpu_times.merge(&other.own_gpu_times);
        other.work.iter().for_each(|(&name, &(time, count))| self.add_work(name, time, count));
    }

    /// Makes one of the kernels that read the same.
    pub fn merge_synonyms(&mut self, synonyms: &Synonyms, naming: Naming<'_>) {
        for (name, (time, count)) in std::mem::take(&mut self.work) {
            let name = if let Name::Kernel(kernel, _) = name {
                Name::Kernel(synonyms.first(naming, kernel), None)
            } else {
                name
            };
            self.add_work(name, time, count);
        }
    }

    fn add_work(&mut self, name: Name, time: u128, count: u64) {
        let own = self.work.entry(name).or_default();
        *own = (own.0 + time, own.1 + count);
    }
}

#[derive(Default)]
pub struct OperatorTimes {
    /// By name and shapes. The empty name has the work that was launched in no operator.
    pub sums: FxHashMap<(NameId, NameId), Sum>,
    /// How often the host waited, copied or allocated in each outermost operator, which is the one that the script calls.
    pub calls: FxHashMap<(CallRole, NameId), u64>,
}

/// An operator that the sweep is in.
struct Open {
    operator: Operator,
    own: Option<u64>,
    total: u128,
}

/// The operators that the sweep is in, on one thread. An operator that calls itself has its time only in the outermost call.
#[derive(Default)]
struct Stack {
    open: Vec<Open>,
    /// How many of them have each name, and each name with its shapes.
    counts: FxHashMap<(NameId, Option<NameId>), u32>,
    /// The last that lay in no other.
    outermost: Option<Operator>,
}

impl Stack {
    fn push(&mut self, operator: Operator) {
        [None, Some(operator.shapes)]
            .into_iter()
            .for_each(|shapes| *self.counts.entry((operator.name, shapes)).or_default() += 1);
        self.open.push(Open { operator, own: None, total: 0 });
    }

    /// Also tells whether it lay in one of its name, and in one of its name and shapes.
    fn pop_if(&mut self, is_over: impl FnOnce(&Operator) -> bool) -> Option<(Open, [bool; 2])> {
        let last = self.open.pop_if(|last| is_over(&last.operator))?;
        let is_inner = [None, Some(last.operator.shapes)].map(|shapes| {
            let count = self.counts.entry((last.operator.name, shapes)).or_insert(1);
            *count -= 1;
            *count > 0
        });
        Some((last, is_inner))
    }
}

impl OperatorTimes {
    pub fn of(trace: &Trace) -> std::io::Result<OperatorTimes> {
        let (mut times, mut processes) = (OperatorTimes::default(), Vec::new());
        if trace.count(Kinds::OPERATORS) > 0 {
            processes.extend(trace.processes().into_iter().map(|own| [own]));
        }
        let sweep = |trace: &Trace, &[process]: &[ProcessId; 1]| {
            let mut sweep = OperatorSweep::new(trace, process);
            trace.sweep(&[process], QUERY, &mut |item| {
                sweep.add(&item);
                Ok(())
            })?;
            Ok(sweep.finish())
        };
        trace.each_group("Finding each operator's work", &processes, sweep, |_, own| {
            times.merge(own);
            Ok(())
        })?;
        Ok(times)
    }

    pub fn merge(&mut self, other: OperatorTimes) {
        other.sums.into_iter().for_each(|(key, sum)| self.sums.entry(key).or_default().merge(&sum));
        other.calls.into_iter().for_each(|(key, count)| *self.calls.entry(key).or_default() += count);
    }

    /// With all shapes together.
    pub fn by_name(&self) -> FxHashMap<NameId, Sum> {
        let mut sums = FxHashMap::<_, Sum>::default();
        self.sums.iter().for_each(|(&(name, _), sum)| sums.entry(name).or_default().merge(sum));
        for sum in sums.values_mut() {
            let (cpu_time, gpu_time) = std::mem::take(&mut sum.in_other_shapes);
            (sum.cpu_time, sum.total_gpu_time) = (sum.cpu_time - cpu_time, sum.total_gpu_time - gpu_time);
        }
        sums
    }

    fn add_work(&mut self, key: (NameId, NameId), work: &Work) {
        let name = work.kernel().map_or(Name::Transfer(work.copy()), |kernel| Name::Kernel(kernel, None));
        self.sums.entry(key).or_default().add_work(name, work.span.duration() as u128, 1);
    }

    /// Closes the operators that do not hold `next`.
    fn close_before(&mut self, stack: &mut Stack, next: Option<Span>, is_selected: impl Fn(Span) -> bool) {
        let holds_next = |own: &Operator| next.is_some_and(|span| own.span.contains(span));
        while let Some((Open { operator, own, total }, [in_name, in_shapes])) = stack.pop_if(|last| !holds_next(last)) {
            stack.open.last_mut().into_iter().for_each(|parent| parent.total += total);
            if total > 0 || is_selected(operator.span) {
                let sum = self.sums.entry((operator.name, operator.shapes)).or_default();
                sum.calls += 1;
                let (cpu, gpu) = if in_shapes { (0, 0) } else { (operator.span.duration() as u128, total) };
                (sum.cpu_time, sum.total_gpu_time) = (sum.cpu_time + cpu, sum.total_gpu_time + gpu);
                if in_name {
                    sum.in_other_shapes = (sum.in_other_shapes.0 + cpu, sum.in_other_shapes.1 + gpu);
                }
                own.inspect(|&time| sum.own_gpu_times.add(time));
            }
        }
    }
}

/// Of one process.
pub struct OperatorSweep<'a> {
    trace: &'a Trace,
    process: ProcessId,
    times: OperatorTimes,
    threads: FxHashMap<u32, Stack>,
}

impl<'a> OperatorSweep<'a> {
    pub fn new(trace: &'a Trace, process: ProcessId) -> Self {
        OperatorSweep { trace, process, times: OperatorTimes::default(), threads: FxHashMap::default() }
    }

    fn is_selected(&self) -> impl Fn(Span) -> bool + Copy + use<'a> {
        let (selection, process) = (self.trace.selection(), self.process);
        move |span| selection.has_host_event(process, span)
    }

    pub fn add(&mut self, item: &Item<'_>) {
        match *item {
            Item::Operator(_, &operator) => self.add_operator(operator),
            Item::Call(call, work) => self.add_call(call, work),
            Item::Orphan(work) => self.times.add_work(Default::default(), work),
            Item::Range(..) | Item::Sample(..) | Item::Work(..) => {}
        }
    }

    fn add_operator(&mut self, operator: Operator) {
        let (is_selected, stack) = (self.is_selected(), self.threads.entry(operator.thread).or_default());
        self.times.close_before(stack, Some(operator.span), is_selected);
        stack.push(operator);
        // The ranges of `record_function` come among the operators, and only operators have a namespace.
        let is_inner = stack.outermost.is_some_and(|outer| outer.span.contains(operator.span));
        if !is_inner && self.trace.run().names.get(operator.name).contains("::") {
            stack.outermost = Some(operator);
        }
    }

    fn add_call(&mut self, call: &Call, work: &[Work]) {
        let (is_selected, stack) = (self.is_selected(), self.threads.entry(call.thread).or_default());
        if is_counted(call.role()) && is_selected(call.span) {
            let around = stack.outermost.filter(|own| own.span.contains(call.span));
            *self.times.calls.entry((call.role(), around.map(|own| own.name).unwrap_or_default())).or_default() += 1;
        }
        if !call.is_launch() {
            return;
        }
        self.times.close_before(stack, Some(call.span), is_selected);
        let key = stack.open.last().map(|own| (own.operator.name, own.operator.shapes)).unwrap_or_default();
        for work in work {
            let time = work.span.duration() as u64;
            self.times.add_work(key, work);
            if let Some(own) = stack.open.last_mut() {
                (own.own, own.total) = (Some(own.own.unwrap_or(0).saturating_add(time)), own.total + u128::from(time));
            }
        }
    }

    pub fn finish(mut self) -> OperatorTimes {
        let is_selected = self.is_selected();
        self.threads.values_mut().for_each(|stack| self.times.close_before(stack, None, is_selected));
        self.times
    }
}
