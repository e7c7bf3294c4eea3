//! Appends to one part.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use gpu_prof_core::{Batch, Nanos};
use gpu_prof_system::guest::within_size_limit;

use crate::chunk::{self, kind};
use crate::names::NewNames;
use crate::rows::{Axis, Encoder};
use crate::segment::SegmentPath;
use crate::{Header, Meta, folder, magic};

/// Gathers chunks, and writes them with [`Self::flush`]. While its process lives, the part is locked.
pub struct PartWriter {
    segment: SegmentPath,
    header: Header,
    /// Not closed on drop: the descriptor may no longer be ours, and its lock tells readers that the process lives.
    file: ManuallyDrop<File>,
    identity: (u64, u64),
    written: u64,
    pending: Vec<u8>,
    encoder: Encoder,
}

impl PartWriter {
    /// Makes a new part in `recording`, and writes its header.
    pub fn create(recording: &Path, header: Header) -> io::Result<PartWriter> {
        let (path, file) = folder::create(recording, &header, folder::PART)?;
        let mut writer = PartWriter::begin(SegmentPath::of(&path), file, header)?;
        // If this fails, the empty part stays: it tells the reader that a process went unrecorded.
        writer.flush()?;
        Ok(writer)
    }

    fn begin(segment: SegmentPath, file: File, header: Header) -> io::Result<PartWriter> {
        folder::lock(&file);
        let mut writer = PartWriter {
            segment,
            header: header.clone(),
            identity: identity(&file)?,
            file: ManuallyDrop::new(file),
            written: 0,
            pending: magic::file_header(magic::PART),
            encoder: Encoder::new(Axis::Boot),
        };
        writer.add_meta(&[Meta::Header(header)]);
        Ok(writer)
    }

    /// A writer for the next segment, which has no names yet. `facts` are those that still hold. Once it has been given
    /// all open state and flushed, this one is to be closed with [`Self::close_continued`].
    pub fn next_segment(&self, facts: Vec<Meta>, time: Nanos, last_correlation: Option<u64>) -> io::Result<PartWriter> {
        let segment = self.segment.next();
        let (file, number) = (folder::create_new(&segment.path())?, segment.number);
        let mut next = PartWriter::begin(segment, file, self.header.clone())?;
        next.add_meta(&[Meta::Resumed { segment: number, facts, time: Some(time), last_correlation }]);
        Ok(next)
    }

    pub fn close_continued(mut self) -> io::Result<()> {
        self.add_meta(&[Meta::Continued]);
        self.flush().map(|()| self.close())
    }

    /// So that a benchmark can give the same events to a release that reads only version 1.
    pub fn keep_to_first_encodings(&mut self) {
        self.encoder.codes_times = false;
    }

    /// That of the first segment.
    pub fn path(&self) -> &Path {
        &self.segment.first
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// That of this segment.
    pub fn segment_path(&self) -> PathBuf {
        self.segment.path()
    }

    /// Of this segment.
    pub fn written_bytes(&self) -> u64 {
        self.written
    }

    /// Names must come before whatever uses them.
    pub fn add_names(&mut self, names: NewNames) {
        names.append_to(&mut self.pending);
    }

    pub fn add_events(&mut self, batch: &Batch) {
        self.encoder.append(batch, 0, &mut self.pending);
    }

    pub fn add_meta(&mut self, records: &[Meta]) {
        chunk::append_json(&mut self.pending, kind::META, records);
    }

    /// Tells readers that the part is finished, though its process lives on.
    pub fn close(self) {
        drop(ManuallyDrop::into_inner(self.file));
    }

    /// Removes the part of a run that never began.
    pub fn discard(self) {
        let _ = std::fs::remove_file(self.segment.path());
    }

    pub fn flush(&mut self) -> io::Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        // A program may close every descriptor, and ours may by now be the number of one of its own files.
        if identity(&self.file).ok() != Some(self.identity) {
            self.file = ManuallyDrop::new(OpenOptions::new().append(true).open(self.segment.path())?);
            folder::lock(&self.file);
            self.identity = identity(&self.file)?;
        }
        self.written += self.pending.len() as u64;
        let result = within_size_limit(self.written).and_then(|()| self.file.write_all(&self.pending));
        self.pending.clear();
        result
    }
}

fn identity(file: &File) -> io::Result<(u64, u64)> {
    file.metadata().map(|metadata| (metadata.dev(), metadata.ino()))
}
