//! Goes through the events of some processes in the order of time, with the GPU's work joined to its launches.

mod interval;
mod needed;
mod query;
mod schedule;
mod stream;

use std::collections::BTreeMap;
use std::io;

use gpu_prof_core::{Batch, Fields, Kinds, NO_CORRELATION, Nanos, ProcessId};
use interval::Interval;
use needed::NeededCalls;
pub use query::{Item, LaunchOf, Query};
use schedule::Schedule;
use stream::Stream;

use crate::join::Join;
use crate::place::Place;
use crate::records::{Call, Work};
use crate::sort::{Record, Sorter, sort_nearly_sorted};
use crate::trace::Trace;

/// What the threads that decode make of a task's chunks.
#[derive(Default)]
struct Records {
    intervals: Vec<Interval>,
    /// Each with where the records of a chunk end, its process and its index.
    chunks: Vec<(usize, usize, ProcessId, usize)>,
    calls: Vec<Call>,
    work: Vec<Work>,
    /// Those that have no correlation.
    lone_calls: Vec<Call>,
    lone_work: Vec<Work>,
    /// Only its memory is kept.
    rows: Vec<usize>,
}

impl Trace {
    pub fn sweep(
        &self,
        processes: &[ProcessId],
        query: Query<'_>,
        each: &mut dyn FnMut(Item<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        let needed = NeededCalls::of(self, processes, &query)?;
        let schedule = Schedule::new(self, processes, &query);
        let (plan, mut stream) =
            (self.plan(schedule.chunks()), Stream::new(self.scratch(), query, needed.other_roles, each));
        let mut joins = BTreeMap::<ProcessId, Join<Call, Work>>::new();
        let new_join = || Join { calls: Sorter::new(self.scratch()), work: Sorter::new(self.scratch()) };
        let fields =
            Fields::all(query.intervals).and(Fields::named(Kinds::CALLS, Call::FIELDS)).and(query.work.fields());
        let add = |first, batch: &mut _, records: &mut _| self.add_records(&query, &needed, first, batch, records);

        plan.read(fields, add, Records::sort, |task, records| {
            stream.add_intervals(&records.intervals)?;
            stream.add_joined(&records.lone_calls, &[])?;
            stream.add_joined(&[], &records.lone_work)?;
            let mut first = (0, 0);
            for &(calls, work, process, _) in &records.chunks {
                let join = joins.entry(process).or_insert_with(new_join);
                join.calls.extend_sorted(&records.calls[first.0..calls])?;
                join.work.extend_sorted(&records.work[first.1..work])?;
                first = (calls, work);
            }
            records.clear();

            for (process, floor) in schedule.correlation_floors(task.clone()) {
                if let Some(join) =
                    joins.get_mut(&process).filter(|own| floor == NO_CORRELATION || own.is_worth_draining())
                {
                    join.drain_while(|id| id < floor, |calls, work| stream.add_joined(calls, work))?;
                }
                if floor == NO_CORRELATION {
                    joins.remove(&process);
                }
            }
            let unread = schedule.time_floor(task.end).filter(|_| stream.is_worth_draining());
            let floor = unread
                .and_then(|unread| joins.values().try_fold(unread, |all, join| Some(all.min(earliest(join, &query)?))));
            floor.map_or(Ok(()), |floor| stream.drain_before(floor))
        })?;
        stream.drain_before(Nanos::MAX)
    }

    fn add_records(
        &self,
        query: &Query<'_>,
        needed: &NeededCalls,
        place: Place,
        batch: &mut Batch,
        records: &mut Records,
    ) {
        let chunk = &self.source().chunks()[place.chunk()];
        let process = chunk.process;
        batch.lists_mut()[chunk.kind.id as usize].retain_possible();
        Interval::add_all(batch, process, place, &mut records.intervals);

        let first = (records.calls.len(), records.work.len());
        // The places are gathered first and with no branch, since a processor cannot predict which calls are needed.
        let (mut is_needed, mut rows, mut count) = (needed.test(), std::mem::take(&mut records.rows), 0);
        rows.resize(batch.calls.len(), 0);
        for (row, call) in batch.calls.iter().enumerate() {
            rows[count] = row;
            count += usize::from(is_needed(call));
        }
        records.calls.extend(rows[..count].iter().map(|&row| Call::new(&batch.calls[row], process, place.after(row))));
        records.rows = rows;
        query.work.add(self.run(), self.selection(), (place, process), batch, &mut records.work);
        records.lone_calls.extend(records.calls.extract_if(first.0.., |own| own.correlation == NO_CORRELATION));
        records.lone_work.extend(records.work.extract_if(first.1.., |own| own.correlation == NO_CORRELATION));
        if (records.calls.len(), records.work.len()) != first {
            records.chunks.pop_if(|own| own.3 == place.chunk());
            records.chunks.push((records.calls.len(), records.work.len(), process, place.chunk()));
        }
    }
}

/// The first start among what has yet to leave the join. `None` if that takes the disk to tell.
fn earliest(join: &Join<Call, Work>, query: &Query<'_>) -> Option<Nanos> {
    let work = if query.work_by_start { join.work.in_memory()? } else { &[] };
    let starts = join.calls.in_memory()?.iter().map(|own| own.span.start).chain(work.iter().map(|own| own.span.start));
    Some(starts.fold(Nanos::MAX, Nanos::min))
}

impl Records {
    /// On the core that made them, so that the join only has runs to merge.
    fn sort(&mut self) {
        sort_nearly_sorted(&mut self.intervals, Interval::key);
        let mut first = (0, 0);
        for &(calls, work, ..) in &self.chunks {
            sort_nearly_sorted(&mut self.calls[first.0..calls], |own| own.correlation);
            sort_nearly_sorted(&mut self.work[first.1..work], |own| own.correlation);
            first = (calls, work);
        }
    }

    fn clear(&mut self) {
        let Records { intervals, chunks, calls, work, lone_calls, lone_work, .. } = self;
        intervals.clear();
        chunks.clear();
        [calls, lone_calls].into_iter().for_each(Vec::clear);
        [work, lone_work].into_iter().for_each(Vec::clear);
    }
}
