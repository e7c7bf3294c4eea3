//! The inputs of a command, opened as one trace and filtered.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use gpu_prof_analysis::{Filter, Filtered, Request, Selection};
use gpu_prof_core::{Batch, Health, Kinds, ProcessId, Progress, Run, TraceSink, TraceSource, replay};
use gpu_prof_import::Reading;

use crate::Usage;
use crate::cli::InputArguments;
use crate::show::progress::Bar;

pub struct Input {
    pub source: Box<dyn TraceSource>,
    pub selection: Selection,
    /// Those that it was read from, also within folders.
    pub files: Vec<PathBuf>,
}

/// Even with --force: what is written has less in it than another profiler's trace, or than what a filter leaves out.
pub fn refuse_to_replace(inputs: &[PathBuf], output: &Path) -> Result<()> {
    let own = output.canonicalize().ok().filter(|own| !own.is_dir());
    if own.is_some() && inputs.iter().any(|input| input.canonicalize().ok() == own) {
        bail!("{} is one of the inputs. Name another file to write", output.display());
    }
    Ok(())
}

impl Input {
    /// With no filter.
    pub fn of(source: Box<dyn TraceSource>) -> io::Result<Input> {
        Ok(Input { selection: Filter::default().select(&*source)?, source, files: Vec::new() })
    }

    pub fn whole(arguments: &InputArguments) -> Result<Input> {
        Input::open(arguments, Kinds::ALL, true)
    }

    /// What those reports do not show may be left out.
    pub fn for_reports(arguments: &InputArguments, requests: &[Request]) -> Result<Input> {
        Input::open(arguments, Request::kinds_for(requests), Request::any_lists_work(requests))
    }

    fn open(arguments: &InputArguments, kinds: Kinds, details: bool) -> Result<Input> {
        let filters = &arguments.filters;
        let filter = Filter {
            from: filters.from.as_ref().map(|time| time.0),
            to: filters.to.as_ref().map(|time| time.0),
            range: filters.range.clone(),
            kernels: filters.kernels.clone(),
            devices: filters.device.clone(),
            ranks: filters.rank.clone(),
        };
        if filter.from.zip(filter.to).is_some_and(|(from, to)| from > to) {
            return Err(Usage("--from is later than --to. Both count from the start of the trace".to_owned()).into());
        }
        let bar = Bar::new();
        let (source, files) = gpu_prof_import::open_and_list(
            &arguments.inputs,
            Reading { kinds: kinds.and(filter.needs()), details, progress: &bar },
        )?;
        bar.begin("Finding what passes the filters", 0);
        Ok(Input { selection: filter.select(&*source)?, source, files })
    }

    /// For a sink that applies the selection itself.
    pub fn replay(&self, sink: &mut dyn TraceSink) -> io::Result<Health> {
        let bar = Bar::new();
        bar.begin("Reading events", self.source.count(sink.wants()));
        let mut health = replay(&*self.source, &mut Watched { sink, bar })?;
        self.selection.problems.iter().for_each(|problem| health.add(problem.clone()));
        Ok(health)
    }

    pub fn replay_selected(&self, sink: &mut dyn TraceSink) -> io::Result<Health> {
        let mut filtered = Filtered::new(&self.selection, sink);
        self.replay(&mut filtered)?;
        Ok(filtered.health)
    }
}

struct Watched<'a> {
    sink: &'a mut dyn TraceSink,
    bar: Bar,
}

impl TraceSink for Watched<'_> {
    fn wants(&self) -> Kinds {
        self.sink.wants()
    }

    fn wants_last(&self) -> Kinds {
        self.sink.wants_last()
    }

    fn begin(&mut self, run: &Run) -> io::Result<()> {
        self.sink.begin(run)
    }

    fn write(&mut self, run: &Run, process: ProcessId, batch: &Batch) -> io::Result<()> {
        self.bar.advance(batch.len() as u64);
        self.sink.write(run, process, batch)
    }

    fn finish(&mut self, run: &Run, health: &Health) -> io::Result<()> {
        self.bar.begin("Finishing", 0);
        self.sink.finish(run, health)
    }
}
