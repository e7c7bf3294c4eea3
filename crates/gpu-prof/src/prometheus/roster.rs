//! The runs that were given the same file. Each notes its recording in a hidden file beside that, and the one that holds
//! the lock on the hidden file writes for all.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use gpu_prof_live::Scope;
use gpu_prof_recording::{Header, folder};
use rustix::fs::OFlags;

/// The run that has the lock replaces an earlier job's entries well within this time.
const TIMEOUT: Duration = Duration::from_secs(3);

pub struct Roster {
    file: File,
    job_tag: String,
    /// The job's tag, the host and the folder, with spaces between. A NUL ends it.
    entry: Vec<u8>,
}

impl Roster {
    pub fn join(path: &Path, recording: &Path, job: &str) -> Result<Roster> {
        let name = [".".as_ref(), path.file_name().unwrap_or_default(), ".lock".as_ref()].join(OsStr::new(""));
        let own = path.with_file_name(name);
        let failed = || format!("cannot use {}. Remove it, or name another file with --prometheus", own.display());
        let mut options = OpenOptions::new();
        options.read(true).append(true).create(true).custom_flags(OFlags::NOFOLLOW.bits() as i32);
        let (job_tag, host) = (folder::job_tag(job), Header::for_this_process(job).host.replace(' ', "-"));
        let entry = [format!("{job_tag} {host} ").as_bytes(), recording.as_os_str().as_bytes(), b"\0"].concat();
        let mut roster = Roster { file: options.open(&own).with_context(failed)?, job_tag, entry };

        let began = Instant::now();
        while !roster.take_turn().with_context(failed)? && !roster.is_of_job().with_context(failed)? {
            if began.elapsed() > TIMEOUT {
                bail!(
                    "{} is in use by another job that is still running. Name another file with --prometheus",
                    path.display()
                );
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        roster.sign().with_context(failed)?;
        Ok(roster)
    }

    /// Whether this run is to write. Where the file system has no locks, each one is.
    pub fn take_turn(&mut self) -> io::Result<bool> {
        if matches!(self.file.try_lock(), Err(TryLockError::WouldBlock)) {
            return Ok(false);
        }
        if !self.is_of_job()? {
            self.file.set_len(0)?;
        }
        self.sign().map(|()| true)
    }

    pub fn end_turn(&self) {
        let _ = self.file.unlock();
    }

    /// Each folder, with the hosts that record in it.
    pub fn recordings(&mut self) -> io::Result<BTreeMap<PathBuf, Scope>> {
        let mut recordings = BTreeMap::<PathBuf, Scope>::new();
        for entry in self.entries()?.split(|&byte| byte == 0) {
            if let [tag, host, folder] = Vec::from_iter(entry.splitn(3, |&byte| byte == b' '))[..]
                && tag == self.job_tag.as_bytes()
            {
                let scope = recordings.entry(OsStr::from_bytes(folder).into()).or_default();
                scope.job_tag.clone_from(&self.job_tag);
                scope.hosts.push(String::from_utf8_lossy(host).into_owned());
            }
        }
        Ok(recordings)
    }

    fn entries(&mut self) -> io::Result<Vec<u8>> {
        let mut entries = Vec::new();
        self.file.rewind().and_then(|()| self.file.read_to_end(&mut entries)).map(|_| entries)
    }

    fn is_of_job(&mut self) -> io::Result<bool> {
        Ok(self.entries()?.starts_with(self.job_tag.as_bytes()))
    }

    fn sign(&mut self) -> io::Result<()> {
        let is_there = self.entries()?.split_inclusive(|&byte| byte == 0).any(|own| own == self.entry);
        if is_there { Ok(()) } else { self.file.write_all(&self.entry) }
    }
}
