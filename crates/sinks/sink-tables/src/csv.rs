//! Writes a trace as a folder of CSV files, one for each table. A table with no rows is its header.

use std::io::{self, Write};

use gpu_prof_core::Run;
use gpu_prof_files::Folder;
use gpu_prof_strings::csv::guarded;

use crate::value::{Rows, Value};
use crate::{Table, Tabulated};

pub fn sink(folder: &mut dyn Folder) -> Tabulated<impl Rows> {
    Tabulated::new(Files { folder, files: Vec::new() })
}

/// What it puts in the folder.
pub fn entries() -> Vec<String> {
    Table::recorded().iter().map(|table| format!("{}.csv", table.name())).collect()
}

struct Files<'a> {
    folder: &'a mut dyn Folder,
    files: Vec<csv::Writer<Box<dyn Write + Send>>>,
}

impl Rows for Files<'_> {
    fn open(&mut self, _: &Run) -> io::Result<()> {
        for (table, name) in Table::recorded().into_iter().zip(entries()) {
            self.files.push(csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(self.folder.create(&name)?));
            self.add(table, &table.columns().map(|(name, _)| Value::Text(name)).collect::<Vec<_>>())?;
        }
        Ok(())
    }

    fn add(&mut self, table: Table, values: &[Value<'_>]) -> io::Result<()> {
        let file = &mut self.files[table.index()];
        for value in values {
            match *value {
                Value::Missing => file.write_field(""),
                Value::Integer(number) => file.write_field(itoa::Buffer::new().format(number)),
                Value::Real(real) => file.write_field(real.to_string()),
                Value::Flag(flag) => file.write_field(if flag { "true" } else { "false" }),
                Value::Text(text) => file.write_field(guarded(text).as_bytes()),
            }
            .map_err(plain_error)?;
        }
        file.write_record(None::<&str>).map_err(plain_error)
    }

    fn close(&mut self) -> io::Result<()> {
        self.files.iter_mut().try_for_each(csv::Writer::flush)
    }
}

/// The crate's own conversion would hide that a disk is full.
fn plain_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}
