//! An export that is being read, and nsys's ids.

use gpu_prof_core::{NameId, ProcessId};
use rustc_hash::FxHashMap;

use crate::builder::Builder;
use crate::nvidia_formats::nsys::ID_BITS;
use crate::sqlite::{Database, Value};
use crate::strings::Strings;

pub const FORMAT: &str = "an nsys export";

pub const KERNELS: &str = "CUPTI_ACTIVITY_KIND_KERNEL";

pub const CALLS: &str = "CUPTI_ACTIVITY_KIND_RUNTIME";

pub const MARKERS: &str = "NVTX_EVENTS";

pub struct Export<'a> {
    pub(crate) database: &'a Database<'a>,
    pub(crate) builder: &'a mut Builder,
    pub(crate) details: bool,
    pub(crate) strings: Strings,
    /// Those with events, by machine and pid. The export also lists every other process of the machine.
    pub(crate) processes: FxHashMap<i64, ProcessId>,
    /// By their correlation, the stacks of the calls that allocate.
    pub(crate) allocating: FxHashMap<(ProcessId, u64), NameId>,
}

impl Export<'_> {
    #[inline]
    pub(crate) fn process(&mut self, global_id: Value<'_>) -> ProcessId {
        let key = global_id.int().unwrap_or(0) >> ID_BITS;
        *self.processes.entry(key).or_insert_with(|| self.builder.add_process(low_id(key), FORMAT))
    }

    pub(crate) fn known_process(&self, global_id: Value<'_>) -> Option<ProcessId> {
        self.processes.get(&(global_id.int()? >> ID_BITS)).copied()
    }

    #[inline]
    pub(crate) fn name(&mut self, id: Value<'_>) -> Option<NameId> {
        self.strings.name(id, &mut self.builder.run.names)
    }
}

fn low_id(id: i64) -> u32 {
    (id & ((1 << ID_BITS) - 1)) as u32
}

pub fn thread(global_id: Value<'_>) -> u32 {
    low_id(global_id.int().unwrap_or(0))
}
