//! Checks and plans a run's counters before the program starts.

use std::path::Path;

use anyhow::{Context, Result, bail};
use gpu_prof_config::{Plan, Replay, Usage};
use gpu_prof_core::{
    Backend, Capabilities, Catalogue, CounterUsage, Counting, LaunchCounting, PassGroup, Problem, ProblemKind, Rerun,
};
use gpu_prof_metrics::Resolved;
use gpu_prof_recording::{Header, rank};
use gpu_prof_strings::text::counted;
use gpu_prof_strings::units;

/// What a run is to do about counters.
#[derive(Default)]
pub struct CounterPlan {
    counting: Option<Counting>,
    /// Empty unless the program is run once for each pass.
    groups: Vec<PassGroup>,
    /// Said before the program starts.
    pub announcement: Vec<String>,
    /// Why there will be no counters.
    pub failure: Option<Problem>,
}

impl CounterPlan {
    /// A wrong name is an error. Whatever else keeps counters from being read leaves the trace to be taken.
    pub fn new(plan: &Plan, backend: Option<&dyn Backend>) -> Result<CounterPlan> {
        let Some(counting) = plan.counting_on(backend.map(Backend::name)).cloned() else {
            return Ok(CounterPlan::default());
        };
        let Some((names, usage)) = counting.counters() else {
            return check_stalls(plan, backend)
                .map(|()| CounterPlan { counting: Some(counting), ..CounterPlan::default() });
        };
        let can = backend.map(Backend::capabilities).unwrap_or_default();
        let no_gpu = || Problem::new(ProblemKind::CountersFailed, "No counters are read, as there is no GPU", "");
        let catalogue = match backend.ok_or_else(no_gpu).and_then(|backend| backend.catalogue(None, usage)) {
            Ok(catalogue) => catalogue,
            Err(problem) => {
                // Sets that a backend cannot sample are no slip of the user's.
                let vendor = backend.filter(|_| can.samples || usage == CounterUsage::Launches).map(Backend::vendor);
                gpu_prof_metrics::check_names(names, vendor.unwrap_or(gpu_prof_backend_cupti::VENDOR), usage)
                    .map_err(Usage::from)?;
                let needs_no_plan = match usage {
                    CounterUsage::Launches => can.replays_kernels && plan.replay != Some(Replay::Application),
                    CounterUsage::Samples => can.samples,
                };
                // The program may have a library or a GPU that gpu-prof has not. If not, the agent says the same.
                if backend.is_some_and(|backend| backend.detect().is_ok()) && needs_no_plan {
                    return Ok(CounterPlan { counting: Some(counting), ..CounterPlan::default() });
                }
                let failure = Problem { kind: ProblemKind::CountersFailed, ..problem };
                return Ok(CounterPlan { failure: Some(failure), ..CounterPlan::default() });
            }
        };
        let resolved = gpu_prof_metrics::resolve(names, &*catalogue).map_err(Usage::from)?;
        let mut planned = CounterPlan::default();
        let announcement = match &counting {
            Counting::Launches(own) => replay(plan.replay, can, &resolved, &*catalogue)
                .and_then(|replay| planned.plan_launches(own, replay, &resolved, &*catalogue)),
            Counting::Stalls(_) => unreachable!("it has no counters"),
            Counting::Samples(own) => gpu_prof_metrics::resolve_for_one_pass(names, &*catalogue).map(|_| {
                let (counters, interval) =
                    (counted(resolved.counters.len() as u64, "counter"), units::duration(own.interval as f64));
                format!("Sampling {counters} every {interval}.")
            }),
        };
        planned.announcement.push(announcement.map_err(|problem| Usage(problem.to_string()))?);
        planned.announcement.extend(resolved.warnings.iter().map(|problem| format!("warning: {problem}")));
        Ok(CounterPlan { counting: Some(counting), ..planned })
    }

    fn plan_launches(
        &mut self,
        counting: &LaunchCounting,
        replay: Replay,
        resolved: &Resolved,
        catalogue: &dyn Catalogue,
    ) -> Result<String, Problem> {
        let groups = groups(resolved, catalogue, replay)?;
        let passes: usize = groups.iter().map(|group| group.passes).sum();
        let which =
            counting.launches.map_or("every launch".to_owned(), |most| format!("up to {}", counted(most, "launch")));
        let how = match replay {
            _ if passes == 1 => String::new(),
            Replay::Kernel => ", each replayed".to_owned(),
            Replay::Application => format!(", in {passes} runs of the program"),
        };
        self.groups = if replay == Replay::Application { groups } else { Vec::new() };
        let (counters, passes) = (counted(resolved.counters.len() as u64, "counter"), counted(passes as u64, "pass"));
        Ok(format!("{counters} in {passes} on {}: measuring {which} of each kernel{how}.", catalogue.chip()))
    }

    /// How many times the program is run.
    pub fn runs(&self) -> usize {
        self.groups.iter().map(|group| group.passes).sum::<usize>().max(1)
    }

    /// What the agent is told in one of them.
    pub fn for_run(&self, run: usize, ledger: &Path) -> Option<Counting> {
        let mut counting = self.counting.clone()?;
        if let Counting::Launches(own) = &mut counting {
            let rerun =
                || Rerun { groups: self.groups.clone(), run, ledger: ledger.to_owned(), process: String::new() };
            own.rerun = (self.runs() > 1).then(rerun);
        }
        Some(counting)
    }
}

/// Unlike counters, samples are all that such a run is for. So one that cannot have them does not start.
fn check_stalls(plan: &Plan, backend: Option<&dyn Backend>) -> Result<()> {
    if !plan.what.gpu {
        bail!(Usage("--stalls needs the trace of the kernels. Add gpu to --trace".to_owned()));
    }
    let backend = backend.context(
        "--stalls needs an NVIDIA GPU, and no GPU driver was found. `gpu-prof doctor` tells what is missing",
    )?;
    // The other ranks would take the first GPU's counters from the program of rank 0.
    let is_first = rank(&Header::for_this_process("").environment).is_none_or(|rank| rank == 0);
    Ok(backend.check_pc_sampling(is_first)?)
}

/// A program is not run again when the user has said otherwise: it may not be safe to.
pub fn replay(
    asked: Option<Replay>,
    can: Capabilities,
    resolved: &Resolved,
    catalogue: &dyn Catalogue,
) -> Result<Replay, Problem> {
    match asked {
        None if can.replays_kernels => Ok(Replay::Kernel),
        None => Ok(Replay::Application),
        Some(Replay::Kernel) if !can.replays_kernels && catalogue.passes(&resolved.natives())? > 1 => {
            Err(Problem::new(
                ProblemKind::CountersFailed,
                format!("These counters take several passes, and {} cannot replay a kernel", catalogue.chip()),
                "Use --replay application, or name fewer",
            ))
        }
        Some(replay) => Ok(replay),
    }
}

/// Replay of a kernel needs no grouping of ours: every pass sees the same work.
pub fn groups(resolved: &Resolved, catalogue: &dyn Catalogue, replay: Replay) -> Result<Vec<PassGroup>, Problem> {
    let natives = resolved.natives_to_read()?;
    match replay {
        Replay::Kernel => Ok(vec![PassGroup { passes: catalogue.passes(&natives)?, natives }]),
        Replay::Application => gpu_prof_metrics::groups(resolved, catalogue),
    }
}
