//! Kernels, copies, memsets and calls.

use gpu_prof_core::{ApiCall, ApiLayer, CopyKind, GpuWork, Memcpy, MemoryKind, NO_CORRELATION, Queue};
use rustc_hash::FxHashMap;

use super::profile::{Profile, measured, table};
use crate::cupti_rows::{self, COPY_COLUMNS, LAUNCH_COLUMNS, MEMSET_COLUMNS};
use crate::nvidia_formats::nvprof::cupti_call_names;
use crate::sqlite::{Row, Value};

const WORK_COLUMNS: [&str; 8] =
    ["start", "end", "correlationId", "runtimeCorrelationId", "deviceId", "contextId", "streamId", "graphId"];

pub fn read(profile: &mut Profile<'_>) {
    // A timeline has the first, and a run for metrics the second. The third are launched by other kernels.
    for kind in ["CONCURRENT_KERNEL", "KERNEL", "CDP_KERNEL"] {
        scan_work(profile, kind, &[&["name"][..], &LAUNCH_COLUMNS].concat(), |profile, work, row| {
            let [name] = row.take();
            let kernel = cupti_rows::kernel(work, profile.name(name), row.take());
            profile.builder.events(profile.process).kernels.push(kernel);
        });
    }
    for kind in ["MEMCPY", "MEMCPY2"] {
        scan_work(profile, kind, &COPY_COLUMNS, |profile, work, row| {
            profile.builder.events(profile.process).copies.push(cupti_rows::copy(work, row.take(), memory));
        });
    }
    scan_work(profile, "MEMSET", &MEMSET_COLUMNS, |profile, work, row| {
        profile.builder.events(profile.process).memsets.push(cupti_rows::memset(work, row.take(), memory));
    });
    migrations(profile);
    calls(profile, "RUNTIME", ApiLayer::Runtime);
    calls(profile, "DRIVER", ApiLayer::Driver);
}

/// Reads the columns that all GPU work has, and leaves `own_columns` in the row.
fn scan_work(
    profile: &mut Profile<'_>,
    kind: &str,
    own_columns: &[&str],
    mut each: impl FnMut(&mut Profile<'_>, GpuWork, &mut Row<'_>),
) {
    profile.database.scan_rows(&table(kind), "1", &[&WORK_COLUMNS, own_columns].concat(), |row| {
        let [start, end, by_driver, by_runtime] = row.take();
        let [device, context, stream, graph] = row.take().map(Value::number);
        let correlation = if by_runtime.number() == 0 { by_driver } else { by_runtime }.correlation();
        let queue = Queue { device, context, stream, green_context: 0 };
        each(profile, GpuWork { span: measured(start, end), queue, correlation, graph }, row);
    });
}

fn memory(kind: Value<'_>) -> MemoryKind {
    kind.int()
        .filter(|&code| code < MemoryKind::Unrecorded as i64)
        .map_or(MemoryKind::Unrecorded, MemoryKind::from_code)
}

/// The table also counts page faults, which are no GPU work.
fn migrations(profile: &mut Profile<'_>) {
    let columns = ["counterKind", "start", "end", "value", "srcId", "dstId"];
    profile.database.scan(&table("UNIFIED_MEMORY_COUNTER"), columns, |[counter, start, end, bytes, from, to]| {
        let (kind, devices) = match counter.number() {
            1 => (CopyKind::UnifiedHostToDevice, [to, to]),
            2 => (CopyKind::UnifiedDeviceToHost, [from, from]),
            8 => (CopyKind::UnifiedDeviceToDevice, [from, to]),
            _ => return,
        };
        let (devices, memory) = (devices.map(Value::number), MemoryKind::Managed);
        let queue = Queue { device: devices[0], ..Queue::default() };
        let work = GpuWork { span: measured(start, end), queue, correlation: NO_CORRELATION, graph: 0 };
        let copy = Memcpy {
            work,
            bytes: bytes.size(),
            kind,
            source: memory,
            destination: memory,
            devices,
            ..Memcpy::default()
        };
        profile.builder.events(profile.process).copies.push(copy);
    });
}

fn calls(profile: &mut Profile<'_>, kind: &str, layer: ApiLayer) {
    let mut by_id = FxHashMap::default();
    let columns = ["cbid", "start", "end", "processId", "threadId", "correlationId", "returnValue"];
    profile.database.scan(&table(kind), columns, |[id, start, end, pid, thread, correlation, result]| {
        let named = *by_id.entry(id.number()).or_insert_with_key(|&id| {
            let name = id
                .checked_sub(1)
                .and_then(|line| cupti_call_names(layer).nth(line as usize))
                .filter(|name| !name.is_empty());
            let name = profile.builder.run.names.intern(name.unwrap_or(&format!("{} call {id}", layer.label())));
            profile.builder.process(profile.process).pid = pid.number();
            profile.builder.call(name, layer)
        });
        let (span, correlation) = (measured(start, end), correlation.correlation());
        let call = ApiCall { span, thread: thread.number(), correlation, result: result.known(), ..named };
        profile.builder.events(profile.process).calls.push(call);
    });
}
