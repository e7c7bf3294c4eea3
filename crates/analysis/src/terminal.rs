//! Tables for people: scaled units, shortened names, and no line wider than the terminal.

use gpu_prof_core::{text, units};

use crate::table::{Cell, Table};

const GAP: usize = 2;
/// Columns are dropped until the names, which come last, have this much room.
const NAME_ROOM: usize = 28;
/// That of "1.23 ms", so that tables under one another line up.
const LEAST_WIDTH: usize = 7;

/// The header, then the rows.
pub fn terminal_lines(table: &Table, width: usize) -> Vec<String> {
    let Some((name_column, leading)) = table.columns.split_last() else { return Vec::new() };
    let mut columns: Vec<(bool, usize, Vec<String>)> = Vec::new();
    for (index, column) in leading.iter().enumerate() {
        let cells = table.rows.iter().map(|row| shown(&row[index], NAME_ROOM));
        let cells: Vec<_> = [column.label.to_owned()].into_iter().chain(cells).collect();
        columns.push((
            column.optional,
            cells.iter().map(|cell| text::width(cell)).fold(LEAST_WIDTH, usize::max),
            cells,
        ));
    }
    let used = |columns: &[(bool, usize, Vec<String>)]| columns.iter().map(|(_, width, _)| width + GAP).sum::<usize>();
    while used(&columns) + NAME_ROOM > width
        && let Some(last_optional) = columns.iter().rposition(|&(optional, ..)| optional)
    {
        columns.remove(last_optional);
    }

    let room = width.saturating_sub(used(&columns)).max(8);
    let names = table.rows.iter().map(|row| shown(&row[leading.len()], room));
    let line = |(index, name): (usize, String)| {
        let figures: String =
            columns.iter().map(|(_, width, cells)| format!("{:>width$}{:GAP$}", cells[index], "")).collect();
        figures + &name
    };
    [text::fit(name_column.label, room)].into_iter().chain(names).enumerate().map(line).collect()
}

fn shown(cell: &Cell, room: usize) -> String {
    match cell {
        Cell::Count(count) => text::grouped(*count),
        Cell::Percent(share) => share.decimal(1, 1) + "%",
        Cell::Time(nanos, _) => units::duration(nanos.to_f64()),
        Cell::Bytes(bytes) => units::bytes(bytes.to_f64()),
        Cell::Name(name) => name.short(room),
    }
}
