//! Writes a trace as Parquet: a folder for each table, and in those of events a Hive partition for each process.

mod file;

use std::io;

use file::TableFile;
use gpu_prof_core::{Folder, Run};
use gpu_prof_tables::{Rows, Table, Tabulated, Value};

pub fn sink(folder: &mut dyn Folder) -> Tabulated<impl Rows> {
    Tabulated::new(Files { folder, open: Default::default(), made: Default::default(), is_simulated: false })
}

/// What it puts in the folder.
pub fn entries() -> Vec<String> {
    Table::ALL.iter().map(|table| table.name().to_owned()).collect()
}

struct Files<'a> {
    folder: &'a mut dyn Folder,
    /// One for each table, so that thousands of processes take no more memory than one. With it, its partition.
    open: [Option<(Option<i64>, TableFile)>; Table::ALL.len()],
    made: [usize; Table::ALL.len()],
    is_simulated: bool,
}

impl Files<'_> {
    fn file(&mut self, table: Table, partition: Option<i64>) -> io::Result<&mut TableFile> {
        let (slot, made) = (&mut self.open[table as usize], &mut self.made[table as usize]);
        slot.take_if(|(own, _)| *own != partition).map(|(_, file)| file.close()).transpose()?;
        if let Some((_, file)) = slot {
            return Ok(file);
        }
        let within = partition.map(|process| format!("process={process}/")).unwrap_or_default();
        let out = self.folder.create(&format!("{}/{within}part-{made}.parquet", table.name()))?;
        *made += 1;
        // Readers take the partition's column from the path, and some refuse a file that has it too.
        let columns = table.columns().skip(partition.iter().len());
        Ok(&mut slot.insert((partition, TableFile::new(out, table.name(), columns, self.is_simulated)?)).1)
    }
}

impl Rows for Files<'_> {
    fn open(&mut self, run: &Run) -> io::Result<()> {
        self.is_simulated = run.is_simulated();
        Ok(())
    }

    fn add(&mut self, table: Table, values: &[Value<'_>]) -> io::Result<()> {
        match values {
            [Value::Integer(process), rest @ ..] if table.holds_events() => self.file(table, Some(*process))?.add(rest),
            _ => self.file(table, None)?.add(values),
        }
    }

    fn close(&mut self) -> io::Result<()> {
        // A query on a table with no file would fail, where it should give no rows.
        for table in Table::ALL {
            if self.made[table as usize] == 0 {
                self.file(table, table.holds_events().then_some(0))?;
            }
        }
        self.open.iter_mut().filter_map(Option::take).try_for_each(|(_, file)| file.close())
    }
}
