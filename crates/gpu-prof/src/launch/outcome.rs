//! A run from its start to its exit status.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use gpu_prof_core::{Counting, Ending, ProblemKind, TraceSource};
use gpu_prof_recording::folder;

use super::job::Job;
use super::{Launcher, Prepared};
use crate::config::Plan;
use crate::show::{self, summary::Summary};

pub struct Outcome {
    pub folder: PathBuf,
    pub job: Job,
    pub ending: Ending,
    /// Another run of the job had reported on it before this one began.
    pub is_late: bool,
}

/// Runs the program to its end.
pub fn launch(plan: &Plan) -> Result<Outcome> {
    let program = super::program::find(plan)?;
    let mut prepared = super::prepare(plan, Launcher::GpuProf)?;
    let is_late = folder::has_summary(&prepared.folder, &prepared.job.id);
    let ending = super::runs::run(&program, plan, &mut prepared);
    let Prepared { folder, job, part, .. } = prepared;
    let ending = match ending {
        Ok(ending) => ending,
        Err(error) => {
            part.discard();
            return Err(error);
        }
    };
    part.close();
    Ok(Outcome { folder, job, ending, is_late })
}

/// Shows the failures, which count only if the program has succeeded.
pub fn exit_code(ending: Ending, failures: &[anyhow::Error]) -> ExitCode {
    failures.iter().for_each(show::error);
    ExitCode::from(match ending {
        Ending::Signalled { signal } => 128 + signal as u8,
        Ending::Exited { status } if status != 0 => status as u8,
        _ => u8::from(!failures.is_empty()),
    })
}

pub fn counters_failure(plan: &Plan, summary: &Summary<'_>) -> Option<anyhow::Error> {
    let backend = summary.recording.run().programs.first().and_then(|program| program.backend.as_deref());
    let (counting, health) = (plan.counting_on(backend)?, &summary.health);
    let (total, has_failed) =
        (health.total(), health.concerns.iter().any(|own| own.problem.kind == ProblemKind::CountersFailed));
    let why = match counting {
        _ if has_failed => {
            return Some(anyhow!("not all counters were read; the warning above says why. The trace is kept"));
        }
        _ if summary.has_values => return None,
        _ if total.measurements > 0 => "no launch gave a value",
        Counting::Samples(_) => "the program did not use the GPU while it was recorded",
        Counting::Launches(_) if total.kernels == 0 => "no kernel was launched while the program was recorded",
        Counting::Launches(own) if own.kernels.is_some() => {
            "no kernel that can be measured has a match for --kernels. `gpu-prof stats -r kernels` lists their names"
        }
        Counting::Launches(_) => "none of the program's launches can be measured",
    };
    Some(anyhow!("no counters were read: {why}"))
}
