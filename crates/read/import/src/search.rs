//! Finds the traces among the inputs, and puts them together.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use gpu_prof_core::{Kinds, Problem, TraceSource};
use gpu_prof_recording::{Save, folder};
use gpu_prof_system::parallel;
use gpu_prof_trace::Combined;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::duplicates::{self, Trace};
use crate::error::Content;
use crate::file::{self, Opened};
use crate::rocprof::Gathered;
use crate::{ImportError, Reading, file_name, left_out, ranks};

/// How far below a folder traces are sought.
const DEEPEST: usize = 4;

/// All the inputs as one trace, and every file that is a trace or a part of one, whether or not it could be read. A folder
/// that is no recording is searched. Where a recording has parts of `hosts`, the parts of others may be left unopened.
pub fn open(
    inputs: &[impl AsRef<Path>],
    reading: Reading<'_>,
    hosts: &[String],
) -> Result<(Box<dyn TraceSource>, Vec<PathBuf>), ImportError> {
    let inputs = Vec::from_iter(inputs.iter().map(|input| input.as_ref().to_owned()));
    let mut found = Found {
        reading,
        hosts,
        read_ahead: FxHashMap::default(),
        named: inputs.iter().map(|input| canonical(input)).collect(),
        seen: FxHashSet::default(),
        read: FxHashSet::default(),
        recordings: Vec::new(),
        traces: Vec::new(),
        rocprof: Gathered::default(),
        rocprof_files: 0,
        companion: None,
        first_error: None,
        problems: Vec::new(),
        files: Vec::new(),
    };
    found.read_side_by_side(&inputs, 0);
    inputs.iter().try_for_each(|input| found.add(input, 0))?;
    if let Some(companion) = found.companion.take().filter(|_| found.sources() == 0) {
        return Err(companion);
    }
    let Found { mut traces, mut problems, .. } = found;
    if found.rocprof_files > 0 {
        reading.progress.begin("Joining rocprof's files", 0);
        traces.push(Trace { source: Box::new(found.rocprof.into_trace()?), is_export: false, is_named: false });
    }
    // Together, so that processes of one host keep their common clock.
    if !found.recordings.is_empty() {
        let is_named = found.recordings.iter().any(|recording| inputs.contains(recording));
        traces.insert(
            0,
            Trace { source: Box::new(gpu_prof_symbols::open(&found.recordings)?), is_export: false, is_named },
        );
    }
    let sources = duplicates::remove(traces, reading.kinds, &mut problems);
    let is_one_file = matches!(&inputs[..], [input] if !input.is_dir());
    Ok((combine(sources, problems, is_one_file), found.files))
}

fn combine(sources: Vec<Box<dyn TraceSource>>, mut problems: Vec<Problem>, is_one_file: bool) -> Box<dyn TraceSource> {
    let processes = || sources.iter().flat_map(|source| &source.run().processes);
    // Whoever names the file of one rank knows that there are others.
    if is_one_file && FxHashSet::from_iter(processes().filter_map(|process| process.rank)).len() < 2 {
        return Combined::of(sources, problems, &[]);
    }
    problems.extend(ranks::missing(processes()));
    // A merged file says which ranks it lacked, and another input may have them.
    let outdated = Vec::from_iter(sources.iter().flat_map(|source| ranks::missing(source.run().processes.iter())));
    Combined::of(sources, problems, &outdated)
}

struct Found<'a> {
    reading: Reading<'a>,
    hosts: &'a [String],
    read_ahead: FxHashMap<PathBuf, Result<Opened, ImportError>>,
    /// The inputs, which a search leaves to their own turn. This and the next two have canonical paths.
    named: FxHashSet<PathBuf>,
    seen: FxHashSet<PathBuf>,
    /// The files and folders in which a search found a trace.
    read: FxHashSet<PathBuf>,
    recordings: Vec<PathBuf>,
    traces: Vec<Trace>,
    rocprof: Gathered,
    rocprof_files: usize,
    /// The first file that was named and only goes with a trace.
    companion: Option<ImportError>,
    /// Why the first file of the input in hand was left out.
    first_error: Option<ImportError>,
    problems: Vec<Problem>,
    files: Vec<PathBuf>,
}

impl Found<'_> {
    fn sources(&self) -> usize {
        self.recordings.len() + self.traces.len() + self.rocprof_files
    }

    fn is_read(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.read.contains(&path) || self.named.contains(&path))
    }

    /// An export that is named for a trace beside it need not be read to know that it adds nothing.
    fn has_source(&self, path: &Path, depth: usize) -> bool {
        depth > 0 && file_name::sources_of(path).any(|source| self.is_read(&source))
    }

    /// A job leaves a file for each rank. rocprof's files are not read here, since they have to be read in turn.
    fn read_side_by_side(&mut self, paths: &[PathBuf], depth: usize) {
        let files = paths.iter().filter(|path| path.is_file()).map(|path| (path, self.has_source(path, depth)));
        let (files, Reading { kinds, details, progress }) = (Vec::from_iter(files), self.reading);
        if files.len() < 2 {
            return;
        }
        progress.begin(&format!("Reading {} files", files.len()), files.len() as u64);
        let open = |&(path, has_source): &(&PathBuf, bool), (): &mut ()| {
            file::open(path, has_source, Reading { kinds, details, progress: &() }, None)
        };
        let Ok(()) = parallel::in_order(
            &files,
            files.len(),
            || (),
            open,
            |&(path, _), opened| {
                progress.advance(1);
                self.read_ahead.extend((!matches!(opened, Ok(Opened::Gathered))).then(|| (path.clone(), opened)));
                Ok::<(), std::convert::Infallible>(())
            },
        );
    }

    fn add(&mut self, path: &Path, depth: usize) -> Result<(), ImportError> {
        if !self.seen.insert(canonical(path)) {
            return Ok(());
        }
        if !path.is_dir() {
            return self.add_file(path, depth);
        }
        let parts = folder::parts(path).map_err(ImportError::unreadable(path))?;
        if parts.is_empty() {
            return self.search(path, depth);
        }
        let is_wanted = |part: &&PathBuf| self.hosts.iter().any(|host| folder::may_be_of_host(part, host));
        let wanted = Vec::from_iter(parts.iter().filter(is_wanted).cloned());
        self.recordings.extend(if wanted.is_empty() { vec![path.to_owned()] } else { wanted });
        self.name_traces_in(path, path, &parts, 0);
        self.files.extend(parts);
        Ok(())
    }

    fn add_file(&mut self, path: &Path, depth: usize) -> Result<(), ImportError> {
        let has_source = self.has_source(path, depth);
        let open = || file::open(path, has_source, self.reading, Some(&mut self.rocprof));
        let opened = self.read_ahead.remove(path).unwrap_or_else(open);
        let is_input = !matches!(opened, Err(ImportError::NoTrace { .. }) | Ok(Opened::Skipped));
        self.files.extend(is_input.then(|| path.to_owned()));
        match opened {
            Ok(Opened::Part) => self.recordings.push(path.to_owned()),
            Ok(Opened::Gathered) => self.rocprof_files += 1,
            Ok(Opened::Skipped) => {}
            Ok(Opened::Trace { source, is_export }) => {
                self.traces.push(Trace { source, is_export, is_named: depth == 0 })
            }
            Err(error @ ImportError::Companion { .. }) if depth == 0 => _ = self.companion.get_or_insert(error),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn search(&mut self, folder: &Path, depth: usize) -> Result<(), ImportError> {
        if depth == 0 {
            self.first_error = None;
        }
        let (sources, problems) = (self.sources(), self.problems.len());
        let mut paths = entries(folder).map_err(ImportError::unreadable(folder))?;
        paths.retain(|path| self.is_to_be_opened(path, depth));
        // What may be an export comes after its source, and nsys's report after its export, which is quicker to read.
        let turn = |path: &Path| match file_name::export_of(path) {
            Some(_) => 2,
            None => u8::from(file_name::sources_of(path).any(|source| source.exists())),
        };
        let mut turns = BTreeMap::<_, Vec<_>>::new();
        paths.into_iter().for_each(|path| turns.entry(turn(&path)).or_default().push(path));
        let (mut companions, rocprof_files) = (Vec::new(), self.rocprof_files);
        for mut paths in turns.into_values() {
            paths.retain(|path| !file_name::export_of(path).is_some_and(|export| self.is_read(&export)));
            self.read_side_by_side(&paths, depth + 1);
            for path in paths {
                let before = self.sources();
                match self.add(&path, depth + 1) {
                    Ok(()) => {}
                    Err(ImportError::Companion { why, .. }) => companions.extend(left_out::companion(&path, why)),
                    Err(error) => self.leave_out(&path, error),
                }
                self.read.extend((self.sources() > before).then(|| canonical(&path)));
            }
        }
        if self.rocprof_files == rocprof_files {
            self.problems.append(&mut companions);
        }
        if depth > 0 || self.sources() > sources || self.overlaps_another_input(folder) {
            return Ok(());
        }
        Err(self.first_error.take().unwrap_or_else(|| match self.problems.get(problems) {
            Some(first) => ImportError::NothingRead { path: folder.to_owned(), first: first.clone() },
            None => ImportError::no_trace(folder, Content::Other, "it is a folder with no trace in it"),
        }))
    }

    /// Its traces may then have been read in that one's turn.
    fn overlaps_another_input(&self, folder: &Path) -> bool {
        let own = canonical(folder);
        let is_inside = |input: &PathBuf| *input != own && (input.starts_with(&own) || own.starts_with(input));
        self.named.iter().any(is_inside)
            || entries(folder).is_ok_and(|paths| paths.iter().any(|path| self.is_read(path)))
    }

    /// Warns of it if it is not, and might be a trace.
    fn is_to_be_opened(&mut self, path: &Path, depth: usize) -> bool {
        let own = canonical(path);
        let problem = match path.metadata() {
            _ if self.named.contains(&own) || self.seen.contains(&own) => None,
            Ok(metadata) if metadata.is_dir() && depth >= DEEPEST => left_out::too_deep(path, DEEPEST + 1),
            Ok(metadata) if !metadata.is_dir() && !metadata.is_file() => left_out::special(path),
            _ => return true,
        };
        self.problems.extend(problem);
        false
    }

    fn leave_out(&mut self, path: &Path, error: ImportError) {
        if let Some(problem) = left_out::failed(path, &error) {
            self.problems.push(problem);
            self.first_error.get_or_insert(error);
        }
    }

    /// A recording is its parts alone. The program's own profiler may have left a trace of the same work beside them.
    fn name_traces_in(&mut self, folder: &Path, recording: &Path, parts: &[PathBuf], depth: usize) {
        let paths = entries(folder).map_err(|error| self.leave_out(folder, ImportError::unreadable(folder)(error)));
        let reading = Reading { kinds: Kinds::NONE, details: false, progress: &() };
        for path in paths.unwrap_or_default() {
            let is_own =
                parts.binary_search(&path).is_ok() || file_name::is_of_a_recording(&path) || Save::at(&path).is_some();
            if is_own || !self.is_to_be_opened(&path, depth) {
                continue;
            }
            if !path.is_dir() {
                match file::open(&path, true, reading, None) {
                    Ok(Opened::Skipped) => {}
                    Ok(_) => self.problems.push(left_out::inside_a_recording(&path, recording)),
                    Err(error) => self.leave_out(&path, error),
                }
            } else if folder::parts(&path).is_ok_and(|parts| !parts.is_empty()) {
                self.problems.push(left_out::inside_a_recording(&path, recording));
            } else {
                self.name_traces_in(&path, recording, &[], depth + 1);
            }
        }
    }
}

/// Those that are not hidden, in order.
fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths: Vec<PathBuf> = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
    paths.retain(|path| !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")));
    paths.sort();
    Ok(paths)
}

fn canonical(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
