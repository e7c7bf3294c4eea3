//! A device's time, with overlaps counted once.

use std::collections::BTreeMap;

use gpu_prof_core::{Nanos, Process};
use gpu_prof_strings::kernel_class::KernelClass;

use super::device::Accounts;
use super::explanation::{Cause, ClassTime, DeviceTime, Extent, IdleTime, RangeTime};
use super::inventory::{Gpu, Inventory};
use super::stages::Stage;

const RANGES_FOR_A_CAUSE: usize = 3;

/// `None` for a device with no timed work.
pub fn of(
    inventory: &Inventory<'_>,
    gpu: &Gpu,
    Accounts { scope, idle, steady, slow, lengths, busy, .. }: &Accounts,
) -> Option<DeviceTime> {
    let span = gpu.used.selected.and(Some(scope.span))?;
    let [compute_ns, but_copies, busy_ns] = busy.map(|union| union.length);

    let range = |((domain, name), ns)| RangeTime { name: inventory.run.names.marker(domain, name).into_owned(), ns };
    let causes = Cause::ALL.into_iter().zip(idle).filter(|(_, (all, _))| all.time > 0);
    let mut idle = Vec::from_iter(causes.map(|(cause, &(ref all, steady_ns))| {
        let ranges = all.ranges().into_iter().take(RANGES_FOR_A_CAUSE).map(range).collect();
        IdleTime { cause, label: cause.label(), ns: all.time, steady_ns, ranges }
    }));
    idle.sort_by_key(|own| -own.ns);
    let mut classes = BTreeMap::<KernelClass, Nanos>::new();
    steady.uses.iter().for_each(|(&tag, own)| *classes.entry(inventory.classes[tag as usize]).or_default() += own.time);
    let mut classes = Vec::from_iter(classes.into_iter().map(|(class, ns)| ClassTime { class: class.label(), ns }));
    classes.sort_by_key(|own| -own.ns);
    let is_periodic = |own: &Process| own.history.is_some() && own.windows.len() > 1;
    let is_periodic = gpu.users.keys().any(|id| is_periodic(&inventory.run.processes[id.0]));
    let mut time = DeviceTime {
        name: gpu.name.clone(),
        extent: scope.extent,
        start_ns: span.start,
        span_ns: span.duration(),
        busy_ns,
        compute_ns,
        exposed_communication_ns: but_copies - compute_ns,
        exposed_copy_ns: busy_ns - but_copies,
        idle_ns: span.duration() - busy_ns,
        startup_ns: lengths[Stage::Startup as usize],
        steady_ns: lengths[Stage::Steady as usize],
        slow_steps_ns: lengths[Stage::Slow as usize],
        after_steps_ns: lengths[Stage::After as usize],
        classes,
        idle,
    };
    if is_periodic && !inventory.selection.is_partial() {
        time.keep_to_windows(steady.time, slow.time);
    }
    Some(time)
}

impl DeviceTime {
    /// The time between them would be nearly all, and pass for idle. The two stages are given without it.
    fn keep_to_windows(&mut self, steady: Nanos, slow: Nanos) {
        let Some(left_out) = self.idle.extract_if(.., |own| own.cause == Cause::LeftOut).next() else { return };
        (self.span_ns, self.idle_ns, self.extent) =
            (self.span_ns - left_out.ns, self.idle_ns - left_out.ns, Extent::Windows);
        self.startup_ns -= left_out.ns - left_out.steady_ns;
        (self.steady_ns, self.slow_steps_ns) = (steady, slow);
        self.after_steps_ns = self.span_ns - self.startup_ns - steady - slow;
    }
}
