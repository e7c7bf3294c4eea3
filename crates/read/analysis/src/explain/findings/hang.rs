//! A hang that the agent has noticed.

use gpu_prof_core::{Hang, Names, Origin, Process, Span, Stack, ThreadStack};
use gpu_prof_strings::text::counted;

use super::{Candidate, Lines, time};
use crate::explain::inventory::Inventory;
use crate::explain::{Finding, FindingKind, Instance, InstanceKind, ThreadPlace};

pub const REMEDY: &str =
    "Look for a loop in that kernel that cannot end or, if it communicates, for a rank that never made the same call.";

/// Of those that last, the first to begin. Otherwise the longest.
pub fn of(inventory: &Inventory<'_>) -> Option<Finding> {
    let ids = inventory.trace.processes();
    let processes = Vec::from_iter(ids.iter().map(|id| &inventory.run.processes[id.0]));
    let all = ids.iter().zip(&processes).flat_map(|(&id, &own)| own.hangs.iter().map(move |hang| (id, own, hang)));
    let (id, process, hang) =
        all.min_by_key(|(.., own)| (own.is_over, if own.is_over { -own.duration } else { own.start }))?;
    let is_alike = |own: &Process| own.hangs.iter().any(|other| other.is_over == hang.is_over);
    let others = processes.iter().filter(|own| is_alike(own)).count() as u64 - 1;

    let mut evidence = format!("It began at {}", time(hang.start));
    evidence.extend((processes.len() > 1).then(|| format!(", in {}", process.title())));
    evidence += if hang.is_over { ", and the job went on." } else { ", and was not seen to end." };
    evidence.extend((hang.behind > 0).then(|| format!(" It held up {}.", counted(hang.behind, "more operation"))));
    evidence.extend((others > 0).then(|| format!(" It is also found in {}.", counted(others, "other process"))));
    let remedy = match hang {
        Hang { is_over: true, .. } => "If the job is meant to wait that long, raise --hang-after.",
        Hang { is_on_host: true, .. } => "Look for a rank that never made the matching call.",
        Hang { is_untraced: true, .. } => "No window was open. Without --every, the kernel and its line are named.",
        _ => REMEDY,
    };
    // Where the kernel's line is not known, the waiting thread's is the nearest.
    let waiting = hang.threads.first().filter(|_| hang.is_untraced).map(|own| &own.stack);
    let mut names = Names::default();
    let stacks = hang.work.iter().map(|own| &own.stack).chain(waiting).filter(|own| !own.is_empty());
    let lines = Lines::Stacks(stacks.map(|stack| (names.intern(stack), 1)).collect(), 0);
    let candidate =
        Candidate { lines, ..Candidate::new(FindingKind::Hang, 0, hang.sentence(), evidence, remedy.to_owned()) };
    Some(Finding {
        threads: hang.threads.iter().map(place).collect(),
        is_over: hang.is_over,
        instance: Some(Instance::new(
            InstanceKind::Interval,
            Span::new(hang.start, hang.start.saturating_add(hang.duration)),
            id,
            None,
        )),
        ..candidate.finding(&names, "", 0)
    })
}

pub fn place(thread: &ThreadStack) -> ThreadPlace {
    let stack = Stack(&thread.stack);
    let user_frame = stack.frames().position(|own| Some(own) == stack.user_frame()).unwrap_or(0);
    // Those of `threading` and `runpy` around the user's say nothing.
    let outer = stack.frames().rev().position(|own| own.origin() == Origin::User).unwrap_or(0);
    let frames = stack.frames().take(stack.frames().count() - outer);
    ThreadPlace { thread: thread.title(), frames: frames.map(|own| own.to_string()).collect(), user_frame }
}
