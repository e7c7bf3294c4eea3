//! The allocations and frees of `--cuda-memory-usage=true`.

use std::collections::BTreeMap;

use gpu_prof_core::{Holder, Ledger, MemoryKey, MemoryPool, Nanos, ProcessId};

use super::export::Export;

const TABLE: &str = "CUDA_GPU_MEMORY_USAGE_EVENTS";
const DEALLOCATION: u32 = 1;

/// By `ENUM_CUDA_MEM_KIND`. Static memory is a module's, and so the driver's.
fn pool_of(kind: u32) -> Option<MemoryPool> {
    match kind {
        1 => Some(MemoryPool::Pinned),
        2 | 3 => Some(MemoryPool::Device),
        4 => Some(MemoryPool::Managed),
        _ => None,
    }
}

pub fn read(export: &mut Export<'_>) {
    let columns =
        ["globalPid", "start", "deviceId", "address", "bytes", "memKind", "memoryOperationType", "correlationId"];
    let mut rows = Vec::<(ProcessId, Nanos, bool, MemoryKey, Holder, u64)>::new();
    export.database.scan(TABLE, columns, |[pid, start, device, address, bytes, kind, operation, correlation]| {
        let (span, bytes) = (start.until(start), bytes.int().and_then(|own| own.try_into().ok()));
        if let Some((pool, bytes)) = pool_of(kind.number()).zip(bytes).filter(|_| span.is_possible()) {
            let process = export.process(pid);
            let stack = export.allocating.get(&(process, correlation.correlation())).copied().unwrap_or_default();
            let device = if pool == MemoryPool::Pinned { 0 } else { device.number() };
            let key = MemoryKey::OfDriver(address.int().unwrap_or(0) as u64);
            rows.push((
                process,
                span.start,
                operation.number() == DEALLOCATION,
                key,
                Holder { device, pool, stack, ..Holder::default() },
                bytes,
            ));
        }
    });
    rows.sort_by_key(|own| own.1);
    let mut ledgers = BTreeMap::<ProcessId, Ledger>::new();
    for (process, time, is_free, key, holder, bytes) in rows {
        let ledger = ledgers.entry(process).or_default();
        if is_free {
            _ = ledger.free(time, key)
        } else {
            ledger.allocate(time, key, holder, bytes, 0)
        }
        export.builder.events(process).allocations.append(&mut ledger.events);
    }
}
