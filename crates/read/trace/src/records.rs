//! Events as they are sorted and joined: small, and plain enough to go to disk as they are.

use gpu_prof_core::{
    ApiCall, Batch, CallRole, Capture, CopyKind, Fields, GpuWork, GraphNode, Kinds, NameId, Nanos, ProcessId, Run,
    Span, WorkKind,
};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::filter::Selection;
use crate::join::Correlated;
use crate::place::Place;
use crate::sort::Record;

/// A record whose key begins with a time.
pub trait Timed: Record {
    /// It lies in the span of the record's chunk.
    fn time(&self) -> Nanos;
}

#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Call {
    pub span: Span,
    pub correlation: u64,
    pub place: Place,
    pub thread: u32,
    pub name: NameId,
    pub stack: NameId,
    /// Its process, and below that a bit for a launch and its role. Each byte of a call slows every sort.
    packed: u32,
}

const IS_LAUNCH: u32 = 1 << 7;
const PROCESS_SHIFT: u32 = 8;

impl Call {
    pub(crate) const FIELDS: &[&str] = &["correlation", "thread", "name", "role", "stack"];

    #[inline]
    pub(crate) fn new(call: &ApiCall, process: ProcessId, place: Place) -> Call {
        let &ApiCall { span, correlation, thread, name, role, stack, .. } = call;
        let packed = (process.0 as u32) << PROCESS_SHIFT | role as u32;
        Call { span, correlation, place, thread, name, stack, packed }
    }

    #[inline]
    pub fn process(&self) -> ProcessId {
        ProcessId((self.packed >> PROCESS_SHIFT) as usize)
    }

    #[inline]
    pub fn role(&self) -> CallRole {
        CallRole::from_code((self.packed % IS_LAUNCH).into())
    }

    /// `roles` has a bit for the number of each.
    #[inline]
    pub(crate) fn has_role_in(&self, roles: u64) -> bool {
        roles.wrapping_shr(self.packed % IS_LAUNCH) & 1 == 1
    }

    /// Whether the query's rule has picked it from the calls of its correlation, and they have work.
    #[inline]
    pub fn is_launch(&self) -> bool {
        self.packed & IS_LAUNCH != 0
    }

    #[inline]
    pub(crate) fn marked(self, is_launch: bool) -> Call {
        Call { packed: self.packed | if is_launch { IS_LAUNCH } else { 0 }, ..self }
    }
}

impl Record for Call {
    type Key = (u64, Place);

    #[inline]
    fn key(&self) -> Self::Key {
        (self.correlation, self.place)
    }
}

impl Correlated for Call {
    type Id = u64;

    #[inline]
    fn id(&self) -> u64 {
        self.correlation
    }
}

/// A kernel, a copy or a memset.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Work {
    pub span: Span,
    pub correlation: u64,
    pub place: Place,
    /// Its process, and below that a bit for what is left out and its kind.
    packed: u32,
    pub device: u32,
    /// What [`WorkQuery::tag`] gave it.
    pub tag: u32,
    /// A kernel's name, or a copy's kind.
    what: u32,
    /// These two are empty but for the nodes of graphs.
    stack: NameId,
    pub captured_in: NameId,
}

const IS_LEFT_OUT: u32 = 1 << 7;

impl Work {
    #[inline]
    pub fn process(&self) -> ProcessId {
        ProcessId((self.packed >> PROCESS_SHIFT) as usize)
    }

    /// `launch` is that of its call.
    #[inline]
    pub fn stack(&self, launch: NameId) -> NameId {
        if self.stack == NameId(0) { launch } else { self.stack }
    }

    /// Its name, if it is a kernel.
    #[inline]
    pub fn kernel(&self) -> Option<NameId> {
        (self.packed % IS_LEFT_OUT == WorkKind::Kernel as u32).then_some(NameId(self.what))
    }

    /// Its kind, if it is a copy.
    #[inline]
    pub fn copy(&self) -> Option<CopyKind> {
        (self.packed % IS_LEFT_OUT == WorkKind::Copy as u32).then(|| CopyKind::from_code(self.what.into()))
    }

    /// It did not pass the filters.
    #[inline]
    pub fn is_left_out(&self) -> bool {
        self.packed & IS_LEFT_OUT != 0
    }

    /// Of pieces that start together, those that pass the filters come first.
    #[inline]
    pub(crate) fn by_start(&self) -> (Nanos, u32, Place) {
        (self.span.start, self.packed & IS_LEFT_OUT, self.place)
    }
}

impl Record for Work {
    type Key = (u64, Place);

    #[inline]
    fn key(&self) -> Self::Key {
        (self.correlation, self.place)
    }
}

impl Correlated for Work {
    type Id = u64;

    #[inline]
    fn id(&self) -> u64 {
        self.correlation
    }
}

/// Sets the tag of each piece of work. It is given their chunk, whose events are of one kind and in the same order.
pub type Tagger<'a> = &'a (dyn Fn(&Batch, &mut [Work]) + Sync);

#[derive(Clone, Copy, Default)]
pub struct WorkQuery<'a> {
    /// Work that does not pass the filters comes too.
    pub with_left_out: bool,
    /// With the fields that it looks at.
    pub tag: Option<(Tagger<'a>, Fields)>,
}

impl WorkQuery<'_> {
    pub(crate) fn fields(&self) -> Fields {
        let own = Fields::named(Kinds::GPU_WORK, &["correlation", "device", "name", "kind", "stack", "captured_in"]);
        self.tag.map_or(own, |(_, more)| own.and(more))
    }

    /// Appends the work of `batch`, whose first event has that place, to `out`.
    pub(crate) fn add(
        &self,
        run: &Run,
        selection: &Selection,
        at: (Place, ProcessId),
        batch: &mut Batch,
        out: &mut Vec<Work>,
    ) {
        let ((place, process), first) = (at, out.len());
        if !self.with_left_out {
            selection.retain(run, process, batch);
        }
        let (may_be_left_out, places) = (self.with_left_out && selection.is_partial(), || place.onwards());
        let work = |(work, node): (&GpuWork, GraphNode), place, kind: WorkKind, what: u32| {
            let Capture { stack, captured_in } = node.capture;
            let passes = || match kind {
                WorkKind::Kernel => selection.has_launch(run, process, (work, captured_in), NameId(what)),
                _ => selection.has_transfer(process, (work, captured_in)),
            };
            let (&GpuWork { span, correlation, queue, .. }, left_out) =
                (work, if may_be_left_out && !passes() { IS_LEFT_OUT } else { 0 });
            let packed = (process.0 as u32) << PROCESS_SHIFT | left_out | kind as u32;
            Work { span, correlation, place, packed, device: queue.device, tag: 0, what, stack, captured_in }
        };
        out.extend(
            batch
                .kernels
                .iter()
                .zip(places())
                .map(|(own, at)| work((&own.work, own.graph_node()), at, WorkKind::Kernel, own.name.0)),
        );
        out.extend(
            batch
                .copies
                .iter()
                .zip(places())
                .map(|(own, at)| work((&own.work, own.graph_node()), at, WorkKind::Copy, own.kind as u32)),
        );
        out.extend(
            batch
                .memsets
                .iter()
                .zip(places())
                .map(|(own, at)| work((&own.work, own.graph_node()), at, WorkKind::Memset, 0)),
        );
        self.tag.inspect(|(tag, _)| tag(batch, &mut out[first..]));
    }
}
