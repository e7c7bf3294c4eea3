//! A call of the host's, as idle time is cut up by it.

use std::cmp::Reverse;

use gpu_prof_core::{CallRole, CommCall, NameId, Nanos, Span};
use gpu_prof_trace::LaunchOf;
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// A call that lies in no other, as the driver's lie in the runtime's.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct OuterCall {
    /// Without what overlaps the call before.
    pub span: Span,
    pub(super) start: Nanos,
    pub(super) role: u32,
    pub name: NameId,
    pub stack: NameId,
    /// One more than the tag of the copy that it, or a call in it, asked for.
    pub(super) copy: u32,
}

impl OuterCall {
    /// `span` is without what overlaps the call before.
    pub fn of_comm_call(&CommCall { span: Span { start, .. }, name, stack, .. }: &CommCall, span: Span) -> OuterCall {
        OuterCall { span, start, role: CallRole::Other as u32, name, stack, copy: 0 }
    }

    #[inline]
    pub fn role(&self) -> CallRole {
        CallRole::from_code(self.role.into())
    }

    pub fn copy(&self) -> Option<u32> {
        self.copy.checked_sub(1)
    }

    /// The last call for which this holds is the launch, or lies around it.
    #[inline]
    pub fn is_up_to(&self, launch: &LaunchOf) -> bool {
        (self.start, Reverse(self.span.end)) <= (launch.span.start, Reverse(launch.span.end))
    }
}
