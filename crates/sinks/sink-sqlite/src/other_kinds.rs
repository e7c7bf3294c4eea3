//! The kinds of event that nsys has no place for. Each gets a table with the columns that it has in CSV and Parquet.

use std::io;

use gpu_prof_core::{Batch, Kinds, ProcessId, Run};
use gpu_prof_sink_tables::{Spelled, Table, Type, Value, each_row};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, params_from_iter};

/// Those that `events.rs` writes.
const WRITTEN: Kinds =
    Kinds::GPU_WORK.and(Kinds::CALLS).and(Kinds::MARKERS).and(Kinds::MEASUREMENTS).and(Kinds::SAMPLES);

#[derive(Default)]
pub struct OtherKinds {
    /// As in nsys's files, a table is there only if it has rows.
    created: Kinds,
    spelled: Spelled,
}

impl OtherKinds {
    /// `global_pid` takes the place of the column `process`.
    pub fn add(
        &mut self,
        database: &Connection,
        run: &Run,
        (process, global_pid): (ProcessId, Option<i64>),
        batch: &Batch,
    ) -> io::Result<()> {
        for events in batch.lists().into_iter().filter(|own| own.count() > 0 && !WRITTEN.includes(own.kind().as_set()))
        {
            let (kind, table) = (events.kind().as_set(), Table::of(events.kind()));
            let name = format!("GPU_PROF_{}", table.name().to_uppercase());
            if !self.created.includes(kind) {
                let columns = String::from_iter(
                    table.columns().skip(1).map(|(name, own)| format!(", \"{name}\" {}", sql_type(own))),
                );
                database
                    .execute_batch(&format!("CREATE TABLE {name} (globalPid INTEGER{columns})"))
                    .map_err(io::Error::other)?;
                self.created = self.created.and(kind);
            }
            let places = ",?".repeat(table.columns().count() - 1);
            let mut insert =
                database.prepare_cached(&format!("INSERT INTO {name} VALUES (?{places})")).map_err(io::Error::other)?;
            each_row(run, process, events, &mut self.spelled, |values| {
                let first = global_pid.map_or(Value::Missing, Value::Integer);
                insert
                    .execute(params_from_iter([first].iter().chain(&values[1..]).map(cell)))
                    .map(drop)
                    .map_err(io::Error::other)
            })?;
        }
        Ok(())
    }
}

fn sql_type(own: Type) -> &'static str {
    match own {
        Type::Integer | Type::Flag => "INTEGER",
        Type::Real => "REAL",
        Type::Text => "TEXT",
    }
}

fn cell<'a>(value: &Value<'a>) -> ValueRef<'a> {
    match *value {
        Value::Missing => ValueRef::Null,
        Value::Integer(number) => ValueRef::Integer(number),
        Value::Real(real) => ValueRef::Real(real),
        Value::Flag(flag) => ValueRef::Integer(flag.into()),
        Value::Text(text) => ValueRef::Text(text.as_bytes()),
    }
}
