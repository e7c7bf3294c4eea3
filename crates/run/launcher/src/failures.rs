//! Whether a run has recorded what it was asked to.

use anyhow::anyhow;
use gpu_prof_config::Plan;
use gpu_prof_core::{Counting, Health, ProblemKind, Run, StallSampling};

/// What has failed of the recording and of its counters. `has_values` says that some launch has a counter's value, or
/// some kernel has PC samples.
pub fn failures(plan: &Plan, run: &Run, health: &Health, has_values: bool) -> Vec<anyhow::Error> {
    let is_cut = health.concerns.iter().any(|own| own.problem.kind == ProblemKind::WriteFailed);
    let cut = is_cut.then(|| anyhow!("the recording could not be written to its end; the warning above says why"));
    cut.into_iter().chain(counters_failure(plan, run, health, has_values)).collect()
}

fn counters_failure(plan: &Plan, run: &Run, health: &Health, has_values: bool) -> Option<anyhow::Error> {
    let backend = run.programs.first().and_then(|program| program.backend.as_deref());
    let counting = plan.counting_on(backend)?;
    let (total, has_failed) =
        (health.total(), health.concerns.iter().any(|own| own.problem.kind == ProblemKind::CountersFailed));
    let why = match counting {
        Counting::Stalls(_) if has_failed => {
            return Some(anyhow!("not all PC samples were taken; the warning above says why. The trace is kept"));
        }
        _ if has_failed => {
            return Some(anyhow!("not all counters were read; the warning above says why. The trace is kept"));
        }
        Counting::Stalls(own) => {
            return (!has_values).then(|| anyhow!("no PC samples were taken: {}", lack_of_stalls(own, total.kernels)));
        }
        _ if has_values || total.samples > 0 => return None,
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

fn lack_of_stalls(asked: &StallSampling, kernels: u64) -> &'static str {
    match asked.kernels {
        _ if kernels == 0 => "no kernel was launched while the program was recorded",
        Some(_) => {
            "no kernel that ran for long enough has a match for --kernels. `gpu-prof stats -r kernels` lists their names"
        }
        None => "the kernels ran too briefly. Run them more often, or use a shorter --stall-period",
    }
}
