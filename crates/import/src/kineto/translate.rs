//! Kineto's events as ours.

use gpu_prof_core::{
    ApiCall, ApiLayer, Batch, CopyKind, GpuWork, Kernel, Kinds, Memcpy, MemoryKind, Memset, NO_CORRELATION, Nanos,
    Operator, ProblemKind, Process, ProcessId, Queue, Range, Span, Thread,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::event::{Category, Event};
use crate::builder::Builder;
use crate::decimal::decimal;

/// A clock that has run this long before the trace begins did not show 0 during it.
const LONG_RUNNING: Nanos = 60_000_000_000;
/// Threads and streams that have a text or a pointer for an id are numbered from here.
const FIRST_MADE_UP_ID: u32 = 1 << 30;

pub struct Translator<'a> {
    builder: &'a mut Builder,
    process: ProcessId,
    /// The first start after 0, of operators too, so that time 0 does not depend on which events are kept.
    earliest: Option<Nanos>,
    has_events: bool,
    /// Events that start at 0, which is also what CUPTI gives for a time that it did not get.
    at_zero: Batch,
    host_pids: FxHashSet<Vec<u8>>,
    ids: FxHashMap<Vec<u8>, u32>,
    /// By pid, and for threads by tid as well.
    given_names: FxHashMap<(Vec<u8>, Option<Vec<u8>>), String>,
}

impl<'a> Translator<'a> {
    pub fn new(builder: &'a mut Builder) -> Self {
        let process = builder.add_process(0, "a PyTorch trace");
        let (at_zero, host_pids, ids, given_names) = Default::default();
        Translator { builder, process, earliest: None, has_events: false, at_zero, host_pids, ids, given_names }
    }

    pub fn process(&mut self) -> &mut Process {
        self.builder.process(self.process)
    }

    pub fn has_events(&self) -> bool {
        self.has_events
    }

    pub fn add(&mut self, event: &Event) {
        let (figures, span) = (&event.figures, event.figures.span());
        if figures.phase == b'M' && matches!(&event.name[..], b"process_name" | b"thread_name") {
            let key = (event.pid.clone(), (event.name == b"thread_name").then(|| event.tid.clone()));
            self.given_names.insert(key, String::from_utf8_lossy(&event.given_name).into_owned());
        }
        if figures.category == Category::Warning {
            return self.builder.note(&String::from_utf8_lossy(&event.name));
        }
        if figures.phase != b'X' || figures.category == Category::Other {
            return;
        }
        self.has_events = true;
        if span.is_possible() && span.start != 0 {
            self.earliest = Some(self.earliest.map_or(span.start, |earliest| earliest.min(span.start)));
        }
        match figures.category {
            Category::Kernel | Category::Copy | Category::Memset => self.add_work(event, span),
            Category::RuntimeCall => self.add_call(event, span, ApiLayer::Runtime),
            Category::DriverCall => self.add_call(event, span, ApiLayer::Driver),
            Category::Annotation => self.add_range(event, span),
            // In 2021 the steps were filed among the operators.
            Category::Operator if event.name.starts_with(b"ProfilerStep#") => self.add_range(event, span),
            Category::Operator if self.builder.kinds.includes(Kinds::OPERATORS) => self.add_operator(event, span),
            Category::Operator | Category::Warning | Category::Other => {}
        }
    }

    fn events(&mut self, span: Span) -> &mut Batch {
        if span.start == 0 { &mut self.at_zero } else { self.builder.events(self.process) }
    }

    fn id(&mut self, text: &[u8]) -> u32 {
        if let Some(&id) = self.ids.get(text) {
            return id;
        }
        let number = decimal(text.strip_prefix(b"stream ").unwrap_or(text).trim_ascii(), 0);
        let fitting = number.filter(|number| (i32::MIN.into()..=u32::MAX.into()).contains(number));
        let id = fitting.map_or(FIRST_MADE_UP_ID.wrapping_add(self.ids.len() as u32), |number| number as u32);
        *self.ids.entry(text.to_owned()).or_insert(id)
    }

    fn thread(&mut self, event: &Event) -> u32 {
        if !self.host_pids.contains(&event.pid) {
            if self.host_pids.is_empty() {
                self.process().pid = decimal(&event.pid, 0).unwrap_or(0) as u32;
            }
            self.host_pids.insert(event.pid.clone());
        }
        self.id(&event.tid)
    }

    fn add_call(&mut self, event: &Event, span: Span, layer: ApiLayer) {
        let (name, thread) = (self.builder.run.names.intern_bytes(&event.name), self.thread(event));
        let correlation = event.figures.correlation.unwrap_or(NO_CORRELATION);
        let call = ApiCall { span, thread, correlation, ..self.builder.call(name, layer) };
        self.events(span).calls.push(call);
    }

    fn add_range(&mut self, event: &Event, span: Span) {
        let (name, thread) = (self.builder.run.names.intern_bytes(&event.name), self.thread(event));
        self.events(span).ranges.push(Range { span, thread, end_thread: thread, name, ..Range::default() });
    }

    fn add_operator(&mut self, event: &Event, span: Span) {
        let [name, shapes] = [&event.name, &event.shapes].map(|text| self.builder.run.names.intern_bytes(text));
        let thread = self.thread(event);
        self.events(span).operators.push(Operator { span, thread, name, shapes });
    }

    fn add_work(&mut self, event: &Event, span: Span) {
        let figures = &event.figures;
        let device = figures.device.unwrap_or_else(|| self.id(&event.pid));
        let stream = figures.stream.unwrap_or_else(|| self.id(&event.tid));
        let work = GpuWork {
            span,
            queue: Queue { device, context: figures.context.unwrap_or(0), stream, green_context: 0 },
            correlation: figures.correlation.unwrap_or(NO_CORRELATION),
            graph: figures.graph.unwrap_or(0),
        };
        if figures.category == Category::Kernel {
            let kernel = Kernel {
                work,
                name: self.builder.run.names.intern_bytes(&event.name),
                grid: figures.grid,
                block: figures.block,
                registers_per_thread: figures.registers,
                // Kineto has only the sum of the static and the dynamic.
                static_shared_bytes: figures.shared_bytes,
                ..Kernel::default()
            };
            let collective = super::collective::of(event, &work, &mut self.builder.run.names);
            self.events(span).collectives.extend(collective);
            return self.events(span).kernels.push(kernel);
        }
        let (name, bytes) = (String::from_utf8_lossy(&event.name), figures.bytes);
        let [source, destination] = memories(&name);
        if figures.category == Category::Copy {
            self.events(span).copies.push(Memcpy {
                work,
                bytes,
                kind: direction(&name),
                source,
                destination,
                devices: [device; 2],
            });
        } else {
            self.events(span).memsets.push(Memset { work, bytes, value: 0, memory: source });
        }
    }

    pub fn finish(mut self, base: Nanos) {
        let mut origin = self.earliest.unwrap_or(0);
        if origin > LONG_RUNNING {
            // No span can lie that far back, so they count as events without a time.
            self.at_zero.rebase(Nanos::MIN, |name| name);
        } else if !self.at_zero.is_empty() {
            origin = origin.min(0);
        }
        self.builder.events(self.process).extend(&self.at_zero);
        self.builder.begin_at(origin, base);

        let process = self.builder.process(self.process);
        for ((_, tid), name) in self.given_names.iter().filter(|((pid, _), _)| self.host_pids.contains(pid)) {
            match tid.as_ref().map(|tid| self.ids.get(tid)) {
                None => process.command = vec![name.clone()],
                Some(Some(&id)) if !name.starts_with("stream ") => {
                    process
                        .threads
                        .insert(id, Thread { name: bracketed(name).unwrap_or(name).to_owned(), priority: None });
                }
                Some(_) => {}
            }
        }
        if self.host_pids.len() > 1 {
            let what = format!(
                "holds {} processes, which are read as one, so launches may be mismatched",
                self.host_pids.len()
            );
            self.builder.warn(ProblemKind::Import, &what, "Name each rank's own file, or their folder");
        }
    }
}

/// Of "thread 7 (python)", or of "Memcpy HtoD (Pinned -> Device)".
fn bracketed(name: &str) -> Option<&str> {
    name.split_once('(')?.1.strip_suffix(')')
}

fn memories(name: &str) -> [MemoryKind; 2] {
    let mut sides = bracketed(name).unwrap_or_default().split("->").map(str::trim);
    [(); 2].map(|()| {
        let side = sides.next().unwrap_or_default();
        (0..MemoryKind::Unrecorded as i64)
            .map(MemoryKind::from_code)
            .find(|kind| kind.label() == side)
            .unwrap_or(MemoryKind::Unrecorded)
    })
}

/// From "Memcpy HtoD", or on older AMD releases "CopyHostToDevice".
fn direction(name: &str) -> CopyKind {
    let abbreviated = (1..).map(CopyKind::from_code).map_while(|kind| Some((kind.abbreviation()?, kind)));
    let is_named =
        |&(short, kind): &(&str, CopyKind)| name.contains(short) || name.contains(&kind.label().replace("-to-", "To"));
    abbreviated.filter(is_named).map(|(_, kind)| kind).next().unwrap_or_default()
}
