//! Puts the parts of one or more recordings together as one run, on one time axis.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use gpu_prof_core::{
    Chunk, ChunkReader, CommState, Ending, Hang, Kinds, Losses, NameId, Names, Nanos, Problem, ProblemKind, Process,
    ProcessId, Program, Run, Span, TraceSource, process_key,
};
use gpu_prof_strings::text::counted;
use gpu_prof_system::parallel;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::OpenError;
use crate::part::{self, Part};
use crate::rows::{self, Axis, Rebase};
use crate::segment::{self, SegmentPath};
use crate::stored::{Container, Place, StoredEvents};
use crate::{Header, Meta, Role, Symbols, folder, magic, missing, names, rank};

const PARTS_FOR_A_THREAD: usize = 2;

/// Holds names and an index in memory, and no file open.
pub struct Recording {
    run: Run,
    /// A container for each segment.
    events: StoredEvents,
    /// Which of those each process has.
    containers: Vec<Range<usize>>,
    bytes: u64,
    /// What its launchers kept for native stacks.
    pub symbols: Vec<Symbols>,
}

impl Recording {
    /// Each input is a recording's folder, or one part of it.
    pub fn open(inputs: &[impl AsRef<Path>]) -> Result<Recording, OpenError> {
        let mut run = Run::default();
        let lost_name = names::lost_name(&mut run.names);
        let (mut paths, mut parts, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
        inputs.iter().try_for_each(|input| part_paths(input.as_ref()).map(|own| paths.extend(own)))?;
        paths.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
        let folders = FxHashSet::from_iter(inputs.iter().map(AsRef::as_ref).filter(|input| input.is_dir()));
        let open = |segments: &Vec<SegmentPath>, (): &mut ()| {
            let mut names = Names::default();
            let is_all = segments[0].first.parent().is_some_and(|own| folders.contains(own));
            Part::open(segments, is_all, &mut names).map(|part| (part, names))
        };
        let paths = segment::by_part(&paths);
        parallel::in_order(
            &paths,
            paths.len() / PARTS_FOR_A_THREAD,
            || (),
            open,
            |_, opened| opened.map(|(part, names)| parts.push(part.renamed(&run.names.absorb(&names)))),
        )?;
        run.names.add_those_of_captures();
        run.problems = missing::problems(&parts, &folders, inputs.iter().all(|own| folders.contains(own.as_ref())));
        let bytes = parts.iter().map(|part| part.bytes).sum();
        let clock = Clock::of(&parts);
        run.wall_origin = clock.wall_origin;
        parts.sort_by_key(|part| {
            part.header.as_ref().map_or(Nanos::MAX, |header| clock.on_axis(header, header.started))
        });

        let (mut reaped, mut traced, mut symbols) = (Reaped::default(), Vec::new(), Vec::new());
        for mut part in parts {
            match part.header.take() {
                Some(header) if header.role == Role::Launcher => {
                    add_launcher(&mut run, header, part, &clock, &mut reaped, &mut symbols)
                }
                None if part.event_chunks().next().is_none() => run.problems.append(&mut part.problems),
                // Without its header a part has no anchor, so it begins with the run.
                None => {
                    let started = part.event_chunks().map(|chunk| chunk.span.start).filter(|&start| start > 0).min();
                    let started = started.unwrap_or_default();
                    traced.push((Header { started, traces_gpu: true, ..Header::default() }, part, -started));
                }
                Some(header) => {
                    let shift = clock.on_axis(&header, 0);
                    traced.push((header, part, shift));
                }
            }
        }

        let (mut events, mut containers) = (StoredEvents::default(), Vec::new());
        for (header, mut part, shift) in traced {
            let process = describe(header, &mut part, shift, &reaped);
            let (mut loose, id) = (part.loose, ProcessId(run.processes.len()));
            let rebase = Rebase { shift, axis: Axis::Boot, names: &[], lost_name };
            for range in &mut loose.ranges {
                range.span = rebase.span(range.span);
                if range.open && range.span.is_possible() {
                    range.span.end = process.span.end;
                }
            }
            loose.marks.iter_mut().for_each(|mark| mark.time = rebase.span(mark.span()).start);
            loose.collectives.iter_mut().for_each(|own| own.span = rebase.span(own.span));
            for operator in &mut loose.operators {
                // One with no length never ended.
                let span = rebase.span(operator.span);
                let is_open = span.duration() == 0 && span.is_possible();
                operator.span = if is_open { Span::new(span.start, process.span.end.max(span.start)) } else { span };
            }
            containers.push(events.containers.len()..events.containers.len() + part.segments.len());
            for mut segment in part.segments {
                let chunks = std::mem::take(&mut segment.event_chunks);
                events.containers.push(segment.into_container(shift, lost_name));
                events.add_chunks(id, &chunks);
            }
            events.add_loose(id, loose);
            run.processes.push(process);
        }
        run.problems.extend(repeated_rank(&run.programs));
        Ok(Recording { run, events, containers, bytes, symbols })
    }

    /// Those in its part, some of them several times.
    pub fn names_of(&self, process: ProcessId) -> impl Iterator<Item = NameId> {
        self.events.containers[self.containers[process.0].clone()].iter().flat_map(|own| own.names.iter().copied())
    }

    /// Names that get the same text become one, so every id may change.
    pub fn replace_names(&mut self, texts: &FxHashMap<NameId, String>) {
        let old = std::mem::take(&mut self.run.names);
        let ids =
            Vec::from_iter(old.iter().map(|(id, text)| self.run.names.intern(texts.get(&id).map_or(text, |new| new))));
        let rename = |id: NameId| ids[id.0 as usize];
        for container in &mut self.events.containers {
            container.names.iter_mut().chain([&mut container.lost_name]).for_each(|id| *id = rename(*id));
            container.loose.rebase(0, rename);
        }
        self.run.processes.iter_mut().for_each(|process| process.rebase(0, rename));
    }

    pub fn add_source_files(&mut self, process: ProcessId, files: BTreeMap<String, u64>) {
        self.run.processes[process.0].source_files.extend(files);
    }

    /// That its processes run on is then no fault of the trace.
    pub fn mark_as_saved(&mut self) {
        self.run.processes.iter_mut().for_each(|process| process.is_saved = process.ending == Ending::Running);
    }

    pub fn add_problem(&mut self, problem: Problem) {
        self.run.problems.push(problem);
    }
}

impl TraceSource for Recording {
    fn run(&self) -> &Run {
        &self.run
    }

    fn bytes(&self) -> u64 {
        self.bytes
    }

    fn chunks(&self) -> &[Chunk] {
        &self.events.chunks
    }

    fn reader(&self) -> ChunkReader<'_> {
        self.events.reader()
    }

    fn damage(&self) -> Vec<Problem> {
        let damage = |(container, lost): (&Container, u64)| {
            let what = format!("is damaged, at the cost of {}; the rest was read", counted(lost, "event"));
            if let (Place::File(path) | Place::Held(path, _), 1..) = (&container.place, lost) {
                Some(part::damage(path, &what))
            } else {
                None
            }
        };
        self.events.containers.iter().zip(self.events.lost_events()).filter_map(damage).collect()
    }
}

fn part_paths(input: &Path) -> Result<Vec<PathBuf>, OpenError> {
    let unreadable = OpenError::unreadable(input);
    let metadata = input.metadata().map_err(unreadable)?;
    let mut paths = Vec::new();
    if metadata.is_dir() {
        paths = folder::parts(input).map_err(unreadable)?;
    } else if metadata.is_file() {
        let mut start = Vec::new();
        File::open(input).and_then(|file| file.take(8).read_to_end(&mut start)).map_err(unreadable)?;
        paths.extend((start == magic::PART).then(|| input.to_owned()));
    }
    if paths.is_empty() { Err(OpenError::NotARecording { path: input.to_owned() }) } else { Ok(paths) }
}

/// Time 0 is when the first process began to be traced.
struct Clock {
    wall_origin: Nanos,
    /// Wall clock less monotonic clock, once for each boot: a step of the wall clock must not part two processes.
    offsets: FxHashMap<(String, String), Nanos>,
}

impl Clock {
    fn of(parts: &[Part]) -> Clock {
        let mut headers: Vec<_> = parts.iter().filter_map(|part| part.header.as_ref()).collect();
        headers.sort_by_key(|header| header.started_wall);
        let mut clock = Clock { wall_origin: 0, offsets: FxHashMap::default() };
        for header in &headers {
            clock.offsets.entry(Self::boot(header)).or_insert(header.started_wall.saturating_sub(header.started));
        }
        let starts =
            headers.iter().map(|header| (header.role == Role::Launcher, clock.on_axis(header, header.started)));
        clock.wall_origin = starts.min().map_or(0, |(_, start)| start);
        clock
    }

    fn boot(header: &Header) -> (String, String) {
        (header.host.clone(), header.boot_id.clone())
    }

    fn on_axis(&self, header: &Header, time: Nanos) -> Nanos {
        time.saturating_add(self.offsets[&Self::boot(header)]).saturating_sub(self.wall_origin)
    }
}

/// The ends that launchers saw, by job, host and pid.
type Reaped = FxHashMap<(String, String, u32), Vec<(Nanos, Ending)>>;

fn add_launcher(
    run: &mut Run,
    header: Header,
    part: Part,
    clock: &Clock,
    reaped: &mut Reaped,
    symbols: &mut Vec<Symbols>,
) {
    let mut program = None;
    for fact in part.facts {
        match fact {
            Meta::Launched { pid, time } => {
                let start = clock.on_axis(&header, time);
                program = Some(Program {
                    command: header.command.clone(),
                    job: header.job.clone(),
                    host: header.host.clone(),
                    pid,
                    rank: rank(&header.environment),
                    backend: header.backend.clone(),
                    span: Span::new(start, start),
                    ending: if part.is_live { Ending::Running } else { Ending::Vanished },
                });
            }
            Meta::Reaped { pid, time, ending } => {
                let time = clock.on_axis(&header, time);
                if let Some(program) = program.as_mut().filter(|program| program.pid == pid) {
                    (program.span.end, program.ending) = (time, ending);
                }
                reaped.entry((header.job.clone(), header.host.clone(), pid)).or_default().push((time, ending));
            }
            Meta::Symbols(own) => symbols.push(own),
            // Every rank of a job would say the same.
            Meta::Problem(problem) if !run.problems.contains(&problem) => run.problems.push(problem),
            _ => {}
        }
    }
    if program.as_ref().is_some_and(|program| program.ending == Ending::Vanished) {
        let cause = "The trace may be incomplete: gpu-prof was killed, or could not write, before the program ended";
        run.problems.push(Problem::new(ProblemKind::Incomplete, cause, ""));
    }
    run.programs.extend(program);
    run.problems.extend(part.problems);
}

fn describe(header: Header, part: &mut Part, shift: Nanos, reaped: &Reaped) -> Process {
    let on_axis = |time: Nanos| time.saturating_add(shift);
    let launched = on_axis(header.started);
    // The records of GPU work come late, so a segment has some from before it was begun.
    let work = part
        .event_chunks()
        .filter(|own| rows::kind_in(own).is_some_and(|kind| Kinds::GPU_WORK.includes(kind.as_set())));
    let first_work = work.filter(|own| own.span.was_measured()).map(|own| own.span.start).min();
    let beginning = part.beginning.filter(|_| header.is_ring);
    let start = beginning.map_or(launched, |(time, _)| on_axis(first_work.unwrap_or(time).min(time)));
    let mut ending = part.ending();
    let flushed_at_end = !matches!(ending, Ending::Running | Ending::Vanished);
    let mut last_seen = on_axis(part.checkpoint.time);
    let mut ends = reaped.get(&(header.job, header.host.clone(), header.pid)).into_iter().flatten();
    if let Some(&(time, how)) = ends.find(|&&(time, _)| time >= launched).filter(|_| ending != Ending::Exec) {
        if ending == Ending::Vanished {
            last_seen = time;
        }
        ending = how;
    }
    let last_event = part.last_event().map_or(start, on_axis);
    // A simulation keeps a time of its own, and must read the same on every run.
    let end = if header.simulated { last_event } else { last_event.max(last_seen) };

    let checkpoint = std::mem::take(&mut part.checkpoint);
    let mut process = Process {
        key: process_key(&format!("{}/{}", header.host, header.boot_id), header.pid, header.started),
        pid: header.pid,
        parent_pid: header.parent_pid,
        rank: rank(&header.environment),
        host: header.host,
        command: header.command,
        environment: header.environment,
        simulated: header.simulated,
        traces_gpu: header.traces_gpu,
        span: Span::new(start, end.max(start)),
        ending,
        window_rule: header.window_rule,
        lacks_beginning: beginning.is_some(),
        is_saved: part.is_saved && part.is_continued,
        history: part.history.take(),
        progress: checkpoint.progress,
        losses: Losses {
            dropped: checkpoint.dropped,
            dropped_unknown: checkpoint.dropped_unknown,
            unmatched_ends: checkpoint.unmatched_ends,
            in_flight: checkpoint.in_flight,
            flush_interval: header.flush_interval,
            markers_are_durable: part.has_journal && !part.stopped_early,
            flushed_at_end,
            stopped_at: part.stopped_early.then(|| part.last_written().map_or(start, on_axis)),
            deleted_up_to: part.beginning.and_then(|own| own.1),
        },
        problems: std::mem::take(&mut part.problems),
        ..Process::default()
    };
    process.history.iter_mut().for_each(|own| own.steps.shift(shift));
    for fact in std::mem::take(&mut part.facts) {
        match fact {
            Meta::Hang(hang) => {
                let start = on_axis(hang.start);
                let so_far = if hang.is_over { 0 } else { process.span.end.saturating_sub(start) };
                let hang = Hang { start, duration: hang.duration.max(so_far), ..hang };
                process.hangs.retain(|known| known.start != hang.start);
                process.hangs.push(hang);
            }
            Meta::CommState(state) => {
                let state = CommState { since: on_axis(state.since), ..state };
                process.comm_state = Some(state).filter(|own| !own.communicators.is_empty());
            }
            Meta::Tracer(tracer) => process.tracer = Some(tracer),
            Meta::Device(device) => {
                // A runtime that is started again tells of its devices again.
                process.devices.retain(|known| known.id != device.id);
                process.devices.push(device);
            }
            Meta::Label(label) => process.labels.push(label),
            Meta::Thread { id, thread } => drop(process.threads.insert(id, thread)),
            Meta::Problem(problem) => process.problems.push(problem),
            Meta::SourceFile { path, hash } => drop(process.source_files.insert(path, hash)),
            // Each kind of chip tells its own.
            Meta::Counters { mut counters } => {
                counters.retain(|counter| process.counter(&counter.name).is_none());
                process.counters.append(&mut counters);
            }
            Meta::Window(edge) => {
                process.is_recording = edge.open && ending == Ending::Running;
                match (edge.open, process.windows.last_mut()) {
                    (true, _) => process.windows.push(Span::new(on_axis(edge.time), process.span.end)),
                    (false, last) => last.into_iter().for_each(|last| last.end = on_axis(edge.time)),
                }
            }
            _ => {}
        }
    }
    process
}

/// Launchers may reuse a job id, and two runs would then pass for one.
fn repeated_rank(programs: &[Program]) -> Option<Problem> {
    let mut seen = FxHashSet::default();
    let rank =
        programs.iter().filter_map(|program| Some((&program.job, program.rank?))).find(|key| !seen.insert(*key))?.1;
    Some(Problem::new(
        ProblemKind::RepeatedRank,
        format!("Rank {rank} was launched more than once with the same job id, and these figures cover every launch"),
        "To keep runs apart, give each its own --output",
    ))
}
