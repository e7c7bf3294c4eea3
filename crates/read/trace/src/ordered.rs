//! Events in the order of time.

use std::io;

use gpu_prof_core::{Batch, Chunk, Fields, Kinds, Nanos, ProcessId};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::chunks::Plan;
use crate::place::Place;
use crate::records::{Timed, Work, WorkQuery};
use crate::sort::{Record, Sorter, sort_nearly_sorted};
use crate::trace::Trace;

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
struct ByStart(Work);

impl Record for ByStart {
    type Key = (Nanos, u32, Place);

    #[inline]
    fn key(&self) -> Self::Key {
        self.0.by_start()
    }
}

impl Timed for ByStart {
    fn time(&self) -> Nanos {
        self.0.span.start
    }
}

impl Trace {
    /// Has `add` make records of what passes the filters, on any thread, and gives them to `each` in the order of their
    /// keys. `add` is also given the place of the batch's first event.
    pub fn ordered<R: Timed>(
        &self,
        processes: &[ProcessId],
        fields: Fields,
        add: impl Fn(Place, &Chunk, &Batch, &mut Vec<R>) + Sync,
        each: impl FnMut(&R) -> io::Result<()>,
    ) -> io::Result<()> {
        let (selection, kinds) = (self.selection(), fields.kinds());
        let add = |first: Place, batch: &mut Batch, out: &mut Vec<R>| {
            let chunk = &self.source().chunks()[first.chunk()];
            selection.retain(self.run(), chunk.process, batch);
            add(first, chunk, batch, out);
        };
        let is_wanted = |chunk: &Chunk| chunk.is_of(kinds) && !selection.rules_out(chunk);
        self.sort_chunks(processes, is_wanted, fields.and(selection.fields(kinds)), add, each)
    }

    /// Those that start together come as they are stored. Of those that start after `until`, some may not come.
    pub fn work_by_start(
        &self,
        processes: &[ProcessId],
        query: WorkQuery<'_>,
        until: Nanos,
        mut each: impl FnMut(&Work),
    ) -> io::Result<()> {
        let (run, selection) = (self.run(), self.selection());
        let add = |first: Place, batch: &mut Batch, out: &mut Vec<ByStart>| {
            let mut work = Vec::new();
            query.add(run, selection, (first, self.source().chunks()[first.chunk()].process), batch, &mut work);
            out.extend(work.into_iter().map(ByStart));
        };
        let is_wanted = |chunk: &Chunk| {
            chunk.is_of(Kinds::GPU_WORK)
                && chunk.span.start <= until
                && (query.with_left_out || !selection.rules_out(chunk))
        };
        self.sort_chunks(processes, is_wanted, query.fields(), add, |own| {
            each(&own.0);
            Ok(())
        })
    }

    /// Neither checked nor filtered. It is for allocations, each of which builds on all before it.
    pub fn as_stored(&self, process: ProcessId, fields: Fields, mut each: impl FnMut(&Batch)) -> io::Result<()> {
        let wanted = self.chunks_of(process).filter(|(_, chunk)| chunk.is_of(fields.kinds()));
        self.plan(wanted.map(|(index, _)| index).collect()).read_batches(
            fields,
            |_, _| (),
            |_, batch| {
                each(batch);
                Ok(())
            },
        )
    }

    fn sort_chunks<R: Timed>(
        &self,
        processes: &[ProcessId],
        is_wanted: impl Fn(&Chunk) -> bool,
        fields: Fields,
        add: impl Fn(Place, &mut Batch, &mut Vec<R>) + Sync,
        mut each: impl FnMut(&R) -> io::Result<()>,
    ) -> io::Result<()> {
        let (chunks, mut sorter) = (self.source().chunks(), Sorter::<R>::new(self.scratch()));
        let wanted =
            processes.iter().flat_map(|&process| self.chunks_of(process)).filter(|(_, chunk)| is_wanted(chunk));
        let mut plan = self.plan(wanted.map(|(index, _)| index).collect());
        plan.chunks.sort_by_key(|&index| chunks[index].span.start);
        let add = |first: Place, batch: &mut Batch, out: &mut Vec<R>| {
            batch.lists_mut()[chunks[first.chunk()].kind.id as usize].retain_possible();
            add(first, batch, out);
        };
        plan.read(
            fields,
            add,
            |records| sort_nearly_sorted(records, R::key),
            |task, records| {
                sorter.extend_sorted(records)?;
                records.clear();
                match plan.chunks.get(task.end).map(|&next| chunks[next].span.start) {
                    Some(floor) if sorter.is_worth_sorting() => sorter.drain_while(|own| own.time() < floor, &mut each),
                    _ => Ok(()),
                }
            },
        )?;
        sorter.drain(each)
    }

    pub(crate) fn plan(&self, chunks: Vec<usize>) -> Plan<'_> {
        let mut plan = Plan::new(self.source(), chunks);
        plan.worth = plan.worth.min(self.threads);
        plan
    }
}
