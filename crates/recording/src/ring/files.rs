//! The files that the processes of one host have in a folder. No process asks about another host's, which on a shared file
//! system would cost each rank a call for every other.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::Header;
use crate::folder::{self, JOURNAL, PART, Writer};
use crate::segment::SegmentPath;

pub struct Stored {
    pub path: PathBuf,
    pub bytes: u64,
    pub modified: SystemTime,
}

#[derive(Default)]
pub struct PartFiles {
    /// By their numbers.
    pub segments: BTreeMap<u32, Stored>,
    pub journals: Vec<Stored>,
}

pub struct HostFiles {
    /// Those of processes.
    pub parts: BTreeMap<Writer, PartFiles>,
    /// Those of launchers too.
    pub bytes: u64,
    /// How many the job has.
    pub hosts: u64,
}

impl HostFiles {
    /// Of that header's job and host.
    pub fn list(folder: &Path, header: &Header) -> io::Result<HostFiles> {
        let (own, mut hosts) = (Writer::of(header), BTreeSet::new());
        let mut found = HostFiles { parts: BTreeMap::new(), bytes: 0, hosts: 0 };
        for path in folder::files(folder)? {
            let Some(writer) = Writer::named(&path).filter(|writer| writer.job_tag == own.job_tag) else { continue };
            hosts.insert(writer.host_tag.clone());
            let Some(metadata) = (writer.host_tag == own.host_tag).then(|| path.metadata().ok()).flatten() else {
                continue;
            };
            found.bytes += metadata.len();
            let stored = Stored { bytes: metadata.len(), modified: metadata.modified()?, path };
            if writer.is_launcher {
                continue;
            } else if folder::has_extension(&stored.path, PART) {
                found.parts.entry(writer).or_default().segments.insert(SegmentPath::of(&stored.path).number, stored);
            } else if folder::has_extension(&stored.path, JOURNAL) {
                found.parts.entry(writer).or_default().journals.push(stored);
            }
        }
        Ok(HostFiles { hosts: hosts.len().max(1) as u64, ..found })
    }
}

impl PartFiles {
    /// The newest segment, if its process is surely gone and has not finished it. Never ask of your own part: to close the
    /// file would give up its lock.
    pub fn abandoned(&self) -> Option<&Path> {
        // A writer locks a segment before it writes to it, and lets go of the one before only then.
        let newest = &self.segments.values().rfind(|own| own.bytes > 0).filter(|_| !self.journals.is_empty())?.path;
        let is_free = File::open(newest).and_then(|file| folder::is_locked(&file)).is_ok_and(|is_locked| !is_locked);
        let next_bytes = SegmentPath::of(newest).next().path().metadata().map_or(0, |own| own.len());
        (is_free && next_bytes == 0 && newest.exists()).then_some(newest)
    }
}
