//! Finds the traces among the inputs, and puts them together.

use std::io;
use std::path::{Path, PathBuf};

use gpu_prof_core::{Combined, Problem, ProblemKind, TraceSource, parallel};
use gpu_prof_recording::{Recording, folder};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::file::{self, Opened};
use crate::rocprof::Gathered;
use crate::{ImportError, Reading};

/// How far below a folder traces are sought.
const DEEPEST: usize = 4;

/// All the inputs as one trace, and every file that is a trace or a part of one, whether or not it could be read. A folder
/// that is no recording is searched. Where a recording has parts of `hosts`, the parts of others may be left unopened.
pub fn open(
    inputs: &[impl AsRef<Path>],
    reading: Reading<'_>,
    hosts: &[String],
) -> Result<(Box<dyn TraceSource>, Vec<PathBuf>), ImportError> {
    let mut found = Found {
        reading,
        hosts,
        read_ahead: FxHashMap::default(),
        seen: FxHashSet::default(),
        recordings: Vec::new(),
        traces: Vec::new(),
        rocprof: Gathered::default(),
        rocprof_files: 0,
        companion: None,
        passed_by: Vec::new(),
        files: Vec::new(),
    };
    found.read_side_by_side(&Vec::from_iter(inputs.iter().map(|input| input.as_ref().to_owned())), 0);
    inputs.iter().try_for_each(|input| found.add(input.as_ref(), 0))?;
    if let Some(companion) = found.companion.take().filter(|_| found.sources() == 0) {
        return Err(companion);
    }
    if found.rocprof_files > 0 {
        reading.progress.begin("Joining rocprof's files", 0);
        found.traces.push(Box::new(found.rocprof.into_trace()?));
    }
    // Together, so that processes of one host keep their common clock.
    if !found.recordings.is_empty() {
        found.traces.insert(0, Box::new(Recording::open(&found.recordings)?));
    }
    Ok((Combined::of(found.traces, found.passed_by), found.files))
}

struct Found<'a> {
    reading: Reading<'a>,
    hosts: &'a [String],
    read_ahead: FxHashMap<PathBuf, Result<Opened, ImportError>>,
    seen: FxHashSet<PathBuf>,
    recordings: Vec<PathBuf>,
    traces: Vec<Box<dyn TraceSource>>,
    rocprof: Gathered,
    rocprof_files: usize,
    /// The first file that was named and only goes with a trace.
    companion: Option<ImportError>,
    /// Traces in a searched folder that could not be read at all.
    passed_by: Vec<Problem>,
    files: Vec<PathBuf>,
}

impl Found<'_> {
    fn sources(&self) -> usize {
        self.recordings.len() + self.traces.len() + self.rocprof_files
    }

    /// A job leaves a file for each rank. rocprof's files are not read here, since they have to be read in turn.
    fn read_side_by_side(&mut self, paths: &[PathBuf], depth: usize) {
        let (files, Reading { kinds, details, progress }) =
            (Vec::from_iter(paths.iter().filter(|path| path.is_file())), self.reading);
        if files.len() < 2 {
            return;
        }
        progress.begin(&format!("Reading {} files", files.len()), files.len() as u64);
        let open = |path: &&PathBuf, (): &mut ()| {
            file::open(path, depth > 0 && has_source_beside(path), Reading { kinds, details, progress: &() }, None)
        };
        let Ok(()) = parallel::in_order(&files, files.len(), open, |&path, opened| {
            progress.advance(1);
            self.read_ahead.extend((!matches!(opened, Ok(Opened::Gathered))).then(|| (path.clone(), opened)));
            Ok::<(), std::convert::Infallible>(())
        });
    }

    fn add(&mut self, path: &Path, depth: usize) -> Result<(), ImportError> {
        if !self.seen.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned())) {
            return Ok(());
        }
        if !path.is_dir() {
            let open = || file::open(path, depth > 0 && has_source_beside(path), self.reading, Some(&mut self.rocprof));
            let opened = self.read_ahead.remove(path).unwrap_or_else(open);
            self.files.extend((!matches!(opened, Err(ImportError::NoTrace { .. }))).then(|| path.to_owned()));
            match opened {
                Ok(Opened::Part) => self.recordings.push(path.to_owned()),
                Ok(Opened::Gathered) => self.rocprof_files += 1,
                Ok(Opened::Trace(trace)) => self.traces.push(trace),
                Err(error @ ImportError::Companion { .. }) if depth == 0 => _ = self.companion.get_or_insert(error),
                Err(error) => return Err(error),
            }
            return Ok(());
        }
        let parts = folder::parts(path).map_err(ImportError::unreadable(path))?;
        if parts.is_empty() {
            return self.search(path, depth);
        }
        let is_wanted = |part: &&PathBuf| self.hosts.iter().any(|host| folder::may_be_of_host(part, host));
        let wanted = Vec::from_iter(parts.iter().filter(is_wanted).cloned());
        self.recordings.extend(if wanted.is_empty() { vec![path.to_owned()] } else { wanted });
        self.files.extend(parts);
        Ok(())
    }

    fn search(&mut self, folder: &Path, depth: usize) -> Result<(), ImportError> {
        let listed =
            folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>());
        let mut paths: Vec<PathBuf> = listed.map_err(ImportError::unreadable(folder))?;
        paths.retain(|path| is_candidate(path, depth));
        paths.sort();
        let was_named = paths.iter().any(|path| path.canonicalize().is_ok_and(|path| self.seen.contains(&path)));
        let sources = self.sources();
        let mut first_error = None;
        self.read_side_by_side(&paths, depth + 1);
        for path in paths {
            match self.add(&path, depth + 1) {
                Ok(()) | Err(ImportError::Companion { .. }) => {}
                Err(ImportError::NoTrace { .. }) if !is_named_as_a_trace(&path) || has_source_beside(&path) => {}
                Err(error) => {
                    self.passed_by.push(Problem::new(
                        ProblemKind::Damaged,
                        format!("Left out: {}", error.with_cause()),
                        "",
                    ));
                    first_error.get_or_insert(error);
                }
            }
        }
        if was_named || self.sources() > sources || depth > 0 {
            return Ok(());
        }
        Err(first_error.unwrap_or_else(|| ImportError::no_trace(folder, "it is a folder with no trace in it")))
    }
}

/// As `run --sink` and `export` leave them by default: `NAME.json` beside `NAME.gpuprof`, or beside the trace `NAME`.
fn has_source_beside(export: &Path) -> bool {
    let plain =
        if export.extension().is_some_and(|own| own == "gz") { export.with_extension("") } else { export.to_owned() };
    plain.extension().is_some() && ["gpuprof", ""].iter().any(|extension| plain.with_extension(extension).exists())
}

fn is_candidate(path: &Path, depth: usize) -> bool {
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let is_report = path.extension().is_some_and(|extension| extension == "nsys-rep" || extension == "qdrep");
    // nsys leaves its export beside its report, and the two are one trace.
    let is_exported = is_report && path.with_extension("sqlite").is_file();
    !is_hidden && !is_exported && (path.is_file() || path.is_dir() && depth < DEEPEST)
}

/// Such a file is missed if it is empty, cut or packed, where any other is just no trace.
fn is_named_as_a_trace(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let plain = [".gz", ".zst", ".xz", ".bz2"].iter().find_map(|packed| name.strip_suffix(packed)).unwrap_or(&name);
    [".trace.json", ".nsys-rep", ".nvvp", ".nvprof", ".gpuprof"].iter().any(|ending| plain.ends_with(ending))
}
