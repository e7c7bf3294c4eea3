//! The rows that are about the run.

use std::collections::BTreeMap;
use std::io;

use gpu_prof_core::{Health, LabelTarget, Process, ProcessId, Run, SIMULATED_NOTICE};

use crate::Table;
use crate::events::when;
use crate::value::{Rows, Value, unless_default};

pub fn add_run(run: &Run, rows: &mut impl Rows) -> io::Result<()> {
    let origin = if run.wall_origin == 0 { Value::Missing } else { Value::Integer(run.wall_origin) };
    for (index, process) in run.processes.iter().enumerate() {
        let (when, ending) = (when(ProcessId(index), process, process.span), process.ending.to_string());
        let [host, program, ending] = [&process.host, process.program_name(), &ending].map(unless_default);
        let own = [process.rank.into(), host, program, ending, Value::Flag(process.simulated), origin];
        let clock = [
            process.clock.map(|own| own.shift_ns),
            process.clock.and_then(|own| own.uncertainty_ns),
            process.clock.map(|own| own.drift_ns),
        ];
        let clock = clock.map(|time| time.map_or(Value::Missing, Value::Integer));
        rows.add(Table::PROCESSES, &[&when[..], &own, &clock].concat())?;
        for device in &process.devices {
            let [name, architecture] = [&*device.name, &device.architecture].map(unless_default);
            let sizes = [unless_default(device.multiprocessors), unless_default(device.memory_bytes)];
            rows.add(Table::DEVICES, &[when[0], device.id.into(), name, architecture, sizes[0], sizes[1]])?;
        }
        for ((target, id), name) in labels(process) {
            rows.add(Table::LABELS, &[when[0], target.into(), id.into(), name.into()])?;
        }
    }
    Ok(())
}

/// The last name of each thing. The program's own replaces the operating system's.
fn labels(process: &Process) -> BTreeMap<(&str, u32), &str> {
    let threads = process.threads.iter().map(|(&id, thread)| (LabelTarget::Thread(id), &thread.name));
    let all = threads.chain(process.labels.iter().map(|label| (label.target, &label.name)));
    all.map(|(target, name)| (target.parts(), name.as_str())).collect()
}

pub fn add_warnings(run: &Run, health: &Health, rows: &mut impl Rows) -> io::Result<()> {
    if run.is_simulated() {
        rows.add(Table::WARNINGS, &[Value::Missing, Value::Missing, SIMULATED_NOTICE.into()])?;
    }
    health.concerns.iter().try_for_each(|concern| {
        let (process, text) = (concern.process.map(|id| id.0 as u64), concern.problem.to_string());
        rows.add(Table::WARNINGS, &[process.into(), concern.count.into(), Value::Text(&text)])
    })
}
