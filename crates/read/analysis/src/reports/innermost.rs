//! The range in a kernel's name, under the option `nvtx-name`.

use std::io;

use gpu_prof_core::NameId;
use gpu_prof_trace::{Call, Captured, InRange, Item, OpenRanges, Work};

use crate::context::Context;

#[derive(Default)]
pub struct Innermost(OpenRanges<()>, Captured);

impl Innermost {
    /// It is given every item of a process's sweep, and ignores them unless names are to have a range.
    #[inline]
    pub fn follow(&mut self, context: Context<'_>, item: &Item<'_>) -> io::Result<()> {
        match item {
            Item::Range(_, range) if context.names_ranges => {
                self.0.open(range, &context.naming.run.names, drop, |_| ())
            }
            _ => Ok(()),
        }
    }

    /// The name of the last range to begin around the call.
    #[inline]
    pub fn around(&mut self, call: &Call) -> Option<NameId> {
        let mut name = None;
        self.0.around(InRange::Contained, (call.thread, call.span), drop, |open| name = Some(open.range.name));
        name
    }

    /// The one that the work was captured in, or else `around`, which is that of its call.
    #[inline]
    pub fn of(&mut self, context: Context<'_>, work: &Work, around: Option<NameId>) -> Option<NameId> {
        self.1.innermost(&context.naming.run.names, work).filter(|_| context.names_ranges).or(around)
    }
}
