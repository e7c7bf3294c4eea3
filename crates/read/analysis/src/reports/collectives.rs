//! `collectives` and `collectives_trace`

use std::cmp::Reverse;
use std::io;

use gpu_prof_core::{MessageDirection, NameId, Nanos};
use gpu_prof_trace::{Bandwidth, Contribution, Joint};

use crate::context::Context;
use crate::naming::Name;
use crate::number::Number;
use crate::table::{Cell, Column, Listing, Table};

fn names(operation: NameId, communicator: NameId) -> [Cell; 2] {
    let known = Some(communicator).filter(|&own| own != NameId::default());
    [
        known.map_or(Cell::Absent("unknown"), |own| Cell::Name(Name::Plain(own))),
        Cell::Name(Name::Kernel(operation, None)),
    ]
}

fn name_columns() -> [Column; 2] {
    [Column::name("Communicator", "Communicator"), Column::name("Operation", "Operation")]
}

fn party_columns() -> [Column; 2] {
    [Column::number("Late Rank", "Late rank"), Column::hidden("Late PID")]
}

fn party_cells(context: Context<'_>, party: Option<usize>) -> [Cell; 2] {
    let process = party.map(|party| &context.naming.run.processes[context.collectives().parties.all[party].first.0]);
    [process.and_then(|own| own.rank), process.map(|own| own.pid)].map(|id| Cell::of(id, Cell::id))
}

fn bandwidth_columns() -> [Column; 2] {
    [
        Column::number("Algorithm Bandwidth (B/s)", "Algorithm").spare(4),
        Column::number("Bus Bandwidth (B/s)", "Bus").spare(1),
    ]
}

fn bandwidth_cells(bandwidth: Bandwidth) -> [Cell; 2] {
    bandwidth.rates().map(|rate| Cell::of(rate, |rate| Cell::Bandwidth(rate.round())))
}

pub fn summary(context: Context<'_>) -> Table<'_> {
    let mut rows = Vec::from_iter(&context.shared.communication.operations);
    rows.sort_by_key(|&(&(operation, communicator), sum)| {
        (Reverse(sum.time), [communicator, operation].map(|id| context.naming.run.names.get(id)))
    });
    let mut columns = vec![
        Column::number("Total Time (ns)", "Total"),
        Column::number("Waiting (ns)", "Waiting"),
        Column::number("Ranks", "Ranks").spare(2),
        Column::number("Matched", "Matched"),
        Column::number("Unmatched", "Unmatched").spare(1),
        Column::number("Total (MB)", "Size").spare(3),
    ];
    columns.extend(party_columns().into_iter().chain([Column::number("Times Last", "Last").spare(3)]));
    columns.extend([Column::number("Late By (ns)", "Late by").spare(1)].into_iter().chain(name_columns()));
    columns.extend(bandwidth_columns());
    Table::new(columns, context.naming, rows, move |&(&(operation, communicator), sum), cells| {
        let latest = sum
            .late
            .iter()
            .rev()
            .map(|(party, (by, times))| (party, (by.length as u128, *times)))
            .max_by_key(|own| own.1);
        cells.extend(
            [Some(sum.time), (sum.matched > 0).then_some(sum.waiting)].map(|own| Cell::of(own, Cell::total_time)),
        );
        cells.extend([sum.parties.len() as u64, sum.matched, sum.unmatched].map(Cell::Count));
        cells.push(Cell::of(sum.bytes.map(Number::whole), Cell::Bytes));
        cells.extend(party_cells(context, latest.map(|(&party, _)| party)));
        cells.extend(
            latest.map_or([Cell::Empty, Cell::Empty], |(_, (by, times))| [Cell::Count(times), Cell::total_time(by)]),
        );
        cells.extend(names(operation, communicator).into_iter().chain(bandwidth_cells(sum.bandwidth)));
    })
}

struct Row {
    start: Nanos,
    first: Contribution,
    ranks: usize,
    durations: [Option<Nanos>; 2],
    last: Option<(usize, Nanos)>,
    receiver: Option<usize>,
    mismatch: Option<&'static str>,
    bandwidth: Bandwidth,
}

impl Row {
    fn of(context: Context<'_>, joint: Joint<'_>) -> Row {
        let (all, durations) = (joint.contributions, || joint.contributions.iter().map(|own| own.span.duration()));
        Row {
            start: joint.start(),
            first: *joint.first(),
            ranks: all.len(),
            durations: [durations().min(), durations().max()],
            last: joint.last().map(|own| (own.party(), own.late_by)),
            receiver: all.iter().find(|own| own.direction() == MessageDirection::Receive).map(Contribution::party),
            mismatch: joint.mismatch().map(|own| own.label()),
            bandwidth: joint.bandwidth(&context.naming.run.names).unwrap_or_default(),
        }
    }
}

pub fn listing(context: Context<'_>) -> Listing<'_> {
    let mut columns = vec![
        Column::number("Start (ns)", "Start"),
        Column::number("Sequence", "No.").spare(2),
        Column::number("Ranks", "Ranks").spare(3),
        Column::number("First Rank", "First rank").spare(4),
        Column::number("Size (MB)", "Size").spare(3),
        Column::number("Shortest (ns)", "Shortest").spare(1),
        Column::number("Longest (ns)", "Longest"),
    ];
    columns.extend(party_columns().into_iter().chain([Column::number("Late By (ns)", "Late by")]));
    columns.extend(name_columns().into_iter().chain([Column::name("Unmatched", "Unmatched")]));
    columns.extend(bandwidth_columns().into_iter().chain([Column::number("Receiver", "To").spare(4)]));
    let scan = move |each: &mut dyn FnMut(Row) -> io::Result<()>| {
        context.collectives().each(context.naming.run, context.selection(), |joint| each(Row::of(context, joint)))
    };
    Listing::new(columns, context.naming, context.collectives().count, scan, move |row: &Row, cells| {
        let (first, [[rank, _], [receiver, _]]) =
            (&row.first, [Some(row.first.party()), row.receiver].map(|own| party_cells(context, own)));
        cells.extend([Cell::Moment(row.start), Cell::of(first.sequence(), |own| Cell::Id(own as i64))]);
        cells.extend([Cell::Count(row.ranks as u64), rank, Cell::of(first.bytes().map(Number::whole), Cell::Bytes)]);
        cells.extend(row.durations.map(|time| Cell::of(time, Cell::Duration)));
        cells.extend(party_cells(context, row.last.map(|own| own.0)));
        cells.push(Cell::of(row.mismatch.is_none().then(|| row.last.map_or(0, |own| own.1)), Cell::Duration));
        cells.extend(names(first.operation, first.communicator));
        cells.push(Cell::of(row.mismatch, Cell::Word));
        cells.extend(bandwidth_cells(row.bandwidth).into_iter().chain([receiver]));
    })
}
