//! Each kind of event as a row.

use std::io;

use gpu_prof_core::{
    CapturedIn, CopyKind, Demangled, EventList, Field, MemoryKind, MetricValue, NameId, Process, ProcessId, Row, Run,
    Span, Type,
};
use gpu_prof_strings::symbol;
use rustc_hash::FxHashMap;

use crate::Table;
use crate::stacks::{self, UserLines};
use crate::value::{Value, unless_default};

/// What is slow to work out from a name, and is needed for many rows.
#[derive(Default)]
pub struct Spelled {
    demangled: Demangled,
    lines: UserLines,
    /// Those of the ranges that nodes were captured in.
    paths: FxHashMap<i64, String>,
}

/// The columns that every event begins with.
pub fn when(id: ProcessId, process: &Process, span: Span) -> [Value<'static>; 4] {
    [(id.0 as u64).into(), unless_default(process.pid), Value::Integer(span.start), Value::Integer(span.duration())]
}

/// Gives `add` the row of each event.
pub fn each_row(
    run: &Run,
    id: ProcessId,
    events: &dyn EventList,
    Spelled { demangled, lines, paths }: &mut Spelled,
    mut add: impl FnMut(&[Value<'_>]) -> io::Result<()>,
) -> io::Result<()> {
    let (process, fields) = (&run.processes[id.0], Table::of(events.kind()).fields());
    let symbol = fields.iter().find(|field| matches!(field.of_type, Type::Symbol));
    let stacks = Vec::from_iter(fields.iter().filter(|field| matches!(field.of_type, Type::Stack)));
    let captured_in = fields.iter().find(|field| matches!(field.of_type, Type::CapturedIn));
    (0..events.count()).try_for_each(|index| {
        let (row, mut values) = (events.row_at(index), Vec::with_capacity(40));
        let kernel = symbol.map_or("", |field| demangled.of(&run.names, NameId(row[field.column] as u32)));
        stacks.iter().for_each(|field| lines.note(&run.names, NameId(row[field.column] as u32)));
        if let Some(id) = captured_in.map(|field| row[field.column]).filter(|&id| id != 0) {
            paths.entry(id).or_insert_with(|| run.names.captured_in(NameId(id as u32)).range_path());
        }
        values.extend(when(id, process, events.span_at(index)));
        fields.iter().for_each(|field| push_values(field, &row, run, process, (kernel, lines, paths), &mut values));
        add(&values)
    })
}

/// `kernel` is the row's symbol, demangled.
#[inline]
fn push_values<'a>(
    field: &Field,
    row: &Row,
    run: &'a Run,
    process: &'a Process,
    (kernel, lines, paths): (&'a str, &'a UserLines, &'a FxHashMap<i64, String>),
    out: &mut Vec<Value<'a>>,
) {
    let (cells, cell) = (&row[field.column..], row[field.column]);
    let name = || run.names.get(NameId(cell as u32));
    let unless = |none: i64, cell: i64| if cell == none { Value::Missing } else { Value::Integer(cell) };
    match field.of_type {
        Type::Moment | Type::Span => {}
        Type::Work => {
            let [device, stream] = [cells[2], cells[4]].map(Value::Integer);
            out.extend([device, unless(0, cells[3]), stream, unless(-1, cells[5]), unless(0, cells[6])]);
        }
        Type::Number | Type::Size => out.push(Value::Integer(cell)),
        Type::OptionalId => out.push(unless(0, cell)),
        Type::Unless { flag } => out.push(if row[flag] == 0 { Value::Integer(cell) } else { Value::Missing }),
        Type::OptionalNumber => out.push((cell as u64).checked_sub(1).into()),
        Type::Correlation => out.push(unless(-1, cell)),
        Type::Flag => out.push(Value::Flag(cell != 0)),
        Type::Enum(label) => out.push(unless_default(label(cell))),
        Type::Direction => out.push(CopyKind::from_code(cell).label().into()),
        Type::Memory => out.push(unless_default(MemoryKind::from_code(cell).label())),
        Type::Value => out.push(MetricValue::from_cell(cell).map_or(Value::Missing, |value| Value::Real(value.get()))),
        Type::Shape => out.extend(cells[..3].iter().map(|&length| unless(0, length))),
        Type::Devices => out.extend(cells[..2].iter().copied().map(Value::Integer)),
        Type::Name => out.push(name().into()),
        Type::OptionalName => out.push(unless_default(name())),
        Type::Stack => {
            out.push(unless(0, cell));
            out.extend(stacks::values(lines.of(NameId(cell as u32)).unwrap_or_default()));
        }
        Type::CapturedIn => {
            let operator = CapturedIn(name()).operator().map_or(["", ""], |own| [own.name, own.detail]);
            out.extend(operator.into_iter().chain([paths.get(&cell).map_or("", |own| own)]).map(unless_default));
        }
        Type::Symbol => out.extend([kernel, name()].map(Value::Text)),
        Type::Function => out.push(symbol::call_name(name()).into()),
        Type::Counter => out.extend([name().into(), unless_default(process.unit_of(name()))]),
    }
}
