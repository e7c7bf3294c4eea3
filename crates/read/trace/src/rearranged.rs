//! A trace with some of its processes left out, or moved in time.

use std::sync::Arc;

use gpu_prof_core::{Chunk, ChunkRead, ChunkReader, Clock, Nanos, Problem, Process, ProcessId, Run, Span, TraceSource};

use crate::offset::Offset;

pub struct Rearranged {
    source: Arc<dyn TraceSource>,
    run: Run,
    chunks: Vec<Chunk>,
    /// For each chunk its index in the source.
    origins: Vec<usize>,
    /// For each process.
    offsets: Vec<Offset>,
}

pub(crate) fn moved(chunk: &Chunk, process: ProcessId, shift: Nanos) -> Chunk {
    Chunk { process, span: if chunk.span == Span::ALWAYS { chunk.span } else { chunk.span.shifted(shift) }, ..*chunk }
}

impl Rearranged {
    /// `places` has for each process of the source what it has become, and how far it has moved.
    fn new(source: Arc<dyn TraceSource>, run: Run, places: Vec<Option<(ProcessId, Offset)>>) -> Rearranged {
        let place = |(index, chunk): (usize, &Chunk)| {
            let (process, offset) = places[chunk.process.0].as_ref()?;
            let span = if chunk.span == Span::ALWAYS { chunk.span } else { offset.span(chunk.span) };
            Some((Chunk { process: *process, span, ..*chunk }, index))
        };
        let (chunks, origins) = source.chunks().iter().enumerate().filter_map(place).unzip();
        Rearranged { source, run, chunks, origins, offsets: places.into_iter().flatten().map(|own| own.1).collect() }
    }

    pub fn with_only(source: Arc<dyn TraceSource>, keeps: impl Fn(ProcessId, &Process) -> bool) -> Rearranged {
        let Run { wall_origin, programs, processes, names, problems } = source.run();
        let (mut kept, mut places) = (Vec::new(), Vec::new());
        for (index, process) in processes.iter().enumerate() {
            let is_kept = keeps(ProcessId(index), process);
            places.push(is_kept.then(|| (ProcessId(kept.len()), Offset::constant(0))));
            kept.extend(is_kept.then(|| process.clone()));
        }
        let launched = programs.iter().filter(|program| {
            kept.iter().any(|own| own.host == program.host && program.rank.is_none_or(|rank| own.rank == Some(rank)))
        });
        let (programs, names, problems) = (launched.cloned().collect(), names.clone(), problems.clone());
        let run = Run { wall_origin: *wall_origin, programs, processes: kept, names, problems };
        Rearranged::new(source, run, places)
    }

    /// `clocks` has one for each process.
    pub(crate) fn lined_up(source: Arc<dyn TraceSource>, clocks: &[(Clock, Offset)]) -> Rearranged {
        let (mut run, (offsets, common)) = (source.run().clone(), Rearranged::offsets(source.run(), clocks));
        run.wall_origin = if run.wall_origin == 0 { 0 } else { run.wall_origin.saturating_sub(common) };
        for ((process, &(clock, _)), offset) in run.processes.iter_mut().zip(clocks).zip(&offsets) {
            let (span, windows) =
                (offset.span(process.span), process.windows.iter().map(|&own| offset.span(own)).collect());
            // What else it holds is of its last moments.
            process.rebase(offset.at(process.span.end), |name| name);
            (process.span, process.windows) = (span, windows);
            // A merged file has been lined up before, and perhaps by collectives that a filter then took out.
            let before = process.clock.unwrap_or_default();
            let known = if clock.uncertainty_ns.is_none() { before } else { clock };
            let (shift_ns, drift_ns) =
                (before.shift_ns.saturating_add(clock.shift_ns), before.drift_ns.saturating_add(clock.drift_ns));
            process.clock = Some(Clock { shift_ns, drift_ns, ..known });
        }
        let on_hosts = run.processes.iter().zip(&offsets).filter(|(process, _)| !process.simulated);
        let of_host = rustc_hash::FxHashMap::from_iter(on_hosts.map(|(own, offset)| (&own.host, offset)));
        for program in &mut run.programs {
            program.span = of_host.get(&program.host).map_or(program.span, |offset| offset.span(program.span));
        }
        let places = offsets.into_iter().enumerate().map(|(index, offset)| Some((ProcessId(index), offset))).collect();
        Rearranged::new(source, run, places)
    }

    /// Each process's in [`Self::lined_up`], and the shift in all of them by which the first still begins when the first did.
    pub(crate) fn offsets(run: &Run, clocks: &[(Clock, Offset)]) -> (Vec<Offset>, Nanos) {
        let starts = || run.processes.iter().map(|process| process.span.start);
        let moved = starts().zip(clocks).map(|(start, (_, offset))| offset.moved(start));
        let common = starts().min().zip(moved.min()).map_or(0, |(before, after)| before.saturating_sub(after));
        (clocks.iter().map(|(_, offset)| offset.then(&Offset::constant(common))).collect(), common)
    }
}

impl TraceSource for Rearranged {
    fn run(&self) -> &Run {
        &self.run
    }

    fn bytes(&self) -> u64 {
        self.source.bytes()
    }

    fn chunks(&self) -> &[Chunk] {
        &self.chunks
    }

    fn reader(&self) -> ChunkReader<'_> {
        let mut read = self.source.reader();
        Box::new(move |asked, batch, each| {
            let (index, offset) = (self.origins[asked.index], &self.offsets[self.chunks[asked.index].process.0]);
            let constant = offset.as_constant();
            read(ChunkRead { index, ..asked }, batch, &mut |batch| {
                match constant {
                    Some(0) => {}
                    Some(shift) => batch.retime(|span| span.shifted(shift)),
                    None => batch.retime(|span| offset.span(span)),
                }
                each(batch);
            });
        })
    }

    fn damage(&self) -> Vec<Problem> {
        self.source.damage()
    }
}
