//! `--prometheus`: rewrites a file for the textfile collector while the program runs.

mod roster;

use std::collections::BTreeMap;
use std::fs::{File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use gpu_prof_files::whole_file::{self, TemporaryFile};
use gpu_prof_launcher::job::Job;
use gpu_prof_live::prometheus::{FIRST_LINE, text_of};
use gpu_prof_live::{JobState, Rank, Snapshot, Watcher, paced};
use gpu_prof_terminal as terminal;
use roster::Roster;

const PERIOD: Duration = Duration::from_secs(2);

/// Fails now if the file cannot be written, so that no long run comes first.
pub fn check(path: &Path, force: bool) -> Result<()> {
    if whole_file::is_stream(path) {
        bail!(
            "{} is a pipe or a device, and --prometheus replaces its file again and again. Name a file",
            path.display()
        );
    }
    let mut start = [0; FIRST_LINE.len()];
    // In this order, since another run of the job may be making the file.
    let is_free_or_ours = path.symlink_metadata().is_err()
        || File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == FIRST_LINE.as_bytes();
    whole_file::check(path, force || is_free_or_ours)?;
    if path.extension().is_none_or(|own| own != "prom") {
        terminal::warning(&format!("node_exporter reads only files that end in .prom, and so not {}.", path.display()));
    }
    Ok(())
}

pub struct Exporter {
    stop: Sender<()>,
    thread: JoinHandle<Textfile>,
}

impl Exporter {
    pub fn start(path: &Path, recording: &Path, job: &Job) -> Result<Exporter> {
        let roster = Roster::join(path, &std::path::absolute(recording)?, &job.id)?;
        let mut file = Textfile { path: path.to_owned(), roster, watchers: BTreeMap::new(), has_warned: false };
        // Here and not on the thread, so that a file which cannot be replaced stops the run.
        file.refresh(true)?;
        let (stop, stopped) = mpsc::channel();
        let thread = std::thread::Builder::new().name("prometheus".to_owned()).spawn(move || {
            let mut pause = PERIOD;
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                (_, pause) = paced(PERIOD, || file.refresh_or_warn(true));
            }
            file
        });
        Ok(Exporter { stop, thread: thread.context("cannot start the thread that writes --prometheus")? })
    }

    /// For when the launcher has closed its part.
    pub fn finish(self) {
        drop(self.stop);
        // A panic has told of itself, and must not hide how the program ended.
        if let Ok(mut file) = self.thread.join() {
            gpu_prof_system::guest::guarded(|| file.finish());
        }
    }
}

struct Textfile {
    path: PathBuf,
    roster: Roster,
    /// By the folders of the job's runs.
    watchers: BTreeMap<PathBuf, Watcher>,
    has_warned: bool,
}

impl Textfile {
    /// Returns what was written, or `None` if that is up to another run.
    fn refresh(&mut self, is_in_launcher: bool) -> Result<Option<Vec<Snapshot>>> {
        let failed = |path: &Path| format!("cannot write {}", path.display());
        if !self.roster.take_turn().with_context(|| failed(&self.path))? {
            return Ok(None);
        }
        let snapshots = self.snapshots(is_in_launcher)?;
        let temporary = TemporaryFile::beside(&self.path)?;
        // The collector is another user, whatever the umask. Some file systems have no modes.
        let _ = temporary.file().set_permissions(Permissions::from_mode(0o644));
        let written = temporary.file().write_all(text_of(&snapshots).as_bytes());
        written.and_then(|()| temporary.keep_as(&self.path, true)).with_context(|| failed(&self.path))?;
        Ok(Some(snapshots))
    }

    fn snapshots(&mut self, is_in_launcher: bool) -> Result<Vec<Snapshot>> {
        let of_folder = |(folder, scope): (PathBuf, _)| {
            let watcher = self.watchers.entry(folder).or_insert_with_key(|folder| Watcher::new(folder));
            (watcher.scope, watcher.is_in_launcher) = (Some(scope), is_in_launcher);
            watcher.snapshot()
        };
        Ok(self.roster.recordings()?.into_iter().map(of_folder).collect())
    }

    fn refresh_or_warn(&mut self, is_in_launcher: bool) -> Option<Vec<Snapshot>> {
        self.refresh(is_in_launcher).unwrap_or_else(|error| {
            if !std::mem::replace(&mut self.has_warned, true) {
                terminal::warning(&format!("The file of --prometheus is out of date: {error:#}."));
            }
            None
        })
    }

    /// A run that ends during the last write leaves the file to this one, so this one looks again afterwards.
    fn finish(&mut self) -> Option<()> {
        let living = |all: &[Snapshot]| {
            let of =
                |own: &Snapshot| (own.job == JobState::Running, Vec::from_iter(own.ranks.iter().map(Rank::has_ended)));
            Vec::from_iter(all.iter().map(of))
        };
        loop {
            let written = self.refresh_or_warn(false);
            self.roster.end_turn();
            let written = living(&written?);
            if written.iter().all(|own| !own.0) || living(&self.snapshots(false).ok()?) == written {
                return Some(());
            }
        }
    }
}
