//! Turns what the audit found, and what the processes said of themselves, into a trace's health.

use gpu_prof_core::{Concern, Ending, Health, Kinds, Problem, ProblemKind, Process, ProcessId, Run};
use gpu_prof_strings::text::{self, counted};
use gpu_prof_strings::units;

use crate::audit::{Audit, checks_launches};
use crate::unfinished;

pub fn assess(run: &Run, kinds: Kinds, audits: &[Audit], damage: Vec<Problem>) -> Health {
    let mut health = Health { counts: audits.iter().map(|audit| audit.counts).collect(), concerns: Vec::new() };
    let is_whole = checks_launches(run, kinds);
    for problem in run.problems.iter().cloned().chain(damage) {
        health.concerns.push(Concern { process: None, count: None, problem });
    }
    for (index, (process, audit)) in run.processes.iter().zip(audits).enumerate() {
        let mut add =
            |count, problem| health.concerns.push(Concern { process: Some(ProcessId(index)), count, problem });
        // These follow from its losses alone, so a merged file's own wording of them is not taken over.
        unfinished::warnings(process, &run.names).into_iter().for_each(|(count, own)| add(Some(count), own));
        process.hang().into_iter().for_each(|own| add(None, own.problem()));
        if let Some(settled) = &process.settled_health {
            let is_derived = |own: &Problem| matches!(own.kind, ProblemKind::UnfinishedWork | ProblemKind::Hang);
            let stands = |own: &Problem| !is_derived(own) || process.problems.contains(own);
            settled.iter().filter(|own| stands(&own.1)).cloned().for_each(|(count, problem)| add(count, problem));
            continue;
        }
        let problems = process.problems.iter().map(|problem| with_extent(problem, process));
        problems.chain(incomplete(process)).for_each(|problem| add(None, problem));
        lost_events(process, audit, &mut add);
        if is_whole {
            missing_work(process, audit, &mut add);
        }
        unpaired_ranges(run, process, audit, &mut add);
    }
    if let Some(problem) = why_empty(&health, run).filter(|_| is_whole && !audits.iter().any(|audit| audit.is_partial))
    {
        health.concerns.push(Concern { process: None, count: None, problem });
    }
    health.concerns.sort_by_key(|concern| concern.problem.kind);
    health
}

/// A trace without GPU work always says why.
fn why_empty(health: &Health, run: &Run) -> Option<Problem> {
    use ProblemKind::{Conflict, Damaged, GpuUnavailable, LaunchesWithoutWork, UnfinishedWork, WriteFailed};
    let is_settled = |process: &Process| process.settled_health.is_some();
    if health.total().gpu_work() + health.total().measurements > 0 || run.processes.iter().any(is_settled) {
        return None;
    }
    let ruled = run.processes.iter().find_map(|process| process.window_rule.as_ref());
    if let Some(rule) = ruled.filter(|_| run.processes.iter().all(|process| process.windows.is_empty())) {
        let cause = format!("Nothing was recorded, because no window opened: recording was to start {rule}");
        return Some(Problem::new(
            ProblemKind::NoWindow,
            cause,
            "Check --start, --skip and --delay against the program",
        ));
    }
    let explains = [
        GpuUnavailable,
        Conflict,
        WriteFailed,
        ProblemKind::Hang,
        UnfinishedWork,
        Damaged,
        ProblemKind::LeftOut,
        LaunchesWithoutWork,
    ];
    let is_imported = run.processes.iter().any(|process| process.imported_from.is_some());
    let unasked = !run.processes.is_empty() && run.processes.iter().all(|process| !process.traces_gpu);
    if unasked || health.concerns.iter().any(|concern| explains.contains(&concern.problem.kind)) {
        return None;
    }
    Some(if run.processes.iter().any(|process| process.tracer.is_some()) {
        let during = if ruled.is_some() { " while a window was open" } else { "" };
        Problem::new(ProblemKind::Empty, format!("The program opened the GPU but gave it no work{during}"), "")
    } else if is_imported {
        Problem::new(
            ProblemKind::Empty,
            "The trace holds no GPU work",
            "Check that its profiler was set to trace the GPU",
        )
    } else {
        Problem::new(
            ProblemKind::Empty,
            "No GPU work was recorded: no traced process opened the GPU",
            "If the work runs in a container, on another host or with a cleared environment, start gpu-prof there",
        )
    })
}

type Add<'a> = &'a mut dyn FnMut(Option<u64>, Problem);

/// A failed write is told with how much of the process the trace has.
fn with_extent(problem: &Problem, process: &Process) -> Problem {
    let mut problem = problem.clone();
    if let Some(time) = process.losses.stopped_at.filter(|_| problem.kind == ProblemKind::WriteFailed) {
        problem.cause += &format!(". The trace stops at {}", units::duration(time as f64));
        problem.cause += &match process.span.end.saturating_sub(time) {
            rest @ 1.. if process.ending != Ending::Running => {
                format!(", and lacks the process's last {}", units::duration(rest as f64))
            }
            _ => ", and lacks all that came later".to_owned(),
        };
    }
    problem
}

fn incomplete(process: &Process) -> Option<Problem> {
    let (ending, losses) = (process.ending, &process.losses);
    if ending == Ending::Running {
        let cause = "The process was still running when this was read";
        return (!process.is_saved).then(|| Problem::new(ProblemKind::StillRunning, cause, ""));
    }
    let killed = matches!(ending, Ending::Signalled { .. } | Ending::Vanished);
    // A failed write has said what it cost.
    if losses.flushed_at_end && !killed
        || ending == Ending::Unknown
        || process.problems.iter().any(|problem| problem.kind == ProblemKind::WriteFailed)
    {
        return None;
    }
    let ending = if killed { ending.to_string() } else { format!("{ending}, but its part was not finished") };
    let last = units::duration(losses.flush_interval.saturating_mul(2) as f64);
    let loss = match (process.tracer.is_some(), losses.markers_are_durable) {
        _ if losses.flushed_at_end => "all that it had finished by then is kept".to_owned(),
        (false, true) => "its markers are kept up to the last one".to_owned(),
        (true, true) => format!("GPU work and calls of its last {last} may be missing"),
        (_, false) => format!("events of its last {last} may be missing"),
    };
    Some(Problem::new(ProblemKind::Incomplete, format!("The trace is incomplete: the process {ending}; {loss}"), ""))
}

fn lost_events(process: &Process, audit: &Audit, add: Add<'_>) {
    let losses = &process.losses;
    if losses.dropped > 0 {
        let cause = format!("Dropped for lack of buffer space: {}", counted(losses.dropped, "record"));
        let remedy = "Trace less with --trace or --start, or record to a faster disk";
        add(Some(losses.dropped), Problem::new(ProblemKind::DroppedRecords, cause, remedy));
    }
    if losses.dropped_unknown {
        let cause = "The number of dropped records is unknown: the vendor's library would not tell it";
        add(None, Problem::new(ProblemKind::DroppedRecords, cause, ""));
    }
    if audit.impossible_times > 0 {
        let cause = format!("Left out for impossible timestamps: {}", counted(audit.impossible_times, "event"));
        add(Some(audit.impossible_times), Problem::new(ProblemKind::ImpossibleTimestamps, cause, ""));
    }
}

fn missing_work(process: &Process, audit: &Audit, add: Add<'_>) {
    if audit.gave_up {
        let cause = "Launches were not checked against the GPU's work: their ids are too many, or too far apart";
        return add(None, Problem::new(ProblemKind::Other, cause, "Check a part at a time, with --rank or --to"));
    }
    let missing = audit.launches_without_work().saturating_sub(process.losses.in_flight.behind);
    if missing > 0 && process.traces_gpu && process.ending != Ending::Running {
        let launches = counted(missing, "launch");
        let problem = match &process.tracer {
            Some(tracer) if audit.counts.kernels == 0 => Problem::new(
                ProblemKind::LaunchesWithoutWork,
                format!("Launches but no kernels: {tracer} reported {launches} and nothing that ran"),
                "The library may be older than the GPU: run `gpu-prof doctor`, and name a newer one in the config",
            ),
            _ => Problem::new(ProblemKind::LaunchesWithoutWork, format!("No GPU record came for {launches}"), ""),
        };
        add(Some(missing), problem);
    }
}

fn unpaired_ranges(run: &Run, process: &Process, audit: &Audit, add: Add<'_>) {
    if let Some((_, first)) = audit.first_open_range.filter(|_| process.ending != Ending::Running) {
        let others = if audit.open_ranges > 1 { format!(" and {} more", audit.open_ranges - 1) } else { String::new() };
        let name = text::fit(run.names.get(first), 60);
        let cause = format!("Never closed, so counted up to the end of the trace: range \"{name}\"{others}");
        add(Some(audit.open_ranges), Problem::new(ProblemKind::OpenRanges, cause, ""));
    }
    let unmatched = process.losses.unmatched_ends;
    if unmatched > 0 {
        let cause = format!("The program closed a range {} with none open", counted(unmatched, "time"));
        add(Some(unmatched), Problem::new(ProblemKind::UnmatchedEnds, cause, ""));
    }
}
