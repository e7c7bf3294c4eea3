//! Reads the processes that share some devices, with their calls. Where they have no steps, it does so once before to find
//! start-up.

use std::io;

use gpu_prof_core::{CallRole, Kinds, Operator, ProcessId, Range, Span};
use gpu_prof_trace::{Item, Launch, Query, Trace, WorkQuery};

use super::census::{Used, hull};
use super::device::{Accounts, DeviceSweep};
use super::host::{Host, Hosts, host_of};
use super::inventory::{Gpu, Group, Inventory};
use super::startup::{Finder, Startup};
use super::subject::Subject;
use super::waits::Waits;
use crate::recent::RecentMap;

/// One for each device of the group.
pub fn accounts(trace: &Trace, inventory: &Inventory<'_>, group: &Group) -> io::Result<Vec<Accounts>> {
    let gpus = || group.gpus.iter().map(|&index| &inventory.gpus[index]);
    let users = || gpus().enumerate().flat_map(|(at, gpu)| gpu.all_users.iter().map(move |&user| (user, at)));
    let (mut places, mut of_process) = (RecentMap::default(), RecentMap::<ProcessId, Vec<usize>>::default());
    for (user @ (process, _), at) in users() {
        places.get_or(user, || at);
        of_process.get_or(process, Vec::new).push(at);
    }

    let work = WorkQuery { with_left_out: true, tag: None };
    let first = |used: &Used| hull(used.selected, used.left_out).unwrap_or_default().start;
    let finder = |gpu: &Gpu| inventory.loop_of(gpu).is_none().then(|| Finder::new(first(&gpu.used), gpu.used.kernels));
    let mut finders = Vec::from_iter(gpus().map(finder));
    let launch = Some(Launch::Innermost);
    if finders.iter().any(Option::is_some) {
        let query = Query { launch, work, work_with_calls: Kinds::NONE, work_by_start: true, ..Query::NOTHING };
        trace.sweep(&group.processes, query, &mut |item| {
            if let Item::Work(work, launch) = item
                && let Some(finder) = places.get_mut((work.process(), work.device)).and_then(|at| finders[*at].as_mut())
            {
                finder.add(work, launch);
            }
            Ok(())
        })?;
    }

    let device = |(gpu, finder): (_, Option<Finder>)| {
        DeviceSweep::new(inventory, gpu, finder.map_or(Startup::NONE, |own| own.startup))
    };
    let mut devices = Vec::from_iter(gpus().zip(finders).map(device));
    let mut hosts = Hosts::default();
    group.processes.iter().for_each(|&process| _ = hosts.get_or(process, || Host::new(trace.scratch())));
    let (mut waits, mut first_devices) = (Waits::default(), of_process.clone());
    // From when on its devices may ask about a process, if they may about that time at all.
    let mut needed_from = |devices: &[DeviceSweep<'_>], process, time| {
        let needed = of_process.get_mut(process)?.iter().filter_map(|&at| devices[at].needed()).reduce(Span::union);
        needed.filter(|needed| time < needed.end).map(|needed| needed.start)
    };
    let query = Query {
        intervals: Kinds::RANGES.and(Kinds::OPERATORS).and(Kinds::STACK_SAMPLES).and(Kinds::COMM_CALLS),
        launch,
        work: WorkQuery { tag: Some((&|batch, work| inventory.tag(batch, work), Subject::fields())), ..work },
        work_with_calls: Kinds::COPIES,
        other_calls: |role| role != CallRole::Other,
        work_by_start: true,
    };
    trace.sweep(&group.processes, query, &mut |item| match item {
        Item::Range(process, range) => needed_from(&devices, process, range.span.start).map_or(Ok(()), |from| {
            let host = host_of(&mut hosts, process);
            inventory.activity(range.name).map_or(Ok(()), |own| host.add_activity(own, range, from))?;
            host.add_range(range, from)
        }),
        Item::Operator(process, &Operator { span, thread, name, .. }) => needed_from(&devices, process, span.start)
            .map_or(Ok(()), |from| {
                let (host, as_range) =
                    (host_of(&mut hosts, process), &Range { span, thread, name, ..Range::default() });
                inventory.activity(name).map_or(Ok(()), |own| host.add_activity(own, as_range, from))?;
                host.add_operator(as_range, from)
            }),
        Item::Sample(process, sample) => needed_from(&devices, process, sample.span.start)
            .map_or(Ok(()), |from| host_of(&mut hosts, process).away.samples.add(sample, from)),
        Item::CommCall(process, call) => needed_from(&devices, process, call.span.start).map_or(Ok(()), |from| {
            host_of(&mut hosts, process).away.comm_calls.add(call, inventory.run.names.get(call.name), from)
        }),
        Item::Call(call, copies) if call.role() != CallRole::Other => {
            if inventory.counts_stacks
                && let Some(time) = waits.add(inventory, call, copies)
                && let Some(own) = first_devices.get_mut(call.process())
            {
                devices[own[0]].add_wait(call.stack, call.span.start, time);
            }
            let copy = copies.iter().rfind(|own| !own.is_left_out()).map(|own| own.tag);
            needed_from(&devices, call.process(), call.span.start)
                .map_or(Ok(()), |from| host_of(&mut hosts, call.process()).add_call(call, copy, from))
        }
        Item::Work(work, launch) => places
            .get_mut((work.process(), work.device))
            .map_or(Ok(()), |&mut at| devices[at].add(work, launch, &mut hosts)),
        _ => Ok(()),
    })?;
    devices.into_iter().map(|device| device.finish(&mut hosts)).collect()
}
