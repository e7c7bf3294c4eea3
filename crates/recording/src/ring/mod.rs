//! Keeps a recording under its size, for `--keep`.
//!
//! No process directs the others. Each host has an equal share of the size, and a process that begins a segment deletes the
//! oldest of its host until that share has room. The fractions below leave room for what all may write meanwhile.

mod files;
mod saves;

use std::io;
use std::path::{Path, PathBuf};

use files::HostFiles;
use gpu_prof_core::Keep;
pub use saves::{Cause, Save};

use crate::folder::{self, Writer};
use crate::{Header, job_size};

/// In hundredths of a host's share: all that is there when a segment begins, the segments that are being written, all saves, and
/// one save.
const KEPT: u64 = 40;
const OPEN: u64 = 3;
const SAVES: u64 = 39;
const ONE_SAVE: u64 = 13;
/// Each part counts as this much more, which bounds the number of files too.
const PART_BYTES: u64 = 1 << 14;

pub struct Ring {
    folder: PathBuf,
    header: Header,
    bytes: u64,
}

pub struct Space {
    /// For the segment that has just begun.
    pub segment_bytes: u64,
    /// Otherwise the size is too small for so many processes.
    pub is_enough: bool,
}

impl Ring {
    /// `header` is the caller's own.
    pub fn new(folder: &Path, header: &Header, keep: Keep) -> Ring {
        Ring { folder: folder.to_owned(), header: header.clone(), bytes: keep.bytes_for(job_size(&header.environment)) }
    }

    fn files(&self) -> io::Result<HostFiles> {
        HostFiles::list(&self.folder, &self.header)
    }

    fn share(&self, files: &HostFiles, hundredths: u64) -> u64 {
        self.bytes / 100 * hundredths / files.hosts
    }

    /// `own` is the caller's part.
    pub fn make_room(&self, own: &Path) -> io::Result<Space> {
        let (files, own) = (self.files()?, Writer::named(own));
        let (most, mut bytes) = (self.share(&files, KEPT), files.bytes + PART_BYTES * files.parts.len() as u64);
        let (mut closed, mut writing) = (Vec::new(), 0);
        for (writer, part) in &files.parts {
            let has_ended = Some(writer) != own.as_ref() && (part.journals.is_empty() || part.abandoned().is_some());
            writing += u64::from(!has_ended);
            // The newest may be only a name yet, and the one before it still open.
            let newest = part.segments.iter().rfind(|own| own.1.bytes > 0).map_or(0, |own| *own.0);
            let segments = part.segments.iter().filter(|own| *own.0 < newest || has_ended);
            closed.extend(segments.map(|(&number, stored)| (stored, number, (number == newest).then_some(part))));
        }
        closed.sort_by_key(|&(stored, number, _)| (stored.modified, number));
        for (stored, _, last_of) in closed {
            if bytes <= most {
                break;
            }
            for file in last_of.iter().flat_map(|part| &part.journals).chain([stored]) {
                folder::remove(std::slice::from_ref(&file.path))?;
                bytes -= file.bytes;
            }
            bytes -= last_of.map_or(0, |_| PART_BYTES);
        }
        Ok(Space { segment_bytes: self.share(&files, OPEN) / writing.max(1), is_enough: bytes <= most })
    }

    /// The newest segment of each process of this host that has died with its part unfinished. It is for a launcher.
    pub fn abandoned(&self) -> io::Result<Vec<PathBuf>> {
        Ok(self.files()?.parts.values().filter_map(|part| Some(part.abandoned()?.to_owned())).collect())
    }
}
