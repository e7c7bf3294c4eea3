//! Each kind of event as a row.

use std::io;

use gpu_prof_core::{
    CapturedIn, CopyKind, EventList, Field, MemoryKind, MetricValue, NameForm, NameId, Names, Process, ProcessId, Row,
    Run, Span, Type,
};
use gpu_prof_strings::symbol;
use rustc_hash::FxHashMap;

use crate::Table;
use crate::stacks::{self, UserLines};
use crate::value::{Value, unless_default};

/// What is slow to work out from a name, and is needed for many rows.
#[derive(Default)]
pub struct Spelled {
    /// A kernel's symbol demangled, or the path of the ranges that a node was captured in.
    texts: FxHashMap<NameId, String>,
    lines: UserLines,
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
    spelled: &mut Spelled,
    mut add: impl FnMut(&[Value<'_>]) -> io::Result<()>,
) -> io::Result<()> {
    let fields = Table::of(events.kind()).fields();
    (0..events.count()).try_for_each(|index| {
        let (row, span, mut values) = (events.row_at(index), events.span_at(index), Vec::with_capacity(40));
        fields.iter().for_each(|field| spelled.note(&run.names, field, &row));
        fields.iter().for_each(|field| push_values(field, (&row, span), run, id, spelled, &mut values));
        add(&values)
    })
}

impl Spelled {
    /// One of the values that a field of an event has.
    #[inline]
    pub fn value<'a>(
        &'a mut self,
        run: &'a Run,
        id: ProcessId,
        (field, at): (&Field, usize),
        row: &Row,
        span: Span,
    ) -> Value<'a> {
        self.note(&run.names, field, row);
        let mut picked = Picked { before: Some(at), value: Value::Missing };
        push_values(field, (row, span), run, id, self, &mut picked);
        picked.value
    }

    #[inline]
    fn note(&mut self, names: &Names, field: &Field, row: &Row) {
        let id = NameId(row[field.column] as u32);
        match field.of_type {
            Type::Symbol => {
                _ = self.texts.entry(id).or_insert_with(|| names.kernel(id, NameForm::Demangled).into_owned())
            }
            Type::CapturedIn => _ = self.texts.entry(id).or_insert_with(|| names.captured_in(id).range_path()),
            Type::Stack => self.lines.note(names, id),
            _ => {}
        }
    }
}

struct Picked<'a> {
    before: Option<usize>,
    value: Value<'a>,
}

impl<'a> Extend<Value<'a>> for Picked<'a> {
    #[inline]
    fn extend<Values: IntoIterator<Item = Value<'a>>>(&mut self, values: Values) {
        for value in values {
            self.value = if self.before == Some(0) { value } else { self.value };
            self.before = self.before.and_then(|count| count.checked_sub(1));
        }
    }
}

#[inline]
fn push_values<'a>(
    field: &Field,
    (row, span): (&Row, Span),
    run: &'a Run,
    id: ProcessId,
    Spelled { texts, lines }: &'a Spelled,
    out: &mut impl Extend<Value<'a>>,
) {
    let process = &run.processes[id.0];
    let (cells, cell) = (&row[field.column..], row[field.column]);
    let name = || run.names.get(NameId(cell as u32));
    let spelled = || texts[&NameId(cell as u32)].as_str();
    let unless = |none: i64, cell: i64| if cell == none { Value::Missing } else { Value::Integer(cell) };
    match field.of_type {
        Type::Moment | Type::Span => out.extend(when(id, process, span)),
        Type::Work => {
            out.extend(when(id, process, span));
            let [device, stream] = [cells[2], cells[4]].map(Value::Integer);
            out.extend([device, unless(0, cells[3]), stream, unless(-1, cells[5]), unless(0, cells[6])]);
        }
        Type::Number | Type::Size => out.extend([Value::Integer(cell)]),
        Type::OptionalId => out.extend([unless(0, cell)]),
        Type::Unless { flag } => out.extend([if row[flag] == 0 { Value::Integer(cell) } else { Value::Missing }]),
        Type::OptionalNumber => out.extend([(cell as u64).checked_sub(1).into()]),
        Type::Correlation => out.extend([unless(-1, cell)]),
        Type::Flag => out.extend([Value::Flag(cell != 0)]),
        Type::Enum(label) => out.extend([unless_default(label(cell))]),
        Type::Direction => out.extend([CopyKind::from_code(cell).label().into()]),
        Type::Memory => out.extend([unless_default(MemoryKind::from_code(cell).label())]),
        Type::Value => {
            out.extend([MetricValue::from_cell(cell).map_or(Value::Missing, |value| Value::Real(value.get()))])
        }
        Type::Shape => out.extend(cells[..3].iter().map(|&length| unless(0, length))),
        Type::Devices => out.extend(cells[..2].iter().copied().map(Value::Integer)),
        Type::Name => out.extend([name().into()]),
        Type::OptionalName => out.extend([unless_default(name())]),
        Type::Stack => {
            out.extend([unless(0, cell)]);
            out.extend(stacks::values(lines.of(NameId(cell as u32)).unwrap_or_default()));
        }
        Type::CapturedIn => {
            let operator = CapturedIn(name()).operator().map_or(["", ""], |own| [own.name, own.detail]);
            out.extend(operator.into_iter().chain([spelled()]).map(unless_default));
        }
        Type::Symbol => out.extend([spelled(), name()].map(Value::Text)),
        Type::Function => out.extend([symbol::call_name(name()).into()]),
        Type::Counter => out.extend([name().into(), unless_default(process.unit_of(name()))]),
    }
}
