//! `counters` and `counters_trace`

use gpu_prof_core::{Counter, Measurement, MetricValue, NameId, Process};
use gpu_prof_strings::text;
use rustc_hash::FxHashMap;

use crate::context::Context;
use crate::naming::Name;
use crate::summaries::Group;
use crate::table::{Cell, Column, Table};

/// Launches of one kernel with another grid or block do other work, so they stay apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    kernel: NameId,
    grid: [u32; 3],
    block: [u32; 3],
}

#[derive(Default)]
struct Tally {
    launches: u64,
    /// Of those, the nodes of graphs.
    nodes: u64,
    /// Of the launches that have a value.
    values: u64,
    sum: f64,
    extremes: Option<[f64; 2]>,
}

fn shapes(grid: [u32; 3], block: [u32; 3]) -> [Cell; 2] {
    [grid, block].map(|shape| Cell::of(text::shape(shape), Cell::Text))
}

/// Another profiler may have measured it in another way.
fn is_node(process: &Process, own: &Measurement) -> bool {
    own.work.graph != 0 && process.imported_from.is_none()
}

fn method_column(has_nodes: bool) -> Column {
    Column::number("Method", "Measured as").shown_if(has_nodes)
}

fn method(nodes: u64, launches: u64) -> Cell {
    Cell::Word(match nodes {
        0 => "launch",
        _ if nodes == launches => "node run alone",
        _ => "both",
    })
}

fn why_missing(counter: Option<&Counter>) -> &'static str {
    if counter.is_some_and(|counter| counter.unavailable) { "unavailable" } else { "no value" }
}

/// The kernels that took most time come first, then the rest in the order of their first launch. Their counters are in the
/// order they were asked for.
pub fn summary(context: Context<'_>) -> Table<'_> {
    let (first, names) = (|kernel| context.kernels.first(context.naming, kernel), &context.naming.run.names);
    let (mut kernels, mut places, mut rows) = (FxHashMap::default(), FxHashMap::default(), Vec::new());
    for (process, values) in launches(context) {
        let key = Key { kernel: first(values[0].kernel), grid: values[0].grid, block: values[0].block };
        let next = kernels.len();
        let order = *kernels.entry(key).or_insert(next);
        for own in values {
            let place = *places.entry((key, own.counter)).or_insert(rows.len());
            if place == rows.len() {
                rows.push((order, key, own.counter, process.counter(names.get(own.counter)), Tally::default()));
            }
            rows[place].4.add(own.value);
            rows[place].4.nodes += u64::from(is_node(process, own));
        }
    }
    let timed = context.shared.summaries.kernels(context.naming).into_iter().enumerate();
    let rank = |(rank, group): (usize, Group)| match group.name {
        Name::Kernel(kernel, _) => Some((first(kernel), rank)),
        _ => None,
    };
    let ranks: FxHashMap<_, _> = timed.filter_map(rank).collect();
    rows.sort_by_key(|&(order, key, ..)| (ranks.get(&key.kernel).copied().unwrap_or(usize::MAX), order));

    let mut columns = vec![Column::name("Name", "Kernel")];
    columns.extend([Column::number("Grid", "Grid").spare(1), Column::number("Block", "Block").spare(3)]);
    columns.extend([Column::name("Counter", "Counter"), Column::name("Unit", "Unit")]);
    columns.push(Column::number("Launches", "Launches").spare(4));
    columns.extend(["Min", "Max"].map(|label| Column::number(label, label).spare(2)));
    columns.extend([
        Column::number("Avg", "Avg"),
        Column::hidden("Note"),
        method_column(rows.iter().any(|row| row.4.nodes > 0)),
    ]);
    Table::new(columns, context.naming, rows, move |(_, key, name, counter, tally), cells| {
        cells.push(Cell::Name(Name::Kernel(key.kernel, None)));
        cells.extend(shapes(key.grid, key.block));
        let unit = Cell::of(counter.map(|counter| counter.unit.clone()), Cell::Text);
        cells.extend([Cell::Text(names.get(*name).to_owned()), unit, Cell::Count(tally.values)]);
        let values = tally.extremes.map(|[min, max]| [min, max, tally.sum / tally.values as f64].map(Cell::Metric));
        cells.extend(values.unwrap_or([Cell::Empty, Cell::Empty, Cell::Absent(why_missing(*counter))]));
        cells.push(match tally.launches - tally.values {
            0 => Cell::Empty,
            _ if tally.values == 0 => Cell::Word(why_missing(*counter)),
            missing => Cell::Text(format!("no value for {}", text::counted(missing, "launch"))),
        });
        cells.push(method(tally.nodes, tally.launches));
    })
}

impl Tally {
    fn add(&mut self, value: Option<MetricValue>) {
        self.launches += 1;
        if let Some(value) = value.map(MetricValue::get) {
            (self.values, self.sum) = (self.values + 1, self.sum + value);
            self.extremes = Some(self.extremes.map_or([value; 2], |[min, max]| [min.min(value), max.max(value)]));
        }
    }
}

/// One row for each launch, and one column for each counter.
pub fn trace(context: Context<'_>) -> Table<'_> {
    let (rows, names) = (launches(context), &context.naming.run.names);
    let mut counters: Vec<(NameId, Option<&Counter>)> = Vec::new();
    for (process, own) in rows.iter().flat_map(|&(process, values)| values.iter().map(move |own| (process, own))) {
        if counters.iter().all(|&(known, _)| known != own.counter) {
            counters.push((own.counter, process.counter(names.get(own.counter))));
        }
    }
    let mut columns =
        vec![Column::number("Start (ns)", "Start").spare(3), Column::hidden("PID"), Column::hidden("CorrId")];
    columns.extend([Column::hidden("DevId"), Column::hidden("Strm")]);
    columns.extend([Column::number("Grid", "Grid").spare(1), Column::number("Block", "Block").spare(2)]);
    let unit = |counter: Option<&Counter>| counter.map(|counter| counter.unit.clone()).unwrap_or_default();
    columns.extend(counters.iter().map(|&(name, counter)| Column::of_counter(names.get(name), &unit(counter))));
    columns.extend([Column::name("Name", "Kernel"), method_column(rows.iter().any(|row| is_node(row.0, &row.1[0])))]);
    Table::new(columns, context.naming, rows, move |&(process, values), cells| {
        let Measurement { work, kernel, grid, block, .. } = values[0];
        cells.extend([Cell::Moment(work.span.start), Cell::id(process.pid), Cell::correlation(work.correlation)]);
        cells.extend([work.queue.device, work.queue.stream].map(Cell::id).into_iter().chain(shapes(grid, block)));
        for &(name, counter) in &counters {
            let value = values.iter().find(|own| own.counter == name).and_then(|own| own.value);
            cells.push(value.map_or(Cell::Absent(why_missing(counter)), |value| Cell::Metric(value.get())));
        }
        cells.extend([Cell::Name(Name::Kernel(kernel, None)), method(is_node(process, &values[0]).into(), 1)]);
    })
}

/// In the order of time.
fn launches(context: Context<'_>) -> Vec<(&Process, &[Measurement])> {
    let held = context.naming.run.processes.iter().zip(&context.shared.held);
    let all = held.flat_map(|(process, events)| events.measured_launches().map(move |values| (process, values)));
    let mut all: Vec<_> = all.collect();
    all.sort_by_key(|(_, values)| values[0].work.span.start);
    all
}
