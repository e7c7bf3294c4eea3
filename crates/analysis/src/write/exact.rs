//! Tables for programs: full names and unscaled values. Each write is of whole lines.

use std::io::{self, Write};

use gpu_prof_core::Progress;
use rustc_hash::FxHashMap;

use crate::naming::{Name, Naming};
use crate::table::{Cell, Table};

const ROWS_AT_ONCE: usize = 512;
const MEGABYTE: u128 = 1_000_000;

/// A name that a spreadsheet would run as a formula gets a leading apostrophe.
pub fn write_csv(table: &Table<'_>, out: &mut dyn Write, progress: &dyn Progress) -> io::Result<()> {
    let headers: Vec<_> = table.columns.iter().map(|column| column.header.as_str()).collect();
    out.write_all((headers.join(",") + "\n").as_bytes())?;
    let leads = (0..headers.len()).map(|index| if index == 0 { "" } else { "," }.to_owned()).collect();
    Dialect { leads, row_end: |_| "\n", empty: "", guard: as_text, quote: csv_quoted }.write(table, out, progress)
}

/// An array of objects keyed by the CSV's headers, with no newline after it.
pub fn write_json(table: &Table<'_>, out: &mut dyn Write, progress: &dyn Progress) -> io::Result<()> {
    let lead = |(index, header)| format!("{}{}: ", if index == 0 { "  {" } else { ", " }, json_quoted(header));
    let leads = table.columns.iter().map(|column| column.header.clone()).enumerate().map(lead).collect();
    let row_end = |is_last| if is_last { "}\n" } else { "},\n" };
    out.write_all(if table.is_empty() { b"[" } else { b"[\n" })?;
    Dialect { leads, row_end, empty: "\"\"", guard: |text| text, quote: json_quoted }.write(table, out, progress)?;
    out.write_all(b"]")
}

fn as_text(text: String) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}") } else { text }
}

fn csv_quoted(text: String) -> String {
    if text.contains([',', '"', '\n', '\r']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}

fn json_quoted(text: String) -> String {
    serde_json::Value::from(text).to_string()
}

struct Dialect {
    /// What comes before each column's cell.
    leads: Vec<String>,
    row_end: fn(bool) -> &'static str,
    empty: &'static str,
    guard: fn(String) -> String,
    quote: fn(String) -> String,
}

impl Dialect {
    fn write(&self, table: &Table<'_>, out: &mut dyn Write, progress: &dyn Progress) -> io::Result<()> {
        let (mut text, mut cells, mut spelled) = Default::default();
        for first in (0..table.len()).step_by(ROWS_AT_ONCE) {
            let rows = first..table.len().min(first + ROWS_AT_ONCE);
            for index in rows.clone() {
                table.row(index, &mut cells);
                for (lead, cell) in self.leads.iter().zip(cells.drain(..)) {
                    String::push_str(&mut text, lead);
                    self.push(cell, table.naming, &mut spelled, &mut text);
                }
                text.push_str((self.row_end)(index + 1 == table.len()));
            }
            out.write_all(text.as_bytes())?;
            text.clear();
            progress.advance(rows.len() as u64);
        }
        Ok(())
    }

    #[inline]
    fn push(&self, cell: Cell, naming: Naming<'_>, spelled: &mut FxHashMap<(u32, Name), String>, out: &mut String) {
        let mut branch = |depth: u32, name| {
            let spell = || match (depth, naming.full(name)) {
                (0, name) => (self.quote)((self.guard)(name.into_owned())),
                (_, name) => (self.quote)("--".repeat(depth as usize) + &name),
            };
            out.push_str(spelled.entry((depth, name)).or_insert_with(spell));
        };
        match cell {
            Cell::Name(name) => branch(0, name),
            Cell::Branch(depth, name) => branch(depth, name),
            Cell::Empty => out.push_str(self.empty),
            Cell::Id(number) | Cell::Moment(number) | Cell::Duration(number) => {
                out.push_str(itoa::Buffer::new().format(number))
            }
            Cell::Count(count) => out.push_str(itoa::Buffer::new().format(count)),
            Cell::Time(nanos, places) => nanos.push_decimal(1, places, out),
            Cell::Bytes(bytes) | Cell::BytesPerSecond(bytes) => bytes.push_decimal(MEGABYTE, 3, out),
            Cell::Percent(number) | Cell::Mean(number) => number.push_decimal(1, 1, out),
            Cell::Word(word) => out.push_str(&(self.quote)(word.to_owned())),
            Cell::Text(text) => out.push_str(&(self.quote)((self.guard)(text))),
        }
    }
}
