//! A run that ended badly, which matters more than its speed.

use std::io;

use gpu_prof_core::{AnyEvent, Ending, Health, Kinds, Nanos, ProblemKind, Process, ProcessId, Span, Unfinished};

use super::{Candidate, Lines, hang, time};
use crate::explain::census::hull;
use crate::explain::inventory::Inventory;
use crate::explain::{Finding, FindingKind, Instance, InstanceKind};

/// SIGHUP, SIGINT, SIGPIPE and SIGTERM, with which people end a program on purpose.
const ASKED_TO_END: [i32; 4] = [1, 2, 13, 15];

/// Work that had been unfinished for this long when its program was ended was not about to finish.
const SHORTEST_HANG: Nanos = 1_000_000_000;

fn is_bad(ending: Ending) -> bool {
    match ending {
        Ending::Exited { status } => status != 0 && !ASKED_TO_END.contains(&status.wrapping_sub(128)),
        Ending::Signalled { signal } => !ASKED_TO_END.contains(&signal),
        Ending::Running | Ending::Exec | Ending::Vanished | Ending::Unknown => false,
    }
}

/// A process that was ended long after its GPU had last finished anything, and that time.
fn hung<'a>(inventory: &Inventory<'a>) -> Option<(&'a Process, Nanos)> {
    let hung_for = |id: ProcessId| {
        let process = &inventory.run.processes[id.0];
        let was_ended = !matches!(process.ending, Ending::Running | Ending::Exec | Ending::Exited { status: 0 });
        process.losses.in_flight.oldest.iter().find(|work| was_ended && !work.has_finished)?;
        let gpus = inventory.gpus.iter().filter(|gpu| gpu.all_users.iter().any(|user| user.0 == id));
        let last_end = gpus.filter_map(|gpu| hull(gpu.used.selected, gpu.used.left_out)).map(|own| own.end).max();
        Some((process, process.span.end - last_end.unwrap_or(process.span.start))).filter(|own| own.1 >= SHORTEST_HANG)
    };
    inventory.trace.processes().into_iter().find_map(hung_for)
}

/// The launches that may be at fault or, where nothing has faulted, the one that the GPU had come to.
fn suspects(inventory: &Inventory<'_>, process: &Process) -> Vec<Unfinished> {
    let in_flight = &process.losses.in_flight;
    match &in_flight.oldest[..] {
        _ if process.has_faulted() => {
            in_flight.listed(&inventory.run.names).into_iter().filter(|own| own.1).map(|own| own.0).collect()
        }
        [] => in_flight.later.last().copied().into_iter().collect(),
        oldest => oldest.to_vec(),
    }
}

/// The launch of the first suspect, or else the last that the process called.
fn instance(inventory: &Inventory<'_>, id: ProcessId) -> io::Result<Instance> {
    let process = &inventory.run.processes[id.0];
    let (suspect, mut launch, mut last) = (suspects(inventory, process).first().copied(), None, None);
    inventory.trace.each_event(id, Kinds::CALLS, |event| {
        if let AnyEvent::ApiCall(call) = event {
            launch = launch.or(suspect.filter(|own| own.correlation == call.correlation).map(|_| call.span));
            last = last.max(Some(call.span.end));
        }
        Ok(())
    })?;
    let (device, end) = (suspect.and_then(|own| Some(own.queue?.device)), last.unwrap_or(process.span.end));
    let (what, span) = launch.map_or((InstanceKind::Moment, Span::new(end, end)), |span| (InstanceKind::Call, span));
    Ok(Instance::new(what, span, id, device))
}

pub fn bad_ending(inventory: &Inventory<'_>, health: &Health) -> io::Result<Option<Finding>> {
    let run = inventory.run;
    let first = |kind| health.concerns.iter().find(|own| own.problem.kind == kind).map(|own| &own.problem);
    let (fault, unfinished) = (first(ProblemKind::GpuFault), first(ProblemKind::UnfinishedWork));
    // A pool kills its workers when all is well, so processes speak only where nothing has watched the program.
    let of_processes = run.processes.iter().filter(|_| run.programs.is_empty()).map(|own| (own.rank, own.ending));
    let bad =
        run.programs.iter().map(|own| (own.rank, own.ending)).chain(of_processes).find(|&(_, ending)| is_bad(ending));
    let hung = hung(inventory).filter(|_| fault.is_none());
    let is_involved = |own: &Process| match hung {
        Some((process, _)) => std::ptr::eq(process, own),
        None if fault.is_some() => own.has_faulted(),
        None => is_bad(own.ending) || own.ending == Ending::Vanished,
    };
    let all = run.processes.iter().filter(|own| is_involved(own)).flat_map(|own| suspects(inventory, own));
    let lines = Lines::Stacks(all.map(|work| (work.stack, 1)).collect(), 0);
    let (kind, title) = match (fault, bad) {
        (Some(_), _) => (FindingKind::GpuFault, "The GPU faulted".to_owned()),
        _ if let Some((_, nanos)) = hung => {
            (FindingKind::Hang, format!("The GPU finished nothing in the last {}", time(nanos)))
        }
        (None, Some((Some(rank), ending))) => (FindingKind::Crash, format!("Rank {rank} {ending}")),
        (None, Some((None, ending))) => (FindingKind::Crash, format!("The program {ending}")),
        (None, None) => return Ok(None),
    };
    let causes = fault.into_iter().chain(unfinished).map(|own| format!("{}. ", own.cause));
    let evidence = causes.chain(["The trace has only the time until then.".to_owned()]).collect();
    let remedy = match unfinished.map(|own| &own.remedy).filter(|own| !own.is_empty()) {
        _ if hung.is_some() => hang::REMEDY.to_owned(),
        Some(remedy) => format!("{remedy}."),
        None if fault.is_some() => "`gpu-prof info` lists the launches that have no times.".to_owned(),
        None => "The trace does not hold the cause, and the program's own output may. `gpu-prof info` shows how each process ended.".to_owned(),
    };
    let likeliest = |id: &ProcessId| {
        let process = &run.processes[id.0];
        (!is_involved(process), bad.is_some_and(|(rank, _)| rank != process.rank), !process.traces_gpu)
    };
    let first = inventory.trace.processes().into_iter().min_by_key(likeliest);
    let instance = first.map(|id| instance(inventory, id)).transpose()?;
    Ok(Some(
        Candidate { lines, instance, ..Candidate::new(kind, 0, title, evidence, remedy) }.finding(&run.names, "", 0),
    ))
}
