//! Kernels, copies, memsets and calls.

use gpu_prof_core::{
    ApiCall, ApiLayer, CallRole, GpuWork, GraphNode, MemoryKind, NameId, ProblemKind, ProcessId, Queue, Spelling,
};
use gpu_prof_strings::text::counted;
use gpu_prof_strings::units;
use rustc_hash::FxHashMap;

use super::export::{CALLS, Export, KERNELS, thread};
use crate::cupti_rows::{self, COPY_COLUMNS, LAUNCH_COLUMNS, MEMSET_COLUMNS};
use crate::sqlite::{Row, Value};

const DRIVER_CLASS: u32 = 1;
/// A call's second row, where backtraces were taken.
const BACKTRACE_CLASS: u32 = 67;

const WORK_COLUMNS: [&str; 9] = [
    "globalPid",
    "start",
    "end",
    "correlationId",
    "graphNodeId",
    "deviceId",
    "contextId",
    "greenContextId",
    "streamId",
];

const OTHER_DETAILS: [&str; 10] = [
    "graphNodeId",
    "contextId",
    "greenContextId",
    "streamId",
    "srcKind",
    "dstKind",
    "srcDeviceId",
    "dstDeviceId",
    "value",
    crate::cupti_rows::MEMSET_COLUMNS[2],
];

/// Reads the columns that all GPU work has, and leaves `own_columns` in the row.
fn scan_work(
    export: &mut Export<'_>,
    table: &str,
    own_columns: &[&str],
    mut each: impl FnMut(&mut Export<'_>, ProcessId, (GpuWork, GraphNode), &mut Row<'_>),
) {
    let mut columns = [&WORK_COLUMNS, own_columns].concat();
    let is_detail = |column: &str| OTHER_DETAILS.contains(&column) || LAUNCH_COLUMNS.contains(&column);
    // Nearly all the time goes on fetching cells, and a column with no name is not fetched.
    columns.iter_mut().filter(|column| !export.details && is_detail(column)).for_each(|column| *column = "");
    export.database.scan_rows(table, "1", &columns, |row| {
        let [pid, start, end, correlation, node] = row.take();
        let [device, context, green_context, stream] = row.take().map(Value::number);
        let (queue, node) = (Queue { device, context, stream, green_context }, node.int().unwrap_or(0) as u64);
        let graph = (node >> 32) as u32;
        let process = export.process(pid);
        each(
            export,
            process,
            (
                GpuWork { span: start.until(end), queue, correlation: correlation.correlation(), graph },
                GraphNode::of_id(node),
            ),
            row,
        );
    });
}

pub fn kernels(export: &mut Export<'_>) {
    let mut named = FxHashMap::default();
    let columns = [&["mangledName", "demangledName", "shortName"][..], &LAUNCH_COLUMNS].concat();
    scan_work(export, KERNELS, &columns, |export, process, (work, node), row| {
        let forms = row.take();
        let name = *named.entry(forms.map(Value::int)).or_insert_with(|| kernel_name(export, forms));
        export.builder.events(process).kernels.push(cupti_rows::kernel(work, name, row.take()).as_node(node));
    });
}

/// Exports from before 2022 have no mangled name, and nsys can rename one symbol's launches in several ways.
fn kernel_name(export: &mut Export<'_>, forms: [Value<'_>; 3]) -> NameId {
    let [mangled, demangled, base] = forms.map(|form| export.name(form));
    let Some(demangled) = demangled.or(base) else { return mangled.unwrap_or_default() };
    let spelling = Spelling { demangled, base: base.unwrap_or(demangled) };
    mangled
        .into_iter()
        .chain([demangled])
        .find(|&name| export.builder.run.names.spell(name, spelling))
        .unwrap_or(demangled)
}

pub fn copies(export: &mut Export<'_>) {
    scan_work(export, "CUPTI_ACTIVITY_KIND_MEMCPY", &COPY_COLUMNS, |export, process, (work, node), row| {
        export.builder.events(process).copies.push(cupti_rows::copy(work, row.take(), memory).as_node(node));
    });
}

pub fn memsets(export: &mut Export<'_>) {
    scan_work(export, "CUPTI_ACTIVITY_KIND_MEMSET", &MEMSET_COLUMNS, |export, process, (work, node), row| {
        export.builder.events(process).memsets.push(cupti_rows::memset(work, row.take(), memory).as_node(node));
    });
}

/// nsys counts from pageable, and has "unknown" last.
fn memory(kind: Value<'_>) -> MemoryKind {
    match kind.int() {
        Some(code @ 0..7) => MemoryKind::from_code(code + 1),
        Some(_) => MemoryKind::Unknown,
        None => MemoryKind::Unrecorded,
    }
}

/// By default nsys times a graph as a whole. Its own reports then leave that time out without a word.
pub fn whole_graphs(export: &mut Export<'_>) {
    let (mut launches, mut time) = (0, 0.0);
    export.database.scan("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", ["start", "end"], |[start, end]| {
        (launches, time) = (launches + 1, time + start.until(end).duration() as f64);
    });
    if launches > 0 {
        let (launches, time) = (counted(launches, "graph launch"), units::duration(time));
        let what = format!("has {launches}, of {time} in all, without their kernels, so no report counts that time");
        export.builder.warn(ProblemKind::Import, &what, "Record with nsys's --cuda-graph-trace=node, or with gpu-prof");
    }
}

pub fn calls(export: &mut Export<'_>) {
    let (mut backtraces, stacks) = (0, super::backtraces::read(export));
    // Where a call has two rows, the one with the backtrace is the outer and comes first.
    let mut outer = FxHashMap::default();
    let columns = [
        "globalTid",
        "start",
        "end",
        "eventClass",
        "correlationId",
        "nameId",
        "returnValue",
        if stacks.is_empty() { "" } else { "callchainId" },
    ];
    export.database.scan(CALLS, columns, |[id, start, end, class, correlation, name, result, chain]| {
        let (process, name) = (export.process(id), export.name(name).unwrap_or_default());
        backtraces += u64::from(class.number() == BACKTRACE_CLASS);
        let layer = if class.number() == DRIVER_CLASS { ApiLayer::Driver } else { ApiLayer::Runtime };
        let mut stack = chain.int().and_then(|id| stacks.get(&id)).copied().unwrap_or_default();
        if class.number() == BACKTRACE_CLASS {
            outer.insert(id.int(), (correlation.correlation(), stack));
        } else if backtraces > 0 && stack == NameId::default() {
            stack = outer.get(&id.int()).filter(|own| own.0 == correlation.correlation()).map_or(stack, |own| own.1);
        }
        let call = ApiCall {
            stack,
            span: start.until(end),
            thread: thread(id),
            correlation: correlation.correlation(),
            result: result.known(),
            ..export.builder.call(name, layer)
        };
        if call.role == CallRole::Allocate && stack != NameId::default() {
            export.allocating.insert((process, call.correlation), stack);
        }
        export.builder.events(process).calls.push(call);
    });
    if backtraces > 0 {
        let calls = counted(backtraces, "call");
        let what = format!("lists {calls} again with a backtrace, and like nsys the API and launch reports count both");
        export.builder.warn(ProblemKind::Import, &what, "Record without --cudabacktrace for true counts");
    }
}
