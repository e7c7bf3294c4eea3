//! Writes a trace as text, one line an event, for `grep`, `awk` and `sort`.
//!
//! The fields are separated by tabs: start and duration in nanoseconds, pid, kind, name, and details as `key=value`.
//! Lines that begin with `#` are about the run. Events are written as they are read, so `sort -n` puts them in order.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::io::{self, Write};

use gpu_prof_core::{
    Batch, Demangled, Frame, GpuWork, GraphNode, Health, MemoryKind, MetricValue, NO_CORRELATION, NameId, Names,
    Process, ProcessId, Run, SIMULATED_NOTICE, Span, TraceSink,
};
use gpu_prof_strings::text::{self, printable};

pub struct TextSink<Out> {
    out: Out,
    demangled: Demangled,
    lines: Lines,
}

/// The user's line of each stack, as a value of `key=value`.
#[derive(Default)]
struct Lines(HashMap<NameId, Option<String>>);

impl Lines {
    fn of(&mut self, run: &Run, stack: NameId) -> Option<&str> {
        let spelled = || Some(printable(&run.names.stack(stack).user_frame()?.short_place()).replace(' ', "_"));
        (stack != NameId::default()).then(|| self.0.entry(stack).or_insert_with(spelled).as_deref())?
    }
}

impl<Out: Write> TextSink<Out> {
    pub fn new(out: Out) -> Self {
        TextSink { out, demangled: Demangled::default(), lines: Lines::default() }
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
        let mut line = |span: Span, kind: &str, name: &str, details: fmt::Arguments<'_>| {
            writeln!(out, "{}\t{}\t{pid}\t{kind}\t{}\t{details}", span.start, span.duration(), printable(name))
        };
        for kernel in &batch.kernels {
            let [grid, block] = [kernel.grid, kernel.block].map(text::shape);
            let details = format_args!(
                "{}{}{}{}{}{}",
                place(&kernel.work, kernel.graph_node(), &run.names),
                Detail("grid", grid),
                Detail("block", block),
                Detail("registers", kernel.registers_per_thread),
                Detail("static_shared", kernel.static_shared_bytes),
                Detail("dynamic_shared", kernel.dynamic_shared_bytes)
            );
            line(kernel.work.span, "kernel", self.demangled.of(&run.names, kernel.name), details)?;
        }
        for copy in &batch.copies {
            let ([from, to], [from_device, to_device]) = ([copy.source, copy.destination].map(word), copy.devices);
            let peers = if from_device == to_device {
                String::new()
            } else {
                format!(" from_device={from_device} to_device={to_device}")
            };
            let details = format_args!(
                "{}{}{}{}{peers}",
                place(&copy.work, copy.graph_node(), &run.names),
                Detail("bytes", copy.bytes),
                Detail("from", from),
                Detail("to", to)
            );
            line(copy.work.span, "copy", copy.kind.label(), details)?;
        }
        for memset in &batch.memsets {
            let details = format_args!(
                "{}{} value={}",
                place(&memset.work, memset.graph_node(), &run.names),
                Detail("bytes", memset.bytes),
                memset.value
            );
            line(memset.work.span, "memset", memset.memory.label(), details)?;
        }
        for call in &batch.calls {
            let (result, at) = (Detail("result", call.result), Detail("line", self.lines.of(run, call.stack)));
            let details = format_args!("thread={}{}{result}{at}", call.thread, link(call.correlation));
            line(call.span, "call", run.names.get(call.name), details)?;
        }
        for own in &batch.stack_samples {
            let at = Detail("line", self.lines.of(run, own.stack)).to_string();
            let (holder, held_at) = (Some(own.holder).filter(|&id| id != 0), self.lines.of(run, own.holder_stack));
            let details =
                format_args!("thread={}{at}{}{}", own.thread, Detail("holder", holder), Detail("holder_line", held_at));
            line(own.span, "stack_sample", own.state.label(), details)?;
        }
        for own in &batch.allocations {
            let library = Some(printable(run.names.get(own.library)).replace(' ', "_")).filter(|own| !own.is_empty());
            let details = format_args!(
                "action={} bytes={} total={}{}{}{}",
                own.action.label(),
                own.bytes,
                own.total,
                Detail("device", own.place()),
                Detail("library", library),
                Detail("line", self.lines.of(run, own.stack))
            );
            line(Span::new(own.time, own.time), "allocation", own.pool.label(), details)?;
        }
        for own in &batch.stalls {
            let details = format_args!(
                "device={} address={:#06x} reason={} samples={}{}",
                own.device,
                own.address,
                printable(run.names.get(own.reason)).replace(' ', "_"),
                own.samples,
                Detail("line", self.lines.of(run, own.stack))
            );
            line(own.span, "stall", self.demangled.of(&run.names, own.kernel), details)?;
        }
        for range in &batch.ranges {
            let end =
                if range.open { "end_thread=none".to_owned() } else { format!("end_thread={}", range.end_thread) };
            let details = format_args!("thread={} {end} style={}", range.thread, range.style.label());
            line(range.span, "range", &run.names.marker(range.domain, range.name), details)?;
        }
        for own in &batch.operators {
            let shapes = Some(printable(run.names.get(own.shapes)).replace(' ', "")).filter(|own| !own.is_empty());
            line(
                own.span,
                "operator",
                run.names.get(own.name),
                format_args!("thread={}{}", own.thread, Detail("shapes", shapes)),
            )?;
        }
        let communicator = |name| {
            Detail("communicator", Some(printable(run.names.get(name)).replace(' ', "_")).filter(|own| !own.is_empty()))
        };
        for own in &batch.comm_calls {
            let (peer, bytes, at) =
                (Detail("peer", own.peer), Detail("bytes", own.bytes), Detail("line", self.lines.of(run, own.stack)));
            let details = format_args!("thread={}{}{peer}{bytes}{at}", own.thread, communicator(own.communicator));
            line(own.span, "comm_call", run.names.get(own.name), details)?;
        }
        for own in &batch.collectives {
            let details = format_args!(
                "thread={}{}{}{}{}{}{}{}",
                own.thread,
                link(own.correlation),
                communicator(own.communicator),
                Detail("sequence", own.sequence),
                Detail("bytes", own.bytes),
                Detail("ranks", own.ranks),
                Detail("peer", own.peer),
                Detail("tag", own.tag)
            );
            line(own.span, "collective", run.names.get(own.operation), details)?;
        }
        for mark in &batch.marks {
            line(
                mark.span(),
                "mark",
                &run.names.marker(mark.domain, mark.name),
                format_args!("thread={}", mark.thread),
            )?;
        }
        for own in &batch.measurements {
            let details = format_args!(
                "{}{}{} counter={}{}",
                place(&own.work, GraphNode::default(), &run.names),
                Detail("grid", text::shape(own.grid)),
                Detail("block", text::shape(own.block)),
                printable(run.names.get(own.counter)),
                Detail("value", own.value.map(MetricValue::get))
            );
            line(own.work.span, "measurement", self.demangled.of(&run.names, own.kernel), details)?;
        }
        for sample in &batch.samples {
            let details =
                format_args!("device={}{}", sample.device, Detail("value", sample.value.map(MetricValue::get)));
            line(sample.span, "sample", run.names.get(sample.counter), details)?;
        }
        Ok(())
    }

    fn finish(&mut self, run: &Run, health: &Health) -> io::Result<()> {
        for concern in &health.concerns {
            writeln!(self.out, "# warning: {}", printable(&concern.in_words(run)))?;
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

fn place(&GpuWork { queue, correlation, graph, .. }: &GpuWork, node: GraphNode, names: &Names) -> String {
    let graph = Detail("graph", (graph != 0).then_some(graph));
    let line = names.stack(node.capture.stack).user_frame().map(Frame::short_place);
    let operator = names.captured_in(node.capture.captured_in).operator().map(|own| own.name.to_owned());
    let [operator, line] = [("operator", operator), ("line", line)]
        .map(|(key, text)| Detail(key, text.map(|own| printable(&own).replace(' ', "_"))));
    let node = Detail("node", node.number);
    format!(
        "device={} context={} stream={}{}{graph}{node}{operator}{line}",
        queue.device,
        queue.context,
        queue.stream,
        link(correlation)
    )
}

fn link(correlation: u64) -> Detail<u64> {
    Detail("correlation", (correlation != NO_CORRELATION).then_some(correlation))
}

/// ` key=value`, or nothing where the trace does not tell.
struct Detail<Value>(&'static str, Option<Value>);

impl<Value: Display> Display for Detail<Value> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.1.iter().try_for_each(|value| write!(out, " {}={value}", self.0))
    }
}

/// A value of `key=value` has no space.
fn word(memory: MemoryKind) -> Option<String> {
    (memory != MemoryKind::Unrecorded).then(|| memory.label().to_lowercase().replace(' ', "_"))
}
