//! One rank's share in a collective, and why it may have no partners.

use gpu_prof_core::{Exchange, GpuWork, NameId, Nanos, ProcessId, Run};

use crate::filter::Selection;

/// What one rank did for a collective.
#[derive(Clone, Copy, Debug)]
pub struct Contribution {
    pub process: ProcessId,
    /// An index into [`Parties::all`].
    pub party: usize,
    /// That of its first kernel, with the span of them all.
    pub work: GpuWork,
    pub kernel: NameId,
    /// The kernel's name, where the trace tells no other.
    pub operation: NameId,
    /// Empty where the trace does not tell.
    pub communicator: NameId,
    /// Once it is matched, its place in the rank's order will do.
    pub sequence: Option<u64>,
    pub bytes: Option<u64>,
    pub(crate) ranks: Option<u32>,
    /// A process with several GPUs is as many ranks.
    pub(crate) devices: u32,
    pub(crate) exchange: Exchange,
    pub(crate) is_ambiguous: bool,
    /// Its kernel sends and receives, and the trace does not tell what for.
    pub(crate) may_be_point_to_point: bool,
}

/// Why a collective is not matched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mismatch {
    PointToPoint,
    Ambiguous,
    Alone,
    RanksUntraced,
    MissingOnSome,
    CountsDiffer,
    Disagree,
    NotTogether,
}

impl Mismatch {
    pub fn label(self) -> &'static str {
        match self {
            Mismatch::PointToPoint => "point to point",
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
    pub fn is_selected(&self, run: &Run, selection: &Selection) -> bool {
        selection.has_process(self.process)
            && selection.has_launch(run, self.process, (&self.work, NameId(0)), self.kernel)
    }

    /// Where all end together, the shortest came last, and no two clocks have to agree.
    pub(crate) fn arrival(&self) -> Nanos {
        if self.exchange == Exchange::AllWithAll { -self.work.span.duration() } else { self.work.span.start }
    }
}
