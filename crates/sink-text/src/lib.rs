//! Writes a trace as text, one line an event, for `grep`, `awk` and `sort`.
//!
//! The fields are separated by tabs: start and duration in nanoseconds, pid, kind, name, and details as `key=value`.
//! Lines that begin with `#` are about the run. Events are written as they are read, so `sort -n` puts them in order.

use std::io::{self, Write};

use gpu_prof_core::text::printable;
use gpu_prof_core::{
    Batch, GpuWork, Health, NameId, Process, ProcessId, Run, SIMULATED_NOTICE, Span, TraceSink, symbol,
};
use rustc_hash::FxHashMap;

pub struct TextSink<Out> {
    out: Out,
    demangled: FxHashMap<NameId, String>,
}

impl<Out: Write> TextSink<Out> {
    pub fn new(out: Out) -> Self {
        TextSink { out, demangled: FxHashMap::default() }
    }
}

impl<Out: Write> TraceSink for TextSink<Out> {
    fn begin(&mut self, run: &Run) -> io::Result<()> {
        if run.is_simulated() {
            writeln!(self.out, "# {SIMULATED_NOTICE}")?;
        }
        run.processes.iter().try_for_each(|process| describe(process, &mut self.out))?;
        writeln!(self.out, "# start_ns\tduration_ns\tpid\tkind\tname\tdetails")
    }

    fn write(&mut self, run: &Run, process: ProcessId, batch: &Batch) -> io::Result<()> {
        let (pid, out) = (run.processes[process.0].pid, &mut self.out);
        let mut line = |span: Span, kind: &str, name: &str, details: std::fmt::Arguments<'_>| {
            writeln!(out, "{}\t{}\t{pid}\t{kind}\t{}\t{details}", span.start, span.duration(), printable(name))
        };
        let marker = |domain, name| match run.names.get(domain) {
            "" => run.names.get(name).to_owned(),
            domain => format!("{domain}:{}", run.names.get(name)),
        };
        for kernel in &batch.kernels {
            let name =
                self.demangled.entry(kernel.name).or_insert_with(|| symbol::demangle(run.names.get(kernel.name)));
            let [grid, block] = [kernel.grid, kernel.block].map(|[x, y, z]| format!("{x}x{y}x{z}"));
            let details = format_args!(
                "{} grid={grid} block={block} registers={} static_shared={} dynamic_shared={}",
                place(&kernel.work),
                kernel.registers_per_thread,
                kernel.static_shared_bytes,
                kernel.dynamic_shared_bytes
            );
            line(kernel.work.span, "kernel", name, details)?;
        }
        for copy in &batch.copies {
            let ([from, to], [from_device, to_device]) = ([copy.source, copy.destination].map(word), copy.devices);
            let peers = if from_device == to_device {
                String::new()
            } else {
                format!(" from_device={from_device} to_device={to_device}")
            };
            let details = format_args!("{} bytes={} from={from} to={to}{peers}", place(&copy.work), copy.bytes);
            line(copy.work.span, "copy", copy.kind.label(), details)?;
        }
        for memset in &batch.memsets {
            let details = format_args!("{} bytes={} value={}", place(&memset.work), memset.bytes, memset.value);
            line(memset.work.span, "memset", memset.memory.label(), details)?;
        }
        for call in &batch.calls {
            let details =
                format_args!("thread={} correlation={} result={}", call.thread, call.correlation, call.result);
            line(call.span, "call", run.names.get(call.name), details)?;
        }
        for range in &batch.ranges {
            let end =
                if range.open { "end_thread=none".to_owned() } else { format!("end_thread={}", range.end_thread) };
            let details = format_args!("thread={} {end} style={}", range.thread, range.style.label());
            line(range.span, "range", &marker(range.domain, range.name), details)?;
        }
        for mark in &batch.marks {
            line(
                Span::new(mark.time, mark.time),
                "mark",
                &marker(mark.domain, mark.name),
                format_args!("thread={}", mark.thread),
            )?;
        }
        Ok(())
    }

    fn finish(&mut self, run: &Run, health: &Health) -> io::Result<()> {
        for concern in &health.concerns {
            let process =
                concern.process.map(|id| format!("process {}: ", run.processes[id.0].pid)).unwrap_or_default();
            writeln!(self.out, "# warning: {process}{}", printable(&concern.problem.to_string()))?;
        }
        self.out.flush()
    }
}

fn describe(process: &Process, out: &mut impl Write) -> io::Result<()> {
    let mut lines = vec![format!("{}: {}", process.ending, process.command.join(" "))];
    lines.extend(process.devices.iter().map(|device| format!("uses device {}: {}", device.id, device.name)));
    lines.extend(process.labels.iter().map(|label| format!("names {}: {}", label.target, label.name)));
    lines.iter().try_for_each(|line| writeln!(out, "# process {} {}", process.pid, printable(line)))
}

fn place(&GpuWork { queue, correlation, graph, .. }: &GpuWork) -> String {
    let graph = if graph == 0 { String::new() } else { format!(" graph={graph}") };
    format!(
        "device={} context={} stream={} correlation={correlation}{graph}",
        queue.device, queue.context, queue.stream
    )
}

/// A value of `key=value` has no space.
fn word(memory: gpu_prof_core::MemoryKind) -> String {
    memory.label().to_lowercase().replace(' ', "_")
}
