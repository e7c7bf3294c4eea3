//! What the launcher is given by the program that uses it.

use std::path::Path;

use gpu_prof_config::Plan;

pub struct Launcher {
    /// The bytes of the injected library.
    pub agent: &'static [u8],
    /// Those of the library that loads it at `MPI_Init`.
    pub mpi_preload: &'static [u8],
    /// The `sitecustomize.py` that switches PyTorch's operators on.
    pub python_hook: &'static [u8],
    /// Is given the recording's folder before that is taken. An error stops the run.
    pub check_outputs: fn(&Plan, &Path) -> anyhow::Result<()>,
    pub tell: fn(Message),
}

/// What the user should hear at once, and not only when the program has ended.
pub enum Message {
    Notes(Vec<String>),
    Warning(String),
}
