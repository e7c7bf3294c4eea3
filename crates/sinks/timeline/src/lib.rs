//! Lays a trace out as a timeline viewer wants it, and draws it on a [`Canvas`].
//!
//! Events come in no order, while a viewer needs slices that nest, arrows with both ends, and ranges joined to their
//! GPU work. So they are sorted by correlation to find the arrows, on disk where they are many, and on the way
//! back by time to find lanes and projections. Memory grows with the distinct names and launch parameters, not with the events.

mod arrows;
mod by_time;
mod canvas;
mod descriptors;
mod lanes;
mod projection;
mod record;
mod sweep;
mod tracks;

use std::collections::BTreeMap;
use std::io;

pub use canvas::*;
use gpu_prof_core::{
    ApiLayer, Batch, GpuMetric, GpuWork, Health, NO_CORRELATION, Nanos, ProcessId, RangeStyle, Run, Span, TraceSink,
};
use gpu_prof_trace::{Join, Scratch, Sorter};

use crate::by_time::ByTime;
use crate::descriptors::{Descriptors, Subject};
use crate::record::{Event, Joined};
use crate::tracks::{Place, Tracks};

/// A long trace goes to disk in any case, so each sort takes little memory.
const SORTED_BYTES: usize = 80 << 15;

pub struct Timeline<C> {
    scratch: Scratch,
    canvas: C,
    descriptors: Descriptors,
    tracks: Tracks,
    linked: Join<Event, Event>,
    /// Those with no correlation. Among the others they would sort last, and keep every run open to the end.
    unlinked: Sorter<Event>,
    earliest: Nanos,
    /// For each process, the last end of its events.
    latest: Vec<Nanos>,
    /// By track of memory, or of a GPU's state.
    last_totals: BTreeMap<u32, Event>,
    /// For each batch: its process, its last correlation, and the first start of what has one.
    batches: Vec<(u32, u64, Nanos)>,
}

impl<C: Canvas> Timeline<C> {
    pub fn new(canvas: C, scratch: &Scratch) -> Self {
        let sorter = |share| Sorter::with_bytes(scratch, SORTED_BYTES / share);
        Timeline {
            canvas,
            descriptors: Descriptors::default(),
            tracks: Tracks::default(),
            scratch: scratch.clone(),
            linked: Join { calls: sorter(2), work: sorter(2) },
            unlinked: sorter(16),
            earliest: 0,
            latest: Vec::new(),
            last_totals: BTreeMap::new(),
            batches: Vec::new(),
        }
    }
}

/// Takes in the events of one process.
struct Intake<'a, C> {
    timeline: &'a mut Timeline<C>,
    run: &'a Run,
    process: ProcessId,
}

impl<C: Canvas> Intake<'_, C> {
    fn event(&mut self, place: Place, category: Category, span: Span) -> Event {
        self.timeline.earliest = self.timeline.earliest.min(span.start);
        self.timeline.latest[self.process.0] = self.timeline.latest[self.process.0].max(span.end);
        Event {
            start: span.start,
            end: span.end,
            correlation: NO_CORRELATION,
            process: self.process.0 as u32,
            track: self.timeline.tracks.number(self.process, place),
            descriptor: 0,
            category: category as u32,
        }
    }

    #[inline]
    fn add(&mut self, place: Place, category: Category, subject: Subject) -> io::Result<()> {
        let Timeline { canvas, descriptors, .. } = self.timeline;
        let (span, correlation) = subject.occurrence();
        let descriptor = descriptors.number(subject, self.run, canvas)?;
        self.push(place, category, span, correlation, descriptor)
    }

    #[inline]
    fn push(
        &mut self,
        place: Place,
        category: Category,
        span: Span,
        correlation: u64,
        descriptor: u32,
    ) -> io::Result<()> {
        let event = Event { correlation, descriptor, ..self.event(place, category, span) };
        let Timeline { linked, unlinked, .. } = self.timeline;
        match correlation {
            NO_CORRELATION => unlinked.push(event),
            _ if event.is_on_gpu() => linked.work.push(event),
            _ => linked.calls.push(event),
        }
    }

    fn add_gpu_work(&mut self, batch: &Batch) -> io::Result<()> {
        let stream = |work: &GpuWork| Place::Stream { device: work.queue.device, stream: work.queue.stream };
        batch
            .kernels
            .iter()
            .try_for_each(|own| self.add(stream(&own.work), Category::Kernel, Subject::Kernel(*own)))?;
        batch.copies.iter().try_for_each(|own| self.add(stream(&own.work), Category::Copy, Subject::Copy(*own)))?;
        batch.memsets.iter().try_for_each(|own| self.add(stream(&own.work), Category::Memset, Subject::Memset(*own)))
    }

    fn add_host_events(&mut self, batch: &Batch) -> io::Result<()> {
        for call in &batch.calls {
            let category = if call.layer == ApiLayer::Driver { Category::DriverCall } else { Category::RuntimeCall };
            self.add(Place::Thread(call.thread), category, Subject::Call(*call))?;
        }
        for range in &batch.ranges {
            let place = match range.style {
                RangeStyle::PushPop => Place::Thread(range.thread),
                RangeStyle::StartEnd => Place::LooseRanges(range.thread),
            };
            let category = if range.thread == range.end_thread { Category::Range } else { Category::HandedRange };
            self.add(place, category, Subject::Range(*range))?;
        }
        for operator in &batch.operators {
            self.add(Place::Thread(operator.thread), Category::Operator, Subject::Operator(*operator))?;
        }
        for call in &batch.comm_calls {
            self.add(Place::Thread(call.thread), Category::CommCall, Subject::CommCall(*call))?;
        }
        for sample in &batch.stack_samples {
            self.add(Place::StackSamples(sample.thread), Category::StackSample, Subject::StackSample(*sample))?;
        }
        batch
            .marks
            .iter()
            .try_for_each(|mark| self.add(Place::Thread(mark.thread), Category::Mark, Subject::Mark(*mark)))
    }

    fn add_counters(&mut self, batch: &Batch) -> io::Result<()> {
        for values in batch.measured_launches() {
            let (Timeline { canvas, descriptors, .. }, work) = (&mut *self.timeline, values[0].work);
            let descriptor = descriptors.number_measured(values, self.run, canvas)?;
            self.push(Place::Measured(work.queue.device), Category::Measured, work.span, work.correlation, descriptor)?;
        }
        for (sample, value) in batch.samples.iter().filter_map(|sample| Some((sample, sample.value?))) {
            let place = Place::Counter { device: sample.device, name: sample.counter };
            // A GPU's state is known up to the next sample, and must not draw the other tracks out.
            let is_state = GpuMetric::named(self.run.names.get(sample.counter)).is_some();
            let span = if is_state { Span::new(sample.span.start, sample.span.start) } else { sample.span };
            let event = Event { correlation: value.get().to_bits(), ..self.event(place, Category::Sample, span) };
            self.timeline.last_totals.extend(is_state.then_some((event.track, event)));
            self.timeline.unlinked.push(event)?;
        }
        Ok(())
    }

    fn add_memory(&mut self, batch: &Batch) -> io::Result<()> {
        for (at, own) in batch.allocations.iter().enumerate() {
            // Those of one moment could be sorted into any order, and it is the last that lasts.
            let mut later = batch.allocations[at + 1..].iter().take_while(|next| next.time == own.time);
            if !later.any(|next| (next.device, next.pool) == (own.device, own.pool)) {
                let place = Place::Memory { device: own.place(), pool: own.pool };
                let event = self.event(place, Category::Sample, Span::new(own.time, own.time));
                let event = Event { correlation: (own.total as f64).to_bits(), ..event };
                self.timeline.last_totals.insert(event.track, event);
                self.timeline.unlinked.push(event)?;
            }
        }
        Ok(())
    }
}

impl<C: Canvas> TraceSink for Timeline<C> {
    fn begin(&mut self, run: &Run) -> io::Result<()> {
        self.canvas.open(run)
    }

    fn write(&mut self, run: &Run, process: ProcessId, batch: &Batch) -> io::Result<()> {
        let measured = batch.measurements.iter().map(|own| &own.work);
        let linked = batch.gpu_work().chain(measured).map(|own| (own.correlation, own.span.start));
        let linked = linked.chain(batch.calls.iter().map(|own| (own.correlation, own.span.start)));
        let bounds =
            linked.filter(|own| own.0 != NO_CORRELATION).reduce(|all, own| (all.0.max(own.0), all.1.min(own.1)));
        self.batches.extend(bounds.map(|(last, start)| (process.0 as u32, last, start)));
        self.latest.resize(run.processes.len(), Nanos::MIN);
        let mut intake = Intake { timeline: self, run, process };
        intake.add_gpu_work(batch)?;
        intake.add_host_events(batch)?;
        intake.add_memory(batch)?;
        intake.add_counters(batch)
    }

    fn finish(&mut self, run: &Run, health: &Health) -> io::Result<()> {
        // Viewers end a track at its last value, and memory is held until it is freed.
        for (_, last) in std::mem::take(&mut self.last_totals) {
            let end = self.latest[last.process as usize];
            (end > last.end).then(|| self.unlinked.push(Event { start: end, end, ..last })).transpose()?;
        }
        let Timeline { scratch, canvas, tracks, linked, unlinked, batches, earliest, .. } = self;
        let events = |draw: &mut dyn FnMut(&Joined) -> io::Result<()>| {
            let (mut joined, mut next_arrow) = (ByTime::new(scratch, SORTED_BYTES), 1);
            for (process, last, floor) in steps(std::mem::take(batches), run.processes.len() as u32) {
                arrows::join(linked, (process, last), &mut next_arrow, &mut joined)?;
                if floor == Nanos::MAX || joined.is_worth_draining() {
                    let is_due = |event: &Event| event.process == process && event.start < floor;
                    unlinked.drain_while(is_due, |event| joined.push_unlinked(Joined::alone(*event)))?;
                    joined.drain_before(floor, &mut *draw)?;
                }
            }
            Ok(())
        };
        canvas.begin_at(*earliest);
        sweep::draw(run, tracks, events, Sorter::with_bytes(scratch, SORTED_BYTES / 16), canvas)?;
        self.canvas.close(&health.notes(run))
    }
}

/// Each is a process, a correlation to join up to, and a time before which all of the process is then joined.
fn steps(mut batches: Vec<(u32, u64, Nanos)>, processes: u32) -> Vec<(u32, u64, Nanos)> {
    batches.extend((0..processes).map(|process| (process, NO_CORRELATION, Nanos::MAX)));
    batches.sort_unstable();
    for of_process in batches.chunk_by_mut(|a, b| a.0 == b.0) {
        let mut floor = Nanos::MAX;
        for (.., start) in of_process.iter_mut().rev() {
            (*start, floor) = (floor, floor.min(*start));
        }
    }
    batches
}
