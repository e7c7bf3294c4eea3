//! `gpu-prof view`

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use gpu_prof_analysis::concerns;
use gpu_prof_config::{Sink, SinkKind};
use gpu_prof_core::Health;
use gpu_prof_export as sinks;
use gpu_prof_files::whole_file;
use gpu_prof_terminal as terminal;
use gpu_prof_trace::Trace;

use crate::cli::ViewArguments;
use crate::input::Input;
use crate::show;

pub fn run(arguments: ViewArguments) -> Result<ExitCode> {
    let ViewArguments { output, force, no_open, source, input } = arguments;
    let trace = sinks::with_a_name(&input.inputs[0]);
    let mut sink = Sink::of_kind(SinkKind::BuiltIn("html".to_owned()));
    sink.options.extend(source.then(|| (sinks::SOURCE.to_owned(), true.to_string())));
    let is_named = output.is_some() || force;
    sink.path = output.or_else(|| sinks::place(&sink, &trace).map(where_writable));

    let (input, place, health, done) = match sinks::place(&sink, &trace) {
        Some(usual) if !is_named => {
            let input = Input::whole(&input)?;
            let (path, health, done) = write_once(&input.trace, &trace, &usual, source)?;
            (input, Some(path), Some(health), done)
        }
        place => {
            let spare = |files| sinks::spare(&sink, files, &trace);
            spare(&input.inputs)?;
            sinks::check(std::slice::from_ref(&sink), &trace, force)?;
            let input = Input::whole(&input)?;
            spare(&input.files)?;
            let health = sinks::export(&sink, &input.trace, &trace, force)?;
            (input, place, health, "Wrote")
        }
    };

    let run = input.trace.run();
    let mut notes = Vec::from_iter(concerns::notice(run));
    if let Some(health) = &health {
        let events = concerns::events(health.total());
        notes.extend(concerns::brief(run, health));
        notes.extend(place.iter().map(|path| format!("{done} {}: {events}", path.display())));
    }
    terminal::to_stderr(&notes);
    place.filter(|path| !whole_file::is_stream(path)).map(|page| present(&page, no_open)).transpose()?;
    Ok(ExitCode::SUCCESS)
}

/// The page is written, so a browser that does not start is no failure.
fn present(page: &Path, no_open: bool) -> Result<()> {
    let page = std::path::absolute(page)?;
    terminal::data_to_stdout(&[page.as_os_str().as_bytes(), b"\n"].concat())?;
    if !no_open
        && !sinks::is_gzipped(&page)
        && let Err(why) = show::browser::open(&page)
    {
        terminal::to_stderr(&[format!("{why}. Open the page in a browser yourself.")]);
    }
    Ok(())
}

/// Other people's traces often lie in folders that are theirs alone to write, and then the current one serves.
fn where_writable(beside: PathBuf) -> PathBuf {
    let is_writable = rustix::fs::access(whole_file::scratch_for(&beside), rustix::fs::Access::WRITE_OK).is_ok();
    beside.file_name().filter(|_| !is_writable).map(PathBuf::from).unwrap_or(beside)
}

/// Takes the first of NAME.html, NAME-2.html and so on that is free or holds the very same page, so that nothing is
/// replaced and no copies pile up. Also returns a word for which it was.
fn write_once(input: &Trace, trace: &Path, usual: &Path, quotes: bool) -> Result<(PathBuf, Health, &'static str)> {
    let mut page = Vec::new();
    let health = sinks::page::write(input, trace, &whole_file::scratch_for(usual), quotes, &mut page)?;
    let is_same = |path: &Path| {
        path.metadata().is_ok_and(|own| own.len() == page.len() as u64)
            && std::fs::read(path).is_ok_and(|own| own == page)
    };
    let numbered = |number: u32| {
        let mut name = usual.with_extension("").into_os_string();
        name.push(format!("-{number}.html"));
        PathBuf::from(name)
    };
    let mut paths = [usual.to_owned()].into_iter().chain((2..).map(numbered));
    let path = paths.find(|path| path.symlink_metadata().is_err() || is_same(path)).context("no name is free")?;
    if path.exists() {
        return Ok((path, health, "Kept the identical"));
    }
    whole_file::write(&path, false, |out| out.write_all(&page))?;
    Ok((path, health, "Wrote"))
}
