//! Gathers, in one pass over a trace, what a set of reports needs.

use std::cell::OnceCell;
use std::io;

use gpu_prof_core::{Batch, Kinds, NameId, Process, ProcessId, Run, TraceSink};

use crate::launches::Launches;
use crate::naming::Naming;
use crate::{Request, Selection, Summaries, Table};

/// Plain summaries are added up as the events stream by. The other reports sort or join, and so keep their events.
pub struct Analysis<'a> {
    run: &'a Run,
    selection: &'a Selection,
    summed: Kinds,
    kept: Kinds,
    summaries: Summaries,
    processes: Vec<Kept<'a>>,
}

pub(crate) struct Kept<'a> {
    pub id: ProcessId,
    pub process: &'a Process,
    /// The GPU work that the filters let through, and every call and range: the launch of a kernel may lie outside them.
    pub events: Batch,
    launches: OnceCell<Launches>,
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
        let needs = |streams| Request::needs_of(requests.iter().filter(|request| request.streams() == streams));
        let kept = |(index, process)| Kept {
            id: ProcessId(index),
            process,
            events: Batch::default(),
            launches: OnceCell::new(),
        };
        let processes = run.processes.iter().enumerate().map(kept).collect();
        Analysis { run, selection, summed: needs(true), kept: needs(false), summaries: Summaries::default(), processes }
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
}

impl TraceSink for Analysis<'_> {
    /// Kernels are read with their launches, so that one that is missing is noticed.
    fn wants(&self) -> Kinds {
        let kinds = self.summed.and(self.kept);
        if kinds.includes(Kinds::KERNELS) { kinds.and(Kinds::CALLS) } else { kinds }
    }

    fn write(&mut self, run: &Run, process: ProcessId, batch: &Batch) -> io::Result<()> {
        let selected = self.selection.of(run, process, batch);
        self.summaries.add(&selected, self.summed);
        if self.selection.has_process(process) {
            let events = &mut self.processes[process.0].events;
            events.extend_with(&selected, self.kept.common(Kinds::GPU_WORK));
            events.extend_with(batch, self.kept.common(Kinds::CALLS.and(Kinds::RANGES)));
        }
        Ok(())
    }
}

impl Kept<'_> {
    pub fn launches(&self) -> &Launches {
        self.launches.get_or_init(|| Launches::of(&self.events))
    }
}

impl Material<'_> {
    /// From a kernel's index in its process to the range in its name, if names are to have one.
    pub fn range_in_name(&self, kept: &Kept<'_>) -> impl Fn(usize) -> Option<NameId> + use<> {
        let ranges = if self.names_ranges { kept.launches().innermost_ranges(&kept.events) } else { Vec::new() };
        move |kernel| *ranges.get(kernel)?
    }
}
