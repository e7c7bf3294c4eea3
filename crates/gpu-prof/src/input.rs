//! The inputs of a command, opened as one trace and filtered.

use std::io;

use anyhow::Result;
use gpu_prof_analysis::{Filter, Filtered, Request, Selection};
use gpu_prof_core::{Batch, Health, Kinds, ProcessId, Progress, Run, TraceSink, TraceSource, replay};
use gpu_prof_import::Reading;

use crate::Usage;
use crate::cli::InputArguments;
use crate::show::progress::Bar;

pub struct Input {
    pub source: Box<dyn TraceSource>,
    pub selection: Selection,
}

impl Input {
    pub fn whole(arguments: &InputArguments) -> Result<Input> {
        Input::open(arguments, Kinds::ALL, true)
    }

    /// What those reports do not show may be left out.
    pub fn for_reports(arguments: &InputArguments, requests: &[Request]) -> Result<Input> {
        Input::open(arguments, Request::kinds_for(requests), Request::any_lists_work(requests))
    }

    fn open(arguments: &InputArguments, kinds: Kinds, details: bool) -> Result<Input> {
        let filter = Filter {
            from: arguments.from.as_ref().map(|time| time.0),
            to: arguments.to.as_ref().map(|time| time.0),
            range: arguments.range.clone(),
            kernels: arguments.kernels.clone(),
            devices: arguments.device.clone(),
            ranks: arguments.rank.clone(),
        };
        if filter.from.zip(filter.to).is_some_and(|(from, to)| from > to) {
            return Err(Usage("--from is later than --to. Both count from the start of the trace".to_owned()).into());
        }
        let bar = Bar::new();
        let source = gpu_prof_import::open(
            &arguments.inputs,
            Reading { kinds: kinds.and(filter.needs()), details, progress: &bar },
        )?;
        bar.begin("Finding what passes the filters", 0);
        Ok(Input { selection: filter.select(&*source)?, source })
    }

    /// For a sink that applies the selection itself.
    pub fn replay(&self, sink: &mut dyn TraceSink) -> io::Result<Health> {
        let bar = Bar::new();
        bar.begin("Reading events", self.source.count(sink.wants()));
        replay(&*self.source, &mut Watched { sink, bar })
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
        self.sink.finish(run, health)
    }
}
