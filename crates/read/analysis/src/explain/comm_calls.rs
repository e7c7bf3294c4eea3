//! When the threads of one process were in calls of MPI, and when gloo was at work for any of them.

use std::io;

use gpu_prof_core::{CommCall, Nanos, Span};
use gpu_prof_trace::{Backlog, Scratch};

use super::outer_call::OuterCall;
use crate::recent::RecentMap;

pub struct CommCalls {
    scratch: Scratch,
    /// By thread. Those of gloo have none, since its own threads make them while the program's wait.
    all: RecentMap<Option<u32>, Backlog<OuterCall>>,
    end: Nanos,
}

impl CommCalls {
    pub fn new(scratch: &Scratch) -> CommCalls {
        CommCalls { scratch: scratch.clone(), all: RecentMap::default(), end: Nanos::MIN }
    }

    /// They come in the order of their starts.
    pub fn add(&mut self, call: &CommCall, name: &str, needed_from: Nanos) -> io::Result<()> {
        let thread = (!name.starts_with("gloo:")).then_some(call.thread);
        let own = self.all.get_or(thread, || Backlog::new(&self.scratch, |own| own.span.end));
        let span =
            Span::new(own.last_mut().map_or(call.span.start, |last| last.span.end.max(call.span.start)), call.span.end);
        self.end = self.end.max(span.end);
        if span.duration() > 0 { own.push(OuterCall::of_comm_call(call, span), needed_from) } else { Ok(()) }
    }

    /// The first that holds that thread up during `span`.
    #[inline]
    pub fn first_in(&mut self, thread: u32, span: Span) -> io::Result<Option<OuterCall>> {
        if self.end <= span.start || span.duration() <= 0 {
            return Ok(None);
        }
        let mut first_of = |thread| {
            let Some(own) = self.all.get_mut(thread) else { return io::Result::Ok(None) };
            let index = own.first_after(span.start)?;
            Ok(own.get(index)?.filter(|own| own.span.start < span.end))
        };
        Ok([first_of(Some(thread))?, first_of(None)?].into_iter().flatten().min_by_key(|own| own.span.start))
    }
}
