//! `operators`

use std::cmp::Reverse;

use gpu_prof_core::NameId;
use gpu_prof_strings::xla_name;
use rustc_hash::FxHashMap;

use crate::arithmetic::Estimate;
use crate::context::Context;
use crate::naming::Name;
use crate::number::Number;
use crate::operators::Sum;
use crate::table::{Cell, Column, Table};

const TOP_KERNELS: usize = 3;

pub fn table(context: Context<'_>) -> Table<'_> {
    table_of(context, false)
}

/// With `is_steady`, what a terminal shows is of the typical steps, and the rest is not to be used.
pub fn table_of(context: Context<'_>, is_steady: bool) -> Table<'_> {
    let time = if is_steady { Sum::steady_time } else { Sum::gpu_time };
    let working_calls = move |sum: &Sum| if is_steady { sum.steady_calls } else { sum.working_calls };
    let (naming, times) = (context.naming, &context.shared.operators);
    let mut rows = match context.by_shape {
        true => Vec::from_iter(times.sums.iter().map(|(&key, sum)| (key, sum.clone()))),
        false => Vec::from_iter(times.by_name().into_iter().map(|(name, sum)| ((name, NameId::default()), sum))),
    };
    rows.retain(|(_, sum)| !is_steady || time(sum) > 0);
    rows.iter_mut().for_each(|(_, sum)| sum.merge_synonyms(context.kernels, naming));
    rows.sort_by_cached_key(|&((name, shapes), ref sum)| {
        (Reverse((time(sum), sum.total_gpu_time, sum.cpu_time)), [name, shapes].map(|id| naming.run.names.get(id)))
    });
    let whole = rows.iter().map(|(_, sum)| time(sum)).sum::<u128>();

    let (of_calls, mut estimates) = (times.estimates(&times.arithmetic(naming.run)), FxHashMap::default());
    for (&(name, shapes), sum) in times.sums.iter().filter(|own| working_calls(own.1) > 0) {
        let (key, own) = ((name, if context.by_shape { shapes } else { NameId(0) }), of_calls.get(&(name, shapes)));
        estimates.entry(key).or_insert_with(Vec::new).push((shapes, own.map(|own| own.times(working_calls(sum)))));
    }
    let is_of_xla = rows.iter().any(|&((name, _), _)| xla_name::parts_of(naming.run.names.get(name)).is_some());
    let has_rates = !of_calls.is_empty();

    let mut columns = vec![
        Column::number("Time (%)", "Share").spare(3),
        Column::number("GPU Time (ns)", "GPU time"),
        Column::number("Total GPU Time (ns)", "With inner").spare(2).shown_if(!is_steady),
        Column::number("CPU Time (ns)", "CPU time").spare(4).shown_if(!is_steady),
        Column::number("Calls", "Calls"),
        Column::hidden("GPU Ops"),
        Column::name("Operator", "Operator").shown_if(!is_of_xla),
    ];
    columns.extend(context.by_shape.then(|| Column::name("Shapes", "Shapes")));
    for place in 1..=TOP_KERNELS {
        let header = format!("Kernel {place}");
        let name = if place == 1 {
            Column::name(header, "Top kernel").spare(1).shown_if(!has_rates)
        } else {
            Column::hidden(header)
        };
        columns.extend([name, Column::hidden(format!("Kernel {place} Time (ns)"))]);
    }
    let rates = [
        Column::hidden("FLOP"),
        Column::number("FLOP/s", "Arithmetic"),
        Column::number("FLOP/s (% of peak)", "Of peak"),
        Column::hidden("Bytes"),
        Column::number("Bytes/s", "Memory").spare(1),
        Column::number("Bytes/s (% of peak)", "Of peak").spare(1),
        Column::hidden("Data Type"),
    ];
    columns.extend(rates.map(|own| own.shown_if(has_rates)));
    let of_xla = [
        Column::name("XLA Module", "Module").spare(2),
        Column::name("Scope", "Scope"),
        Column::name("Operation", "Operation"),
    ];
    columns.extend(of_xla.map(|own| own.shown_if(is_of_xla)));
    Table::new(columns, naming, rows, move |&((name, shapes), ref sum), cells| {
        let is_operator = name != NameId::default();
        let of_operator = |cell| if is_operator { cell } else { Cell::Empty };
        cells.extend([Cell::Percent(Number::ratio(100 * time(sum), whole)), Cell::total_time(time(sum))]);
        let calls = if is_steady { sum.steady_calls } else { sum.calls };
        cells.extend(
            [Cell::total_time(sum.total_gpu_time), Cell::total_time(sum.cpu_time), Cell::Count(calls)].map(of_operator),
        );
        cells.push(Cell::Count(sum.work.values().map(|&(_, count)| count).sum()));
        cells.push(if is_operator { Cell::Name(Name::Plain(name)) } else { Cell::Word("(no operator)") });
        cells.extend(context.by_shape.then_some(Cell::Name(Name::Plain(shapes))));
        let mut work = Vec::from_iter(&sum.work);
        work.sort_by_cached_key(|&(&name, &(time, _))| (Reverse(time), naming.full(name)));
        for place in 0..TOP_KERNELS {
            cells.extend(
                work.get(place).map_or([Cell::Empty, Cell::Empty], |&(&name, &(time, _))| {
                    [Cell::Name(name), Cell::total_time(time)]
                }),
            );
        }
        // In one order, so that the sums are the same each time.
        let mut parts = estimates.get(&(name, shapes)).cloned().unwrap_or_default();
        parts.sort_by_key(|own| own.0);
        let estimate = parts.into_iter().map(|own| own.1).reduce(|sum, own| Some(sum?.and(own?))).flatten();
        cells.extend(estimate.map(|own| rate_cells(own, time(sum) as f64 / 1e9)).unwrap_or_default());
        let text = if is_operator { naming.run.names.get(name) } else { "(no operator)" };
        cells.extend(xla_name::parts_of(text).unwrap_or(["", "", if is_of_xla { text } else { "" }]).map(Cell::text));
    })
}

fn rate_cells(own: Estimate, seconds: f64) -> [Cell; 7] {
    let rate = |amount: Option<f64>| amount.filter(|&own| own > 0.0 && seconds > 0.0).map(|own| own / seconds);
    [
        Cell::Metric(own.flop),
        Cell::of(rate(Some(own.flop)).map(f64::round), Cell::FlopPerSecond),
        Cell::of(rate(own.compute_seconds), Cell::Share),
        Cell::of(own.bytes, Cell::Metric),
        Cell::of(rate(own.bytes).map(f64::round), Cell::Bandwidth),
        Cell::of(rate(own.memory_seconds), Cell::Share),
        Cell::of(own.of_type, |own| Cell::Word(own.label())),
    ]
}
