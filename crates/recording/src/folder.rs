//! The files of a recording's folder, and whose they are.
//!
//! Every name begins with a tag of its job. So a run can tell its job's files from another's, even half-written ones,
//! with no lock on the folder.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::{Header, Role, chunk, journal, switch};

const PART: &str = "part";
pub(crate) const JOURNAL: &str = "journal";
pub(crate) const SWITCH: &str = "switch";
const SUMMARY: &str = "summary";
const LAUNCHER: &str = "launcher";

/// Sixteen hex digits that stand for a job: its FNV-1a hash.
pub fn job_tag(job: &str) -> String {
    format!("{:016x}", gpu_prof_core::text::stable_hash(job))
}

fn host_tag(host: &str) -> String {
    host.chars().filter(char::is_ascii_alphanumeric).take(32).collect()
}

/// As far as its name tells. Hosts whose names differ only in their signs share a tag.
pub fn may_be_of_host(part: &Path, host: &str) -> bool {
    let named = || tag_of(part).and(part.file_name())?.to_str()?.split('-').nth(2);
    named().is_none_or(|own| own == host_tag(host))
}

pub(crate) fn create_part(recording: &Path, header: &Header) -> io::Result<(PathBuf, File)> {
    let host = host_tag(&header.host);
    let role = if header.role == Role::Launcher { LAUNCHER } else { "process" };
    // The time keeps apart a pid used twice; exclusive creation settles whatever is left.
    let mut unique = header.started_wall;
    loop {
        let path = recording.join(format!("{}-{role}-{host}-{}-{unique:x}.{PART}", job_tag(&header.job), header.pid));
        match OpenOptions::new().append(true).create_new(true).open(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => unique += 1,
            opened => return Ok((path, opened?)),
        }
    }
}

/// The parts in `recording`, whatever they have been renamed to.
pub fn parts(recording: &Path) -> io::Result<Vec<PathBuf>> {
    let mut parts = files(recording)?;
    parts.retain(|path| has_extension(path, PART) && (tag_of(path).is_some() || begins_like(path, chunk::MAGIC)));
    parts.sort();
    Ok(parts)
}

pub fn launcher_parts(recording: &Path, job: &str) -> io::Result<Vec<PathBuf>> {
    let prefix = format!("{}-{LAUNCHER}-", job_tag(job));
    let mut parts = parts(recording)?;
    parts.retain(|path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(prefix.as_bytes())));
    Ok(parts)
}

/// That of a job which was started with `--start manual`.
pub fn switch(recording: &Path) -> io::Result<Option<PathBuf>> {
    Ok(files(recording)?.into_iter().find(|path| has_extension(path, SWITCH) && tag_of(path).is_some()))
}

pub fn files_of_job(recording: &Path, job: &str) -> io::Result<Vec<PathBuf>> {
    let (own_tag, mut own) = (job_tag(job), files(recording)?);
    own.retain(|path| tag_of(path) == Some(&own_tag));
    Ok(own)
}

/// A folder for the raw counters of a program that is run once for each pass. Readers pass it by.
pub fn passes(recording: &Path, job: &str) -> PathBuf {
    recording.join(format!("{}-passes", job_tag(job)))
}

/// What gpu-prof wrote in `recording` for jobs other than `job`, judged by name and by content.
pub fn files_of_other_jobs(recording: &Path, job: &str) -> io::Result<Vec<PathBuf>> {
    let own_tag = job_tag(job);
    let mut others = files(recording)?;
    others.retain(|path| {
        let tag = tag_of(path);
        let empty = || tag.is_some() && fs::metadata(path).is_ok_and(|metadata| metadata.len() == 0);
        tag != Some(&own_tag)
            && (has_extension(path, PART) && (begins_like(path, chunk::MAGIC) || empty())
                || has_extension(path, JOURNAL) && (begins_like(path, journal::MAGIC) || empty())
                || has_extension(path, SWITCH) && (begins_like(path, switch::MAGIC) || empty())
                || has_extension(path, SUMMARY) && empty())
    });
    Ok(others)
}

/// Succeeds for one of a job's runs only: the one that prints the summary.
pub fn claim_summary(recording: &Path, job: &str) -> bool {
    let claim = File::create_new(summary(recording, job));
    // On a full disk, two summaries are better than none.
    !claim.is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists)
}

pub fn has_summary(recording: &Path, job: &str) -> bool {
    summary(recording, job).exists()
}

fn summary(recording: &Path, job: &str) -> PathBuf {
    recording.join(format!("{}-shown.{SUMMARY}", job_tag(job)))
}

/// Whether another process is still writing `part`.
pub fn is_being_written(part: &File) -> bool {
    let lock = rustix::process::Flock::from(rustix::process::FlockType::ReadLock);
    matches!(rustix::process::fcntl_getlk(part, &lock), Ok(Some(_)))
}

fn files(recording: &Path) -> io::Result<Vec<PathBuf>> {
    // Every rank lists the folder, so a file is not asked for what the listing tells.
    let is_file = |entry: &fs::DirEntry| entry.file_type().is_ok_and(|own| own.is_file()) || entry.path().is_file();
    let entries = fs::read_dir(recording)?.collect::<io::Result<Vec<_>>>()?;
    Ok(entries.into_iter().filter(is_file).map(|entry| entry.path()).collect())
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own == extension)
}

fn tag_of(path: &Path) -> Option<&str> {
    let tag = path.file_name()?.to_str()?.split_once('-')?.0;
    (tag.len() == 16 && tag.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(tag)
}

fn begins_like(path: &Path, magic: &[u8; 8]) -> bool {
    let mut start = [0; 8];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *magic
}
