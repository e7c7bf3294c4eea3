//! `gpu-prof run`

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use gpu_prof_core::{Counting, Ending, Kinds, Operators, ProblemKind, TraceSource};
use gpu_prof_recording::{Recording, folder};

use crate::cli::RunArguments;
use crate::config::{self, Plan, Sink};
use crate::input::Input;
use crate::launch::job::Job;
use crate::launch::{self, Launcher, Prepared};
use crate::show::summary::Summary;
use crate::show::{self, Screen};
use crate::sinks;

/// How long a run that has ended waits for the rest of its job to begin.
const LATE_START: Duration = Duration::from_secs(2);

pub fn run(arguments: RunArguments) -> Result<ExitCode> {
    record(&config::load(arguments.flags, arguments.command)?)
}

pub fn record(plan: &Plan) -> Result<ExitCode> {
    let (folder, job, ending) = launch(plan)?;
    // From here on, nothing may hide the program's own failure.
    Ok(exit_code(ending, &report(plan, &folder, &job).unwrap_or_else(|error| vec![error])))
}

/// Runs the program to its end. Returns the recording's folder too.
pub fn launch(plan: &Plan) -> Result<(PathBuf, Job, Ending)> {
    let program = launch::program::find(plan)?;
    let mut prepared = launch::prepare(plan, Launcher::GpuProf)?;
    let ending = launch::runs::run(&program, plan, &mut prepared);
    let Prepared { folder, job, part, .. } = prepared;
    let ending = match ending {
        Ok(ending) => ending,
        Err(error) => {
            part.discard();
            return Err(error);
        }
    };
    part.close();
    Ok((folder, job, ending))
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

/// Prints the summary and runs the sinks, if that falls to this run. Returns what has failed of counters and sinks.
fn report(plan: &Plan, folder: &Path, job: &Job) -> Result<Vec<anyhow::Error>> {
    let is_alone = plan.output_for_each.as_ref().is_some_and(|output| output.is_for_one_rank());
    if job.is_shared && !is_alone && !is_last_of_job(folder, job)? {
        return Ok(Vec::new());
    }
    // Several may find themselves last, and one may begin after the rest have ended.
    if job.is_shared && !folder::claim_summary(folder, &job.id) {
        let line = format!("gpu-prof: added to {}; another run of this job has reported on it.", folder.display());
        show::to_stderr(&Vec::from_iter((!plan.quiet).then_some(line)));
        return Ok(Vec::new());
    }
    let recording = Recording::open(&[folder])?;
    let summary = Summary::of(&recording)?;
    let (run, health) = (recording.run(), &summary.health);
    // Of a job with several recordings, that of its first rank speaks for it.
    let is_further =
        plan.output_for_each.is_some() && run.programs.iter().all(|own| own.rank.is_some_and(|rank| rank > 0));
    if plan.quiet || job.is_shared && is_further {
        show::concerns::announce(run, health);
    } else {
        show::to_stderr(&summary.lines(folder, Screen::of(std::io::stderr()))?);
    }
    if plan.what.operators != Operators::None && recording.count(Kinds::OPERATORS) == 0 && health.total().gpu_work() > 0
    {
        show::warning(
            &"No operator was recorded. --trace torch needs PyTorch, in a Python that heeds PYTHONPATH: without -I, -E or -S.",
        );
    }
    let counters = counters_failure(plan, &summary);
    let mut failures = Vec::from_iter(counters);
    if plan.sinks.is_empty() {
        return Ok(failures);
    }
    let export = |sink: &Sink, input: &Input| {
        sinks::check(std::slice::from_ref(sink), folder, plan.force)?;
        sink.export(input, folder, plan.force)?;
        let written = sink.place(folder).filter(|_| !plan.quiet).map(|path| format!("Wrote {}", path.display()));
        show::to_stderr(written.as_slice());
        anyhow::Ok(())
    };
    let input = Input::of(Box::new(recording))?;
    plan.sinks
        .iter()
        .for_each(|sink| sink.for_each_place(&input, |sink, input| failures.extend(export(sink, input).err())));
    Ok(failures)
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

/// The last run to end speaks for the job.
fn is_last_of_job(path: &Path, job: &Job) -> Result<bool> {
    let began = Instant::now();
    loop {
        let runs = folder::launcher_parts(path, &job.id)?;
        if runs.iter().any(|part| File::open(part).is_ok_and(|part| folder::is_being_written(&part))) {
            return Ok(false);
        }
        if runs.len() >= job.size.unwrap_or(0) || began.elapsed() > LATE_START {
            return Ok(true);
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}
