//! Opens the files of a part, which its writer may be adding to and deleting meanwhile.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::segment::SegmentPath;
use crate::{Meta, chunk, folder};

pub(super) struct OpenSegment {
    pub path: PathBuf,
    pub file: File,
    pub is_live: bool,
    pub bytes: u64,
}

impl OpenSegment {
    pub fn of(path: &Path) -> io::Result<OpenSegment> {
        let file = File::open(path)?;
        // In this order, a part that is found dead has reached its full length.
        let is_live = folder::is_being_written(&file);
        Ok(OpenSegment { path: path.to_owned(), is_live, bytes: file.metadata()?.len(), file })
    }

    fn if_there(segment: &SegmentPath) -> io::Result<Option<OpenSegment>> {
        match OpenSegment::of(&segment.path()) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            opened => opened.map(Some),
        }
    }

    /// `None` if it has no header, or none yet.
    fn is_of_a_ring(&self) -> Option<bool> {
        match chunk::first(&self.file, self.bytes)?.records(&self.file)?.first()? {
            Meta::Header(header) => Some(header.is_ring),
            _ => None,
        }
    }
}

/// All that a part has of one moment, the oldest first, or `None` if it is not written under `--keep`. `listed` are its segments
/// in a listing of the folder, which may have missed some and is out of date.
pub(super) fn ring(listed: &[SegmentPath]) -> io::Result<Option<Vec<OpenSegment>>> {
    let (mut is_ring, mut is_gone) = (None, true);
    for segment in listed.iter().rev() {
        let opened = OpenSegment::if_there(segment)?;
        is_gone &= opened.is_none();
        is_ring = opened.and_then(|own| own.is_of_a_ring());
        if is_ring.is_some() {
            break;
        }
    }
    let Some(mut newest) = listed.last().filter(|_| is_gone || is_ring == Some(true)).cloned() else { return Ok(None) };
    // A job of many ranks has more segments than the usual soft limit allows.
    let most = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });

    // A writer locks a segment before it writes to it, and lets go of the one before only then.
    let has_begun = |segment: &SegmentPath| segment.path().metadata().is_ok_and(|own| own.len() > 0);
    let mut all = Vec::new();
    loop {
        if !has_begun(&newest) {
            let folder = newest.first.parent().unwrap_or(Path::new("."));
            let own = folder::parts(folder)?.into_iter().map(|path| SegmentPath::of(&path));
            let own = own.filter(|own| own.first == newest.first && has_begun(own));
            let Some(found) = own.max_by_key(|own| own.number) else { return Ok(Some(all)) };
            newest = found;
        }
        match OpenSegment::if_there(&newest)? {
            Some(own) if own.is_live || !has_begun(&newest.next()) && has_begun(&newest) => break all.push(own),
            _ => newest = newest.next(),
        }
    }
    // They are deleted from the oldest on, so in this order none is missed in between.
    while let Some(previous) = newest.previous() {
        let opened = OpenSegment::if_there(&previous)?;
        let before_gap = || listed.iter().rfind(|own| own.number < previous.number).cloned();
        let Some(next) = (if opened.is_some() { Some(previous.clone()) } else { before_gap().map(|own| own.next()) })
        else {
            break;
        };
        all.extend(opened);
        newest = next;
    }
    all.reverse();
    Ok(Some(all))
}
