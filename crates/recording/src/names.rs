//! The names chunks, both ways.

use std::sync::Arc;

use gpu_prof_core::{NameId, Names, Span};
use rustc_hash::FxHashMap;

use crate::chunk::{self, kind};
use crate::varint;

const NAMES_CHUNK_BYTES: usize = 1 << 20;

/// Gives out the name ids of one file.
#[derive(Default)]
pub struct NameTable {
    ids: FxHashMap<Arc<[u8]>, NameId>,
    texts: Vec<Arc<[u8]>>,
    /// Given out by earlier tables of the same file.
    earlier_ids: u32,
    memory_bytes: usize,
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
        let text = Arc::<[u8]>::from(name);
        self.texts.push(text.clone());
        let id = NameId(self.earlier_ids + self.texts.len() as u32);
        self.ids.insert(text, id);
        self.memory_bytes += name.len() + 96;

        let mut payload = self.new.0.pop_if(|payload| payload.len() < NAMES_CHUNK_BYTES).unwrap_or_default();
        if payload.is_empty() {
            varint::put_varint(&mut payload, id.0.into());
        }
        varint::put_bytes(&mut payload, name);
        self.new.0.push(payload);
        id
    }

    /// Empty for an id that it did not give out.
    pub fn text(&self, id: NameId) -> &[u8] {
        id.0.checked_sub(self.earlier_ids + 1).and_then(|at| self.texts.get(at as usize)).map_or(&[], |text| text)
    }

    pub fn memory_bytes(&self) -> usize {
        self.memory_bytes
    }

    /// An empty table for the same file. A name may then get a second id, which the reader joins to the first.
    pub fn successor(&self) -> NameTable {
        NameTable { earlier_ids: self.earlier_ids + self.texts.len() as u32, ..NameTable::default() }
    }

    pub fn take_new(&mut self) -> NewNames {
        std::mem::take(&mut self.new)
    }
}

impl NewNames {
    pub(crate) fn append_to(self, out: &mut Vec<u8>) {
        self.0.iter().for_each(|raw| chunk::append(out, kind::NAMES, 0, Span::default(), raw));
    }
}

/// Interns a chunk's names, and notes in `ids` what each id of the file has become. `None` if the chunk is damaged.
pub(crate) fn read(mut payload: &[u8], file_bytes: u64, ids: &mut Vec<NameId>, names: &mut Names) -> Option<()> {
    let first_id = varint::take_varint(&mut payload)?;
    // Ids are skipped only where a chunk was lost, and each name takes up some of the file.
    if first_id < ids.len() as u64 || first_id > file_bytes {
        return None;
    }
    ids.resize(first_id as usize, lost_name(names));
    while !payload.is_empty() {
        let name = varint::take_bytes(&mut payload).filter(|_| ids.len() as u64 <= file_bytes)?;
        ids.push(names.intern_bytes(name));
    }
    Some(())
}

pub(crate) fn lost_name(names: &mut Names) -> NameId {
    names.intern("(name lost)")
}
