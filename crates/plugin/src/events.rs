//! Each kind of event as its C struct, and back.

use gpu_prof_core::{
    ApiCall, ApiLayer, CallRole, CopyKind, Figure, GpuWork, Kernel, Kinds, Mark, Measurement, Memcpy, MemoryKind,
    Memset, NameId, Queue, Range, RangeStyle, Sample, Span,
};

use crate::abi::*;

pub trait Event: Sized {
    const KIND: u32;
    type Raw: Copy;

    fn to_raw(&self) -> Self::Raw;

    fn from_raw(raw: &Self::Raw) -> Self;
}

/// With bit N set for kind N.
pub fn mask_of(kinds: Kinds) -> u32 {
    Kinds::EACH.iter().zip(0..).filter(|&(&kind, _)| kinds.includes(kind)).map(|(_, bit)| 1 << bit).sum()
}

pub fn kinds_in(mask: u32) -> Kinds {
    let set = Kinds::EACH.iter().zip(0..).filter(|&(_, bit)| mask >> bit & 1 == 1);
    set.fold(Kinds::NONE, |kinds, (&kind, _)| kinds.and(kind))
}

fn raw_optional(value: Option<impl TryInto<i64>>) -> i64 {
    value.and_then(|value| value.try_into().ok()).unwrap_or(GPU_PROF_UNKNOWN.into())
}

fn raw_figure(figure: Option<Figure>) -> f64 {
    figure.map_or(f64::NAN, Figure::get)
}

fn raw_span(Span { start, end }: Span) -> gpu_prof_span {
    gpu_prof_span { start, end }
}

fn span(gpu_prof_span { start, end }: gpu_prof_span) -> Span {
    Span { start, end }
}

fn raw_work(GpuWork { span, queue, correlation, graph }: GpuWork) -> gpu_prof_work {
    let Queue { device, context, stream, green_context } = queue;
    gpu_prof_work {
        span: raw_span(span),
        correlation: correlation as i64,
        device,
        context,
        stream,
        green_context,
        graph,
    }
}

fn work(raw: gpu_prof_work) -> GpuWork {
    let gpu_prof_work { device, context, stream, green_context, graph, .. } = raw;
    let queue = Queue { device, context, stream, green_context };
    GpuWork { span: span(raw.span), queue, correlation: raw.correlation as u64, graph }
}

impl Event for Kernel {
    const KIND: u32 = GPU_PROF_KERNEL;
    type Raw = gpu_prof_kernel;

    fn to_raw(&self) -> Self::Raw {
        gpu_prof_kernel {
            work: raw_work(self.work),
            name: self.name.0,
            grid: self.grid,
            block: self.block,
            registers_per_thread: raw_optional(self.registers_per_thread),
            static_shared_bytes: raw_optional(self.static_shared_bytes),
            dynamic_shared_bytes: raw_optional(self.dynamic_shared_bytes),
            local_bytes_per_thread: raw_optional(self.local_bytes_per_thread),
        }
    }

    fn from_raw(raw: &Self::Raw) -> Self {
        Kernel {
            work: work(raw.work),
            name: NameId(raw.name),
            grid: raw.grid,
            block: raw.block,
            registers_per_thread: raw.registers_per_thread.try_into().ok(),
            static_shared_bytes: raw.static_shared_bytes.try_into().ok(),
            dynamic_shared_bytes: raw.dynamic_shared_bytes.try_into().ok(),
            local_bytes_per_thread: raw.local_bytes_per_thread.try_into().ok(),
        }
    }
}

impl Event for Memcpy {
    const KIND: u32 = GPU_PROF_COPY;
    type Raw = gpu_prof_copy;

    fn to_raw(&self) -> Self::Raw {
        gpu_prof_copy {
            work: raw_work(self.work),
            bytes: raw_optional(self.bytes),
            direction: self.kind as u32,
            source_memory: self.source as u32,
            destination_memory: self.destination as u32,
            source_device: self.devices[0],
            destination_device: self.devices[1],
        }
    }

    fn from_raw(raw: &Self::Raw) -> Self {
        Memcpy {
            work: work(raw.work),
            bytes: raw.bytes.try_into().ok(),
            kind: CopyKind::from_code(raw.direction.into()),
            source: MemoryKind::from_code(raw.source_memory.into()),
            destination: MemoryKind::from_code(raw.destination_memory.into()),
            devices: [raw.source_device, raw.destination_device],
        }
    }
}

impl Event for Memset {
    const KIND: u32 = GPU_PROF_MEMSET;
    type Raw = gpu_prof_memset;

    fn to_raw(&self) -> Self::Raw {
        let &Memset { work, bytes, value, memory } = self;
        gpu_prof_memset { work: raw_work(work), bytes: raw_optional(bytes), value, memory: memory as u32 }
    }

    fn from_raw(raw: &Self::Raw) -> Self {
        let memory = MemoryKind::from_code(raw.memory.into());
        Memset { work: work(raw.work), bytes: raw.bytes.try_into().ok(), value: raw.value, memory }
    }
}

impl Event for ApiCall {
    const KIND: u32 = GPU_PROF_CALL;
    type Raw = gpu_prof_call;

    fn to_raw(&self) -> Self::Raw {
        gpu_prof_call {
            span: raw_span(self.span),
            correlation: self.correlation as i64,
            result: raw_optional(self.result),
            thread: self.thread,
            name: self.name.0,
            layer: self.layer as u32,
            role: self.role as u32,
        }
    }

    fn from_raw(raw: &Self::Raw) -> Self {
        ApiCall {
            span: span(raw.span),
            correlation: raw.correlation as u64,
            result: raw.result.try_into().ok(),
            thread: raw.thread,
            name: NameId(raw.name),
            layer: ApiLayer::from_code(raw.layer.into()),
            role: CallRole::from_code(raw.role.into()),
        }
    }
}

impl Event for Range {
    const KIND: u32 = GPU_PROF_RANGE;
    type Raw = gpu_prof_range;

    fn to_raw(&self) -> Self::Raw {
        let &Range { span, thread, end_thread, domain: NameId(domain), name: NameId(name), style, open } = self;
        gpu_prof_range {
            span: raw_span(span),
            thread,
            end_thread,
            domain,
            name,
            style: style as u32,
            open: open.into(),
        }
    }

    fn from_raw(raw: &Self::Raw) -> Self {
        let (&gpu_prof_range { thread, end_thread, .. }, [domain, name]) = (raw, [raw.domain, raw.name].map(NameId));
        let style = RangeStyle::from_code(raw.style.into());
        Range { span: span(raw.span), thread, end_thread, domain, name, style, open: raw.open != 0 }
    }
}

impl Event for Mark {
    const KIND: u32 = GPU_PROF_MARK;
    type Raw = gpu_prof_mark;

    fn to_raw(&self) -> Self::Raw {
        gpu_prof_mark { span: raw_span(self.span()), thread: self.thread, domain: self.domain.0, name: self.name.0 }
    }

    fn from_raw(raw: &Self::Raw) -> Self {
        Mark { time: raw.span.start, thread: raw.thread, domain: NameId(raw.domain), name: NameId(raw.name) }
    }
}

impl Event for Measurement {
    const KIND: u32 = GPU_PROF_MEASUREMENT;
    type Raw = gpu_prof_measurement;

    fn to_raw(&self) -> Self::Raw {
        let &Measurement { work, kernel: NameId(kernel), grid, block, counter: NameId(counter), value } = self;
        gpu_prof_measurement { work: raw_work(work), value: raw_figure(value), kernel, grid, block, counter }
    }

    fn from_raw(raw: &Self::Raw) -> Self {
        let (&gpu_prof_measurement { grid, block, .. }, [kernel, counter]) =
            (raw, [raw.kernel, raw.counter].map(NameId));
        Measurement { work: work(raw.work), kernel, grid, block, counter, value: Figure::new(raw.value) }
    }
}

impl Event for Sample {
    const KIND: u32 = GPU_PROF_SAMPLE;
    type Raw = gpu_prof_sample;

    fn to_raw(&self) -> Self::Raw {
        let &Sample { span, device, counter: NameId(counter), value } = self;
        gpu_prof_sample { span: raw_span(span), value: raw_figure(value), device, counter }
    }

    fn from_raw(raw: &Self::Raw) -> Self {
        Sample { span: span(raw.span), device: raw.device, counter: NameId(raw.counter), value: Figure::new(raw.value) }
    }
}
