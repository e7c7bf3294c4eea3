//! `classes`

use crate::context::Context;
use crate::number::Number;
use crate::summaries;
use crate::table::{Cell, Column, Table};

pub fn table(context: Context<'_>) -> Table<'_> {
    let (naming, all) = (context.naming, &context.shared.summaries);
    let work = [all.kernels(naming), all.transfer_times(naming)].concat();
    let columns = vec![
        Column::number("Time (%)", "Share"),
        Column::number("Total Time (ns)", "Total"),
        Column::number("Instances", "Count"),
        Column::name("Class", "Class"),
    ];
    let whole = summaries::total(&work);
    Table::new(columns, naming, summaries::by_class(&work, naming), move |&(class, time, count), cells| {
        let share = Cell::Percent(Number::ratio(100 * time, whole));
        cells.extend([share, Cell::total_time(time), Cell::Count(count), Cell::Word(class.label())]);
    })
}
