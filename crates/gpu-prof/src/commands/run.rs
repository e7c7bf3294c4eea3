//! `gpu-prof run`

use std::fs::File;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use gpu_prof_analysis::concerns;
use gpu_prof_config::{Plan, Sink};
use gpu_prof_core::{Kinds, Operators, TraceSource};
use gpu_prof_export as sinks;
use gpu_prof_launcher::Outcome;
use gpu_prof_launcher::job::Job;
use gpu_prof_recording::folder;
use gpu_prof_terminal as terminal;
use gpu_prof_terminal::Screen;
use gpu_prof_trace::{Clocks, Filter, Trace};

use crate::cli::RunArguments;
use crate::prometheus::{self, Exporter};
use crate::setup::{CONFIG, LAUNCHER};
use crate::show::summary::Summary;
use crate::{input, overrides};

/// How long a run that has ended waits for the rest of its job to begin.
const LATE_START: Duration = Duration::from_secs(2);

pub fn run(arguments: RunArguments) -> Result<ExitCode> {
    record(&CONFIG.load(overrides::of_run(arguments.flags, arguments.command))?)
}

pub fn record(plan: &Plan) -> Result<ExitCode> {
    let (file, mut exporter) = (plan.prometheus.as_deref(), None);
    file.map(|path| prometheus::check(path, plan.force)).transpose()?;
    let outcome = LAUNCHER.launch_after(plan, plan.output_for_each.is_none(), |folder, job| {
        exporter = file.map(|path| Exporter::start(path, folder, job)).transpose()?;
        Ok(())
    });
    exporter.into_iter().for_each(Exporter::finish);
    let outcome = outcome?;
    // From here on, nothing may hide the program's own failure.
    gpu_prof_system::memory::watch_after_run(outcome.status());
    let failures = report(plan, &outcome).unwrap_or_else(|error| vec![error]);
    failures.iter().for_each(terminal::error);
    Ok(outcome.exit_code(!failures.is_empty()))
}

/// Prints the summary and runs the sinks, if that falls to this run. Returns what has failed.
fn report(plan: &Plan, outcome: &Outcome) -> Result<Vec<anyhow::Error>> {
    let (folder, job) = (outcome.recording()?, outcome.job());
    let is_alone = plan.output_for_each.as_ref().is_some_and(|output| output.is_for_one_rank());
    if job.is_shared && !is_alone && !is_last_of_job(folder, job)? {
        return Ok(Vec::new());
    }
    // Several may find themselves last, and one may begin after the rest have ended.
    let is_reported = job.is_shared && !folder::claim_summary(folder, &job.id);
    if is_reported {
        let line = format!("gpu-prof: added to {}; another run of this job has reported on it.", folder.display());
        terminal::to_stderr(&Vec::from_iter((!plan.quiet).then_some(line)));
        // The outputs of that run lack a late one's events.
        if !outcome.is_late || plan.sinks.is_empty() {
            return Ok(Vec::new());
        }
    }
    let recording = Arc::new(gpu_prof_symbols::open(&[folder])?);
    let (trace, measured) = Trace::new(recording.clone(), Filter::default(), Clocks::AsRecorded)?.undistorted()?;
    let summary = Summary::of(&trace, measured)?;
    let (run, health) = (trace.run(), &summary.health);
    // Of a job with several recordings, that of its first rank speaks for it.
    let is_further =
        plan.output_for_each.is_some() && run.programs.iter().all(|own| own.rank.is_some_and(|rank| rank > 0));
    if plan.quiet || is_reported || job.is_shared && is_further {
        terminal::notes(concerns::with_notice(run, health));
    } else {
        terminal::to_stderr(&summary.lines(folder, Screen::of(std::io::stderr())));
    }
    if plan.what.operators != Operators::None && recording.count(Kinds::OPERATORS) == 0 && health.total().gpu_work() > 0
    {
        terminal::warning(
            &"No operator was recorded. --trace torch needs PyTorch, in a Python that honours PYTHONPATH: without -I, -E or -S.",
        );
    }
    let mut failures = gpu_prof_launcher::failures(plan, run, health, summary.has_values());
    if plan.sinks.is_empty() {
        return Ok(failures);
    }
    let export = |sink: &Sink, input: &Trace| {
        sinks::check(std::slice::from_ref(sink), folder, plan.force)?;
        sinks::export(sink, input, folder, plan.force)?;
        let written =
            sinks::place(sink, folder).filter(|_| !plan.quiet).map(|path| format!("Wrote {}", path.display()));
        terminal::to_stderr(written.as_slice());
        anyhow::Ok(())
    };
    let input = input::whole_of(recording)?;
    plan.sinks
        .iter()
        .for_each(|sink| sinks::for_each_place(sink, &input, |sink, input| failures.extend(export(sink, input).err())));
    Ok(failures)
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
