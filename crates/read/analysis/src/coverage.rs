//! How long a process kept its devices computing and communicating, with overlaps counted once.

use std::collections::BTreeMap;
use std::io;

use gpu_prof_core::{Nanos, ProcessId, Span};
use gpu_prof_strings::symbol;
use gpu_prof_trace::{Trace, WorkQuery};
use rustc_hash::FxHashMap;

/// Added up over a process's devices.
#[derive(Clone, Copy, Default)]
pub struct Covered {
    /// From the first work to the last.
    pub span: u128,
    pub compute: u128,
    pub communication: u128,
    pub both: u128,
}

impl std::ops::AddAssign for Covered {
    fn add_assign(&mut self, other: Covered) {
        self.span += other.span;
        self.compute += other.compute;
        self.communication += other.communication;
        self.both += other.both;
    }
}

#[derive(Default)]
pub struct Coverage {
    pub processes: BTreeMap<ProcessId, Covered>,
}

#[derive(Default)]
struct OfDevice {
    span: Option<Span>,
    compute: Union,
    communication: Union,
    either: Union,
}

impl Coverage {
    pub fn of(trace: &Trace) -> io::Result<Coverage> {
        let (mut coverage, processes) =
            (Coverage::default(), Vec::from_iter(trace.processes().into_iter().map(|own| [own])));
        trace.each_group(
            "Adding up each rank's time",
            &processes,
            |trace, own| devices_of(trace, own),
            |&[process], devices| {
                for OfDevice { span, compute, communication, either } in devices.into_values() {
                    let [span, compute, communication, either] =
                        [span.unwrap_or_default().duration(), compute.length, communication.length, either.length]
                            .map(|own| own as u128);
                    let both = compute + communication - either;
                    *coverage.processes.entry(process).or_default() += Covered { span, compute, communication, both };
                }
                Ok(())
            },
        )?;
        Ok(coverage)
    }
}

fn devices_of(trace: &Trace, process: &[ProcessId]) -> io::Result<BTreeMap<u32, OfDevice>> {
    let (mut devices, mut known, names) = (BTreeMap::<u32, OfDevice>::new(), FxHashMap::default(), &trace.run().names);
    trace.work_by_start(process, WorkQuery::default(), Nanos::MAX, |work| {
        let device = devices.entry(work.device).or_default();
        device.span = Some(device.span.map_or(work.span, |span| span.union(work.span)));
        if work.copy().is_none() {
            let communicates = |name| *known.entry(name).or_insert_with(|| symbol::is_communication(names.get(name)));
            let own =
                if work.kernel().is_some_and(communicates) { &mut device.communication } else { &mut device.compute };
            own.add(work.span);
            device.either.add(work.span);
        }
    })?;
    Ok(devices)
}

/// Of spans that come in the order of their starts.
#[derive(Clone, Copy)]
pub struct Union {
    pub length: Nanos,
    end: Nanos,
}

impl Default for Union {
    fn default() -> Self {
        Union { length: 0, end: Nanos::MIN }
    }
}

impl Union {
    #[inline]
    pub fn add(&mut self, span: Span) {
        self.length += (span.end - span.start.max(self.end)).max(0);
        self.end = self.end.max(span.end);
    }
}
