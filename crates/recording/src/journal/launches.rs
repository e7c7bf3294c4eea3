//! The launches whose work is not yet in the part, in a mapped file beside it.
//!
//! A vendor's records reach the part up to two flushes late, and a killed process takes them with it. A slot here costs
//! one store, and tells afterwards what was launched last. Correlation ids count up, so each has a slot of its own until
//! 65,536 later ones have been given out.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use gpu_prof_core::NameId;

use super::file::map_new_file;
use super::mapping::Mapping;
use crate::magic::JOURNAL as MAGIC;

const SLOTS: usize = 1 << 16;
/// The slots of the stacks follow those of the names.
const FILE_BYTES: usize = MAGIC.len() + 2 * 8 * SLOTS;

pub struct PendingLaunches {
    memory: Mapping,
    path: PathBuf,
}

impl PendingLaunches {
    /// It fails where a file cannot be mapped safely.
    pub fn beside(part: &Path) -> io::Result<PendingLaunches> {
        let path = path_beside(part);
        let memory = map_new_file(&path, FILE_BYTES)?;
        Ok(PendingLaunches { memory, path })
    }

    /// A graph has the empty name.
    #[inline]
    pub fn insert(&self, correlation: u64, name: NameId, stack: NameId) {
        if stack != NameId(0) {
            let slot = self.memory.counter(MAGIC.len() + 8 * (SLOTS + correlation as usize % SLOTS));
            slot.store(tag(correlation) << 32 | u64::from(stack.0), Relaxed);
        }
        self.slot(correlation).store(tag(correlation) << 32 | u64::from(name.0), Relaxed);
    }

    #[inline]
    pub fn remove(&self, correlation: u64) {
        let _ =
            self.slot(correlation).fetch_update(Relaxed, Relaxed, |word| (word >> 32 == tag(correlation)).then_some(0));
    }

    #[inline]
    fn slot(&self, correlation: u64) -> &AtomicU64 {
        self.memory.counter(MAGIC.len() + 8 * (correlation as usize % SLOTS))
    }

    /// Removes the file, once the part is complete.
    pub fn discard(&self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

/// What a slot's place does not tell of an id. It counts from 1, so that a slot in use is never 0.
fn tag(correlation: u64) -> u64 {
    u64::from((correlation / SLOTS as u64 + 1) as u32)
}

fn path_beside(part: &Path) -> PathBuf {
    part.with_extension(format!("launches.{}", crate::folder::JOURNAL))
}

/// What a dead process left: each correlation id, with the ids of its name and its stack.
pub(crate) fn left_beside(part: &Path) -> Vec<(u64, [NameId; 2])> {
    let mut bytes = Vec::new();
    let _ = File::open(path_beside(part)).and_then(|file| file.take(FILE_BYTES as u64).read_to_end(&mut bytes));
    let words = bytes.strip_prefix(MAGIC).unwrap_or_default().as_chunks().0;
    let word = |slot: usize| words.get(slot).copied().map_or(0, u64::from_le_bytes);
    let launch = |slot: usize| {
        let (name, stack) = (word(slot), word(SLOTS + slot));
        let stack = if stack >> 32 == name >> 32 { stack } else { 0 };
        Some(((name >> 32).checked_sub(1)? * SLOTS as u64 + slot as u64, [name, stack].map(|own| NameId(own as u32))))
    };
    (0..SLOTS).filter_map(launch).collect()
}
