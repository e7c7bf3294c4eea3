//! Memory over time, by the line that held it.

use gpu_prof_analysis::{Analysis, DeviceMemory, MemoryHistory, holding_lines};
use gpu_prof_core::{Frame, Run};
use serde_json::{Value, json};

use crate::budget::{first_within, shortfall};

const MOST_BYTES: usize = 2_500_000;
/// Of one device. With more lines than fit, those that hold least become one.
const MOST_CHANGES: usize = 100_000;

/// How many moments are kept of each device of a process.
pub fn moments(run: &Run) -> usize {
    (8000 / run.processes.len().max(1)).clamp(200, 2000)
}

pub fn describe(run: &Run, analysis: &Analysis<'_>) -> Value {
    let all = Vec::from_iter(analysis.memory().iter().filter(|own| own.peak() > 0));
    let devices = first_within(
        MOST_BYTES,
        all.iter().filter(|own| !own.history.snapshots.is_empty()).map(|own| of_device(run, own)),
    );
    let note = shortfall(devices.len(), all.len(), "devices")
        .map(|note| note + " They have the highest peaks. `gpu-prof stats -r allocations` has them all.");
    json!({ "devices": devices, "note": note })
}

fn of_device(run: &Run, memory: &DeviceMemory) -> Value {
    let MemoryHistory { lines, snapshots } = &memory.history;
    let (mut most, mut changes, mut before) =
        (vec![0; lines.len()], vec![Vec::new(); lines.len()], vec![0; lines.len()]);
    for (moment, snapshot) in snapshots.iter().enumerate() {
        let mut now = vec![0; lines.len()];
        snapshot.held.iter().for_each(|&(line, bytes)| now[line] = bytes);
        for line in (0..lines.len()).filter(|&line| now[line] != before[line]) {
            changes[line].extend([moment as u64, now[line]]);
            most[line] = now[line].max(most[line]);
        }
        before = now;
    }
    let frame = |line: usize| {
        let [own, via] = holding_lines(run.names.stack(lines[line]));
        Some((own?, via))
    };
    let mut named =
        Vec::from_iter((0..lines.len()).filter(|&line| most[line] > 0).filter_map(|at| Some((at, frame(at)?))));
    named.sort_by_key(|&(line, frame)| (std::cmp::Reverse(most[line]), frame));
    let mut room = 2 * MOST_CHANGES;
    let shown = Vec::from_iter(named.iter().map_while(|&(line, (Frame { file, line: number, function }, via))| {
        room = room.checked_sub(changes[line].len() + 40)?;
        let via = via.map(|own| Frame { file: own.path_in_packages().unwrap_or(own.file), ..own }.to_string());
        Some(json!({ "file": file, "line": number, "function": function, "via": via, "changes": changes[line] }))
    }));
    json!({
        "title": memory.title(run),
        "process": memory.process.0,
        "device": memory.device,
        "size": memory.size(run),
        "failure": memory.failure.map(|own| own.request.time),
        "moments": Vec::from_iter(snapshots.iter().map(|own| json!([own.time, own.in_use, own.reserved]))),
        "hasAllLines": shown.len() == named.len(),
        "lines": shown,
    })
}
