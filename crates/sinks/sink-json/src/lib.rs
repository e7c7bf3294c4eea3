//! Writes a trace as Chrome's trace events, one a line, with the categories and argument names of PyTorch's profiler.
//!
//! The format counts in microseconds. They have three decimals here, so no nanosecond is lost.

use std::io::{self, Write};

use gpu_prof_core::{EXPORT_JSON_START, Nanos, Run, TraceSink};
use gpu_prof_timeline::{Argument, Canvas, Category, Group, Lane, LaneKind, Slice, SliceDescriptor, Timeline};
use gpu_prof_trace::Scratch;
use serde_json::json;

const BYTES_AT_ONCE: usize = 1 << 18;

pub fn sink<Out: Write>(out: Out, scratch: &Scratch) -> impl TraceSink + use<Out> {
    let (waiting, descriptors, groups, lanes) = Default::default();
    Timeline::new(Chrome { out, waiting, descriptors, groups, lanes, wall_origin: 0, earliest: 0 }, scratch)
}

struct Chrome<Out> {
    out: Out,
    waiting: String,
    /// The fields of each, up to its last argument.
    descriptors: Vec<String>,
    /// The pid and the name of each.
    groups: Vec<(u32, String)>,
    /// The fields that put an event on each.
    lanes: Vec<String>,
    wall_origin: Nanos,
    /// Perfetto has no times below 0, so this becomes 0.
    earliest: Nanos,
}

/// Perfetto takes the quote after any backslash for an escaped one, so a backslash at the end is spelled another way.
fn quoted(text: &str) -> String {
    let plain = json!(text).to_string();
    plain
        .strip_suffix(r#"\\""#)
        .filter(|_| text.ends_with('\\'))
        .map_or(plain.clone(), |rest| format!(r#"{rest}\u005c""#))
}

impl<Out: Write> Chrome<Out> {
    fn push_number(&mut self, number: u64) {
        self.waiting.push_str(itoa::Buffer::new().format(number));
    }

    fn push_microseconds(&mut self, nanos: Nanos) {
        self.push_number(nanos as u64 / 1000);
        self.waiting.extend([".", &itoa::Buffer::new().format(1000 + nanos % 1000)[1..]]);
    }

    /// Leaves the event open for more fields.
    fn begin_event(&mut self, phase: &str, lane: usize, time: Nanos) {
        self.waiting.extend([",\n{\"ph\":\"", phase, "\",", &self.lanes[lane], ",\"ts\":"]);
        self.push_microseconds(time - self.earliest);
    }

    fn describe(&mut self, of: &str, [pid, tid]: [u32; 2], name: &str, order: u32) {
        for (what, value) in [("name", quoted(name)), ("sort_index", order.to_string())] {
            self.waiting.extend([
                ",\n",
                &format!(r#"{{"ph":"M","name":"{of}_{what}","pid":{pid},"tid":{tid},"args":{{"{what}":{value}}}}}"#),
            ]);
        }
    }

    fn write_if_full(&mut self) -> io::Result<()> {
        if self.waiting.len() >= BYTES_AT_ONCE {
            self.out.write_all(self.waiting.as_bytes())?;
            self.waiting.clear();
        }
        Ok(())
    }
}

impl<Out: Write> Canvas for Chrome<Out> {
    fn open(&mut self, run: &Run) -> io::Result<()> {
        self.wall_origin = run.wall_origin;
        let devices = run.processes.iter().take(1).flat_map(|process| &process.devices);
        let devices: Vec<_> = devices.map(|device| json!({ "id": device.id, "name": device.name })).collect();
        // With an event to begin with, each of the others can bring its comma.
        self.waiting = format!(
            "{EXPORT_JSON_START}\"displayTimeUnit\":\"ns\",\"deviceProperties\":{},\
             \"traceEvents\":[\n{{\"ph\":\"M\",\"name\":\"exporter\",\"args\":{{\"name\":\"gpu-prof\"}}}}",
            json!(devices)
        );
        Ok(())
    }

    fn add_descriptor(&mut self, descriptor: &SliceDescriptor) -> io::Result<()> {
        let argument = |(key, value): &(String, Argument)| {
            let value = match value {
                Argument::Number(number) => json!(number),
                Argument::Real(real) => json!(real),
                Argument::Text(text) => json!(text),
                Argument::Shape(shape) => json!(shape),
                Argument::Stack(_) => return None,
            };
            Some(format!("{}:{value}", quoted(key)))
        };
        let arguments: Vec<_> = descriptor.arguments.iter().filter_map(argument).collect();
        self.descriptors.push(format!("\"name\":{},\"args\":{{{}", quoted(&descriptor.name), arguments.join(",")));
        Ok(())
    }

    fn begin_at(&mut self, earliest: Nanos) {
        self.earliest = earliest;
    }

    /// The format has nothing between a process and a thread, so a device is a process too.
    fn add_group(&mut self, group: &Group) -> io::Result<()> {
        let owner = group.parent.map(|parent| &self.groups[parent]);
        let name = owner.map_or(group.name.clone(), |(pid, owner)| format!("{owner} {pid}, {}", group.name));
        self.describe("process", [group.id; 2], &name, group.order);
        self.groups.push((group.id, name));
        self.write_if_full()
    }

    fn add_lane(&mut self, lane: &Lane) -> io::Result<()> {
        let pid = self.groups[lane.group].0;
        if let LaneKind::Counter { unit } = &lane.kind {
            let name = if unit.is_empty() { lane.name.clone() } else { format!("{} ({unit})", lane.name) };
            self.lanes.push(format!("\"pid\":{pid},\"tid\":{pid},\"name\":{}", quoted(&name)));
            return Ok(());
        }
        self.describe("thread", [pid, lane.id], &lane.name, lane.order);
        self.lanes.push(format!("\"pid\":{pid},\"tid\":{}", lane.id));
        self.write_if_full()
    }

    fn begin(&mut self, slice: &Slice) -> io::Result<()> {
        if slice.category == Category::Mark {
            self.begin_event("i", slice.lane, slice.span.start);
            self.waiting.push_str(",\"s\":\"t\"");
        } else {
            self.begin_event("X", slice.lane, slice.span.start);
            self.waiting.push_str(",\"dur\":");
            self.push_microseconds(slice.span.duration());
        }
        self.waiting.extend([",\"cat\":\"", slice.category.name(), "\",", &self.descriptors[slice.descriptor]]);
        if let Some(correlation) = slice.correlation {
            let comma = if self.waiting.ends_with('{') { "" } else { "," };
            self.waiting.extend([comma, "\"correlation\":"]);
            self.push_number(correlation);
        }
        self.waiting.push_str("}}");
        for (arrows, phase, binding) in [(&slice.arrows_in, "f", ",\"bp\":\"e\"}"), (&slice.arrows_out, "s", "}")] {
            for arrow in arrows.clone() {
                self.begin_event(phase, slice.lane, slice.span.start);
                self.waiting.push_str(",\"cat\":\"ac2g\",\"name\":\"ac2g\",\"id\":");
                self.push_number(arrow);
                self.waiting.push_str(binding);
            }
        }
        self.write_if_full()
    }

    /// A slice was written with its duration.
    fn end(&mut self, _: usize, _: Nanos) -> io::Result<()> {
        Ok(())
    }

    fn sample(&mut self, lane: usize, time: Nanos, value: f64) -> io::Result<()> {
        self.begin_event("C", lane, time);
        self.waiting.push_str(&format!(",\"args\":{}}}", json!({ "value": value })));
        self.write_if_full()
    }

    fn close(&mut self, notes: &[String]) -> io::Result<()> {
        for note in notes {
            self.waiting.extend([",\n", r#"{"ph":"i","s":"g","cat":"warning","ts":0,"name":"#, &quoted(note), "}"]);
        }
        let base = if self.wall_origin == 0 { 0 } else { self.wall_origin.saturating_add(self.earliest) };
        writeln!(self.out, "{}\n],\"baseTimeNanoseconds\":{base}}}", self.waiting)?;
        self.out.flush()
    }
}
