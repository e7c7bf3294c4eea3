//! One process of a trace. nvprof's tables and files are never about more than one.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use gpu_prof_core::{
    AnyEvent, ApiLayer, Batch, CopyKind, Device, Health, Kinds, LabelTarget, Memcpy, NameId, Names, Nanos, Process,
    ProcessId, Queue, Run, TraceSink,
};
use gpu_prof_trace::Trace;

const UNKNOWN_DEVICE: &str = "Unknown GPU";

pub struct Profile<'a> {
    pub trace: &'a Trace,
    /// `None` for a process that has no events.
    pub id: Option<ProcessId>,
    pub process: Process,
    pub names: &'a Names,
    /// The calls of any other are left out.
    pub only_layer: Option<ApiLayer>,
    /// Its measurements, in the order of time. They are few, since each takes a replay.
    pub measured: Batch,
    pub outline: Outline,
}

/// What has to be known before the first row is written.
#[derive(Clone, Default)]
pub struct Outline {
    pub first_start: Option<Nanos>,
    /// By device, context and stream, the start of the first work there.
    pub queues: BTreeMap<[u32; 3], Nanos>,
    pub has_transfers: bool,
    pub has_peers: bool,
    pub has_ranges: bool,
    pub driver_calls: BTreeSet<NameId>,
}

pub fn is_between_peers(copy: &Memcpy) -> bool {
    copy.kind == CopyKind::PeerToPeer && copy.devices[0] != copy.devices[1]
}

struct Outlines(Vec<(Outline, Batch)>);

impl TraceSink for Outlines {
    fn wants(&self) -> Kinds {
        Kinds::ALL.without(Kinds::SAMPLES)
    }

    fn write(&mut self, _: &Run, process: ProcessId, batch: &Batch) -> io::Result<()> {
        let (outline, measured) = &mut self.0[process.0];
        measured.extend_with(batch, Kinds::MEASUREMENTS);
        outline.first_start = batch.spans().map(|span| span.start).chain(outline.first_start).min();
        for work in batch.gpu_work() {
            let Queue { device, context, stream, .. } = work.queue;
            let first = outline.queues.entry([device, context, stream]).or_insert(Nanos::MAX);
            *first = work.span.start.min(*first);
        }
        outline.has_transfers |= batch.copies.len() + batch.memsets.len() > 0;
        outline.has_peers |= batch.copies.iter().any(is_between_peers);
        outline.has_ranges |= !batch.ranges.is_empty();
        outline.driver_calls.extend(batch.calls.iter().filter(|own| own.layer == ApiLayer::Driver).map(|own| own.name));
        Ok(())
    }
}

impl<'a> Profile<'a> {
    /// Of the processes that have any event.
    pub fn all_of(trace: &'a Trace) -> io::Result<(Vec<Profile<'a>>, Health)> {
        let mut outlines = Outlines(vec![Default::default(); trace.run().processes.len()]);
        let health = trace.replay(&mut outlines)?;
        let profile = |(at, (outline, mut measured)): (usize, (Outline, Batch))| {
            measured.measurements.sort_by_key(|own| (own.work.span.start, own.work.correlation));
            let mut process = trace.run().processes[at].clone();
            for &[id, ..] in outline.queues.keys() {
                if process.device(id).is_none() {
                    process.devices.push(Device { id, name: UNKNOWN_DEVICE.to_owned(), ..Device::default() });
                }
            }
            Profile { id: Some(ProcessId(at)), measured, outline, ..Profile::empty(trace, process) }
        };
        let with_events = outlines.0.into_iter().enumerate().filter(|(_, own)| own.0.first_start.is_some());
        Ok((with_events.map(profile).collect(), health))
    }

    pub fn empty(trace: &'a Trace, process: Process) -> Profile<'a> {
        let (names, (measured, outline)) = (&trace.run().names, Default::default());
        Profile { trace, id: None, process, names, only_layer: None, measured, outline }
    }

    pub fn shows(&self, layer: ApiLayer) -> bool {
        self.only_layer.is_none_or(|only| only == layer)
    }

    fn is_shown(&self, event: &AnyEvent) -> bool {
        !matches!(event, AnyEvent::ApiCall(call) if !self.shows(call.layer))
    }

    /// As they are stored.
    pub fn each(&self, kinds: Kinds, mut each: impl FnMut(&AnyEvent) -> io::Result<()>) -> io::Result<()> {
        let shown = |event: &AnyEvent| if self.is_shown(event) { each(event) } else { Ok(()) };
        self.id.map_or(Ok(()), |id| self.trace.each_event(id, kinds, shown))
    }

    pub fn each_by_start(&self, kinds: Kinds, mut each: impl FnMut(&AnyEvent) -> io::Result<()>) -> io::Result<()> {
        let shown = |event: &AnyEvent| if self.is_shown(event) { each(event) } else { Ok(()) };
        self.id.map_or(Ok(()), |id| self.trace.each_by_start(id, kinds, shown))
    }

    pub(crate) fn device_name(&self, id: u32) -> String {
        let own = || self.process.device(id).map(|device| device.name.as_str());
        format!("{} ({id})", self.process.label(LabelTarget::Device(id)).or_else(own).unwrap_or(UNKNOWN_DEVICE))
    }

    pub(crate) fn stream_name(&self, id: u32) -> String {
        self.process.label(LabelTarget::Stream(id)).map_or_else(|| id.to_string(), str::to_owned)
    }
}
