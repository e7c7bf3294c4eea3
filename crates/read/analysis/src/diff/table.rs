//! Changes as a table, for a terminal or as CSV.

use gpu_prof_core::{NameForm, Run};
use gpu_prof_strings::text::grouped;

use super::change::{Change, ChangeKind};
use crate::naming::{Name, Naming};
use crate::number::Number;
use crate::table::{Cell, Column, Table};

impl Change {
    /// A table's names belong to one run, so they are put into `names`, which may be an empty one.
    /// People get both counts in one column.
    pub fn table<'a>(rows: &[&'a Change], names: &'a mut Run, is_for_people: bool) -> Table<'a> {
        let named = |&row: &&'a Change| match (row.kind, names.names.intern(&row.name)) {
            (ChangeKind::Kernel | ChangeKind::Counter | ChangeKind::Stall, name) => (row, Name::Kernel(name, None)),
            (_, name) => (row, Name::Plain(name)),
        };
        let rows = Vec::from_iter(rows.iter().map(named));
        let are_stalls = rows.iter().all(|own| own.0.kind == ChangeKind::Stall);
        let mut columns = vec![
            Column::number("Verdict", "Verdict"),
            Column::number("Impact (ns)", "Impact").spare(1),
            Column::number("Change (%)", "Change"),
            Column::number("Noise (%)", "Noise").spare(2),
            Column::number("Base", "Base"),
            Column::number("New", "New"),
            Column::hidden("Unit"),
            Column::hidden("Base Count"),
            Column::hidden("New Count"),
            Column::hidden("Kind"),
        ];
        columns.extend(
            is_for_people.then(|| Column::number("Count", if are_stalls { "Samples" } else { "Count" }).spare(3)),
        );
        columns.extend([
            Column::name("Counter", if are_stalls { "Stall reason" } else { "Counter" }).spare((!are_stalls).into()),
            Column::name("Name", "Name"),
        ]);
        Table::new(columns, Naming { run: names, form: NameForm::Demangled }, rows, move |&(row, name), cells| {
            let nanos = |nanos: f64| Cell::Duration(nanos.round() as i64);
            let value = |own| match row.kind {
                ChangeKind::Counter => Cell::Metric(own),
                ChangeKind::Memory => Cell::Size(own as u64),
                _ => nanos(own),
            };
            cells.extend([word(row.verdict), Cell::of(row.impact_ns, nanos), Cell::of(row.change, Cell::Change)]);
            cells.push(Cell::of(row.noise, |noise| Cell::Percent(Number::near(100.0 * noise))));
            cells.extend([Cell::of(row.base, value), Cell::of(row.new, value), Cell::Text(row.unit.clone())]);
            cells.extend([Cell::Count(row.base_count), Cell::Count(row.new_count), word(row.kind)]);
            let [before, after] = [row.base_count, row.new_count].map(grouped);
            cells.extend(
                is_for_people.then(|| Cell::Text(if before == after { after } else { format!("{before}→{after}") })),
            );
            cells.extend([Cell::of(row.counter.clone(), Cell::Text), Cell::Name(name)]);
        })
    }
}

/// As JSON has it.
fn word(variant: impl std::fmt::Debug) -> Cell {
    Cell::Text(format!("{variant:?}").to_lowercase())
}
