//! Writes a trace as an SQLite database with the schema of Nsight Systems, whichever vendor's GPU it is of.

mod descriptions;
mod events;
mod ids;
mod insert;

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use gpu_prof_core::{Batch, EXPORT_APPLICATION_ID, Health, ProcessId, Run, TraceSink};
use ids::Ids;
use rusqlite::{Connection, OpenFlags};

pub struct SqliteSink<Out> {
    out: Out,
    /// SQLite must seek, so it builds the database in a file with no name, which is then copied to `out`.
    draft: File,
    database: Connection,
    ids: Ids,
}

impl<Out: Write> SqliteSink<Out> {
    /// `scratch` is a folder with room for the database.
    pub fn new(out: Out, scratch: &Path) -> io::Result<Self> {
        let named = tempfile::Builder::new().prefix(".gpu-prof-").tempfile_in(scratch)?;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let database =
            Connection::open_with_flags(std::path::absolute(named.path())?, flags).map_err(io::Error::other)?;
        let setup = format!(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
             PRAGMA application_id = {EXPORT_APPLICATION_ID}; BEGIN; {}",
            include_str!("schema.sql")
        );
        database.execute_batch(&setup).map_err(io::Error::other)?;
        database.set_prepared_statement_cache_capacity(32);
        Ok(SqliteSink { out, draft: named.into_file(), database, ids: Ids::default() })
    }
}

impl<Out: Write> TraceSink for SqliteSink<Out> {
    fn begin(&mut self, run: &Run) -> io::Result<()> {
        self.ids = Ids::of(run);
        Ok(())
    }

    fn write(&mut self, run: &Run, process: ProcessId, batch: &Batch) -> io::Result<()> {
        events::add(&self.database, &mut self.ids, run, process, batch).map_err(io::Error::other)
    }

    fn finish(&mut self, run: &Run, health: &Health) -> io::Result<()> {
        let described = descriptions::add(&self.database, &mut self.ids, run, health);
        described.and_then(|()| self.database.execute_batch("COMMIT")).map_err(io::Error::other)?;
        io::copy(&mut io::BufReader::with_capacity(1 << 20, &self.draft), &mut self.out)?;
        self.out.flush()
    }
}
