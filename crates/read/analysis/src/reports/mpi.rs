//! `mpi`

use std::cmp::Reverse;

use crate::context::Context;
use crate::naming::Name;
use crate::table::{Cell, Column, Table};

pub fn table(context: Context<'_>) -> Table<'_> {
    let (shared, names) = (context.shared, &context.naming.run.names);
    let mut rows = Vec::from_iter(shared.comm_calls.0.iter().filter(|(_, sum)| sum.calls > 0));
    rows.sort_by_key(|&(&name, sum)| (Reverse(sum.time), names.get(name)));
    let columns = vec![
        Column::number("Total Time (ns)", "Total"),
        Column::number("Wait Time (ns)", "Waiting"),
        Column::number("Calls", "Calls"),
        Column::number("Avg (ns)", "Avg").spare(1),
        Column::number("Max (ns)", "Max").spare(2),
        Column::number("Bytes", "Size"),
        Column::name("Name", "Name"),
    ];
    Table::new(columns, context.naming, rows, move |&(&name, sum), cells| {
        let waiting = shared.communication.waiting_in.get(&name).copied();
        cells.extend([Cell::total_time(sum.time), Cell::of(waiting, Cell::total_time), Cell::Count(sum.calls)]);
        cells.extend([Cell::total_time(sum.time / u128::from(sum.calls)), Cell::Duration(sum.longest)]);
        cells.push(Cell::of(sum.bytes, |bytes| Cell::Size(bytes.try_into().unwrap_or(u64::MAX))));
        cells.push(Cell::Name(Name::Plain(name)));
    })
}
