//! Where a finding is at its worst.

use gpu_prof_core::{Measurement, NameForm, NameId, ProcessId, Span};

use super::device::Accounts;
use super::inventory::{Gpu, Inventory};
use super::tally::Runs;
use super::{Finding, Instance, InstanceKind};
use crate::worst::Worst;

impl Instance {
    /// [`complete`] adds the rest.
    pub(super) fn new(what: InstanceKind, span: Span, process: ProcessId, device: Option<u32>) -> Instance {
        let (start_ns, ns) = (span.start, span.duration().max(0));
        Instance { what, start_ns, ns, step: None, process: process.0, pid: 0, rank: None, device }
    }

    pub fn span(&self) -> Span {
        Span::new(self.start_ns, self.start_ns + self.ns)
    }
}

impl Gpu {
    /// Each process has its own number for the device.
    pub fn instance(&self, what: InstanceKind, (span, process): (Span, ProcessId)) -> Instance {
        let device = self.all_users.iter().find(|user| user.0 == process).map(|user| user.1);
        Instance::new(what, span, process, device)
    }
}

/// In the typical steps, or failing that anywhere, or failing that among those that were measured.
fn longest_launch(
    inventory: &Inventory<'_>,
    devices: &[(&Gpu, &Accounts)],
    is_meant: impl Fn(NameId) -> bool,
) -> Option<Instance> {
    let is_its = |tag: u32| inventory.subject(tag).kernel_name().is_some_and(&is_meant);
    let among = |runs: &mut dyn Iterator<Item = (&u32, &Runs)>| {
        runs.filter(|own| is_its(*own.0)).map(|own| own.1.longest).fold(Worst::default(), Worst::or).found
    };
    let measured = |gpu: &Gpu| {
        let its = gpu.measurements.iter().filter(|own| is_meant(own.kernel));
        let Measurement { work, .. } = its.max_by_key(|own| own.work.span.duration())?;
        Some((work.span, *gpu.users.keys().next()?))
    };
    type Find<'a> = &'a dyn Fn(&Gpu, &Accounts) -> Option<(Span, ProcessId)>;
    let ways: [Find<'_>; 3] = [
        &|_, own| among(&mut own.steady.uses.iter()),
        &|_, own| among(&mut own.slow.uses.iter().chain(&own.other_uses)),
        &|gpu, _| measured(gpu),
    ];
    ways.into_iter().find_map(|find| {
        let found = devices.iter().filter_map(|&(gpu, own)| Some(gpu.instance(InstanceKind::Work, find(gpu, own)?)));
        found.max_by_key(|own| own.ns)
    })
}

/// A finding on a kernel that has no instance yet gets the kernel's longest launch. Each gets its step and its rank.
pub fn complete(inventory: &Inventory<'_>, devices: &[(&Gpu, &Accounts)], finding: &mut Finding) {
    if let (None, Some(kernel)) = (&finding.instance, &finding.subject) {
        let is_its = |(gpu, _): &(&Gpu, _)| finding.device.is_empty() || gpu.name == finding.device;
        let (devices, names) = (Vec::from_iter(devices.iter().copied().filter(is_its)), &inventory.run.names);
        let mut all = Vec::from_iter(inventory.subjects.iter().filter_map(|own| own.kernel_name()));
        all.extend(devices.iter().flat_map(|(gpu, _)| &gpu.measurements).map(|own| own.kernel));
        all.sort_unstable();
        all.dedup();
        all.retain(|&name| names.kernel(name, NameForm::Demangled) == **kernel);
        finding.instance = longest_launch(inventory, &devices, |name| all.contains(&name));
    }
    if let Some(own) = &mut finding.instance {
        let (process, middle) = (&inventory.run.processes[own.process], own.start_ns + own.ns / 2);
        let time = match own.what {
            InstanceKind::Gap => own.start_ns,
            // That of the collective which it was late for.
            InstanceKind::Delay => own.start_ns + own.ns,
            _ => middle,
        };
        let step = inventory.steps.of(ProcessId(own.process)).and_then(|found| found.step_at(time));
        own.step = step.filter(|_| own.what != InstanceKind::Interval).map(|step| step.number);
        (own.pid, own.rank) = (process.pid, process.rank);
    }
}
