//! Tables for programs: full names and unscaled values. No write ends inside a character.

use std::io::{self, Write};
use std::sync::Mutex;

use gpu_prof_strings::csv;
use gpu_prof_system::guest::lock;
use gpu_prof_system::{Progress, parallel};
use rustc_hash::FxHashMap;

use crate::naming::{Name, Naming};
use crate::table::{Block, Cell, Column, Rows};

const MEGABYTE: u128 = 1_000_000;

/// Returns how many rows there were.
pub fn write_csv(rows: &Rows<'_>, out: &mut dyn Write, progress: &dyn Progress) -> io::Result<usize> {
    let header = |column: &Column| {
        let mut cell = String::new();
        csv::push_cell(&csv::guarded(&column.header), &mut cell);
        cell
    };
    let headers: Vec<_> = rows.head().0.iter().map(header).collect();
    let leads = (0..headers.len()).map(|index| if index == 0 { "" } else { "," }.to_owned()).collect();
    // A tree's dashes are no formula.
    let push_text = |text: &str, is_indented: bool, out: &mut String| {
        csv::push_cell(&if is_indented { text.into() } else { csv::guarded(text) }, out)
    };
    let start = headers.join(",");
    let dialect = Dialect { start: &start, leads, between_rows: "\n", row_end: "", empty: "", push_text };
    write_rows(rows, &dialect, out, progress).and_then(|count| out.write_all(b"\n").map(|()| count))
}

/// An array of objects keyed by the CSV's headers, with no newline after it.
pub fn write_json(rows: &Rows<'_>, out: &mut dyn Write, progress: &dyn Progress) -> io::Result<usize> {
    let lead = |(index, column): (_, &Column)| {
        format!("{}{}: ", if index == 0 { "  {" } else { ", " }, serde_json::json!(column.header))
    };
    let leads = rows.head().0.iter().enumerate().map(lead).collect();
    let push_text = |text: &str, _, out: &mut String| out.push_str(&serde_json::Value::from(text).to_string());
    let dialect = Dialect { start: "[", leads, between_rows: ",\n", row_end: "}", empty: "\"\"", push_text };
    let count = write_rows(rows, &dialect, out, progress)?;
    out.write_all(if count == 0 { b"]" } else { b"\n]" }).map(|()| count)
}

struct Dialect<'a> {
    /// It has a line of its own, which this does not end.
    start: &'a str,
    /// What comes before each column's cell.
    leads: Vec<String>,
    between_rows: &'static str,
    row_end: &'static str,
    empty: &'static str,
    push_text: fn(&str, bool, &mut String),
}

/// The rows are spelled on all cores. Nothing is written if the first cannot be had.
fn write_rows(
    rows: &Rows<'_>,
    dialect: &Dialect<'_>,
    out: &mut dyn Write,
    progress: &dyn Progress,
) -> io::Result<usize> {
    let ((_, naming), mut count, spare) = (rows.head(), 0, Mutex::new(Vec::<String>::new()));
    let new_speller = || Speller { dialect, naming, spelled: FxHashMap::default(), scratch: String::new() };
    let spell = |block: Block<'_>, speller: &mut Speller<'_>| {
        let (mut text, mut cells) = (lock(&spare).pop().unwrap_or_default(), Vec::new());
        text.clear();
        for index in block.rows.clone() {
            block.row(index, &mut cells);
            debug_assert_eq!(cells.len(), dialect.leads.len());
            push_short(dialect.between_rows, &mut text);
            for (lead, cell) in dialect.leads.iter().zip(&cells) {
                push_short(lead, &mut text);
                speller.push(cell, &mut text);
            }
            push_short(dialect.row_end, &mut text);
        }
        (block.rows.len(), text)
    };
    parallel::pipeline(
        |each| rows.each_block(each),
        new_speller,
        spell,
        |(rows, text)| {
            if count == 0 {
                writeln!(out, "{}", dialect.start)?;
            }
            out.write_all(&text.as_bytes()[if count == 0 { dialect.between_rows.len() } else { 0 }..])?;
            lock(&spare).push(text);
            count += rows;
            progress.advance(rows as u64);
            io::Result::Ok(())
        },
    )?;
    if count == 0 {
        out.write_all(dialect.start.as_bytes())?;
    }
    Ok(count)
}

/// A comma is not worth a call to copy it.
#[inline]
fn push_short(text: &str, out: &mut String) {
    match *text.as_bytes() {
        [] => {}
        [sign] => out.push((sign & 0x7f).into()),
        _ => out.push_str(text),
    }
}

struct Speller<'a> {
    dialect: &'a Dialect<'a>,
    naming: Naming<'a>,
    spelled: FxHashMap<Name, String>,
    scratch: String,
}

impl Speller<'_> {
    #[inline]
    fn push(&mut self, cell: &Cell, out: &mut String) {
        match *cell {
            Cell::Metric(value) | Cell::Bandwidth(value) | Cell::FlopPerSecond(value) if value.is_finite() => {
                out.push_str(&value.to_string())
            }
            Cell::Empty | Cell::Absent(_) | Cell::Metric(_) | Cell::Bandwidth(_) | Cell::FlopPerSecond(_) => {
                push_short(self.dialect.empty, out)
            }
            Cell::Id(number) | Cell::Moment(number) | Cell::Duration(number) => itoap::write_to_string(out, number),
            Cell::Count(count) | Cell::Size(count) => itoap::write_to_string(out, count),
            Cell::Time(nanos, places) => nanos.push_decimal(1, places, out),
            Cell::Bytes(bytes) | Cell::BytesPerSecond(bytes) => bytes.push_decimal(MEGABYTE, 3, out),
            Cell::Percent(number) | Cell::Mean(number) => number.push_decimal(1, 1, out),
            Cell::Change(share) | Cell::Share(share) => out.push_str(&format!("{:.1}", 100.0 * share)),
            Cell::Word(word) => (self.dialect.push_text)(word, false, out),
            Cell::Text(ref text) | Cell::File(ref text, _) => (self.dialect.push_text)(text, false, out),
            // Ranges can have a million names, each quicker to spell than to look up.
            Cell::Name(name @ Name::Range { .. }) => self.push_branch(0, name, out),
            Cell::Branch(depth, name) => self.push_branch(depth, name, out),
            Cell::Name(name) => match self.spelled.get(&name) {
                Some(text) => out.push_str(text),
                None => self.push_new(name, out),
            },
        }
    }

    #[cold]
    fn push_new(&mut self, name: Name, out: &mut String) {
        let start = out.len();
        (self.dialect.push_text)(&self.naming.full(name), false, out);
        self.spelled.insert(name, out[start..].to_owned());
    }

    fn push_branch(&mut self, depth: u32, name: Name, out: &mut String) {
        self.scratch.clear();
        self.scratch.extend(std::iter::repeat_n("--", depth as usize));
        self.naming.push_full(name, &mut self.scratch);
        (self.dialect.push_text)(&self.scratch, depth > 0, out);
    }
}
