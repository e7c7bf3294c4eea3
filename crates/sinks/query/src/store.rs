//! The columns that have been read so far.

use std::io;
use std::sync::{Arc, Mutex};

use gpu_prof_core::{Health, Kind, Kinds};
use gpu_prof_sink_tables::{Rows, Table, Type, Value};
use gpu_prof_system::guest::lock;
use gpu_prof_trace::{Collected, Trace};
use rustc_hash::FxHashMap;

use crate::column::{Column, Texts};
use crate::events::{self, Joins, Source};
use crate::launches::Origins;
use crate::schema::columns_of;

pub struct Store {
    trace: Trace,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    columns: FxHashMap<(usize, usize), Arc<Column>>,
    /// Of the GPU's work, and of the calls.
    origins: [Option<Vec<Origins>>; 2],
    healths: Vec<Health>,
}

impl Store {
    pub fn new(trace: Trace) -> Store {
        Store { trace, state: Mutex::default() }
    }

    /// That of each scan so far, or without any, what is known of the run itself.
    pub fn healths(&self) -> io::Result<Vec<Health>> {
        match std::mem::take(&mut lock(&self.state).healths) {
            none if none.is_empty() => Ok(vec![self.trace.fold(None::<Collected>, Kinds::NONE)?.1.health(&self.trace)]),
            some => Ok(some),
        }
    }

    /// With all the columns of [`columns_of`].
    pub fn each_row(&self, table: Table, mut each: impl FnMut(&[Value<'_>]) -> io::Result<()>) -> io::Result<()> {
        let columns = self.columns(table, &Vec::from_iter(0..columns_of(table).len()))?;
        (0..columns[0].rows() as u32)
            .try_for_each(|row| each(&Vec::from_iter(columns.iter().map(|own| own.value(row)))))
    }

    /// `None` if it takes reading the table to tell. Filters may leave fewer.
    pub(crate) fn expected_rows(&self, table: Table) -> Option<u64> {
        table.kind().map(|kind| self.trace.count(kind.as_set()))
    }

    pub(crate) fn columns(&self, table: Table, wanted: &[usize]) -> io::Result<Vec<Arc<Column>>> {
        let state = &mut *lock(&self.state);
        let mut missing =
            Vec::from_iter(wanted.iter().copied().filter(|&at| !state.columns.contains_key(&(table.index(), at))));
        if !missing.is_empty() {
            let read = match table.kind() {
                Some(kind) => self.read_events(state, table, kind, &missing)?,
                None => {
                    missing = (0..columns_of(table).len()).collect();
                    self.read_whole(table)?
                }
            };
            state
                .columns
                .extend(missing.into_iter().zip(read).map(|(at, column)| ((table.index(), at), column.into())));
        }
        Ok(wanted.iter().map(|&at| state.columns[&(table.index(), at)].clone()).collect())
    }

    fn read_events(
        &self,
        state: &mut State,
        table: Table,
        kind: &'static Kind,
        wanted: &[usize],
    ) -> io::Result<Vec<Column>> {
        if self.expected_rows(table) > Some(u32::MAX.into()) {
            let cause = format!("the trace has over 4 billion {}, which is the limit for a query", table.name());
            return Err(io::Error::other(format!("{cause}. Name fewer inputs, or export them as Parquet")));
        }
        let (types, of_calls) = (columns_of(table), kind.as_set() == Kinds::CALLS);
        let wanted = Vec::from_iter(wanted.iter().map(|&at| (Source::of(table, kind, at), types[at].1)));
        let needs = |test: fn(Source) -> bool| wanted.iter().any(|own| test(own.0));
        let steps = if needs(|own| matches!(own, Source::Step(_))) { self.trace.steps()? } else { Arc::default() };
        let origins = &mut state.origins[usize::from(of_calls)];
        if origins.is_none() && needs(Source::needs_origins) {
            *origins = Some(Origins::of(&self.trace, of_calls)?);
        }
        let joins = Joins { origins: origins.as_deref().unwrap_or_default(), steps: &steps };
        let (columns, checked) = events::read(&self.trace, kind, &wanted, joins)?;
        state.healths.push(checked.health(&self.trace));
        Ok(columns)
    }

    fn read_whole(&self, table: Table) -> io::Result<Vec<Column>> {
        let new = |(_, kind): (_, Type)| Column::new(kind, Texts::default());
        let mut whole = Whole { trace: &self.trace, table, columns: columns_of(table).into_iter().map(new).collect() };
        gpu_prof_sink_tables::add_table(&self.trace, table, &mut whole)?;
        Ok(whole.columns)
    }
}

/// A table that does not hold events.
struct Whole<'a> {
    trace: &'a Trace,
    table: Table,
    columns: Vec<Column>,
}

impl Rows for Whole<'_> {
    fn add(&mut self, table: Table, values: &[Value<'_>]) -> io::Result<()> {
        let rank = match values[0] {
            Value::Integer(process) => self.trace.run().processes[process as usize].rank,
            _ => None,
        };
        let values = values.iter().copied().chain([rank.into()]).filter(|_| table == self.table);
        for (column, value) in self.columns.iter_mut().zip(values) {
            let cell = column.texts.cell_of(value);
            column.push(cell);
        }
        Ok(())
    }

    fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
