//! MPI's calls. The recorder that hears them belongs to the process, and exists from its `MPI_Init` on.

use gpu_prof_core::{Communicator, Problem, ProblemKind, Urgency};
use gpu_prof_interpose::search::{AGENT_VARIABLE, is_mpi_rank, is_named, variable};
use gpu_prof_mpi::recorder;

use crate::queue::Queue;
use crate::source::{Output, Source};

pub struct Mpi;

impl Source for Mpi {
    fn communicators(&self, queue: &Queue) -> Vec<Communicator> {
        recorder().map_or_else(Vec::new, |own| own.communicators(&queue.names))
    }

    fn flush(&self, _: Output<'_>, _: Urgency) {
        recorder().inspect(|own| own.flush());
    }
}

/// For a rank of a job that `gpu-prof run` could not tell was one, as when a script calls `mpirun`.
pub fn unheard() -> Option<Problem> {
    let is_rank = variable(AGENT_VARIABLE).is_none() && is_mpi_rank();
    (is_rank && gpu_prof_interpose::loaded().iter().any(|path| is_named(path, "libmpi"))).then(|| {
        let cause = "MPI calls are not recorded, since the command was not known to start an MPI job";
        Problem::new(ProblemKind::Other, cause, "Name mpi in --trace")
    })
}
