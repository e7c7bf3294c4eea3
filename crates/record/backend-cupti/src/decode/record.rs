//! One activity record, translated.

use cupti_sys::*;
use gpu_prof_core::{
    ApiLayer, CopyKind, Device, GpuWork, GraphNode, Kernel, Memcpy, MemoryKind, Memset, NO_CORRELATION, Queue, Span,
};

use crate::layout::Layout;

/// A kernel's name and a device's are still pointers into CUPTI.
pub enum Record {
    Kernel(Kernel, usize),
    Copy(Memcpy),
    Memset(Memset),
    Graph(GpuWork),
    Call(RawCall),
    Device(Device, usize),
    Other,
}

pub struct RawCall {
    pub span: Span,
    pub layer: ApiLayer,
    pub id: u32,
    pub thread: u32,
    pub correlation: u32,
    pub result: u32,
}

#[derive(Clone, Copy)]
pub struct Fields<'a>(pub &'a [u8]);

impl Fields<'_> {
    /// Zeroes where the record is too short.
    fn array<const N: usize>(self, at: usize) -> [u8; N] {
        self.0.get(at..).and_then(|rest| rest.first_chunk()).copied().unwrap_or([0; N])
    }

    fn u8(self, at: usize) -> u8 {
        self.array::<1>(at)[0]
    }

    fn u16(self, at: usize) -> u16 {
        u16::from_ne_bytes(self.array(at))
    }

    pub fn u32(self, at: usize) -> u32 {
        u32::from_ne_bytes(self.array(at))
    }

    fn u64(self, at: usize) -> u64 {
        u64::from_ne_bytes(self.array(at))
    }

    fn xyz(self, x_at: usize) -> [u32; 3] {
        [0, 4, 8].map(|step| self.u32(x_at + step))
    }

    /// CUPTI gives none to the work in the body of a conditional node.
    #[inline]
    fn correlation(self, at: usize, graph_at: usize) -> u64 {
        match self.u32(at) {
            0 if self.u32(graph_at) != 0 => NO_CORRELATION,
            id => id.into(),
        }
    }

    fn node(self, at: usize) -> Option<u32> {
        GraphNode::of_id(self.u64(at)).number
    }

    fn span(self, start_at: usize, end_at: usize) -> Span {
        Span::new(self.u64(start_at) as i64, self.u64(end_at) as i64)
    }
}

/// The fields that every record of GPU work has, under the same names.
macro_rules! work {
    ($fields:expr, $at:expr) => {
        GpuWork {
            span: $fields.span($at.start, $at.end),
            queue: Queue {
                device: $fields.u32($at.device),
                context: $fields.u32($at.context),
                stream: $fields.u32($at.stream),
                green_context: 0,
            },
            correlation: $fields.correlation($at.correlation, $at.graph),
            graph: $fields.u32($at.graph),
        }
    };
}

/// CUPTI numbers kinds of copy and of memory as we do.
macro_rules! copy {
    ($fields:expr, $at:expr, $devices:expr) => {
        Record::Copy(Memcpy {
            work: work!($fields, $at),
            bytes: Some($fields.u64($at.bytes)),
            kind: CopyKind::from_code($fields.u8($at.kind).into()),
            source: MemoryKind::from_code($fields.u8($at.source).into()),
            destination: MemoryKind::from_code($fields.u8($at.destination).into()),
            devices: $devices.map(|at| $fields.u32(at)),
            node: $fields.node($at.node),
            ..Memcpy::default()
        })
    };
}

impl Record {
    #[inline]
    pub fn parse(layout: &Layout, kind: CUpti_ActivityKind, fields: Fields<'_>) -> Record {
        let Layout { kernel, copy, peer_copy, memset, graph, call, device } = layout;
        match kind {
            CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL => Record::Kernel(
                Kernel {
                    work: work!(fields, kernel),
                    grid: fields.xyz(kernel.grid),
                    block: fields.xyz(kernel.block),
                    registers_per_thread: Some(fields.u16(kernel.registers).into()),
                    static_shared_bytes: Some(fields.u32(kernel.static_shared)),
                    dynamic_shared_bytes: Some(fields.u32(kernel.dynamic_shared)),
                    local_bytes_per_thread: Some(fields.u32(kernel.local)),
                    node: fields.node(kernel.node),
                    ..Kernel::default()
                },
                fields.u64(kernel.name) as usize,
            ),
            CUPTI_ACTIVITY_KIND_MEMCPY => copy!(fields, copy, [copy.device; 2]),
            CUPTI_ACTIVITY_KIND_MEMCPY2 => {
                copy!(fields, peer_copy, [peer_copy.source_device, peer_copy.destination_device])
            }
            CUPTI_ACTIVITY_KIND_MEMSET => Record::Memset(Memset {
                work: work!(fields, memset),
                bytes: Some(fields.u64(memset.bytes)),
                value: fields.u32(memset.value),
                memory: MemoryKind::from_code(fields.u16(memset.memory).into()),
                node: fields.node(memset.node),
                ..Memset::default()
            }),
            CUPTI_ACTIVITY_KIND_GRAPH_TRACE => Record::Graph(work!(fields, graph)),
            CUPTI_ACTIVITY_KIND_RUNTIME | CUPTI_ACTIVITY_KIND_DRIVER => Record::Call(RawCall {
                span: fields.span(call.start, call.end),
                layer: if kind == CUPTI_ACTIVITY_KIND_RUNTIME { ApiLayer::Runtime } else { ApiLayer::Driver },
                id: fields.u32(call.id),
                thread: fields.u32(call.thread),
                correlation: fields.u32(call.correlation),
                result: fields.u32(call.result),
            }),
            CUPTI_ACTIVITY_KIND_DEVICE if fields.u8(device.visible) != 0 => Record::Device(
                Device {
                    id: fields.u32(device.id),
                    name: String::new(),
                    uuid: uuid_text(fields.array(device.uuid)),
                    architecture: format!("sm_{}{}", fields.u32(device.major), fields.u32(device.minor)),
                    memory_bytes: fields.u64(device.memory),
                    memory_bytes_per_second: fields.u64(device.bandwidth).saturating_mul(1000),
                    l2_cache_bytes: fields.u32(device.l2),
                    clock_khz: fields.u32(device.clock),
                    multiprocessors: fields.u32(device.multiprocessors),
                    threads_per_warp: fields.u32(device.warp),
                    max_warps_per_multiprocessor: fields.u32(device.warps),
                    max_blocks_per_multiprocessor: fields.u32(device.blocks),
                    registers_per_multiprocessor: fields.u32(device.registers),
                    shared_bytes_per_multiprocessor: fields.u32(device.shared),
                    max_threads_per_block: fields.u32(device.threads),
                },
                fields.u64(device.name) as usize,
            ),
            _ => Record::Other,
        }
    }

    #[inline]
    pub fn node(&self) -> Option<u32> {
        match *self {
            Record::Kernel(Kernel { node, .. }, _)
            | Record::Copy(Memcpy { node, .. })
            | Record::Memset(Memset { node, .. }) => node,
            _ => None,
        }
    }

    pub fn work(&self) -> Option<&GpuWork> {
        match self {
            Record::Kernel(Kernel { work, .. }, _)
            | Record::Copy(Memcpy { work, .. })
            | Record::Memset(Memset { work, .. })
            | Record::Graph(work) => Some(work),
            _ => None,
        }
    }
}

/// As `nvidia-smi -L` writes it.
pub fn uuid_text(bytes: [u8; 16]) -> String {
    let hex = format!("{:032x}", u128::from_be_bytes(bytes));
    format!("GPU-{}-{}-{}-{}-{}", &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..])
}
