//! Writes a trace as JSON lines: each row of each table is one object, with the row's name under `kind`.

use std::io::{self, Write};

use crate::value::{Rows, Value};
use crate::{Table, Tabulated};

pub fn sink<Out: Write>(out: Out) -> Tabulated<impl Rows> {
    let keys = Table::all().map(|table| table.columns().map(|(name, _)| format!(",\"{name}\":")).collect());
    Tabulated::new(Lines { out, keys, line: Vec::new() })
}

struct Lines<Out> {
    out: Out,
    /// What comes before each value of each table.
    keys: [Vec<String>; Table::COUNT],
    line: Vec<u8>,
}

impl<Out: Write> Rows for Lines<Out> {
    fn add(&mut self, table: Table, values: &[Value<'_>]) -> io::Result<()> {
        let line = &mut self.line;
        line.clear();
        write!(line, "{{\"kind\":\"{}\"", table.row_name())?;
        for (key, value) in self.keys[table.index()].iter().zip(values) {
            line.extend_from_slice(key.as_bytes());
            value.push_json(line)?;
        }
        line.extend_from_slice(b"}\n");
        self.out.write_all(line)
    }

    fn close(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
