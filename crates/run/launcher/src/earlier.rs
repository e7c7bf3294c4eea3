//! The recording that `--force` replaces. It is moved aside when the new program starts, and removed once that has
//! proved to be running.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;
use std::time::Duration;
use std::{fs, io};

use gpu_prof_recording::{Save, folder};

/// A shell, `env` or the dynamic loader has given up on a program by then, if it is going to.
const TRIAL: Duration = Duration::from_secs(2);
const SUFFIX: &str = "-replaced";

/// An earlier recording in a hidden folder, which readers pass over.
pub struct SetAside {
    keep: Sender<()>,
    remover: JoinHandle<bool>,
}

impl SetAside {
    /// `None` if there is no earlier recording.
    pub fn new(recording: &Path, job: &str) -> io::Result<Option<SetAside>> {
        let files = folder::files_of_other_jobs(recording, job)?;
        if files.is_empty() && hidden_folders(recording).is_empty() {
            return Ok(None);
        }
        let hidden = hidden_folder(recording, job);
        // Other ranks do the same, and one of them may already be removing the folder.
        let _ = fs::create_dir(&hidden);
        if move_into(&hidden, &files).is_err() {
            folder::remove(&files)?;
        }
        let (keep, kept) = mpsc::channel();
        let (recording, job) = (recording.to_owned(), job.to_owned());
        let remover = std::thread::Builder::new().spawn(move || {
            let is_kept = kept.recv_timeout(TRIAL).is_ok();
            if !is_kept {
                let _ = remove(&recording, &job);
            }
            is_kept
        })?;
        Ok(Some(SetAside { keep, remover }))
    }

    /// Removes it now, unless it is wanted back. Returns whether it is still there.
    pub fn settle(self, is_wanted: bool) -> bool {
        if is_wanted {
            let _ = self.keep.send(());
        }
        drop(self.keep);
        self.remover.join().unwrap_or(false)
    }
}

/// All that other jobs have left in `recording`.
pub fn remove(recording: &Path, job: &str) -> io::Result<()> {
    hidden_folders(recording).iter().for_each(|hidden| _ = fs::remove_dir_all(hidden));
    for save in Save::all_in(recording) {
        let earlier = folder::files_of_other_jobs(&save.path, job).unwrap_or_default();
        // An empty one may be this job's, and about to be filled.
        if !earlier.is_empty() {
            save.remove(&earlier)?;
        }
    }
    let _ = fs::remove_dir(Save::folder_in(recording));
    folder::remove(&folder::files_of_other_jobs(recording, job)?)
}

/// Puts back what the runs of `job` have set aside, in place of the job's own files.
pub fn restore(recording: &Path, job: &str) -> io::Result<()> {
    let hidden = hidden_folder(recording, job);
    if !hidden.is_dir() {
        return Ok(());
    }
    folder::remove(&folder::files_of_job(recording, job)?)?;
    move_into(recording, &folder::files_of_other_jobs(&hidden, job)?)?;
    fs::remove_dir(hidden)
}

fn move_into(folder: &Path, files: &[PathBuf]) -> io::Result<()> {
    files.iter().try_for_each(|file| match fs::rename(file, folder.join(file.file_name().unwrap_or_default())) {
        // Another rank was quicker.
        Err(_) if !file.exists() => Ok(()),
        moved => moved,
    })
}

fn hidden_folder(recording: &Path, job: &str) -> PathBuf {
    recording.join(format!(".{}{SUFFIX}", folder::job_tag(job)))
}

/// Also those of runs that were killed.
fn hidden_folders(recording: &Path) -> Vec<PathBuf> {
    let is_tag = |tag: &str| tag.len() == 16 && tag.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_hidden = |name: &str| name.strip_prefix('.').and_then(|own| own.strip_suffix(SUFFIX)).is_some_and(is_tag);
    let entries = recording.read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_name().to_str().is_some_and(is_hidden)).map(|entry| entry.path()).collect()
}
