//! `stalls`

use std::cmp::Reverse;

use gpu_prof_core::{NameId, Names};

use crate::context::Context;
use crate::naming::Name;
use crate::number::Number;
use crate::stalls::{KernelStalls, Place, Sum};
use crate::table::{Cell, Column, Table};

/// For people, the rows with less of their kernel's samples are added up in one.
const LEAST_SHARE: f64 = 0.01;
const THE_REST: &str = "(the rest)";

#[derive(Clone, Default)]
struct Row<'a> {
    kernel: NameId,
    share: f64,
    samples: u64,
    inlined_share: f64,
    inlined: u64,
    /// `None` for the rest.
    place: Option<Place<'a>>,
    function: &'a str,
    reason: &'a str,
    cause: String,
}

impl<'a> Row<'a> {
    fn new(names: &'a Names, kernel: &KernelStalls, (place, reason): (Place<'a>, NameId), sum: &Sum<'a>) -> Row<'a> {
        Row {
            kernel: kernel.name,
            share: kernel.share(sum.samples),
            samples: sum.samples,
            inlined_share: kernel.share(sum.inlined),
            inlined: sum.inlined,
            place: Some(place),
            function: sum.function,
            reason: names.get(reason),
            cause: sum.cause(names, reason).in_words(place),
        }
    }
}

pub fn table(context: Context<'_>) -> Table<'_> {
    of_rows(context, context.shared.stalls.kernels.iter().flat_map(|own| rows_of(context, own)).collect(), false)
}

/// The largest line of each of the first kernels, with its main reason, for the summary.
pub fn first(context: Context<'_>, most: usize) -> Table<'_> {
    let names = &context.naming.run.names;
    let largest = |kernel: &KernelStalls| {
        let ((place, ()), sum) = kernel.by_place(names, false, |_| ()).into_iter().max_by_key(|own| own.1.samples)?;
        Some(Row::new(names, kernel, (place, sum.main_reason().0), &sum))
    };
    of_rows(context, context.shared.stalls.kernels.iter().take(most).filter_map(largest).collect(), true)
}

fn rows_of<'a>(context: Context<'a>, kernel: &KernelStalls) -> Vec<Row<'a>> {
    let (names, mut rows, mut rest) = (&context.naming.run.names, Vec::new(), 0u64);
    for (key, sum) in kernel.by_place(names, true, |site| site.reason) {
        match context.is_for_people && kernel.share(sum.all()) < LEAST_SHARE {
            true => rest = rest.saturating_add(sum.samples),
            false => rows.push(Row::new(names, kernel, key, &sum)),
        }
    }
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
        Column::number("Inlined Share (%)", "Inlined").shown_if(!is_brief && rows.iter().any(|row| row.inlined > 0)),
        Column::number("Samples", "Samples").spare(1).shown_if(!is_brief),
        Column::hidden("Inlined Samples"),
        Column::name("File", "Line"),
        Column::hidden("Line"),
        Column::hidden("Address"),
        Column::hidden("Function"),
        Column::name("Reason", "Stall reason"),
        Column::name("Instruction", "Instruction"),
        Column::name("Kernel", "Kernel"),
    ];
    Table::new(columns, context.naming, rows, move |row, cells| {
        let percent = |share: f64| {
            if is_for_people && share == 0.0 { Cell::Empty } else { Cell::Percent(Number::near(100.0 * share)) }
        };
        cells.extend([
            percent(row.share),
            percent(row.inlined_share),
            Cell::Count(row.samples),
            Cell::Count(row.inlined),
        ]);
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
