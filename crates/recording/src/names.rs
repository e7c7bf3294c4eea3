//! The names chunks, both ways.

use gpu_prof_core::{NameId, Names, Span};
use rustc_hash::FxHashMap;

use crate::chunk::{self, kind};
use crate::columns;

/// A program that puts a counter in its names would otherwise make the table grow for ever.
const REMEMBERED_BYTES: usize = 8 << 20;
const NAMES_CHUNK_BYTES: usize = 1 << 20;

/// Gives out a part's name ids. It may forget a name and give it a second id; the reader joins them.
/// It is read for each marker, and so is kept off the lines of the cache that the program's threads write.
#[derive(Default)]
#[repr(align(128))]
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

impl NewNames {
    pub(crate) fn append_to(self, out: &mut Vec<u8>) {
        self.0.iter().for_each(|raw| chunk::append(out, kind::NAMES, 0, Span::default(), raw));
    }
}

/// Interns a chunk's names, and notes in `ids` what each id of the file has become. `None` if the chunk is damaged.
pub(crate) fn read(mut payload: &[u8], file_bytes: u64, ids: &mut Vec<NameId>, names: &mut Names) -> Option<()> {
    let first_id = columns::take_varint(&mut payload)?;
    // Ids are skipped only where a chunk was lost, and each name takes up some of the file.
    if first_id < ids.len() as u64 || first_id > file_bytes {
        return None;
    }
    ids.resize(first_id as usize, lost_name(names));
    while !payload.is_empty() {
        let name = columns::take_bytes(&mut payload).filter(|_| ids.len() as u64 <= file_bytes)?;
        ids.push(names.intern_bytes(name));
    }
    Some(())
}

pub(crate) fn lost_name(names: &mut Names) -> NameId {
    names.intern("(name lost)")
}
