//! Puts what leaves the join in the order of time, among the ranges and operators.

use std::cmp::Reverse;
use std::io;

use gpu_prof_core::{Kinds, Nanos, Span};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::interval::Interval;
use super::query::{Item, LaunchOf, Query};
use crate::place::Place;
use crate::records::{Call, Work};
use crate::sort::{Record, Scratch, Sorter};

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
struct CallByStart(Call);

impl Record for CallByStart {
    type Key = (Nanos, Reverse<Nanos>, Place);

    #[inline]
    fn key(&self) -> Self::Key {
        (self.0.span.start, Reverse(self.0.span.end), self.0.place)
    }
}

/// It has its call's key, and the pieces of one call keep their order.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct WorkByCall {
    call_span: Span,
    call_place: Place,
    work: Work,
}

impl Record for WorkByCall {
    type Key = (Nanos, Reverse<Nanos>, Place);

    #[inline]
    fn key(&self) -> Self::Key {
        (self.call_span.start, Reverse(self.call_span.end), self.call_place)
    }
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct WorkByStart(Work, LaunchOf);

impl Record for WorkByStart {
    type Key = (Nanos, u32, Place);

    #[inline]
    fn key(&self) -> Self::Key {
        self.0.by_start()
    }
}

pub struct Stream<'a, 'b> {
    query: Query<'a>,
    /// A bit for the number of each role in `query.other_calls`.
    other_roles: u64,
    each: &'b mut dyn FnMut(Item<'_>) -> io::Result<()>,
    intervals: Sorter<Interval>,
    calls: Sorter<CallByStart>,
    work_of_calls: Sorter<WorkByCall>,
    work: Sorter<WorkByStart>,
}

impl<'a, 'b> Stream<'a, 'b> {
    pub fn new(
        scratch: &Scratch,
        query: Query<'a>,
        other_roles: u64,
        each: &'b mut dyn FnMut(Item<'_>) -> io::Result<()>,
    ) -> Self {
        let (intervals, calls) = (Sorter::new(scratch), Sorter::new(scratch));
        Stream {
            query,
            other_roles,
            each,
            intervals,
            calls,
            work_of_calls: Sorter::new(scratch),
            work: Sorter::new(scratch),
        }
    }

    /// They are in order.
    pub fn add_intervals(&mut self, intervals: &[Interval]) -> io::Result<()> {
        self.intervals.extend_sorted(intervals)
    }

    /// Those of one correlation, unless there is no work.
    #[inline]
    pub fn add_joined(&mut self, calls: &[Call], work: &[Work]) -> io::Result<()> {
        if work.is_empty() {
            let mut others = calls.iter().filter(|call| call.has_role_in(self.other_roles));
            return others.try_for_each(|&call| self.calls.push(CallByStart(call)));
        }
        let launch = self.query.launch.and_then(|rule| rule.pick(calls, |call| (call.span, call.thread, call.role())));
        for (at, call) in calls.iter().enumerate() {
            let mut comes = call.has_role_in(self.other_roles);
            for &work in work.iter().filter(|work| self.query.work_with_calls.includes(kind_of(work))) {
                self.work_of_calls.push(WorkByCall { call_span: call.span, call_place: call.place, work })?;
                comes = true;
            }
            if comes {
                self.calls.push(CallByStart(call.marked(launch == Some(at))))?;
            }
        }
        if self.query.work_by_start {
            let of = |at: usize| LaunchOf { span: calls[at].span, thread: calls[at].thread, stack: calls[at].stack };
            let launch = launch.map_or(LaunchOf::UNKNOWN, of);
            return work.iter().try_for_each(|&work| self.work.push(WorkByStart(work, launch)));
        }
        work.iter().filter(|_| launch.is_none()).try_for_each(|work| (self.each)(Item::Orphan(work)))
    }

    pub fn is_worth_draining(&self) -> bool {
        self.calls.is_worth_sorting() && self.work.is_worth_sorting() && self.intervals.is_worth_sorting()
    }

    pub fn drain_before(&mut self, floor: Nanos) -> io::Result<()> {
        let Stream { each, intervals, calls, work_of_calls, work, .. } = self;
        let mut buffers = (Vec::new(), Vec::new(), Vec::new());
        intervals.sort();
        calls.sort();
        work_of_calls.sort();
        work.sort();
        loop {
            let call_start = calls.peek().map_or(Nanos::MAX, |own| own.0.span.start);
            let work_start = work.peek().map_or(Nanos::MAX, |own| own.0.span.start);
            let until = call_start.min(work_start);
            while let Some(own) = intervals.pop_if(|own| own.span.start <= until && own.span.start < floor)? {
                own.give_to(each)?;
            }
            if until >= floor {
                return Ok(());
            }
            if call_start <= work_start {
                let CallByStart(call) = &calls.take_while(|_| true, 1, &mut buffers.0)?[0];
                match work_of_calls.take_while(|own| own.call_place == call.place, usize::MAX, &mut buffers.1)? {
                    [] => each(Item::Call(call, &[]))?,
                    [only] => each(Item::Call(call, std::slice::from_ref(&only.work)))?,
                    several => each(Item::Call(call, &Vec::from_iter(several.iter().map(|own| own.work))))?,
                }
            } else {
                let WorkByStart(work, launch) = &work.take_while(|_| true, 1, &mut buffers.2)?[0];
                each(Item::Work(work, launch.known()))?;
            }
        }
    }
}

#[inline]
fn kind_of(work: &Work) -> Kinds {
    match (work.kernel(), work.copy()) {
        (Some(_), _) => Kinds::KERNELS,
        (_, Some(_)) => Kinds::COPIES,
        _ => Kinds::MEMSETS,
    }
}
