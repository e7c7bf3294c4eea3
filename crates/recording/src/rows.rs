//! Each kind of event as a row of integers. The order of the columns is the format: new ones go at the end.

use gpu_prof_core::{
    ApiCall, ApiLayer, Batch, CallRole, Collective, CopyKind, Figure, GpuWork, Kernel, Kinds, Mark, Measurement,
    Memcpy, MemoryKind, Memset, NameId, Nanos, Operator, Queue, Range, RangeStyle, Sample, Span,
};

use crate::chunk::{self, Chunk, MAX_ROWS, kind};
use crate::columns::{self, MAX_COLUMNS, Row};

/// What stored times count from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Axis {
    /// The host's boot, so that a time of 0 is one that the vendor never measured.
    Boot,
    /// The start of the run, which an event may well come before.
    Run,
}

impl Axis {
    fn allows(self, span: Span) -> bool {
        if self == Axis::Boot { span.was_measured() } else { span.is_possible() }
    }
}

/// Takes a part's own clock and name ids to those of the whole run.
#[derive(Clone, Copy)]
pub struct Rebase<'a> {
    pub shift: Nanos,
    pub axis: Axis,
    pub names: &'a [NameId],
    /// For an id whose text was in a damaged chunk.
    pub lost_name: NameId,
}

impl Rebase<'_> {
    pub fn name(&self, id: i64) -> NameId {
        self.names.get(id as usize).copied().unwrap_or(self.lost_name)
    }

    pub fn span(&self, span: Span) -> Span {
        if self.axis.allows(span) { span.shifted(self.shift) } else { Span::IMPOSSIBLE }
    }

    fn lasting(&self, start: i64, duration: i64) -> Span {
        self.span(Span::new(start, start.wrapping_add(duration)))
    }

    fn work(&self, row: &Row) -> GpuWork {
        let queue = Queue {
            device: row[2] as u32,
            context: row[3] as u32,
            stream: row[4] as u32,
            green_context: row[7] as u32,
        };
        GpuWork { span: self.lasting(row[0], row[1]), queue, correlation: row[5] as u64, graph: row[6] as u32 }
    }
}

fn work_cells(work: &GpuWork) -> [i64; 8] {
    let GpuWork { span, queue, correlation, graph } = *work;
    let [device, context, stream, graph] = [queue.device, queue.context, queue.stream, graph].map(i64::from);
    [span.start, span.duration(), device, context, stream, correlation as i64, graph, queue.green_context.into()]
}

/// One more than the value, so that 0 is a value that the trace does not tell.
fn optional_cell(value: Option<impl Into<u64>>) -> i64 {
    value.map_or(0, |value| value.into().saturating_add(1) as i64)
}

fn optional<Value: TryFrom<u64>>(cell: i64) -> Option<Value> {
    (cell as u64).checked_sub(1)?.try_into().ok()
}

/// The bits of a double, inverted so that 0 is a NaN: a value that was not measured.
fn figure_cell(figure: Option<Figure>) -> i64 {
    figure.map_or(0, |figure| !figure.get().to_bits() as i64)
}

fn figure(cell: i64) -> Option<Figure> {
    Figure::new(f64::from_bits(!cell as u64))
}

trait Stored: Sized {
    const KIND: u32;
    fn span(&self) -> Span;
    fn cells(&self) -> impl IntoIterator<Item = i64>;
    fn from_row(row: &Row, rebase: &Rebase<'_>) -> Self;
}

impl Stored for Kernel {
    const KIND: u32 = kind::KERNELS;

    fn span(&self) -> Span {
        self.work.span
    }

    fn cells(&self) -> impl IntoIterator<Item = i64> {
        let resources = [
            self.registers_per_thread,
            self.static_shared_bytes,
            self.dynamic_shared_bytes,
            self.local_bytes_per_thread,
        ];
        let own = [self.name.0].into_iter().chain(self.grid).chain(self.block).map(i64::from);
        work_cells(&self.work).into_iter().chain(own).chain(resources.map(optional_cell))
    }

    #[inline]
    fn from_row(row: &Row, rebase: &Rebase<'_>) -> Self {
        Kernel {
            work: rebase.work(row),
            name: rebase.name(row[8]),
            grid: [row[9] as u32, row[10] as u32, row[11] as u32],
            block: [row[12] as u32, row[13] as u32, row[14] as u32],
            registers_per_thread: optional(row[15]),
            static_shared_bytes: optional(row[16]),
            dynamic_shared_bytes: optional(row[17]),
            local_bytes_per_thread: optional(row[18]),
        }
    }
}

impl Stored for Memcpy {
    const KIND: u32 = kind::COPIES;

    fn span(&self) -> Span {
        self.work.span
    }

    fn cells(&self) -> impl IntoIterator<Item = i64> {
        let own = [optional_cell(self.bytes), self.kind as i64, self.source as i64, self.destination as i64];
        work_cells(&self.work).into_iter().chain(own).chain(self.devices.map(i64::from))
    }

    #[inline]
    fn from_row(row: &Row, rebase: &Rebase<'_>) -> Self {
        Memcpy {
            work: rebase.work(row),
            bytes: optional(row[8]),
            kind: CopyKind::from_code(row[9]),
            source: MemoryKind::from_code(row[10]),
            destination: MemoryKind::from_code(row[11]),
            devices: [row[12] as u32, row[13] as u32],
        }
    }
}

impl Stored for Memset {
    const KIND: u32 = kind::MEMSETS;

    fn span(&self) -> Span {
        self.work.span
    }

    fn cells(&self) -> impl IntoIterator<Item = i64> {
        work_cells(&self.work).into_iter().chain([optional_cell(self.bytes), self.value.into(), self.memory as i64])
    }

    #[inline]
    fn from_row(row: &Row, rebase: &Rebase<'_>) -> Self {
        Memset {
            work: rebase.work(row),
            bytes: optional(row[8]),
            value: row[9] as u32,
            memory: MemoryKind::from_code(row[10]),
        }
    }
}

impl Stored for ApiCall {
    const KIND: u32 = kind::CALLS;

    fn span(&self) -> Span {
        self.span
    }

    fn cells(&self) -> impl IntoIterator<Item = i64> {
        let ApiCall { span, thread, correlation, name, layer, role, result } = *self;
        [
            span.start,
            span.duration(),
            thread.into(),
            correlation as i64,
            name.0.into(),
            layer as i64,
            role as i64,
            optional_cell(result),
        ]
    }

    #[inline]
    fn from_row(row: &Row, rebase: &Rebase<'_>) -> Self {
        ApiCall {
            span: rebase.lasting(row[0], row[1]),
            thread: row[2] as u32,
            correlation: row[3] as u64,
            name: rebase.name(row[4]),
            layer: ApiLayer::from_code(row[5]),
            role: CallRole::from_code(row[6]),
            result: optional(row[7]),
        }
    }
}

impl Stored for Range {
    const KIND: u32 = kind::RANGES;

    fn span(&self) -> Span {
        self.span
    }

    fn cells(&self) -> impl IntoIterator<Item = i64> {
        let [thread, end_thread, domain, name] =
            [self.thread, self.end_thread, self.domain.0, self.name.0].map(i64::from);
        [self.span.start, self.span.duration(), thread, end_thread, domain, name, self.style as i64, self.open.into()]
    }

    #[inline]
    fn from_row(row: &Row, rebase: &Rebase<'_>) -> Self {
        Range {
            span: rebase.lasting(row[0], row[1]),
            thread: row[2] as u32,
            end_thread: row[3] as u32,
            domain: rebase.name(row[4]),
            name: rebase.name(row[5]),
            style: RangeStyle::from_code(row[6]),
            open: row[7] != 0,
        }
    }
}

impl Stored for Mark {
    const KIND: u32 = kind::MARKS;

    fn span(&self) -> Span {
        Mark::span(self)
    }

    fn cells(&self) -> impl IntoIterator<Item = i64> {
        [self.time, self.thread.into(), self.domain.0.into(), self.name.0.into()]
    }

    #[inline]
    fn from_row(row: &Row, rebase: &Rebase<'_>) -> Self {
        let time = rebase.lasting(row[0], 0).start;
        Mark { time, thread: row[1] as u32, domain: rebase.name(row[2]), name: rebase.name(row[3]) }
    }
}

impl Stored for Measurement {
    const KIND: u32 = kind::MEASUREMENTS;

    fn span(&self) -> Span {
        self.work.span
    }

    fn cells(&self) -> impl IntoIterator<Item = i64> {
        let own = [self.kernel.0].into_iter().chain(self.grid).chain(self.block).chain([self.counter.0]);
        work_cells(&self.work).into_iter().chain(own.map(i64::from)).chain([figure_cell(self.value)])
    }

    fn from_row(row: &Row, rebase: &Rebase<'_>) -> Self {
        let Kernel { work, name, grid, block, .. } = Kernel::from_row(row, rebase);
        Measurement { work, kernel: name, grid, block, counter: rebase.name(row[15]), value: figure(row[16]) }
    }
}

impl Stored for Sample {
    const KIND: u32 = kind::SAMPLES;

    fn span(&self) -> Span {
        self.span
    }

    fn cells(&self) -> impl IntoIterator<Item = i64> {
        [self.span.start, self.span.duration(), self.device.into(), self.counter.0.into(), figure_cell(self.value)]
    }

    #[inline]
    fn from_row(row: &Row, rebase: &Rebase<'_>) -> Self {
        let span = rebase.lasting(row[0], row[1]);
        Sample { span, device: row[2] as u32, counter: rebase.name(row[3]), value: figure(row[4]) }
    }
}

impl Stored for Collective {
    const KIND: u32 = kind::COLLECTIVES;

    fn span(&self) -> Span {
        self.span
    }

    fn cells(&self) -> impl IntoIterator<Item = i64> {
        let Collective { span, thread, correlation, operation, communicator, sequence, bytes, ranks } = *self;
        let [thread, operation, communicator] = [thread, operation.0, communicator.0].map(i64::from);
        let [sequence, bytes, ranks] = [sequence, bytes, ranks.map(u64::from)].map(optional_cell);
        [span.start, span.duration(), thread, correlation as i64, operation, communicator, sequence, bytes, ranks]
    }

    fn from_row(row: &Row, rebase: &Rebase<'_>) -> Self {
        Collective {
            span: rebase.lasting(row[0], row[1]),
            thread: row[2] as u32,
            correlation: row[3] as u64,
            operation: rebase.name(row[4]),
            communicator: rebase.name(row[5]),
            sequence: optional(row[6]),
            bytes: optional(row[7]),
            ranks: optional(row[8]),
        }
    }
}

impl Stored for Operator {
    const KIND: u32 = kind::OPERATORS;

    fn span(&self) -> Span {
        self.span
    }

    fn cells(&self) -> impl IntoIterator<Item = i64> {
        [self.span.start, self.span.duration(), self.thread.into(), self.name.0.into(), self.shapes.0.into()]
    }

    #[inline]
    fn from_row(row: &Row, rebase: &Rebase<'_>) -> Self {
        let span = rebase.lasting(row[0], row[1]);
        Operator { span, thread: row[2] as u32, name: rebase.name(row[3]), shapes: rebase.name(row[4]) }
    }
}

/// Keeps its columns between batches: to give them back to the system each time would stall the program's threads.
pub struct Encoder {
    axis: Axis,
    columns: Vec<Vec<i64>>,
}

impl Encoder {
    pub fn new(axis: Axis) -> Self {
        Encoder { axis, columns: vec![Vec::new(); MAX_COLUMNS] }
    }

    /// `process` is 0 in a part, which has only the one.
    pub fn append(&mut self, batch: &Batch, process: usize, out: &mut Vec<u8>) {
        self.append_kind(&batch.kernels, process, out);
        self.append_kind(&batch.copies, process, out);
        self.append_kind(&batch.memsets, process, out);
        self.append_kind(&batch.calls, process, out);
        self.append_kind(&batch.ranges, process, out);
        self.append_kind(&batch.marks, process, out);
        self.append_kind(&batch.measurements, process, out);
        self.append_kind(&batch.samples, process, out);
        self.append_kind(&batch.collectives, process, out);
        self.append_kind(&batch.operators, process, out);
    }

    fn append_kind<Event: Stored>(&mut self, events: &[Event], process: usize, out: &mut Vec<u8>) {
        for events in events.chunks(MAX_ROWS) {
            let columns = &mut self.columns[..events[0].cells().into_iter().count()];
            columns.iter_mut().for_each(Vec::clear);
            for event in events {
                event.cells().into_iter().enumerate().for_each(|(column, cell)| columns[column].push(cell));
            }
            let span = events.iter().map(Event::span).filter(|&span| self.axis.allows(span)).reduce(Span::union);
            let kind = chunk::kind_of_process(Event::KIND, process);
            chunk::append(out, kind, events.len(), span.unwrap_or_default(), &columns::encode(columns));
        }
    }
}

/// `None` for a chunk that holds no events.
pub fn kind_in(chunk: &Chunk) -> Option<Kinds> {
    match chunk.kind {
        kind::COLLECTIVES => Some(Kinds::COLLECTIVES),
        kind::OPERATORS => Some(Kinds::OPERATORS),
        kind => Kinds::EACH.get(kind.checked_sub(kind::KERNELS)? as usize).copied(),
    }
}

pub fn of_kinds(chunks: &[Chunk], kinds: Kinds) -> impl Iterator<Item = &Chunk> {
    chunks.iter().filter(move |chunk| kind_in(chunk).is_some_and(|kind| kinds.includes(kind)))
}

/// Adds the events of `chunk` to `batch`. After `None` the batch may hold some of them.
pub fn decode_chunk(chunk: &Chunk, payload: &[u8], rebase: &Rebase<'_>, batch: &mut Batch) -> Option<()> {
    fn decode<Event: Stored>(
        chunk: &Chunk,
        payload: &[u8],
        rebase: &Rebase<'_>,
        events: &mut Vec<Event>,
    ) -> Option<()> {
        events.reserve(chunk.rows);
        columns::decode(payload, chunk.rows, |row| events.push(Event::from_row(row, rebase)))
    }
    match chunk.kind {
        kind::KERNELS => decode(chunk, payload, rebase, &mut batch.kernels),
        kind::COPIES => decode(chunk, payload, rebase, &mut batch.copies),
        kind::MEMSETS => decode(chunk, payload, rebase, &mut batch.memsets),
        kind::CALLS => decode(chunk, payload, rebase, &mut batch.calls),
        kind::RANGES => decode(chunk, payload, rebase, &mut batch.ranges),
        kind::MARKS => decode(chunk, payload, rebase, &mut batch.marks),
        kind::MEASUREMENTS => decode(chunk, payload, rebase, &mut batch.measurements),
        kind::SAMPLES => decode(chunk, payload, rebase, &mut batch.samples),
        kind::COLLECTIVES => decode(chunk, payload, rebase, &mut batch.collectives),
        kind::OPERATORS => decode(chunk, payload, rebase, &mut batch.operators),
        _ => None,
    }
}
