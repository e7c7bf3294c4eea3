//! One rank's share in a collective or a message, and why it may have no partners.

use gpu_prof_core::{Exchange, GpuWork, MessageDirection, NameId, Nanos, ProcessId, Queue, Run, Span};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::filter::Selection;

const NONE: u64 = u64::MAX;
pub const JOINT_BITS: u32 = 40;

/// The contributions that are compared with each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct Series {
    by: u32,
    /// A communicator's, or a kernel's.
    name: NameId,
    /// A message's sender and receiver, each as one more than its rank.
    ends: [u32; 2],
    /// A message's tag, or the sequence at which a node of a graph was captured.
    tag: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MatchedBy {
    Sequence,
    Order,
    /// The communicator is not known, so it is taken for that of all ranks and has to be borne out by the times.
    KernelName,
    Nothing,
}

impl Series {
    pub fn new(by: MatchedBy, name: NameId, ends: Option<[u32; 2]>, tag: u64) -> Series {
        Series { by: by as u32, name, ends: ends.map_or([0; 2], |own| own.map(|rank| rank.wrapping_add(1))), tag }
    }

    pub fn by(self) -> MatchedBy {
        [MatchedBy::Sequence, MatchedBy::Order, MatchedBy::KernelName, MatchedBy::Nothing][self.by as usize]
    }

    pub fn is_of_messages(self) -> bool {
        self.ends != [0; 2]
    }
}

/// What one rank did for a collective, or one end of a message. It goes to disk as it is.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Contribution {
    /// That of all its kernels, or of the call in which the host saw it end.
    pub span: Span,
    /// Before its span, for one that was begun by an earlier call.
    pub(super) posted: Nanos,
    /// That of its first kernel.
    pub correlation: u64,
    pub(super) series: Series,
    /// Where it has none, its place in the rank's order.
    pub(super) sequence: u64,
    pub(super) bytes: u64,
    /// This and the next are set once it is matched.
    pub(super) wait: Nanos,
    /// Behind the next-to-last rank, as far as another waited for it. It is 0 for all but the last.
    pub late_by: Nanos,
    /// The start and the number of its joint, by which those are stored.
    pub(super) joint: [i64; 2],
    pub(super) process: u32,
    pub(super) party: u32,
    /// Its device, or on the host its thread.
    pub lane: u32,
    /// It is empty on the host, and `call` is on a GPU.
    pub kernel: NameId,
    pub call: NameId,
    /// The kernel's name, where the trace tells no other.
    pub operation: NameId,
    /// Empty where the trace does not tell.
    pub communicator: NameId,
    pub stack: NameId,
    /// The communicator's size, or 0.
    pub(super) ranks: u32,
    /// A process with several GPUs is as many ranks.
    pub(super) devices: u16,
    /// How many messages its kernel had.
    pub(super) sharers: u16,
    pub(super) exchange: u8,
    pub(super) direction: u8,
    pub(super) mismatch: u8,
    /// Its kernel sends and receives, and the trace does not tell what for.
    pub(super) may_be_point_to_point: u8,
    pub(super) has_equal_sizes: u32,
}

/// Why a collective is not matched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mismatch {
    PeerUnknown = 1,
    Unnumbered,
    Ambiguous,
    Alone,
    RanksUntraced,
    MissingOnSome,
    CountsDiffer,
    Disagree,
    NotTogether,
}

impl Mismatch {
    const ALL: [Mismatch; 9] = {
        use Mismatch::*;
        [PeerUnknown, Unnumbered, Ambiguous, Alone, RanksUntraced, MissingOnSome, CountsDiffer, Disagree, NotTogether]
    };

    pub fn label(self) -> &'static str {
        match self {
            Mismatch::PeerUnknown => "point to point",
            Mismatch::Unnumbered => "has no sequence",
            Mismatch::Ambiguous => "launched with another communicator's",
            Mismatch::Alone => "no other rank",
            Mismatch::RanksUntraced => "not all its ranks were traced",
            Mismatch::MissingOnSome => "missing on some ranks",
            Mismatch::CountsDiffer => "not as many on each rank",
            Mismatch::Disagree => "not the same on each rank",
            Mismatch::NotTogether => "did not run together",
        }
    }
}

impl Contribution {
    pub fn process(&self) -> ProcessId {
        ProcessId(self.process as usize)
    }

    /// An index into [`super::Parties::all`].
    pub fn party(&self) -> usize {
        self.party as usize
    }

    pub fn is_on_host(&self) -> bool {
        self.call != NameId::default()
    }

    pub fn sequence(&self) -> Option<u64> {
        Some(self.sequence).filter(|&own| own != NONE)
    }

    /// For a node of a graph, the sequence at which it was captured. Its own is then the number of the replay.
    pub fn captured_as(&self) -> Option<u64> {
        self.series.tag.checked_sub(1).filter(|_| self.series.by() == MatchedBy::Order)
    }

    /// It is the same for all that it is matched with.
    pub fn joint_number(&self) -> u64 {
        self.joint[1] as u64 % (1 << JOINT_BITS)
    }

    pub fn bytes(&self) -> Option<u64> {
        Some(self.bytes).filter(|&own| own != NONE)
    }

    pub fn ranks(&self) -> Option<u32> {
        Some(self.ranks).filter(|&own| own > 0)
    }

    pub fn direction(&self) -> MessageDirection {
        MessageDirection::from_code(self.direction.into())
    }

    /// How much of it had passed when the last rank came that it can have waited for. `None` unless it is matched.
    pub fn wait(&self) -> Option<Nanos> {
        self.mismatch().is_none().then_some(self.wait)
    }

    pub fn waiting(&self) -> Option<Span> {
        self.wait().map(|wait| Span::new(self.span.start, self.span.start + wait))
    }

    /// Its duration, or its part of that of a kernel which several messages share.
    pub fn time(&self) -> Nanos {
        self.span.duration() / Nanos::from(self.sharers.max(1))
    }

    /// When all the others waited for it.
    pub fn lateness(&self) -> Span {
        Span::new(self.posted.saturating_sub(self.late_by), self.posted)
    }

    pub fn is_nonblocking(&self) -> bool {
        self.posted != self.span.start
    }

    pub fn exchange(&self) -> Exchange {
        [Exchange::AllWithAll, Exchange::Rooted, Exchange::PointToPoint][usize::from(self.exchange)]
    }

    pub fn is_selected(&self, run: &Run, selection: &Selection) -> bool {
        let (span, queue) = (self.span, Queue { device: self.lane, ..Queue::default() });
        let work = GpuWork { span, queue, correlation: self.correlation, graph: 0 };
        selection.has_process(self.process())
            && match self.is_on_host() {
                true => !selection.chooses_kernels() && selection.spans(self.process(), span),
                false => selection.has_launch(run, self.process(), (&work, NameId(0)), self.kernel),
            }
    }

    pub fn mismatch(&self) -> Option<Mismatch> {
        Mismatch::ALL.get(usize::from(self.mismatch).checked_sub(1)?).copied()
    }

    pub(super) fn set_sequence(&mut self, sequence: Option<u64>) {
        self.sequence = sequence.unwrap_or(NONE);
    }

    pub(super) fn set_bytes(&mut self, bytes: Option<u64>) {
        self.bytes = bytes.unwrap_or(NONE);
    }
}
