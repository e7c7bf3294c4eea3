//! Gathers, as a trace streams by, what a set of reports needs.

use std::io;

use gpu_prof_core::{Batch, Health, Kinds, NameId, Process, ProcessId, Run, TraceSink};

use crate::launches::Launches;
use crate::naming::Naming;
use crate::{Distribution, Request, Selection, Summaries, Table, summaries};

pub struct Analysis<'a> {
    run: &'a Run,
    selection: &'a Selection,
    needs: Needs,
    summaries: Summaries,
    processes: Vec<Kept<'a>>,
}

/// What is done with the events as they stream by.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Needs {
    /// Added up by name, and then forgotten.
    pub summed: Kinds,
    pub kept: Kinds,
    /// GPU work is joined to its calls.
    pub launches: bool,
}

impl Needs {
    pub const NOTHING: Needs = Needs { summed: Kinds::NONE, kept: Kinds::NONE, launches: false };
    pub const LAUNCHES_AND_RANGES: Needs = Needs { summed: Kinds::NONE, kept: Kinds::RANGES, launches: true };

    pub fn and(self, other: Needs) -> Needs {
        Needs {
            summed: self.summed.and(other.summed),
            kept: self.kept.and(other.kept),
            launches: self.launches || other.launches,
        }
    }

    pub fn kinds(self) -> Kinds {
        self.summed.and(self.kept).and(if self.launches { Kinds::GPU_WORK.and(Kinds::CALLS) } else { Kinds::NONE })
    }
}

/// The GPU work that the filters let through, and any call or range: the launch of a kernel may lie outside them.
pub(crate) struct Kept<'a> {
    pub id: ProcessId,
    pub process: &'a Process,
    pub events: Batch,
    pub launches: Launches,
}

/// What a report is made from.
#[derive(Clone, Copy)]
pub(crate) struct Material<'a> {
    pub naming: Naming<'a>,
    /// Kernels are named with the range that they were launched in.
    pub names_ranges: bool,
    pub selection: &'a Selection,
    pub summaries: &'a Summaries,
    pub processes: &'a [Kept<'a>],
}

impl<'a> Analysis<'a> {
    pub fn new(run: &'a Run, requests: &[Request], selection: &'a Selection) -> Self {
        let kept = |(index, process)| Kept {
            id: ProcessId(index),
            process,
            events: Batch::default(),
            launches: Launches::default(),
        };
        let processes = run.processes.iter().enumerate().map(kept).collect();
        Analysis { run, selection, needs: Request::needs_of(requests), summaries: Summaries::default(), processes }
    }

    /// `request` is one of those that it was made for.
    pub fn table(&self, request: &Request) -> Table<'_> {
        (request.report.build)(Material {
            naming: Naming { run: self.run, form: request.form },
            names_ranges: request.names_ranges,
            selection: self.selection,
            summaries: &self.summaries,
            processes: &self.processes,
        })
    }

    /// For each row of the plain `kernels` report.
    pub fn kernel_durations(&self) -> Vec<Distribution> {
        let naming = Naming { run: self.run, form: Default::default() };
        let mut durations = self.summaries.kernel_durations(naming);
        summaries::by_name(&durations, naming).iter().filter_map(|group| durations.remove(&group.name)).collect()
    }
}

impl TraceSink for Analysis<'_> {
    /// Kernels are read with their launches, so that one that is missing is noticed, unless `merge` has seen to that.
    fn wants(&self) -> Kinds {
        let is_unchecked = self.run.processes.iter().any(|process| process.settled_health.is_none());
        let kinds = self.needs.kinds();
        if kinds.includes(Kinds::KERNELS) && is_unchecked {
            kinds.and(Kinds::CALLS).and(Kinds::MEASUREMENTS)
        } else {
            kinds
        }
    }

    fn wants_last(&self) -> Kinds {
        if self.needs.launches { Kinds::CALLS } else { Kinds::NONE }
    }

    fn write(&mut self, run: &Run, process: ProcessId, batch: &Batch) -> io::Result<()> {
        if !self.selection.has_process(process) {
            return Ok(());
        }
        let (selected, kept) = (self.selection.of(run, process, batch), &mut self.processes[process.0]);
        self.summaries.add(&selected, self.needs.summed);
        let on_host = Kinds::CALLS.and(Kinds::MARKERS);
        kept.events.extend_with(&selected, self.needs.kept.without(on_host));
        kept.events.extend_with(batch, self.needs.kept.common(on_host));
        if self.needs.launches {
            kept.launches.add_work(&selected);
            kept.launches.add_calls(&batch.calls);
        }
        Ok(())
    }

    fn finish(&mut self, _: &Run, _: &Health) -> io::Result<()> {
        self.processes.iter_mut().for_each(|kept| kept.launches.finish());
        Ok(())
    }
}

impl Material<'_> {
    /// From a kernel's index in its process to the range in its name, if names are to have one.
    pub fn range_in_name(&self, kept: &Kept<'_>) -> impl Fn(usize) -> Option<NameId> + use<> {
        let ranges = if self.names_ranges { kept.launches.innermost_ranges(&kept.events.ranges) } else { Vec::new() };
        move |kernel| *ranges.get(kernel)?
    }
}
