//! `cuda_gpu_trace`

use std::io;
use std::iter::repeat_n;

use gpu_prof_core::{
    Batch, Chunk, CopyKind, Fields, GpuWork, Kinds, MemoryKind, NameId, Nanos, ProcessId, Span, WorkKind,
};
use gpu_prof_trace::{Item, Launch, Place, Query, Record, Sorter, Timed};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

use super::innermost::Innermost;
use crate::context::Context;
use crate::naming::Name;
use crate::number::Number;
use crate::table::{Cell, Column, Listing};

const KERNEL_COLUMNS: usize = 9;
const TRANSFER_COLUMNS: usize = 4;
const KERNEL: u32 = WorkKind::Kernel as u32;
const COPY: u32 = WorkKind::Copy as u32;

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Row {
    span: Span,
    place: Place,
    correlation: u64,
    /// A kernel's registers and two kinds of shared memory, or else the bytes. Each is one more than its value.
    sizes: [u64; 3],
    process: u32,
    kind: u32,
    /// A kernel's name, or a copy's kind.
    what: u32,
    /// The device, the context, the green context and the stream.
    queue: [u32; 4],
    /// A kernel's grid and block, or else two kinds of memory.
    details: [u32; 6],
    /// One more than the name of the range that it was launched in, if that is to be shown.
    range: u32,
}

impl Record for Row {
    type Key = (Nanos, u32, u32, Place);

    #[inline]
    fn key(&self) -> Self::Key {
        (self.span.start, self.process, self.kind, self.place)
    }
}

impl Timed for Row {
    fn time(&self) -> Nanos {
        self.span.start
    }
}

fn columns() -> Vec<Column> {
    vec![
        Column::number("Start (ns)", "Start"),
        Column::number("Duration (ns)", "Time"),
        Column::number("CorrId", "Id").spare(3),
        Column::number("GrdX", "GrdX").spare(1),
        Column::number("GrdY", "GrdY").spare(5),
        Column::number("GrdZ", "GrdZ").spare(5),
        Column::number("BlkX", "BlkX").spare(1),
        Column::number("BlkY", "BlkY").spare(6),
        Column::number("BlkZ", "BlkZ").spare(6),
        Column::number("Reg/Trd", "Regs").spare(4),
        Column::number("StcSMem (MB)", "Static").spare(7),
        Column::number("DymSMem (MB)", "Dynamic").spare(7),
        Column::number("Bytes (MB)", "Size").spare(1),
        Column::number("Throughput (MB/s)", "Rate").spare(3),
        Column::number("SrcMemKd", "From").spare(8),
        Column::number("DstMemKd", "To").spare(8),
        Column::name("Device", "Device").spare(9),
        Column::hidden("Ctx"),
        Column::hidden("GreenCtx"),
        Column::number("Strm", "Stream"),
        Column::name("Name", "Name"),
    ]
}

pub fn listing(context: Context<'_>) -> Listing<'_> {
    let trace = context.trace;
    let scan = move |each: &mut dyn FnMut(Row) -> io::Result<()>| {
        let mut ranges = ranges_of_kernels(context)?;
        trace.ordered(&trace.processes(), Fields::all(Kinds::GPU_WORK), add_rows, |&row| {
            each(Row { range: ranges.pop_if(|own| own.place == row.place)?.map_or(0, |own| own.range), ..row })
        })
    };
    Listing::new(columns(), context.naming, trace.count(Kinds::GPU_WORK), scan, cells)
}

/// Rows that have only their key and their range.
fn ranges_of_kernels(context: Context<'_>) -> io::Result<Sorter<Row>> {
    let (trace, mut rows) = (context.trace, Sorter::new(context.trace.scratch()));
    let query = Query { intervals: Kinds::RANGES, launch: Some(Launch::Shortest), ..Query::NOTHING };
    for process in trace.processes().into_iter().filter(|_| context.names_ranges) {
        let mut innermost = Innermost::default();
        trace.sweep(&[process], query, &mut |item| match item {
            Item::Call(call, work) if call.is_launch() => {
                let (around, row) =
                    (innermost.around(call), Row { process: process.0 as u32, kind: KERNEL, ..Row::new_zeroed() });
                let kernels = work.iter().filter(|own| own.kernel().is_some());
                let mut in_ranges = kernels.filter_map(|own| Some((own, innermost.of(context, own, around)?)));
                in_ranges.try_for_each(|(own, range)| {
                    rows.push(Row { span: own.span, place: own.place, range: range.0 + 1, ..row })
                })
            }
            _ => innermost.follow(context, &item),
        })?;
    }
    rows.sort();
    Ok(rows)
}

fn add_rows(first: Place, chunk: &Chunk, batch: &Batch, rows: &mut Vec<Row>) {
    let row =
        |GpuWork { span, queue, correlation, .. }, place, kind: WorkKind, what, sizes: [Option<u64>; 3], details| Row {
            span,
            place,
            correlation,
            sizes: sizes.map(|size| size.map_or(0, |size| size.saturating_add(1))),
            process: chunk.process.0 as u32,
            kind: kind as u32,
            what,
            queue: [queue.device, queue.context, queue.green_context, queue.stream],
            details,
            range: 0,
        };
    let memories = |from: MemoryKind, to: MemoryKind| [from as u32, to as u32, 0, 0, 0, 0];
    rows.extend(batch.kernels.iter().zip(first.onwards()).map(|(own, place)| {
        let sizes = [own.registers_per_thread, own.static_shared_bytes, own.dynamic_shared_bytes];
        let ([gx, gy, gz], [bx, by, bz]) = (own.grid, own.block);
        row(
            own.work,
            place,
            WorkKind::Kernel,
            own.name.0,
            sizes.map(|own| own.map(u64::from)),
            [gx, gy, gz, bx, by, bz],
        )
    }));
    rows.extend(batch.copies.iter().zip(first.onwards()).map(|(own, place)| {
        row(
            own.work,
            place,
            WorkKind::Copy,
            own.kind as u32,
            [own.bytes, None, None],
            memories(own.source, own.destination),
        )
    }));
    rows.extend(batch.memsets.iter().zip(first.onwards()).map(|(own, place)| {
        row(own.work, place, WorkKind::Memset, 0, [own.bytes, None, None], memories(own.memory, MemoryKind::Unrecorded))
    }));
}

fn cells(row: &Row, cells: &mut Vec<Cell>) {
    let (sizes, [device, queue @ ..]) = (row.sizes.map(|size| size.checked_sub(1)), row.queue);
    cells.extend([
        Cell::Moment(row.span.start),
        Cell::Duration(row.span.duration()),
        Cell::correlation(row.correlation),
    ]);
    let name = if row.kind == KERNEL {
        cells.extend(row.details.map(unless_zero));
        cells.extend([Cell::of(sizes[0], |own| Cell::Id(own as i64)), size(sizes[1]), size(sizes[2])]);
        cells.extend(repeat_n(Cell::Empty, TRANSFER_COLUMNS));
        Name::Kernel(NameId(row.what), row.range.checked_sub(1).map(NameId))
    } else {
        let nanos = row.span.duration() as u64;
        let rate = sizes[0].filter(|_| nanos > 0).map(|bytes| Number::ratio(u128::from(bytes) * 1_000_000_000, nanos));
        cells.extend(repeat_n(Cell::Empty, KERNEL_COLUMNS));
        cells.extend([size(sizes[0]), Cell::of(rate, Cell::BytesPerSecond)]);
        cells.extend(row.details[..2].iter().map(|&memory| Cell::Word(MemoryKind::from_code(memory.into()).label())));
        Name::Transfer((row.kind == COPY).then(|| CopyKind::from_code(row.what.into())))
    };
    cells.push(Cell::Name(Name::Device(ProcessId(row.process as usize), device)));
    cells.extend(queue.map(unless_zero));
    cells.push(Cell::Name(name));
}

fn unless_zero(number: u32) -> Cell {
    if number == 0 { Cell::Empty } else { Cell::id(number) }
}

fn size(bytes: Option<u64>) -> Cell {
    Cell::of(bytes.map(Number::whole), Cell::Bytes)
}
