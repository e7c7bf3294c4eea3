//! The SDK's records as events. It calls nothing, and is tested on records of the real SDK.

#[cfg(test)]
mod tests;

use gpu_prof_core::{ApiCall, ApiLayer, CallRole, GpuWork, Kernel, Memcpy, NameId, Queue};
use rocprofiler_sys::{
    CallRecord, CopyRecord, CounterHeader, CounterValue, DispatchInfo, KernelRecord, Work, buffer, kind,
};
use rustc_hash::FxHashMap;
use zerocopy::FromBytes;

use crate::clock::Clock;
use crate::ffi::Version;
use crate::kernels::{self, Shape, Symbols};
use crate::topology::Devices;

/// The HIP call that asked for some work, and its stream. It travels as the work's external correlation id, since the
/// SDK's own id is that of the innermost call, which with HSA traced is not HIP's.
#[derive(Clone, Copy, Default)]
pub struct Origin {
    /// 0 is none.
    pub call: u64,
    pub stream: u32,
}

impl Origin {
    const CALL_BITS: u32 = 40;

    pub fn packed(self) -> u64 {
        let call = if self.call >> Self::CALL_BITS == 0 { self.call } else { 0 };
        call | u64::from(self.stream) << Self::CALL_BITS
    }

    fn unpacked(bits: u64) -> Origin {
        Origin { call: bits & ((1 << Self::CALL_BITS) - 1), stream: (bits >> Self::CALL_BITS) as u32 }
    }
}

pub enum Decoded {
    Call(ApiCall),
    Copy(Memcpy),
    Kernel {
        dispatch: u64,
        kernel: Kernel,
    },
    /// That many values of the dispatch follow.
    Counted {
        dispatch: u64,
        values: u64,
    },
    Value(CounterValue),
}

pub struct Decoder {
    pub version: Version,
    pub clock: Clock,
    pub devices: Devices,
    pub symbols: Symbols,
    /// By kind and operation.
    pub calls: FxHashMap<(u32, u32), (NameId, CallRole)>,
    /// What calls returned, by correlation, until their records come. A record does not have it.
    pub results: FxHashMap<u64, u32>,
}

pub fn read<Record: FromBytes>(bytes: &[u8]) -> Option<Record> {
    Record::read_from_prefix(bytes).ok().map(|(record, _)| record)
}

pub fn shape(info: &DispatchInfo) -> Shape {
    Shape {
        grid: info.grid,
        workgroup: info.workgroup,
        group_bytes: info.group_bytes,
        private_bytes: info.private_bytes,
    }
}

impl Decoder {
    /// `None` for a record that was not asked for, or is too short.
    pub fn decode(&mut self, category: u32, kind: u32, bytes: &[u8]) -> Option<Decoded> {
        let counted = |info: DispatchInfo, values| Decoded::Counted { dispatch: info.dispatch, values };
        match (category, kind) {
            (buffer::TRACING, buffer::KERNEL) => read(bytes).map(|KernelRecord { work, info }| {
                let kernel = shape(&info).kernel(self.symbols.get(info.kernel), self.work(&work, Some(&info)));
                Decoded::Kernel { dispatch: info.dispatch, kernel }
            }),
            (buffer::TRACING, buffer::COPY) => read(bytes).map(|CopyRecord { work, destination, source, bytes }| {
                let [source, destination] = [source, destination].map(|agent| self.devices.id(agent));
                Decoded::Copy(kernels::copy(self.work(&work, None), source, destination, bytes))
            }),
            (buffer::TRACING, _) if self.version.has_ancestors() => self.call::<1>(read(bytes)?),
            (buffer::TRACING, _) => self.call::<0>(read(bytes)?),
            (buffer::COUNTERS, buffer::COUNTER_HEADER) if self.version.times_counters() => {
                read(bytes).map(|header: CounterHeader<2>| counted(header.info, header.values))
            }
            (buffer::COUNTERS, buffer::COUNTER_HEADER) => {
                read(bytes).map(|header: CounterHeader<0>| counted(header.info, header.values))
            }
            (buffer::COUNTERS, buffer::COUNTER_VALUE) => read(bytes).map(Decoded::Value),
            _ => None,
        }
    }

    fn call<const ANCESTORS: usize>(&mut self, record: CallRecord<ANCESTORS>) -> Option<Decoded> {
        let &(name, role) = self.calls.get(&(record.kind, record.operation))?;
        Some(Decoded::Call(ApiCall {
            span: self.clock.span(record.start, record.end),
            thread: record.thread as u32,
            correlation: record.correlation,
            name,
            layer: if record.kind == kind::HIP { ApiLayer::Runtime } else { ApiLayer::Driver },
            role,
            result: self.results.remove(&record.correlation),
            stack: NameId::default(),
        }))
    }

    fn work(&self, record: &Work, info: Option<&DispatchInfo>) -> GpuWork {
        GpuWork {
            span: self.clock.span(record.start, record.end),
            ..self.placed(record.correlation, record.external, info)
        }
    }

    /// Work without its times. Where the SDK tells no streams, a kernel's queue stands for its stream.
    pub fn placed(&self, correlation: u64, external: u64, info: Option<&DispatchInfo>) -> GpuWork {
        let origin = Origin::unpacked(external);
        let device = info.and_then(|info| self.devices.id(info.agent)).unwrap_or(0);
        let stream = info.filter(|_| !self.version.has_streams()).map_or(origin.stream, |info| info.queue as u32);
        GpuWork {
            queue: Queue { device, stream, ..Queue::default() },
            correlation: if origin.call == 0 { correlation } else { origin.call },
            ..GpuWork::default()
        }
    }
}
