//! Feeds a sink.

use std::io;
use std::sync::Arc;

use gpu_prof_core::{Chunk, Counts, Fields, Health, Kinds, Problem, ProblemKind, TraceSink, TraceSource};

use crate::audit::{Auditor, counts_of};
use crate::chunks::Plan;
use crate::filter::Filter;
use crate::fold::Checked;
use crate::trace::{Clocks, Trace};

/// All of `source`, on its own clocks.
pub fn replay(source: impl TraceSource + 'static, sink: &mut dyn TraceSink) -> io::Result<Health> {
    Trace::new(Arc::new(source), Filter::default(), Clocks::AsRecorded)?.replay(sink)
}

impl Trace {
    /// Gives `sink` the sound events that pass the filters, a process at a time and as they are stored. The health counts
    /// those, and its concerns are of all that was read.
    pub fn replay(&self, sink: &mut dyn TraceSink) -> io::Result<Health> {
        self.replay_where(sink, |chunk| !self.selection().rules_out(chunk))
    }

    /// The same, but what the filters rule out is read too, for its health.
    pub fn replay_checking_all(&self, sink: &mut dyn TraceSink) -> io::Result<Health> {
        self.replay_where(sink, |_| true)
    }

    fn replay_where(&self, sink: &mut dyn TraceSink, is_needed: impl Fn(&Chunk) -> bool) -> io::Result<Health> {
        let (source, selection, run) = (self.source(), self.selection(), self.run());
        let (kinds, last, mut skipped) = (sink.wants(), sink.wants_last(), vec![false; run.processes.len()]);
        let mut plan = Plan::of(source, |chunk| {
            skipped[chunk.process.0] |= chunk.is_of(kinds) && !is_needed(chunk);
            chunk.is_of(kinds) && is_needed(chunk)
        });
        plan.chunks.sort_by_key(|&index| source.chunks()[index].is_of(last));
        let (auditor, progress) =
            (Auditor::new(source, kinds, &plan, &skipped), self.watch("Reading events", plan.events()));
        let mut counts = vec![Counts::default(); run.processes.len()];

        sink.begin(run)?;
        let prepare = |index: usize, batch: &mut _| {
            let mut audit = auditor.begin_chunk(index);
            auditor.check(index, batch, &mut audit);
            auditor.end_chunk(index, audit);
            selection.retain(run, source.chunks()[index].process, batch);
        };
        plan.read_batches(Fields::all(kinds), prepare, |chunk, batch| {
            progress.advance(chunk.events);
            counts[chunk.process.0] += counts_of(batch, run);
            if batch.is_empty() { Ok(()) } else { sink.write(run, chunk.process, batch) }
        })?;

        let mut health = Checked { kinds, audits: auditor.finish()? }.health(self);
        let was_skipped = selection.is_partial() && selection.has_gpu_work && kinds.includes(Kinds::GPU_WORK);
        let had_work = health.total().gpu_work() > 0 || was_skipped;
        health.counts = counts;
        if selection.problems.is_empty() && health.total().gpu_work() == 0 && had_work {
            health.add(Problem::new(ProblemKind::NoMatch, "No GPU work passed the filters", ""));
        }
        progress.begin("Finishing", 0);
        sink.finish(run, &health).map(|()| health)
    }
}
