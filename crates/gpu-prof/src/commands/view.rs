//! `gpu-prof view`

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, anyhow};
use gpu_prof_core::Health;

use crate::cli::ViewArguments;
use crate::config::Sink;
use crate::input::{self, Input};
use crate::sinks::{self, Kind};
use crate::{show, whole_file};

pub fn run(arguments: ViewArguments) -> Result<ExitCode> {
    let ViewArguments { output, force, no_open, input } = arguments;
    // A page cannot be named after `.`.
    let first = &input.inputs[0];
    let trace = first.canonicalize().ok().filter(|_| first.file_name().is_none()).unwrap_or(first.clone());
    let mut sink = Sink::of_kind(Kind::named("html".as_ref()).map_err(anyhow::Error::msg)?);
    let is_named = output.is_some() || force;
    sink.path = output.or_else(|| sink.place(&trace).map(where_writable));

    let (input, place, health, done) = match sink.place(&trace) {
        Some(usual) if !is_named => {
            let input = Input::whole(&input)?;
            let (path, health, done) = write_once(&input, &trace, &usual)?;
            (input, Some(path), Some(health), done)
        }
        place => {
            let spare = |files| place.iter().try_for_each(|path| input::refuse_to_replace(files, path));
            spare(&input.inputs)?;
            sinks::check(std::slice::from_ref(&sink), &trace, force)?;
            let input = Input::whole(&input)?;
            spare(&input.files)?;
            let health = sink.export(&input, &trace, force)?;
            (input, place, health, "Wrote")
        }
    };

    let run = input.source.run();
    let mut notes = Vec::from_iter(show::concerns::notice(run));
    if let Some(health) = &health {
        let events = super::info::events(health.total());
        notes.extend(show::concerns::brief(run, health));
        notes.extend(place.iter().map(|path| format!("{done} {}: {events}", path.display())));
    }
    show::to_stderr(&notes);
    place.filter(|path| !whole_file::is_stream(path)).map(|page| present(&page, no_open)).transpose()?;
    Ok(ExitCode::SUCCESS)
}

/// The page is written, so a browser that does not start is no failure.
fn present(page: &Path, no_open: bool) -> Result<()> {
    let page = std::path::absolute(page)?;
    show::data_to_stdout(&[page.as_os_str().as_bytes(), b"\n"].concat())?;
    if !no_open
        && !sinks::is_gzipped(&page)
        && let Err(why) = open(&page)
    {
        show::to_stderr(&[format!("{why}. Open the page in a browser yourself.")]);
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
fn write_once(input: &Input, trace: &Path, usual: &Path) -> Result<(PathBuf, Health, &'static str)> {
    let mut page = Vec::new();
    let health = sinks::page::write(input, trace, &whole_file::scratch_for(usual), &mut page)?;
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

/// Starts a browser, and does not wait for it. `BROWSER` lists commands between colons, with `%s` for the page.
fn open(page: &Path) -> Result<()> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
    let with_display = || variable("DISPLAY").or(variable("WAYLAND_DISPLAY")).map(|_| "xdg-open".to_owned());
    let commands = variable("BROWSER").or_else(with_display).context("There is no display")?;
    let mut failure = anyhow!("BROWSER names no program");
    for command in commands.split(':') {
        let words = if Path::new(command).is_file() { None } else { shlex::split(command) };
        let words = words.unwrap_or_else(|| vec![command.to_owned()]);
        let Some((program, flags)) = words.split_first() else { continue };
        let filled = |flag: &String| flag.split("%s").map(OsStr::new).collect::<Vec<_>>().join(page.as_os_str());
        let mut browser = Command::new(program);
        browser.args(flags.iter().map(filled)).args(flags.iter().all(|flag| !flag.contains("%s")).then_some(page));
        // In a group of its own and with none of our pipes, it outlives a Ctrl-C and holds up no script.
        match browser.process_group(0).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
            Ok(_) => return Ok(()),
            Err(error) => failure = anyhow!("Cannot start {program} ({}); BROWSER can name another", error.kind()),
        }
    }
    Err(failure)
}
