//! `stalls`

use std::cmp::Reverse;

use gpu_prof_core::NameId;

use crate::context::Context;
use crate::naming::Name;
use crate::number::Number;
use crate::stalls::{KernelStalls, Place};
use crate::table::{Cell, Column, Table};

/// For people, the rows with less of their kernel's samples are added up in one.
const LEAST_SHARE: f64 = 0.01;
const THE_REST: &str = "(the rest)";

#[derive(Clone, Default)]
struct Row<'a> {
    kernel: NameId,
    share: f64,
    samples: u64,
    inlined: u64,
    /// `None` for the rest.
    place: Option<Place<'a>>,
    function: &'a str,
    reason: &'a str,
    cause: String,
}

pub fn table(context: Context<'_>) -> Table<'_> {
    of_rows(context, context.shared.stalls.kernels.iter().flat_map(|own| rows_of(context, own, false)).collect(), false)
}

/// The largest row of each of the first kernels, for the summary.
pub fn first(context: Context<'_>, most: usize) -> Table<'_> {
    let largest = |own| rows_of(context, own, true).into_iter().next();
    of_rows(context, context.shared.stalls.kernels.iter().take(most).filter_map(largest).collect(), true)
}

fn rows_of<'a>(context: Context<'a>, kernel: &KernelStalls, is_brief: bool) -> Vec<Row<'a>> {
    let (names, mut rows, mut rest) = (&context.naming.run.names, Vec::new(), 0u64);
    for ((place, reason), sum) in kernel.by_place(names, !is_brief, |site| site.reason) {
        if context.is_for_people && !is_brief && kernel.share(sum.all()) < LEAST_SHARE {
            rest = rest.saturating_add(sum.samples);
            continue;
        }
        rows.push(Row {
            kernel: kernel.name,
            share: kernel.share(sum.samples),
            samples: sum.samples,
            inlined: sum.inlined,
            place: Some(place),
            function: sum.function,
            reason: names.get(reason),
            cause: sum.cause(names, reason).in_words(place),
        });
    }
    // A caller comes right after what it has inlined.
    rows.sort_by_key(|row| (Reverse((row.samples.saturating_add(row.inlined), row.samples)), row.place, row.reason));
    rows.extend((rest > 0).then(|| Row {
        kernel: kernel.name,
        share: kernel.share(rest),
        samples: rest,
        ..Row::default()
    }));
    rows
}

fn of_rows<'a>(context: Context<'a>, rows: Vec<Row<'a>>, is_brief: bool) -> Table<'a> {
    let is_for_people = context.is_for_people || is_brief;
    let columns = vec![
        Column::number("Share (%)", "Share"),
        Column::number("Samples", "Samples").spare(2).shown_if(!is_brief),
        Column::number("Inlined Samples", "Inlined").spare(1).shown_if(rows.iter().any(|row| row.inlined > 0)),
        Column::name("File", "Line"),
        Column::hidden("Line"),
        Column::hidden("Address"),
        Column::hidden("Function"),
        Column::name("Reason", "Stall reason"),
        Column::name("Instruction", "Instruction"),
        Column::name("Kernel", "Kernel"),
    ];
    Table::new(columns, context.naming, rows, move |row, cells| {
        let inlined = if is_for_people && row.inlined == 0 { Cell::Empty } else { Cell::Count(row.inlined) };
        cells.extend([Cell::Percent(Number::near(100.0 * row.share)), Cell::Count(row.samples), inlined]);
        cells.extend(match row.place {
            Some(Place::Line { file, line }) => [Cell::File(file.to_owned(), line), Cell::id(line), Cell::Empty],
            Some(Place::Address(address)) if is_for_people => {
                [Cell::Text(format!("{address:#06x}")), Cell::Empty, Cell::Empty]
            }
            Some(Place::Address(address)) => [Cell::Empty, Cell::Empty, Cell::Text(format!("{address:#06x}"))],
            None => [Cell::Absent(THE_REST), Cell::Empty, Cell::Empty],
        });
        cells.extend([row.function, row.reason, &row.cause].map(Cell::text));
        cells.push(Cell::Name(Name::Kernel(row.kernel, None)));
    })
}
