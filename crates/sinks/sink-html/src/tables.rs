//! The reports of `gpu-prof stats` that the page shows, spelled as that command spells them.

use gpu_prof_analysis::{Analysis, Distribution, Report, Request, Table};
use gpu_prof_core::Kinds;
use gpu_prof_trace::Trace;
use serde_json::{Value, json};

use crate::budget::{first_within, shortfall, tame};
use crate::histogram;

pub const KERNEL_NAME_ROOM: usize = 90;
const MOST_BYTES_OF_EACH: usize = 1_000_000;

/// The short name of each report, and its tab.
const TABS: [(&str, &str); 22] = [
    ("kernels", "Kernels"),
    ("lines", "Lines"),
    ("modules", "Modules"),
    ("operators", "Operators"),
    ("classes", "Classes"),
    ("steps", "Steps"),
    ("history", "History"),
    ("totals", "Totals"),
    ("graphs", "Graphs"),
    ("fusions", "Fusions"),
    ("allocations", "Allocations"),
    ("memory_use", "Memory"),
    ("memory_time", "Copies"),
    ("memory_size", "Copy sizes"),
    ("api", "Calls"),
    ("ranges", "Ranges"),
    ("ranks", "Ranks"),
    ("collectives", "Collectives"),
    ("mpi", "MPI and gloo"),
    ("counters", "Counters"),
    ("samples", "Samples"),
    ("stalls", "Stalls"),
];

/// The reports for the page of that trace.
pub fn requests(trace: &Trace) -> Vec<Request> {
    let is_job = trace.run().processes.iter().filter(|process| process.rank.is_some()).count() > 1;
    let is_shown = |report: &&Report| match report.name {
        "classes" | "steps" | "history" | "totals" | "graphs" => true,
        "ranks" | "collectives" => is_job,
        "mpi" => trace.count(Kinds::COMM_CALLS) > 0,
        _ => report.is_summary(),
    };
    let reports = Report::ALL
        .iter()
        .filter(is_shown)
        .chain(Report::on_stacks_of(trace))
        .chain(Report::on_memory())
        .chain(Report::on_operators_of(trace))
        .chain(Report::on_stalls_of(trace))
        .chain(Report::on_counters_of(trace, false));
    reports.map(Request::plain).collect()
}

/// Those that have rows.
pub fn describe(analysis: &Analysis<'_>, requests: &[Request]) -> Vec<Value> {
    let describe = |(name, tab): (&str, &str)| {
        let request = requests.iter().find(|request| request.report.short_name == name)?;
        let table = analysis.table(request).filter(|table| !table.is_empty())?;
        let durations = (name == "kernels").then(|| analysis.kernel_durations()).into_iter().flatten();
        let mut described = spelled(&table, request.report.title, &format!("stats -r {name}"), durations);
        (described["name"], described["tab"]) = (name.into(), tab.into());
        Some(described)
    };
    TABS.into_iter().filter_map(describe).collect()
}

/// `command` has all the rows. `durations` are those of each row, if any.
pub fn spelled(
    table: &Table<'_>,
    title: &str,
    command: &str,
    mut durations: impl Iterator<Item = Distribution>,
) -> Value {
    let row = |cells| json!({ "cells": cells, "histogram": durations.next().as_ref().and_then(histogram::of) });
    let rows = first_within(MOST_BYTES_OF_EACH, table.spelled_rows(KERNEL_NAME_ROOM).map(row));
    let note =
        shortfall(rows.len(), table.len(), "rows").map(|note| format!("{note} `gpu-prof {command}` has them all."));
    let mut columns = json!(table.labels().collect::<Vec<_>>());
    tame(&mut columns);
    json!({ "title": title, "columns": columns, "rows": rows, "note": note })
}
