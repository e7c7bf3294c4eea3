//! Walks activity buffers, taking each record once, whether CUPTI has returned its buffer or still holds it.
//!
//! CUPTI holds a buffer back while any work in it is unfinished, which under steady load is always. A forced flush
//! would get it, but would cost the running kernels their times for good. The buffers are ours, though, and CUPTI
//! flags each unfinished record in its kind. So the rest can be read where they lie.

mod record;
#[cfg(test)]
mod tests;

use gpu_prof_core::{ApiCall, ApiLayer, Batch, CallRole, Calls, Device, InFlight, NameId, Unfinished, WorkKind};
use record::{Fields, RawCall, Record};
use rustc_hash::FxHashMap;

use crate::layout::Layout;
use crate::problems;

/// Set in a record's kind until CUPTI has filled the record in.
const UNFINISHED: u32 = 1 << 31;

/// What decoding needs from the library and from the agent.
pub trait Lookup {
    fn record_size(&self, kind: u32) -> Option<usize>;
    fn call_name(&self, layer: ApiLayer, id: u32) -> Option<String>;
    fn text(&self, pointer: usize) -> Vec<u8>;
    fn intern(&self, name: &[u8]) -> NameId;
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
    oldest: Vec<(usize, Unfinished)>,
    pending_work: u64,
}

impl Progress {
    /// Whether `kind_at` shows that none of the work passed over has finished since.
    pub fn is_stalled(&self, kind_at: impl Fn(usize) -> u32) -> bool {
        !self.oldest.is_empty() && self.oldest.iter().all(|&(offset, _)| kind_at(offset) & UNFINISHED != 0)
    }
}

pub fn in_flight<'a>(buffers: impl Iterator<Item = &'a Progress> + Clone) -> InFlight {
    let mut oldest: Vec<_> = buffers.clone().flat_map(|progress| &progress.oldest).map(|&(_, work)| work).collect();
    oldest.sort_by_key(|work| (work.queue.context, work.correlation));
    oldest.dedup_by_key(|work| work.queue.context);
    InFlight { behind: buffers.map(|progress| progress.pending_work).sum::<u64>() - oldest.len() as u64, oldest }
}

#[derive(Debug, Default)]
pub struct Decoded {
    pub batch: Batch,
    pub devices: Vec<Device>,
    /// The first call to fail because a kernel had gone wrong, and its result.
    pub fault: Option<(String, u32)>,
    /// A kind of unknown size ended the walk of a returned buffer.
    pub unknown_kind: Option<u32>,
}

pub struct Decoder {
    layout: &'static Layout,
    wanted: Calls,
    /// Calls made on this thread are the tracer's own.
    pub own_thread: u32,
    sizes: FxHashMap<u32, Option<usize>>,
    calls: FxHashMap<(ApiLayer, u32), (NameId, CallRole)>,
    /// Good for one buffer only, as CUPTI may free a name with its module.
    kernel_names: FxHashMap<usize, NameId>,
}

impl Decoder {
    pub fn new(layout: &'static Layout, wanted: Calls) -> Self {
        let (sizes, calls, kernel_names) = Default::default();
        Decoder { layout, wanted, own_thread: 0, sizes, calls, kernel_names }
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
        let record = Record::parse(self.layout, kind, Fields(bytes.get(offset..offset + size)?));
        let untimed = record.work().is_some_and(|work| !work.span.was_measured());
        let ready = match view {
            View::Returned(_) => true,
            View::Abandoned(_) => !untimed,
            View::InPlace { .. } => flagged_kind == kind && !untimed,
        };
        if ready {
            self.add(record, lookup, out);
        } else {
            pass_over(record, offset, progress, lookup);
        }
        Some(size)
    }

    #[inline]
    fn add(&mut self, record: Record, lookup: &dyn Lookup, out: &mut Decoded) {
        match record {
            Record::Kernel(mut kernel, name) => {
                kernel.name = *self.kernel_names.entry(name).or_insert_with(|| lookup.intern(&lookup.text(name)));
                out.batch.kernels.push(kernel);
            }
            Record::Copy(copy) => out.batch.copies.push(copy),
            Record::Memset(memset) => out.batch.memsets.push(memset),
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
        if self.wanted == Calls::All || self.wanted == Calls::Working && role != CallRole::Other {
            let (correlation, result) = (correlation.into(), Some(result));
            out.batch.calls.push(ApiCall { span, thread, correlation, name, layer, role, result });
        }
    }
}

fn pass_over(record: Record, offset: usize, progress: &mut Progress, lookup: &dyn Lookup) {
    progress.pending.push(offset);
    // Without a correlation id, the launching thread is still filling the record in.
    let Some(&work) = record.work().filter(|work| work.correlation != 0) else { return };
    progress.pending_work += 1;
    if progress.oldest.iter().all(|(_, oldest)| oldest.queue.context != work.queue.context) {
        let (kind, name) = match record {
            Record::Kernel(_, name) => (WorkKind::Kernel, lookup.intern(&lookup.text(name))),
            Record::Copy(_) => (WorkKind::Copy, NameId::default()),
            _ => (WorkKind::Memset, NameId::default()),
        };
        progress.oldest.push((offset, Unfinished { kind, name, queue: work.queue, correlation: work.correlation }));
    }
}
