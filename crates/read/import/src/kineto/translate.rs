//! Kineto's events as ours.

use std::collections::BTreeSet;

use gpu_prof_core::ranks::WORLD_SIZE;
use gpu_prof_core::{
    ApiCall, ApiLayer, Batch, Frame, GpuWork, GraphNode, Kernel, Kinds, NO_CORRELATION, Nanos, Operator, ProcessId,
    Queue, Range, Span, Stack, Thread,
};
use rustc_hash::FxHashMap;

use super::counters::Counters;
use super::event::{Category, Event};
use super::header::Header;
use super::memory::{self, Block};
use super::processes::{self, Processes};
use super::python::Python;
use super::spellings::bracketed;
use super::transfer;
use crate::builder::Builder;
use crate::decimal::decimal;

/// A clock that has run this long before the trace begins did not show 0 during it.
const LONG_RUNNING: Nanos = 60_000_000_000;
/// Threads and streams that have a text or a pointer for an id are numbered from here.
const FIRST_MADE_UP_ID: u32 = 1 << 30;

pub struct Translator<'a> {
    builder: &'a mut Builder,
    processes: Processes,
    /// That of the event in hand.
    process: ProcessId,
    /// For each process.
    pending: Vec<Pending>,
    /// The first start after 0, of operators too, so that time 0 does not depend on which events are kept.
    earliest: Option<Nanos>,
    ids: FxHashMap<Vec<u8>, u32>,
    /// By pid and tid.
    thread_names: FxHashMap<[Vec<u8>; 2], String>,
}

/// What can be settled only once all events are read.
#[derive(Default)]
struct Pending {
    /// Events that start at 0, which is also what CUPTI gives for a time that it did not get.
    at_zero: Batch,
    devices: BTreeSet<u32>,
    counters: Counters,
    python: Python,
    blocks: Vec<Block>,
}

impl<'a> Translator<'a> {
    pub fn new(builder: &'a mut Builder) -> Self {
        let (processes, pending, ids, thread_names) = Default::default();
        Translator { builder, processes, process: ProcessId(0), pending, earliest: None, ids, thread_names }
    }

    pub fn has_events(&self) -> bool {
        !self.pending.is_empty()
    }

    pub fn add(&mut self, event: &Event) {
        let (values, span) = (&event.values, event.values.span());
        let given_name = || String::from_utf8_lossy(&event.given_name).into_owned();
        match (values.phase, &event.name[..]) {
            (b'M', b"process_name") => self.processes.name(&event.pid, given_name()),
            (b'M', b"thread_name") => {
                _ = self.thread_names.insert([event.pid.clone(), event.tid.clone()], given_name())
            }
            _ => {}
        }
        if values.category == Category::Warning {
            return self.builder.note(&String::from_utf8_lossy(&event.name));
        }
        if values.phase == b'i'
            && let Some(block) = Block::of(event)
        {
            return self.add_block(event, block);
        }
        if values.phase != b'X'
            || values.category == Category::Other
            || values.category == Category::Python && !self.builder.kinds.includes(Kinds::STACK_SAMPLES)
        {
            return;
        }
        self.find_process(event);
        let is_timed = span.is_possible() && span.start != 0;
        if is_timed && values.category != Category::Python {
            self.earliest = Some(self.earliest.map_or(span.start, |earliest| earliest.min(span.start)));
        }
        match values.category {
            Category::Kernel if transfer::is_copy(&event.name) => self.add_copy(event, span),
            Category::Kernel if transfer::is_memset(&event.name) => self.add_memset(event, span),
            Category::Kernel => self.add_kernel(event, span),
            Category::Copy => self.add_copy(event, span),
            Category::Memset => self.add_memset(event, span),
            Category::ProfilerRange | Category::Measured => self.add_counters(event, span),
            Category::RuntimeCall => self.add_call(event, span, ApiLayer::Runtime),
            Category::DriverCall => self.add_call(event, span, ApiLayer::Driver),
            Category::Annotation => self.add_range(event, span),
            // In 2021 the steps were filed among the operators.
            Category::Operator if event.name.starts_with(b"ProfilerStep#") => self.add_range(event, span),
            // One with no time is warned of, whichever events are asked for.
            Category::Operator if self.builder.kinds.includes(Kinds::OPERATORS) || !is_timed => {
                self.add_operator(event, span)
            }
            Category::Python if is_timed => {
                let thread = self.thread(event);
                self.pending[self.process.0].python.add(thread, span, &event.name);
            }
            Category::Operator | Category::Python | Category::Warning | Category::Other => {}
        }
    }

    fn find_process(&mut self, event: &Event) {
        self.process = self.processes.of(&event.pid, self.builder);
        self.pending.resize_with(self.builder.run.processes.len(), Pending::default);
    }

    fn add_block(&mut self, event: &Event, block: Block) {
        self.find_process(event);
        let thread = self.thread(event);
        let Pending { devices, blocks, .. } = &mut self.pending[self.process.0];
        devices.insert(block.device);
        blocks.extend(self.builder.kinds.includes(Kinds::ALLOCATIONS).then_some(Block { thread, ..block }));
    }

    fn events(&mut self, span: Span) -> &mut Batch {
        if span.start == 0 { &mut self.pending[self.process.0].at_zero } else { self.builder.events(self.process) }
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
        self.processes.note_host(&event.pid, self.process, self.builder);
        self.id(&event.tid)
    }

    fn add_call(&mut self, event: &Event, span: Span, layer: ApiLayer) {
        let (name, thread) = (self.builder.run.names.intern_bytes(&event.name), self.thread(event));
        let correlation = event.values.correlation.unwrap_or(NO_CORRELATION);
        let mut call = ApiCall { span, thread, correlation, ..self.builder.call(name, layer) };
        if self.builder.is_exported && !event.file.is_empty() {
            let [file, function] = [&event.file, &event.function].map(|text| String::from_utf8_lossy(text));
            let frame = Frame { file: &file, line: event.values.line.unwrap_or(0), function: &function };
            call.stack = self.builder.run.names.intern(&Stack::text_of([frame]));
        }
        let Pending { counters, python, .. } = &mut self.pending[self.process.0];
        counters.note_call(&call);
        if !python.holds_back(call) {
            self.events(span).calls.push(call);
        }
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

    fn work(&mut self, event: &Event, span: Span) -> GpuWork {
        let values = &event.values;
        let device = values.device.unwrap_or_else(|| self.id(processes::labelled(&event.pid).1));
        let stream = values.stream.unwrap_or_else(|| self.id(&event.tid));
        self.pending[self.process.0].devices.insert(device);
        GpuWork {
            span,
            queue: Queue { device, context: values.context.unwrap_or(0), stream, green_context: 0 },
            correlation: values.correlation.unwrap_or(NO_CORRELATION),
            graph: values.graph.or(values.node.map(|id| (id >> 32) as u32)).unwrap_or(0),
        }
    }

    fn add_kernel(&mut self, event: &Event, span: Span) {
        let (values, work) = (&event.values, self.work(event, span));
        let kernel = Kernel {
            work,
            name: self.builder.run.names.intern_bytes(&event.name),
            grid: values.grid,
            block: values.block,
            registers_per_thread: values.registers,
            // Kineto has only the sum of the static and the dynamic.
            static_shared_bytes: values.shared_bytes,
            ..Kernel::default()
        };
        let collective = super::collective::of(event, &work, &mut self.builder.run.names);
        self.pending[self.process.0].counters.note_kernel();
        self.events(span).collectives.extend(collective);
        self.events(span).kernels.push(kernel.as_node(node_of(event)));
    }

    fn add_copy(&mut self, event: &Event, span: Span) {
        let copy = transfer::copy(event, self.work(event, span));
        self.events(span).copies.push(copy.as_node(node_of(event)));
    }

    fn add_memset(&mut self, event: &Event, span: Span) {
        let memset = transfer::memset(event, self.work(event, span));
        self.events(span).memsets.push(memset.as_node(node_of(event)));
    }

    fn add_counters(&mut self, event: &Event, span: Span) {
        let work = self.work(event, span);
        self.pending[self.process.0].counters.add(event, work, &mut self.builder.run.names);
    }

    pub fn finish(self, header: &Header) {
        let Translator { builder, processes, mut pending, earliest, ids, thread_names, .. } = self;
        if pending.is_empty() {
            builder.add_process(0, processes::FORMAT);
            pending.push(Pending::default());
        }
        let mut origin = earliest.unwrap_or(0);
        let is_long_running = origin > LONG_RUNNING;
        let mut used_devices = Vec::new();
        for (index, Pending { mut at_zero, devices, counters, python, mut blocks }) in pending.into_iter().enumerate() {
            blocks.sort_by_key(|own| own.time);
            python.finish(ProcessId(index), &mut blocks, builder);
            memory::add(&blocks, ProcessId(index), builder);
            counters.finish(ProcessId(index), builder, &mut at_zero);
            if is_long_running {
                // No span can lie that far back, so they count as events without a time.
                at_zero.rebase(Nanos::MIN, |name| name);
            } else if !at_zero.is_empty() {
                origin = origin.min(0);
            }
            builder.events(ProcessId(index)).extend(&at_zero);
            used_devices.push(devices);
        }
        builder.begin_at(origin, header.base);

        header.devices.describe(&mut builder.run.processes, &used_devices);
        processes.describe(header.rank, builder);
        for process in &mut builder.run.processes {
            process.environment.extend(header.world_size.map(|size| (WORLD_SIZE.to_owned(), size.to_string())));
        }
        for ([pid, tid], name) in thread_names.iter().filter(|(_, name)| !name.starts_with("stream ")) {
            if let Some((process, &id)) = processes.of_host(pid).zip(ids.get(tid)) {
                let name = bracketed(name).unwrap_or(name).to_owned();
                builder.process(process).threads.insert(id, Thread { name, priority: None });
            }
        }
    }
}

fn node_of(event: &Event) -> GraphNode {
    GraphNode::of_id(event.values.node.unwrap_or(0))
}
