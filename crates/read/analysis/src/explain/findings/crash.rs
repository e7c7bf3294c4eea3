//! A run that ended badly, which matters more than its speed.

use gpu_prof_core::{Ending, Health, ProblemKind, Run};

use super::Candidate;
use crate::explain::{Finding, FindingKind};

/// SIGHUP, SIGINT, SIGPIPE and SIGTERM, with which people end a program on purpose.
const ASKED_TO_END: [i32; 4] = [1, 2, 13, 15];

fn is_bad(ending: Ending) -> bool {
    match ending {
        Ending::Exited { status } => status != 0 && !ASKED_TO_END.contains(&status.wrapping_sub(128)),
        Ending::Signalled { signal } => !ASKED_TO_END.contains(&signal),
        Ending::Running | Ending::Exec | Ending::Vanished | Ending::Unknown => false,
    }
}

pub fn bad_ending(run: &Run, health: &Health) -> Option<Finding> {
    let first = |kind| health.concerns.iter().find(|own| own.problem.kind == kind).map(|own| &own.problem);
    let (fault, unfinished) = (first(ProblemKind::GpuFault), first(ProblemKind::UnfinishedWork));
    // A pool kills its workers when all is well, so processes speak only where nothing has watched the program.
    let of_processes = run.processes.iter().filter(|_| run.programs.is_empty()).map(|own| (own.rank, own.ending));
    let bad =
        run.programs.iter().map(|own| (own.rank, own.ending)).chain(of_processes).find(|&(_, ending)| is_bad(ending));
    let (kind, title) = match (fault, bad) {
        (Some(_), _) => (FindingKind::GpuFault, "The GPU faulted".to_owned()),
        (None, Some((Some(rank), ending))) => (FindingKind::Crash, format!("Rank {rank} {ending}")),
        (None, Some((None, ending))) => (FindingKind::Crash, format!("The program {ending}")),
        (None, None) => return None,
    };
    let causes = fault.into_iter().chain(unfinished).map(|own| format!("{}. ", own.cause));
    let evidence = causes.chain(["The trace has only the time until then.".to_owned()]).collect();
    let remedy = match unfinished.map(|own| &own.remedy).filter(|own| !own.is_empty()) {
        Some(remedy) => format!("{remedy}."),
        None if fault.is_some() => "`gpu-prof info` lists the launches that have no times.".to_owned(),
        None => "The trace does not hold the cause, and the program's own output may. `gpu-prof info` shows how each process ended.".to_owned(),
    };
    Some(Candidate::new(kind, 0, title, evidence, remedy).finding("", 0))
}
