//! The fields of one JSON event that gpu-prof has a use for. They may come in any order.

use std::io::Read;

use gpu_prof_core::{CopyKind, MemoryKind, Nanos, Span};
use gpu_prof_system::limits;

use super::spellings;
use crate::decimal::decimal;
use crate::json::{Scanned, Scanner};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Category {
    #[default]
    Other,
    Kernel,
    Copy,
    Memset,
    RuntimeCall,
    DriverCall,
    Annotation,
    Operator,
    Python,
    /// A launch and its counters, in Kineto's counter mode.
    ProfilerRange,
    /// The same in gpu-prof's own export.
    Measured,
    /// In gpu-prof's own export.
    Warning,
}

impl Category {
    /// The capitalised names are those of 2021.
    fn named(name: &[u8]) -> Category {
        match name {
            b"kernel" | b"Kernel" => Category::Kernel,
            b"gpu_memcpy" | b"Memcpy" => Category::Copy,
            b"gpu_memset" | b"Memset" => Category::Memset,
            b"cuda_runtime" | b"Runtime" => Category::RuntimeCall,
            b"cuda_driver" => Category::DriverCall,
            b"user_annotation" => Category::Annotation,
            b"cpu_op" | b"Operator" => Category::Operator,
            b"python_function" => Category::Python,
            b"cuda_profiler_range" => Category::ProfilerRange,
            b"measured_kernel" => Category::Measured,
            b"warning" => Category::Warning,
            _ => Category::Other,
        }
    }
}

#[derive(Default)]
pub struct Event {
    pub name: Vec<u8>,
    /// Either may be a number or any text.
    pub pid: Vec<u8>,
    pub tid: Vec<u8>,
    /// The name that a metadata event gives.
    pub given_name: Vec<u8>,
    /// Of an operator's inputs.
    pub shapes: Vec<u8>,
    /// Of the user's line, in gpu-prof's own export.
    pub file: Vec<u8>,
    pub function: Vec<u8>,
    pub values: Values,
    pub collective: CollectiveTexts,
    /// By name. A value that is no number was not measured.
    pub counters: Vec<(Vec<u8>, Option<f64>)>,
}

/// PyTorch puts these on NCCL's kernels from 2024 on.
#[derive(Default)]
pub struct CollectiveTexts {
    pub operation: Vec<u8>,
    pub group: Vec<u8>,
    pub members: Vec<u8>,
    pub element_type: Vec<u8>,
}

#[derive(Clone, Copy, Default)]
pub struct Values {
    pub phase: u8,
    pub category: Category,
    start: Option<Nanos>,
    duration: Option<Nanos>,
    pub device: Option<u32>,
    pub context: Option<u32>,
    pub stream: Option<u32>,
    pub graph: Option<u32>,
    pub node: Option<u64>,
    pub correlation: Option<u64>,
    pub bytes: Option<u64>,
    /// The source and the destination of a copy between devices.
    pub peers: [Option<u32>; 2],
    /// These two are in a transfer's name, except with Cuspy.
    pub direction: Option<CopyKind>,
    pub memories: [Option<MemoryKind>; 2],
    /// What a memset writes.
    pub value: Option<u32>,
    pub line: Option<u32>,
    pub registers: Option<u32>,
    pub shared_bytes: Option<u32>,
    /// Those that go into a collective, and those that come out.
    pub elements: [Option<u64>; 2],
    pub group_size: Option<u32>,
    pub sequence: Option<u64>,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub memory: MemoryValues,
}

#[derive(Clone, Copy, Default)]
pub struct MemoryValues {
    pub device_type: Option<u32>,
    /// It is negative for a free.
    pub change: Option<i64>,
    pub address: Option<u64>,
    pub allocated: Option<u64>,
    pub reserved: Option<u64>,
}

impl Values {
    pub fn moment(&self) -> Option<Nanos> {
        self.start.filter(|&time| time != 0 && Span::new(time, time).is_possible())
    }

    pub fn span(&self) -> Span {
        let span = |(start, duration): (Nanos, Nanos)| Some(Span::new(start, start.checked_add(duration)?));
        self.start.zip(self.duration).and_then(span).unwrap_or(Span::IMPOSSIBLE)
    }
}

impl Event {
    /// Replaces this with the next event, and keeps its memory.
    pub fn read(&mut self, scanner: &mut Scanner<impl Read>) -> Scanned {
        let Event { name, pid, tid, given_name, shapes, file, function, values, collective, counters } = self;
        let CollectiveTexts { operation, group, members, element_type } = collective;
        [&mut *name, pid, tid, given_name, shapes, file, function, operation, group, members, element_type]
            .into_iter()
            .for_each(Vec::clear);
        *values = Values::default();
        counters.clear();
        scanner.element(|scanner, key| {
            if key == b"args" {
                return scanner.object(|scanner, key| {
                    let text = match key {
                        b"name" => &mut *given_name,
                        b"Collective name" => &mut *operation,
                        b"Process Group Name" => &mut *group,
                        b"Process Group Ranks" => &mut *members,
                        b"Input Dims" | b"Input dims" => return read_shapes(scanner, shapes, 0),
                        b"file" => &mut *file,
                        b"function" => &mut *function,
                        b"dtype" => &mut *element_type,
                        _ => return read_value(scanner, key, values, counters),
                    };
                    scanner.scalar().map(|own| own.clone_into(text))
                });
            }
            let text = scanner.scalar()?;
            match key {
                b"ph" => values.phase = text.first().copied().unwrap_or(0),
                b"cat" => values.category = Category::named(text),
                // Microseconds, whatever `displayTimeUnit` says.
                b"ts" => values.start = decimal(text, 3),
                b"dur" => values.duration = decimal(text, 3),
                b"name" => text.clone_into(name),
                b"pid" => text.clone_into(pid),
                b"tid" => text.clone_into(tid),
                _ => {}
            }
            Ok(())
        })
    }
}

fn read_value(
    scanner: &mut Scanner<impl Read>,
    key: &[u8],
    values: &mut Values,
    counters: &mut Vec<(Vec<u8>, Option<f64>)>,
) -> Scanned {
    match key {
        b"device" | b"inDevice" | b"Device Id" => values.device = scanner.number()?,
        b"context" | b"inContext" => values.context = scanner.number()?,
        b"stream" => values.stream = scanner.number()?,
        b"graph id" => values.graph = scanner.number()?,
        b"graph node id" => values.node = scanner.number()?,
        b"correlation" => values.correlation = scanner.number()?,
        b"bytes" => values.bytes = scanner.number()?,
        b"fromDevice" | b"from device" => values.peers[0] = scanner.number()?,
        b"toDevice" | b"to device" => values.peers[1] = scanner.number()?,
        b"copy kind" => values.direction = spellings::direction(scanner.scalar()?),
        b"src kind" | b"memory kind" => values.memories[0] = spellings::memory(scanner.scalar()?),
        b"dst kind" => values.memories[1] = spellings::memory(scanner.scalar()?),
        b"value" => values.value = scanner.number()?,
        b"registers per thread" => values.registers = scanner.number()?,
        b"shared memory" => values.shared_bytes = scanner.number()?,
        b"In msg nelems" => values.elements[0] = scanner.number()?,
        b"Out msg nelems" => values.elements[1] = scanner.number()?,
        b"Group size" => values.group_size = scanner.number()?,
        b"line" => values.line = scanner.number()?,
        b"Seq" => values.sequence = scanner.number()?,
        b"Device Type" => values.memory.device_type = scanner.number()?,
        b"Bytes" => values.memory.change = scanner.number()?,
        b"Addr" => values.memory.address = scanner.number()?,
        b"Total Allocated" => values.memory.allocated = scanner.number()?,
        b"Total Reserved" => values.memory.reserved = scanner.number()?,
        b"grid" => values.grid = shape(scanner)?,
        b"block" => values.block = shape(scanner)?,
        // NVIDIA's counters are named as in `dram__bytes.sum`, and their event's category may come after them.
        _ if values.category == Category::Measured || key.windows(2).any(|pair| pair == b"__") => {
            let value = std::str::from_utf8(scanner.scalar()?).ok().and_then(|text| text.parse().ok());
            counters.push((key.to_owned(), value));
        }
        _ => scanner.skip()?,
    }
    Ok(())
}

/// As PyTorch spells them for NVTX. A list of tensors is as deep as they go, and gpu-prof's own export has them as text.
fn read_shapes(scanner: &mut Scanner<impl Read>, text: &mut Vec<u8>, depth: usize) -> Scanned {
    if scanner.peek()? != b'[' || depth == 3 || text.len() > limits::NAME_BYTES {
        return scanner.scalar().map(|own| text.extend(own.iter().take(limits::NAME_BYTES.saturating_sub(text.len()))));
    }
    text.push(b'[');
    let first = text.len();
    scanner.array(|scanner| {
        text.extend(if (first + 1..=limits::NAME_BYTES).contains(&text.len()) { &b", "[..] } else { b"" });
        read_shapes(scanner, text, depth + 1)
    })?;
    text.push(b']');
    Ok(())
}

fn shape(scanner: &mut Scanner<impl Read>) -> Scanned<[u32; 3]> {
    let mut sizes = [0; 3];
    let mut places = sizes.iter_mut();
    scanner.array(|scanner| {
        scanner.number().map(|size| places.next().into_iter().for_each(|place| *place = size.unwrap_or(0)))
    })?;
    Ok(sizes)
}
