//! What the layers come to.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use gpu_prof_core::{Counting, Keep, Nanos, What, WindowPlan};

use crate::template::Template;
use crate::{Backends, Replay, Sink, counter_file};

/// Everything about a run, with nothing left to decide but the machine's part.
pub struct Plan {
    /// Empty if none was given.
    pub command: Vec<OsString>,
    pub workdir: Option<PathBuf>,
    pub environment: Vec<(String, String)>,
    pub output: Option<PathBuf>,
    /// As it was written, if it can differ between the runs of a job.
    pub output_for_each: Option<Template>,
    pub prometheus: Option<PathBuf>,
    pub force: bool,
    pub quiet: bool,
    pub backend: &'static str,
    pub backends: Backends,
    pub what: What,
    /// The user has listed `mpi`, so the program is one of MPI whatever launches it.
    pub names_mpi: bool,
    pub window: WindowPlan,
    pub keep: Option<Keep>,
    pub hang_after: Nanos,
    pub flush_interval: Nanos,
    /// See [`Plan::counting_on`].
    pub(crate) counting: Option<Counting>,
    pub(crate) counting_on_rocm: Option<Counting>,
    /// `None` leaves it to the backend.
    pub replay: Option<Replay>,
    pub formulas: BTreeMap<String, String>,
    pub sinks: Vec<Sink>,
    /// The config files that were read, weakest first.
    pub files: Vec<PathBuf>,
}

impl Plan {
    pub fn counting_on(&self, backend: Option<&str>) -> Option<&Counting> {
        match &self.counting_on_rocm {
            _ if matches!(self.counting, Some(Counting::Stalls(_))) => self.counting.as_ref(),
            Some(own) if backend == Some("rocm") => {
                Some(own).filter(|own| own.counters().is_some_and(|own| !own.0.names.is_empty()))
            }
            _ => self.counting.as_ref(),
        }
    }

    pub fn filter_launches(&mut self, filters: &counter_file::Filters) {
        if let Some(Counting::Launches(counting)) = &mut self.counting {
            filters.apply(counting);
        }
    }

    /// Whatever the configs say.
    pub fn count_nothing(&mut self) {
        (self.counting, self.counting_on_rocm) = (None, None);
    }
}
