//! A trace with some of its processes left out, or moved in time.

use std::cell::Cell;
use std::io;
use std::rc::Rc;

use crate::{Batch, Clock, Kinds, Nanos, Problem, Process, ProcessId, Run, Stretch, TraceSource, Visit, Wanted};

pub struct Rearranged {
    source: Rc<dyn TraceSource>,
    run: Run,
    /// For each process of the source: what it has become, and how far it has moved.
    places: Vec<Option<(ProcessId, Nanos)>>,
}

impl Rearranged {
    pub fn with_only(source: Rc<dyn TraceSource>, keeps: impl Fn(ProcessId, &Process) -> bool) -> Rearranged {
        let Run { wall_origin, programs, processes, names, problems } = source.run();
        let (mut kept, mut places) = (Vec::new(), Vec::new());
        for (index, process) in processes.iter().enumerate() {
            let is_kept = keeps(ProcessId(index), process);
            places.push(is_kept.then_some((ProcessId(kept.len()), 0)));
            kept.extend(is_kept.then(|| process.clone()));
        }
        let launched = programs.iter().filter(|program| {
            kept.iter().any(|own| own.host == program.host && program.rank.is_none_or(|rank| own.rank == Some(rank)))
        });
        let (programs, names, problems) = (launched.cloned().collect(), names.clone(), problems.clone());
        let run = Run { wall_origin: *wall_origin, programs, processes: kept, names, problems };
        Rearranged { source, run, places }
    }

    /// `clocks` has one for each process.
    pub fn lined_up(source: Rc<dyn TraceSource>, clocks: &[Clock]) -> Rearranged {
        let (mut run, common) = (source.run().clone(), Rearranged::common_shift(source.run(), clocks));
        let shifts = Vec::from_iter(clocks.iter().map(|clock| clock.shift_ns.saturating_add(common)));
        run.wall_origin = if run.wall_origin == 0 { 0 } else { run.wall_origin.saturating_sub(common) };
        for ((process, &clock), &shift) in run.processes.iter_mut().zip(clocks).zip(&shifts) {
            process.rebase(shift, |name| name);
            // A merged file has been lined up before, and perhaps by collectives that a filter then took out.
            let before = process.clock.unwrap_or_default();
            let known = if clock.uncertainty_ns.is_none() { before } else { clock };
            process.clock = Some(Clock { shift_ns: before.shift_ns.saturating_add(clock.shift_ns), ..known });
        }
        let on_hosts = run.processes.iter().zip(&shifts).filter(|(process, _)| !process.simulated);
        let of_host = rustc_hash::FxHashMap::from_iter(on_hosts.map(|(own, &shift)| (&own.host, shift)));
        for program in &mut run.programs {
            program.span = program.span.shifted(of_host.get(&program.host).copied().unwrap_or(0));
        }
        let places = shifts.into_iter().enumerate().map(|(index, shift)| Some((ProcessId(index), shift))).collect();
        Rearranged { source, run, places }
    }

    /// What [`Self::lined_up`] moves all processes by besides, so that the first still begins when the first did.
    pub fn common_shift(run: &Run, clocks: &[Clock]) -> Nanos {
        let starts = || run.processes.iter().map(|process| process.span.start);
        let moved = starts().zip(clocks).map(|(start, clock)| start.saturating_add(clock.shift_ns));
        starts().min().zip(moved.min()).map_or(0, |(before, after)| before.saturating_sub(after))
    }
}

impl TraceSource for Rearranged {
    fn run(&self) -> &Run {
        &self.run
    }

    fn bytes(&self) -> u64 {
        self.source.bytes()
    }

    fn count(&self, kinds: Kinds) -> u64 {
        let count = Cell::new(0);
        let note = |stretch: Stretch| {
            count.update(|count| count + stretch.events);
            false
        };
        let mut unskipped = |_, batch: &mut Batch| {
            count.update(|count| count + batch.len() as u64);
            Ok(())
        };
        self.read_where(kinds, &note, &mut unskipped).map_or(0, |_| count.get())
    }

    fn read_where(&self, kinds: Kinds, wanted: Wanted<'_>, visit: Visit<'_>) -> io::Result<Vec<Problem>> {
        let is_wanted =
            |own: Stretch| self.places[own.process.0].is_some_and(|(process, shift)| wanted(own.moved(process, shift)));
        self.source.read_where(kinds, &is_wanted, &mut |process, batch| {
            let Some((process, shift)) = self.places[process.0] else { return Ok(()) };
            if shift != 0 {
                batch.rebase(shift, |name| name);
            }
            visit(process, batch)
        })
    }
}
