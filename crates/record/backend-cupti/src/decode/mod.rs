//! Walks activity buffers, taking each record once, whether CUPTI has returned its buffer or still holds it.
//!
//! CUPTI holds a buffer back while any work in it is unfinished, which under steady load is always. A forced flush
//! would get it, but would cost the running kernels their times for good. The buffers are ours, though, and CUPTI
//! flags each unfinished record in its kind. So the rest can be read where they lie.

mod record;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use gpu_prof_core::{
    ApiCall, ApiLayer, Batch, CallRole, Calls, Capture, Device, GpuWork, GraphNode, InFlight, Kernel, NO_CORRELATION,
    NameId, Unfinished, WHOLE_GRAPH, What, WorkKind,
};
pub use record::uuid_text;
use record::{Fields, RawCall, Record};
use rustc_hash::FxHashMap;

use crate::layout::Layout;
use crate::problems;
use crate::selection::Activities;
use crate::sharing::{CorrelationFilter, Records};

/// Set in a record's kind until CUPTI has filled the record in.
const UNFINISHED: u32 = 1 << 31;

/// What decoding needs from the library and from the agent.
pub trait Lookup {
    fn record_size(&self, kind: u32) -> Option<usize>;
    fn call_name(&self, layer: ApiLayer, id: u32) -> Option<String>;
    fn text(&self, pointer: usize) -> Vec<u8>;
    fn intern(&self, name: &[u8]) -> NameId;
    /// As [`Unfinished::overlaps`].
    fn may_overlap(&self, kernel: &[u8]) -> bool;
    fn capture_of(&self, node: u64, correlation: u64) -> Capture;
}

#[derive(Clone, Copy)]
pub enum View<'a> {
    /// Every record is as complete as it will ever be.
    Returned(&'a [u8]),
    /// Returned by the last flush, a forced one. Work without times had not finished.
    Abandoned(&'a [u8]),
    /// Two copies of a buffer that CUPTI may be writing. What the first shows as finished is whole in the second.
    InPlace { first: &'a [u8], second: &'a [u8] },
}

/// How far one buffer has been read.
#[derive(Debug, Default)]
pub struct Progress {
    pub walked: usize,
    /// The offsets of the records that were passed over.
    pending: Vec<usize>,
    /// Of those, the first GPU work of each context. CUPTI finishes a context's records in order.
    oldest: Vec<(usize, u32)>,
    /// All of it that is ours.
    work: Vec<Unfinished>,
}

impl Progress {
    /// Whether `kind_at` shows that none of the work passed over has finished since.
    pub fn is_stalled(&self, kind_at: impl Fn(usize) -> u32) -> bool {
        !self.oldest.is_empty() && self.oldest.iter().all(|&(offset, _)| kind_at(offset) & UNFINISHED != 0)
    }
}

pub fn in_flight<'a>(buffers: impl Iterator<Item = &'a Progress>) -> InFlight {
    let mut buffers = Vec::from_iter(buffers.map(|progress| &progress.work).filter(|work| !work.is_empty()));
    buffers.sort_by_key(|work| work[0].correlation);
    let (context, mut in_flight) = (|work: &Unfinished| work.queue.map(|queue| queue.context), InFlight::default());
    for &work in buffers.into_iter().flatten() {
        match in_flight.oldest.iter_mut().find(|oldest| context(oldest) == context(&work)) {
            None => in_flight.oldest.push(work),
            Some(oldest) => {
                // Each thread has buffers of its own.
                let later = if work.correlation < oldest.correlation { std::mem::replace(oldest, work) } else { work };
                in_flight.push_later(later);
            }
        }
    }
    in_flight.later.sort_by_key(|work| work.correlation);
    in_flight
}

#[derive(Debug, Default)]
pub struct Decoded {
    pub batch: Batch,
    pub devices: Vec<Device>,
    /// Copies of the records that the program's own profiler wants.
    pub for_client: Records,
    /// The first call to fail because a kernel had gone wrong, and its result.
    pub fault: Option<(String, u32)>,
    /// A kind of unknown size ended the walk of a returned buffer.
    pub unknown_kind: Option<u32>,
}

pub struct Decoder {
    layout: &'static Layout,
    what: What,
    pub ours: CorrelationFilter,
    /// For whole graphs.
    pub replays: CorrelationFilter,
    /// What the program's own profiler wants, and which GPU work is its.
    pub client: Option<(Arc<Activities>, CorrelationFilter)>,
    /// That of a recent record.
    pub last_correlation: u32,
    /// Calls made on this thread are the tracer's own.
    pub own_thread: u32,
    sizes: FxHashMap<u32, Option<usize>>,
    calls: FxHashMap<(ApiLayer, u32), (NameId, CallRole)>,
    /// Good for one buffer only, as CUPTI may free a name with its module.
    kernel_names: FxHashMap<usize, (NameId, bool)>,
}

impl Decoder {
    pub fn new(layout: &'static Layout, what: What) -> Self {
        let (client, sizes, calls, kernel_names) = Default::default();
        let [ours, replays] = [true; 2].map(CorrelationFilter::new);
        Decoder { layout, what, ours, replays, client, last_correlation: 0, own_thread: 0, sizes, calls, kernel_names }
    }

    /// Takes the records of `view` that are ready and that `progress` has not had yet.
    pub fn decode(&mut self, view: View<'_>, progress: &mut Progress, lookup: &dyn Lookup, out: &mut Decoded) {
        self.kernel_names.clear();
        let passed_over =
            std::mem::replace(progress, Progress { walked: progress.walked, ..Progress::default() }).pending;
        for offset in passed_over {
            self.take(view, offset, progress, lookup, out);
        }
        while let Some(size) = self.take(view, progress.walked, progress, lookup, out) {
            progress.walked += size;
        }
    }

    /// Returns the size of the record at `offset`, or `None` at the end of the records.
    #[inline]
    fn take(
        &mut self,
        view: View<'_>,
        offset: usize,
        progress: &mut Progress,
        lookup: &dyn Lookup,
        out: &mut Decoded,
    ) -> Option<usize> {
        let (kinds, bytes) = match view {
            View::Returned(bytes) | View::Abandoned(bytes) => (bytes, bytes),
            View::InPlace { first, second } => (first, second),
        };
        let flagged_kind = Fields(kinds).u32(offset);
        let kind = Some(flagged_kind & !UNFINISHED).filter(|&kind| kind != 0)?;
        let Some(size) = *self.sizes.entry(kind).or_insert_with(|| lookup.record_size(kind)) else {
            out.unknown_kind = out.unknown_kind.or((!matches!(view, View::InPlace { .. })).then_some(kind));
            return None;
        };
        let bytes = bytes.get(offset..offset + size)?;
        let record = Record::parse(self.layout, kind, Fields(bytes));
        let untimed = record.work().is_some_and(|work| !work.span.was_measured());
        let ready = match view {
            View::Returned(_) => true,
            View::Abandoned(_) => !untimed,
            View::InPlace { .. } => flagged_kind == kind && !untimed,
        };
        if ready {
            if self.is_for_client(kind, &record) {
                out.for_client.push(bytes);
            }
            self.add(record, lookup, out);
        } else {
            self.pass_over(record, offset, progress, lookup);
        }
        Some(size)
    }

    #[inline]
    fn is_for_client(&self, kind: u32, record: &Record) -> bool {
        self.client.as_ref().is_some_and(|(wanted, launched)| match record {
            Record::Call(call) => call.thread != self.own_thread && wanted.calls.contains(&(call.layer, call.id)),
            _ => wanted.kinds.contains(&kind) && record.work().is_none_or(|work| launched.passes(self.launch_of(work))),
        })
    }

    #[inline]
    fn is_ours(&self, record: &Record, work: &GpuWork) -> bool {
        let filter =
            if matches!(record, Record::Graph(_)) && self.what.whole_graphs { &self.replays } else { &self.ours };
        self.what.gpu && filter.passes(self.launch_of(work))
    }

    /// Work with no correlation goes by the records around it.
    #[inline]
    fn launch_of(&self, work: &GpuWork) -> u32 {
        if work.correlation == NO_CORRELATION { self.last_correlation } else { work.correlation as u32 }
    }

    #[inline]
    fn kernel_name(&mut self, pointer: usize, lookup: &dyn Lookup) -> (NameId, bool) {
        *self.kernel_names.entry(pointer).or_insert_with(|| {
            let text = lookup.text(pointer);
            (lookup.intern(&text), lookup.may_overlap(&text))
        })
    }

    #[inline]
    fn add(&mut self, record: Record, lookup: &dyn Lookup, out: &mut Decoded) {
        if let Some(work) = record.work() {
            self.last_correlation = self.launch_of(work);
            if !self.is_ours(&record, work) {
                return;
            }
        }
        let node = node_of(&record, lookup);
        match record {
            Record::Kernel(mut kernel, name) => {
                kernel.name = self.kernel_name(name, lookup).0;
                out.batch.kernels.push(kernel.as_node(node));
            }
            Record::Copy(copy) => out.batch.copies.push(copy.as_node(node)),
            Record::Memset(memset) => out.batch.memsets.push(memset.as_node(node)),
            Record::Graph(work) => out.batch.kernels.push(Kernel {
                work,
                name: lookup.intern(WHOLE_GRAPH.as_bytes()),
                ..Kernel::default()
            }),
            Record::Call(call) if call.thread != self.own_thread => self.add_call(call, lookup, out),
            Record::Device(device, name) => {
                out.devices.push(Device { name: String::from_utf8_lossy(&lookup.text(name)).into_owned(), ..device });
            }
            Record::Call(_) | Record::Other => {}
        }
    }

    #[inline]
    fn add_call(&mut self, call: RawCall, lookup: &dyn Lookup, out: &mut Decoded) {
        let RawCall { span, layer, id, thread, correlation, result } = call;
        let text = || lookup.call_name(layer, id).unwrap_or_else(|| format!("{} call {id}", layer.label()));
        let (name, role) = *self.calls.entry((layer, id)).or_insert_with(|| {
            let text = text();
            (lookup.intern(text.as_bytes()), CallRole::of_call(&text))
        });
        if out.fault.is_none() && problems::fault_behind(result).is_some() {
            out.fault = Some((text(), result));
        }
        self.last_correlation = correlation;
        let is_wanted = self.what.calls == Calls::All || self.what.calls == Calls::Working && role != CallRole::Other;
        if is_wanted && self.ours.passes(correlation) {
            let (correlation, result) = (correlation.into(), Some(result));
            let stack = NameId::default();
            out.batch.calls.push(ApiCall { span, thread, correlation, name, layer, role, result, stack });
        }
    }

    fn pass_over(&mut self, record: Record, offset: usize, progress: &mut Progress, lookup: &dyn Lookup) {
        progress.pending.push(offset);
        // Without a correlation id, the launching thread is still filling the record in.
        let Some(&work) = record.work().filter(|work| work.correlation != 0) else { return };
        if progress.oldest.iter().all(|&(_, context)| context != work.queue.context) {
            progress.oldest.push((offset, work.queue.context));
        }
        if self.is_ours(&record, &work) {
            let stack = node_of(&record, lookup).capture.stack;
            let (kind, (name, overlaps)) = match record {
                Record::Kernel(_, name) => (WorkKind::Kernel, self.kernel_name(name, lookup)),
                Record::Graph(_) => (WorkKind::Kernel, (lookup.intern(WHOLE_GRAPH.as_bytes()), false)),
                Record::Copy(_) => (WorkKind::Copy, Default::default()),
                _ => (WorkKind::Memset, Default::default()),
            };
            let own = Unfinished::new(kind, name, Some(work.queue), work.correlation);
            progress.work.push(Unfinished { overlaps, stack, is_in_graph: work.graph != 0, ..own });
        }
    }
}

#[inline]
fn node_of(record: &Record, lookup: &dyn Lookup) -> GraphNode {
    let node = GraphNode { number: record.node(), ..GraphNode::default() };
    match record.work().filter(|_| node.number.is_some()) {
        Some(work) => GraphNode { capture: lookup.capture_of(node.id_in(work.graph), work.correlation), ..node },
        None => node,
    }
}
