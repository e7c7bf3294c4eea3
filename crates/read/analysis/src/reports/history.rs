//! `history` and `totals`, which are of the whole run where the trace is not.

use gpu_prof_core::{History, Process, StepInterval};
use gpu_prof_strings::symbol;

use crate::context::Context;
use crate::table::{Cell, Column, Table};

fn histories<'a>(context: &Context<'a>) -> Vec<(&'a Process, &'a History)> {
    let processes = context.trace.processes().into_iter().map(|id| &context.naming.run.processes[id.0]);
    processes.filter_map(|own| Some((own, own.history.as_ref()?))).collect()
}

fn owner_columns(is_job: bool) -> [Column; 2] {
    [Column::number("Rank", "Rank").shown_if(is_job), Column::number("PID", "PID").shown_if(is_job).spare(3)]
}

pub fn steps(context: Context<'_>) -> Table<'_> {
    let all = histories(&context);
    let slow = |history: &History, own: &StepInterval| {
        history.steps.slow.iter().filter(|step| step.number.wrapping_sub(own.first) < own.count).count() as u64
    };
    let rows = all.iter().flat_map(|&(process, history)| {
        history.steps.intervals.iter().map(move |own| (process, own, slow(history, own)))
    });
    let columns = [
        Column::number("First Step", "First Step"),
        Column::number("Steps", "Steps"),
        Column::number("Start (ns)", "Start"),
        Column::number("Avg (ns)", "Avg"),
        Column::number("Max (ns)", "Max"),
        Column::number("Slow Steps", "Slow"),
    ];
    let columns = owner_columns(all.len() > 1).into_iter().chain(columns).collect();
    Table::new(columns, context.naming, rows.collect(), |&(process, own, slow), cells| {
        cells.extend([
            Cell::of(process.rank, Cell::id),
            Cell::id(process.pid),
            Cell::id(own.first as i64),
            Cell::Count(own.count),
        ]);
        let mean = Cell::of(own.total.checked_div(own.count as i64), Cell::Duration);
        cells.extend([Cell::Moment(own.start), mean, Cell::Duration(own.longest), Cell::Count(slow)]);
    })
}

pub fn totals(context: Context<'_>) -> Table<'_> {
    let all = histories(&context);
    let rows = all.iter().flat_map(|&(process, history)| {
        let whole = history.totals.iter().map(|own| own.time as f64).sum::<f64>().max(1.0);
        history.totals.iter().map(move |own| (process, own, own.time as f64 / whole))
    });
    let columns = [
        Column::number("Share", "Share"),
        Column::number("Total Time (ns)", "Total"),
        Column::number("Count", "Count"),
        Column::name("Name", "Name"),
    ];
    let columns = owner_columns(all.len() > 1).into_iter().chain(columns).collect();
    Table::new(columns, context.naming, rows.collect(), |&(process, own, share), cells| {
        cells.extend([
            Cell::of(process.rank, Cell::id),
            Cell::id(process.pid),
            Cell::Share(share),
            Cell::Duration(own.time),
        ]);
        cells.extend([Cell::Count(own.count), Cell::text(&symbol::demangle(&own.name))]);
    })
}
