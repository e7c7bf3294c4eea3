//! One run, as far as a comparison needs it. Memory grows with the distinct names, shapes and durations.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::io;

use gpu_prof_core::{
    Batch, CopyKind, Fields, Health, Kinds, MemoryKind, NameId, Process, ProcessId, RangeStyle, Run, Span,
};
use gpu_prof_strings::{symbol, text};
use gpu_prof_trace::{Collected, Events, Fold, Item, Query, Trace};
use rustc_hash::FxHashMap;

use super::noise::Clock;
use super::surroundings::Surroundings;
use crate::distribution::Distribution;
use crate::naming::Name;
use crate::operators::OperatorTimes;

/// What tells launches of one name apart that are not expected to take the same time: grid and block, or size.
pub type Shape = ([u32; 3], [u32; 3], Option<u64>);

/// What is the same thing in another run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Kernel(String),
    Transfer(Option<CopyKind>),
    Range(String),
    Operator(String),
}

#[derive(Default)]
pub struct Timings {
    /// Demangled. Empty for a transfer.
    pub name: String,
    /// With those that have no true time, as they were measured or held up by that.
    pub count: u64,
    pub clock: Clock,
    /// In the order of the shapes.
    pub by_shape: Vec<(Shape, Distribution)>,
    /// By name, each with its unit and a value for each measured launch.
    pub counters: BTreeMap<String, (String, Vec<f64>)>,
}

#[derive(Default)]
pub struct Profile {
    pub(super) timings: BTreeMap<Key, Timings>,
    pub(super) devices: Vec<String>,
    /// The host's time in each kind of call that launches a kernel.
    pub(super) launches: BTreeMap<String, Distribution>,
    /// Whatever the filters.
    pub(super) all_gpu_ns: f64,
}

/// The count, the clock and the durations of each name and shape.
#[derive(Default)]
struct Tallies(FxHashMap<(Name, Shape), (u64, Clock, Distribution)>);

impl Profile {
    /// With the health of what it has read.
    pub fn of(trace: &Trace) -> io::Result<(Profile, Health)> {
        let folds = (Tallies::default(), (Collected::of(Kinds::MEASUREMENTS), Surroundings::default()));
        let ((mut tallies, (measured, around)), checked) = trace.fold(folds, Kinds::CALLS.and(Kinds::RANGES))?;
        let processes = Vec::from_iter(trace.processes().into_iter().map(|own| [own]));
        trace.each_group(
            "Adding up the ranges",
            &processes,
            |trace, &[own]| Tallies::of_ranges(trace, own),
            |_, own| {
                tallies.merge(own);
                Ok(())
            },
        )?;

        let run = trace.run();
        let mut devices = Vec::from_iter(run.processes.iter().flat_map(|own| &own.devices).map(|own| own.name.clone()));
        devices.sort();
        devices.dedup();
        let mut profile = Profile { devices, all_gpu_ns: around.gpu_time as f64, ..Profile::default() };
        for (name, (), times) in &around.launches.groups {
            profile.launches.entry(symbol::call_name(run.names.get(*name)).to_owned()).or_default().merge(times);
        }
        let mut tallies = Vec::from_iter(tallies.0);
        tallies.sort_unstable_by_key(|own| own.0);
        for of_name in tallies.chunk_by_mut(|a, b| a.0.0 == b.0.0) {
            let timings = profile.timings_of(run, of_name[0].0.0);
            for ((_, shape), (count, clock, durations)) in of_name {
                timings.add(*count, *clock, *shape, std::mem::take(durations));
            }
        }
        for (process, events) in run.processes.iter().zip(measured.by_process(run.processes.len())) {
            profile.add_counters(run, process, &events);
        }
        profile.add_operators(run, &OperatorTimes::of(trace)?);
        Ok((profile, checked.health(trace)))
    }

    pub(super) fn merged(mut self, other: Profile) -> Profile {
        for (key, Timings { name, count, clock, by_shape, counters }) in other.timings {
            let own = self.timings.entry(key).or_default();
            (own.name, own.count, own.clock) = (name, own.count + count, own.clock.max(clock));
            by_shape.into_iter().for_each(|(shape, durations)| own.add(0, clock, shape, durations));
            for (counter, (unit, values)) in counters {
                own.counters.entry(counter).or_insert((unit, Vec::new())).1.extend(values);
            }
        }
        other.launches.into_iter().for_each(|(name, times)| self.launches.entry(name).or_default().merge(&times));
        self.devices = BTreeSet::from_iter(self.devices.into_iter().chain(other.devices)).into_iter().collect();
        Profile { all_gpu_ns: self.all_gpu_ns + other.all_gpu_ns, ..self }
    }

    pub(super) fn gpu_work(&self) -> impl Iterator<Item = &Timings> {
        self.timings.iter().filter(|(key, _)| matches!(key, Key::Kernel(_) | Key::Transfer(_))).map(|(_, own)| own)
    }

    pub(super) fn has_gpu_work(&self) -> bool {
        self.gpu_work().next().is_some()
    }

    fn timings_of(&mut self, run: &Run, name: Name) -> &mut Timings {
        let waits_for_peers =
            matches!(name, Name::Kernel(kernel, _) if symbol::is_communication(run.names.get(kernel)));
        let (key, name) = match name {
            Name::Kernel(kernel, _) => kernel_key(run, kernel),
            Name::Range { domain, name } => {
                let name = run.names.marker(domain, name).into_owned();
                (Key::Range(name.clone()), name)
            }
            Name::Transfer(kind) => (Key::Transfer(kind), String::new()),
            _ => unreachable!("nothing else is tallied"),
        };
        let timings = self.timings.entry(key).or_default();
        timings.clock = timings.clock.max(if waits_for_peers { Clock::Chance } else { Clock::Device });
        timings.name = std::mem::take(&mut timings.name).max(name);
        timings
    }

    fn add_counters(&mut self, run: &Run, owner: &Process, events: &Batch) {
        let mut launches = Vec::from_iter(events.measured_launches());
        launches.sort_by_key(|values| values[0].kernel);
        for of_kernel in launches.chunk_by(|a, b| a[0].kernel == b[0].kernel) {
            let timings = self.timings_of(run, Name::Kernel(of_kernel[0][0].kernel, None));
            // Another profiler's measured launches are among its kernels too.
            timings.count += if owner.imported_from.is_some() { 0 } else { of_kernel.len() as u64 };
            let values = of_kernel.iter().copied().flatten();
            for (counter, value) in values.filter_map(|own| Some((run.names.get(own.counter), own.value?))) {
                let new = || (owner.unit_of(counter).to_owned(), Vec::new());
                timings.counters.entry(counter.to_owned()).or_insert_with(new).1.push(value.get());
            }
        }
    }

    /// Each with the GPU time of the calls that launch work themselves.
    fn add_operators(&mut self, run: &Run, operators: &OperatorTimes) {
        for (&(name, shapes), sum) in operators.sums.iter().filter(|((name, _), _)| *name != NameId::default()) {
            let (name, count) = (run.names.get(name), sum.own_gpu_times.statistics().map_or(0, |own| own.count));
            let is_copy = sum.work.keys().any(|own| matches!(own, Name::Transfer(Some(_))));
            let shape = sized(Some(text::stable_hash(run.names.get(shapes))));
            if count > 0 {
                let timings = self.timings.entry(Key::Operator(name.to_owned())).or_default();
                timings.name = name.to_owned();
                timings.add(
                    count,
                    if is_copy { Clock::Chance } else { Clock::Device },
                    shape,
                    sum.own_gpu_times.clone(),
                );
            }
        }
    }
}

fn sized(bytes: Option<u64>) -> Shape {
    ([0; 3], [0; 3], bytes)
}

/// Demanglers differ in spaces, and in whether they give the return type.
fn kernel_key(run: &Run, kernel: NameId) -> (Key, String) {
    let name = symbol::demangle(run.names.get(kernel));
    (Key::Kernel(name.trim_start_matches("void ").replace(' ', "")), name)
}

impl Timings {
    fn add(&mut self, count: u64, clock: Clock, shape: Shape, durations: Distribution) {
        (self.count, self.clock) = (self.count + count, self.clock.max(clock));
        match self.by_shape.binary_search_by_key(&shape, |own| own.0) {
            Ok(at) => self.by_shape[at].1.merge(&durations),
            Err(_) if durations.is_empty() => {}
            Err(at) => {
                self.by_shape.reserve_exact(usize::from(self.by_shape.is_empty()));
                self.by_shape.insert(at, (shape, durations));
            }
        }
    }

    pub fn pooled(&self) -> Distribution {
        let mut all = Distribution::default();
        self.by_shape.iter().for_each(|(_, own)| all.merge(own));
        all
    }
}

impl Tallies {
    #[inline]
    fn count(&mut self, name: Name, clock: Clock, shape: Shape, span: Option<Span>) {
        let (count, slowest, durations) = self.0.entry((name, shape)).or_default();
        (*count, *slowest) = (*count + 1, clock.max(*slowest));
        span.inspect(|&span| durations.add_duration(span));
    }

    fn of_ranges(trace: &Trace, process: ProcessId) -> io::Result<Tallies> {
        let (selection, mut tallies, mut outer_ends) = (trace.selection(), Tallies::default(), FxHashMap::default());
        trace.sweep(&[process], Query { intervals: Kinds::RANGES, ..Query::NOTHING }, &mut |item| {
            let Item::Range(_, range) = item else { return Ok(()) };
            if !selection.spans(process, range.span) {
                return Ok(());
            }
            // A range inside one of its own name is a part of that. One that was never closed has no time to be a part of.
            if range.style == RangeStyle::PushPop && !range.open {
                let outer_end = outer_ends.entry((range.thread, range.domain, range.name)).or_insert(i64::MIN);
                if range.span.end <= std::mem::replace(outer_end, range.span.end.max(*outer_end)) {
                    return Ok(());
                }
            }
            let span = Some(range.span).filter(|&span| !range.open && selection.is_undistorted(process, span));
            tallies.count(Name::of_range(range), Clock::Host, sized(None), span);
            Ok(())
        })?;
        Ok(tallies)
    }
}

impl Fold for Tallies {
    fn fields(&self) -> Fields {
        Fields::named(Kinds::GPU_WORK, &["name", "grid", "block", "bytes", "kind", "source", "destination"])
    }

    fn empty(&self) -> Self {
        Tallies::default()
    }

    fn add(&mut self, Events { selected, .. }: Events<'_>) {
        for own in &selected.kernels {
            self.count(Name::Kernel(own.name, None), Clock::Device, (own.grid, own.block, None), Some(own.work.span));
        }
        for own in &selected.copies {
            let is_staged = [own.source, own.destination].contains(&MemoryKind::Pageable);
            let clock = if is_staged { Clock::Chance } else { Clock::Link };
            self.count(Name::Transfer(Some(own.kind)), clock, sized(own.bytes), Some(own.work.span));
        }
        for own in &selected.memsets {
            self.count(Name::Transfer(None), Clock::Link, sized(own.bytes), Some(own.work.span));
        }
    }

    fn merge(&mut self, other: Self) {
        for (key, more) in other.0 {
            match self.0.entry(key) {
                Entry::Vacant(place) => _ = place.insert(more),
                Entry::Occupied(known) => {
                    let (count, clock, durations) = known.into_mut();
                    (*count, *clock) = (*count + more.0, more.1.max(*clock));
                    durations.merge(&more.2);
                }
            }
        }
    }
}
