//! Tables for programs: full names and unscaled values.

use std::io::{self, Write};

use crate::table::{Cell, Table};

fn plain(cell: &Cell) -> String {
    match cell {
        Cell::Count(count) => count.to_string(),
        Cell::Percent(share) => share.decimal(1, 1),
        Cell::Time(nanos, places) => nanos.decimal(1, *places),
        Cell::Bytes(bytes) => bytes.decimal(1_000_000, 3),
        Cell::Name(name) => name.full(),
    }
}

/// A name that a spreadsheet would run as a formula gets a leading apostrophe.
pub fn write_csv(table: &Table, out: &mut dyn Write) -> io::Result<()> {
    let as_text =
        |cell: String| if cell.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{cell}") } else { cell };
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(table.columns.iter().map(|column| &column.header))?;
    for row in &table.rows {
        csv.write_record(row.iter().map(plain).map(as_text))?;
    }
    // Through a buffer, because csv's own errors would hide a closed pipe.
    out.write_all(&csv.into_inner().map_err(|error| error.into_error())?)
}

/// An array of objects keyed by the CSV's headers, with no newline after it.
pub fn write_json(table: &Table, out: &mut dyn Write) -> io::Result<()> {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    write!(out, "[")?;
    for (index, row) in table.rows.iter().enumerate() {
        let fields = table.columns.iter().zip(row).map(|(column, cell)| {
            let value = if matches!(cell, Cell::Name(_)) { quoted(&plain(cell)) } else { plain(cell) };
            format!("{}: {value}", quoted(&column.header))
        });
        write!(out, "{}\n  {{{}}}", if index == 0 { "" } else { "," }, fields.collect::<Vec<_>>().join(", "))?;
    }
    write!(out, "{}]", if table.rows.is_empty() { "" } else { "\n" })
}
