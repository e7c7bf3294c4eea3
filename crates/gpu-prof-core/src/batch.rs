//! Events in bulk, and sets and counts of their kinds.

use serde::{Deserialize, Serialize};

use crate::{
    ApiCall, Collective, Figure, GpuWork, Kernel, Mark, Measurement, Memcpy, Memset, NameId, Nanos, Operator, Range,
    Sample, Span,
};

/// Events of one process, by kind. They are in no particular order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Batch {
    pub kernels: Vec<Kernel>,
    pub copies: Vec<Memcpy>,
    pub memsets: Vec<Memset>,
    pub calls: Vec<ApiCall>,
    pub ranges: Vec<Range>,
    pub marks: Vec<Mark>,
    pub measurements: Vec<Measurement>,
    pub samples: Vec<Sample>,
    pub collectives: Vec<Collective>,
    pub operators: Vec<Operator>,
}

impl Batch {
    pub fn counts(&self) -> Counts {
        Counts {
            kernels: self.kernels.len() as u64,
            copies: self.copies.len() as u64,
            memsets: self.memsets.len() as u64,
            calls: self.calls.len() as u64,
            ranges: self.ranges.len() as u64,
            marks: self.marks.len() as u64,
            measurements: self.measurements.len() as u64,
            samples: self.samples.len() as u64,
        }
    }

    pub fn len(&self) -> usize {
        self.counts().total() as usize + self.collectives.len() + self.operators.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Empties the batch and keeps its memory.
    pub fn clear(&mut self) {
        self.kernels.clear();
        self.copies.clear();
        self.memsets.clear();
        self.calls.clear();
        self.ranges.clear();
        self.marks.clear();
        self.measurements.clear();
        self.samples.clear();
        self.collectives.clear();
        self.operators.clear();
    }

    pub fn extend(&mut self, other: &Batch) {
        self.extend_with(other, Kinds::ALL);
    }

    pub fn extend_with(&mut self, other: &Batch, kinds: Kinds) {
        self.kernels.extend_from_slice(kinds.pick(Kinds::KERNELS, &other.kernels));
        self.copies.extend_from_slice(kinds.pick(Kinds::COPIES, &other.copies));
        self.memsets.extend_from_slice(kinds.pick(Kinds::MEMSETS, &other.memsets));
        self.calls.extend_from_slice(kinds.pick(Kinds::CALLS, &other.calls));
        self.ranges.extend_from_slice(kinds.pick(Kinds::RANGES, &other.ranges));
        self.marks.extend_from_slice(kinds.pick(Kinds::MARKS, &other.marks));
        self.measurements.extend_from_slice(kinds.pick(Kinds::MEASUREMENTS, &other.measurements));
        self.samples.extend_from_slice(kinds.pick(Kinds::SAMPLES, &other.samples));
        self.collectives.extend_from_slice(kinds.pick(Kinds::COLLECTIVES, &other.collectives));
        self.operators.extend_from_slice(kinds.pick(Kinds::OPERATORS, &other.operators));
    }

    pub fn spans(&self) -> impl Iterator<Item = Span> {
        let on_host = self.calls.iter().map(|call| call.span).chain(self.ranges.iter().map(|range| range.span));
        let on_host = on_host.chain(self.operators.iter().map(|operator| operator.span));
        let measured = self.measurements.iter().map(|measurement| measurement.work.span);
        let counted = measured.chain(self.samples.iter().map(|sample| sample.span));
        self.gpu_work().map(|work| work.span).chain(on_host).chain(self.marks.iter().map(Mark::span)).chain(counted)
    }

    /// Adds the values of one interval.
    pub fn add_sampled(&mut self, span: Span, device: u32, values: impl IntoIterator<Item = (NameId, Option<f64>)>) {
        let sample =
            |(counter, value): (_, Option<f64>)| Sample { span, device, counter, value: value.and_then(Figure::new) };
        self.samples.extend(values.into_iter().map(sample));
    }

    /// The measurements, a launch at a time.
    pub fn measured_launches(&self) -> impl Iterator<Item = &[Measurement]> {
        self.measurements.chunk_by(|a, b| a.work == b.work && a.kernel == b.kernel)
    }

    /// Moves the events to another run's time axis and table of names.
    pub fn rebase(&mut self, shift: Nanos, rename: impl Fn(NameId) -> NameId) {
        let moved = |span: Span| if span.is_possible() { span.shifted(shift) } else { Span::IMPOSSIBLE };
        self.copies.iter_mut().for_each(|copy| copy.work.span = moved(copy.work.span));
        self.memsets.iter_mut().for_each(|memset| memset.work.span = moved(memset.work.span));
        for kernel in &mut self.kernels {
            (kernel.work.span, kernel.name) = (moved(kernel.work.span), rename(kernel.name));
        }
        for call in &mut self.calls {
            (call.span, call.name) = (moved(call.span), rename(call.name));
        }
        for range in &mut self.ranges {
            (range.span, range.domain, range.name) = (moved(range.span), rename(range.domain), rename(range.name));
        }
        for mark in &mut self.marks {
            (mark.time, mark.domain, mark.name) = (moved(mark.span()).start, rename(mark.domain), rename(mark.name));
        }
        for Measurement { work, kernel, counter, .. } in &mut self.measurements {
            (work.span, *kernel, *counter) = (moved(work.span), rename(*kernel), rename(*counter));
        }
        for sample in &mut self.samples {
            (sample.span, sample.counter) = (moved(sample.span), rename(sample.counter));
        }
        for Operator { span, name, shapes, .. } in &mut self.operators {
            (*span, *name, *shapes) = (moved(*span), rename(*name), rename(*shapes));
        }
        for Collective { span, operation, communicator, .. } in &mut self.collectives {
            (*span, *operation, *communicator) = (moved(*span), rename(*operation), rename(*communicator));
        }
    }

    pub fn gpu_work(&self) -> impl Iterator<Item = &GpuWork> {
        let kernels = self.kernels.iter().map(|kernel| &kernel.work);
        kernels.chain(self.copies.iter().map(|copy| &copy.work)).chain(self.memsets.iter().map(|memset| &memset.work))
    }
}

/// A set of kinds of event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kinds(u16);

impl Kinds {
    pub const NONE: Kinds = Kinds(0);
    pub const KERNELS: Kinds = Kinds(1);
    pub const COPIES: Kinds = Kinds(2);
    pub const MEMSETS: Kinds = Kinds(4);
    pub const CALLS: Kinds = Kinds(8);
    pub const RANGES: Kinds = Kinds(16);
    pub const MARKS: Kinds = Kinds(32);
    pub const MEASUREMENTS: Kinds = Kinds(64);
    pub const SAMPLES: Kinds = Kinds(128);
    pub const COLLECTIVES: Kinds = Kinds(256);
    pub const OPERATORS: Kinds = Kinds(512);
    pub const TRANSFERS: Kinds = Kinds::COPIES.and(Kinds::MEMSETS);
    pub const GPU_WORK: Kinds = Kinds::KERNELS.and(Kinds::TRANSFERS);
    pub const MARKERS: Kinds = Kinds::RANGES.and(Kinds::MARKS);
    pub const ALL: Kinds = Kinds(1023);
    /// The events, in the order of [`Batch`]'s fields. Recordings and plugins number the kinds by it.
    pub const EACH: [Kinds; 8] = [
        Kinds::KERNELS,
        Kinds::COPIES,
        Kinds::MEMSETS,
        Kinds::CALLS,
        Kinds::RANGES,
        Kinds::MARKS,
        Kinds::MEASUREMENTS,
        Kinds::SAMPLES,
    ];

    pub const fn and(self, other: Kinds) -> Kinds {
        Kinds(self.0 | other.0)
    }

    pub fn without(self, other: Kinds) -> Kinds {
        Kinds(self.0 & !other.0)
    }

    pub fn common(self, other: Kinds) -> Kinds {
        Kinds(self.0 & other.0)
    }

    /// `events`, which are of `kind`, if that is one of these.
    pub fn pick<Event>(self, kind: Kinds, events: &[Event]) -> &[Event] {
        if self.includes(kind) { events } else { &[] }
    }

    pub fn includes(self, other: Kinds) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn includes_any(self, other: Kinds) -> bool {
        self.0 & other.0 != 0
    }
}

/// How many events there are of each kind. Plugins take it apart field by field, so it can have no more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    pub kernels: u64,
    pub copies: u64,
    pub memsets: u64,
    pub calls: u64,
    pub ranges: u64,
    pub marks: u64,
    pub measurements: u64,
    pub samples: u64,
}

impl Counts {
    pub fn gpu_work(self) -> u64 {
        self.kernels + self.copies + self.memsets
    }

    pub fn total(self) -> u64 {
        self.gpu_work() + self.calls + self.ranges + self.marks + self.measurements + self.samples
    }
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Counts) {
        self.kernels += other.kernels;
        self.copies += other.copies;
        self.memsets += other.memsets;
        self.calls += other.calls;
        self.ranges += other.ranges;
        self.marks += other.marks;
        self.measurements += other.measurements;
        self.samples += other.samples;
    }
}
