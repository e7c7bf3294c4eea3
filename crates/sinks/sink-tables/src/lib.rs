//! A trace as flat tables: one for each kind of event, and a few that describe the run.
//!
//! JSON lines, CSV and Parquet all have these columns, so they are defined once. `docs/tables.md` explains each.

pub mod csv;
mod derived;
mod descriptions;
mod events;
pub mod jsonl;
pub mod parquet;
mod schema;
mod stacks;
mod value;

use std::io;

pub use derived::add_table;
pub use events::{Spelled, each_row};
use gpu_prof_core::{Batch, Health, ProcessId, Run, TraceSink};
pub use schema::*;
pub use value::{Rows, Value};

/// Gives `R` the descriptions, then the events, then the warnings.
pub struct Tabulated<R> {
    rows: R,
    spelled: Spelled,
    stacks: stacks::Written,
}

impl<R: Rows> Tabulated<R> {
    pub fn new(rows: R) -> Self {
        Tabulated { rows, spelled: Spelled::default(), stacks: stacks::Written::default() }
    }
}

impl<R: Rows> TraceSink for Tabulated<R> {
    fn begin(&mut self, run: &Run) -> io::Result<()> {
        self.rows.open(run)?;
        descriptions::add_run(run, &mut self.rows)
    }

    fn write(&mut self, run: &Run, process: ProcessId, batch: &Batch) -> io::Result<()> {
        self.stacks.add_new(&run.names, process, batch, &mut self.rows)?;
        batch.lists().into_iter().try_for_each(|events| {
            each_row(run, process, events, &mut self.spelled, |values| self.rows.add(Table::of(events.kind()), values))
        })
    }

    fn finish(&mut self, run: &Run, health: &Health) -> io::Result<()> {
        descriptions::add_warnings(run, health, &mut self.rows)?;
        self.rows.close()
    }
}
