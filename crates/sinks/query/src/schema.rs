//! The tables as a query sees them: those of an export, with the columns that spare it the usual joins.

use gpu_prof_core::Kinds;
use gpu_prof_sink_tables::{Table, Type};
use gpu_prof_strings::text;

/// What a launch or a call lay in, in the order of [`crate::launches::Around`].
pub const AROUND: [&str; 4] = ["range", "ranges", "operator", "shapes"];
pub const RANK: &str = "rank";
pub const STEP: &str = "step";

const ABOUT: &str = include_str!("about.txt");

pub fn has_launches(table: Table) -> bool {
    table.kind().is_some_and(|kind| Kinds::GPU_WORK.and(Kinds::CALLS).includes(kind.as_set()))
}

pub fn columns_of(table: Table) -> Vec<(&'static str, Type)> {
    let mut columns = Vec::from_iter(table.columns());
    let has_correlation = columns.iter().any(|own| own.0 == "correlation") && table.kind().is_some();
    let step = Some((STEP, Type::Integer)).filter(|_| has_correlation);
    let around = AROUND.map(|name| (name, Type::Text)).into_iter().filter(|_| has_launches(table));
    for joined in [(RANK, Type::Integer)].into_iter().chain(step).chain(around) {
        if !columns.contains(&joined) {
            columns.push(joined);
        }
    }
    columns
}

pub fn table_named(name: &str) -> Result<Table, String> {
    let unknown = || text::unknown("table", name, &Table::all().map(Table::name));
    Table::all().into_iter().find(|table| table.name() == name).ok_or_else(unknown)
}

/// The text of `--schema`, with the columns of each table under the line that tells what it holds.
pub fn about(width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for line in ABOUT.lines() {
        lines.push(line.to_owned());
        if let Some(table) = line.split_once(": ").and_then(|(name, _)| table_named(name).ok()) {
            let spelled = |(name, kind): (&str, Type)| match kind {
                Type::Integer => name.to_owned(),
                Type::Real => format!("{name}:real"),
                Type::Flag => format!("{name}:flag"),
                Type::Text => format!("{name}:text"),
            };
            let columns = Vec::from_iter(columns_of(table).into_iter().map(spelled)).join(", ");
            lines.extend(text::wrap(&columns, width.saturating_sub(4)).iter().map(|own| format!("    {own}")));
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_table_is_described_and_fits_sqlites_mask_of_columns() {
        for table in Table::all() {
            assert!(ABOUT.contains(&format!("\n{}: ", table.name())), "{}", table.name());
            assert!(columns_of(table).len() < 64);
        }
    }
}
