//! A table whose cells know what they are, so that each output can show them in its own way.

use std::borrow::Cow;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use gpu_prof_core::{NO_CORRELATION, Nanos};

use crate::distribution::Statistics;
use crate::naming::{Name, Naming};
use crate::number::Number;

/// Its cells are made a row at a time, as they are written.
pub struct Table<'a> {
    pub(crate) columns: Vec<Column>,
    pub(crate) naming: Naming<'a>,
    rows: usize,
    fill: Fill<'a>,
}

type Fill<'a> = Arc<dyn Fn(usize, &mut Vec<Cell>) + Send + Sync + 'a>;

const ROWS_IN_A_BLOCK: usize = 512;

impl<'a> Table<'a> {
    pub(crate) fn new<Row: Send + Sync + 'a>(
        columns: Vec<Column>,
        naming: Naming<'a>,
        rows: Vec<Row>,
        cells: impl Fn(&Row, &mut Vec<Cell>) + Send + Sync + 'a,
    ) -> Self {
        Table { columns, naming, rows: rows.len(), fill: Arc::new(move |index, out| cells(&rows[index], out)) }
    }

    pub fn len(&self) -> usize {
        self.rows
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    pub(crate) fn block(&self, rows: Range<usize>) -> Block<'a> {
        Block { rows, fill: self.fill.clone() }
    }
}

/// Some rows, which any thread can write out.
#[derive(Clone)]
pub struct Block<'a> {
    pub rows: Range<usize>,
    fill: Fill<'a>,
}

impl Block<'_> {
    #[inline]
    pub fn row(&self, index: usize, cells: &mut Vec<Cell>) {
        cells.clear();
        (self.fill)(index, cells);
    }
}

type EachBlock<'a, 'b> = &'b mut dyn FnMut(Block<'a>) -> io::Result<()>;

/// A table with a row for each event. Those are not held: the trace is read each time that it is written.
pub struct Listing<'a> {
    columns: Vec<Column>,
    naming: Naming<'a>,
    /// Before any filter.
    events: u64,
    scan: Box<dyn Fn(EachBlock<'a, '_>) -> io::Result<()> + 'a>,
}

impl<'a> Listing<'a> {
    pub(crate) fn new<Row: Send + Sync + 'a>(
        columns: Vec<Column>,
        naming: Naming<'a>,
        events: u64,
        scan: impl Fn(&mut dyn FnMut(Row) -> io::Result<()>) -> io::Result<()> + 'a,
        cells: impl Fn(&Row, &mut Vec<Cell>) + Copy + Send + Sync + 'a,
    ) -> Self {
        let block =
            move |rows: Vec<Row>| Block { rows: 0..rows.len(), fill: Arc::new(move |at, out| cells(&rows[at], out)) };
        let scan = move |each: EachBlock<'a, '_>| {
            let mut rows = Vec::with_capacity(ROWS_IN_A_BLOCK);
            scan(&mut |row| {
                rows.push(row);
                if rows.len() < ROWS_IN_A_BLOCK {
                    return Ok(());
                }
                each(block(std::mem::replace(&mut rows, Vec::with_capacity(ROWS_IN_A_BLOCK))))
            })?;
            if rows.is_empty() { Ok(()) } else { each(block(rows)) }
        };
        Listing { columns, naming, events, scan: Box::new(scan) }
    }
}

/// Those of a report.
pub enum Rows<'a> {
    Table(Table<'a>),
    Listing(Listing<'a>),
}

impl<'a> Rows<'a> {
    /// There may be fewer.
    pub fn expected(&self) -> u64 {
        match self {
            Rows::Table(table) => table.rows as u64,
            Rows::Listing(listing) => listing.events,
        }
    }

    pub(crate) fn head(&self) -> (&[Column], Naming<'a>) {
        let (Rows::Table(Table { columns, naming, .. }) | Rows::Listing(Listing { columns, naming, .. })) = self;
        (columns, *naming)
    }

    pub(crate) fn each_block(&self, each: EachBlock<'a, '_>) -> io::Result<()> {
        match self {
            Rows::Listing(listing) => (listing.scan)(each),
            Rows::Table(table) => (0..table.rows)
                .step_by(ROWS_IN_A_BLOCK)
                .try_for_each(|first| each(table.block(first..table.rows.min(first + ROWS_IN_A_BLOCK)))),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Column {
    /// In CSV and JSON, where scripts match on it.
    pub header: String,
    /// On a terminal, where each cell has its own unit. A column without one is not shown there.
    pub label: Option<Cow<'static, str>>,
    /// A narrow terminal goes without the highest first, and never without 0.
    pub spare: u8,
    /// Names share the room that values leave, and are shortened to fit it.
    pub holds_names: bool,
}

impl Column {
    pub fn number(header: impl Into<String>, label: &'static str) -> Column {
        Column { label: Some(label.into()), ..Column::hidden(header) }
    }

    pub fn name(header: impl Into<String>, label: &'static str) -> Column {
        Column { holds_names: true, ..Column::number(header, label) }
    }

    pub fn of_counter(name: &str, unit: &str) -> Column {
        let header = if unit.is_empty() { name.to_owned() } else { format!("{name} ({unit})") };
        Column { label: Some(header.clone().into()), ..Column::hidden(header) }
    }

    pub fn hidden(header: impl Into<String>) -> Column {
        Column { header: header.into(), label: None, spare: 0, holds_names: false }
    }

    /// Otherwise only programs get it.
    pub fn shown_if(self, is_shown: bool) -> Column {
        if is_shown { self } else { Column::hidden(self.header) }
    }

    pub fn spare(self, spare: u8) -> Column {
        Column { spare, ..self }
    }

    /// Those of [`Cell::spread`]. Only the mean is always shown.
    pub fn spread(prefix: &str, unit: &str) -> [Column; 5] {
        let column =
            |label| Column::number(format!("{prefix}{label} ({unit})"), label).spare(2 * u8::from(label != "Avg"));
        ["Avg", "Med", "Min", "Max", "StdDev"].map(column)
    }
}

#[derive(Clone, Debug, Default)]
pub enum Cell {
    #[default]
    Empty,
    /// A number that names something, and so has no separators.
    Id(i64),
    Count(u64),
    /// On the run's time axis.
    Moment(Nanos),
    Duration(Nanos),
    /// In nanoseconds, with this many decimals in CSV and JSON.
    Time(Number, u32),
    Bytes(Number),
    /// In bytes, which CSV and JSON give exactly.
    Size(u64),
    BytesPerSecond(Number),
    Percent(Number),
    /// A share that is gained or lost, where 1 is 100%.
    Change(f64),
    Mean(Number),
    /// A counter's value.
    Metric(f64),
    /// In bytes a second.
    Bandwidth(f64),
    FlopPerSecond(f64),
    /// Where 1 is 100%.
    Share(f64),
    /// Empty for programs, and for people the reason.
    Absent(&'static str),
    Word(&'static str),
    Text(String),
    /// A file's path. People get only its name, and this line of it.
    File(String, u32),
    Name(Name),
    /// At this depth of a tree.
    Branch(u32, Name),
}

impl Cell {
    pub fn id(id: impl Into<i64>) -> Cell {
        Cell::Id(id.into())
    }

    pub fn correlation(id: u64) -> Cell {
        if id == NO_CORRELATION { Cell::Empty } else { Cell::Id(id as i64) }
    }

    pub fn text(text: &str) -> Cell {
        if text.is_empty() { Cell::Empty } else { Cell::Text(text.to_owned()) }
    }

    /// Empty where the trace does not tell.
    pub fn of<Value>(value: Option<Value>, cell: impl FnOnce(Value) -> Cell) -> Cell {
        value.map_or(Cell::Empty, cell)
    }

    pub fn total_time(nanos: u128) -> Cell {
        Cell::Time(Number::whole(nanos), 0)
    }

    /// Mean, median, least, most and deviation. `cell` is also given the decimals that a time has.
    pub fn spread(statistics: &Statistics, cell: impl Fn(Number, u32) -> Cell) -> [Cell; 5] {
        let Statistics { mean, median, min, max, deviation, .. } = *statistics;
        [(mean, 1), (median, 1), (Number::whole(min), 0), (Number::whole(max), 0), (deviation, 1)]
            .map(|(number, places)| cell(number, places))
    }
}
