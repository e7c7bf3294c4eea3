//! Snapshots in Prometheus's text format. `docs/flight-recorder.md` has a table of the metrics.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use gpu_prof_core::{Ending, GpuMetric, Nanos, SIMULATED_NOTICE};
use gpu_prof_strings::{secrets, symbol, text};

use crate::snapshot::{JobState, Rank, Snapshot};
use crate::status::State;
use crate::traced::Traced;

/// By this a file is known to be ours.
pub const FIRST_LINE: &str = "# Written by gpu-prof.\n";

const MOST_PROCESSES: usize = 256;
/// Of each process.
const MOST_DEVICES: usize = 16;
/// Of the lines of each process, and of its kernels.
const MOST_ROWS: usize = 5;
/// In characters.
const LONGEST_LABEL: usize = 120;

/// A name after `gpu_prof_`, and its help. One that ends in `_total` is a counter, and the rest are gauges.
type Metric = (&'static str, &'static str);

/// Each with the factor that gives its base unit.
const SENSORS: [(GpuMetric, f64, Metric); 6] = [
    (
        GpuMetric::Utilization,
        0.01,
        ("gpu_utilization_ratio", "The utilization that the GPU reports, for all processes."),
    ),
    (GpuMetric::MemoryUsed, 1.0, ("gpu_memory_used_bytes", "The memory that all processes use of the GPU.")),
    (GpuMetric::Power, 1.0, ("gpu_power_watts", "The power that the GPU draws.")),
    (GpuMetric::Temperature, 1.0, ("gpu_temperature_celsius", "The temperature of the GPU.")),
    (GpuMetric::SmClock, 1e6, ("gpu_sm_clock_hertz", "The clock of the GPU's multiprocessors.")),
    (GpuMetric::MemoryClock, 1e6, ("gpu_memory_clock_hertz", "The clock of the GPU's memory.")),
];

/// Each metric's values, by their labels.
#[derive(Default)]
struct Series(BTreeMap<Metric, BTreeMap<String, f64>>);

impl Series {
    /// Names that read the same once they are cut are one series.
    fn add(&mut self, metric: Metric, labels: &str, value: impl Into<Option<f64>>) {
        if let Some(value) = value.into() {
            *self.0.entry(metric).or_default().entry(labels.to_owned()).or_default() += value;
        }
    }

    fn add_job(&mut self, snapshot: &Snapshot) {
        let labels = with("", "recording", &end_of(&snapshot.folder.to_string_lossy()));
        let labels = if snapshot.is_simulated() { with(&labels, "simulated", "true") } else { labels };
        let is_running = f64::from(snapshot.job == JobState::Running);
        self.add(("job_running", "1 while the job runs, and 0 once it has ended."), &labels, is_running);
        self.add(("snapshot_timestamp_seconds", "When these figures were read."), &labels, seconds(snapshot.taken));
        let ranks = |has_ended| snapshot.ranks.iter().filter(move |own| own.has_ended() == has_ended);
        let mut seen = BTreeSet::new();
        for rank in ranks(false).chain(ranks(true)).take(MOST_PROCESSES) {
            let labels = with(&with(&labels, "host", &rank.host), "pid", &rank.pid.to_string());
            let labels = rank.rank.map_or(labels.clone(), |own| with(&labels, "rank", &own.to_string()));
            // A pid is kept through `exec`, and may be used again.
            if seen.insert(labels.clone()) {
                self.add_process(rank, &labels);
            }
        }
    }

    fn add_process(&mut self, rank: &Rank, labels: &str) {
        let running = ("process_running", "1 while the process runs, and 0 once it has ended.");
        self.add(running, labels, f64::from(!rank.has_ended()));
        let steps = rank.status.steps.map(|count| count as f64);
        self.add(("steps_total", "The steps that the process has made."), labels, steps);
        if let State::Ended(ending) = rank.status.state {
            let status = match ending {
                Ending::Exited { status } => Some(f64::from(status)),
                Ending::Signalled { signal } => Some(128.0 + f64::from(signal)),
                _ => None,
            };
            return self.add(("process_exit_status", "How the process ended, as a shell would say."), labels, status);
        }
        let hung = ("process_hung", "1 while the GPU has had work of the process and finished none for --hang-after.");
        self.add(hung, labels, f64::from(rank.status.state == State::Hung));
        let step_time = rank.status.step_time.map(seconds);
        self.add(("step_duration_seconds", "The time that a recent step took."), labels, step_time);
        for device in rank.devices().into_iter().take(MOST_DEVICES) {
            self.add_device(rank, device, &with(labels, "gpu", &device.to_string()));
        }
        if let Some(traced) = &rank.traced {
            let end = ("traced_end_timestamp_seconds", "When the newest traced interval ended.");
            self.add(end, labels, seconds(traced.span.end));
            let length = ("traced_duration_seconds", "The length of the newest traced interval.");
            self.add(length, labels, seconds(traced.span.duration()));
            if rank.status.state != State::Idle {
                self.add_largest(traced, labels);
            }
        }
    }

    fn add_device(&mut self, rank: &Rank, device: u32, labels: &str) {
        let (gauges, bytes) = (&rank.gauges, |count: Option<u64>| count.map(|own| own as f64));
        let busy = ("gpu_busy_ratio", "The share of the traced interval in which the GPU worked for the process.");
        self.add(busy, labels, rank.busy(device));
        let allocated = ("memory_allocated_bytes", "The GPU memory that the process has allocated.");
        self.add(allocated, labels, bytes(gauges.allocated(device)));
        let reserved = ("memory_reserved_bytes", "The GPU memory that PyTorch's allocator has reserved.");
        self.add(reserved, labels, bytes(gauges.reserved(device)));
        let size = ("gpu_memory_size_bytes", "The memory that the GPU has.");
        self.add(size, labels, bytes(gauges.sizes.get(&device).copied()));
        for (sensor, factor, metric) in SENSORS {
            self.add(metric, labels, gauges.sensor(device, sensor).map(|value| value * factor));
        }
    }

    fn add_largest(&mut self, traced: &Traced, labels: &str) {
        for line in traced.lines.iter().take(MOST_ROWS) {
            let frame = line.frame();
            let labels = with(&with(labels, "file", &end_of(frame.file)), "function", frame.function);
            let labels = if frame.line == 0 { labels } else { with(&labels, "line", &frame.line.to_string()) };
            let busy = ("line_gpu_busy_ratio", "The GPU time of a line's work, over the traced interval.");
            self.add(busy, &labels, traced.share(line.times.gpu));
            let idle = ("line_gpu_idle_ratio", "The time that the GPU waited for a line, over the traced interval.");
            self.add(idle, &labels, traced.share(line.times.idle));
        }
        for (name, times) in traced.kernels.iter().take(MOST_ROWS) {
            let busy = ("kernel_gpu_busy_ratio", "The GPU time of a kernel, over the traced interval.");
            self.add(busy, &with(labels, "kernel", &symbol::shorten(name, LONGEST_LABEL)), traced.share(times.gpu));
        }
    }
}

fn seconds(time: Nanos) -> f64 {
    time as f64 / 1e9
}

/// Of a long path, the end tells most.
fn end_of(path: &str) -> String {
    let path = secrets::hide_in_text(path);
    match path.chars().count().checked_sub(LONGEST_LABEL) {
        Some(surplus @ 1..) => ['…'].into_iter().chain(path.chars().skip(surplus + 1)).collect(),
        _ => path,
    }
}

/// `labels` and one more. Control characters are spelled out, since people read the file in terminals too.
fn with(labels: &str, name: &str, value: &str) -> String {
    let value = String::from_iter(text::printable(&secrets::hide_in_text(value)).chars().take(LONGEST_LABEL));
    let comma = if labels.is_empty() { "" } else { "," };
    format!("{labels}{comma}{name}=\"{}\"", value.replace('\\', r"\\").replace('"', "\\\""))
}

pub fn text_of(snapshots: &[Snapshot]) -> String {
    let (mut series, mut out) = (Series::default(), FIRST_LINE.to_owned());
    snapshots.iter().for_each(|own| series.add_job(own));
    if snapshots.iter().any(Snapshot::is_simulated) {
        let _ = writeln!(out, "# {SIMULATED_NOTICE}");
    }
    for ((name, help), values) in series.0 {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        let _ = writeln!(out, "# HELP gpu_prof_{name} {help}\n# TYPE gpu_prof_{name} {kind}");
        values.iter().for_each(|(labels, value)| _ = writeln!(out, "gpu_prof_{name}{{{labels}}} {value}"));
    }
    out
}
