//! Which job a run belongs to. The runs of one job share a recording.

pub struct Job {
    pub id: String,
    /// Something else launched this run, and perhaps others with the same id.
    pub is_shared: bool,
    /// How many runs there are, if the launcher says.
    pub size: Option<usize>,
}

impl Job {
    pub fn from_environment() -> Job {
        let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let made_up = || format!("run:{}:{}", std::process::id(), gpu_prof_core::wall_now());
        let size = ["WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"];
        let id = launcher_id(&variable);
        Job {
            is_shared: id.is_some(),
            id: id.unwrap_or_else(made_up),
            size: size.into_iter().find_map(|name| variable(name)?.parse().ok()),
        }
    }
}

/// MPI comes before Slurm, because mpirun starts a Slurm step on every node but its own.
fn launcher_id(variable: &dyn Fn(&str) -> Option<String>) -> Option<String> {
    let mpi = || {
        ["PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PMI_KVSNAME"]
            .into_iter()
            .find_map(variable)
            .map(|id| format!("mpi:{id}"))
    };
    let slurm = || {
        Some(format!(
            "slurm:{}.{}",
            variable("SLURM_JOB_ID")?,
            variable("SLURM_STEP_ID").or_else(|| variable("SLURM_STEPID"))?
        ))
    };
    let torchrun = || {
        let id = variable("TORCHELASTIC_RUN_ID")?;
        // Unless it is given one, torchrun calls every run "none". On one node, its log folder tells them apart.
        let log_folder = || Some(variable("TORCHELASTIC_ERROR_FILE")?.split_once("/attempt_")?.0.to_owned());
        let meeting_point = || Some(format!("{}:{}", variable("MASTER_ADDR")?, variable("MASTER_PORT")?));
        let on_one_node = variable("GROUP_WORLD_SIZE").is_some_and(|nodes| nodes == "1");
        let detail = log_folder().filter(|_| on_one_node).or_else(meeting_point).filter(|_| id == "none");
        Some(format!("torchrun:{}", detail.unwrap_or(id)))
    };
    // A step of one task, such as an interactive shell, holds one run after another.
    let lone_task =
        variable("SLURM_PTY_PORT").is_some() || variable("SLURM_STEP_NUM_TASKS").is_some_and(|tasks| tasks == "1");
    let mpi = mpi().filter(|id| !(lone_task && id.starts_with("mpi:slurm.")));
    variable("GPU_PROF_JOB").or(mpi).or_else(|| slurm().filter(|_| !lone_task)).or_else(torchrun)
}

#[cfg(test)]
mod tests {
    fn id(environment: &str) -> Option<String> {
        let pairs: Vec<_> = environment.split(' ').filter_map(|pair| pair.split_once('=')).collect();
        super::launcher_id(&|name| pairs.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned()))
    }

    #[test]
    fn launchers_give_their_job_id() {
        assert_eq!(id("SLURM_JOB_ID=7 SLURM_STEP_ID=2 TORCHELASTIC_RUN_ID=x").unwrap(), "slurm:7.2");
        assert_eq!(id("SLURM_JOB_ID=7 SLURM_STEP_ID=2 PMIX_NAMESPACE=99").unwrap(), "mpi:99");
        assert_eq!(id("TORCHELASTIC_RUN_ID=none MASTER_ADDR=a MASTER_PORT=1").unwrap(), "torchrun:a:1");
        let alone =
            "TORCHELASTIC_RUN_ID=none GROUP_WORLD_SIZE=1 TORCHELASTIC_ERROR_FILE=/t/none_q/attempt_0/3/error.json";
        assert_eq!(id(alone).unwrap(), "torchrun:/t/none_q");
    }

    #[test]
    fn a_batch_script_or_an_interactive_step_is_no_job() {
        assert_eq!(id("SLURM_JOB_ID=7"), None);
        assert_eq!(id("SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1 PMIX_NAMESPACE=slurm.pmix.7.0"), None);
    }
}
