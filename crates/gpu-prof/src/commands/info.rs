//! `gpu-prof info`

use std::process::ExitCode;

use anyhow::Result;
use gpu_prof_analysis::concerns;
use gpu_prof_core::{
    Batch, Clock, Counts, Device, Ending, Health, NameForm, Names, Process, ProcessId, Run, SIMULATED_NOTICE,
    TraceSink, Unfinished,
};
use gpu_prof_recording::Save;
use gpu_prof_strings::text::{counted, fit, quoted};
use gpu_prof_strings::units;
use gpu_prof_terminal as terminal;
use serde_json::{Value, json};

use crate::cli::{InfoArguments, InfoFormat};
use crate::input::Input;

/// A server may name thousands of threads. JSON has them all.
const MOST_LABELS: usize = 16;
/// Of the GPU work that has no times, this many lines are shown from each end. JSON has it all.
const UNTIMED_AT_EACH_END: usize = 5;
const COMMAND_WIDTH: usize = 200;

pub fn run(arguments: &InfoArguments) -> Result<ExitCode> {
    let input = Input::whole(&arguments.input)?;
    let mut others = Others::default();
    let health = input.trace.replay(&mut others)?;
    let (run, bytes) = (input.trace.run(), input.trace.source().bytes());
    match arguments.format {
        InfoFormat::Table => {
            let saves = arguments.input.inputs.iter().flat_map(|own| Save::all_in(own));
            let saves = saves.map(|own| field("Saved", own.path.display().to_string()));
            terminal::to_stdout(&Vec::from_iter(lines(run, &health, others, bytes).into_iter().chain(saves)))?
        }
        InfoFormat::Json => {
            terminal::data_to_stdout(format!("{:#}\n", to_json(run, &health, others, bytes)).as_bytes())?
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Counts what [`Counts`] has no place for.
#[derive(Clone, Copy, Default)]
struct Others {
    operators: u64,
    collectives: u64,
}

impl TraceSink for Others {
    fn write(&mut self, _: &Run, _: ProcessId, batch: &Batch) -> std::io::Result<()> {
        self.operators += batch.operators.len() as u64;
        self.collectives += batch.collectives.len() as u64;
        Ok(())
    }
}

fn to_json(run: &Run, health: &Health, others: Others, bytes: u64) -> Value {
    let processes = run.processes.iter().zip(&health.counts).map(|(process, counts)| {
        let mut described = json!(process);
        described["counts"] = json!(counts);
        described["untimed"] =
            untimed(process, &run.names).into_iter().map(|own| untimed_json(own, &run.names)).collect();
        described
    });
    let concerns = health.concerns.iter().map(|concern| {
        let mut described = json!(concern.problem);
        described["pid"] = json!(concern.process.map(|id| run.processes[id.0].pid));
        described["count"] = json!(concern.count);
        described
    });
    json!({
        "simulated": run.is_simulated(),
        "bytes": bytes,
        "wall_origin_ns": run.wall_origin,
        "programs": run.programs,
        "processes": processes.collect::<Vec<_>>(),
        "counts": health.total(),
        "operators": others.operators,
        "collectives": others.collectives,
        "health": concerns.collect::<Vec<_>>(),
    })
}

fn lines(run: &Run, health: &Health, others: Others, bytes: u64) -> Vec<String> {
    let mut lines = Vec::from_iter(run.is_simulated().then(|| SIMULATED_NOTICE.to_owned()));
    for program in &run.programs {
        lines.push(field("Program", format!("{} {}", fit(&quoted(&program.command), COMMAND_WIDTH), program.ending)));
    }
    lines.push(field(
        "Size",
        format!("{}, of {}", units::bytes(bytes as f64), counted(run.processes.len() as u64, "process")),
    ));
    let others = [(others.operators, "operator"), (others.collectives, "collective")]
        .into_iter()
        .filter(|&(count, _)| count > 0);
    let others = String::from_iter(others.map(|(count, noun)| format!(", {}", counted(count, noun))));
    lines.push(field("Events", concerns::events(health.total()) + &others));
    for (process, &counts) in run.processes.iter().zip(&health.counts) {
        let rank = process.rank.map(|rank| format!(", rank {rank}")).unwrap_or_default();
        let host = if process.host.is_empty() { String::new() } else { format!(" on {}", process.host) };
        lines.extend([String::new(), format!("Process {}{host}{rank}", process.pid)]);
        let described = describe(process, counts).into_iter().chain(untimed_lines(process, &run.names));
        lines.extend(described.map(|line| format!("  {line}")));
    }
    lines.push(String::new());
    lines.extend(concerns::clocks(run));
    lines.extend(health.concerns.iter().map(|concern| concerns::line(run, concern)));
    lines.extend(health.concerns.is_empty().then(|| field("Health", "all in order".to_owned())));
    lines
}

fn describe(process: &Process, counts: Counts) -> Vec<String> {
    let command = (!process.command.is_empty()).then(|| fit(&quoted(&process.command), COMMAND_WIDTH));
    let mut lines = Vec::from_iter(command.map(|command| field("Command", command)));
    let time = units::duration(process.span.duration() as f64);
    lines.extend(process.imported_from.iter().map(|format| field("Source", format!("{format}, {time} long"))));
    let ending = if process.is_saved { "ran on after this save".to_owned() } else { process.ending.to_string() };
    let traced =
        if process.lacks_beginning { format!("and its last {time} are kept") } else { format!("traced for {time}") };
    lines.extend((process.ending != Ending::Unknown).then(|| field("Ending", format!("{ending}, {traced}"))));
    lines.extend(process.tracer.iter().map(|tracer| field("Tracer", tracer.to_string())));
    lines.extend(process.devices.iter().map(|device| field(&format!("Device {}", device.id), describe_device(device))));
    let windows = counted(process.windows.len() as u64, "window");
    lines.extend(process.window_rule.iter().map(|rule| field("Recorded", format!("{windows}, set to start {rule}"))));
    lines.extend(process.clock.map(|clock| field("Clock", describe_clock(clock))));
    lines.push(field("Events", concerns::events(counts)));
    lines.extend(
        process
            .labels
            .iter()
            .take(MOST_LABELS)
            .map(|label| field("Name", format!("{}: {}", label.target, fit(&label.name, 80)))),
    );
    lines.extend(
        (process.labels.len() > MOST_LABELS)
            .then(|| field("Name", format!("and {} more", process.labels.len() - MOST_LABELS))),
    );
    lines
}

/// The GPU work that has no times, each with whether a fault may lie in it.
fn untimed(process: &Process, names: &Names) -> Vec<(Unfinished, bool)> {
    let (listed, has_faulted) = (process.losses.in_flight.listed(names), process.has_faulted());
    let listed = listed.into_iter().filter(|_| process.ending != Ending::Running);
    listed.map(|(work, is_suspect)| (work, is_suspect && has_faulted)).collect()
}

fn untimed_json((work, is_suspect): (Unfinished, bool), names: &Names) -> Value {
    let frame = names.stack(work.stack).user_frame();
    json!({
        "kind": work.kind,
        "name": names.kernel(work.name, NameForm::Demangled),
        "correlation": work.correlation,
        "device": work.queue.map(|queue| queue.device),
        "stream": work.queue.map(|queue| queue.stream),
        "may_have_faulted": is_suspect,
        "file": frame.map(|own| own.file),
        "line": frame.map(|own| own.line),
    })
}

fn untimed_lines(process: &Process, names: &Names) -> Vec<String> {
    let (untimed, in_flight) = (untimed(process, names), &process.losses.in_flight);
    if untimed.is_empty() {
        return Vec::new();
    }
    // Where all of it may have faulted, a mark on each line would say nothing.
    let marks = in_flight.unnamed() == 0 && untimed.iter().any(|own| !own.1);
    let alike = |&(work, is_suspect): &(Unfinished, bool)| (work.kind, work.name, work.queue, work.stack, is_suspect);
    let runs = Vec::from_iter(untimed.chunk_by(|a, b| alike(a) == alike(b)));
    let line = |run: &&[(Unfinished, bool)]| {
        let (work, is_suspect) = run[0];
        let times = if run.len() > 1 { format!(", {} times", run.len()) } else { String::new() };
        let mark = if is_suspect && marks { ", may have faulted" } else { "" };
        format!("{}{}{}{times}{mark}", work.title(names), work.line(names), work.place())
    };
    let is_at_an_end = |at: usize| at.min(runs.len() - 1 - at) < UNTIMED_AT_EACH_END;
    let marked = Vec::from_iter((0..runs.len()).filter(|&at| marks && runs[at][0].1).take(UNTIMED_AT_EACH_END));
    let shown =
        Vec::from_iter(runs.iter().enumerate().map(|(at, run)| (is_at_an_end(at) || marked.contains(&at), run)));
    let mut listed = Vec::new();
    for group in shown.chunk_by(|a, b| a.0 == b.0) {
        if group[0].0 {
            listed.extend(group.iter().map(|own| line(own.1)));
        } else {
            listed.push(format!(
                "{} more, which --format json lists",
                group.iter().map(|own| own.1.len()).sum::<usize>()
            ));
        }
    }
    let unnamed = in_flight.unnamed();
    listed.extend((unnamed > 0).then(|| format!("and {unnamed} that the recording does not name")));
    let heading = format!("{}, in the order of their launch:", counted(in_flight.count(), "GPU operation"));
    [field("No times", heading)].into_iter().chain(listed.into_iter().map(|line| field("", line))).collect()
}

fn describe_clock(Clock { shift_ns, uncertainty_ns, collectives, drift_ns }: Clock) -> String {
    let [shift, uncertainty] = [shift_ns, uncertainty_ns.unwrap_or(0)].map(|time| units::duration((time as f64).abs()));
    let moved = match shift_ns {
        0 => "not moved".to_owned(),
        ..0 => format!("moved back by {shift}"),
        _ => format!("moved on by {shift}"),
    };
    let drift =
        (drift_ns != 0).then(|| format!(", with a drift of {} corrected", units::duration((drift_ns as f64).abs())));
    let moved = moved + drift.as_deref().unwrap_or_default();
    match uncertainty_ns {
        None => "placed by its wall clock alone".to_owned(),
        Some(_) if collectives == 0 => "that of the first rank".to_owned(),
        Some(_) => format!("{moved}, and right to within {uncertainty}, by {}", counted(collectives, "collective")),
    }
}

fn describe_device(device: &Device) -> String {
    if device.multiprocessors == 0 {
        return device.name.clone();
    }
    let memory = units::bytes(device.memory_bytes as f64);
    let architecture =
        if device.architecture.is_empty() { String::new() } else { format!("{}, ", device.architecture) };
    format!("{} ({architecture}{} multiprocessors, {memory})", device.name, device.multiprocessors)
}

fn field(name: &str, value: String) -> String {
    format!("{name:<9} {value}")
}
