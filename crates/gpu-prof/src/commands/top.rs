//! `gpu-prof top`

use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::ExitCode;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use gpu_prof_live::{Snapshot, Watcher, paced};
use gpu_prof_recording::{OpenError, folder};
use gpu_prof_strings::text::quoted;
use gpu_prof_system::{panic_message, wall_now};
use gpu_prof_terminal::{self as terminal, Screen};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use crate::cli::TopArguments;
use crate::full_screen::FullScreen;
use crate::show::top;

const PERIOD: Duration = Duration::from_secs(1);
/// The ranks that Page Up and Page Down pass over.
const PAGE: usize = 8;

enum Message {
    /// With the pause until the next.
    Snapshot(Snapshot, Duration),
    Key(KeyEvent),
    Resize,
    Signal(i32),
    Failure(anyhow::Error),
}

pub fn run(arguments: &TopArguments) -> Result<ExitCode> {
    check(&arguments.recording)?;
    gpu_prof_strings::distrust_names();
    let mut watcher = Watcher::new(&arguments.recording);
    if !arguments.once && io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|own| own != "dumb") {
        return watch(watcher, arguments).map(|()| ExitCode::SUCCESS);
    }
    let snapshot = watcher.snapshot();
    let lines = top::plain(&snapshot, arguments.rank, Screen::of(io::stdout()).columns);
    terminal::to_stdout(&lines)?;
    if let Some(rank) = arguments.rank {
        let is_there = snapshot.ranks.iter().any(|own| own.rank == Some(rank));
        ensure!(is_there, "no process of rank {rank} has used a GPU. Name one that is listed, or leave --rank out");
    }
    Ok(ExitCode::from(u8::from(snapshot.error.is_some())))
}

fn check(recording: &Path) -> Result<()> {
    let shown = quoted(&[recording.to_string_lossy()]);
    ensure!(
        !recording.is_file(),
        "{shown} is a file, and `top` watches the folder that a job records in. `gpu-prof stats {shown}` reads it"
    );
    match folder::parts(recording) {
        Err(error) => bail!("cannot read {shown}: {error}. Name the folder that the job records in"),
        Ok(parts) if parts.is_empty() => bail!(OpenError::NotARecording { path: recording.to_owned() }),
        Ok(_) => Ok(()),
    }
}

/// Each thing that can be waited for has a thread, so that keys are answered during a long refresh.
fn watch(mut watcher: Watcher, arguments: &TopArguments) -> Result<()> {
    let (sender, messages) = mpsc::channel();
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP])?;
    let mut full_screen = FullScreen::enter()?;
    feed(&sender, move || Ok(signals.forever().next().map(Message::Signal)))?;
    feed(&sender, || match event::read()? {
        Event::Key(key) => Ok(Some(Message::Key(key))),
        Event::Resize(..) => Ok(Some(Message::Resize)),
        _ => Ok(None),
    })?;
    let mut pause = Duration::ZERO;
    feed(&sender, move || {
        std::thread::sleep(pause);
        let snapshot;
        (snapshot, pause) = paced(PERIOD, || watcher.snapshot());
        Ok(Some(Message::Snapshot(snapshot, pause)))
    })?;

    // The chosen process is known by its key, since others come and go.
    let (mut newest, mut chosen) = (None::<(Snapshot, Duration)>, None::<u64>);
    loop {
        let ranks = newest.as_ref().map_or(&[][..], |own| &own.0.ranks);
        let asked = || ranks.iter().position(|own| own.rank.is_some() && own.rank == arguments.rank);
        let place = ranks.iter().position(|own| Some(own.key) == chosen).or_else(asked);
        let screen = full_screen.size();
        let rows = match &newest {
            Some((snapshot, pause)) => top::screen(snapshot, place, *pause, screen),
            None => vec![format!("Reading {}", arguments.recording.display()).into()],
        };
        full_screen.draw(&rows, screen)?;

        let signal = match messages.recv_timeout(PERIOD) {
            Ok(Message::Key(KeyEvent { code, modifiers: KeyModifiers::CONTROL, .. })) => match code {
                KeyCode::Char('c') => return Ok(()),
                KeyCode::Char('z') => Some(SIGTSTP),
                KeyCode::Char('\\' | '4') => Some(SIGQUIT),
                _ => None,
            },
            Ok(Message::Key(KeyEvent { code: KeyCode::Char('q' | 'Q'), .. })) => return Ok(()),
            Ok(Message::Key(KeyEvent { code, .. })) => {
                let moved = moved(place.unwrap_or(0), code).and_then(|to| ranks.get(to).or(ranks.last()));
                chosen = moved.map(|own| own.key).or(chosen);
                None
            }
            Ok(Message::Snapshot(snapshot, pause)) => {
                newest = Some((snapshot, pause));
                None
            }
            Ok(Message::Signal(signal)) => Some(signal),
            Ok(Message::Failure(error)) => return Err(error),
            Ok(Message::Resize) | Err(_) => None,
        };
        if let Some(signal) = signal {
            drop(full_screen);
            // It returns only from a stop.
            emulate_default_handler(signal)?;
            full_screen = FullScreen::enter()?;
        }
        // Ages go on during a long pause.
        newest.iter_mut().for_each(|own| own.0.taken = wall_now());
    }
}

/// The place in the list of ranks that a key leads to, which may be past its end.
fn moved(from: usize, key: KeyCode) -> Option<usize> {
    match key {
        KeyCode::Up | KeyCode::Char('k') => Some(from.saturating_sub(1)),
        KeyCode::Down | KeyCode::Char('j') => Some(from + 1),
        KeyCode::PageUp => Some(from.saturating_sub(PAGE)),
        KeyCode::PageDown => Some(from + PAGE),
        KeyCode::Home | KeyCode::Char('g') => Some(0),
        KeyCode::End | KeyCode::Char('G') => Some(usize::MAX),
        _ => None,
    }
}

/// Sends what `next` gives again and again, from a thread that ends with the process.
fn feed(
    sender: &Sender<Message>,
    mut next: impl FnMut() -> io::Result<Option<Message>> + Send + 'static,
) -> io::Result<()> {
    let sender = sender.clone();
    let run = move || {
        let error = loop {
            match std::panic::catch_unwind(std::panic::AssertUnwindSafe(&mut next)) {
                Ok(Ok(message)) => message.into_iter().for_each(|own| _ = sender.send(own)),
                Ok(Err(error)) => break anyhow!("cannot read the terminal: {error}. --once needs none"),
                Err(panic) => break anyhow!("gpu-prof has a bug: {}", panic_message(&*panic)),
            }
        };
        let _ = sender.send(Message::Failure(error));
    };
    std::thread::Builder::new().spawn(run).map(drop)
}
