//! What has to be known of the devices before their time is gone through.

use std::collections::{BTreeMap, BTreeSet};

use gpu_prof_core::{CallRole, Chunk, Fields, Kinds, Measurement, ProcessId, Span};
use gpu_prof_trace::{Events, Fold, Place, Selection, Trace};
use rustc_hash::FxHashMap;

use super::subject::Subject;
use crate::recent::RecentMap;

pub struct Census<'a> {
    trace: &'a Trace,
    /// By a process and its own number for the device.
    pub devices: BTreeMap<(ProcessId, u32), Used>,
    /// Each with where it is first stored.
    pub subjects: FxHashMap<Subject, Place>,
    /// Those that have calls which launch, copy, allocate or wait.
    pub calling: BTreeSet<ProcessId>,
    /// Of all work and calls, which bounds every sum of their times.
    pub summed_time: i128,
}

#[derive(Clone, Default)]
pub struct Used {
    /// Where its first event is stored.
    pub first: Option<Place>,
    /// They cover the work that passes the filters, and that which does not.
    pub selected: Option<Span>,
    pub left_out: Option<Span>,
    /// Whatever the filters.
    pub kernels: u64,
    pub measurements: Vec<(Place, Measurement)>,
}

pub fn hull(one: Option<Span>, other: Option<Span>) -> Option<Span> {
    one.into_iter().chain(other).reduce(Span::union)
}

impl Used {
    pub fn merge(&mut self, mut other: Used) {
        self.first = self.first.into_iter().chain(other.first).min();
        (self.selected, self.left_out) = (hull(self.selected, other.selected), hull(self.left_out, other.left_out));
        self.kernels += other.kernels;
        self.measurements.append(&mut other.measurements);
    }
}

impl<'a> Census<'a> {
    pub fn of(trace: &'a Trace) -> Self {
        let (devices, subjects, calling, summed_time) = Default::default();
        Census { trace, devices, subjects, calling, summed_time }
    }
}

impl Fold for Census<'_> {
    fn fields(&self) -> Fields {
        let placed = Fields::named(Kinds::GPU_WORK.and(Kinds::CALLS), &["device", "correlation", "role"]);
        placed.and(Subject::fields()).and(Fields::all(Kinds::MEASUREMENTS))
    }

    fn kinds(&self) -> Kinds {
        Kinds::GPU_WORK.and(Kinds::CALLS).and(Kinds::MEASUREMENTS)
    }

    /// What the filters leave out tells why a device was idle.
    fn needs(&self, chunk: &Chunk, selection: &Selection) -> bool {
        selection.has_process(chunk.process)
    }

    fn precedes_sweep(&self) -> bool {
        true
    }

    fn empty(&self) -> Self {
        Census::of(self.trace)
    }

    fn add(&mut self, Events { place, chunk, all, selected }: Events<'_>) {
        let (process, run, selection) = (chunk.process, self.trace.run(), self.trace.selection());
        let (mut places, mut devices) = (place.onwards(), RecentMap::<u32, Used>::default());
        let (is_partial, mut nodes) = (selection.is_partial(), all.graph_nodes());
        let mut captured_in = || nodes.next().map(|own| own.1.capture.captured_in).unwrap_or_default();
        Subject::each_in(all, |work, subject| {
            let place = places.next().unwrap_or_default();
            match self.subjects.get_mut(&subject) {
                Some(first) => *first = place.min(*first),
                None => _ = self.subjects.insert(subject, place),
            }
            let used = devices.get_or(work.queue.device, || Used { first: Some(place), ..Used::default() });
            used.kernels += u64::from(subject.kernel().is_some());
            let is_selected = match subject.kernel_name() {
                _ if !is_partial => true,
                Some(name) => selection.has_launch(run, process, (work, captured_in()), name),
                None => selection.has_transfer(process, (work, captured_in())),
            };
            let covered = if is_selected { &mut used.selected } else { &mut used.left_out };
            *covered = Some(covered.map_or(work.span, |span| span.union(work.span)));
            self.summed_time += if is_selected { work.span.duration().into() } else { 0 };
        });
        devices
            .entries()
            .iter()
            .for_each(|(id, used)| self.devices.entry((process, *id)).or_default().merge(used.clone()));
        for (&own, place) in selected.measurements.iter().zip(places) {
            let measured = Used { first: Some(place), measurements: vec![(place, own)], ..Used::default() };
            self.devices.entry((process, own.work.queue.device)).or_default().merge(measured);
        }
        self.calling.extend(all.calls.iter().any(|call| call.role != CallRole::Other).then_some(process));
        self.summed_time += all.calls.iter().map(|call| i128::from(call.span.duration())).sum::<i128>();
    }

    fn merge(&mut self, mut other: Self) {
        other.devices.into_iter().for_each(|(key, used)| self.devices.entry(key).or_default().merge(used));
        for (subject, place) in other.subjects {
            self.subjects.entry(subject).and_modify(|first| *first = place.min(*first)).or_insert(place);
        }
        self.calling.append(&mut other.calling);
        self.summed_time += other.summed_time;
    }
}
