//! Tables for people: scaled units, shortened names, and lines that fit the terminal.

use std::collections::VecDeque;
use std::io::{self, Write};

use gpu_prof_strings::{text, units};
use gpu_prof_system::{Progress, parallel};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::naming::{Name, Naming};
use crate::number::Number;
use crate::table::{Block, Cell, Column, Rows, Table};

const GAP: usize = 2;
/// Columns are dropped until each column of names has this much room.
const NAME_ROOM: usize = 28;
const LEAST_NAME_ROOM: usize = 8;
const LONGEST_NAME: usize = 1000;
/// Of a long table, this many rows at each end set the widths.
const MEASURED_ROWS: usize = 1000;

struct Shown<'a> {
    index: usize,
    column: &'a Column,
    width: usize,
}

/// The header, then the rows.
pub fn terminal_lines<'a>(table: &'a Table<'_>, width: usize) -> impl Iterator<Item = String> + 'a {
    let (mut speller, mut cells, block) = (Speller::new(table.naming), Vec::new(), table.block(0..table.len()));
    let mut ends = Ends::default();
    ends.add(block.clone());
    let shown = lay_out(&table.columns, ends, width, &mut speller);
    [header(&shown)].into_iter().chain(block.rows.clone().map(move |index| {
        block.row(index, &mut cells);
        line(&shown, |shown| speller.spell(&cells[shown.index], shown.width))
    }))
}

/// The same for any number of rows, which it returns. It goes through them twice, since the last set the widths too.
pub fn write_terminal(
    rows: &Rows<'_>,
    width: usize,
    out: &mut dyn Write,
    progress: &dyn Progress,
) -> io::Result<usize> {
    let ((columns, naming), mut ends) = (rows.head(), Ends::default());
    rows.each_block(&mut |block| {
        ends.add(block);
        Ok(())
    })?;
    let (count, shown) = (ends.count, lay_out(columns, ends, width, &mut Speller::new(naming)));
    writeln!(out, "{}", header(&shown))?;
    let spell = |block: Block<'_>, speller: &mut Speller<'_>| {
        let (mut text, mut cells) = (String::new(), Vec::new());
        for index in block.rows.clone() {
            block.row(index, &mut cells);
            text.extend([&line(&shown, |shown| speller.spell(&cells[shown.index], shown.width)), "\n"]);
        }
        progress.advance(block.rows.len() as u64);
        text
    };
    parallel::pipeline(
        |each| rows.each_block(each),
        || Speller::new(naming),
        spell,
        |text| out.write_all(text.as_bytes()),
    )?;
    Ok(count)
}

/// The rows that set the widths.
#[derive(Default)]
struct Ends<'a> {
    first: Vec<Block<'a>>,
    last: VecDeque<Block<'a>>,
    /// Of all rows.
    count: usize,
}

impl<'a> Ends<'a> {
    fn add(&mut self, mut block: Block<'a>) {
        let among_first = MEASURED_ROWS.saturating_sub(self.count).min(block.rows.len());
        self.count += block.rows.len();
        if among_first > 0 {
            let mut first = block.clone();
            block.rows.start += among_first;
            first.rows.end = block.rows.start;
            self.first.push(first);
        }
        self.last.push_back(block);
        let mut surplus = self.last.iter().map(|own| own.rows.len()).sum::<usize>().saturating_sub(MEASURED_ROWS);
        self.last.retain_mut(|own| {
            let dropped = surplus.min(own.rows.len());
            (own.rows.start, surplus) = (own.rows.start + dropped, surplus - dropped);
            !own.rows.is_empty()
        });
    }
}

fn header(shown: &[Shown<'_>]) -> String {
    line(shown, |shown| text::fit(shown.column.label.as_deref().unwrap_or_default(), shown.width))
}

/// For a reader that lays a table out itself, and sorts it.
impl Table<'_> {
    /// Of each column that a terminal shows, with whether it holds names.
    pub fn labels(&self) -> impl Iterator<Item = (&str, bool)> {
        self.columns.iter().filter_map(|column| Some((column.label.as_deref()?, column.holds_names)))
    }

    /// The cells under those labels as a terminal spells them, each with its number, or a kernel's whole name, or null.
    pub fn spelled_rows(&self, kernel_room: usize) -> impl Iterator<Item = Vec<(String, Value)>> {
        let (mut speller, mut cells) = (Speller::new(self.naming), Vec::new());
        let block = self.block(0..self.len());
        (0..self.len()).map(move |index| {
            block.row(index, &mut cells);
            let shown = cells.iter().zip(&self.columns).filter(|(_, column)| column.label.is_some());
            shown.map(|(cell, _)| speller.spell_with_value(cell, kernel_room)).collect()
        })
    }
}

/// The columns that have a label, are not blank throughout and have room.
fn lay_out<'a>(columns: &'a [Column], ends: Ends<'_>, width: usize, speller: &mut Speller<'_>) -> Vec<Shown<'a>> {
    let labelled = columns.iter().enumerate().filter(|(_, column)| column.label.is_some());
    let (mut shown, mut cells) =
        (Vec::from_iter(labelled.map(|(index, column)| Shown { index, column, width: 0 })), Vec::new());
    for (block, index) in ends.first.iter().chain(&ends.last).flat_map(|own| own.rows.clone().map(move |at| (own, at)))
    {
        block.row(index, &mut cells);
        for shown in &mut shown {
            shown.width = shown.width.max(text::width(&speller.spell(&cells[shown.index], LONGEST_NAME)));
        }
    }
    let is_sampled = ends.count > 2 * MEASURED_ROWS;
    shown.retain(|shown| shown.width > 0 || shown.column.spare == 0 || is_sampled || ends.count == 0);
    for shown in &mut shown {
        // Seven is the width of "1.23 ms", which lines up the tables of a summary.
        let least = if shown.column.holds_names && is_sampled { NAME_ROOM } else { 7 };
        shown.width = shown.width.max(least).max(shown.column.label.as_deref().map_or(0, text::width));
    }
    fit(&mut shown, width);
    shown
}

fn fit(shown: &mut Vec<Shown<'_>>, width: usize) {
    // The names that end a line may run on, however short the measured ones were.
    shown.last_mut().into_iter().filter(|last| last.column.holds_names).for_each(|last| last.width = LONGEST_NAME);
    let needed =
        |shown: &Shown<'_>| GAP + if shown.column.holds_names { shown.width.min(NAME_ROOM) } else { shown.width };
    while shown.iter().map(needed).sum::<usize>() > width + GAP
        && let Some(sparest) = (0..shown.len()).max_by_key(|&at| shown[at].column.spare)
        && shown[sparest].column.spare > 0
    {
        shown.remove(sparest);
    }
    let taken: usize = shown.iter().map(|shown| GAP + if shown.column.holds_names { 0 } else { shown.width }).sum();
    let mut room = (width + GAP).saturating_sub(taken);
    let mut names: Vec<_> = shown.iter_mut().filter(|shown| shown.column.holds_names).collect();
    names.sort_by_key(|shown| shown.width);
    for (left, shown) in (1..=names.len()).rev().zip(names) {
        shown.width = shown.width.min((room / left).max(LEAST_NAME_ROOM));
        room = room.saturating_sub(shown.width);
    }
}

fn line(shown: &[Shown<'_>], mut spell: impl FnMut(&Shown<'_>) -> String) -> String {
    let mut line = String::new();
    for shown in shown {
        let cell = spell(shown);
        let padding = shown.width.saturating_sub(text::width(&cell));
        let (before, after) = if shown.column.holds_names { (0, padding) } else { (padding, 0) };
        line.extend(std::iter::repeat_n(' ', before).chain(cell.chars()).chain(std::iter::repeat_n(' ', after + GAP)));
    }
    line.truncate(line.trim_end_matches(' ').len());
    line
}

struct Speller<'a> {
    naming: Naming<'a>,
    shortened: FxHashMap<(Name, usize), String>,
}

impl<'a> Speller<'a> {
    fn new(naming: Naming<'a>) -> Self {
        Speller { naming, shortened: FxHashMap::default() }
    }

    fn spell_with_value(&mut self, cell: &Cell, kernel_room: usize) -> (String, Value) {
        let value = match *cell {
            Cell::Name(name @ Name::Kernel(..)) => {
                return (self.spell(cell, kernel_room), json!(self.naming.full(name)));
            }
            Cell::Id(number) | Cell::Moment(number) | Cell::Duration(number) => json!(number),
            Cell::Count(count) | Cell::Size(count) => json!(count),
            Cell::Time(number, _) | Cell::Percent(number) | Cell::Mean(number) => json!(number.to_f64()),
            Cell::Bytes(bytes) | Cell::BytesPerSecond(bytes) => json!(bytes.to_f64()),
            Cell::Metric(value) | Cell::Bandwidth(value) | Cell::FlopPerSecond(value) | Cell::Share(value) => {
                json!(value)
            }
            Cell::Change(share) => json!(100.0 * share),
            _ => Value::Null,
        };
        (self.spell(cell, LONGEST_NAME), value)
    }

    fn spell(&mut self, cell: &Cell, room: usize) -> String {
        let sign = |number: i64| if number < 0 { "-" } else { "" };
        match *cell {
            Cell::Empty => String::new(),
            Cell::Id(id) => id.to_string(),
            Cell::Count(count) => text::grouped(count),
            Cell::Moment(time) => {
                format!("{}{} s", sign(time), Number::whole(time.unsigned_abs()).decimal(1_000_000_000, 6))
            }
            Cell::Duration(nanos) => units::duration(nanos as f64),
            Cell::Time(nanos, _) => units::duration(nanos.to_f64()),
            Cell::Size(bytes) => units::bytes(bytes as f64),
            Cell::Bytes(bytes) => units::bytes(bytes.to_f64()),
            Cell::BytesPerSecond(bytes) => units::bytes(bytes.to_f64()) + "/s",
            Cell::Percent(share) => share.decimal(1, 1) + "%",
            Cell::Change(share) => format!("{:+.1}%", 100.0 * share),
            Cell::Mean(mean) => mean.decimal(1, 1),
            Cell::Metric(value) => units::number(value),
            Cell::Bandwidth(bytes) => units::bytes(bytes) + "/s",
            Cell::FlopPerSecond(count) => units::flop(count) + "/s",
            Cell::Share(share) => format!("{:.0}%", 100.0 * share),
            Cell::Word(word) | Cell::Absent(word) => word.to_owned(),
            Cell::Text(ref text) => text::fit(text, room),
            Cell::File(ref file, line) => {
                let line = if line == 0 { String::new() } else { format!(":{line}") };
                text::fit(file.rsplit('/').next().unwrap_or_default(), room.saturating_sub(line.len())) + &line
            }
            Cell::Name(name) => {
                self.shortened.entry((name, room)).or_insert_with(|| self.naming.short(name, room)).clone()
            }
            Cell::Branch(depth, name) => {
                let indent = (2 * depth as usize).min(room.saturating_sub(LEAST_NAME_ROOM));
                " ".repeat(indent) + &self.spell(&Cell::Name(name), room - indent)
            }
        }
    }
}
