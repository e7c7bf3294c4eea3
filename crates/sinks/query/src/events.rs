//! Reads some columns of a table of events, on all cores.

use std::io;
use std::sync::Mutex;

use gpu_prof_core::{Field, Fields, Kind, Kinds, NO_CORRELATION, ProcessId, Row, Run, Span, Type as FieldType};
use gpu_prof_sink_tables::{Spelled, Table, Type, Value};
use gpu_prof_system::guest::lock;
use gpu_prof_trace::{Checked, Events, Fold, Place, Steps, Trace};
use rustc_hash::FxHashMap;

use crate::column::{Column, Texts, cell_of_number};
use crate::launches::{Origin, Origins};
use crate::packed::Packed;
use crate::schema::{AROUND, RANK, STEP, columns_of, has_launches};

#[derive(Clone, Copy)]
pub enum Source {
    /// One of the values of that field.
    Field(&'static Field, usize),
    /// The same of a piece of work's stack, which outside graphs is that of its launch.
    Launch(&'static Field, usize),
    Around(usize),
    Rank,
    /// With the cell that holds the correlation.
    Step(usize),
}

impl Source {
    pub fn of(table: Table, kind: &Kind, column: usize) -> Source {
        let name = columns_of(table)[column].0;
        let around = AROUND.iter().position(|&own| own == name).filter(|_| has_launches(table));
        let correlation = |field: &Field| match field.of_type {
            FieldType::Work => {
                Some(Fields::named(kind.as_set(), &["correlation"]).without_times().columns_of(kind).ilog2() as usize)
            }
            FieldType::Correlation => Some(field.column),
            _ => None,
        };
        match (around, table.field_of(column)) {
            (Some(at), _) => Source::Around(at),
            (_, Some((field, at)))
                if matches!(field.of_type, FieldType::Stack) && Kinds::GPU_WORK.includes(kind.as_set()) =>
            {
                Source::Launch(field, at)
            }
            (_, Some((field, at))) => Source::Field(field, at),
            _ if name == RANK => Source::Rank,
            _ => {
                debug_assert_eq!(name, STEP);
                Source::Step(
                    kind.fields.iter().find_map(correlation).expect("only a table with a correlation has a step"),
                )
            }
        }
    }

    pub fn needs_origins(self) -> bool {
        matches!(self, Source::Launch(..) | Source::Around(_))
    }

    fn fields(self, kind: &Kind) -> Fields {
        match self {
            Source::Field(field, _) if matches!(field.of_type, FieldType::Unless { .. }) => Fields::all(kind.as_set()),
            Source::Field(field, _) => Fields::named(kind.as_set(), &[field.name]),
            Source::Step(_) => Fields::named(kind.as_set(), &["correlation"]),
            Source::Launch(..) | Source::Around(_) | Source::Rank => Fields::named(kind.as_set(), &[]),
        }
    }
}

/// What the sources need beside the events. Each is empty if none does.
#[derive(Clone, Copy)]
pub struct Joins<'a> {
    pub origins: &'a [Origins],
    pub steps: &'a Steps,
}

/// Any two scans of a table give its rows in the same order.
pub fn read(
    trace: &Trace,
    kind: &'static Kind,
    wanted: &[(Source, Type)],
    joins: Joins<'_>,
) -> io::Result<(Vec<Column>, Checked)> {
    let texts = Vec::from_iter(wanted.iter().map(|_| Mutex::default()));
    let scan = Scan::new(Wanted { run: trace.run(), kind, columns: wanted, joins, texts: &texts });
    let (Scan { mut pieces, .. }, checked) = trace.fold(scan, kind.as_set())?;
    pieces.sort_unstable_by_key(|piece| piece.place);
    let mut columns = Vec::from_iter(
        wanted.iter().zip(&texts).map(|(own, texts)| Column::new(own.1, std::mem::take(&mut *lock(texts)))),
    );
    for Piece { rows, cells, .. } in pieces {
        columns.iter_mut().zip(cells).for_each(|(column, cells)| (0..rows).for_each(|at| column.push(cells.get(at))));
    }
    Ok((columns, checked))
}

#[derive(Clone, Copy)]
struct Wanted<'a> {
    run: &'a Run,
    kind: &'static Kind,
    columns: &'a [(Source, Type)],
    joins: Joins<'a>,
    texts: &'a [Mutex<Texts>],
}

struct Piece {
    place: Place,
    rows: usize,
    cells: Vec<Packed>,
}

struct Scan<'a> {
    wanted: Wanted<'a>,
    pieces: Vec<Piece>,
    spelled: Spelled,
    /// For each column, the cells of the ids that the last process has had so far. A text is slow to look up.
    known: (ProcessId, Vec<FxHashMap<i64, i64>>),
    rows: Vec<(Row, Span, Origin)>,
}

impl<'a> Scan<'a> {
    fn new(wanted: Wanted<'a>) -> Self {
        let known = (ProcessId(0), vec![FxHashMap::default(); wanted.columns.len()]);
        Scan { wanted, pieces: Vec::new(), spelled: Spelled::default(), known, rows: Vec::new() }
    }

    fn select(&mut self, Events { place, chunk, all, selected }: Events<'_>) {
        let [all, selected] = [all, selected].map(|own| own.lists()[self.wanted.kind.id as usize]);
        let origins = self.wanted.joins.origins.get(chunk.process.0).map_or(&[][..], |own| own.from(place));
        self.rows.clear();
        for at in 0..all.count() {
            let (row, next) = (all.row_at(at), self.rows.len());
            if all.count() == selected.count() || next < selected.count() && selected.row_at(next) == row {
                self.rows.push((row, all.span_at(at), origins.get(at).copied().unwrap_or_default()));
            }
        }
    }

    fn cells(&mut self, process: ProcessId, column: usize) -> Vec<i64> {
        let Scan { wanted: Wanted { run, columns, joins, texts, .. }, spelled, known, rows, .. } = self;
        let (known, texts, rows) = (&mut known.1[column], &texts[column], rows.iter());
        let mut of_id = |field: &Field, at, id: i64| {
            *known.entry(id).or_insert_with(|| {
                let mut row = Row::default();
                row[field.column] = id;
                lock(texts).cell_of(spelled.value(run, process, (field, at), &row, Span::default()))
            })
        };
        match columns[column] {
            (Source::Launch(field, at), _) => {
                rows.map(|(.., origin)| of_id(field, at, origin.stack.0.into())).collect()
            }
            (Source::Field(field, at), kind) if kind == Type::Text || matches!(field.of_type, FieldType::Stack) => {
                rows.map(|(row, ..)| of_id(field, at, row[field.column])).collect()
            }
            (Source::Field(field, at), _) => rows
                .map(|(row, span, _)| cell_of_number(spelled.value(run, process, (field, at), row, *span)))
                .collect(),
            (Source::Around(at), _) => {
                let spell = |around| match &*joins.origins[process.0].spell(&run.names, around)[at] {
                    "" => cell_of_number(Value::Missing),
                    text => lock(texts).cell_of(text.into()),
                };
                rows.map(|(.., own)| *known.entry(own.around.into()).or_insert_with(|| spell(own.around))).collect()
            }
            (Source::Rank, _) => vec![cell_of_number(run.processes[process.0].rank.into()); rows.len()],
            (Source::Step(cell), _) => {
                let step = |(row, span, _): &(Row, Span, _)| match (joins.steps.of(process)?, row[cell] as u64) {
                    (found, NO_CORRELATION) => found.step_at(span.start),
                    (found, correlation) => found.step_of(correlation),
                };
                rows.map(|own| cell_of_number(step(own).map(|step| step.number).into())).collect()
            }
        }
    }
}

impl Fold for Scan<'_> {
    fn fields(&self) -> Fields {
        self.wanted.columns.iter().fold(Fields::NONE, |all, own| all.and(own.0.fields(self.wanted.kind)))
    }

    fn empty(&self) -> Self {
        Scan::new(self.wanted)
    }

    fn add(&mut self, events: Events<'_>) {
        let process = events.chunk.process;
        if std::mem::replace(&mut self.known.0, process) != process {
            self.known.1.iter_mut().for_each(FxHashMap::clear);
        }
        self.select(events);
        let cells = (0..self.wanted.columns.len()).map(|column| Packed::new(&self.cells(process, column))).collect();
        self.pieces.push(Piece { place: events.place, rows: self.rows.len(), cells });
    }

    fn merge(&mut self, mut other: Self) {
        self.pieces.append(&mut other.pieces);
    }
}
