//! Appends to one part.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use gpu_prof_core::{Batch, NameId, Span};
use rustc_hash::FxHashMap;
use rustix::fs::FlockOperation;
use rustix::process::{Resource, getrlimit};

use crate::chunk::{self, kind};
use crate::{Header, Meta, columns, folder, rows};

/// Gathers chunks, and writes them with [`Self::flush`]. While its process lives, the part is locked.
pub struct PartWriter {
    path: PathBuf,
    /// Not closed on drop: the descriptor may no longer be ours, and its lock tells readers that the process lives.
    file: ManuallyDrop<File>,
    identity: (u64, u64),
    written: u64,
    pending: Vec<u8>,
}

impl PartWriter {
    /// Makes a new part in `recording`, and writes its header.
    pub fn create(recording: &Path, header: Header) -> io::Result<PartWriter> {
        let (path, file) = folder::create_part(recording, &header)?;
        lock(&file);
        let identity = identity(&file)?;
        let mut writer =
            PartWriter { path, file: ManuallyDrop::new(file), identity, written: 0, pending: chunk::file_header() };
        writer.add_meta(&[Meta::Header(header)]);
        // If this fails, the empty part stays: it tells the reader that a process went unrecorded.
        writer.flush()?;
        Ok(writer)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Names must come before whatever uses them.
    pub fn add_names(&mut self, names: NewNames) {
        for raw in names.0 {
            chunk::append(&mut self.pending, kind::NAMES, 0, Span::default(), &raw);
        }
    }

    pub fn add_events(&mut self, batch: &Batch) {
        rows::encode_batch(batch, &mut self.pending);
    }

    pub fn add_meta(&mut self, records: &[Meta]) {
        for records in records.chunks(256) {
            let json = serde_json::to_vec(records).expect("these types have no map with keys other than strings");
            chunk::append(&mut self.pending, kind::META, records.len(), Span::default(), &json);
        }
    }

    /// Tells readers that the part is finished, though its process lives on.
    pub fn close(self) {
        drop(ManuallyDrop::into_inner(self.file));
    }

    /// Removes the part of a run that never began, and the recording too if that leaves it empty.
    pub fn discard(self) {
        let _ = std::fs::remove_file(&self.path);
        self.path.parent().map(std::fs::remove_dir);
    }

    pub fn flush(&mut self) -> io::Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        // A program may close every descriptor, and ours may by now be the number of one of its own files.
        if identity(&self.file).ok() != Some(self.identity) {
            self.file = ManuallyDrop::new(OpenOptions::new().append(true).open(&self.path)?);
            lock(&self.file);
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

/// A POSIX lock, since a forked child does not inherit those. Some file systems have none, which is no reason to stop.
fn lock(file: &File) {
    let _ = rustix::fs::fcntl_lock(file, FlockOperation::NonBlockingLockExclusive);
}

/// A write past `ulimit -f` would not just fail: it would kill the program with SIGXFSZ.
pub(crate) fn within_size_limit(bytes: u64) -> io::Result<()> {
    match getrlimit(Resource::Fsize).current {
        Some(limit) if bytes > limit => Err(io::Error::from_raw_os_error(libc::EFBIG)),
        _ => Ok(()),
    }
}

/// A program that puts a counter in its names would otherwise make the table grow for ever.
const REMEMBERED_BYTES: usize = 8 << 20;
const NAMES_CHUNK_BYTES: usize = 1 << 20;

/// Gives out a part's name ids. It may forget a name and give it a second id; the reader joins them.
#[derive(Default)]
pub struct NameTable {
    ids: FxHashMap<Box<[u8]>, NameId>,
    remembered_bytes: usize,
    last_id: u32,
    new: NewNames,
}

/// The payloads of names chunks.
#[derive(Default)]
pub struct NewNames(Vec<Vec<u8>>);

impl NameTable {
    pub fn intern(&mut self, name: &[u8]) -> NameId {
        if name.is_empty() {
            return NameId::default();
        }
        if let Some(&id) = self.ids.get(name) {
            return id;
        }
        if self.remembered_bytes > REMEMBERED_BYTES {
            self.ids.clear();
            self.remembered_bytes = 0;
        }
        self.last_id += 1;
        self.remembered_bytes += name.len() + 64;
        self.ids.insert(name.into(), NameId(self.last_id));

        let mut payload = self.new.0.pop_if(|payload| payload.len() < NAMES_CHUNK_BYTES).unwrap_or_default();
        if payload.is_empty() {
            columns::put_varint(&mut payload, self.last_id.into());
        }
        columns::put_bytes(&mut payload, name);
        self.new.0.push(payload);
        NameId(self.last_id)
    }

    pub fn take_new(&mut self) -> NewNames {
        std::mem::take(&mut self.new)
    }
}
