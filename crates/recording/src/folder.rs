//! The files of a recording's folder, and whose they are.
//!
//! Every name begins with a tag of its job. So a run can tell its job's files from another's, even half-written ones,
//! with no lock that a shared file system would have to honour.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use gpu_prof_core::Nanos;
use rustix::fs::FlockOperation;

use crate::{Header, Role, magic};

pub(crate) const PART: &str = "part";
pub(crate) const CLAIM: &str = "claim";
pub(crate) const LEASE: &str = "lease";
pub(crate) const JOURNAL: &str = "journal";
pub(crate) const SWITCH: &str = "switch";
const SUMMARY: &str = "summary";
const LAUNCHER: &str = "launcher";

/// Sixteen hex digits that stand for a job: its FNV-1a hash.
pub fn job_tag(job: &str) -> String {
    format!("{:016x}", gpu_prof_strings::text::stable_hash(job))
}

fn host_tag(host: &str) -> String {
    host.chars().filter(char::is_ascii_alphanumeric).take(32).collect()
}

/// As far as its name tells. Hosts whose names differ only in their signs share a tag.
pub fn may_be_of_host(part: &Path, host: &str) -> bool {
    let named = || tag_of(part).and(part.file_name())?.to_str()?.split('-').nth(2);
    named().is_none_or(|own| own == host_tag(host))
}

/// Who made a part or a lease, as its name tells.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Writer {
    pub job_tag: String,
    pub is_launcher: bool,
    pub host_tag: String,
    pub pid: u32,
    /// On the wall clock.
    pub began: Nanos,
}

impl Writer {
    pub(crate) fn of(header: &Header) -> Writer {
        Writer {
            job_tag: job_tag(&header.job),
            is_launcher: header.role == Role::Launcher,
            host_tag: host_tag(&header.host),
            pid: header.pid,
            began: header.started_wall,
        }
    }

    pub fn named(path: &Path) -> Option<Writer> {
        let [_, role, host, pid, began] = Vec::from_iter(path.file_prefix()?.to_str()?.split('-'))[..] else {
            return None;
        };
        Some(Writer {
            job_tag: tag_of(path)?.to_owned(),
            is_launcher: role == LAUNCHER,
            host_tag: host.to_owned(),
            pid: pid.parse().ok()?,
            began: Nanos::from_str_radix(began, 16).ok()?,
        })
    }

    pub fn is_on(&self, host: &str) -> bool {
        self.host_tag == host_tag(host)
    }

    fn file_name(&self, extension: &str) -> String {
        let Writer { job_tag, host_tag, pid, began, .. } = self;
        let role = if self.is_launcher { LAUNCHER } else { "process" };
        format!("{job_tag}-{role}-{host_tag}-{pid}-{began:x}.{extension}")
    }
}

/// In a folder that only its owner may enter, the file is private too.
pub(crate) fn create_new(path: &Path) -> io::Result<File> {
    let is_private = path.with_file_name(".").metadata()?.mode() & 0o077 == 0;
    OpenOptions::new().append(true).create_new(true).mode(if is_private { 0o600 } else { 0o666 }).open(path)
}

pub(crate) fn create(recording: &Path, header: &Header, extension: &str) -> io::Result<(PathBuf, File)> {
    // The time keeps apart a pid used twice; exclusive creation settles whatever is left.
    let mut writer = Writer::of(header);
    loop {
        let path = recording.join(writer.file_name(extension));
        match create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => writer.began += 1,
            opened => return Ok((path, opened?)),
        }
    }
}

/// Another run may have been quicker, which is no error.
pub fn remove(files: &[PathBuf]) -> io::Result<()> {
    files.iter().try_for_each(|file| match fs::remove_file(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    })
}

pub(crate) fn claims_of_other_jobs(recording: &Path, job: &str) -> io::Result<Vec<PathBuf>> {
    let (own_tag, mut claims) = (job_tag(job), files(recording)?);
    claims.retain(|path| has_extension(path, CLAIM) && Writer::named(path).is_some_and(|own| own.job_tag != own_tag));
    Ok(claims)
}

/// The leases come first.
pub(crate) fn leases_and_parts(recording: &Path) -> io::Result<Vec<(PathBuf, Writer)>> {
    let mut found = files(recording)?;
    found.retain(|path| has_extension(path, LEASE) || has_extension(path, PART));
    found.sort_by_key(|path| has_extension(path, PART));
    Ok(found.into_iter().filter_map(|path| Writer::named(&path).map(|writer| (path, writer))).collect())
}

/// The segments of all parts in `recording`, whatever they have been renamed to.
pub fn parts(recording: &Path) -> io::Result<Vec<PathBuf>> {
    let mut parts = files(recording)?;
    parts.retain(|path| has_extension(path, PART) && (tag_of(path).is_some() || begins_like(path, magic::PART)));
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

/// What the job has recorded, so not the claims and leases of its runs.
pub fn files_of_job(recording: &Path, job: &str) -> io::Result<Vec<PathBuf>> {
    let (own_tag, mut own) = (job_tag(job), files(recording)?);
    own.retain(|path| tag_of(path) == Some(&own_tag) && !has_extension(path, LEASE) && !has_extension(path, CLAIM));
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
            && (has_extension(path, PART) && (begins_like(path, magic::PART) || empty())
                || has_extension(path, JOURNAL) && (begins_like(path, magic::JOURNAL) || empty())
                || has_extension(path, SWITCH) && (begins_like(path, magic::SWITCH) || empty())
                || has_extension(path, LEASE) && Writer::named(path).is_some()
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
    is_locked(part).unwrap_or(false)
}

/// The error is that of a file system without locks.
pub(crate) fn is_locked(file: &File) -> io::Result<bool> {
    let lock = rustix::process::Flock::from(rustix::process::FlockType::ReadLock);
    Ok(rustix::process::fcntl_getlk(file, &lock)?.is_some())
}

/// A POSIX lock, since a forked child does not inherit those. Some file systems have none, which is no reason to stop.
pub(crate) fn lock(file: &File) {
    let _ = rustix::fs::fcntl_lock(file, FlockOperation::NonBlockingLockExclusive);
}

pub(crate) fn files(recording: &Path) -> io::Result<Vec<PathBuf>> {
    // Every rank lists the folder, so a file is not asked for what the listing tells.
    let is_file = |entry: &fs::DirEntry| entry.file_type().is_ok_and(|own| own.is_file()) || entry.path().is_file();
    let entries = fs::read_dir(recording)?.collect::<io::Result<Vec<_>>>()?;
    Ok(entries.into_iter().filter(is_file).map(|entry| entry.path()).collect())
}

pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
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
