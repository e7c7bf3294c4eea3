//! How the ranks of an MPI job come to load the agent at `MPI_Init`.

use std::path::Path;

use anyhow::Result;
use gpu_prof_config::Plan;
use gpu_prof_core::Injection;
use gpu_prof_interpose::search::{AGENT_VARIABLE, is_mpi_rank};

use crate::agent::unpacked;

/// Distributions add to these names, as in `mpirun.openmpi`.
const LAUNCHERS: [&str; 9] =
    ["mpirun", "mpiexec", "orterun", "prterun", "srun", "aprun", "jsrun", "ibrun", "mpirun_rsh"];

/// `LD_PRELOAD` reaches every process of a run, so it is set only where there is a sign of MPI.
pub fn is_heard(plan: &Plan) -> bool {
    plan.what.mpi && (plan.names_mpi || is_mpi_rank() || plan.command.iter().any(|word| is_launcher(word.as_ref())))
}

pub fn injections(plan: &Plan, preload: &[u8], agent: &Path) -> Result<Vec<Injection>> {
    if !is_heard(plan) {
        return Ok(Vec::new());
    }
    Ok(vec![
        Injection::Append("LD_PRELOAD", unpacked("mpi", "libgpu_prof_mpi.so", preload)?.into()),
        Injection::Set(AGENT_VARIABLE, agent.into()),
        // AddressSanitizer refuses to start behind any preloaded library, though this one replaces nothing of its own.
        Injection::Append("ASAN_OPTIONS", "verify_asan_link_order=0".into()),
    ])
}

/// Any word counts, since `env`, `timeout` or `sh -c` may come first.
fn is_launcher(argument: &Path) -> bool {
    let is_named = |word: &str| word.rsplit('/').next()?.split('.').next().map(|name| LAUNCHERS.contains(&name));
    argument.to_string_lossy().split([' ', '\n', ';', '&', '(']).any(|word| is_named(word) == Some(true))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_launcher_is_known_under_a_path_or_in_a_shell_command() {
        let words = ["/usr/bin/mpiexec.hydra", "cd run && srun ./solver", "./srun_test", "mpirun/solver"];
        assert_eq!(words.map(|word| super::is_launcher(word.as_ref())), [true, true, false, false]);
    }
}
