//! `ranks`

use std::collections::BTreeMap;

use crate::communication::{Lanes, OfRank};
use crate::context::Context;
use crate::coverage::Covered;
use crate::table::{Cell, Column, Table};

pub fn table(context: Context<'_>) -> Table<'_> {
    let (run, parties, ranks) =
        (context.naming.run, &context.collectives().parties, &context.shared.communication.ranks);
    let mut rows = BTreeMap::from_iter(ranks.keys().map(|&party| (party, Covered::default())));
    for (&process, &covered) in &context.shared.coverage.processes {
        *rows.entry(parties.of_process(process)).or_default() += covered;
    }
    let has_calls = ranks.values().any(|own| own.on_host.is_some());
    let has_kernels = !has_calls || rows.values().any(|own| own.communication > 0);
    let columns = vec![
        Column::number("Rank", "Rank"),
        Column::number("PID", "PID").spare(3),
        Column::number("Span (ns)", "Span").spare(1),
        Column::number("Compute (ns)", "Compute"),
        Column::number("Communication (ns)", "Communication").shown_if(has_kernels),
        Column::number("Overlap (ns)", "Overlap").shown_if(has_kernels),
        Column::number("Waiting (ns)", "Waiting"),
        Column::number("Matched", "Matched").spare(2),
        Column::number("Unmatched", "Unmatched").spare(2),
        Column::number("Times Last", "Last"),
        Column::number("Late By (ns)", "Late by"),
        Column::hidden("Clock Shift (ns)"),
        Column::hidden("Clock Uncertainty (ns)"),
        Column::name("Host", "Host").spare(1),
        Column::number("Bubbles (ns)", "Bubbles").shown_if(ranks.values().any(|own| own.bubbles.is_some())),
        Column::number("Host Communication (ns)", "In MPI or gloo").shown_if(has_calls),
        Column::hidden("Clock Drift (ns)"),
    ];
    Table::new(columns, context.naming, Vec::from_iter(rows), move |&(party, covered), cells| {
        let (process, own) = (&run.processes[parties.all[party].first.0], ranks.get(&party));
        let (matched, length) = (own.filter(|own| own.matched > 0), |lanes: &Lanes| Cell::total_time(lanes.length()));
        let Covered { span, compute, communication, both } = covered;
        cells.extend([Cell::of(process.rank, Cell::id), Cell::id(process.pid)]);
        cells.extend([span, compute, communication, both].map(Cell::total_time));
        cells.push(Cell::of(matched, |own| length(&own.waiting)));
        cells.extend(own.map_or([0, 0], |own: &OfRank| [own.matched, own.unmatched]).map(Cell::Count));
        cells
            .extend([Cell::of(matched, |own| Cell::Count(own.times_last)), Cell::of(matched, |own| length(&own.late))]);
        let clock = [process.clock.map(|own| own.shift_ns), process.clock.and_then(|own| own.uncertainty_ns)];
        cells.extend(clock.map(|time| Cell::of(time, Cell::Duration)));
        cells.push(Cell::Text(process.host.clone()));
        cells.extend(
            own.map_or([None; 2], |own| [own.bubbles.as_ref(), own.on_host.as_ref()]).map(|own| Cell::of(own, length)),
        );
        cells.push(Cell::of(process.clock, |own| Cell::Duration(own.drift_ns)));
    })
}
