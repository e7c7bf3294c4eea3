//! The inputs of a command, opened as one trace and filtered.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use gpu_prof_analysis::Request;
use gpu_prof_config::Usage;
use gpu_prof_core::{Kinds, Problem, ProblemKind, Run, TraceSource};
use gpu_prof_import::Reading;
use gpu_prof_strings::text;
use gpu_prof_system::Progress;
use gpu_prof_terminal::Bar;
use gpu_prof_trace::{Clocks, Filter, Rearranged, Trace};

use crate::cli::InputArguments;

pub struct Input {
    pub trace: Trace,
    /// Those that it was read from, also within folders.
    pub files: Vec<PathBuf>,
}

/// With no filter.
pub fn whole_of(source: Arc<dyn TraceSource>) -> io::Result<Trace> {
    watched(source, Filter::default(), Clocks::LinedUp)
}

pub fn watched(source: Arc<dyn TraceSource>, filter: Filter, clocks: Clocks) -> io::Result<Trace> {
    gpu_prof_strings::distrust_names();
    Ok(Trace::new(source, filter, clocks)?.watched_by(|| Box::new(Bar::new())))
}

impl Input {
    pub fn whole(arguments: &InputArguments) -> Result<Input> {
        Input::open(arguments, Kinds::ALL, true, Clocks::LinedUp)
    }

    /// The clocks of its ranks may be apart.
    pub fn for_durations(arguments: &InputArguments) -> Result<Input> {
        Input::open(arguments, Kinds::ALL, true, Clocks::AsRecorded)
    }

    /// What those reports do not show may be left out.
    pub fn for_reports(arguments: &InputArguments, requests: &[Request]) -> Result<Input> {
        let has_moments = requests.iter().any(|request| request.report.has_moments());
        let clocks = if has_moments { Clocks::LinedUp } else { Clocks::AsRecorded };
        Input::open(arguments, Request::kinds_for(requests), Request::any_lists_work(requests), clocks)
    }

    fn open(arguments: &InputArguments, kinds: Kinds, details: bool, clocks: Clocks) -> Result<Input> {
        let filters = &arguments.filters;
        let filter = Filter {
            from: filters.from.as_ref().map(|time| time.0),
            to: filters.to.as_ref().map(|time| time.0),
            range: filters.range.clone(),
            steps: filters.steps.clone(),
            kernels: filters.kernels.clone(),
            devices: filters.device.clone(),
            ranks: filters.rank.clone(),
        };
        if filter.from.zip(filter.to).is_some_and(|(from, to)| from > to) {
            return Err(Usage("--from is later than --to. Both count from the start of the trace".to_owned()).into());
        }
        gpu_prof_system::memory::watch();
        let bar = Bar::new();
        let (source, files) = gpu_prof_import::open(
            &arguments.inputs,
            Reading { kinds: kinds.and(filter.needs()), details, progress: &bar },
            &filters.host,
        )?;
        bar.begin("Finding what passes the filters", 0);
        let (absent, mut source) = (absent_host(source.run(), &filters.host), Arc::<dyn TraceSource>::from(source));
        if !filters.host.is_empty() {
            source = Arc::new(Rearranged::with_only(source, |_, process| filters.host.contains(&process.host)));
        }
        let mut trace = watched(source, filter, clocks)?;
        absent.into_iter().for_each(|problem| trace.add_problem(problem));
        Ok(Input { trace, files })
    }
}

fn absent_host(run: &Run, wanted: &[String]) -> Option<Problem> {
    let known = BTreeSet::from_iter(run.processes.iter().map(|process| &*process.host).filter(|host| !host.is_empty()));
    let missing = wanted.iter().find(|&host| !known.contains(&**host))?;
    let remedy = match text::nearest(missing, &Vec::from_iter(known.iter().copied())).or(known.first().copied()) {
        Some(host) => format!("It has {}; `gpu-prof info` lists all", text::fit(host, 60)),
        None => "It names no host at all: leave --host out".to_owned(),
    };
    Some(Problem::new(ProblemKind::NoMatch, format!("The trace has no host {}", text::fit(missing, 60)), remedy))
}
