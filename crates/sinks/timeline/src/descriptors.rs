//! What each kind of event is called on a timeline, and the arguments that it shows.

use std::hash::{Hash, Hasher};
use std::io;

use gpu_prof_core::{
    ApiCall, CommCall, Demangled, GpuWork, GraphNode, Kernel, Mark, Measurement, Memcpy, MemoryKind, Memset,
    NO_CORRELATION, Names, Operator, Range, Run, Span, Stack, StackSample, ThreadState,
};
use gpu_prof_strings::symbol;
use rustc_hash::FxHashMap;

use crate::{Argument, Canvas, SliceDescriptor};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Kernel(Kernel),
    Copy(Memcpy),
    Memset(Memset),
    Call(ApiCall),
    CommCall(CommCall),
    Range(Range),
    Mark(Mark),
    Operator(Operator),
    StackSample(StackSample),
}

/// Two words that nearly tell it, since it is looked up for each event.
impl Hash for Subject {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let pair = |one: u32, other: u32| u64::from(one) << 32 | u64::from(other);
        let (what, detail) = match *self {
            Subject::Kernel(Kernel { work, name, grid: [x, y, z], dynamic_shared_bytes, node, .. }) => {
                let place = work.queue.stream ^ work.graph.rotate_left(16) ^ node.unwrap_or(0).rotate_left(4);
                (
                    pair(name.0, place),
                    pair(x ^ z.rotate_left(22), y ^ dynamic_shared_bytes.unwrap_or(0).rotate_left(11)),
                )
            }
            Subject::Copy(Memcpy { work, bytes, node, .. }) => {
                (pair(work.queue.stream ^ node.unwrap_or(0), work.graph), bytes.unwrap_or(0))
            }
            Subject::Memset(Memset { work, bytes, value, node, .. }) => {
                (pair(work.queue.stream ^ value ^ node.unwrap_or(0), work.graph), bytes.unwrap_or(0))
            }
            Subject::Call(call) => (pair(call.name.0, call.stack.0), call.result.unwrap_or(0).into()),
            Subject::CommCall(own) => {
                (pair(own.name.0 ^ own.peer.unwrap_or(0) << 16, own.stack.0), own.bytes.unwrap_or(0))
            }
            Subject::StackSample(own) => (pair(own.stack.0, own.holder_stack.0), 0),
            Subject::Range(range) => (pair(range.name.0, range.domain.0), pair(range.thread, range.end_thread)),
            Subject::Mark(mark) => (pair(mark.name.0, mark.domain.0), 0),
            Subject::Operator(operator) => (pair(operator.name.0, operator.shapes.0), 0),
        };
        (what, detail).hash(state);
    }
}

impl Subject {
    /// Its times and its correlation.
    #[inline]
    pub fn occurrence(&self) -> (Span, u64) {
        match self {
            Subject::Kernel(Kernel { work, .. })
            | Subject::Copy(Memcpy { work, .. })
            | Subject::Memset(Memset { work, .. }) => (work.span, work.correlation),
            Subject::Call(call) => (call.span, call.correlation),
            Subject::CommCall(call) => (call.span, NO_CORRELATION),
            Subject::Range(range) => (range.span, NO_CORRELATION),
            Subject::Mark(mark) => (mark.span(), NO_CORRELATION),
            Subject::Operator(operator) => (operator.span, NO_CORRELATION),
            Subject::StackSample(sample) => (sample.span, NO_CORRELATION),
        }
    }

    /// Without what differs from one occurrence to the next.
    #[inline]
    fn in_general(mut self) -> Subject {
        match &mut self {
            Subject::Kernel(Kernel { work, .. })
            | Subject::Copy(Memcpy { work, .. })
            | Subject::Memset(Memset { work, .. }) => (work.span, work.correlation) = Default::default(),
            Subject::Call(call) => (call.span, call.correlation, call.thread) = Default::default(),
            Subject::CommCall(call) => (call.span, call.thread) = Default::default(),
            Subject::Range(range) if range.thread == range.end_thread => {
                (range.span, range.thread, range.end_thread) = Default::default()
            }
            Subject::Range(range) => range.span = Span::default(),
            Subject::Mark(mark) => (mark.time, mark.thread) = Default::default(),
            Subject::Operator(operator) => (operator.span, operator.thread) = Default::default(),
            Subject::StackSample(sample) => (sample.span, sample.thread) = Default::default(),
        }
        self
    }
}

#[derive(Default)]
pub struct Descriptors {
    numbers: FxHashMap<Subject, u32>,
    count: u32,
    demangled: Demangled,
}

impl Descriptors {
    #[inline]
    pub fn number(&mut self, subject: Subject, run: &Run, canvas: &mut impl Canvas) -> io::Result<u32> {
        let subject = subject.in_general();
        if let Some(&number) = self.numbers.get(&subject) {
            return Ok(number);
        }
        self.numbers.insert(subject, self.count);
        let descriptor = self.describe(subject, run);
        self.add(&descriptor, canvas)
    }

    /// `values` are those of one launch.
    pub fn number_measured(&mut self, values: &[Measurement], run: &Run, canvas: &mut impl Canvas) -> io::Result<u32> {
        let Measurement { work, kernel, grid, block, .. } = values[0];
        let mut descriptor =
            self.describe(Subject::Kernel(Kernel { work, name: kernel, grid, block, ..Kernel::default() }), run);
        for own in values {
            let unmeasured = || Argument::Text("not measured".to_owned());
            descriptor.with(
                run.names.get(own.counter),
                own.value.map_or_else(unmeasured, |value| Argument::Real(value.get())),
            );
        }
        self.add(&descriptor, canvas)
    }

    fn add(&mut self, descriptor: &SliceDescriptor, canvas: &mut impl Canvas) -> io::Result<u32> {
        self.count += 1;
        canvas.add_descriptor(descriptor).map(|()| self.count - 1)
    }

    fn describe(&mut self, subject: Subject, run: &Run) -> SliceDescriptor {
        let (mut descriptor, names) = (SliceDescriptor { name: String::new(), arguments: Vec::new() }, &run.names);
        descriptor.name = match subject {
            Subject::Kernel(kernel) => {
                descriptor.with_place(kernel.work, kernel.graph_node(), names).with_launch(kernel);
                self.demangled.of(names, kernel.name).to_owned()
            }
            Subject::Copy(copy) => {
                let [from, to] = copy.devices.map(|device| (copy.devices[0] != copy.devices[1]).then_some(device));
                descriptor.with_place(copy.work, copy.graph_node(), names).with_known("bytes", copy.bytes);
                descriptor.with_known("from device", from).with_known("to device", to);
                let kind = copy.kind.abbreviation().unwrap_or(copy.kind.label());
                format!("Memcpy {kind}{}", bracketed(&[copy.source, copy.destination]))
            }
            Subject::Memset(memset) => {
                descriptor
                    .with_place(memset.work, memset.graph_node(), names)
                    .with_known("bytes", memset.bytes)
                    .with_known("value", Some(memset.value));
                format!("Memset{}", bracketed(&[memset.memory]))
            }
            Subject::Call(call) => {
                descriptor.with_known("result", call.result.filter(|_| call.failed()));
                descriptor.with_stack("", names.stack(call.stack));
                symbol::call_name(names.get(call.name)).to_owned()
            }
            Subject::CommCall(CommCall { name, communicator, peer, bytes, stack, .. }) => {
                let communicator = Some(names.get(communicator)).filter(|own| !own.is_empty());
                communicator.inspect(|&own| descriptor.with("communicator", Argument::Text(own.to_owned())));
                descriptor.with_known("peer", peer).with_known("bytes", bytes).with_stack("", names.stack(stack));
                names.get(name).to_owned()
            }
            Subject::Range(range) => {
                descriptor
                    .with_known("ended on thread", (range.thread != range.end_thread).then_some(range.end_thread));
                descriptor.with_known("never closed", range.open.then_some(1u32));
                names.marker(range.domain, range.name).into_owned()
            }
            Subject::StackSample(StackSample { state, stack, holder, holder_stack, .. }) => {
                descriptor.with_stack("", names.stack(stack));
                descriptor
                    .with_known("holder", Some(holder).filter(|&id| id != 0))
                    .with_stack("holder ", names.stack(holder_stack));
                let line = names.stack(stack).user_frame().filter(|_| state == ThreadState::Running);
                line.map_or(state.label().to_owned(), |own| format!("{} ({})", own.function, own.short_place()))
            }
            Subject::Mark(mark) => names.marker(mark.domain, mark.name).into_owned(),
            Subject::Operator(operator) => {
                let shapes = Some(names.get(operator.shapes)).filter(|own| !own.is_empty());
                shapes.inspect(|&own| descriptor.with("Input Dims", Argument::Text(own.to_owned())));
                names.get(operator.name).to_owned()
            }
        };
        descriptor
    }
}

/// The keys are PyTorch's, where it has them.
impl SliceDescriptor {
    fn with(&mut self, key: &str, value: Argument) {
        self.arguments.push((key.to_owned(), value));
    }

    fn with_known(&mut self, key: &str, value: Option<impl Into<u64>>) -> &mut SliceDescriptor {
        value.into_iter().for_each(|value| self.with(key, Argument::Number(value.into())));
        self
    }

    fn with_stack(&mut self, whose: &str, stack: Stack<'_>) {
        if let Some(frame) = stack.user_frame() {
            self.with(&format!("{whose}file"), Argument::Text(frame.file.to_owned()));
            self.with_known(&format!("{whose}line"), Some(frame.line).filter(|&line| line > 0));
            self.with(&format!("{whose}function"), Argument::Text(frame.function.to_owned()));
            let frames = Vec::from_iter(stack.frames().map(|own| own.to_string()));
            self.with(&format!("{whose}stack"), Argument::Stack(frames.join("\n")));
        }
    }

    fn with_place(
        &mut self,
        GpuWork { queue, graph, .. }: GpuWork,
        node: GraphNode,
        names: &Names,
    ) -> &mut SliceDescriptor {
        let unless_zero = |id: u32| (id != 0).then_some(id);
        self.with_known("device", Some(queue.device)).with_known("context", unless_zero(queue.context));
        self.with_known("stream", Some(queue.stream)).with_known("graph id", unless_zero(graph));
        self.with_known("graph node id", node.number.map(|_| node.id_in(graph)));
        let captured_in = names.captured_in(node.capture.captured_in);
        let [operator, shapes] = captured_in.operator().map_or(["", ""], |own| [own.name, own.detail]);
        let texts = [("operator", operator), ("Input Dims", shapes), ("ranges", &captured_in.range_path())];
        texts
            .into_iter()
            .filter(|own| !own.1.is_empty())
            .for_each(|(key, text)| self.with(key, Argument::Text(text.to_owned())));
        self.with_stack("", names.stack(node.capture.stack));
        self
    }

    fn with_launch(&mut self, kernel: Kernel) {
        for (key, shape) in
            [("grid", kernel.grid), ("block", kernel.block)].into_iter().filter(|(_, shape)| shape[0] > 0)
        {
            self.with(key, Argument::Shape(shape));
        }
        let shared = [kernel.static_shared_bytes, kernel.dynamic_shared_bytes].into_iter().flatten().map(u64::from);
        self.with_known("registers per thread", kernel.registers_per_thread);
        self.with_known("shared memory", shared.reduce(|sum, bytes| sum + bytes));
        self.with_known("dynamic shared memory", kernel.dynamic_shared_bytes.filter(|&bytes| bytes > 0));
        self.with_known("local memory per thread", kernel.local_bytes_per_thread.filter(|&bytes| bytes > 0));
    }
}

/// " (Pinned -> Device)", or nothing where the trace does not tell.
fn bracketed(memories: &[MemoryKind]) -> String {
    if memories.contains(&MemoryKind::Unrecorded) {
        return String::new();
    }
    format!(" ({})", memories.iter().map(|memory| memory.label()).collect::<Vec<_>>().join(" -> "))
}
