//! What the threads of one process have been doing, for as far back as one of its devices has been idle.

use std::io;

use gpu_prof_core::{NameId, Nanos, ProcessId, Range, Span};
use gpu_prof_trace::{Backlog, Call, Scratch};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::comm_calls::CommCalls;
use super::fault::Fault;
use super::outer_call::OuterCall;
use super::samples::Samples;
use crate::recent::RecentMap;

pub type Hosts = RecentMap<ProcessId, Host>;

#[inline]
pub fn host_of(hosts: &mut Hosts, process: ProcessId) -> &mut Host {
    hosts.get_mut(process).expect("each process of a sweep has one")
}

/// A range's domain and name.
pub type RangeName = (NameId, NameId);

/// The range that has most of the time in `found`, if all have more than `least` together.
pub fn longest(found: &[(RangeName, Nanos)], least: Nanos) -> Option<RangeName> {
    let mut all = found.to_vec();
    all.sort_unstable();
    let sums =
        all.chunk_by(|one, next| one.0 == next.0).map(|same| (same.iter().map(|own| own.1).sum::<Nanos>(), same[0].0));
    sums.max().filter(|_| all.iter().map(|own| own.1).sum::<Nanos>() > least).map(|(_, range)| range)
}

/// It is given ranges and calls in the order of a sweep, each with the time before which nothing will be asked again.
pub struct Host {
    scratch: Scratch,
    calls: RecentMap<u32, Backlog<OuterCall>>,
    ranges: RecentMap<u32, Innermost>,
    of_all_threads: Innermost,
    operators: RecentMap<u32, Innermost>,
    /// Each thread's, since one that loads ahead holds nobody up. A compiler has threads of its own.
    loading: RecentMap<u32, Innermost>,
    compiling: Innermost,
    pub has_activities: bool,
    pub away: Away,
}

/// What is known of its threads between their GPU calls.
pub struct Away {
    pub samples: Samples,
    pub comm_calls: CommCalls,
}

impl Host {
    pub fn new(scratch: &Scratch) -> Host {
        let (calls, ranges, operators, loading, has_activities) = Default::default();
        let [of_all_threads, compiling] = [(); 2].map(|()| Innermost::new(scratch));
        let (away, scratch) =
            (Away { samples: Samples::new(scratch), comm_calls: CommCalls::new(scratch) }, scratch.clone());
        Host { scratch, calls, ranges, of_all_threads, operators, loading, compiling, has_activities, away }
    }

    /// `copy` is the tag of the call's.
    #[inline]
    pub fn add_call(&mut self, call: &Call, copy: Option<u32>, needed_from: Nanos) -> io::Result<()> {
        let calls = self.calls.get_or(call.thread, || Backlog::new(&self.scratch, |own| own.span.end));
        let (Span { start, end }, copy) = (call.span, copy.map_or(0, |tag| tag + 1));
        let free_from = match calls.last_mut().filter(|outer| start < outer.span.end) {
            Some(outer) if end <= outer.span.end => {
                outer.copy = if copy == 0 { outer.copy } else { copy };
                outer.stack = if outer.stack == NameId(0) { call.stack } else { outer.stack };
                return Ok(());
            }
            outer => outer.map_or(start, |outer| outer.span.end),
        };
        let (span, role) = (Span::new(free_from, end), call.role() as u32);
        calls.push(OuterCall { span, start, role, name: call.name, stack: call.stack, copy }, needed_from)
    }

    pub fn add_range(&mut self, range: &Range, needed_from: Nanos) -> io::Result<()> {
        self.ranges.get_or(range.thread, || Innermost::new(&self.scratch)).add(range, needed_from)?;
        self.of_all_threads.add(range, needed_from)
    }

    pub fn add_operator(&mut self, operator: &Range, needed_from: Nanos) -> io::Result<()> {
        self.operators.get_or(operator.thread, || Innermost::new(&self.scratch)).add(operator, needed_from)
    }

    /// For a range or an operator in which the host loads data or compiles.
    pub fn add_activity(&mut self, activity: Fault, range: &Range, needed_from: Nanos) -> io::Result<()> {
        self.has_activities = true;
        match activity {
            Fault::DataLoading => {
                self.loading.get_or(range.thread, || Innermost::new(&self.scratch)).add(range, needed_from)
            }
            _ => self.compiling.add(range, needed_from),
        }
    }

    /// What the host did for longest during `span`, if it loaded data or compiled, and for how long.
    pub fn activity_during(&mut self, thread: u32, span: Span) -> io::Result<Option<(Fault, Nanos)>> {
        let (mut loading, mut compiling) = (Vec::new(), Vec::new());
        self.loading.get_mut(thread).map_or(Ok(()), |own| own.during(span, &mut loading))?;
        self.compiling.during(span, &mut compiling)?;
        let times = [loading, compiling].map(|all| all.iter().map(|own| own.1).sum::<Nanos>().min(span.duration()));
        Ok([Fault::DataLoading, Fault::Compilation]
            .into_iter()
            .zip(times)
            .max_by_key(|own| own.1)
            .filter(|own| own.1 > 0))
    }

    /// The one that was the innermost for longest, if the thread spent most of `span` in operators.
    #[cold]
    pub fn operator_during(&mut self, thread: u32, span: Span) -> io::Result<Option<NameId>> {
        let mut found = Vec::new();
        self.operators.get_mut(thread).map_or(Ok(()), |own| own.during(span, &mut found))?;
        Ok(longest(&found, span.duration() / 2).map(|(_, name)| name))
    }

    #[inline]
    pub fn calls(&mut self, thread: u32) -> (Option<&mut Backlog<OuterCall>>, &mut Away) {
        (self.calls.get_mut(thread), &mut self.away)
    }

    /// The range that [`Self::ranges_during`] would give all of `span` to, if that is quick to tell.
    #[inline]
    pub fn only_range(&mut self, thread: u32, span: Span) -> io::Result<Option<RangeName>> {
        let ranges = self.ranges.get_mut(thread).unwrap_or(&mut self.of_all_threads);
        ranges.close_by(span.end)?;
        Ok(ranges.open.last().filter(|_| ranges.now <= span.start).map(|own| (own.domain, own.name)))
    }

    /// Sets `found` to how long each range was the innermost during `span`, which the sweep has passed. A worker with
    /// none, such as PyTorch's for the backward pass, goes by those of the other threads.
    #[inline]
    pub fn ranges_during(&mut self, thread: u32, span: Span, found: &mut Vec<(RangeName, Nanos)>) -> io::Result<()> {
        found.clear();
        self.ranges.get_mut(thread).map_or(Ok(()), |own| own.during(span, found))?;
        if found.is_empty() && !self.ranges.entries().is_empty() {
            self.of_all_threads.during(span, found)
        } else {
            Ok(())
        }
    }
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Piece {
    span: Span,
    domain: NameId,
    name: NameId,
}

/// When each range was the innermost, which is the last to begin.
struct Innermost {
    pieces: Backlog<Piece>,
    /// Some under the last may have ended.
    open: Vec<Piece>,
    /// Where the pieces end.
    now: Nanos,
    needed_from: Nanos,
}

impl Innermost {
    fn new(scratch: &Scratch) -> Self {
        let pieces = Backlog::new(scratch, |own: &Piece| own.span.end);
        Innermost { pieces, open: Vec::new(), now: Nanos::MIN, needed_from: Nanos::MIN }
    }

    fn add(&mut self, &Range { span, domain, name, .. }: &Range, needed_from: Nanos) -> io::Result<()> {
        self.needed_from = needed_from;
        self.close_by(span.start)?;
        self.open.last().copied().map_or(Ok(()), |last| self.extend(last, span.start))?;
        if self.open.len() == self.open.capacity() {
            self.open.retain(|own| own.span.end > span.start);
            self.open.reserve(self.open.len());
        }
        self.now = span.start;
        self.open.push(Piece { span, domain, name });
        Ok(())
    }

    #[inline]
    fn close_by(&mut self, time: Nanos) -> io::Result<()> {
        while let Some(last) = self.open.pop_if(|last| last.span.end <= time) {
            self.extend(last, last.span.end)?;
        }
        Ok(())
    }

    fn extend(&mut self, range: Piece, end: Nanos) -> io::Result<()> {
        if end <= self.now {
            return Ok(());
        }
        let span = Span::new(std::mem::replace(&mut self.now, end), end);
        self.pieces.push(Piece { span, ..range }, self.needed_from)
    }

    #[inline]
    fn during(&mut self, span: Span, found: &mut Vec<(RangeName, Nanos)>) -> io::Result<()> {
        self.close_by(span.end)?;
        let mut add = |own: Piece| {
            found.push(((own.domain, own.name), own.span.end.min(span.end) - own.span.start.max(span.start)))
        };
        if self.now > span.start {
            let mut index = self.pieces.first_after(span.start)?;
            while let Some(piece) = self.pieces.get(index)?.filter(|own| own.span.start < span.end) {
                add(piece);
                index += 1;
            }
        }
        let last = self.open.last().filter(|_| self.now < span.end);
        last.inspect(|&&last| add(Piece { span: Span::new(self.now, last.span.end), ..last }));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_range_has_the_time_even_where_ranges_cross() {
        let (mut host, mut found) = (Host::new(&Scratch::default()), Vec::new());
        for (name, start, end) in [(1, 0, 100), (2, 10, 30), (3, 20, 50), (4, 200, 210)] {
            host.add_range(&Range { name: NameId(name), span: Span::new(start, end), ..Range::default() }, 0).unwrap();
        }
        host.ranges_during(0, Span::new(5, 204), &mut found).unwrap();
        let found = Vec::from_iter(found.iter().map(|&((_, name), time)| (name.0, time)));
        assert_eq!(found, [(1, 5), (2, 10), (3, 30), (1, 50), (4, 4)]);
    }
}
