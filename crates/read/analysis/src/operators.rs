//! What each of a framework's operators had the GPU do. Work belongs to the innermost operator around its launch, as in
//! PyTorch's own tables.

use gpu_prof_core::{CallRole, NameId, Nanos, ProcessId, Run};
use gpu_prof_trace::Work;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::arithmetic::{Arithmetic, Calls, Estimate};
use crate::distribution::Distribution;
use crate::naming::{Name, Naming, Synonyms};
use crate::worst::Worst;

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
    /// How many calls launched work themselves, and how many of those were in typical steps.
    pub working_calls: u64,
    pub steady_calls: u64,
    /// The own time of the latter, by the stack behind it.
    pub steady: FxHashMap<NameId, Nanos>,
    /// Their longest piece of work, and its device.
    pub longest: (Worst, u32),
}

impl Sum {
    pub fn gpu_time(&self) -> u128 {
        self.work.values().map(|&(time, _)| time).sum()
    }

    pub fn steady_time(&self) -> u128 {
        self.steady.values().map(|&time| time as u128).sum()
    }

    fn merge(&mut self, other: &Sum) {
        self.calls += other.calls;
        self.cpu_time += other.cpu_time;
        self.total_gpu_time += other.total_gpu_time;
        self.in_other_shapes.0 += other.in_other_shapes.0;
        self.in_other_shapes.1 += other.in_other_shapes.1;
        self.own_gpu_times.merge(&other.own_gpu_times);
        self.working_calls += other.working_calls;
        self.steady_calls += other.steady_calls;
        self.offer_longest(other.longest);
        other.steady.iter().for_each(|(&stack, &time)| self.add_steady(stack, time));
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

    /// `own` is the time of the work that it launched itself, and whether that began in a typical step. The call may lie in
    /// one of its name, and in one of its name and shapes.
    pub fn add_call(&mut self, (cpu, total): (u128, u128), own: Option<(u64, bool)>, [in_name, in_shapes]: [bool; 2]) {
        self.calls += 1;
        let (cpu, gpu) = if in_shapes { (0, 0) } else { (cpu, total) };
        (self.cpu_time, self.total_gpu_time) = (self.cpu_time + cpu, self.total_gpu_time + gpu);
        if in_name {
            self.in_other_shapes = (self.in_other_shapes.0 + cpu, self.in_other_shapes.1 + gpu);
        }
        if let Some((time, is_steady)) = own {
            self.own_gpu_times.add(time);
            (self.working_calls, self.steady_calls) =
                (self.working_calls + 1, self.steady_calls + u64::from(is_steady));
        }
    }

    fn offer_longest(&mut self, (other, device): (Worst, u32)) {
        let longest = self.longest.0.or(other);
        self.longest = (longest, if longest.found == self.longest.0.found { self.longest.1 } else { device });
    }

    fn add_steady(&mut self, stack: NameId, time: Nanos) {
        let own = self.steady.entry(stack).or_default();
        *own = own.saturating_add(time);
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
    /// Those that work ran on.
    pub devices: FxHashSet<(ProcessId, u32)>,
    /// The shapes of each convolution, with those of the next operator that is likely to take its result.
    pub followers: FxHashSet<[NameId; 2]>,
}

impl OperatorTimes {
    pub fn merge(&mut self, other: OperatorTimes) {
        other.sums.into_iter().for_each(|(key, sum)| self.sums.entry(key).or_default().merge(&sum));
        other.calls.into_iter().for_each(|(key, count)| *self.calls.entry(key).or_default() += count);
        self.devices.extend(other.devices);
        self.followers.extend(other.followers);
    }

    pub fn arithmetic<'a>(&self, run: &'a Run) -> Arithmetic<'a> {
        let devices = self.devices.iter().map(|&(process, id)| run.processes[process.0].device(id));
        Arithmetic::new(run, devices, self.sums.keys().copied(), self.followers.iter().copied())
    }

    /// For one call, of each name and shapes that tell it.
    pub fn estimates(&self, arithmetic: &Arithmetic<'_>) -> FxHashMap<(NameId, NameId), Estimate> {
        let of = |(&(name, shapes), sum): (_, &Sum)| {
            Some(((name, shapes), arithmetic.of(&Calls { name, shapes, count: sum.working_calls, work: &sum.work })?))
        };
        self.sums.iter().filter(|(key, _)| key.1 != NameId(0)).filter_map(of).collect()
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

    /// `steady` is the stack of its launch, if its operator began in a typical step.
    pub fn add_work(&mut self, key: (NameId, NameId), work: &Work, steady: Option<NameId>) {
        let name = work.kernel().map_or(Name::Transfer(work.copy()), |kernel| Name::Kernel(kernel, None));
        let sum = self.sums.entry(key).or_default();
        sum.add_work(name, work.span.duration() as u128, 1);
        if let Some(launch) = steady {
            sum.add_steady(work.stack(launch), work.span.duration());
            sum.offer_longest((Worst::of(work.span, work.process()), work.device));
        }
        self.devices.insert((work.process(), work.device));
    }
}
