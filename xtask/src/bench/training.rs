//! A real trace, to be repeated to any length.

use std::fs::File;
use std::io::BufWriter;
use std::path::PathBuf;

use anyhow::{Context, Result};
use gpu_prof_core::{Batch, Health, Nanos, ProcessId, Run, TraceSink, TraceSource};
use gpu_prof_recording::{PackWriter, Packed};
use gpu_prof_trace::replay;

use crate::rig::Rig;
use crate::shell;

/// The trace of `train_step.py`, which has 12,500 events.
pub struct Training {
    pub run: Run,
    pub events: Batch,
    pub period: Nanos,
    ids: u64,
}

impl Training {
    pub fn read(rig: &Rig) -> Result<Training> {
        let (merged, mut events) = (rig.folder()?.join("once.gpuprof"), Batch::default());
        shell::output(
            rig.gpu_prof()
                .arg("merge")
                .arg(rig.root.join("tests/expected/train_step/trace.sqlite"))
                .arg("-o")
                .arg(&merged),
        )?;
        let source = Packed::open(&merged)?;
        let run = source.run().clone();
        replay(source, &mut events)?;
        let period = events.spans().map(|span| span.end).max().context("the trace is empty")?;
        let ids = events.calls.iter().map(|call| call.correlation).max().context("the trace has no calls")?;
        Ok(Training { run, events, period, ids })
    }

    /// Without the start-up, so that its repeats are a job in its steady state.
    pub fn steady(mut self) -> Result<Training> {
        let steps = self.events.ranges.iter().filter(|own| self.run.names.get(own.name) == "step");
        let mut starts = Vec::from_iter(steps.map(|own| own.span.start));
        starts.sort_unstable();
        let (first, last) = starts.get(2).zip(starts.last()).context("the trace has too few steps")?;
        self.events
            .lists_mut()
            .into_iter()
            .for_each(|list| list.retain_spans(&|span| (first..last).contains(&&span.start)));
        self.events.rebase(1 - first, |name| name);
        Ok(Training { period: last - first, ..self })
    }

    /// Makes `batch`, which was a copy of its events, their next repeat: later, and with new correlation ids.
    pub fn advance(&self, batch: &mut Batch) {
        batch.rebase(self.period, |name| name);
        let work = batch.kernels.iter_mut().map(|own| &mut own.work);
        let work = work
            .chain(batch.copies.iter_mut().map(|own| &mut own.work))
            .chain(batch.memsets.iter_mut().map(|own| &mut own.work));
        work.map(|work| &mut work.correlation)
            .chain(batch.calls.iter_mut().map(|call| &mut call.correlation))
            .for_each(|id| *id += self.ids);
    }
}

/// A file with the trace of `train_step.py` that many times over, and the number of its events.
pub fn repeated_training(rig: &Rig, times: u64) -> Result<(PathBuf, u64)> {
    let (training, repeated) = (Training::read(rig)?, rig.folder()?.join("repeated.gpuprof"));
    let (mut writer, mut batch) = (PackWriter::new(BufWriter::new(File::create(&repeated)?)), training.events.clone());
    writer.begin(&training.run)?;
    for _ in 0..times {
        writer.write(&training.run, ProcessId(0), &batch)?;
        training.advance(&mut batch);
    }
    writer.finish(&training.run, &Health::default())?;
    Ok((repeated, times * batch.len() as u64))
}
