//! The names of one segment. It is given those that it uses and no others, so that it can be read alone.

use std::sync::Mutex;

use gpu_prof_core::{NameId, Names};
use gpu_prof_recording::NameTable;
use gpu_prof_system::guest::lock;

/// A program that puts a counter in its ranges' names would otherwise make the table grow for ever.
const MOST_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct SegmentNames {
    pub table: NameTable,
    /// For each id of the process's table, its id here, or 0 until it has one.
    ids: Vec<NameId>,
    /// What the table took when it held only the names of open ranges.
    pub kept_bytes: usize,
}

impl SegmentNames {
    /// For the same segment. The process's names keep their ids, or a model's stacks would be written again and again.
    pub fn successor(&mut self) -> SegmentNames {
        SegmentNames { table: self.table.successor(), ids: std::mem::take(&mut self.ids), kept_bytes: 0 }
    }

    /// From an id of `process`.
    #[inline]
    pub fn translate(&mut self, id: NameId, process: &Mutex<Names>) -> NameId {
        match self.ids.get(id.0 as usize) {
            Some(&own) if own != NameId(0) || id == own => own,
            _ => self.add(id, process),
        }
    }

    #[cold]
    fn add(&mut self, id: NameId, process: &Mutex<Names>) -> NameId {
        self.ids.resize(self.ids.len().max(id.0 as usize + 1), NameId(0));
        self.ids[id.0 as usize] = self.table.intern(lock(process).get(id).as_bytes());
        self.ids[id.0 as usize]
    }

    pub fn is_full(&self) -> bool {
        self.table.memory_bytes() > MOST_BYTES + 2 * self.kept_bytes
    }
}
