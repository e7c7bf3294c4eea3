//! Adds the samples up for each kernel. Memory grows with the distinct lines, or without lines with the addresses.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;

use gpu_prof_core::{Fields, InstructionKind, Kinds, NameId, Nanos, ProcessId, WHOLE_GRAPH};
use gpu_prof_trace::{Events, Fold, Trace};
use rustc_hash::{FxHashMap, FxHashSet};

/// The kernel that ran longest first.
#[derive(Default)]
pub struct Stalls {
    pub kernels: Vec<KernelStalls>,
    /// Of all kernels of the processes that were sampled, with samples or not.
    pub gpu_ns: Nanos,
}

#[derive(Default)]
pub struct KernelStalls {
    pub name: NameId,
    /// Both are 0 for a device function, and for a kernel of a graph that was timed as a whole.
    pub gpu_ns: Nanos,
    pub launches: u64,
    pub samples: u64,
    pub sites: Vec<(Site, u64)>,
    /// The mean of each that was measured, in any of the inputs.
    pub counters: BTreeMap<NameId, f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Site {
    pub stack: NameId,
    /// 0 where there is a stack.
    pub address: u32,
    pub reason: NameId,
    pub cause: InstructionKind,
    pub cause_stack: NameId,
}

impl KernelStalls {
    pub fn has_lines(&self) -> bool {
        self.sites.iter().any(|(site, _)| site.stack != NameId(0))
    }

    pub fn share(&self, samples: u64) -> f64 {
        samples as f64 / self.samples.max(1) as f64
    }

    /// The largest first.
    pub fn reasons(&self) -> Vec<(NameId, u64)> {
        largest(self.sites.iter().map(|&(site, samples)| (site.reason, samples)))
    }
}

/// The sum for each key, the largest first.
pub fn largest<Key: Ord>(parts: impl IntoIterator<Item = (Key, u64)>) -> Vec<(Key, u64)> {
    let mut sums = BTreeMap::<Key, u64>::new();
    parts.into_iter().for_each(|(key, samples)| add(sums.entry(key).or_default(), samples));
    let mut sums = Vec::from_iter(sums);
    sums.sort_by_key(|own| Reverse(own.1));
    sums
}

fn add(sum: &mut u64, samples: u64) {
    *sum = sum.saturating_add(samples);
}

impl Stalls {
    /// Samples have no times of their own, so those from around a window or a range may be of kernels that ran
    /// outside it. Only the kernels that the trace has inside it are kept.
    pub fn of(trace: &Trace) -> io::Result<Stalls> {
        if trace.count(Kinds::STALLS) == 0 {
            return Ok(Stalls::default());
        }
        let chunks = trace.source().chunks().iter();
        let sampled = FxHashSet::from_iter(chunks.filter(|own| own.is_of(Kinds::STALLS)).map(|own| own.process));
        let (Sums { sites, times, counters, .. }, _) = trace.fold(Sums::new(&sampled), Kinds::NONE)?;
        let names = &trace.run().names;
        let has_whole_graphs = names.find(WHOLE_GRAPH).is_some();
        let mut kernels = FxHashMap::<NameId, KernelStalls>::default();
        for ((name, in_device_function, site), samples) in sites {
            let time = times.get(&name).copied();
            if let Some((gpu_ns, launches)) = time.or((in_device_function || has_whole_graphs).then_some((0, 0))) {
                let own = kernels.entry(name).or_insert_with(|| KernelStalls {
                    name,
                    gpu_ns,
                    launches,
                    ..Default::default()
                });
                add(&mut own.samples, samples);
                own.sites.push((site, samples));
            }
        }
        for ((name, counter), (sum, count)) in counters {
            kernels.entry(name).and_modify(|own| _ = own.counters.insert(counter, sum / count as f64));
        }
        let mut kernels = Vec::from_iter(kernels.into_values());
        kernels.iter_mut().for_each(|own| own.sites.sort_unstable());
        kernels.sort_by_key(|own| (Reverse((own.gpu_ns, own.samples)), names.get(own.name)));
        Ok(Stalls { kernels, gpu_ns: times.values().fold(0, |sum, own| own.0.saturating_add(sum)) })
    }
}

struct Sums<'a> {
    /// Only their kernels' times count. A second run, for counters, has the same kernels again.
    sampled: &'a FxHashSet<ProcessId>,
    sites: FxHashMap<(NameId, bool, Site), u64>,
    /// With the launches.
    times: FxHashMap<NameId, (Nanos, u64)>,
    /// By kernel and counter, with how many values that is.
    counters: FxHashMap<(NameId, NameId), (f64, u64)>,
}

impl<'a> Sums<'a> {
    fn new(sampled: &'a FxHashSet<ProcessId>) -> Self {
        Sums { sampled, sites: FxHashMap::default(), times: FxHashMap::default(), counters: FxHashMap::default() }
    }

    fn add_time(&mut self, kernel: NameId, (time, launches): (Nanos, u64)) {
        let own = self.times.entry(kernel).or_default();
        *own = (own.0.saturating_add(time), own.1 + launches);
    }

    fn add_counter(&mut self, key: (NameId, NameId), (sum, count): (f64, u64)) {
        let own = self.counters.entry(key).or_default();
        *own = (own.0 + sum, own.1 + count);
    }
}

impl Fold for Sums<'_> {
    fn fields(&self) -> Fields {
        Fields::all(Kinds::STALLS.and(Kinds::MEASUREMENTS)).and(Fields::named(Kinds::KERNELS, &["name"]))
    }

    fn empty(&self) -> Self {
        Sums::new(self.sampled)
    }

    fn add(&mut self, Events { chunk, selected, .. }: Events<'_>) {
        if self.sampled.contains(&chunk.process) {
            selected.kernels.iter().for_each(|own| self.add_time(own.name, (own.work.span.duration(), 1)));
        }
        for own in &selected.measurements {
            own.value.inspect(|value| self.add_counter((own.kernel, own.counter), (value.get(), 1)));
        }
        for own in &selected.stalls {
            let address = if own.stack == NameId(0) { own.address } else { 0 };
            let site =
                Site { stack: own.stack, address, reason: own.reason, cause: own.cause, cause_stack: own.cause_stack };
            add(self.sites.entry((own.kernel, own.in_device_function, site)).or_default(), own.samples);
        }
    }

    fn merge(&mut self, other: Self) {
        other.sites.into_iter().for_each(|(key, samples)| add(self.sites.entry(key).or_default(), samples));
        other.times.into_iter().for_each(|(kernel, own)| self.add_time(kernel, own));
        other.counters.into_iter().for_each(|(key, own)| self.add_counter(key, own));
    }
}
