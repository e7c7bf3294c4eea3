//! Writes a trace as Parquet: a folder for each table, and in those of events a Hive partition for each process.

mod file;

use std::collections::BTreeMap;
use std::io;

pub use file::TableFile;
use gpu_prof_core::{Health, Run};
use gpu_prof_files::Folder;
use gpu_prof_trace::Trace;

use crate::value::{Rows, Value};
use crate::{Table, Tabulated, derived};

/// Only a dataset that was written at once has it.
pub const SIGN_OF_WHOLE: &str = "processes/part-0.parquet";

/// The process that a file of a dataset belongs to, by its path in the dataset.
pub fn process_of(file: &str) -> Option<&str> {
    let (folder, name) = file.strip_suffix(".parquet")?.split_once('/')?.1.split_once("part-")?;
    match folder {
        "" => name.split_once('-').map(|(process, _)| process),
        _ => folder.strip_prefix("process=")?.strip_suffix('/'),
    }
}

pub fn write(trace: &Trace, folder: &mut dyn Folder) -> io::Result<Health> {
    Files::new(folder, trace.run(), false).fill(trace)
}

/// For a dataset that several exports add to. Processes go by their keys, and no file has the rows of two.
pub fn append(trace: &Trace, folder: &mut dyn Folder) -> io::Result<Health> {
    Files::new(folder, trace.run(), true).fill(trace)
}

/// What it puts in the folder.
pub fn entries() -> Vec<String> {
    Table::all().iter().map(|table| table.name().to_owned()).collect()
}

struct Files<'a> {
    folder: &'a mut dyn Folder,
    /// Of each process, when appending.
    keys: Option<Vec<i64>>,
    /// One for each table, so that thousands of processes take no more memory than one. With it, its process.
    open: [Option<(Option<i64>, TableFile)>; Table::COUNT],
    /// How many files each table has, or when appending each process of it.
    made: BTreeMap<(usize, Option<i64>), usize>,
    is_simulated: bool,
}

impl<'a> Files<'a> {
    fn new(folder: &'a mut dyn Folder, run: &Run, appends: bool) -> Self {
        let keys = appends.then(|| run.processes.iter().map(|own| run.key_of(own) as i64).collect());
        Files {
            folder,
            keys,
            open: Table::all().map(|_| None),
            made: BTreeMap::new(),
            is_simulated: run.is_simulated(),
        }
    }

    fn fill(mut self, trace: &Trace) -> io::Result<Health> {
        derived::add_all(trace, &mut self)?;
        trace.replay(&mut Tabulated::new(self))
    }

    fn file(&mut self, table: Table, process: Option<i64>) -> io::Result<&mut TableFile> {
        let slot = &mut self.open[table.index()];
        slot.take_if(|(own, _)| *own != process).map(|(_, file)| file.close()).transpose()?;
        if let Some((_, file)) = slot {
            return Ok(file);
        }
        let made = self.made.entry((table.index(), process.filter(|_| self.keys.is_some()))).or_default();
        let name = match process {
            Some(process) if table.holds_events() => format!("process={process}/part-{made}"),
            Some(process) => format!("part-{process}-{made}"),
            None => format!("part-{made}"),
        };
        let out = self.folder.create(&format!("{}/{name}.parquet", table.name()))?;
        *made += 1;
        // Readers take the partition's column from the path, and some refuse a file that has it too.
        let columns = table.columns().skip(table.holds_events().into());
        Ok(&mut slot.insert((process, TableFile::new(out, table.name(), columns, self.is_simulated)?)).1)
    }
}

impl Rows for Files<'_> {
    fn add(&mut self, table: Table, values: &[Value<'_>]) -> io::Result<()> {
        let index = if let Value::Integer(index) = values[0] { Some(index) } else { None };
        // What is about the whole run goes with its first process.
        let key = self.keys.as_ref().and_then(|keys| keys.get(index.unwrap_or(0) as usize)).copied();
        match key {
            _ if table.holds_events() => self.file(table, key.or(index))?.add(&values[1..]),
            Some(own) if index.is_some() => {
                self.file(table, key)?.add(&[&[Value::Integer(own)], &values[1..]].concat())
            }
            _ => self.file(table, key)?.add(values),
        }
    }

    fn close(&mut self) -> io::Result<()> {
        // A query on a table with no file would fail, where it should give no rows.
        let first = self.keys.as_ref().and_then(|keys| keys.first()).copied();
        for table in Table::all() {
            if self.open[table.index()].is_none() {
                self.file(table, first.or(table.holds_events().then_some(0)))?;
            }
        }
        self.open.iter_mut().filter_map(Option::take).try_for_each(|(_, file)| file.close())
    }
}
