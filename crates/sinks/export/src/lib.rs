//! Checks sinks before any long work, and runs each so that its failure is its own.

mod kind;
pub mod page;
pub mod plugin;

use std::collections::BTreeMap;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::GzEncoder;
use gpu_prof_config::{STDOUT, Sink, SinkKind, Usage};
use gpu_prof_core::{Health, ProcessId};
use gpu_prof_files::{refuse_to_replace, whole_file, whole_folder};
use gpu_prof_system::panic_message;
use gpu_prof_terminal as terminal;
use gpu_prof_terminal::DataOut;
use gpu_prof_trace::Trace;
use kind::{Appending, Output, built_in, quotes_source, weight_of};
pub use kind::{NAMES, SOURCE, is_gzipped, kind_for_file, takes_option};

/// Refuses what can be known to fail. A sink with no path of its own writes beside `trace`.
pub fn check(sinks: &[Sink], trace: &Path, force: bool) -> Result<()> {
    let mut writers = BTreeMap::new();
    for sink in sinks {
        // Several can share a folder.
        let file = place(sink, trace)
            .filter(|_| !matches!(output_of(sink), Some(Output::Folder { .. })))
            .map(std::path::absolute)
            .transpose()?;
        if let Some(file) = file
            && let Some(other) = writers.insert(file.clone(), &sink.kind).filter(|&other| *other != sink.kind)
        {
            let clash = format!("{other} and {} would both write {}", sink.kind, file.display());
            return Err(Usage(format!("{clash}. Give each a path of its own")).into());
        }
        check_one(sink, trace, force)?;
    }
    Ok(())
}

/// Calls `write` with this sink and all of `input`, or once for each path that its processes give, with only those.
pub fn for_each_place(sink: &Sink, input: &Trace, mut write: impl FnMut(&Sink, &Trace)) {
    let Some(template) = &sink.for_each else { return write(sink, input) };
    let mut places = BTreeMap::<PathBuf, Vec<ProcessId>>::new();
    for (id, process) in (0..).map(ProcessId).zip(&input.run().processes) {
        if input.selection().has_process(id) {
            places.entry(template.for_traced(process)).or_default().push(id);
        }
    }
    if places.is_empty() {
        terminal::warning(&format_args!(
            "{} wrote nothing: its path is for each process, and there is none.",
            sink.kind
        ));
    }
    for (path, processes) in places {
        let own = Sink { path: Some(path), for_each: None, ..sink.clone() };
        write(&own, &input.with_only(|id| processes.binary_search(&id).is_ok()));
    }
}

/// `None` is stdout, where a plugin writes by default.
pub fn place(sink: &Sink, trace: &Path) -> Option<PathBuf> {
    let beside = || {
        let (trace, extension) = (with_a_name(trace), built_in(&sink.kind)?.extensions[0]);
        let is_recording = trace.extension().is_some_and(|own| own == "gpuprof");
        Some(if is_recording { trace.with_extension(extension) } else { trace.with_added_extension(extension) })
    };
    sink.path.clone().or_else(beside).filter(|path| path != Path::new(STDOUT))
}

/// Refuses to write over any of `inputs`.
pub fn spare(sink: &Sink, inputs: &[PathBuf], trace: &Path) -> Result<()> {
    let Some(place) = place(sink, trace) else { return Ok(()) };
    let replaced = match output_of(sink) {
        Some(Output::Folder { entries, .. }) => {
            entries().iter().filter(|_| !sink.appends).map(|entry| place.join(entry)).collect()
        }
        _ => Vec::from_iter((!place.is_dir()).then_some(place)),
    };
    replaced.iter().try_for_each(|path| refuse_to_replace(inputs, path))
}

fn check_one(sink: &Sink, trace: &Path, force: bool) -> Result<()> {
    let (kind, place) = (&sink.kind, place(sink, trace));
    let wrong = |what: &str| Err(Usage(format!("{kind} {what}")).into());
    match (kind, &place) {
        _ if sink.appends && !matches!(output_of(sink), Some(Output::Folder { appending: Some(_), .. })) => {
            return wrong("cannot --append. Only the parquet sink can");
        }
        (SinkKind::Plugin(library), _) => {
            plugin::check(library, &sink.options).or_else(|error| wrong(&error.to_string()))?
        }
        _ if let Some(key) = sink.options.keys().find(|key| !takes_option(kind, key)) => {
            return match output_of(sink) {
                Some(Output::Stacks { .. }) => wrong(&format!("has no option `{key}`. Its only one is `weight`")),
                Some(Output::Page) => wrong(&format!("has no option `{key}`. Its only one is `{SOURCE}`")),
                _ => wrong("takes no options. Remove them, or name a plugin"),
            };
        }
        _ if let Err(why) = weight_of(sink).and_then(|_| quotes_source(sink)) => return Err(Usage(why).into()),
        _ => match (output_of(sink).context("no such sink")?, &place) {
            (Output::Folder { entries, appending, .. }, Some(path)) if !is_gzipped(path) => {
                return match appending.as_ref().filter(|_| sink.appends) {
                    _ if sink.for_each.is_some() => Ok(()),
                    Some(appending) => whole_folder::check_appending(path, appending.sign_of_whole),
                    None => whole_folder::check(path, &entries(), force),
                };
            }
            (Output::Folder { .. }, _) => return wrong("writes one file for each kind of event. Name a folder"),
            (Output::File { is_text: false, .. } | Output::Stacks { is_text: false, .. }, None)
                if io::stdout().is_terminal() =>
            {
                return wrong("writes no text, and stdout is a terminal. Name a file");
            }
            _ => {}
        },
    }
    place.filter(|_| sink.for_each.is_none()).map_or(Ok(()), |path| whole_file::check(&path, force))
}

/// Returns the health that the sink was given, unless its reader left early, as `head` does.
pub fn export(sink: &Sink, input: &Trace, trace: &Path, force: bool) -> Result<Option<Health>> {
    let (place, mut health) = (place(sink, trace), None);
    let scratch = place.as_deref().map_or_else(std::env::temp_dir, whole_file::scratch_for);
    let mut note = |found| health = Some(found);
    match &sink.kind {
        SinkKind::Plugin(library) => {
            write_file(place, force, |out| plugin::export(library, &sink.options, input, &scratch, out).map(&mut note))
        }
        SinkKind::BuiltIn(_) => match *output_of(sink).context("no such sink")? {
            Output::File { open, .. } => {
                write_file(place, force, |out| contained(|| input.replay(&mut *open(out, &scratch)?)).map(&mut note))
            }
            Output::Stacks { write, .. } => {
                let weight = weight_of(sink).map_err(Usage)?;
                write_file(place, force, |out| contained(|| write(&input.undistorted()?.0, weight, out)).map(&mut note))
            }
            Output::Page => {
                let quotes = quotes_source(sink).map_err(Usage)?;
                write_file(place, force, |out| {
                    contained(|| page::write(input, trace, &scratch, quotes, out)).map(&mut note)
                })
            }
            Output::Folder { appending: Some(Appending { write, process_of, .. }), .. } if sink.appends => {
                whole_folder::append(&place.context("it needs a folder")?, force, process_of, |folder| {
                    contained(|| write(input, folder)).map(&mut note)
                })
            }
            Output::Folder { entries, write, .. } => {
                whole_folder::write(&place.context("it needs a folder")?, &entries(), force, |folder| {
                    contained(|| write(input, folder)).map(&mut note)
                })
            }
        },
    }
    .with_context(|| sink.kind.to_string())?;
    Ok(health)
}

fn output_of(sink: &Sink) -> Option<&'static Output> {
    Some(&built_in(&sink.kind)?.output)
}

/// Nothing can be named after `.`.
pub fn with_a_name(trace: &Path) -> PathBuf {
    let whole = trace.canonicalize().ok().filter(|_| trace.file_name().is_none());
    whole.unwrap_or_else(|| trace.components().collect())
}

fn write_file(place: Option<PathBuf>, force: bool, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    match place {
        Some(path) if is_gzipped(&path) => whole_file::write(&path, force, |out| gzipped(out, fill)),
        Some(path) => whole_file::write(&path, force, fill),
        None => {
            let mut out = DataOut::open();
            Ok(terminal::unless_reader_left(fill(&mut out).and_then(|()| out.flush()))?)
        }
    }
}

fn contained(sink: impl FnOnce() -> io::Result<Health>) -> io::Result<Health> {
    catch_unwind(AssertUnwindSafe(sink))
        .unwrap_or_else(|panic| Err(io::Error::other(format!("it panicked: {}", panic_message(&*panic)))))
}

fn gzipped(out: &mut dyn Write, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    // The usual level 6 is far slower than any sink.
    let mut packed = BufWriter::with_capacity(1 << 16, GzEncoder::new(out, Compression::new(3)));
    fill(&mut packed)?;
    packed.into_inner()?.finish().map(drop)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_sink_that_panics_is_one_that_failed() {
        let error = super::contained(|| panic!("index {} is too high", 7)).unwrap_err();
        assert_eq!(error.to_string(), "it panicked: index 7 is too high");
    }
}
