//! The tables that give meaning to the numbers in the events.

use std::collections::BTreeMap;

use gpu_prof_core::{CopyKind, Health, LabelTarget, MemoryKind, Process, ProcessId, Run, Span};
use gpu_prof_import::nvidia_formats::nsys::{DOMAIN_NAME, THREAD_NAME};
use rusqlite::{Connection, Result};

use crate::events::{MARKERS, memory};
use crate::ids::Ids;
use crate::insert::{Insert, known, unless_zero};

pub fn add(database: &Connection, ids: &mut Ids, run: &Run, health: &Health) -> Result<()> {
    add_session(database, run, health)?;
    add_enumerations(database)?;
    crate::devices::add(database, ids, run)?;
    for (index, process) in run.processes.iter().enumerate() {
        add_process(database, ids, ProcessId(index), process)?;
    }
    add_streams(database, ids, run)?;
    add_stacks(database, ids, run)?;
    let mut markers = Insert::new(database, "NVTX_EVENTS", &[MARKERS])?;
    for (&(process, name), &(domain, thread)) in &ids.domains {
        let time = Some(run.processes[process.0].span.start);
        markers.mixed(
            &[time, None, known(DOMAIN_NAME), None, Some(thread), None, Some(domain)],
            &[&run.names.get(name)],
        )?;
    }
    let mut metrics =
        Insert::new(database, "TARGET_INFO_GPU_METRICS", &["typeId,sourceId,metricId,typeName,metricName"])?;
    let mut samplers = ids.metrics.keys().map(|&(process, ..)| process);
    let is_alone = samplers.next() == samplers.next_back() || ids.metrics.len() == 1;
    for (&(process, device, counter), &id) in &ids.metrics {
        let (name, process) = (run.names.get(counter), &run.processes[process.0]);
        let whose = if is_alone { String::new() } else { format!(" of {}", process.title()) };
        let labelled = format!("{name}{whose} [{}]", process.unit_of(name));
        metrics.mixed(&[known(device), known(device), Some(id)], &[&format!("GPU {device}"), &labelled])?;
    }
    let mut strings = Insert::new(database, "StringIds", &["id,value"])?;
    ids.strings.iter().try_for_each(|(id, text)| strings.mixed(&[known(id.0)], &[&text]))
}

/// As in nsys's files, the table is there only if it has rows. nsys has no lines, so that column is ours.
fn add_stacks(database: &Connection, ids: &mut Ids, run: &Run) -> Result<()> {
    let mut stacks = Vec::from_iter(std::mem::take(&mut ids.stacks));
    stacks.sort_unstable();
    if stacks.is_empty() {
        return Ok(());
    }
    database.execute_batch(
        "CREATE TABLE CUDA_CALLCHAINS (id INTEGER, symbol INTEGER, module INTEGER, unresolved INTEGER, originalIP INTEGER, \
         stackDepth INTEGER, line INTEGER, PRIMARY KEY (id, stackDepth))",
    )?;
    let mut frames = Insert::new(database, "CUDA_CALLCHAINS", &["id,symbol,module,stackDepth,line"])?;
    for stack in stacks {
        for (frame, depth) in run.names.stack(stack).frames().zip(0..) {
            let [function, file] = [frame.function, frame.file].map(|text| ids.string(text));
            frames.numbers(&[&[known(stack.0), function, file, Some(depth), unless_zero(frame.line)]])?;
        }
    }
    Ok(())
}

fn add_session(database: &Connection, run: &Run, health: &Health) -> Result<()> {
    let date = "strftime('%Y-%m-%dT%H:%M:%S', ?1 / 1000000000, 'unixepoch')";
    let start = format!("INSERT INTO TARGET_INFO_SESSION_START_TIME SELECT ?1, {date}, {date} WHERE ?1 != 0");
    database.execute(&start, [run.wall_origin])?;
    let end = run.processes.iter().map(|process| process.span).fold(Span::default(), Span::union).end;
    Insert::new(database, "ANALYSIS_DETAILS", &["duration,startTime,stopTime"])?
        .numbers(&[&[end, 0, end].map(Some)])?;
    let version = ["EXPORT_PRODUCT_VERSION", env!("CARGO_PKG_VERSION")];
    database.execute("INSERT INTO META_DATA_EXPORT VALUES (?, ?)", version)?;

    // Each is on the host's clock, from the analysis, and a warning.
    let mut notes = Insert::new(database, "DIAGNOSTIC_EVENT", &["timestamp,timestampType,source,severity,text"])?;
    health.notes(run).iter().try_for_each(|note| notes.mixed(&[0, 2, 3, 2].map(Some), &[note]))
}

fn add_enumerations(database: &Connection) -> Result<()> {
    let mut copies = Insert::new(database, "ENUM_CUDA_MEMCPY_OPER", &["id,name,label"])?;
    let unified = [(11, "UVM_HTOD"), (12, "UVM_DTOH"), (13, "UVM_DTOD")];
    for kind in (0..=CopyKind::UnifiedDeviceToDevice as i64).map(CopyKind::from_code) {
        let unified = unified.iter().find(|(code, _)| *code == kind as i64).map(|(_, name)| *name);
        let name = format!("CUDA_MEMCPY_KIND_{}", kind.abbreviation().or(unified).unwrap_or("unknown").to_uppercase());
        copies.mixed(&[Some(kind as i64)], &[&name, &kind.label()])?;
    }
    let mut memories = Insert::new(database, "ENUM_CUDA_MEM_KIND", &["id,name,label"])?;
    (0..MemoryKind::Unrecorded as i64).map(MemoryKind::from_code).try_for_each(|kind| {
        let name = format!("CUDA_MEMOPR_MEMORY_KIND_{}", kind.label().to_uppercase().replace(' ', "_"));
        memories.mixed(&[memory(kind)], &[&name, &kind.label()])
    })
}

fn add_process(database: &Connection, ids: &mut Ids, id: ProcessId, process: &Process) -> Result<()> {
    Insert::new(database, "PROCESSES", &["globalPid,pid,name"])?
        .mixed(&[ids.process(id), known(process.pid)], &[&process.program_name()])?;
    if let Some(rank) = process.rank {
        let main_thread = ids.thread(id, process.pid);
        Insert::new(database, "MPI_RANKS", &["globalTid,rank"])?.numbers(&[&[Some(main_thread), known(rank)]])?;
    }

    // nsys's reports take a thread's name from this table, so it has the program's own.
    let mut threads = Insert::new(database, "ThreadNames", &["nameId,priority,globalTid"])?;
    let mut markers = Insert::new(database, "NVTX_EVENTS", &[MARKERS])?;
    let labelled = |target| if let LabelTarget::Thread(thread) = target { Some(thread) } else { None };
    let labels: BTreeMap<_, _> =
        process.labels.iter().filter_map(|label| Some((labelled(label.target)?, &label.name))).collect();
    let names = process.threads.iter().map(|(&thread, described)| (thread, &described.name)).chain(labels.clone());
    for (thread, name) in names.collect::<BTreeMap<_, _>>() {
        let (global, priority) =
            (Some(ids.thread(id, thread)), process.threads.get(&thread).and_then(|own| own.priority));
        threads.numbers(&[&[ids.string(name), priority.and_then(known), global]])?;
        if labels.contains_key(&thread) {
            markers
                .mixed(&[Some(process.span.start), None, known(THREAD_NAME), None, global, None, Some(0)], &[name])?;
        }
    }
    Ok(())
}

fn add_streams(database: &Connection, ids: &Ids, run: &Run) -> Result<()> {
    let place = "hwId,vmId,processId,contextId,streamId";
    let mut streams = Insert::new(database, "TARGET_INFO_CUDA_STREAM", &[place])?;
    let mut named = Insert::new(database, "TARGET_INFO_NVTX_CUDA_STREAM", &[place, "deviceId,name"])?;
    for &(process, device, context, stream) in &ids.streams {
        let [machine, pid] = ids.machine_and_pid(process);
        let place = [Some(0), machine, pid, known(context), known(stream)];
        streams.numbers(&[&place])?;
        if let Some(name) = run.processes[process.0].label(LabelTarget::Stream(stream)) {
            named.mixed(&place, &[&device, &name])?;
        }
    }
    Ok(())
}
