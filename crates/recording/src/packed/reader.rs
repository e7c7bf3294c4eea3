//! Reads a packed recording. Like a part, one that is cut or damaged yields every whole chunk.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use gpu_prof_core::{
    Batch, Chunk, ChunkReader, Ending, NameId, Nanos, Problem, ProblemKind, Process, ProcessId, Run, Spelling,
    TraceSource,
};
use gpu_prof_strings::secrets;
use gpu_prof_strings::text::counted;

use super::Description;
use crate::chunk::{self, Index, StoredChunk, kind};
use crate::rows::{self, Axis, Encoder};
use crate::stored::{Container, Place, StoredEvents};
use crate::{OpenError, magic, names};

pub struct Packed {
    run: Run,
    path: PathBuf,
    bytes: u64,
    /// They are all in one container.
    events: StoredEvents,
}

impl Packed {
    pub fn open(path: &Path) -> Result<Packed, OpenError> {
        let unreadable = OpenError::unreadable(path);
        let file = File::open(path).map_err(unreadable)?;
        let bytes = file.metadata().map_err(unreadable)?.len();
        let has_header = chunk::check_file_header(&file, magic::PACKED, path)?.is_some();
        let index = Index::of(&file, bytes).map_err(unreadable)?;
        index.check_limits(path, bytes)?;

        let mut contents = Contents { ids: vec![NameId::default()], ..Contents::default() };
        let lost_name = names::lost_name(&mut contents.run.names);
        let unread = index.chunks.iter().filter(|chunk| contents.follow(chunk, &file, bytes, lost_name).is_none());
        let damaged_at = unread.map(|chunk| chunk.offset).chain(index.gaps).chain((!has_header).then_some(0)).min();

        let Contents { mut run, ids, mut processes, warnings, has_end } = contents;
        run.names.add_those_of_captures();
        let is_settled = has_end && damaged_at.is_none();
        processes.values_mut().for_each(|(process, _)| process.settled_health = is_settled.then(Vec::new));
        for (number, count, problem) in warnings {
            match number.and_then(|number| processes.get_mut(&number)) {
                Some((process, _)) => {
                    process.settled_health.iter_mut().for_each(|all| all.push((count, problem.clone())))
                }
                None => run.problems.push(problem),
            }
        }
        let what = match damaged_at {
            Some(first) => Some(format!("is damaged from byte {first}")),
            None => (!has_end || index.cut_bytes > 0).then(|| "is cut short".to_owned()),
        };
        run.problems.extend(what.map(|what| damage(path, &what)));
        let chunks;
        (run.processes, chunks) = processes.into_values().unzip();
        let (place, loose) = (Place::File(path.to_owned()), Batch::default());
        let container = Container { place, shift: 0, axis: Axis::Run, names: ids, lost_name, loose };
        Ok(Packed::new(run, path, bytes, container, chunks))
    }

    /// `chunks` has those of each process.
    fn new(run: Run, path: &Path, bytes: u64, container: Container, chunks: Vec<Vec<StoredChunk>>) -> Packed {
        let mut events = StoredEvents::default();
        events.containers.push(container);
        chunks.iter().enumerate().for_each(|(process, own)| events.add_chunks(ProcessId(process), own));
        Packed { run, path: path.to_owned(), bytes, events }
    }
}

fn damage(path: &Path, what: &str) -> Problem {
    let cause = format!("{} {what}; the rest was read", path.display());
    Problem::new(ProblemKind::Damaged, cause, "Copy or merge it again")
}

#[derive(Default)]
struct Contents {
    run: Run,
    ids: Vec<NameId>,
    /// By their number in the file.
    processes: BTreeMap<usize, (Process, Vec<StoredChunk>)>,
    warnings: Vec<(Option<usize>, Option<u64>, Problem)>,
    has_end: bool,
}

impl Contents {
    /// `None` if the chunk is damaged. Kinds and descriptions that this version does not know are passed by.
    fn follow(&mut self, chunk: &StoredChunk, file: &File, bytes: u64, lost_name: NameId) -> Option<()> {
        match chunk.kind {
            kind::NAMES => names::read(&chunk.payload(file)?, bytes, &mut self.ids, &mut self.run.names)?,
            kind::DESCRIPTION => {
                let records: Vec<serde_json::Value> = chunk.records(file)?;
                let known = records.into_iter().filter_map(|record| serde_json::from_value(record).ok());
                known.for_each(|description| self.add(description, lost_name));
            }
            _ if rows::kind_in(chunk).is_some() => {
                let undescribed = || (Process { ending: Ending::Unknown, ..Process::default() }, Vec::new());
                self.processes.entry(chunk.process).or_insert_with(undescribed).1.push(*chunk);
            }
            _ => {}
        }
        Some(())
    }

    fn add(&mut self, description: Description, lost_name: NameId) {
        let rename = |id: NameId| self.ids.get(id.0 as usize).copied().unwrap_or(lost_name);
        match description {
            Description::Run { wall_origin } => self.run.wall_origin = wall_origin,
            Description::Program(program) => self.run.programs.push(program),
            Description::Process { number, process, losses, problems } => {
                let mut process = Process { losses, problems, ..*process };
                process.rebase(0, rename);
                self.processes.entry(number).or_default().0 = process;
            }
            Description::Spelling { kernel, spelling } if rename(kernel) != lost_name => {
                let spelling = Spelling { demangled: rename(spelling.demangled), base: rename(spelling.base) };
                self.run.names.spell(rename(kernel), spelling);
            }
            Description::Spelling { .. } => {}
            Description::Warning { process, count, problem } => self.warnings.push((process, count, problem)),
            Description::End {} => self.has_end = true,
        }
    }
}

impl TraceSource for Packed {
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
        let lost = self.events.lost_events().into_iter().sum();
        let what = (lost > 0).then(|| format!("is damaged, at the cost of {}", counted(lost, "event")));
        Vec::from_iter(what.map(|what| damage(&self.path, &what)))
    }
}

/// Holds events compressed, for an importer that knows its run only once it has read them all.
pub struct Spool {
    chunks: Vec<u8>,
    encoder: Encoder,
}

impl Default for Spool {
    fn default() -> Self {
        Spool { chunks: magic::file_header(magic::PACKED), encoder: Encoder::new(Axis::Run) }
    }
}

impl Spool {
    pub fn add(&mut self, process: ProcessId, batch: &Batch) {
        self.encoder.append(batch, process.0, &mut self.chunks);
    }

    /// `shift` takes the events' times to the run's axis. `path` and `bytes` are those of the imported file.
    pub fn into_trace(self, mut run: Run, shift: Nanos, path: &Path, bytes: u64) -> io::Result<Packed> {
        // An imported run is never serialised on its way here, which is where the others lose their secrets.
        let of_programs = run.programs.iter_mut().map(|program| &mut program.command);
        for command in of_programs.chain(run.processes.iter_mut().map(|process| &mut process.command)) {
            *command = secrets::hide_in_command(command);
        }
        let mut event_chunks = vec![Vec::new(); run.processes.len()];
        for chunk in Index::of(&self.chunks, self.chunks.len() as u64)?.chunks {
            event_chunks[chunk.process].push(chunk);
        }
        let (names, lost_name) = (run.names.iter().map(|(id, _)| id).collect(), NameId::default());
        let (place, loose) = (Place::Memory(self.chunks), Batch::default());
        Ok(Packed::new(
            run,
            path,
            bytes,
            Container { place, shift, axis: Axis::Run, names, lost_name, loose },
            event_chunks,
        ))
    }
}
