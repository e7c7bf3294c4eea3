//! What a sweep is asked for, and what it gives.

use gpu_prof_core::{CallRole, CommCall, Kinds, NameId, Operator, ProcessId, Range, Span, StackSample};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::join::Launch;
use crate::records::{Call, Work, WorkQuery};

/// Only GPU work is filtered: what passes may have its launch, and the ranges around that, outside the filters.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    /// Any of ranges, operators, stack samples and calls of MPI and gloo.
    pub intervals: Kinds,
    /// Without it, neither calls nor work are read.
    pub launch: Option<Launch>,
    pub work: WorkQuery<'a>,
    /// The kinds of work that come with each call of their correlation that could be their launch.
    pub work_with_calls: Kinds,
    /// The calls that come though they have no such work.
    pub other_calls: fn(CallRole) -> bool,
    /// Each piece of work also comes by itself, when it starts.
    pub work_by_start: bool,
}

impl Query<'_> {
    pub const NOTHING: Query<'static> = Query {
        intervals: Kinds::NONE,
        launch: None,
        work: WorkQuery { with_left_out: false, tag: None },
        work_with_calls: Kinds::GPU_WORK,
        other_calls: |_| false,
        work_by_start: false,
    };
}

/// Of those that start together, intervals come first and the longest of them first, then calls, then work.
pub enum Item<'a> {
    Range(ProcessId, &'a Range),
    Operator(ProcessId, &'a Operator),
    Sample(ProcessId, &'a StackSample),
    /// It has only its span, its thread, its name and its stack.
    CommCall(ProcessId, &'a CommCall),
    /// With its work as that is stored.
    Call(&'a Call, &'a [Work]),
    Work(&'a Work, Option<&'a LaunchOf>),
    /// Work whose call is not in the trace. It comes at any time, and only if work does not come by its start.
    Orphan(&'a Work),
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct LaunchOf {
    pub span: Span,
    pub thread: u32,
    pub stack: NameId,
}

impl LaunchOf {
    pub(crate) const UNKNOWN: LaunchOf =
        LaunchOf { span: Span { start: 0, end: 0 }, thread: 0, stack: NameId(u32::MAX) };

    #[inline]
    pub(crate) fn known(&self) -> Option<&LaunchOf> {
        (self.stack != LaunchOf::UNKNOWN.stack).then_some(self)
    }
}
