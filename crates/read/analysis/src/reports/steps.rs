//! `steps`

use gpu_prof_core::ProcessId;
use gpu_prof_trace::Step;

use crate::context::Context;
use crate::explain::Details;
use crate::table::{Cell, Column, Table};

pub fn table(context: Context<'_>) -> Table<'_> {
    let (run, shared, mut rows) =
        (context.naming.run, context.shared, Vec::<(ProcessId, &str, &Step, Option<f64>)>::new());
    for (process, found) in shared.steps.iter() {
        let chosen = found.steps.iter().enumerate().filter(|(_, step)| context.selection().has_step(process, step));
        let joules = |index: usize| shared.details.joules.get(&process)?[index];
        rows.extend(chosen.map(|(index, step)| (process, &*found.kinds[step.kind].name, step, joules(index))));
    }
    let (is_job, has_groups) = (rows.iter().any(|own| own.0 != rows[0].0), rows.iter().any(|own| own.2.count > 1));
    let shown_if = |is_shown, name: &'static str| Column::number(name, name).shown_if(is_shown);
    let columns = vec![
        shown_if(is_job, "Rank"),
        shown_if(is_job, "PID").spare(3),
        Column::number("Step", "Step"),
        shown_if(has_groups, "Steps"),
        Column::number("Start (ns)", "Start").spare(2),
        Column::number("Duration (ns)", "Duration"),
        Column::number("GPU Time (ns)", "GPU Time"),
        Column::number("GPU Ops", "GPU Ops").spare(2),
        Column::name("Kind", "Kind"),
        Column::name("Phase", "Phase"),
        Column::name("Slow Because", "Slow Because"),
        shown_if(rows.iter().any(|own| own.3.is_some()), "Energy (J)").spare(1),
    ];
    Table::new(columns, context.naming, rows, move |&(process, kind, step, joules), cells| {
        let owner = &run.processes[process.0];
        cells.extend([
            Cell::of(owner.rank, Cell::id),
            Cell::id(owner.pid),
            Cell::id(step.number as i64),
            Cell::Count(step.count),
        ]);
        cells.extend([
            Cell::Moment(step.span.start),
            Cell::Duration(step.span.duration()),
            Cell::Duration(step.gpu_time),
        ]);
        cells.extend([Cell::Count(step.operations), Cell::Text(kind.to_owned()), Cell::Word(step.phase.label())]);
        let because = slow_because(&shared.details, process, step);
        let joules = joules.map(|own| (own * 1e6).round() / 1e6);
        cells.extend([Cell::of(because, Cell::Word), Cell::of(joules, Cell::Metric)]);
    })
}

/// Of processes that share a device, only one has its steps gone through.
pub fn slow_because(details: &Details, process: ProcessId, step: &Step) -> Option<&'static str> {
    step.phase.is_slow().then(|| details.slow_because.get(&(process, step.number)).copied().unwrap_or("unknown"))
}
