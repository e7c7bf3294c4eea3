//! The SQLite export of Nsight Systems. Its tables exist only when they have rows, and its columns vary by release.

mod activity;
mod backtraces;
mod description;
mod devices;
mod export;
mod markers;
mod memory;
mod report;

use export::{CALLS, Export, KERNELS, MARKERS};
use gpu_prof_core::Kinds;
pub use report::export;
use rustc_hash::FxHashMap;

use crate::Reading;
use crate::builder::Builder;
use crate::sqlite::Database;
use crate::strings::Strings;

pub fn recognises(database: &Database<'_>) -> bool {
    let signs = [("StringIds", "value"), (KERNELS, "demangledName"), (CALLS, "globalTid"), (MARKERS, "globalTid")];
    signs.into_iter().any(|(table, column)| database.has(table, column))
}

/// Times stay as they are, from the start of nsys's session.
pub fn read(database: &Database<'_>, builder: &mut Builder, Reading { kinds, details, .. }: Reading<'_>) {
    let from_nvtx = Kinds::MARKERS.and(Kinds::OPERATORS);
    let has_names = kinds.includes_any(Kinds::KERNELS.and(Kinds::CALLS).and(from_nvtx));
    let strings = if has_names { Strings::read(database, "StringIds", "id") } else { Strings::default() };
    let mut export = Export {
        database,
        builder,
        details,
        strings,
        processes: FxHashMap::default(),
        allocating: FxHashMap::default(),
    };
    let tables = [
        (Kinds::KERNELS, activity::kernels as fn(&mut Export<'_>)),
        (Kinds::KERNELS, activity::whole_graphs),
        (Kinds::COPIES, activity::copies),
        (Kinds::MEMSETS, activity::memsets),
        (Kinds::CALLS, activity::calls),
        (Kinds::ALLOCATIONS, memory::read),
        (from_nvtx, markers::read),
    ];
    tables.into_iter().filter(|&(kind, _)| kinds.includes_any(kind)).for_each(|(_, read)| read(&mut export));
    description::read(&mut export);
    if ["GPU_PROF_MEASUREMENTS", "GPU_METRICS"].iter().any(|table| database.has_rows(table)) {
        let remedy = "Any SQLite client reads them, and the reports on counters need a recording";
        builder.warn(gpu_prof_core::ProblemKind::Import, "holds hardware counters, and those are left out", remedy);
    }
}
