//! The framing of a part: a file header, then chunks that each check themselves.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use gpu_prof_core::Span;
use gpu_prof_strings::units;
use gpu_prof_system::limits;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::OpenError;
use crate::magic::FORMAT_VERSION;

pub const FILE_HEADER_BYTES: u64 = 12;

const SYNC: &[u8; 4] = b"\xc4GPC";
const HEADER_BYTES: usize = 44;
/// What one chunk may make a reader allocate.
const MAX_RAW_BYTES: u32 = 64 << 20;
pub const MAX_ROWS: usize = 1 << 16;

/// The rest of the word is the number of a process.
const KIND_BITS: u32 = 8;

pub mod kind {
    pub const META: u32 = 1;
    pub const NAMES: u32 = 2;
    pub const DESCRIPTION: u32 = 3;
    /// The id of a kind of event is added to it.
    pub const FIRST_EVENT: u32 = 16;
}

pub fn kind_of_process(kind: u32, process: usize) -> u32 {
    kind | (process as u32) << KIND_BITS
}

/// Where chunks lie: a file, or memory.
pub trait Store: Sync {
    fn read_at(&self, into: &mut [u8], offset: u64) -> io::Result<()>;
}

impl Store for File {
    fn read_at(&self, into: &mut [u8], offset: u64) -> io::Result<()> {
        self.read_exact_at(into, offset)
    }
}

impl Store for Vec<u8> {
    fn read_at(&self, into: &mut [u8], offset: u64) -> io::Result<()> {
        self.get(offset as usize..).unwrap_or_default().read_exact(into)
    }
}

/// Its version, if the file's first bytes are sound. One of a newer version is refused.
pub fn check_file_header(file: &File, magic: &[u8; 8], path: &Path) -> Result<Option<u32>, OpenError> {
    let mut start = Vec::new();
    file.take(FILE_HEADER_BYTES).read_to_end(&mut start).map_err(OpenError::unreadable(path))?;
    match start.strip_prefix(magic).and_then(|rest| rest.first_chunk()).map(|version| u32::from_le_bytes(*version)) {
        // Versions are few, so a wild number is damage.
        Some(version @ ..256) if version > FORMAT_VERSION => Err(OpenError::TooNew { path: path.to_owned(), version }),
        version => Ok(version.filter(|version| (1..=FORMAT_VERSION).contains(version))),
    }
}

pub fn append_json(out: &mut Vec<u8>, kind: u32, records: &[impl Serialize]) {
    for records in records.chunks(256) {
        let json = serde_json::to_vec(records).expect("the keys of these types' maps are strings or numbers");
        append(out, kind, records.len(), Span::default(), &json);
    }
}

/// Appends one chunk to `out`. `span` covers its events, so that a reader can pass it by.
pub fn append(out: &mut Vec<u8>, kind: u32, rows: usize, span: Span, raw: &[u8]) {
    let stored = lz4_flex::block::compress(raw);
    let start = out.len();
    out.extend(SYNC);
    for word in [kind, rows as u32, stored.len() as u32, raw.len() as u32] {
        out.extend(word.to_le_bytes());
    }
    out.extend(span.start.to_le_bytes());
    out.extend(span.end.to_le_bytes());
    out.extend(crc32fast::hash(&stored).to_le_bytes());
    out.extend(crc32fast::hash(&out[start..]).to_le_bytes());
    out.extend(stored);
}

/// A chunk whose header is sound. Its payload is checked when it is read.
#[derive(Clone, Copy, Debug)]
pub struct StoredChunk {
    pub offset: u64,
    pub kind: u32,
    pub process: usize,
    pub rows: usize,
    pub span: Span,
    stored_bytes: u32,
    pub raw_bytes: u32,
    checksum: u32,
}

impl StoredChunk {
    fn parse(bytes: &[u8], offset: u64) -> Option<StoredChunk> {
        let bytes: &[u8; HEADER_BYTES] = bytes.first_chunk().filter(|bytes| bytes.starts_with(SYNC))?;
        let word = |at: usize| u32::from_le_bytes(std::array::from_fn(|i| bytes[at + i]));
        let time = |at: usize| i64::from_le_bytes(std::array::from_fn(|i| bytes[at + i]));
        let chunk = StoredChunk {
            offset,
            kind: word(4) & ((1 << KIND_BITS) - 1),
            process: (word(4) >> KIND_BITS) as usize,
            rows: word(8) as usize,
            stored_bytes: word(12),
            raw_bytes: word(16),
            span: Span::new(time(20), time(28)),
            checksum: word(36),
        };
        // LZ4 packs no more than 255 bytes into one.
        let in_limits = chunk.rows <= MAX_ROWS
            && chunk.raw_bytes <= MAX_RAW_BYTES.min(chunk.stored_bytes.saturating_mul(255))
            && chunk.stored_bytes <= 2 * MAX_RAW_BYTES;
        (in_limits && crc32fast::hash(&bytes[..40]) == word(40)).then_some(chunk)
    }

    fn end(&self) -> u64 {
        self.offset + HEADER_BYTES as u64 + u64::from(self.stored_bytes)
    }

    /// Those of a chunk of JSON. They are counted first, since each takes far more memory than its text.
    pub fn records<Record: DeserializeOwned>(&self, store: &dyn Store) -> Option<Vec<Record>> {
        let json = self.payload(store)?;
        serde_json::from_slice::<Vec<IgnoredAny>>(&json).ok().filter(|all| all.len() <= self.rows)?;
        serde_json::from_slice(&json).ok()
    }

    /// `None` if it is damaged, or cannot be read.
    pub fn payload(&self, store: &dyn Store) -> Option<Vec<u8>> {
        self.read_payload(store, &mut Default::default()).map(<[u8]>::to_vec)
    }

    /// The same, in buffers that only ever grow.
    pub fn read_payload<'a>(&self, store: &dyn Store, [stored, raw]: &'a mut [Vec<u8>; 2]) -> Option<&'a [u8]> {
        let [stored, raw] = [(stored, self.stored_bytes), (raw, self.raw_bytes)].map(|(buffer, bytes)| {
            buffer.resize(buffer.len().max(bytes as usize), 0);
            &mut buffer[..bytes as usize]
        });
        store.read_at(stored, self.offset + HEADER_BYTES as u64).ok()?;
        if crc32fast::hash(stored) != self.checksum {
            return None;
        }
        let length = lz4_flex::block::decompress_into(stored, raw).ok()?;
        Some(&raw[..length])
    }
}

#[derive(Debug, Default)]
pub struct Index {
    pub chunks: Vec<StoredChunk>,
    /// Where each run of bytes begins that is no chunk, though chunks follow it.
    pub gaps: Vec<u64>,
    /// Bytes after the last whole chunk.
    pub cut_bytes: u64,
}

impl Index {
    pub fn of(store: &dyn Store, length: u64) -> io::Result<Index> {
        let (mut index, mut offset) = (Index::default(), FILE_HEADER_BYTES);
        while let Some(chunk) = next_chunk(store, offset, length)?.filter(|chunk| chunk.end() <= length) {
            if chunk.offset > offset {
                index.gaps.push(offset);
            }
            offset = chunk.end();
            index.chunks.push(chunk);
        }
        index.cut_bytes = length.saturating_sub(offset);
        Ok(index)
    }

    /// Refuses a file that would fill the memory, before any of it is unpacked.
    pub fn check_limits(&self, path: &Path, file_bytes: u64) -> Result<(), OpenError> {
        let described =
            self.chunks.iter().filter(|chunk| [kind::META, kind::NAMES, kind::DESCRIPTION].contains(&chunk.kind));
        let (bytes, most) =
            (described.map(|own| u64::from(own.raw_bytes)).sum::<u64>(), limits::described_bytes(file_bytes));
        if bytes <= most {
            return Ok(());
        }
        let [bytes, most] = [bytes, most].map(|bytes| units::bytes(bytes as f64));
        let what =
            format!("its names and descriptions unpack to {bytes}, and the limit for a file of its size is {most}");
        Err(OpenError::PastLimit { path: path.to_owned(), what })
    }
}

/// That of a file's header, if it is whole.
pub fn first(store: &dyn Store, length: u64) -> Option<StoredChunk> {
    next_chunk(store, FILE_HEADER_BYTES, length).ok()?.filter(|chunk| chunk.end() <= length)
}

/// The first sound header from `offset` on. It is right there unless the part is damaged.
fn next_chunk(store: &dyn Store, mut offset: u64, length: u64) -> io::Result<Option<StoredChunk>> {
    let mut window_bytes = HEADER_BYTES as u64;
    while offset + HEADER_BYTES as u64 <= length {
        let mut window = vec![0; window_bytes.min(length - offset) as usize];
        store.read_at(&mut window, offset)?;
        let starts = window.len() - HEADER_BYTES + 1;
        if let Some(chunk) = (0..starts).find_map(|at| StoredChunk::parse(&window[at..], offset + at as u64)) {
            return Ok(Some(chunk));
        }
        offset += starts as u64;
        window_bytes = 1 << 16;
    }
    Ok(None)
}
